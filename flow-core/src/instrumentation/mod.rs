//! The interface through which jobs and named queues report events. Recorders are built on it.
//!
//! While nothing observes, each instrumentation point costs one load and one branch.

mod activity;
pub(crate) mod enabled;
mod queue_gauge;
mod registry;

pub(crate) use activity::JobTransition;
pub(crate) use enabled::is_observer_enabled;
pub use queue_gauge::{Gauge, QueueEvent};
pub use registry::{Observation, Timing};

pub use registry::time_jobs;
pub(crate) use registry::{ObserverRegistry, test_id};

use crate::JobContext;
use crate::time::Instant;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

/// A recorder. Events come one at a time and in order, on the thread where they happen, which may hold a lock.
pub trait Observer: Send + Sync + 'static {
    /// A job has begun, ended or changed its activity.
    fn on_job(&self, _at: Instant, _event: &JobEvent<'_>) {}

    /// A named queue has changed.
    fn on_queue(&self, _at: Instant, _event: &QueueEvent) {}
}

/// What a live job is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    /// It waits for something to happen.
    Suspended,
    /// It could continue, and waits for a thread.
    Queued,
    /// A thread is polling it.
    Running,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Suspended => "suspended",
            Self::Queued => "queued",
            Self::Running => "running",
        })
    }
}

/// The job that an event is about.
#[derive(Debug, Clone, Copy)]
pub struct JobInfo<'a> {
    /// Unique among live jobs.
    pub id: usize,
    /// Its name and dispatcher.
    pub context: &'a JobContext,
    /// The line that launched it.
    pub site: &'static Location<'static>,
}

/// A change in a job's activity.
#[derive(Debug, Clone, Copy)]
pub struct JobEvent<'a> {
    /// The job.
    pub job: JobInfo<'a>,
    /// Its previous activity and duration. `None` in its first event.
    pub left: Option<(Activity, Duration)>,
    /// Its new activity. `None` once it has terminated.
    pub entered: Option<Activity>,
}
