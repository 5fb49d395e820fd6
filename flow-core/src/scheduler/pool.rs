//! The part of the scheduler that accepts tasks and assigns threads to them.

use super::platform::Builder;
use super::run_queue::{QueueStealer, RunQueue};
use super::state::{Permit, State};
use super::{Config, Workload, worker};
use crate::dispatchers::contract::Task;
use crate::util::panic::catch_panic;
use crate::util::primitives::atomic::Ordering::*;
use crate::util::primitives::atomic::{AtomicBool, AtomicU8, AtomicUsize, fence};
use crate::util::primitives::{SpinGuard, SpinLock};
use crossbeam_utils::CachePadded;
use std::sync::Arc;
use std::time::Duration;

/// The holder of a queue with up to this many tasks may run them sooner than another thread could.
pub(super) const MAX_SHORT_QUEUE_LENGTH: usize = 8;

const CLOSED: &str = "it is closed";

/// The state of the last idle thread, which is responsible for tasks that no thread was notified of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SearchState {
    /// It is parked until it is notified, or there is no idle thread.
    Parked,
    /// It will search when its park timeout elapses.
    ParkedWithTimeout,
    /// It is searching, or has been notified or started in order to search.
    Searching,
}

/// What other threads can see of a permit.
pub(super) struct RemoteWorker {
    pub(super) queue: QueueStealer,
    /// How many tasks have been started under it.
    pub(super) poll_count: CachePadded<AtomicUsize>,
}

pub(crate) struct Pool {
    pub(super) config: Config,
    pub(super) permits: Box<[RemoteWorker]>,
    pub(super) state: CachePadded<SpinLock<State>>,
    // These are written under the lock, and read without it by threads that hold a permit.
    search_state: AtomicU8,
    /// How long a queue may become while the searching worker is parked with a timeout.
    pub(super) tolerated_queue_length: AtomicUsize,
    has_free_permit: AtomicBool,
    is_closed: AtomicBool,
    pub(super) has_shared_cpu_tasks: CachePadded<AtomicBool>,
    /// Only for `wait_for_threads`.
    thread_ended: (parking_lot::Mutex<()>, parking_lot::Condvar),
}

pub(super) type Locked<'a> = SpinGuard<'a, State>;

impl Pool {
    pub(crate) fn new(config: Config) -> Arc<Self> {
        let mut state = State::default();
        state.free_permits.extend((0..config.permits).map(|index| Permit { index, queue: Box::new(RunQueue::new()) }));
        let remote_worker =
            |permit: &Permit| RemoteWorker { queue: permit.queue.stealer(), poll_count: CachePadded::default() };
        Arc::new(Self {
            config,
            permits: state.free_permits.iter().map(remote_worker).collect(),
            state: CachePadded::new(SpinLock::new(state)),
            search_state: AtomicU8::new(SearchState::Parked as u8),
            tolerated_queue_length: AtomicUsize::new(1),
            has_free_permit: AtomicBool::new(true),
            is_closed: AtomicBool::new(false),
            has_shared_cpu_tasks: CachePadded::default(),
            thread_ended: Default::default(),
        })
    }

    #[inline]
    pub(crate) fn dispatch(self: &Arc<Self>, task: Task, workload: Workload) {
        if self.is_own() {
            worker::dispatch_to_own_pool(task, workload)
        } else {
            self.push_shared(task, workload, false)
        }
    }

    /// Whether the calling thread is one of its own.
    #[inline]
    pub(crate) fn is_own(&self) -> bool {
        worker::belongs_to(self)
    }

    /// Follows a push to a permit's queue, which now has `queue_length` tasks.
    #[inline]
    pub(super) fn notify_parked_local(self: &Arc<Self>, queue_length: usize) {
        // Pairs with the fence in `has_waiting_tasks`: either this sees that a worker must be notified, or the thread
        // that frees a permit or stops searching sees the task.
        fence(SeqCst);
        if self.has_free_permit.load(Relaxed)
            && !self.has_searching_worker(queue_length <= self.tolerated_queue_length.load(Relaxed))
        {
            self.notify_worker(self.state.lock());
        }
    }

    /// `may_be_next` is true if the calling thread will take the task itself, provided that its current one ends soon.
    pub(super) fn push_shared(self: &Arc<Self>, task: Task, workload: Workload, may_be_next: bool) {
        let mut state = self.state.lock();
        if self.is_closed() {
            drop(state);
            return task.refuse(CLOSED);
        }
        let can_start = if workload == Workload::Cpu {
            state.cpu.tasks.push_back(task);
            self.has_shared_cpu_tasks.store(true, Relaxed);
            !state.free_permits.is_empty()
        } else {
            state.push_blocking(task, workload, self.config.io_limit)
        };
        if can_start
            && !self.has_searching_worker(may_be_next && state.cpu.tasks.len() + state.blocking.tasks.len() == 1)
        {
            self.notify_worker(state);
        }
    }

    /// Whether the searching worker will see a new task soon enough.
    #[inline]
    fn has_searching_worker(&self, can_wait_for_timeout: bool) -> bool {
        match self.search_state() {
            SearchState::Parked => false,
            SearchState::ParkedWithTimeout => can_wait_for_timeout,
            SearchState::Searching => true,
        }
    }

    /// Notifies an idle thread, or starts a new one, to search for work.
    #[cold]
    fn notify_worker(self: &Arc<Self>, mut state: Locked<'_>) {
        if self.search_state() == SearchState::Searching || self.is_closed() {
            return;
        }
        if let Some(searcher) = state.idle.last().cloned() {
            self.set_search_state(SearchState::Searching);
            drop(state);
            searcher.unpark();
        } else if !(state.is_thread_starting || self.config.has_fixed_threads && state.threads == self.config.permits) {
            self.set_search_state(SearchState::Searching);
            state.is_thread_starting = true;
            state.threads += 1;
            state.next_thread_id += 1;
            let name = format!("{}-{}", self.config.name, state.next_thread_id);
            drop(state);
            self.start_thread(name);
        }
    }

    fn start_thread(self: &Arc<Self>, name: String) {
        let mut builder = Builder::new().name(name);
        if let Some(bytes) = self.config.stack_size {
            builder = builder.stack_size(bytes);
        }
        let pool = self.clone();
        let Err(error) = builder.spawn(move || worker::run(pool)) else { return };
        let mut state = self.state.lock();
        state.is_thread_starting = false;
        state.threads -= 1;
        if state.idle.is_empty() {
            self.set_search_state(SearchState::Parked);
        }
        // If there are threads, the tasks wait for one of them.
        if state.threads == 0 {
            self.refuse_queued(state, &format!("it could not start a thread: {error}"));
        } else {
            drop(state);
        }
        self.notify_thread_exit();
    }

    /// Called by a thread that is about to be busy, for the tasks for which no other thread was notified.
    #[inline]
    pub(super) fn notify_if_work_pending(self: &Arc<Self>, state: Locked<'_>) {
        let needs_worker = match self.search_state() {
            SearchState::Parked => self.has_waiting_tasks(&state),
            // The searching worker checks the queues of busy permits.
            SearchState::ParkedWithTimeout => {
                !state.blocking.tasks.is_empty()
                    || state
                        .free_permits
                        .last()
                        .is_some_and(|last| !(last.queue.is_empty() && state.cpu.tasks.is_empty()))
            }
            SearchState::Searching => false,
        };
        if needs_worker {
            self.notify_worker(state);
        }
    }

    /// Whether an idle thread could start a task now.
    pub(super) fn has_waiting_tasks(&self, state: &State) -> bool {
        // Pairs with the fence in `notify_parked_local`.
        fence(SeqCst);
        let has_cpu_tasks =
            || !state.cpu.tasks.is_empty() || self.permits.iter().any(|remote_worker| !remote_worker.queue.is_empty());
        !state.blocking.tasks.is_empty() || !state.free_permits.is_empty() && has_cpu_tasks()
    }

    #[inline]
    pub(super) fn take_permit(&self, state: &mut State) -> Option<Permit> {
        let permit = state.free_permits.pop()?;
        if state.free_permits.is_empty() {
            self.has_free_permit.store(false, Relaxed);
        }
        Some(permit)
    }

    #[inline]
    pub(super) fn free_permit(&self, state: &mut State, permit: Permit) {
        if state.free_permits.is_empty() {
            self.has_free_permit.store(true, Relaxed);
        }
        state.free_permits.push(permit);
    }

    #[inline]
    pub(super) fn search_state(&self) -> SearchState {
        match self.search_state.load(Relaxed) {
            0 => SearchState::Parked,
            1 => SearchState::ParkedWithTimeout,
            _ => SearchState::Searching,
        }
    }

    pub(super) fn set_search_state(&self, search_state: SearchState) {
        self.search_state.store(search_state as u8, Relaxed);
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    pub(crate) fn has_fixed_threads(&self) -> bool {
        self.config.has_fixed_threads
    }

    pub(crate) fn is_single_thread(&self) -> bool {
        self.config.has_fixed_threads && self.config.permits == 1
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.state.lock().threads
    }

    pub(crate) fn close(&self) {
        let state = self.state.lock();
        self.is_closed.store(true, Relaxed);
        let idle = state.idle.clone();
        self.refuse_queued(state, CLOSED);
        idle.iter().for_each(|thread| thread.unpark());
    }

    /// Each thread of a closed pool calls this, for what it has queued since.
    pub(super) fn refuse_remaining(&self) {
        self.refuse_queued(self.state.lock(), CLOSED);
    }

    fn refuse_queued(&self, mut state: Locked<'_>, reason: &str) {
        let mut tasks = state.take_all_tasks();
        self.permits.iter().for_each(|remote_worker| remote_worker.queue.steal_all(&mut tasks));
        drop(state);
        tasks.into_iter().for_each(|task| task.refuse(reason));
    }

    pub(super) fn notify_thread_exit(&self) {
        let _waiters_have_checked = self.thread_ended.0.lock();
        self.thread_ended.1.notify_all();
    }

    /// Returns whether every thread but the caller has ended in time.
    pub(crate) fn wait_for_threads(&self, timeout: Duration) -> bool {
        let are_running = |_: &mut ()| self.thread_count() > usize::from(self.is_own());
        let (lock, ended) = &self.thread_ended;
        ended.wait_while_for(&mut lock.lock(), are_running, timeout);
        !are_running(&mut ())
    }
}

/// The last thread may drop the pool among its thread-locals, where a panic would abort the process.
impl Drop for Pool {
    fn drop(&mut self) {
        catch_panic(|| drop(self.config.on_thread_start.take()));
    }
}
