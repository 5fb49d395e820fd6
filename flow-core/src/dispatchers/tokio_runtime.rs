//! A tokio runtime as a dispatcher.

use super::contract::{Dispatcher, DispatcherRef, Task};
use super::tokio_runner::dispatch_to_runtime;
use crate::overrides::is_virtual;
use crate::time::{Clock, tokio_clock};
use std::future::pending;
#[cfg(not(target_family = "wasm"))]
use std::panic::AssertUnwindSafe;
#[cfg(not(target_family = "wasm"))]
use std::panic::catch_unwind;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker};
use std::thread;
use tokio::runtime::{Builder, Handle, Id, RuntimeFlavor};
use tokio::task::coop::unconstrained;

/// A dispatcher on which tokio's I/O and timers work, also in a program that has no tokio runtime.
///
/// It is the runtime that the caller is in. Outside any, it is a shared runtime with one thread, which starts at the
/// first call. A runtime's `Handle` is a dispatcher too.
///
/// # Panics
/// If the shared runtime cannot be started.
///
/// ```
/// use flowline::prelude::*;
/// use std::time::Duration;
///
/// let ticks = flow(async |mut out| {
///     tokio::time::sleep(Duration::from_millis(1)).await;
///     out.emit("tick").await;
/// });
/// assert_eq!(run_blocking(ticks.flow_on(dispatchers::tokio()).to_vec()), ["tick"]);
/// ```
pub fn tokio() -> DispatcherRef {
    static SHARED: LazyLock<DispatcherRef> = LazyLock::new(|| {
        let runtime = Builder::new_current_thread().enable_all().build().expect("cannot start a tokio runtime");
        let handle = runtime.handle().clone();
        let serve = move || runtime.block_on(pending::<()>());
        thread::Builder::new().name("flowline-tokio".into()).spawn(serve).expect("cannot start a thread for tokio");
        DispatcherRef::new(handle)
    });
    Handle::try_current().map_or_else(|_| SHARED.clone(), DispatcherRef::new)
}

/// Runs jobs on the runtime's threads. Once that has shut down, it refuses them.
impl Dispatcher for Handle {
    fn dispatch(&self, task: Task) {
        dispatch_to_runtime(self, task);
    }

    fn is_serial(&self) -> bool {
        self.runtime_flavor() == RuntimeFlavor::CurrentThread
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        tokio_clock::get_paused_clock(self)
    }

    fn get_runtime_id(&self) -> Option<Id> {
        Some(self.id())
    }

    fn name(&self) -> &str {
        "tokio"
    }
}

/// Replaces `default` under a paused clock, which jumps whenever the runtime sees no work.
pub(super) fn paused_default() -> Option<DispatcherRef> {
    tokio_clock::paused_runtime().map(|runtime| DispatcherRef::new(PausedRuntime { runtime, is_io: false }))
}

/// Replaces `io` likewise.
pub(super) fn paused_io() -> Option<DispatcherRef> {
    tokio_clock::paused_runtime().map(|runtime| DispatcherRef::new(PausedRuntime { runtime, is_io: true }))
}

struct PausedRuntime {
    runtime: Handle,
    /// Tasks run in the blocking pool, and tokio does not advance its clock meanwhile.
    is_io: bool,
}

impl Dispatcher for PausedRuntime {
    fn dispatch(&self, task: Task) {
        if self.is_io { drop(self.runtime.spawn_blocking(|| task.run())) } else { self.runtime.dispatch(task) }
    }

    fn is_serial(&self) -> bool {
        !self.is_io
    }

    fn allows_blocking(&self) -> bool {
        self.is_io
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        self.runtime.clock()
    }

    fn get_replacement(&self) -> Option<DispatcherRef> {
        let is_in_other_test = is_virtual() || Handle::try_current().is_ok_and(|own| own.id() != self.runtime.id());
        is_in_other_test.then(if self.is_io { super::io } else { super::default })
    }

    fn get_runtime_id(&self) -> Option<Id> {
        (!self.is_io).then(|| self.runtime.id())
    }

    fn name(&self) -> &str {
        if self.is_io { "io" } else { "tokio" }
    }
}

/// Runs an event loop of ours free of the budget of any tokio task around it. That task refills its budget only when it
/// returns to tokio, so after 128 operations all of tokio's channels and sockets would be pending permanently.
pub(crate) fn outside_tokio_budget<R>(event_loop: impl FnOnce() -> R) -> R {
    match pin!(unconstrained(async { event_loop() })).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("the block awaits nothing"),
    }
}

/// Calls `wait`, while another thread takes over the tasks of the tokio worker that the caller may be.
///
/// # Panics
/// If tokio has tasks that only this thread can run.
#[cfg(not(target_family = "wasm"))]
pub(super) fn block_in_place(wait: impl FnOnce()) {
    // Tokio has no other way to detect whether the caller is inside a runtime, or has only entered its handle.
    assert!(
        catch_unwind(AssertUnwindSafe(|| tokio::task::block_in_place(wait))).is_ok(),
        "a blocking call would stop a current-thread tokio runtime or a `LocalSet`: await the future, or move the call \
         into `with_context(dispatchers::io(), ..)`"
    );
}

/// Lets another thread take over the tasks of the tokio worker that the caller may be.
#[cfg(not(target_family = "wasm"))]
#[cold]
pub(super) fn release_tokio_worker() {
    let is_in_task = tokio::task::try_id().is_some();
    if is_in_task && Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread) {
        block_in_place(thread::yield_now);
    }
}
