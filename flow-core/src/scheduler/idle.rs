//! The idle loop of a worker thread: it searches for work, or parks.

use super::platform::Thread;
use super::pool::{Locked, MAX_SHORT_QUEUE_LENGTH, Pool, SearchState};
use super::spin::Spin;
use super::state::{Permit, State};
use super::{Workload, platform};
use crate::dispatchers::contract::Task;
use crate::util::primitives::atomic::Ordering::Relaxed;
use crate::util::standby::Standby;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The time between two searches. A task that is queued behind a shorter one stays on the core that has its data.
const STEAL_DELAY: Duration = Duration::from_micros(3);

/// The minimum time between two batch steals. Each costs the victim several cache misses, so a worker that keeps up
/// with a stream of tiny tasks should take many at a time.
const BATCH_INTERVAL: Duration = Duration::from_micros(25);

/// The park timeout doubles for as long as the busy threads keep up with their own tasks.
const MIN_PARK_TIMEOUT: Duration = Duration::from_micros(50);
const MAX_PARK_TIMEOUT: Duration = Duration::from_micros(400);

pub(super) struct IdleState<'a> {
    pool: &'a Arc<Pool>,
    thread: Thread,
    spin: Spin,
    /// Each queue at the last search: those of the permits, then the two shared ones.
    last_samples: Box<[QueueSample]>,
    /// When it stole a batch, if that is the work that it last found.
    stole_batch_at: Option<Instant>,
    standby: Standby,
}

#[derive(Clone, Copy, Default)]
struct QueueSample {
    dequeued_count: usize,
    waiting_count: usize,
}

impl QueueSample {
    /// Whether a task that was waiting in `earlier` still is.
    fn has_task_of(self, earlier: Self) -> bool {
        self.dequeued_count.wrapping_sub(earlier.dequeued_count) < earlier.waiting_count
    }
}

/// The task that a search has found.
pub(super) struct Work {
    pub(super) task: Task,
    pub(super) workload: Workload,
    pub(super) permit: Option<Permit>,
}

impl Work {
    fn cpu((task, permit): (Task, Permit)) -> Self {
        Self { task, workload: Workload::Cpu, permit: Some(permit) }
    }
}

/// The result of one search of the queues.
enum SearchResult {
    Found(Work),
    /// Busy threads have started tasks since the last search, so more may be queued without a wake-up.
    Activity,
    Idle,
}

impl<'a> IdleState<'a> {
    pub(super) fn new(pool: &'a Arc<Pool>) -> Self {
        let last_samples = vec![QueueSample::default(); pool.permits.len() + 2].into();
        Self {
            pool,
            thread: platform::current(),
            spin: Spin::default(),
            last_samples,
            stole_batch_at: None,
            standby: Standby::default(),
        }
    }

    /// Returns `None` when the thread must exit. It has then been removed from the thread count.
    pub(super) fn wait_for_work(&mut self, mut state: Locked<'a>) -> Option<Work> {
        let pool = self.pool;
        state.idle.push(self.thread.clone());
        pool.set_search_state(SearchState::Searching);
        if let Some(rest) = self.stole_batch_at.take().and_then(|at| BATCH_INTERVAL.checked_sub(at.elapsed())) {
            state = self.run_unlocked(state, || platform::pause(rest, || false));
        }
        let wait = self.spin.begin();
        let mut park_timeout = MIN_PARK_TIMEOUT;
        let mut is_recent_search = false;
        let mut saw_activity = false;
        while !pool.is_closed() {
            if !self.is_searcher(&state) || pool.search_state() == SearchState::Parked {
                pool.tolerated_queue_length.store(1, Relaxed);
                state = self.sleep(state)?;
                (park_timeout, is_recent_search) = (MIN_PARK_TIMEOUT, false);
                continue;
            }
            match self.find_task(&mut state, is_recent_search) {
                SearchResult::Found(work) => {
                    state.idle.pop();
                    pool.tolerated_queue_length.store(1, Relaxed);
                    let is_timed = state.is_searcher_on_standby();
                    pool.set_search_state(if is_timed { SearchState::ParkedWithTimeout } else { SearchState::Parked });
                    pool.notify_if_work_pending(state);
                    self.spin.end(wait);
                    return Some(work);
                }
                SearchResult::Activity => saw_activity = true,
                SearchResult::Idle => {}
            }
            if wait.may_spin() || !is_recent_search && pool.has_waiting_tasks(&state) {
                pool.set_search_state(SearchState::Searching);
                let is_queue_empty = !state.has_busy_thread();
                let has_task_from_outside = || is_queue_empty && pool.has_shared_cpu_tasks.load(Relaxed);
                state = self.run_unlocked(state, || platform::pause(STEAL_DELAY, has_task_from_outside));
                is_recent_search = true;
            } else if mem::take(&mut saw_activity) || !self.try_end_search(&state) {
                pool.set_search_state(SearchState::ParkedWithTimeout);
                state = self.run_parked(state, || platform::park_timeout(park_timeout));
                // If this notification finds nothing to steal, more for short queues would only slow their holder.
                if pool.search_state() == SearchState::Searching {
                    pool.tolerated_queue_length.store(MAX_SHORT_QUEUE_LENGTH, Relaxed);
                }
                (park_timeout, is_recent_search) = (MAX_PARK_TIMEOUT.min(park_timeout * 2), false);
            }
        }
        // Refuses what this thread has queued since the pool closed.
        self.remove_thread(&mut self.run_unlocked(state, || pool.refuse_remaining()));
        None
    }

    fn remove_thread(&self, state: &mut State) {
        state.idle.retain(|thread| thread.id() != self.thread.id());
        state.threads -= 1;
    }

    fn is_searcher(&self, state: &State) -> bool {
        state.idle.last().is_some_and(|last| last.id() == self.thread.id())
    }

    fn try_end_search(&self, state: &State) -> bool {
        self.pool.set_search_state(SearchState::Parked);
        !self.pool.has_waiting_tasks(state)
    }

    /// Takes work from a long queue, or from a short one whose tasks no other worker is about to take.
    fn find_task(&mut self, state: &mut State, is_recent_search: bool) -> SearchResult {
        let pool = self.pool;
        let (has_busy_thread, mut has_activity) = (state.has_busy_thread(), false);
        let mut needs_worker = |queue: usize, waiting_count: usize, dequeued_count: usize| {
            let sample = QueueSample { dequeued_count, waiting_count };
            let last_sample = mem::replace(&mut self.last_samples[queue], sample);
            has_activity |= dequeued_count != last_sample.dequeued_count && has_busy_thread;
            waiting_count > MAX_SHORT_QUEUE_LENGTH
                || waiting_count > 0 && (!has_busy_thread || is_recent_search && sample.has_task_of(last_sample))
        };
        let shared = pool.permits.len();
        let mut found = None;
        if needs_worker(shared, state.blocking.tasks.len(), state.blocking.dequeued_count) {
            found = state.blocking.pop().map(|(task, workload)| Work { task, workload, permit: None });
        }
        // Without a free permit, this thread could not run CPU tasks, so it does not search for them.
        if found.is_none() && !state.free_permits.is_empty() {
            if needs_worker(shared + 1, state.cpu.tasks.len(), state.cpu.dequeued_count) {
                found = pool.take_shared_cpu_work(state).map(Work::cpu);
            }
            for (index, remote_worker) in pool.permits.iter().enumerate() {
                let waiting = remote_worker.queue.len();
                // Tasks that keep yielding need a core however quickly they take turns.
                if found.is_none()
                    && (needs_worker(index, waiting, remote_worker.poll_count.load(Relaxed))
                        || remote_worker.queue.get_yielded_count() > 1)
                {
                    found = steal(pool, state, index);
                    self.stole_batch_at = (waiting > 1 && cfg!(not(flowline_loom))).then(Instant::now);
                }
            }
        }
        found.map_or(if has_activity { SearchResult::Activity } else { SearchResult::Idle }, SearchResult::Found)
    }

    /// Parks until this thread is notified or the pool closes. Returns `None` if its keep-alive has elapsed.
    fn sleep(&mut self, mut state: Locked<'a>) -> Option<Locked<'a>> {
        let pool = self.pool;
        let start_time = Instant::now();
        state.shrink();
        while !(pool.is_closed() || self.is_searcher(&state) && pool.search_state() != SearchState::Parked) {
            let time_left = pool.config.keep_alive.saturating_sub(start_time.elapsed());
            if state.standby_thread.is_none() && self.standby.is_active(Instant::now()) {
                state.standby_thread = Some(self.thread.clone());
                state = self.run_parked(state, || platform::park_timeout(MAX_PARK_TIMEOUT));
                state.standby_thread = None;
                continue;
            } else if !time_left.is_zero() {
                state = self.run_parked(state, || platform::sleep(Some(time_left)));
            } else if state.threads <= pool.config.permits {
                state = self.run_parked(state, || platform::sleep(None));
            } else {
                self.remove_thread(&mut state);
                return None;
            }
            // The thread that has queued the task has run it, and is idle again.
            if !self.is_searcher(&state) && cfg!(not(flowline_loom)) {
                self.standby.record_wake(Instant::now());
            }
        }
        Some(state)
    }

    fn run_parked(&self, mut state: Locked<'a>, park: impl FnOnce()) -> Locked<'a> {
        state.parks += 1;
        self.run_unlocked(state, park)
    }

    fn run_unlocked(&self, state: Locked<'a>, wait: impl FnOnce()) -> Locked<'a> {
        drop(state);
        wait();
        self.pool.state.lock()
    }
}

/// Takes a free permit, and with it up to half of the tasks that are queued under the permit `victim`.
fn steal(pool: &Pool, state: &mut State, victim: usize) -> Option<Work> {
    let permit = pool.take_permit(state)?;
    if permit.queue.is_empty() {
        pool.permits[victim].queue.steal_into(&permit.queue);
    }
    match permit.queue.pop() {
        Some(task) => {
            state.steals += 1;
            Some(Work::cpu((task, permit)))
        }
        None => {
            pool.free_permit(state, permit);
            None
        }
    }
}
