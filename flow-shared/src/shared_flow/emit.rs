//! Emitting into a shared flow: the future that waits for capacity, and the error of not waiting.

use super::state::SharedFlowState;
use crate::Snapshot;
use flow_core::internal::WaiterId;
use flow_core::operator::BudgetCheck;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Why [`MutableSharedFlow::try_emit`](crate::MutableSharedFlow::try_emit) rejected a value.
#[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum TryEmitError<T> {
    /// A subscriber is too far behind. Without a buffer, any subscriber is.
    #[error("the shared flow has no capacity for the value: await `emit`, or give it extra capacity")]
    Full(T),
    /// The flow has been closed.
    #[error("the shared flow is closed")]
    Closed(T),
}

impl<T> TryEmitError<T> {
    /// The value that was not emitted.
    pub fn into_inner(self) -> T {
        let (Self::Full(value) | Self::Closed(value)) = self;
        value
    }

    pub(super) fn map<U>(self, convert: impl FnOnce(T) -> U) -> TryEmitError<U> {
        match self {
            Self::Full(value) => TryEmitError::Full(convert(value)),
            Self::Closed(value) => TryEmitError::Closed(convert(value)),
        }
    }
}

impl<T> fmt::Debug for TryEmitError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Full(_)) { "Full(..)" } else { "Closed(..)" })
    }
}

/// The future that [`MutableSharedFlow::emit`](crate::MutableSharedFlow::emit) returns.
#[must_use = "nothing is emitted until this is awaited"]
pub struct SharedEmit<'a, T, E> {
    shared: &'a SharedFlowState<T, E>,
    value: Option<T>,
    /// Its ID among the waiting emitters.
    waiter_id: Option<WaiterId>,
    budget_check: BudgetCheck,
}

impl<'a, T, E> SharedEmit<'a, T, E> {
    #[inline]
    pub(crate) fn new(shared: &'a SharedFlowState<T, E>, value: T) -> Self {
        Self { shared, value: Some(value), waiter_id: None, budget_check: BudgetCheck::default() }
    }

    #[inline(never)]
    fn emit_or_queue(&mut self, value: Snapshot<T>, cx: &Context<'_>) {
        self.waiter_id = self.shared.change(|buffer, actions| match buffer.try_emit(value, actions) {
            Ok(()) => None,
            Err(TryEmitError::Full(value)) => Some(buffer.enqueue(value, cx.waker())),
            Err(TryEmitError::Closed(value)) => {
                actions.deferred_drops.add(value);
                None
            }
        });
    }

    #[inline(never)]
    fn check(&mut self, cx: &Context<'_>) {
        self.waiter_id.take_if(|&mut waiter_id| {
            !self.shared.change(|buffer, actions| buffer.is_waiting(waiter_id, cx.waker(), actions))
        });
    }

    #[cold]
    fn withdraw(&self, waiter_id: WaiterId) {
        self.shared.change(|buffer, actions| buffer.withdraw(waiter_id, actions));
    }
}

impl<T, E> Unpin for SharedEmit<'_, T, E> {}

impl<T, E> Future for SharedEmit<'_, T, E> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        if this.value.is_some() {
            ready!(this.budget_check.poll(cx));
        }
        if let Some(value) = this.value.take() {
            let Some(value) = this.shared.push_if_not_full(Snapshot::new(value)) else { return Poll::Ready(()) };
            this.emit_or_queue(value, cx);
        } else {
            this.check(cx);
        }
        if this.waiter_id.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl<T, E> Drop for SharedEmit<'_, T, E> {
    #[inline]
    fn drop(&mut self) {
        if let Some(waiter_id) = self.waiter_id {
            self.withdraw(waiter_id);
        }
    }
}

impl<T, E> fmt::Debug for SharedEmit<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedEmit").field("is_waiting", &self.waiter_id.is_some()).finish_non_exhaustive()
    }
}
