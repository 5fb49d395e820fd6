//! The scheduler's statistics.

use super::pool::Pool;

/// A snapshot of a [`Scheduler`](crate::dispatchers::Scheduler). A task is one poll of a job.
///
/// A [`limited_parallelism`](crate::DispatcherRef::limited_parallelism) view keeps the tasks beyond its limit in a
/// queue of its own, and they are not counted here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SchedulerCounters {
    /// All its threads: the busy workers, the blocking ones and the idle ones.
    pub threads: usize,
    /// Threads that are running CPU tasks.
    pub busy_workers: usize,
    /// Threads that are in an I/O task, or in a [`run_blocking`](crate::run_blocking) that waits.
    pub blocking_threads: usize,
    /// Threads that have no work.
    pub idle_threads: usize,
    /// CPU tasks that are ready and wait for a worker.
    pub queued_cpu_tasks: usize,
    /// I/O tasks that are ready and wait for a slot or a thread.
    pub queued_blocking_tasks: usize,
    /// How often a thread has taken tasks from another's queue.
    pub steals: u64,
    /// How often an idle thread has parked.
    pub parks: u64,
}

impl Pool {
    pub(crate) fn counters(&self) -> SchedulerCounters {
        let state = self.state.lock();
        let busy_workers = self.permits.len() - state.free_permits.len();
        let idle_threads = state.idle.len() + usize::from(state.is_thread_starting);
        SchedulerCounters {
            threads: state.threads,
            busy_workers,
            blocking_threads: state.threads - busy_workers - idle_threads,
            idle_threads,
            queued_cpu_tasks: state.cpu.tasks.len()
                + self.permits.iter().map(|remote_worker| remote_worker.queue.len()).sum::<usize>(),
            queued_blocking_tasks: state.blocking.tasks.len() + state.io_backlog.len(),
            steals: state.steals,
            parks: state.parks,
        }
    }
}
