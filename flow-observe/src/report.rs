//! The figures that `Metrics` reports, and their tables.

use flow_core::SchedulerCounters;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// What [`Metrics`](crate::Metrics) has measured. It displays as tables.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The times of all jobs on each dispatcher, by its name.
    pub dispatchers: BTreeMap<String, Times>,
    /// The times of jobs by their name, or by the `file:line:column` that launched them if they have none.
    pub jobs: BTreeMap<String, Times>,
    /// The queues and shared flows that have a name.
    pub queues: BTreeMap<&'static str, QueueReport>,
    /// The scheduler under `default()` and `io()`, at the time of the report.
    pub scheduler: SchedulerCounters,
}

/// The durations of each activity of some jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// From the end of a poll until the job was woken.
    pub suspended: Distribution,
    /// From a launch or a wake-up until a thread took the job.
    pub queued: Distribution,
    /// One poll.
    pub running: Distribution,
}

/// A set of durations. The percentiles are up to 1% too high, and the rest is exact.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Distribution {
    /// How many there are.
    pub count: u64,
    /// Their sum.
    pub total: Duration,
    /// The median.
    pub p50: Duration,
    /// The 95th percentile.
    pub p95: Duration,
    /// The 99th percentile.
    pub p99: Duration,
    /// The longest.
    pub max: Duration,
}

/// All queues of one name. Each collection of a cold flow has a queue of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueReport {
    /// The capacity of the largest, after fusion, or `None` if there is no limit.
    pub capacity: Option<usize>,
    /// The most values that one of them has held.
    pub high_water: usize,
    /// The values that the overflow policy has dropped.
    pub dropped: u64,
    /// How long producers have waited for capacity, including waits in progress.
    pub producer_wait: Duration,
}

impl QueueReport {
    pub(crate) const UNUSED: Self =
        Self { capacity: Some(0), high_water: 0, dropped: 0, producer_wait: Duration::ZERO };
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_times(f, "dispatcher", &self.dispatchers)?;
        write_times(f, "job", &self.jobs)?;
        write_queues(f, &self.queues)?;
        let SchedulerCounters {
            threads, busy_workers, blocking_threads, queued_cpu_tasks, queued_blocking_tasks, ..
        } = self.scheduler;
        let SchedulerCounters { steals, parks, .. } = self.scheduler;
        write!(f, "scheduler: {threads} threads, {busy_workers} busy workers, {blocking_threads} blocking, ")?;
        write!(f, "{queued_cpu_tasks} + {queued_blocking_tasks} tasks queued, {steals} steals, {parks} parks")
    }
}

fn write_times(f: &mut fmt::Formatter<'_>, heading: &str, rows: &BTreeMap<String, Times>) -> fmt::Result {
    let Some(width) = rows.keys().map(|name| name.chars().count().max(heading.len())).max() else { return Ok(()) };
    writeln!(f, "{heading:width$}  time         count     total       p50       p95       p99       max")?;
    for (name, times) in rows {
        let mut name = name.as_str();
        for (label, time) in [("suspended", times.suspended), ("queued", times.queued), ("running", times.running)] {
            write!(f, "{:width$}  {label:9} {:8}", std::mem::take(&mut name), time.count)?;
            [time.total, time.p50, time.p95, time.p99, time.max]
                .iter()
                .try_for_each(|time| write!(f, " {time:>9.1?}"))?;
            writeln!(f)?;
        }
    }
    writeln!(f)
}

fn write_queues(f: &mut fmt::Formatter<'_>, rows: &BTreeMap<&str, QueueReport>) -> fmt::Result {
    const HEADING: &str = "queue";
    let Some(width) = rows.keys().map(|name| name.chars().count().max(HEADING.len())).max() else { return Ok(()) };
    writeln!(f, "{HEADING:width$}   capacity  high water   dropped  producer wait")?;
    for (name, QueueReport { capacity, high_water, dropped, producer_wait }) in rows {
        let capacity = capacity.map_or_else(|| "unlimited".to_owned(), |slots| slots.to_string());
        writeln!(f, "{name:width$}  {capacity:>9} {high_water:11} {dropped:9} {producer_wait:>14.1?}")?;
    }
    writeln!(f)
}
