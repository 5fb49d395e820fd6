//! Reports the jobs that block a thread for too long.

use flow_core::JobContext;
use flow_core::internal::observer::{Activity, JobEvent, Observation, Observer};
use hashbrown::HashMap;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::io::Write;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::Arc;
use std::thread::{JoinHandle, Thread};
use std::time::{Duration, Instant};
use std::{fmt, thread};

/// Reports each poll that holds the main thread or a CPU worker for longer than a limit, until it is dropped.
///
/// The report comes from a thread of its own while the poll still runs, so it also names a job that never returns.
/// Dispatchers that [allow blocking](flow_core::Dispatcher::allows_blocking), such as `io()`, are not monitored.
///
/// ```
/// use flowline::{observe::Watchdog, prelude::*};
/// use std::{sync::mpsc, time::Duration};
///
/// let (report, reports) = mpsc::channel();
/// let _watchdog = Watchdog::with_handler(Duration::from_millis(20), move |stall| drop(report.send(stall)));
///
/// let blocker = JobContext::from(dispatchers::default()).named("blocker");
/// let stall = run_blocking(with_context(blocker, async move { reports.iter().find(|stall| stall.job_name().is_some()) }));
/// assert_eq!(stall.unwrap().job_name(), Some("blocker"));
/// ```
#[must_use = "watching stops when this is dropped"]
pub struct Watchdog {
    state: Arc<WatchdogState>,
    thread: Option<JoinHandle<()>>,
    _observation: Observation,
}

impl Watchdog {
    /// Starts a watchdog that writes each stall to standard error.
    ///
    /// # Panics
    ///
    /// If `limit` is zero, or no thread can be started.
    #[track_caller]
    pub fn start(limit: Duration) -> Self {
        Self::with_handler(limit, |stall| drop(writeln!(std::io::stderr(), "flowline: {stall}")))
    }

    /// Like [`start`](Self::start), but passes each stall to `handler`.
    #[track_caller]
    pub fn with_handler(limit: Duration, handler: impl FnMut(Stall) + Send + 'static) -> Self {
        assert!(
            !limit.is_zero(),
            "`Watchdog`: `limit` is {limit:?}, which every poll exceeds: pass one such as 100 ms"
        );
        let state = Arc::new(WatchdogState { limit, polls: Mutex::default(), stopped: Condvar::new() });
        let thread_state = state.clone();
        let thread = thread::Builder::new()
            .name("flowline-watchdog".into())
            .spawn(move || thread_state.run_monitor_loop(handler));
        let thread = Some(thread.expect("no thread could be started for the watchdog"));
        Self { _observation: Observation::start(state.clone()), state, thread }
    }
}

/// Waits until the stalls so far have been reported.
impl Drop for Watchdog {
    fn drop(&mut self) {
        self.state.polls.lock().is_stopped = true;
        self.state.stopped.notify_one();
        if let Some(thread) = self.thread.take().filter(|thread| thread.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}

impl fmt::Debug for Watchdog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watchdog").field("limit", &self.state.limit).finish_non_exhaustive()
    }
}

/// A poll that a [`Watchdog`] has found too long. It displays as one line.
#[derive(Debug, Clone)]
pub struct Stall {
    poll: Poll,
    duration: Duration,
}

impl Stall {
    /// The name of the job, if it has one.
    pub fn job_name(&self) -> Option<&str> {
        self.poll.context.name()
    }

    /// The line that launched the job.
    pub fn launch_site(&self) -> &'static Location<'static> {
        self.poll.site
    }

    /// The name of the job's dispatcher, if it has one.
    pub fn dispatcher(&self) -> Option<&str> {
        self.poll.context.dispatcher().map(|dispatcher| dispatcher.name())
    }

    /// The thread that it holds.
    pub fn thread(&self) -> &Thread {
        &self.poll.thread
    }

    /// How long the poll had run when it was found.
    pub fn duration(&self) -> Duration {
        self.duration
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the job ")?;
        self.job_name().map_or(Ok(()), |name| write!(f, "{name:?} "))?;
        self.dispatcher().map_or(Ok(()), |name| write!(f, "on {name} "))?;
        let thread = self.thread().name().unwrap_or("<unnamed>");
        write!(f, "has held the thread {thread:?} for {:.1?} (launched at {})", self.duration, self.launch_site())
    }
}

#[derive(Debug, Clone)]
struct Poll {
    context: JobContext,
    site: &'static Location<'static>,
    thread: Thread,
    /// Real time, also in a test.
    began: Instant,
}

impl Poll {
    fn into_stall(self) -> Stall {
        Stall { duration: self.began.elapsed(), poll: self }
    }
}

struct WatchdogState {
    limit: Duration,
    polls: Mutex<Polls>,
    stopped: Condvar,
}

#[derive(Default)]
struct Polls {
    /// By the job's id, until the poll ends or is reported.
    running: HashMap<usize, Poll>,
    /// Polls that exceeded the limit, and ended before the watchdog's next check.
    missed: Vec<Stall>,
    is_stopped: bool,
}

impl WatchdogState {
    fn run_monitor_loop(&self, mut handler: impl FnMut(Stall)) {
        let mut polls = self.polls.lock();
        loop {
            let mut stalls = std::mem::take(&mut polls.missed);
            let overdue = polls.running.extract_if(|_, poll| poll.began.elapsed() >= self.limit);
            stalls.extend(overdue.map(|(_, poll)| poll.into_stall()));
            let is_last_check = polls.is_stopped;
            // The panic hook has shown a handler's panic, and the next stall is still worth a report.
            let report = |stall| drop(catch_unwind(AssertUnwindSafe(|| handler(stall))));
            MutexGuard::unlocked(&mut polls, || stalls.into_iter().for_each(report));
            if is_last_check {
                return;
            }
            if !polls.is_stopped {
                // A poll that begins during this wait cannot be overdue before it ends.
                let longest = polls.running.values().map(|poll| poll.began.elapsed()).max().unwrap_or_default();
                self.stopped.wait_for(&mut polls, self.limit.saturating_sub(longest));
            }
        }
    }
}

impl Observer for WatchdogState {
    fn on_job(&self, _: flow_core::time::Instant, &JobEvent { job, left, entered }: &JobEvent<'_>) {
        if job.context.dispatcher().is_some_and(|dispatcher| dispatcher.allows_blocking()) {
            return;
        }
        if let Some((Activity::Running, _)) = left {
            let mut polls = self.polls.lock();
            let overdue = polls.running.remove(&job.id).filter(|poll| poll.began.elapsed() >= self.limit);
            polls.missed.extend(overdue.map(Poll::into_stall));
        }
        if entered == Some(Activity::Running) {
            let poll =
                Poll { context: job.context.clone(), site: job.site, thread: thread::current(), began: Instant::now() };
            self.polls.lock().running.insert(job.id, poll);
        }
    }
}
