//! One call of a callback as a future.

use crate::job::{Completer, Deferred, completable};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Turns an API that calls back once into a future that can be cancelled.
///
/// On the first poll, `register` starts the operation and passes it the [`Completer`]. It returns the closure that
/// cancels the operation, which runs only if the future is dropped before it has a result. The future returns an error
/// if the completer fails, or is dropped unused.
///
/// ```
/// use flowline::prelude::*;
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicBool, Ordering};
///
/// let answer = await_callback(|completer| {
///     let is_requested = Arc::new(AtomicBool::new(true));
///     let shared_flag = is_requested.clone();
///     std::thread::spawn(move || shared_flag.load(Ordering::Relaxed) && completer.complete(42));
///     move || is_requested.store(false, Ordering::Relaxed)
/// });
/// assert_eq!(run_blocking(answer).unwrap(), 42);
/// ```
#[track_caller]
#[doc(alias = "suspendCancellableCoroutine")]
pub fn await_callback<T, R, C>(register: R) -> AwaitCallback<T, R, C>
where
    T: Send + 'static,
    R: FnOnce(Completer<T>) -> C,
    C: FnOnce(),
{
    let (completer, result) = completable();
    AwaitCallback { setup: Some((register, completer)), cancel_callback: None, result }
}

/// The future that [`await_callback`] returns.
#[must_use = "futures do nothing unless awaited"]
pub struct AwaitCallback<T, R, C: FnOnce()> {
    setup: Option<(R, Completer<T>)>,
    cancel_callback: Option<C>,
    result: Deferred<T>,
}

impl<T, R, C: FnOnce()> Unpin for AwaitCallback<T, R, C> {}

impl<T, R: FnOnce(Completer<T>) -> C, C: FnOnce()> Future for AwaitCallback<T, R, C> {
    type Output = Result<T, crate::JobError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some((register, completer)) = self.setup.take() {
            self.cancel_callback = Some(register(completer));
        }
        Pin::new(&mut self.result).poll(cx)
    }
}

impl<T, R, C: FnOnce()> Drop for AwaitCallback<T, R, C> {
    fn drop(&mut self) {
        if let Some(cancel_callback) = self.cancel_callback.take().filter(|_| !self.result.is_completed()) {
            self.result.cancel();
            cancel_callback();
        }
    }
}

impl<T, R, C: FnOnce()> fmt::Debug for AwaitCallback<T, R, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwaitCallback").finish_non_exhaustive()
    }
}
