//! How a blocking call waits without starving the executors that its thread belongs to.
//!
//! - A pool that can start threads, ours or tokio's, lets another thread take over.
//! - An outer `run_blocking` or `run_test` shares the thread: the call runs its tasks whenever it is idle.
//! - A `MainLoop`, a fixed pool or a `limited_parallelism` view has its tasks run once the call has stalled. Until then
//!   the call is assumed not to depend on them, since its caller may not be reentrant.
//! - Any other serial executor cannot be driven from here, so waiting on its thread panics.

use super::main_loop;
use crate::util::scoped_tls::{LocalRef, OuterExecutor, ScopedStack};
use crate::{DispatcherRef, JobContext, scheduler};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// A call that has been idle for this long has stalled.
const STALL_TIMEOUT: Duration = Duration::from_millis(100);
/// The shortest interval at which a stalled call checks the queues that do not unpark it.
const MIN_CHECK_INTERVAL: Duration = Duration::from_micros(50);
/// Tasks that a call runs may block too. From this depth on, a call runs no outer tasks, which bounds the stack.
const MAX_DEPTH: usize = 32;

thread_local! {
    static EXECUTORS: ScopedStack<dyn OuterExecutor> = const { ScopedStack::new() };
    static CALLS: ScopedStack<BlockingCall> = const { ScopedStack::new() };
    /// A stalled call on this thread was found to depend on a starved task, so later calls run those immediately.
    static HAS_DEPENDENCY: Cell<bool> = const { Cell::new(false) };
}

/// Runs `call`, in which blocking calls may run the tasks of `executor`.
#[inline]
pub fn run_in_executor<R>(executor: &dyn OuterExecutor, call: impl FnOnce() -> R) -> R {
    LocalRef::new(&EXECUTORS).push_borrowed(executor, call)
}

/// One call of `run_blocking`, `send_blocking` or the like.
pub(super) struct BlockingCall {
    /// The dispatcher of the calling job.
    dispatcher: Option<DispatcherRef>,
    has_stalled: Cell<bool>,
}

impl BlockingCall {
    pub(super) fn new() -> Self {
        Self { dispatcher: JobContext::with_current(|job| job?.dispatcher().cloned()), has_stalled: Cell::new(false) }
    }

    pub(super) fn enter<R>(&self, call: impl FnOnce() -> R) -> R {
        LocalRef::new(&CALLS).push(self, call)
    }

    /// Returns once `is_woken`. `park` waits for that, for no longer than its timeout. The innermost executor must be
    /// the call's own.
    pub(super) fn wait(&self, is_woken: impl Fn() -> bool, mut park: impl FnMut(Option<Duration>)) {
        let has_starved_queue = has_starved_queue();
        if !has_starved_queue && !any_outer_executor(|_| true) && !scheduler::is_pool_thread() {
            self.assert_can_wait();
        }
        let may_nest = !is_at_max_depth();
        let mut idle_since = None;
        while !is_woken() {
            if may_nest && any_outer_executor(|executor| executor.is_shared() && executor.run_next()) {
                continue;
            }
            let mut timeout = None;
            if may_nest && has_starved_queue {
                let idle_time = idle_since.get_or_insert_with(Instant::now).elapsed();
                self.has_stalled.update(|stalled| stalled || idle_time >= STALL_TIMEOUT || HAS_DEPENDENCY.get());
                if self.has_stalled.get() && run_starved_task() {
                    HAS_DEPENDENCY.update(|known| known || is_woken());
                    idle_since = None;
                    continue;
                }
                timeout = Some(idle_time.clamp(MIN_CHECK_INTERVAL, STALL_TIMEOUT));
            }
            scheduler::release_capacity(|| super::block_in_place(|| park(timeout)));
        }
    }

    fn assert_can_wait(&self) {
        if let Some(dispatcher) = self.dispatcher.as_ref().filter(|own| own.is_serial() && !own.allows_blocking()) {
            panic!(
                "a blocking call would stop {dispatcher:?}, which runs one task at a time: await the future, or move \
                 the call into `with_context(dispatchers::io(), ..)`"
            );
        }
    }
}

/// Panics if a job of `context` would wait for a blocking call on this thread that cannot run it.
pub(crate) fn assert_not_blocked(context: &JobContext) {
    let is_blocked =
        || LocalRef::new(&CALLS).with(|mut calls| calls.any(|call| call.dispatcher.as_ref() == context.dispatcher()));
    assert!(
        !(is_at_max_depth() && has_starved_queue() && is_blocked()),
        "{MAX_DEPTH} blocking calls are nested on this thread, and the innermost waits for the dispatcher that they \
         block, in {context:?}: await the future, or move the call into `with_context(dispatchers::io(), ..)`"
    );
}

#[inline]
fn is_at_max_depth() -> bool {
    LocalRef::new(&CALLS).with(|mut calls| calls.nth(MAX_DEPTH - 1).is_some())
}

fn any_outer_executor(predicate: impl FnMut(&(dyn OuterExecutor + 'static)) -> bool) -> bool {
    LocalRef::new(&EXECUTORS).with(|executors| executors.skip(1).any(predicate))
}

fn has_starved_queue() -> bool {
    any_outer_executor(|executor| !executor.is_shared()) || main_loop::is_ui_thread() || scheduler::is_fixed_thread()
}

fn run_starved_task() -> bool {
    any_outer_executor(|executor| !executor.is_shared() && executor.run_next())
        || main_loop::run_own_task()
        || scheduler::run_own_task()
}
