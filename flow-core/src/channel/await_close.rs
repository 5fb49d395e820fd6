//! The last step of a callback source: wait for the channel to close, then remove the callback.

use super::sender::{Closed, Sender};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

impl<T, E> Sender<T, E> {
    /// Waits until the channel is closed, and then calls `unregister`. The body of a `callback_flow` ends with it.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future closes the channel and calls `unregister` too, so that runs exactly once. Blocked senders
    /// are released first, as they may hold a lock that `unregister` needs.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (sender, receiver) = channel::<u8>(1);
    /// let mut is_listening = true;
    /// drop(receiver);
    /// run_blocking(sender.await_close(|| is_listening = false));
    /// assert!(!is_listening);
    /// ```
    #[doc(alias = "awaitClose", alias = "setCancellable")]
    pub fn await_close<F: FnOnce()>(&self, unregister: F) -> AwaitClose<T, F> {
        AwaitClose { closed: self.closed(), unregister: Some(unregister) }
    }
}

/// The future of [`Sender::await_close`].
#[must_use = "dropping this closes the channel at once"]
pub struct AwaitClose<T, F: FnOnce()> {
    closed: Closed<T>,
    unregister: Option<F>,
}

/// Proof that [`Sender::await_close`] was awaited, which the body of a `callback_flow` has to return.
#[derive(Debug)]
pub struct Unregistered(());

impl<T, F: FnOnce()> AwaitClose<T, F> {
    fn finish(&mut self) {
        if let Some(unregister) = self.unregister.take() {
            self.closed.shared.update(|state, wake_list| {
                state.close_and_admit(wake_list);
                state.is_unregistered = true;
            });
            unregister();
        }
    }
}

impl<T, F: FnOnce()> Unpin for AwaitClose<T, F> {}

impl<T, F: FnOnce()> Future for AwaitClose<T, F> {
    type Output = Unregistered;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Unregistered> {
        ready!(Pin::new(&mut self.closed).poll(cx));
        self.finish();
        Poll::Ready(Unregistered(()))
    }
}

impl<T, F: FnOnce()> Drop for AwaitClose<T, F> {
    fn drop(&mut self) {
        self.finish();
    }
}

impl<T, F: FnOnce()> fmt::Debug for AwaitClose<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwaitClose").finish_non_exhaustive()
    }
}
