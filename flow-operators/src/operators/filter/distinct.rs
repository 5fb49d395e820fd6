//! `distinct` and `distinct_until_changed`, and their variants.

use crate::internal::named_adaptor::define_adaptor;
use crate::internal::panic_safe_map::PanicSafeMap;
use crate::internal::sync_transform::{ItemTransform, SyncTransform};
use flow_core::impl_opaque_debug;
use std::hash::Hash;

define_adaptor!(DistinctUntilChanged<Up, T> for FilterExt::distinct_until_changed = SyncTransform<Up, DistinctUntilChangedFn<T, Equal>>);

impl_opaque_debug!(DistinctUntilChangedFn<T, F>, DistinctUntilChangedByFn<K, F>);

#[derive(Clone)]
pub struct DistinctUntilChangedFn<T, F> {
    pub(super) last: Option<T>,
    pub(super) equality: F,
}

/// Compares two values: a closure, or a named function type for `==`.
pub trait EqualityFn<T> {
    fn is_same(&mut self, last: &T, value: &T) -> bool;
}

impl<T, F: FnMut(&T, &T) -> bool> EqualityFn<T> for F {
    fn is_same(&mut self, last: &T, value: &T) -> bool {
        self(last, value)
    }
}

#[derive(Clone, Debug)]
pub struct Equal;

impl<T: PartialEq> EqualityFn<T> for Equal {
    fn is_same(&mut self, last: &T, value: &T) -> bool {
        last == value
    }
}

impl<T: Clone, F: EqualityFn<T>> ItemTransform<T> for DistinctUntilChangedFn<T, F> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        match &mut self.last {
            Some(last) if self.equality.is_same(last, &value) => return None,
            Some(last) => last.clone_from(&value),
            None => self.last = Some(value.clone()),
        }
        Some(value)
    }
}

pub struct DistinctUntilChangedByFn<K, F> {
    pub(super) last: Option<K>,
    pub(super) key: F,
}

impl<K, F: Clone> Clone for DistinctUntilChangedByFn<K, F> {
    fn clone(&self) -> Self {
        DistinctUntilChangedByFn { last: None, key: self.key.clone() }
    }
}

impl<T, K: PartialEq, F: FnMut(&T) -> K> ItemTransform<T> for DistinctUntilChangedByFn<K, F> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        let key = Some((self.key)(&value));
        if self.last == key {
            return None;
        }
        self.last = key;
        Some(value)
    }
}

impl_opaque_debug!(Distinct<T>, DistinctBy<K, F>);

#[derive(Clone)]
pub struct Distinct<T>(pub(super) PanicSafeMap<T>);

impl<T: Clone + Eq + Hash> ItemTransform<T> for Distinct<T> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        let PanicSafeMap(seen) = &mut self.0;
        (!seen.contains_key(&value) && seen.insert(value.clone(), ()).is_none()).then_some(value)
    }
}

pub struct DistinctBy<K, F> {
    pub(super) seen: PanicSafeMap<K>,
    pub(super) key: F,
}

impl<K, F: Clone> Clone for DistinctBy<K, F> {
    fn clone(&self) -> Self {
        DistinctBy { seen: PanicSafeMap::default(), key: self.key.clone() }
    }
}

impl<T, K: Eq + Hash, F: FnMut(&T) -> K> ItemTransform<T> for DistinctBy<K, F> {
    type Out = T;

    fn transform_item(&mut self, value: T) -> Option<T> {
        self.seen.0.insert((self.key)(&value), ()).is_none().then_some(value)
    }
}
