//! A view of a dispatcher that runs a limited number of tasks at a time.
//!
//! The view queues its tasks and dispatches up to `limit` workers to its target, each of which drains that queue. Under
//! one lock, a task is queued and starts a worker if the limit allows, and a worker exits only if the queue is empty.
//! So a queued task always has a worker.

use super::blocking::run_in_executor;
use super::contract::{Dispatcher, DispatcherRef, Runnable, Task};
use crate::time::Clock;
use crate::util::panic::catch_panic;
use crate::util::primitives::SpinLock;
use crate::util::scoped_tls::OuterExecutor;
use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

/// How many tasks a worker runs before it yields to the target's other work.
const MAX_TASKS_PER_POLL: usize = 16;

impl DispatcherRef {
    /// A view of this dispatcher that runs at most `limit` tasks at a time, in the order they became ready.
    ///
    /// It limits running code, and is not a mutex: while one job is suspended, another runs. It owns no threads and
    /// needs no closing. Views of [`io`](super::io) are elastic: each has its own limit, in addition to `io`'s.
    ///
    /// # Panics
    /// If `limit` is zero.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let database = dispatchers::io().limited_parallelism(1);
    /// assert!(database.is_serial());
    /// assert_eq!(run_blocking(with_context(database, async { "one query at a time" })), "one query at a time");
    /// ```
    #[doc(alias = "limitedParallelism")]
    #[track_caller]
    pub fn limited_parallelism(&self, limit: usize) -> DispatcherRef {
        assert!(limit > 0, "`limited_parallelism`: `limit` is 0, so no task could run: pass at least 1");
        DispatcherRef::new(LimitedDispatcher(Arc::new(LimitedQueue {
            name: format!("{}.limited_parallelism({limit})", self.name()),
            target: self.unlimited().unwrap_or_else(|| self.clone()),
            limit,
            state: SpinLock::new(State { tasks: VecDeque::new(), worker_count: 0 }),
        })))
    }
}

struct LimitedDispatcher(Arc<LimitedQueue>);

struct LimitedQueue {
    name: String,
    target: DispatcherRef,
    limit: usize,
    state: SpinLock<State>,
}

struct State {
    tasks: VecDeque<Task>,
    /// Those that are running or queued on the target.
    worker_count: usize,
}

impl Dispatcher for LimitedDispatcher {
    fn dispatch(&self, task: Task) {
        let mut state = self.0.state.lock();
        state.tasks.push_back(task);
        if state.worker_count < self.0.limit {
            state.worker_count += 1;
            drop(state);
            self.0.clone().resubmit();
        }
    }

    fn is_serial(&self) -> bool {
        self.0.limit == 1 || self.0.target.is_serial()
    }

    fn allows_blocking(&self) -> bool {
        self.0.target.allows_blocking()
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        self.0.get_target().clock()
    }

    fn name(&self) -> &str {
        &self.0.name
    }
}

impl LimitedQueue {
    /// A `static` view follows each test, as its target does.
    fn get_target(&self) -> Cow<'_, DispatcherRef> {
        self.target.get_replacement().map_or(Cow::Borrowed(&self.target), Cow::Owned)
    }

    fn pop_task_or_exit(&self) -> Option<Task> {
        let mut state = self.state.lock();
        let next = state.tasks.pop_front();
        state.worker_count -= usize::from(next.is_none());
        next
    }

    /// Returns whether `task` has yielded.
    fn run_task(&self, task: Task) -> bool {
        task.run_once().map(|yielded| self.state.lock().tasks.push_back(yielded)).is_some()
    }
}

impl OuterExecutor for LimitedQueue {
    fn run_next(&self) -> bool {
        let task = self.state.lock().tasks.pop_front();
        task.map(|task| self.run_task(task)).is_some()
    }

    fn is_shared(&self) -> bool {
        false
    }
}

impl Runnable for LimitedQueue {
    fn run(self: Arc<Self>) -> Option<Task> {
        run_in_executor(&*self, || {
            for _ in 0..MAX_TASKS_PER_POLL {
                // A task that yields has spent a whole budget, so the target's other work must run too.
                if self.run_task(self.pop_task_or_exit()?) {
                    break;
                }
            }
            Some(())
        })?;
        Some(Task::new(self))
    }

    fn resubmit(self: Arc<Self>) {
        catch_panic(|| self.get_target().dispatch(Task::new(self.clone())));
    }

    fn refuse(self: Arc<Self>, reason: &str) {
        let mut state = self.state.lock();
        state.worker_count -= 1;
        let rejected_tasks = if state.worker_count == 0 { mem::take(&mut state.tasks) } else { VecDeque::new() };
        drop(state);
        rejected_tasks.into_iter().for_each(|task| task.refuse(reason));
    }
}
