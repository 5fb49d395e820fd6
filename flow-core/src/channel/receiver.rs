//! The receiving side of a channel.

use super::Shared;
use super::error::{Cause, TryRecvError};
use super::state::State;
use crate::job::CloseReason;
use crate::poll::budget::BudgetCheck;
use crate::poll::cancellation::poll_active;
use crate::util::primitives::SpinGuard;
use crate::util::wait_queue::WaiterId;
use crate::{Failure, Never};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};

/// Receives values from a [`channel`](super::channel). Each value goes to one of the clones, and the channel is
/// [cancelled](Self::cancel) when the last one is dropped.
///
/// A channel's error is returned once, which needs no `E: Clone`. After a receiver has been cloned, every receive on
/// the closed channel returns a copy instead.
#[doc(alias = "ReceiveChannel")]
pub struct Receiver<T, E = Never> {
    shared: Arc<Shared<T>>,
    cause: Cause<E>,
    /// This handle has cancelled the channel, so it expects the producer to stop early.
    has_cancelled: AtomicBool,
}

impl<T, E> Receiver<T, E> {
    pub(super) fn new(shared: Arc<Shared<T>>, cause: Cause<E>) -> Self {
        Self { shared, cause, has_cancelled: AtomicBool::new(false) }
    }

    /// Waits for the next value, or returns `None` once the channel is closed and empty. A channel that can fail
    /// returns a `Result<Option<T>, E>`, with its error after its last value.
    ///
    /// If the producer was [aborted](crate::JobError::is_aborted), the caller's job fails after the last value. Outside
    /// a job, that is a panic.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses nothing: a value that was reserved for it passes to the next receiver.
    #[doc(alias = "receive", alias = "receiveCatching", alias = "onReceive", alias = "onReceiveCatching")]
    #[inline]
    pub fn recv(&self) -> Recv<'_, T, E> {
        Recv { receiver: self, waiter_id: None, budget_check: BudgetCheck::default() }
    }

    /// Takes the next value if that needs no wait. It never takes one that is reserved for a waiting receiver.
    ///
    /// # Errors
    ///
    /// If the channel is currently empty, or is closed.
    ///
    /// # Panics
    ///
    /// After the last value, if the producer was [aborted](crate::JobError::is_aborted).
    ///
    /// ```
    /// use flowline::{channel::TryRecvError, prelude::*};
    /// use std::assert_matches;
    ///
    /// let (sender, receiver) = channel(1);
    /// assert_matches!(receiver.try_recv(), Err(TryRecvError::Empty));
    /// sender.try_send(7).unwrap();
    /// drop(sender);
    /// assert_matches!(receiver.try_recv(), Ok(7));
    /// assert_matches!(receiver.try_recv(), Err(TryRecvError::Closed));
    /// ```
    #[doc(alias = "tryReceive")]
    pub fn try_recv(&self) -> Result<T, TryRecvError<E>> {
        let taken = self.shared.update(|state, wake_list| state.take(wake_list).ok_or_else(|| state.is_exhausted()));
        taken.map_err(|is_exhausted| match is_exhausted {
            true => match self.take_reason() {
                CloseReason::Completed => TryRecvError::Closed,
                CloseReason::Failed(error) => TryRecvError::Failed(error),
                CloseReason::Aborted(error) => panic!("{error:#}"),
            },
            false => TryRecvError::Empty,
        })
    }

    /// Closes the channel for every sender and receiver, and drops its buffered values. Waiting senders get their
    /// values back.
    pub fn cancel(&self) {
        self.has_cancelled.store(true, Relaxed);
        // The producer is cancelled first, so that it stops instead of seeing its sends fail.
        if let Some(cancel_producer) = self.shared.update(|state, _| state.cancel_producer.take()) {
            cancel_producer();
        }
        self.shared.update(State::cancel);
    }

    /// Whether a receive would find no value now.
    #[doc(alias = "isEmpty")]
    pub fn is_empty(&self) -> bool {
        self.shared.read(State::is_empty)
    }

    /// Whether the channel is closed and has no more values.
    #[doc(alias = "isClosedForReceive", alias = "is_closed")]
    pub fn is_finished(&self) -> bool {
        self.shared.read(State::is_exhausted)
    }

    fn take_reason(&self) -> CloseReason<E> {
        match self.cause.take_reason() {
            CloseReason::Aborted(_) if self.has_cancelled.load(Relaxed) => CloseReason::Completed,
            reason => reason,
        }
    }

    /// Ready with `None` once the channel is closed and empty.
    #[inline(always)]
    fn poll_next(&self, waiter_id: &mut Option<WaiterId>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let mut state = self.shared.lock();
        if waiter_id.is_none()
            && let Some(value) = state.try_pop_uncontended()
        {
            return Poll::Ready(Some(value));
        }
        let polled;
        (polled, *waiter_id) = self.poll_contended(state, *waiter_id, cx.waker());
        polled
    }

    /// It passes `waiter_id` by value, so that the caller's future can stay in registers.
    #[inline(never)]
    fn poll_contended(
        &self,
        state: SpinGuard<'_, State<T>>,
        mut waiter_id: Option<WaiterId>,
        waker: &Waker,
    ) -> (Poll<Option<T>>, Option<WaiterId>) {
        let polled =
            self.shared.update_locked(state, |state, wake_list| state.poll_take(&mut waiter_id, waker, wake_list));
        (polled, waiter_id)
    }

    #[cold]
    fn poll_end(&self, cx: &Context<'_>) -> Poll<Result<(), E>> {
        // Before the error is taken: a cancelled collector would lose it.
        ready!(poll_active(cx));
        self.take_reason().poll_result(cx)
    }

    #[inline(always)]
    fn cancel_wait(&self, waiter_id: Option<WaiterId>) {
        waiter_id.into_iter().for_each(|waiter_id| self.withdraw_waiter(waiter_id));
    }

    #[cold]
    fn withdraw_waiter(&self, waiter_id: WaiterId) {
        self.shared.update(|state, wake_list| state.withdraw_receiver(waiter_id, wake_list));
    }
}

impl<T, E: Clone> Clone for Receiver<T, E> {
    fn clone(&self) -> Self {
        self.cause.enable_error_cloning();
        self.shared.update(|state, _| state.receiver_count += 1);
        Self::new(self.shared.clone(), self.cause.clone())
    }
}

impl<T, E> Drop for Receiver<T, E> {
    fn drop(&mut self) {
        let remaining_count = self.shared.update(|state, _| {
            state.receiver_count -= 1;
            state.receiver_count
        });
        if remaining_count == 0 {
            self.cancel();
        }
    }
}

impl<T, E> fmt::Debug for Receiver<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").field("buffered", &self.shared.read(State::buffered_count)).finish_non_exhaustive()
    }
}

/// The future of [`Receiver::recv`].
#[must_use = "nothing is received until this is awaited"]
pub struct Recv<'a, T, E = Never> {
    receiver: &'a Receiver<T, E>,
    waiter_id: Option<WaiterId>,
    budget_check: BudgetCheck,
}

impl<T, E: Failure> Future for Recv<'_, T, E> {
    type Output = E::Output<Option<T>>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        ready!(this.budget_check.poll(cx));
        match ready!(this.receiver.poll_next(&mut this.waiter_id, cx)) {
            Some(value) => Poll::Ready(E::output(Ok(Some(value)))),
            None => this.receiver.poll_end(cx).map(|end| E::output(end.map(|()| None))),
        }
    }
}

impl<T, E> Drop for Recv<'_, T, E> {
    #[inline]
    fn drop(&mut self) {
        self.receiver.cancel_wait(self.waiter_id);
    }
}

impl<T, E> fmt::Debug for Recv<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recv").finish_non_exhaustive()
    }
}

/// A receiver in poll form, with one wait at a time.
pub struct PollReceiver<T, E = Never> {
    receiver: Receiver<T, E>,
    waiter_id: Option<WaiterId>,
}

impl<T, E> PollReceiver<T, E> {
    /// Wraps `receiver`.
    pub fn new(receiver: Receiver<T, E>) -> Self {
        Self { receiver, waiter_id: None }
    }

    /// The wrapped receiver.
    pub fn receiver(&self) -> &Receiver<T, E> {
        &self.receiver
    }

    /// Takes the next value, or `None` once the channel is closed and empty. The caller charges the budget.
    #[inline]
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.receiver.poll_next(&mut self.waiter_id, cx)
    }

    /// Ends the collection, once [`poll_next`](Self::poll_next) has returned `None`.
    ///
    /// # Errors
    ///
    /// The error that the channel was closed with.
    pub fn poll_end(&self, cx: &Context<'_>) -> Poll<Result<(), E>> {
        self.receiver.poll_end(cx)
    }
}

impl<T, E> Drop for PollReceiver<T, E> {
    fn drop(&mut self) {
        self.receiver.cancel_wait(self.waiter_id);
    }
}

impl<T, E> fmt::Debug for PollReceiver<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reader").field(&self.receiver).finish()
    }
}
