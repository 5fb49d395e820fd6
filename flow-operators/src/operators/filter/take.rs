//! `take`, `take_while`, `take_last` and `take_until`.

use crate::internal::item_handler::HandlerResult;
use crate::internal::item_handler::sync::{ItemAction, ItemSelector, SyncHandler};
use crate::internal::named_adaptor::define_adaptor;
use crate::internal::secondary_flow::{SecondaryPolicy, WithSecondary};
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::sync_transform::{Flush, ItemTransform};
use crate::operators::filter::drop::Tail;
use flow_core::{Never, impl_opaque_debug};

define_adaptor!(Take<Up> for FilterExt::take = SequentialAdaptor<Up, SyncHandler<TakeFn>, Never>);
define_adaptor!(TakeWhile<Up, F> for FilterExt::take_while = SequentialAdaptor<Up, SyncHandler<TakeWhileFn<F>>, Never>);
define_adaptor!(TakeUntil<Up, B, E> for FilterExt::take_until = WithSecondary<Up, B, TakeUntilPolicy, E>);

#[derive(Clone, Debug)]
pub struct TakeUntilPolicy;

impl<T, S> SecondaryPolicy<T, S> for TakeUntilPolicy {
    type Out = T;

    const ENDS_FLOW: bool = true;

    fn transform_item(&mut self, value: T, _: bool) -> Option<T> {
        Some(value)
    }
}

impl_opaque_debug!(TakeWhileFn<F>);

pub(crate) fn emit_or_stop<T>((value, keep): (T, bool)) -> ItemAction<T, Never> {
    if keep { ItemAction::Emit(value) } else { ItemAction::Stop }
}

pub(crate) fn try_continue_if<E>(more: Result<bool, E>) -> HandlerResult<E> {
    more.map_or_else(HandlerResult::Fail, HandlerResult::continue_if)
}

#[derive(Clone, Debug)]
pub struct TakeFn(pub(super) usize);

impl<T> ItemSelector<T> for TakeFn {
    type Item = T;
    type Error = Never;

    #[inline]
    fn select_action(&mut self, value: T) -> ItemAction<T, Never> {
        self.0 -= 1;
        if self.0 == 0 { ItemAction::EmitLast(value) } else { ItemAction::Emit(value) }
    }
}

#[derive(Clone)]
pub struct TakeWhileFn<F>(pub(super) F);

impl<T, F: FnMut(&T) -> bool> ItemSelector<T> for TakeWhileFn<F> {
    type Item = T;
    type Error = Never;

    #[inline]
    fn select_action(&mut self, value: T) -> ItemAction<T, Never> {
        let keep = (self.0)(&value);
        emit_or_stop((value, keep))
    }
}

impl_opaque_debug!(TakeLast<T>);

pub struct TakeLast<T>(pub(super) Tail<T>);

impl<T> Clone for TakeLast<T> {
    fn clone(&self) -> Self {
        TakeLast(self.0.clone())
    }
}

impl<T> ItemTransform<T> for TakeLast<T> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        self.0.transform_item(value);
        None
    }
}

impl<T> Flush<T> for TakeLast<T> {
    fn flush(&mut self) -> Option<T> {
        self.0.values.pop_front()
    }
}
