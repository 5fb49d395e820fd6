//! A handler that selects the action for a value synchronously.

use crate::internal::item_handler::{HandlerResult, ItemHandler};
use flow_core::{Collector, Failure, Outcome};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A synchronous transform that may also stop the flow, or fail it.
pub trait ItemSelector<T> {
    type Item;
    type Error: Failure;

    fn select_action(&mut self, value: T) -> ItemAction<Self::Item, Self::Error>;
}

#[derive(Debug)]
pub enum ItemAction<U, E> {
    Emit(U),
    /// Stops once downstream has finished with this value.
    EmitLast(U),
    Skip,
    Stop,
    Fail(E),
}

impl<U, E> ItemAction<U, E> {
    pub(crate) fn from_result(result: Result<U, E>) -> Self {
        result.map_or_else(ItemAction::Fail, ItemAction::Emit)
    }

    pub(crate) fn skip_unless_failed<R: Outcome<Error = E>>(outcome: R) -> Self {
        outcome.into_result().map_or_else(ItemAction::Fail, |()| ItemAction::Skip)
    }
}

impl<T, U, E: Failure, F: FnMut(T) -> ItemAction<U, E>> ItemSelector<T> for F {
    type Item = U;
    type Error = E;

    fn select_action(&mut self, value: T) -> ItemAction<U, E> {
        self(value)
    }
}

#[derive(Clone, Debug)]
#[pin_project]
pub struct SyncHandler<J> {
    select_action: J,
    emitted_last: bool,
}

impl<J> SyncHandler<J> {
    pub(crate) fn new(select_action: J) -> Self {
        SyncHandler { select_action, emitted_last: false }
    }
}

impl<T, J: ItemSelector<T>> ItemHandler<T> for SyncHandler<J> {
    type Item = J::Item;
    type Error = J::Error;

    #[inline(always)]
    fn start<C: Collector<J::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        value: T,
        out: &mut C,
    ) -> Poll<HandlerResult<J::Error>> {
        let this = self.project();
        // One call of `emit`, or each operator would double the code of all that is downstream.
        let (item, should_continue) = match this.select_action.select_action(value) {
            ItemAction::Emit(item) => (item, true),
            ItemAction::EmitLast(item) => {
                *this.emitted_last = true;
                (item, false)
            }
            ItemAction::Skip => return Poll::Ready(HandlerResult::Continue),
            ItemAction::Stop => return Poll::Ready(HandlerResult::Stop),
            ItemAction::Fail(error) => return Poll::Ready(HandlerResult::Fail(error)),
        };
        out.emit(cx, item).map(|()| HandlerResult::continue_if(should_continue))
    }

    #[inline]
    fn resume<C: Collector<J::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<HandlerResult<J::Error>> {
        out.poll_ready(cx).map(|()| HandlerResult::continue_if(!self.emitted_last))
    }

    fn abort(self: Pin<&mut Self>) {
        *self.project().emitted_last = false;
    }
}

/// Emits the value of an `Ok`, and fails with the error of an `Err`.
#[derive(Clone, Debug)]
pub struct FlattenResultFn;

impl<T, E: Failure> ItemSelector<Result<T, E>> for FlattenResultFn {
    type Item = T;
    type Error = E;

    fn select_action(&mut self, result: Result<T, E>) -> ItemAction<T, E> {
        ItemAction::from_result(result)
    }
}
