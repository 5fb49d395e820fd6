//! Entering a tokio runtime for one poll of a job.

use super::tokio_budget::run_with_budget;
use std::cell::Cell;
use std::mem::DropGuard;
use tokio::runtime::Handle;

thread_local!(static IS_ON_RUNTIME_THREAD: Cell<bool> = const { Cell::new(false) });

/// Runs `call`, which a task of a runtime has made.
#[inline]
pub(crate) fn run_on_runtime_thread(call: impl FnOnce()) {
    let _restore = DropGuard::new(IS_ON_RUNTIME_THREAD.replace(true), |outer| IS_ON_RUNTIME_THREAD.set(outer));
    call();
}

/// True if the caller is known to be in a runtime. Asking tokio updates a reference count that all its threads share.
#[inline]
pub(crate) fn is_on_runtime_thread() -> bool {
    IS_ON_RUNTIME_THREAD.get()
}

/// Calls `poll`, which must not unwind, in `runtime`. A job that was sent to another runtime's threads uses that one.
pub(crate) fn run_in_runtime(runtime: &Handle, may_block: bool, poll: &mut dyn FnMut()) {
    if Handle::try_current().is_ok() {
        return poll();
    }
    let _entered = runtime.enter();
    // A nested executor would exhaust the budget and never get another.
    if may_block { poll() } else { run_with_budget(poll) }
}
