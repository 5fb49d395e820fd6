//! How a woken job reaches its dispatcher, or runs inline if that needs no dispatch.

use super::contract::{Dispatcher, DispatcherRef, Task};
use super::{event_loop, thread_pool};
use crate::scheduler::{Workload, dispatch_to_own_pool};
use crate::time::driver;
use crate::util::panic::catch_panic;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

const MAX_DEPTH: u32 = 16;

thread_local! {
    /// How many tasks are running inline, one inside the other.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// Tasks that woke at `MAX_DEPTH`.
    static DEFERRED_TASKS: RefCell<VecDeque<(DispatcherRef, Task)>> = const { RefCell::new(VecDeque::new()) };
}

/// Dispatches `task` to `dispatcher`. Never unwinds: a dispatcher that panics drops the task, and so refuses it.
#[inline]
pub(crate) fn submit(dispatcher: &DispatcherRef, task: Task, may_run_inline: bool) {
    catch_panic(|| {
        if may_run_inline && !dispatcher.is_dispatch_needed() {
            run_inline(dispatcher, task);
        } else {
            dispatcher.dispatch(task);
        }
    });
}

/// Dispatch from one of the dispatcher's own threads. That thread keeps the queue alive, so the caller can move a job
/// that owns the last handle to the dispatcher.
pub(crate) enum LocalDispatch {
    EventLoop,
    Pool(Workload),
}

impl DispatcherRef {
    #[inline]
    pub(crate) fn local_dispatch(&self) -> Option<LocalDispatch> {
        if event_loop::is_running(&**self) {
            return Some(LocalDispatch::EventLoop);
        }
        thread_pool::workload_in_own_pool(&**self).map(LocalDispatch::Pool)
    }
}

impl LocalDispatch {
    #[inline]
    pub(crate) fn dispatch(self, task: Task) {
        match self {
            Self::EventLoop => event_loop::dispatch_to_running(task),
            Self::Pool(workload) => dispatch_to_own_pool(task, workload),
        }
    }
}

fn run_inline(dispatcher: &DispatcherRef, task: Task) {
    let is_thread_exiting = DEFERRED_TASKS.try_with(|_| ()).is_err();
    if driver::is_firing() || is_thread_exiting {
        return super::io().dispatch(task);
    }
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        return DEFERRED_TASKS.with_borrow_mut(|deferred| deferred.push_back((dispatcher.clone(), task)));
    }
    DEPTH.set(depth + 1);
    run_task(dispatcher, task);
    while let Some((dispatcher, task)) = DEFERRED_TASKS.with_borrow_mut(VecDeque::pop_front) {
        run_task(&dispatcher, task);
    }
    DEPTH.set(depth);
}

fn run_task(dispatcher: &DispatcherRef, task: Task) {
    // Running it again inline would not let anything else run.
    if let Some(yielded) = task.run_once() {
        catch_panic(|| dispatcher.dispatch(yielded));
    }
}

/// Sends deferred tasks to their dispatchers, as the task that they wait for is about to block this thread.
pub(super) fn dispatch_deferred() {
    while let Ok(Some((dispatcher, task))) = DEFERRED_TASKS.try_with(|deferred| deferred.borrow_mut().pop_front()) {
        catch_panic(|| dispatcher.dispatch(task));
    }
}

pub(super) struct Unconfined;

impl Dispatcher for Unconfined {
    fn dispatch(&self, task: Task) {
        super::io().dispatch(task);
    }

    fn is_dispatch_needed(&self) -> bool {
        false
    }

    fn name(&self) -> &str {
        "unconfined"
    }
}
