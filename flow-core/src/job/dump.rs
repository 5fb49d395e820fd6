//! A snapshot of the job tree, taken without running any job or dispatcher.

use super::node::{BODY_DONE, NEW, NodeRef, RESULT_FINAL};
use super::{Job, JobState, events, root_registry};
use crate::instrumentation::{Activity, ObserverRegistry};
use std::fmt;
use std::panic::Location;
use std::time::Duration;

/// Indentation stops here, or the text of a very deep tree would grow with the square of its depth.
const MAX_INDENT: usize = 40;

/// Dumps every live job of the process, or under `run_test` those of the test.
///
/// It works from any thread, also when every worker is blocked. To see what each job is doing and for how long it has
/// been, enable [timing](crate::observe::time_jobs).
///
/// ```
/// use flowline::{observe, prelude::*, test};
/// use std::time::Duration;
///
/// test::run_test(async {
///     let screen = Scope::new(JobContext::new().named("screen"));
///     screen.with(JobContext::new().named("clock")).launch(await_cancellation());
///     delay(Duration::from_secs(5)).await;
///     assert!(observe::dump_jobs().to_string().contains(r#"  "clock" on default: active, suspended for 5.0s"#));
/// });
/// ```
#[doc(alias = "dumpCoroutines", alias = "DebugProbes")]
pub fn dump_jobs() -> JobDump {
    JobDump::descendants(root_registry::all())
}

impl Job {
    /// Dumps this job and the live ones below it, as [`dump_jobs`](crate::observe::dump_jobs) does for all.
    pub fn dump(&self) -> JobDump {
        JobDump::descendants(vec![self.node.clone()])
    }

    /// The live jobs that have no job above them: those of the process, or under `run_test` those of the test.
    pub fn roots() -> Vec<Job> {
        root_registry::all().into_iter().map(Job::new).filter(|job| !job.is_completed()).collect()
    }
}

/// Live jobs, each followed by those below it. It displays as a tree, with a line for each.
///
/// The jobs keep running while it is taken, so its lines are from slightly different moments.
#[derive(Debug, Clone)]
pub struct JobDump(Vec<JobRecord>);

/// One line of a [`JobDump`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct JobRecord {
    /// How many jobs of the dump are above it.
    pub depth: usize,
    /// Its name, which may be inherited.
    pub name: Option<String>,
    /// The name of its dispatcher. A scope under another executor has none.
    pub dispatcher: Option<String>,
    /// The line that launched it.
    pub launch_site: &'static Location<'static>,
    /// Its lifecycle state.
    pub state: JobState,
    /// What it is doing, as far as that is known. A scope has no activity of its own unless it is a root with a body.
    pub activity: Option<Activity>,
    /// How long it has been in that activity, if jobs are timed. Time before the timing began does not count.
    pub duration: Option<Duration>,
    has_task: bool,
}

impl JobDump {
    fn descendants(roots: Vec<NodeRef>) -> Self {
        let mut records = Vec::new();
        let mut rest = Vec::from_iter(roots.into_iter().rev().map(|job| (0, job)));
        while let Some((depth, job)) = rest.pop() {
            if job.header().has(RESULT_FINAL) {
                continue;
            }
            if let Some(relations) = job.header().relations() {
                let state = relations.state.lock();
                rest.extend(
                    state
                        .children
                        .iter()
                        .chain(state.scoped.iter())
                        .rev()
                        .map(|descendants| (depth + 1, descendants.clone())),
                );
            }
            records.push(JobRecord::of(Job::new(job), depth));
        }
        Self(records)
    }

    /// The jobs, in the order of the lines.
    pub fn jobs(&self) -> &[JobRecord] {
        &self.0
    }

    /// Whether no job is live.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl JobRecord {
    fn of(job: Job, depth: usize) -> Self {
        let timed = ObserverRegistry::with(|registry| registry.activity(events::id(job.node.header())));
        let (header, observed_activity) = (job.node.header(), timed.and_then(|(activity, _)| activity));
        let has_task = job.node.has_task().filter(|_| !header.has(NEW | BODY_DONE));
        let activity = match has_task {
            Some(has_task) => observed_activity.or((!has_task).then_some(Activity::Suspended)),
            None => observed_activity.filter(|_| job.node.is_polled_root() && !header.has(BODY_DONE)),
        };
        Self {
            depth,
            name: job.context().name().map(str::to_owned),
            dispatcher: job.context().dispatcher().map(|dispatcher| dispatcher.name().to_owned()),
            launch_site: job.launch_site(),
            state: job.state(),
            activity,
            has_task: has_task == Some(true),
            duration: timed.map(|(_, duration)| duration),
        }
    }
}

impl fmt::Display for JobDump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|job| writeln!(f, "{:indent$}{job}", "", indent = 2 * job.depth.min(MAX_INDENT)))
    }
}

impl fmt::Display for JobRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name:?}")?,
            None => f.write_str("a job")?,
        }
        self.dispatcher.iter().try_for_each(|dispatcher| write!(f, " on {dispatcher}"))?;
        write!(f, ": {}", format!("{:?}", self.state).to_lowercase())?;
        match self.activity {
            Some(activity) => write!(f, ", {activity}")?,
            None if self.has_task => f.write_str(", queued or running")?,
            None => {}
        }
        self.duration.iter().try_for_each(|duration| write!(f, " for {duration:.1?}"))?;
        write!(f, " ({})", self.launch_site)
    }
}
