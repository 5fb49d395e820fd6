//! The run loop of a worker thread.

use super::Workload;
use super::idle::{IdleState, Work};
use super::maintenance::StallDetector;
use super::platform::thread_local;
use super::pool::{Locked, Pool};
use super::run_queue::RunQueue;
use super::state::{Permit, State};
use crate::dispatchers::contract::Task;
use crate::time::driver;
use crate::time::driver::run_task;
use crate::util::panic::catch_panic;
use crate::util::primitives::atomic::Ordering::Relaxed;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::mem::DropGuard;
use std::ptr;
use std::sync::Arc;

/// The maximum number of tasks that move from the shared queue to a permit's in one batch.
const MAX_BATCH: usize = 64;

thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "loom's macro has no const form")]
    static CURRENT: OnceCell<Worker> = OnceCell::new();
}

struct Worker {
    pool: Arc<Pool>,
    /// Never borrowed while a task runs.
    permit: RefCell<Option<Permit>>,
    has_io_slot: Cell<bool>,
}

#[inline]
pub(super) fn belongs_to(pool: &Pool) -> bool {
    CURRENT.try_with(|current| current.get().is_some_and(|worker| ptr::eq(&*worker.pool, pool))).unwrap_or(false)
}

/// Queues `task` in the pool that the calling thread belongs to.
pub(crate) fn dispatch_to_own_pool(task: Task, workload: Workload) {
    with_worker(|worker| worker.dispatch(task, workload)).expect("a thread of a pool");
}

fn with_worker<R>(read: impl FnOnce(&Worker) -> R) -> Option<R> {
    CURRENT.try_with(|current| current.get().map(read)).ok().flatten()
}

/// Calls `wait`, and lets another thread take over the caller's CPU permit or I/O slot, if it has one.
pub(crate) fn release_capacity(wait: impl FnOnce()) {
    let had_io_slot = with_worker(Worker::release_capacity) == Some(true);
    let _reclaim = DropGuard::new((), |()| {
        with_worker(|worker| {
            if had_io_slot {
                worker.pool.state.lock().reclaim_io_slot();
            }
        });
    });
    wait();
}

/// Whether the calling thread belongs to a pool.
pub(crate) fn is_pool_thread() -> bool {
    with_worker(|_| ()).is_some()
}

/// Whether the calling thread belongs to a pool that starts no thread to take over from it.
pub(crate) fn is_fixed_thread() -> bool {
    with_worker(|worker| worker.pool.config.has_fixed_threads) == Some(true)
}

/// Runs one queued task of the fixed pool that the calling thread belongs to. False if there is none.
pub(crate) fn run_own_task() -> bool {
    let run = |Worker { pool, permit, .. }: &Worker| {
        let local_task = permit.borrow().as_ref()?.queue.pop();
        let task = local_task.or_else(|| pool.state.lock().cpu.pop())?;
        // Behind the shared tasks, which the local queue would otherwise starve.
        task.run_once().into_iter().for_each(|yielded| pool.push_shared(yielded, Workload::Cpu, false));
        Some(())
    };
    is_fixed_thread() && with_worker(run).flatten().is_some()
}

/// The body of a thread.
pub(super) fn run(pool: Arc<Pool>) {
    if pool.config.on_thread_start.as_ref().is_some_and(|hook| !catch_panic(hook)) {
        pool.close();
    }
    CURRENT.with(|current| {
        current
            .get_or_init(|| Worker { pool, permit: RefCell::new(None), has_io_slot: Cell::new(false) })
            .run_worker_loop()
    });
}

impl Worker {
    #[inline]
    fn dispatch(&self, task: Task, workload: Workload) {
        let permit = self.permit.borrow();
        let queue_length = permit.as_ref().map_or(0, |permit| permit.queue.len());
        match &*permit {
            Some(Permit { queue, .. }) if workload == Workload::Cpu && self.may_queue_locally() => {
                queue.push(task);
                drop(permit);
                self.pool.notify_parked_local(queue_length + 1);
            }
            _ => {
                drop(permit);
                self.pool.push_shared(task, workload, queue_length == 0 && !driver::is_firing());
            }
        }
    }

    /// Returns whether it has released an I/O slot.
    fn release_capacity(&self) -> bool {
        let pool = &self.pool;
        let permit = self.permit.borrow_mut().take_if(|_| !pool.config.has_fixed_threads);
        if permit.is_none() && !self.has_io_slot.get() {
            return false;
        }
        let mut state = pool.state.lock();
        match permit {
            Some(permit) => pool.free_permit(&mut state, permit),
            // The newest task is the likeliest to be the one that the caller waits for, which keeps the threads few.
            None => state.release_io_slot(pool.config.io_limit, VecDeque::pop_back),
        }
        pool.notify_if_work_pending(state);
        if pool.is_closed() {
            pool.refuse_remaining();
        }
        self.has_io_slot.get()
    }

    /// A single thread keeps strict order, so nothing overtakes the tasks in its shared queue.
    #[inline]
    fn may_queue_locally(&self) -> bool {
        !(self.pool.is_closed() || self.pool.is_single_thread() && self.pool.has_shared_cpu_tasks.load(Relaxed))
    }

    fn run_worker_loop(&self) {
        let pool = &self.pool;
        let (mut idle_state, mut stall_detector) = (IdleState::new(pool), StallDetector::new(pool));
        let mut state = pool.state.lock();
        state.is_thread_starting = false;
        while let Some(Work { task, workload, permit }) = idle_state.wait_for_work(state) {
            self.permit.replace(permit);
            state = self.run_until_empty(task, workload, &mut stall_detector);
        }
        driver::flush_local_timer();
        pool.notify_thread_exit();
    }

    /// A CPU task comes with a permit in `self.permit`.
    fn run_until_empty(
        &self,
        mut task: Task,
        mut workload: Workload,
        stall_detector: &mut StallDetector,
    ) -> Locked<'_> {
        loop {
            let mut state = match workload {
                Workload::Cpu => self.run_cpu_tasks(task, stall_detector),
                _ => self.run_blocking_task(task, workload),
            };
            let Some(next) = self.next_shared(&mut state) else { return state };
            (task, workload) = next;
            self.pool.notify_if_work_pending(state);
        }
    }

    /// Runs the tasks of the permit's queue, until that is empty or a task has released the permit.
    fn run_cpu_tasks(&self, first: Task, stall_detector: &mut StallDetector) -> Locked<'_> {
        let pool = &self.pool;
        // `local_poll_count` tasks of this queue run before the next shared task.
        let (index, mut local_poll_count) = self
            .permit
            .borrow()
            .as_ref()
            .map(|permit| (permit.index, permit.queue.len().min(MAX_BATCH)))
            .expect("a CPU task comes with a permit");
        let poll_count = &pool.permits[index].poll_count;
        let is_single_thread = pool.is_single_thread();
        let mut next = Some(first);
        while let Some(task) = next {
            let poll_index = poll_count.load(Relaxed).wrapping_add(1);
            poll_count.store(poll_index, Relaxed);
            let mut yielded = run_task(task);
            if is_single_thread {
                yielded.take().into_iter().for_each(|task| self.dispatch(task, Workload::Cpu));
            }
            let permit = self.permit.borrow();
            let Some(Permit { queue, .. }) = permit.as_ref().filter(|_| !pool.is_closed()) else {
                drop(permit);
                yielded.into_iter().for_each(|task| self.dispatch(task, Workload::Cpu));
                break;
            };
            stall_detector.check_after_task(poll_index, pool, queue);
            let is_shared_due = local_poll_count == 0 && !is_single_thread && pool.has_shared_cpu_tasks.load(Relaxed);
            local_poll_count = local_poll_count.saturating_sub(1);
            next = match yielded {
                Some(yielded) if !is_shared_due && queue.is_empty() => Some(yielded),
                // This needs no notification, as taking the next leaves no more tasks waiting than there were.
                yielded => {
                    yielded.into_iter().for_each(|task| queue.push_yielded(task));
                    is_shared_due
                        .then(|| self.take_shared_tasks(queue, &mut local_poll_count))
                        .flatten()
                        .or_else(|| queue.pop())
                }
            };
        }
        pool.state.lock()
    }

    fn run_blocking_task(&self, task: Task, workload: Workload) -> Locked<'_> {
        self.has_io_slot.set(workload == Workload::Io);
        let yielded = run_task(task);
        let mut state = self.pool.state.lock();
        if self.has_io_slot.take() {
            state.release_io_slot(self.pool.config.io_limit, VecDeque::pop_front);
        }
        if let Some(task) = yielded {
            state.push_blocking(task, workload, self.pool.config.io_limit);
        }
        state
    }

    /// Takes a task from the shared queues, of the kind that this thread has just run if there is one. The thread's
    /// permit is freed unless it goes with the task.
    fn next_shared(&self, state: &mut State) -> Option<(Task, Workload)> {
        let pool = &self.pool;
        let had_permit = self.permit.take().map(|permit| pool.free_permit(state, permit)).is_some();
        if pool.is_closed() {
            return None;
        }
        if (had_permit || state.blocking.tasks.is_empty())
            && let Some((task, permit)) = pool.take_shared_cpu_work(state)
        {
            self.permit.replace(Some(permit));
            return Some((task, Workload::Cpu));
        }
        state.blocking.pop()
    }

    /// Takes a shared task to run next, and a fair share of those behind it.
    #[cold]
    fn take_shared_tasks(&self, queue: &RunQueue, local_poll_count: &mut usize) -> Option<Task> {
        let mut state = self.pool.state.lock();
        let task = state.cpu.pop()?;
        *local_poll_count = 1 + self.pool.move_shared_batch(&mut state, queue);
        self.pool.notify_if_work_pending(state);
        Some(task)
    }
}

impl Pool {
    /// Takes a permit, a task, and a fair share of the tasks behind it.
    #[inline]
    pub(super) fn take_shared_cpu_work(&self, state: &mut State) -> Option<(Task, Permit)> {
        if state.cpu.tasks.is_empty() {
            return None;
        }
        let permit = self.take_permit(state)?;
        let task = state.cpu.pop()?;
        self.move_shared_batch(state, &permit.queue);
        Some((task, permit))
    }

    /// Moves one permit's share of the shared CPU tasks to `queue`, and returns their number.
    #[inline]
    fn move_shared_batch(&self, state: &mut State, queue: &RunQueue) -> usize {
        let mut batch_size = 0;
        if !state.cpu.tasks.is_empty() {
            batch_size = MAX_BATCH.min(state.cpu.tasks.len() / self.permits.len());
            std::iter::from_fn(|| state.cpu.pop()).take(batch_size).for_each(|task| queue.push(task));
        }
        self.has_shared_cpu_tasks.store(!state.cpu.tasks.is_empty(), Relaxed);
        batch_size
    }
}
