//! Dedicated schedulers and thread pools.

use super::contract::{Dispatcher, DispatcherRef, Task};
use crate::scheduler::{Config, Pool, SchedulerCounters, Workload};
use crate::time::Elapsed;
use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Each worker's queues are allocated up front, and idle threads scan them all.
const MAX_PARALLELISM: usize = 4096;

/// A work-stealing scheduler separate from the shared one, with its own pair of dispatchers.
///
/// Its threads end when it is [closed](Self::close), or once it, its dispatchers and their jobs are all gone.
///
/// ```
/// use flowline::{dispatchers::Scheduler, prelude::*};
/// use std::{thread, time::Duration};
///
/// let audio = Scheduler::builder().name("audio").parallelism(1).build();
/// let name = run_blocking(with_context(audio.cpu(), async { thread::current().name().map(String::from) }));
/// assert_eq!(name.as_deref(), Some("audio-1"));
/// assert_eq!(audio.shutdown(Duration::from_secs(60)), Ok(()));
/// ```
#[derive(Clone)]
pub struct Scheduler {
    pool: Arc<Pool>,
    cpu: DispatcherRef,
    io: DispatcherRef,
}

impl Scheduler {
    /// Starts from the settings of the shared scheduler.
    pub fn builder() -> SchedulerBuilder {
        SchedulerBuilder(Config::default())
    }

    /// Its counterpart of [`default`](super::default).
    pub fn cpu(&self) -> DispatcherRef {
        self.cpu.clone()
    }

    /// Its counterpart of [`io`](super::io).
    pub fn io(&self) -> DispatcherRef {
        self.io.clone()
    }

    /// A snapshot of its threads and queues. Any thread can call this, even while all workers are blocked.
    ///
    /// ```
    /// use flowline::{dispatchers::Scheduler, prelude::*};
    ///
    /// let counters = run_blocking(with_context(dispatchers::io(), async { Scheduler::shared_counters() }));
    /// assert!(counters.blocking_threads >= 1);
    /// ```
    pub fn counters(&self) -> SchedulerCounters {
        self.pool.counters()
    }

    /// The [`counters`](Self::counters) of the scheduler under [`default`](super::default) and [`io`](super::io).
    pub fn shared_counters() -> SchedulerCounters {
        super::GLOBAL.counters()
    }

    /// Refuses queued and later tasks, and lets each thread end after the task that it is running. Does not wait.
    ///
    /// A job is cancelled, with the closing as its cause, when it next needs a poll. To let jobs clean up on their own
    /// threads, cancel and join them first.
    pub fn close(&self) {
        self.pool.close();
    }

    /// [Closes](Self::close) it, and blocks until its threads, other than the calling one, have finished their work.
    ///
    /// # Errors
    /// If a task is still running after `timeout` of real time. Its thread ends when the task does.
    pub fn shutdown(&self, timeout: Duration) -> Result<(), Elapsed> {
        self.close();
        if self.pool.wait_for_threads(timeout) { Ok(()) } else { Err(Elapsed) }
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").field("name", &self.cpu).field("threads", &self.counters().threads).finish()
    }
}

/// The settings of a [`Scheduler`].
#[must_use = "a builder does nothing until `build` is called"]
pub struct SchedulerBuilder(Config);

impl SchedulerBuilder {
    /// Names the dispatchers `name` and `name.io`, and the threads `name-1`, `name-2` and so on.
    ///
    /// # Panics
    /// If `name` contains a NUL, which no thread name can.
    #[track_caller]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.0.name = name.into();
        assert!(!self.0.name.contains('\0'), "a thread name cannot contain a NUL: remove it from {:?}", self.0.name);
        self
    }

    /// How many tasks [`Scheduler::cpu`] runs at a time. By default one per core, and at least two.
    ///
    /// # Panics
    /// If `tasks` is zero or more than 4,096.
    #[track_caller]
    pub fn parallelism(mut self, tasks: usize) -> Self {
        assert!(tasks > 0, "`parallelism`: `tasks` is 0, so no task could run: pass at least 1");
        assert!(
            tasks <= MAX_PARALLELISM,
            "`parallelism`: `tasks` is {tasks}, over the limit of {MAX_PARALLELISM}: use `io` for calls that block"
        );
        self.0.permits = tasks;
        self
    }

    /// How many tasks [`Scheduler::io`] runs at a time. By default 64, or one per core if that is more.
    ///
    /// # Panics
    /// If `tasks` is zero.
    #[track_caller]
    pub fn io_parallelism(mut self, tasks: usize) -> Self {
        assert!(tasks > 0, "`io_parallelism`: `tasks` is 0, so no task could run: pass at least 1");
        self.0.io_limit = tasks;
        self
    }

    /// How long an idle thread stays, when there are more than [`parallelism`](Self::parallelism). By default 10 s.
    pub fn keep_alive(mut self, idle_time: Duration) -> Self {
        self.0.keep_alive = idle_time;
        self
    }

    /// The size of each thread's stack, if not the standard library's default.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.0.stack_size = Some(bytes);
        self
    }

    /// Calls `hook` on each new thread before it runs a task, to set its priority or affinity, say.
    ///
    /// If the hook panics, the scheduler closes, so that no job runs on a thread that is not set up.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.0.on_thread_start = Some(Box::new(hook));
        self
    }

    /// Creates the scheduler. Its threads start on demand.
    pub fn build(self) -> Scheduler {
        let name = self.0.name.clone();
        self.build_named(&name, &format!("{name}.io"))
    }

    pub(super) fn build_named(self, cpu_name: &str, io_name: &str) -> Scheduler {
        let pool = Pool::new(self.0);
        let in_use = Arc::new(CloseOnDrop(pool.clone()));
        let pool_dispatcher = |name: &str, workload| {
            DispatcherRef::new(PoolDispatcher {
                pool: pool.clone(),
                workload,
                name: name.into(),
                _in_use: in_use.clone(),
            })
        };
        Scheduler { cpu: pool_dispatcher(cpu_name, Workload::Cpu), io: pool_dispatcher(io_name, Workload::Io), pool }
    }
}

impl fmt::Debug for SchedulerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchedulerBuilder").field("name", &self.0.name).finish_non_exhaustive()
    }
}

/// One thread, for work that must always run on the same one.
///
/// ```
/// use flowline::prelude::*;
/// use std::thread;
///
/// let gl = dispatchers::single_thread("gl");
/// let thread_id = || run_blocking(with_context(gl.dispatcher(), async { thread::current().id() }));
/// assert_eq!(thread_id(), thread_id());
/// ```
#[doc(alias = "newSingleThreadContext")]
#[track_caller]
pub fn single_thread(name: impl Into<String>) -> ThreadPool {
    thread_pool(name, 1)
}

/// Up to `threads` threads, which start on demand and stay until the pool closes.
///
/// # Panics
/// If `threads` is zero or more than 4,096.
///
/// ```
/// use flowline::prelude::*;
///
/// let decoders = dispatchers::thread_pool("decoder", 4);
/// assert_eq!(run_blocking(with_context(decoders.dispatcher(), async { 6 * 7 })), 42);
/// decoders.close();
/// ```
#[doc(alias = "newFixedThreadPoolContext")]
#[track_caller]
pub fn thread_pool(name: impl Into<String>, threads: usize) -> ThreadPool {
    let mut builder = Scheduler::builder().name(name).parallelism(threads);
    builder.0.has_fixed_threads = true;
    ThreadPool(builder.build())
}

/// The threads of [`single_thread`] or [`thread_pool`].
///
/// They end when it is [closed](Self::close), or once it, its dispatcher and that one's jobs have all been dropped.
#[doc(alias = "CloseableCoroutineDispatcher")]
#[derive(Clone, Debug)]
pub struct ThreadPool(Scheduler);

impl ThreadPool {
    /// The dispatcher that runs jobs on these threads.
    pub fn dispatcher(&self) -> DispatcherRef {
        self.0.cpu()
    }

    /// As [`Scheduler::counters`].
    pub fn counters(&self) -> SchedulerCounters {
        self.0.counters()
    }

    /// As [`Scheduler::close`].
    pub fn close(&self) {
        self.0.close();
    }

    /// As [`Scheduler::shutdown`].
    ///
    /// # Errors
    /// If a task is still running after `timeout` of real time.
    pub fn shutdown(&self, timeout: Duration) -> Result<(), Elapsed> {
        self.0.shutdown(timeout)
    }
}

/// The threads keep the pool itself alive, so its users are counted separately.
struct CloseOnDrop(Arc<Pool>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// The dispatcher for one kind of a pool's work.
#[derive(Clone)]
struct PoolDispatcher {
    pool: Arc<Pool>,
    workload: Workload,
    name: String,
    _in_use: Arc<CloseOnDrop>,
}

/// The kind of work that `dispatcher` takes, if it leads to the calling thread's own pool.
#[inline]
pub(super) fn workload_in_own_pool(dispatcher: &dyn Dispatcher) -> Option<Workload> {
    let pool_dispatcher = (dispatcher as &dyn Any).downcast_ref::<PoolDispatcher>()?;
    pool_dispatcher.pool.is_own().then_some(pool_dispatcher.workload)
}

impl Dispatcher for PoolDispatcher {
    fn dispatch(&self, task: Task) {
        self.pool.dispatch(task, self.workload);
    }

    fn is_serial(&self) -> bool {
        self.pool.is_single_thread()
    }

    fn allows_blocking(&self) -> bool {
        self.workload != Workload::Cpu || self.pool.has_fixed_threads()
    }

    fn unlimited(&self) -> Option<DispatcherRef> {
        (self.workload == Workload::Io)
            .then(|| DispatcherRef::new(Self { workload: Workload::Elastic, ..self.clone() }))
    }

    fn name(&self) -> &str {
        &self.name
    }
}
