//! The link between a channel and its producer.

use super::error::Cause;
use super::sender::{Closed, Sender};
use super::state::State;
use crate::JobError;
use crate::job::CloseReason;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Keeps receivers from seeing a channel as closed until its producer has terminated, since that may still fail. It
/// does not count as a sender, so the channel can close meanwhile.
pub struct ProducerGuard<T, E> {
    closed: Closed<T>,
    cause: Cause<E>,
}

impl<T, E> ProducerGuard<T, E> {
    /// Attaches to the channel and the error slot of `sender`.
    pub fn new(sender: &Sender<T, E>) -> Self {
        sender.shared.update(|state, _| state.producer_count += 1);
        Self { closed: sender.closed(), cause: sender.cause.clone() }
    }

    /// Waits for the channel to close.
    pub fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.closed).poll(cx)
    }

    /// Takes the reason for which the channel was closed.
    pub fn take_reason(&self) -> CloseReason<E> {
        self.cause.take_reason()
    }

    /// Whether an `await_close` has ended.
    pub fn is_unregistered(&self) -> bool {
        self.closed.shared.read(|state| state.is_unregistered)
    }

    /// Closes the channel, and accepts the values of the waiting senders.
    pub fn admit_senders(&self) {
        self.closed.shared.update(State::close_and_admit);
    }

    /// Registers `cancel` to be called when the receivers cancel the channel.
    pub fn on_cancel(&self, cancel: impl FnOnce() + Send + 'static) {
        self.closed.shared.update(|state, _| state.cancel_producer.replace(Box::new(cancel)));
    }

    /// Closes the channel and releases the waiting senders. The accepted values stay.
    pub fn refuse_senders(&self) {
        self.closed.shared.update(State::close_and_refuse);
    }

    /// Delivers `error` to the receivers after the accepted values, even if the channel is already closed.
    pub fn fail(&self, error: E) {
        // Of two errors, the first is the result.
        let _later = self.cause.set(error);
        self.refuse_senders();
    }

    /// Fails the receivers' jobs with `error` after the accepted values, unless they receive an `E`.
    pub fn abort(&self, error: JobError) {
        self.cause.set_abort(error);
    }
}

impl<T, E> Drop for ProducerGuard<T, E> {
    fn drop(&mut self) {
        self.closed.shared.update(|state, wake_list| {
            state.producer_count -= 1;
            state.wake_receivers_if_ended(wake_list);
        });
    }
}

impl<T, E> fmt::Debug for ProducerGuard<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProducerGuard").finish_non_exhaustive()
    }
}
