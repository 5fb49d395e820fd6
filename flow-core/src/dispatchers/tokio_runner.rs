//! The tokio tasks that poll jobs. Spawning one for each poll would take longer than a typical poll, so each thread
//! keeps the last one that it has run, and wakes it for the next.

use super::contract::Task;
use crate::util::spin_lock::SpinLock;
use crate::util::tokio_context::run_on_runtime_thread;
use std::cell::Cell;
use std::future::poll_fn;
use std::mem::{self, DropGuard};
use std::sync::Arc;
use std::task::{Poll, Waker};
use tokio::runtime::{Handle, Id};

thread_local!(static IDLE_RUNNER: Cell<Option<IdleRunner>> = const { Cell::new(None) });

enum RunnerState {
    Scheduled(Task),
    Idle(Waker),
    /// It is running, or it ends at its next poll.
    Unavailable,
}

/// Dropping this ends the runner, unless it has been given a task.
struct IdleRunner {
    runtime_id: Id,
    state: Option<Arc<SpinLock<RunnerState>>>,
}

/// Wakes an idle runner into the state `next`. Returns `next` if the runner is not idle.
fn wake_runner(state: &SpinLock<RunnerState>, next: RunnerState) -> Option<RunnerState> {
    let mut state = state.lock();
    let RunnerState::Idle(waker) = &mut *state else { return Some(next) };
    let waker = mem::replace(waker, Waker::noop().clone());
    *state = next;
    drop(state);
    waker.wake();
    None
}

impl Drop for IdleRunner {
    fn drop(&mut self) {
        self.state.as_deref().map(|state| wake_runner(state, RunnerState::Unavailable));
    }
}

/// Runs `task` on `runtime`, or drops it if that shuts down first.
pub(super) fn dispatch_to_runtime(runtime: &Handle, task: Task) {
    let (runtime_id, scheduled) = (runtime.id(), RunnerState::Scheduled(task));
    let runner = IDLE_RUNNER.try_with(Cell::take).ok().flatten().filter(|runner| runner.runtime_id == runtime_id);
    let unassigned = match runner.and_then(|mut runner| runner.state.take()) {
        Some(state) => wake_runner(&state, scheduled),
        None => Some(scheduled),
    };
    if let Some(scheduled) = unassigned {
        runtime.spawn(create_runner(runtime_id, scheduled));
    }
}

fn create_runner(runtime_id: Id, state: RunnerState) -> impl Future<Output = ()> {
    let take_state = |state: &SpinLock<_>| mem::replace(&mut *state.lock(), RunnerState::Unavailable);
    let state = DropGuard::new(Arc::new(SpinLock::new(state)), move |state| drop(take_state(&state)));
    poll_fn(move |cx| {
        let RunnerState::Scheduled(task) = take_state(&state) else { return Poll::Ready(()) };
        run_on_runtime_thread(|| task.run());
        *state.lock() = RunnerState::Idle(cx.waker().clone());
        let runner = IdleRunner { runtime_id, state: Some(state.clone()) };
        _ = IDLE_RUNNER.try_with(|idle_runner| idle_runner.replace(Some(runner)));
        Poll::Pending
    })
}
