//! The sending side of a channel.

use super::Shared;
use super::error::{Cause, SendError, TrySendError};
use super::state::{AcceptResult, State};
use crate::dispatchers::block_on;
use crate::poll::budget::BudgetCheck;
use crate::poll::cancellation::poll_active;
use crate::util::primitives::SpinGuard;
use crate::util::wait_queue::WaiterId;
use crate::{Job, JobError, Never, impl_opaque_debug};
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, thread};

/// Sends values into a [`channel`](super::channel). The channel closes when the last clone is dropped.
///
/// If a panic drops one while the channel is open, the channel does not complete: after the last value, the job of a
/// receiver fails with an [abort](crate::JobError::is_aborted).
#[doc(alias = "SendChannel", alias = "ProducerScope")]
pub struct Sender<T, E = Never> {
    pub(super) shared: Arc<Shared<T>>,
    pub(super) cause: Cause<E>,
}

impl<T, E> Sender<T, E> {
    pub(super) fn new(shared: Arc<Shared<T>>, cause: Cause<E>) -> Self {
        Self { shared, cause }
    }

    /// Sends `value`, and waits while the channel is full.
    ///
    /// # Errors
    ///
    /// Returns the value if the channel was already closed, or if the receivers leave during the wait.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future withdraws the value and drops it, unless the channel has accepted it since the last poll.
    /// Either way the value is received once or not at all. [`Sending::withdraw`] reports which, and returns an unsent
    /// value.
    #[doc(alias = "onSend")]
    #[inline]
    pub fn send(&self, value: T) -> Sending<'_, T> {
        Sending { shared: &self.shared, value: Some(value), waiter_id: None, budget_check: BudgetCheck::default() }
    }

    /// Sends `value` if that needs no wait. A value that the overflow policy drops counts as sent.
    ///
    /// # Errors
    ///
    /// Returns the value if the channel is full or closed.
    ///
    /// ```
    /// use flowline::{channel::TrySendError, prelude::*};
    ///
    /// let (sender, receiver) = channel(1);
    /// assert_eq!(sender.try_send('a'), Ok(()));
    /// assert_eq!(sender.try_send('b'), Err(TrySendError::Full('b')));
    /// drop(receiver);
    /// assert_eq!(sender.try_send('c'), Err(TrySendError::Closed('c')));
    /// ```
    #[doc(alias = "trySend", alias = "offer")]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        self.shared.try_accept(value, |_, value| Err(TrySendError::Full(value)))
    }

    /// Like [`send`](Self::send), but blocks the thread: for a callback that runs on a thread of its own.
    ///
    /// It blocks as [`run_blocking`](crate::run_blocking) does, so a receiver on the caller's own dispatcher still
    /// runs.
    ///
    /// # Errors
    ///
    /// Returns the value if the channel was already closed, or if the receivers leave during the wait.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (sender, receiver) = channel(0);
    /// std::thread::spawn(move || sender.send_blocking("ping"));
    /// assert_eq!(run_blocking(receiver.recv()), Some("ping"));
    /// ```
    #[doc(alias = "trySendBlocking", alias = "blocking_send")]
    pub fn send_blocking(&self, value: T) -> Result<(), SendError<T>> {
        let mut sending = match self.try_send(value) {
            Ok(()) => return Ok(()),
            Err(unsent) => self.send(unsent.into_inner()),
        };
        let Sending { value, waiter_id, .. } = &mut sending;
        block_on(poll_fn(|cx| self.shared.poll_send(value, waiter_id, cx.waker())))
    }

    /// Closes the channel for all senders, and returns whether it was still open.
    ///
    /// The receivers still get the buffered values, and those of the sends that are already waiting.
    pub fn close(&self) -> bool {
        self.shared.update(State::close)
    }

    /// Like [`close`](Self::close), but the receivers get `error` after the last value. See
    /// [`fallible_channel`](super::fallible_channel).
    ///
    /// # Errors
    ///
    /// Returns `error` if the channel was already closed.
    pub fn close_with(&self, error: E) -> Result<(), E> {
        self.shared.update(|state, wake_list| if state.close(wake_list) { self.cause.set(error) } else { Err(error) })
    }

    /// Whether a send would fail.
    #[doc(alias = "isClosedForSend")]
    pub fn is_closed(&self) -> bool {
        self.shared.read(State::is_closed)
    }

    /// Waits until the channel is closed, by a sender or because the receivers have left.
    ///
    /// The future is no sender itself, so it does not keep the channel open. It is safe to drop.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (sender, receiver) = channel::<u8>(1);
    /// drop(receiver);
    /// run_blocking(sender.closed());
    /// assert!(sender.is_closed());
    /// ```
    #[doc(alias = "invokeOnClose")]
    pub fn closed(&self) -> Closed<T> {
        Closed { shared: self.shared.clone(), waiter_id: None }
    }

    fn create_sibling<F>(&self, cause: Cause<F>) -> Sender<T, F> {
        self.shared.update(|state, _| state.sender_count += 1);
        Sender { shared: self.shared.clone(), cause }
    }

    /// A sender for the same values whose error goes to its [`ProducerGuard`](super::bridge::ProducerGuard) alone.
    #[doc(hidden)]
    pub fn with_own_cause<F>(self) -> Sender<T, F> {
        self.create_sibling(Cause::new())
    }
}

impl<T, E> Clone for Sender<T, E> {
    fn clone(&self) -> Self {
        self.create_sibling(self.cause.clone())
    }
}

impl<T, E> Drop for Sender<T, E> {
    fn drop(&mut self) {
        let is_aborted = thread::panicking() && !self.is_closed();
        if is_aborted {
            self.cause.set_abort(JobError::from_abort("a sender of the channel", "it panicked"));
        }
        // No job reports the panic of a thread outside any job, so nothing else would end the flow that the thread
        // feeds.
        let is_unsupervised = is_aborted && Job::current().is_none();
        self.shared.update(|state, wake_list| {
            state.sender_count -= 1;
            if state.sender_count == 0 || is_unsupervised && state.producer_count > 0 {
                state.close(wake_list);
            }
        });
    }
}

impl<T, E> fmt::Debug for Sender<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}

impl<T> Shared<T> {
    /// Sends `value` or, if it would have to wait, passes it to `when_full` under the same lock.
    #[inline(always)]
    fn try_accept(
        &self,
        value: T,
        when_full: impl FnOnce(&mut State<T>, T) -> Result<(), TrySendError<T>>,
    ) -> Result<(), TrySendError<T>> {
        let mut state = self.lock();
        state.try_push_uncontended(value).or_else(|value| self.try_accept_contended(state, value, when_full))
    }

    #[inline(never)]
    fn try_accept_contended(
        &self,
        state: SpinGuard<'_, State<T>>,
        value: T,
        when_full: impl FnOnce(&mut State<T>, T) -> Result<(), TrySendError<T>>,
    ) -> Result<(), TrySendError<T>> {
        let mut deferred_drop = None;
        self.update_locked(state, |state, wake_list| match state.try_accept(value, wake_list) {
            AcceptResult::Accepted => Ok(()),
            AcceptResult::Closed(value) => Err(TrySendError::Closed(value)),
            AcceptResult::Full(value) => match state.overflow(value) {
                Ok(dropped) => {
                    deferred_drop = Some(dropped);
                    Ok(())
                }
                Err(value) => when_full(state, value),
            },
        })
    }

    /// Starts to send `value`, or continues the wait that is in progress.
    #[inline(always)]
    fn poll_send(
        &self,
        value: &mut Option<T>,
        waiter_id: &mut Option<WaiterId>,
        waker: &Waker,
    ) -> Poll<Result<(), SendError<T>>> {
        if let Some(value) = value.take() {
            let sent = self.try_accept(value, |state, value| {
                *waiter_id = Some(state.enqueue_sender(waker, Some(value)));
                Ok(())
            });
            let sent = sent.map_err(|closed| SendError(closed.into_inner()));
            return if waiter_id.is_some() { Poll::Pending } else { Poll::Ready(sent) };
        }
        let Some(waiting) = *waiter_id else { return Poll::Ready(Ok(())) };
        let refused = if self.has_served_sender(waiting) { None } else { ready!(self.poll_waiter(waiting, waker)) };
        *waiter_id = None;
        Poll::Ready(refused.map_or(Ok(()), |value| Err(SendError(value))))
    }

    #[cold]
    fn poll_waiter(&self, waiter_id: WaiterId, waker: &Waker) -> Poll<Option<T>> {
        self.update(|state, wake_list| state.poll_sender(waiter_id, waker, wake_list))
    }

    #[inline(always)]
    fn cancel_send(&self, waiter_id: Option<WaiterId>) -> Option<T> {
        waiter_id.and_then(|waiter_id| self.withdraw_waiter(waiter_id))
    }

    #[cold]
    fn withdraw_waiter(&self, waiter_id: WaiterId) -> Option<T> {
        self.update(|state, wake_list| state.withdraw_sender(waiter_id, wake_list))
    }
}

/// The future of [`Sender::send`].
#[must_use = "nothing is sent until this is awaited"]
pub struct Sending<'a, T> {
    shared: &'a Shared<T>,
    value: Option<T>,
    waiter_id: Option<WaiterId>,
    budget_check: BudgetCheck,
}

impl<T> Sending<'_, T> {
    /// Ends the wait and returns the value, unless the channel has accepted it. This is how a `select!` whose other
    /// branch has completed determines whether the value was sent.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::time::Duration;
    ///
    /// let (sender, _receiver) = channel(0);
    /// let mut sending = sender.send("report");
    /// assert!(flowline::test::run_test(with_timeout(Duration::from_secs(1), &mut sending)).is_err());
    /// assert_eq!(sending.withdraw(), Some("report"));
    /// ```
    #[must_use = "to discard the value, drop the future"]
    pub fn withdraw(mut self) -> Option<T> {
        self.value.take().or_else(|| self.shared.cancel_send(self.waiter_id.take()))
    }
}

impl<T> Unpin for Sending<'_, T> {}

impl<T> Future for Sending<'_, T> {
    type Output = Result<(), SendError<T>>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        ready!(this.budget_check.poll(cx));
        match this.shared.poll_send(&mut this.value, &mut this.waiter_id, cx.waker()) {
            // The receivers may have left in the same cancellation, which is no error to act on.
            Poll::Ready(Err(SendError(value))) if poll_active(cx).is_pending() => {
                this.value = Some(value);
                Poll::Pending
            }
            sent => sent,
        }
    }
}

impl<T> Drop for Sending<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.shared.cancel_send(self.waiter_id);
    }
}

impl<T> fmt::Debug for Sending<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sending").finish_non_exhaustive()
    }
}

/// The future of [`Sender::closed`].
#[must_use = "futures do nothing unless awaited"]
pub struct Closed<T> {
    pub(super) shared: Arc<Shared<T>>,
    waiter_id: Option<WaiterId>,
}

impl<T> Future for Closed<T> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { shared, waiter_id } = self.get_mut();
        shared.update(|state, wake_list| {
            if state.is_closed() {
                *waiter_id = None;
                return Poll::Ready(());
            }
            if !waiter_id.is_some_and(|waiter_id| state.close_waiters.refresh(waiter_id, cx.waker(), wake_list)) {
                *waiter_id = Some(state.close_waiters.push(cx.waker(), ()));
            }
            Poll::Pending
        })
    }
}

impl<T> Drop for Closed<T> {
    fn drop(&mut self) {
        if let Some(waiter_id) = self.waiter_id {
            self.shared.update(|state, wake_list| state.close_waiters.remove(waiter_id, wake_list));
        }
    }
}

impl_opaque_debug!(Closed<T>);

/// A sender in poll form, with one wait at a time.
pub struct PollSender<T> {
    sender: Sender<T>,
    waiter_id: Option<WaiterId>,
}

impl<T> PollSender<T> {
    /// Wraps `sender`.
    pub fn new(sender: Sender<T>) -> Self {
        Self { sender, waiter_id: None }
    }

    /// Starts to send `value` in place of the wait in progress, or with `None` continues with that wait.
    ///
    /// # Errors
    ///
    /// As [`Sender::send`].
    #[inline]
    pub fn poll_send(&mut self, cx: &mut Context<'_>, mut value: Option<T>) -> Poll<Result<(), SendError<T>>> {
        self.sender.shared.cancel_send(self.waiter_id.take_if(|_| value.is_some()));
        self.sender.shared.poll_send(&mut value, &mut self.waiter_id, cx.waker())
    }

    /// Unless the next send would be accepted immediately, starts a wait that ends when that may have changed.
    pub fn poll_capacity(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.sender.shared.update(|state, _| {
            if state.would_accept() || state.is_closed() {
                return Poll::Ready(());
            }
            self.waiter_id = Some(state.enqueue_sender(cx.waker(), None));
            Poll::Pending
        })
    }

    /// Whether a send would fail.
    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }
}

impl<T> Drop for PollSender<T> {
    fn drop(&mut self) {
        self.sender.shared.cancel_send(self.waiter_id);
    }
}

impl<T> fmt::Debug for PollSender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}
