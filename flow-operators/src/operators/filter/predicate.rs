//! `filter` and `filter_map`, and their variants.

use crate::internal::item_handler::sync::{ItemAction, ItemSelector};
use crate::internal::named_adaptor::define_adaptor;
use crate::internal::sync_transform::{ItemTransform, SyncTransform};
use flow_core::{Failure, Never, impl_opaque_debug};

define_adaptor!(Filter<Up, F> for FilterExt::filter = SyncTransform<Up, FilterFn<F>>);
define_adaptor!(FilterMap<Up, F> for FilterExt::filter_map = SyncTransform<Up, FilterMapFn<F>>);

impl_opaque_debug!(FilterFn<F>, TryFilterFn<F>, FilterMapFn<F>);

pub(crate) fn keep_if<T>((value, keep): (T, bool)) -> ItemAction<T, Never> {
    keep_some(keep.then_some(value))
}

pub(crate) fn keep_some<T>(value: Option<T>) -> ItemAction<T, Never> {
    value.map_or(ItemAction::Skip, ItemAction::Emit)
}

#[derive(Clone)]
pub struct FilterFn<F>(pub(super) F);

impl<T, F: FnMut(&T) -> bool> ItemTransform<T> for FilterFn<F> {
    type Out = T;

    fn transform_item(&mut self, value: T) -> Option<T> {
        (self.0)(&value).then_some(value)
    }
}

#[derive(Clone)]
pub struct TryFilterFn<F>(pub(super) F);

impl<T, E: Failure, F: FnMut(&T) -> Result<bool, E>> ItemSelector<T> for TryFilterFn<F> {
    type Item = T;
    type Error = E;

    #[inline]
    fn select_action(&mut self, value: T) -> ItemAction<T, E> {
        match (self.0)(&value) {
            Ok(true) => ItemAction::Emit(value),
            Ok(false) => ItemAction::Skip,
            Err(error) => ItemAction::Fail(error),
        }
    }
}

#[derive(Clone)]
pub struct FilterMapFn<F>(pub(super) F);

impl<T, U, F: FnMut(T) -> Option<U>> ItemTransform<T> for FilterMapFn<F> {
    type Out = U;

    fn transform_item(&mut self, value: T) -> Option<U> {
        (self.0)(value)
    }
}

impl<T, U, E: Failure, F: FnMut(T) -> Result<Option<U>, E>> ItemSelector<T> for FilterMapFn<F> {
    type Item = U;
    type Error = E;

    fn select_action(&mut self, value: T) -> ItemAction<U, E> {
        (self.0)(value).transpose().map_or(ItemAction::Skip, ItemAction::from_result)
    }
}
