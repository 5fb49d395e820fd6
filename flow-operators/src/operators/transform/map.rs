//! `map`, `on_each` and `with_index`.

use crate::internal::item_handler::sync::{FlattenResultFn, ItemAction, ItemSelector, SyncHandler};
use crate::internal::named_adaptor::define_adaptor;
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::sync_transform::{ItemTransform, SyncTransform};
use flow_core::{Failure, Outcome, impl_opaque_debug};

define_adaptor!(Map<Up, F> for TransformExt::map = SyncTransform<Up, MapFn<F>>);
define_adaptor!(OnEach<Up, F> for TransformExt::on_each = SyncTransform<Up, OnEachFn<F>>);
define_adaptor!(WithIndex<Up> for TransformExt::with_index = SyncTransform<Up, WithIndexFn>);
define_adaptor!(TryMap<Up, F, E> for TransformExt::try_map = SequentialAdaptor<Map<Up, F>, SyncHandler<FlattenResultFn>, E>);

impl_opaque_debug!(MapFn<F>, OnEachFn<F>);

pub(crate) fn emit_unless_failed<T, R: Outcome<Error = E>, E>((value, outcome): (T, R)) -> ItemAction<T, E> {
    outcome.into_result().map_or_else(ItemAction::Fail, |()| ItemAction::Emit(value))
}

#[derive(Clone)]
pub struct MapFn<F>(pub(super) F);

impl<T, U, F: FnMut(T) -> U> ItemTransform<T> for MapFn<F> {
    type Out = U;

    fn transform_item(&mut self, value: T) -> Option<U> {
        Some((self.0)(value))
    }
}

#[derive(Clone)]
pub struct OnEachFn<F>(pub(super) F);

impl<T, F: FnMut(&T)> ItemTransform<T> for OnEachFn<F> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        (self.0)(&value);
        Some(value)
    }
}

impl<T, E: Failure, F: FnMut(&T) -> Result<(), E>> ItemSelector<T> for OnEachFn<F> {
    type Item = T;
    type Error = E;

    #[inline]
    fn select_action(&mut self, value: T) -> ItemAction<T, E> {
        let outcome = (self.0)(&value);
        emit_unless_failed((value, outcome))
    }
}

#[derive(Clone, Debug)]
pub struct WithIndexFn(pub(super) usize);

impl<T> ItemTransform<T> for WithIndexFn {
    type Out = (usize, T);

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<(usize, T)> {
        let index = self.0;
        self.0 += 1;
        Some((index, value))
    }
}
