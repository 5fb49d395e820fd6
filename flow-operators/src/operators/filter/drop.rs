//! `drop`, `drop_while`, `drop_last` and `drop_until`.

use crate::internal::named_adaptor::define_adaptor;
use crate::internal::secondary_flow::SecondaryPolicy;
use crate::internal::sync_transform::{ItemTransform, SyncTransform};
use flow_core::impl_opaque_debug;
use std::collections::VecDeque;

define_adaptor!(Skip<Up> for FilterExt::drop = SyncTransform<Up, DropFn>);
define_adaptor!(SkipWhile<Up, F> for FilterExt::drop_while = SyncTransform<Up, DropWhileFn<F>>);

#[derive(Clone, Debug)]
pub struct DropUntilPolicy;

impl<T, S> SecondaryPolicy<T, S> for DropUntilPolicy {
    type Out = T;

    fn transform_item(&mut self, value: T, is_secondary_complete: bool) -> Option<T> {
        is_secondary_complete.then_some(value)
    }
}

impl_opaque_debug!(DropWhileFn<F>);

#[derive(Clone, Debug)]
pub struct DropFn(pub(super) usize);

impl<T> ItemTransform<T> for DropFn {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        let Some(left) = self.0.checked_sub(1) else { return Some(value) };
        self.0 = left;
        None
    }
}

#[derive(Clone)]
pub struct DropWhileFn<F> {
    pub(super) predicate: F,
    pub(super) skipping: bool,
}

impl<T, F: FnMut(&T) -> bool> ItemTransform<T> for DropWhileFn<F> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        self.skipping = self.skipping && (self.predicate)(&value);
        (!self.skipping).then_some(value)
    }
}

impl_opaque_debug!(Tail<T>);

/// Buffers the newest values, and emits those that they evict.
pub struct Tail<T> {
    pub(super) values: VecDeque<T>,
    count: usize,
}

impl<T> Tail<T> {
    pub(crate) fn new(count: usize) -> Self {
        Tail { values: VecDeque::new(), count }
    }
}

impl<T> Clone for Tail<T> {
    fn clone(&self) -> Self {
        Tail::new(self.count)
    }
}

impl<T> ItemTransform<T> for Tail<T> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        self.values.push_back(value);
        if self.values.len() > self.count { self.values.pop_front() } else { None }
    }
}
