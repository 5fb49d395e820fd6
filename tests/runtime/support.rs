pub(crate) use crate::common::*;
use flowline::dispatchers::Scheduler;
use flowline::{Dispatcher, Job, JobContext, JobError, Scope, Task};
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Only a hang reaches this.
pub(crate) const HANG_GUARD: Duration = Duration::from_secs(30);

pub(crate) fn scheduler(parallelism: usize) -> Scheduler {
    Scheduler::builder().parallelism(parallelism).build()
}

/// A scope whose jobs are expected to be refused, which is then not worth printing.
pub(crate) fn quiet_scope(dispatcher: impl Into<JobContext>) -> Scope {
    Scope::new(dispatcher.into().on_failure(|error| assert!(error.is_refused())))
}

pub(crate) fn thread_name() -> String {
    thread::current().name().unwrap_or_default().into()
}

/// A counter that threads can block on.
#[derive(Clone, Default)]
pub(crate) struct Latch(Arc<(Mutex<usize>, Condvar)>);

impl Latch {
    pub(crate) fn arrive(&self) {
        *self.0.0.lock().unwrap() += 1;
        self.0.1.notify_all();
    }

    pub(crate) fn count(&self) -> usize {
        *self.0.0.lock().unwrap()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, arrivals: usize) {
        let count = *self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), HANG_GUARD, |n| *n < arrivals).unwrap().0;
        assert!(count >= arrivals, "only {count} of {arrivals} arrived");
    }

    /// A job's body that arrives.
    pub(crate) fn arrival(&self) -> impl Future<Output = ()> + use<> {
        let latch = self.clone();
        async move { latch.arrive() }
    }
}

/// Holds threads until it is opened.
#[derive(Clone, Default)]
pub(crate) struct Gate {
    pub(crate) entered: Latch,
    opened: Latch,
}

impl Gate {
    /// A job's body that blocks its thread at the gate.
    pub(crate) fn blocker(&self) -> impl Future<Output = ()> + use<> {
        let gate = self.clone();
        async move {
            gate.entered.arrive();
            gate.opened.wait_for(1);
        }
    }

    pub(crate) fn open(&self) {
        self.opened.arrive();
    }
}

/// Blocks until `job` has ended, and returns why it did not complete.
#[track_caller]
pub(crate) fn ending(job: &Job) -> Option<JobError> {
    let (sender, receiver) = mpsc::channel();
    job.on_completion(move |error| sender.send(error.cloned()).unwrap());
    receiver.recv_timeout(HANG_GUARD).expect("the job ends")
}

#[track_caller]
pub(crate) fn assert_completes(job: &Job) {
    if let Some(error) = ending(job) {
        panic!("{error:#}");
    }
}

#[track_caller]
pub(crate) fn assert_refused(job: &Job, cause: &str) {
    let error = ending(job).expect("the job does not complete");
    assert!(error.is_refused() && error.to_string().contains(cause), "{error:#}");
}

/// Waits for a state that nothing announces.
#[track_caller]
pub(crate) fn wait_until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < HANG_GUARD, "the condition never held");
        thread::sleep(ms(1));
    }
}

pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl<T> EventLog<T> {
    /// A job's body that pushes `entry`.
    pub(crate) fn create_push_job(&self, entry: T) -> impl Future<Output = ()> + use<T> {
        let log = self.clone();
        async move { log.push(entry) }
    }
}

/// A dispatcher whose tasks the test runs, or does not.
#[derive(Default)]
pub(crate) struct Manual(Mutex<VecDeque<Task>>);

impl Manual {
    pub(crate) fn queued(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub(crate) fn next(&self) -> Option<Task> {
        self.0.lock().unwrap().pop_front()
    }

    pub(crate) fn run_all(&self) {
        std::iter::from_fn(|| self.next()).for_each(Task::run);
    }
}

impl Dispatcher for Manual {
    fn dispatch(&self, task: Task) {
        self.0.lock().unwrap().push_back(task);
    }
}
