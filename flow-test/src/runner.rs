//! Runs a test, and fails it if it hangs, leaks a job or loses a failure.

use crate::event_queue::WakeCondition;
use crate::virtual_loop::{Background, IMMEDIATE, Limits, Stall, VirtualLoop};
use flow_core::internal::{Overrides, RootBody, TestHooks, retain_until_completion, run_in_test_environment, run_root};
use flow_core::observe::{JobRecord, dump_jobs};
use flow_core::{Job, JobContext, JobError, Scope, ScopeHandle};
use parking_lot::Mutex;
use std::cell::RefCell;
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

/// A job that was never cancelled may set timers indefinitely, so the wait for cleanup after a test ends with this
/// many.
const MAX_SHUTDOWN_CLOCK_ADVANCES: u64 = 100_000;

thread_local! {
    static CURRENT: RefCell<Option<Arc<Test>>> = const { RefCell::new(None) };
}

/// Runs `test` on this thread in virtual time, which jumps to the next timer whenever nothing can run.
///
/// The test is a job of the main dispatcher, and waits for the jobs launched in its [scope](flow_core::current_scope).
/// The main, default and I/O dispatchers are virtual, for this thread alone, so app code needs no injection and tests
/// can run in parallel. Jobs run in the order they become ready. Before this returns, it runs whatever is left, such as
/// the cleanup of a dropped scope.
///
/// While a job of the test runs on a real thread, the clock does not jump: see [`real_work`](crate::real_work).
///
/// # Panics
/// If the test does. Also, with the names and launch sites of the jobs:
///
/// - if it hangs: it has nothing to run for 3 s of real time, or is still busy after 60 s;
/// - if a job is still running when it has ended;
/// - if a job has failed with no handler, and nothing has observed that.
///
/// ```
/// use flowline::{prelude::*, test};
/// use std::time::Duration;
///
/// let took = test::run_test(async {
///     with_context(dispatchers::io(), delay(Duration::from_secs(3600))).await;
///     test::now()
/// });
/// assert_eq!(took, Duration::from_secs(3600));
/// ```
#[doc(alias("runTest", "turbineScope"))]
#[track_caller]
pub fn run_test<T>(test: impl IntoFuture<Output = T>) -> T {
    Runner::new().run(test)
}

/// Runs a test once for each of `seeds`, with its ready jobs in the order that the seed determines, to expose races.
///
/// # Panics
/// As [`run_test`] does. It first prints the seed, and `run_shuffled([seed], ..)` then fails in the same way. Also if
/// there are no seeds.
///
/// ```
/// use flowline::{prelude::*, test};
///
/// test::run_shuffled(0..20, async || {
///     let count = MutableStateFlow::new(0);
///     let jobs = [count.clone(), count.clone()].map(|count| current_scope().spawn(async move { count.update(|n| n + 1) }));
///     await_all(jobs).await.unwrap();
///     assert_eq!(count.value(), 2);
/// });
/// ```
#[track_caller]
pub fn run_shuffled(seeds: impl IntoIterator<Item = u64>, mut test: impl AsyncFnMut()) {
    let mut seeds = seeds.into_iter().peekable();
    assert!(seeds.peek().is_some(), "with no seeds the test would never run: pass a range such as `0..100`");
    for seed in seeds {
        Runner::new().seed(seed).run(test());
    }
}

/// A supervising scope for jobs that never end, such as sharing. It is cancelled when the test's body has ended.
///
/// Its jobs run on the main dispatcher. [`advance_until_idle`](crate::advance_until_idle) does not wait for their
/// timers, and on a real thread they do not pause the clock.
///
/// # Panics
/// Outside [`run_test`].
///
/// ```
/// use flowline::{prelude::*, test};
///
/// test::run_test(async {
///     let latest = flow_of([1, 2]).state_in(&test::background_scope(), SharingStarted::eagerly(), 0);
///     test::run_current().await;
///     assert_eq!(latest.value(), 2);
/// });
/// ```
#[doc(alias = "backgroundScope")]
#[track_caller]
pub fn background_scope() -> ScopeHandle {
    let test = current();
    let mut background = test.background.lock();
    if let Some(scope) = &*background {
        return scope.handle();
    }
    let context = JobContext::from(test.event_loop.dispatcher("main")).with_element(Background);
    background.insert(Scope::supervisor(context)).handle()
}

/// [`run_test`] with other settings.
///
/// ```
/// use flowline::{prelude::*, test::Runner};
/// use std::time::Duration;
///
/// let runner = Runner::new().seed(7).wait_limit(Duration::from_secs(10));
/// assert_eq!(runner.run(flow_of([1, 2]).flow_on(dispatchers::io()).to_vec()), [1, 2]);
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use = "a runner does nothing until `run` is called"]
pub struct Runner {
    seed: Option<u64>,
    time_limit: Duration,
    wait_limit: Duration,
    tracks_real_threads: bool,
}

impl Runner {
    /// The settings of [`run_test`].
    pub fn new() -> Self {
        let (time_limit, wait_limit) = (Duration::from_secs(60), Duration::from_secs(3));
        Self { seed: None, time_limit, wait_limit, tracks_real_threads: true }
    }

    /// Takes ready jobs in a random order, which is the same for the same `seed`. Timers keep their deadlines.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// How long the test may take, in real time. By default 60 s.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: limit, ..self }
    }

    /// How long, in real time, the test may have nothing to run, and a [`Turbine`](crate::Turbine) may wait for an
    /// event. By default 3 s.
    #[doc(alias = "withTurbineTimeout")]
    pub fn wait_limit(self, limit: Duration) -> Self {
        Self { wait_limit: limit, ..self }
    }

    /// Lets the clock jump while jobs run on real threads. It is for code under test that keeps an endless one there.
    pub fn ignore_real_threads(self) -> Self {
        Self { tracks_real_threads: false, ..self }
    }

    /// Runs `test` as [`run_test`] does.
    #[track_caller]
    pub fn run<T>(self, test: impl IntoFuture<Output = T>) -> T {
        self.run_boxed(Box::new(|| Box::pin(test.into_future())))
    }

    #[track_caller]
    fn run_boxed<'a, T>(self, create_body: Box<dyn FnOnce() -> RootBody<'a, T> + 'a>) -> T {
        let (event_loop, site) = (VirtualLoop::new(self.seed), Location::caller());
        let this =
            Arc::new(Test { runner: self, event_loop, background: Mutex::default(), failures: Mutex::default() });
        let _running = Running { outer: CURRENT.replace(Some(this.clone())) };
        let (outcome, problems) =
            run_in_test_environment(this.overrides(), this.clone(), || this.run(create_body(), site));
        if let Some(seed) = self.seed.filter(|_| outcome.is_err() || !problems.is_empty()) {
            eprintln!("the test failed with the seed {seed}");
        }
        match outcome {
            Ok(output) if problems.is_empty() => output,
            Err(panic) if lacks_tokio(&JobError::describe_panic(&*panic)) => panic!("{TOKIO_ADVICE}\n{problems}"),
            Err(panic) if !panic.is::<Stalled>() => {
                eprint!("{problems}");
                resume_unwind(panic)
            }
            _ if lacks_tokio(&problems) => panic!("{TOKIO_ADVICE}\n{problems}"),
            _ => panic!("{problems}"),
        }
    }
}

const TOKIO_ADVICE: &str = "tokio's timers and I/O have no runtime inside `run_test`. Use flowline's `delay`, \
    `with_timeout` and `interval`, which follow the virtual clock. Or test with `#[tokio::test(start_paused = true)]`, \
    whose clock flowline follows, or move real I/O into `with_context(dispatchers::tokio(), ..)`";

/// Whether `report` has tokio's panic for a missing runtime.
fn lacks_tokio(report: &str) -> bool {
    report.contains("must be called from the context of a Tokio")
}

impl Default for Runner {
    fn default() -> Self {
        Self::new()
    }
}

/// Unwinds a test that hangs.
struct Stalled;

pub(crate) struct Test {
    runner: Runner,
    pub(crate) event_loop: Arc<VirtualLoop>,
    background: Mutex<Option<Scope>>,
    failures: Mutex<Vec<JobError>>,
}

#[track_caller]
pub(crate) fn current() -> Arc<Test> {
    CURRENT.with_borrow(Clone::clone).expect("this thread has no virtual time: call this inside `run_test`")
}

impl Test {
    fn overrides(&self) -> Overrides {
        let [default, io, main, main_immediate] =
            ["default", "io", "main", IMMEDIATE].map(|name| self.event_loop.dispatcher(name));
        Overrides { default, io, main, main_immediate, clock: self.event_loop.clone() }
    }

    /// Returns how the body ended, and a report of whatever else went wrong.
    fn run<T>(&self, body: RootBody<'_, T>, site: &'static Location<'static>) -> (std::thread::Result<T>, String) {
        let mut problems = String::new();
        let limits =
            Limits { total: self.runner.time_limit, wait: self.runner.wait_limit, max_clock_advances: u64::MAX };
        let [main, immediate] = ["main", IMMEDIATE].map(|name| self.event_loop.dispatcher(name));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            run_root(main, Some(immediate), site, body, &mut |root| {
                if let Err(stall) = self.event_loop.block_on(root, limits) {
                    problems = self.describe(stall);
                    resume_unwind(Box::new(Stalled));
                }
            })
        }));
        drop(self.background.lock().take());
        let leak_report = self.shut_down_jobs(Limits { max_clock_advances: MAX_SHUTDOWN_CLOCK_ADVANCES, ..limits });
        if outcome.is_ok() {
            problems += &leak_report;
        }
        for failure in self.failures.lock().drain(..) {
            _ = writeln!(problems, "a job failed, and nothing observed it: {failure:#}");
        }
        (outcome, problems)
    }

    /// Runs what is left, such as the cleanup of cancelled jobs, and reports the jobs that do not end.
    fn shut_down_jobs(&self, limits: Limits) -> String {
        let mut report = String::new();
        let _ = self
            .event_loop
            .block_on(pin!(self.event_loop.wait_for(WakeCondition::Shutdown)), Limits { total: limits.wait, ..limits });
        let left = Vec::from_iter(Job::roots().into_iter().filter(has_work));
        let leaked = String::from_iter(left.iter().filter(|job| !job.is_cancelled()).map(|job| job.dump().to_string()));
        if !leaked.is_empty() {
            report += "the test has ended, and these jobs have not. Drop their scope inside the test, or launch them in \
                       `background_scope()`:\n";
            report += &leaked;
        }
        left.iter().for_each(Job::cancel);
        if let Some(stuck) = left.iter().find(|job| self.event_loop.block_on(pin!(job.join()), limits).is_err()) {
            _ = write!(report, "the test has ended, and the cleanup of these jobs does not:\n{}", stuck.dump());
        }
        report
    }

    fn describe(&self, stall: Stall) -> String {
        let (now, Runner { time_limit, wait_limit, .. }) = (self.event_loop.elapsed(), self.runner);
        let problem = match stall {
            Stall::Stuck => format!(
                "the test hangs at {now:?} of virtual time: no job can run, no timer is set, and no other thread has \
                 woken it in {wait_limit:?}. Look for a wait that nothing ends, such as collecting a hot flow without \
                 `take`"
            ),
            Stall::StillBusy => format!(
                "the test is still busy after {time_limit:?} of real time, at {now:?} of virtual time. Look for an \
                 endless flow, or a job that is never cancelled"
            ),
            Stall::Unmet(expectation) => {
                format!("nothing came in {wait_limit:?} of real time, and {now:?} of virtual time: {expectation}")
            }
        };
        format!("{problem}\nIts jobs:\n{}", dump_jobs())
    }
}

/// False for a scope with no jobs, and for a `completable` that nobody has completed.
fn has_work(root: &Job) -> bool {
    !matches!(root.dump().jobs(), [] | [JobRecord { activity: None, .. }])
}

impl TestHooks for Test {
    fn on_launch(&self, job: Job) {
        let context = job.context();
        let is_virtual = |clock| std::ptr::addr_eq(Arc::as_ptr(&clock), Arc::as_ptr(&self.event_loop));
        let is_real =
            context.dispatcher().is_some_and(|it| !it.clock().is_some_and(is_virtual) && it.is_dispatch_needed());
        if is_real && self.runner.tracks_real_threads && context.element::<Background>().is_none() {
            let pause_clock = self.event_loop.pause_clock();
            job.on_completion(move |_| retain_until_completion(pause_clock));
        }
    }

    fn on_failure(&self, error: JobError) {
        self.failures.lock().push(error);
    }
}

/// Closes the current loop when dropped. The overrides are removed by then, so refused jobs clean up on real threads.
struct Running {
    outer: Option<Arc<Test>>,
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(test) = CURRENT.replace(self.outer.take()) {
            test.event_loop.close();
        }
    }
}
