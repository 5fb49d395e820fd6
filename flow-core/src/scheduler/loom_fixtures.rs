//! Tasks without jobs, for the models of dispatchers.

use crate::dispatchers::contract::{Runnable, Task};
use loom::sync::{Condvar, Mutex};
use std::sync::Arc;

/// Checks `body` under every interleaving with up to `preemptions` forced thread switches.
pub(crate) fn model(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 10_000;
    builder.check(body);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TaskOutcome {
    Ran,
    Refused,
}

/// Records the outcome of one task.
#[derive(Default)]
pub(crate) struct Probe {
    body: parking_lot::Mutex<Option<Box<dyn FnOnce() + Send>>>,
    outcome: Mutex<Option<TaskOutcome>>,
    is_decided: Condvar,
}

pub(crate) fn task(body: impl FnOnce() + Send + 'static) -> (Task, Arc<Probe>) {
    let probe = Arc::new(Probe::default());
    *probe.body.lock() = Some(Box::new(body));
    (Task::new(probe.clone()), probe)
}

impl Probe {
    /// Blocks until the task has run or been refused, so a stranded task shows as a deadlock.
    pub(crate) fn outcome(&self) -> TaskOutcome {
        let mut outcome = self.outcome.lock().unwrap();
        loop {
            match *outcome {
                Some(outcome) => return outcome,
                None => outcome = self.is_decided.wait(outcome).unwrap(),
            }
        }
    }

    fn decide(&self, outcome: TaskOutcome) {
        assert_eq!(self.outcome.lock().unwrap().replace(outcome), None);
        self.is_decided.notify_all();
    }
}

impl Runnable for Probe {
    fn run(self: Arc<Self>) -> Option<Task> {
        let body = self.body.lock().take();
        body.expect("a task runs once")();
        self.decide(TaskOutcome::Ran);
        None
    }

    fn resubmit(self: Arc<Self>) {
        unreachable!("a probe never yields");
    }

    fn refuse(self: Arc<Self>, _: &str) {
        self.decide(TaskOutcome::Refused);
    }
}
