//! What the pool's lock guards.

use super::Workload;
use super::platform::Thread;
use super::run_queue::RunQueue;
use crate::dispatchers::contract::Task;
use std::collections::VecDeque;

/// The right to run CPU tasks, with the queue of those that its holders have woken.
pub(super) struct Permit {
    pub(super) index: usize,
    /// Boxed, since a permit is moved on every switch to a blocking task.
    pub(super) queue: Box<RunQueue>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) free_permits: Vec<Permit>,
    /// CPU tasks from threads that hold no permit.
    pub(super) cpu: GlobalQueue<Task>,
    /// Blocking tasks that only lack a thread.
    pub(super) blocking: GlobalQueue<(Task, Workload)>,
    /// I/O tasks that lack a slot.
    pub(super) io_backlog: VecDeque<Task>,
    /// I/O tasks that are running or in `blocking`.
    io_slots_taken: usize,
    /// The last one is the searching worker.
    pub(super) idle: Vec<Thread>,
    /// The idle thread that is parked with a timeout although it is not searching.
    pub(super) standby_thread: Option<Thread>,
    pub(super) threads: usize,
    pub(super) next_thread_id: usize,
    /// A thread has been started and is not yet in `idle`.
    pub(super) is_thread_starting: bool,
    pub(super) steals: u64,
    pub(super) parks: u64,
}

impl State {
    pub(super) fn is_searcher_on_standby(&self) -> bool {
        self.standby_thread.as_ref().zip(self.idle.last()).is_some_and(|(standby, last)| standby.id() == last.id())
    }

    /// Whether any thread is running a task, and so may take a queued one.
    pub(super) fn has_busy_thread(&self) -> bool {
        self.threads > self.idle.len()
    }

    /// Returns whether the task only lacks a thread.
    pub(super) fn push_blocking(&mut self, task: Task, workload: Workload, io_limit: usize) -> bool {
        if workload == Workload::Io {
            if self.io_slots_taken >= io_limit {
                self.io_backlog.push_back(task);
                return false;
            }
            self.io_slots_taken += 1;
        }
        self.blocking.tasks.push_back((task, workload));
        true
    }

    /// Passes the slot to the task that `take_next` takes from the backlog.
    pub(super) fn release_io_slot(&mut self, io_limit: usize, take_next: fn(&mut VecDeque<Task>) -> Option<Task>) {
        match (self.io_slots_taken <= io_limit).then(|| take_next(&mut self.io_backlog)).flatten() {
            Some(task) => self.blocking.tasks.push_back((task, Workload::Io)),
            None => self.io_slots_taken -= 1,
        }
    }

    /// For a task that has released its slot to wait, and now continues. It may exceed the limit.
    pub(super) fn reclaim_io_slot(&mut self) {
        self.io_slots_taken += 1;
    }

    /// Frees the memory of a burst.
    pub(super) fn shrink(&mut self) {
        const RETAINED_CAPACITY: usize = 1024;
        self.cpu.tasks.shrink_to(RETAINED_CAPACITY.max(2 * self.cpu.tasks.len()));
        self.io_backlog.shrink_to(RETAINED_CAPACITY.max(2 * self.io_backlog.len()));
    }

    pub(super) fn take_all_tasks(&mut self) -> Vec<Task> {
        self.io_slots_taken -= self.blocking.tasks.iter().filter(|(_, workload)| *workload == Workload::Io).count();
        let blocking = self.blocking.tasks.drain(..).map(|(task, _)| task);
        self.cpu.tasks.drain(..).chain(blocking).chain(self.io_backlog.drain(..)).collect()
    }
}

/// A shared queue that counts dequeued tasks, from which the searching worker detects whether it makes progress.
pub(super) struct GlobalQueue<T> {
    pub(super) tasks: VecDeque<T>,
    pub(super) dequeued_count: usize,
}

impl<T> GlobalQueue<T> {
    pub(super) fn pop(&mut self) -> Option<T> {
        let task = self.tasks.pop_front()?;
        self.dequeued_count = self.dequeued_count.wrapping_add(1);
        Some(task)
    }
}

impl<T> Default for GlobalQueue<T> {
    fn default() -> Self {
        Self { tasks: VecDeque::new(), dequeued_count: 0 }
    }
}
