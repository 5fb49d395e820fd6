//! Cancellation of blocking calls.

use crate::job::ScopedJobHandle;
use crate::util::panic::for_each_catching_panics;
use crate::{dispatchers, with_context};
use parking_lot::{Condvar, Mutex};
use std::future::poll_fn;
use std::mem::DropGuard;
use std::panic::Location;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use std::{fmt, mem};

/// Runs a blocking `call` on [`dispatchers::io`], notifies it if it is cancelled, and returns its value.
///
/// Rust cannot interrupt a thread, so `call` implements its own interruption through the [`Interrupt`]: it can shut a
/// socket down, say, or kill a child process. A panic resumes in the caller.
///
/// # Cancel safety
///
/// Cancelling the job or dropping the future requests the interrupt immediately, and then waits for `call` to return.
/// Its value is dropped. If it has not started, it never does.
///
/// ```
/// use flowline::prelude::*;
/// use std::{sync::mpsc, time::Duration};
///
/// let wait_for_reply = run_interruptible(|interrupt| {
///     let (sender, receiver) = mpsc::channel();
///     interrupt.on_request(move || sender.send("interrupted").unwrap());
///     receiver.recv()
/// });
/// assert_eq!(run_blocking(with_timeout(Duration::from_millis(10), wait_for_reply)), Err(Elapsed));
/// ```
#[track_caller]
#[doc(alias = "runInterruptible", alias = "spawn_blocking")]
pub fn run_interruptible<T, F>(call: F) -> impl Future<Output = T> + Send
where
    F: FnOnce(&Interrupt) -> T + Send + 'static,
    T: Send + 'static,
{
    let interrupt = Arc::new(Interrupt { state: Mutex::default(), requested: Condvar::new() });
    let requested = interrupt.clone();
    let request_on_drop = DropGuard::new((), move |()| requested.request());
    let call = with_context(dispatchers::io(), async move {
        let _in_call = DropGuard::new((), |()| interrupt.discard_hooks());
        call(&interrupt)
    });
    // Unconfined, so that the request needs no thread of a dispatcher, all of whose threads may be in such calls.
    with_context(dispatchers::unconfined(), async move {
        let _request_on_drop = request_on_drop;
        call.await
    })
}

/// Runs a blocking `call` that nothing can interrupt on [`dispatchers::io`], and returns its value. A panic resumes in
/// the caller.
///
/// # Cancel safety
///
/// Cancelling the job or dropping the future does not wait for `call`, which is the one exception to awaited cleanup.
/// It keeps its thread until it returns. Its value is then dropped, and a panic goes to the failure handler. If it has
/// not started, it never does.
///
/// ```
/// use flowline::prelude::*;
/// use std::{sync::mpsc, time::Duration};
///
/// let (_keyboard, lines) = mpsc::channel::<String>();
/// let read_line = abandon_on_cancel(move || lines.recv());
/// assert_eq!(run_blocking(with_timeout(Duration::from_millis(10), read_line)), Err(Elapsed));
/// ```
#[track_caller]
pub fn abandon_on_cancel<T, F>(call: F) -> impl Future<Output = T> + Send
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    let site = Location::caller();
    async move {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        ScopedJobHandle::start_at(dispatchers::io().into(), async { call() }, site, &waker).detach_on_drop().await
    }
}

/// How the call in [`run_interruptible`] detects that it is cancelled.
pub struct Interrupt {
    state: Mutex<State>,
    requested: Condvar,
}

#[derive(Default)]
struct State {
    is_requested: bool,
    hooks: Vec<Box<dyn FnOnce() + Send>>,
}

impl Interrupt {
    /// Whether the call is cancelled.
    pub fn is_requested(&self) -> bool {
        self.state.lock().is_requested
    }

    /// Calls `hook` when the call is cancelled, or now if it has been. If the call returns first, `hook` is dropped.
    ///
    /// The hook runs in the thread that cancels, so it should be quick.
    pub fn on_request(&self, hook: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if state.is_requested {
            drop(state);
            hook();
        } else {
            state.hooks.push(Box::new(hook));
        }
    }

    /// Blocks for `duration` of real time, or until the call is cancelled. Returns whether it slept for all of
    /// `duration`.
    #[must_use = "`false` means that the call is cancelled"]
    pub fn sleep(&self, duration: Duration) -> bool {
        let mut state = self.state.lock();
        self.requested.wait_while_for(&mut state, |state| !state.is_requested, duration);
        !state.is_requested
    }

    fn request(&self) {
        let state = mem::replace(&mut *self.state.lock(), State { is_requested: true, hooks: Vec::new() });
        self.requested.notify_all();
        // Any of the hooks may be the one that ends the call.
        for_each_catching_panics(state.hooks, |hook| hook());
    }

    fn discard_hooks(&self) {
        let _dropped_after_unlocking = mem::take(&mut self.state.lock().hooks);
    }
}

impl fmt::Debug for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interrupt").field("is_requested", &self.is_requested()).finish()
    }
}
