//! Aggregates the times of jobs and the lengths of queues.

use crate::report::{Distribution, QueueReport, Report, Times};
use flow_core::dispatchers::Scheduler;
use flow_core::impl_opaque_debug;
use flow_core::internal::observer::{Activity, JobEvent, Observation, Observer, QueueEvent};
use flow_core::time::Instant;
use hashbrown::HashMap;
use hdrhistogram::Histogram;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

/// A program that names each request's job must not grow the histograms indefinitely.
const MAX_NAMES: usize = 256;
const OTHER_NAMES: &str = "(other)";

/// Measures how long jobs are suspended, queued and running, and how named queues fill, until it is dropped.
///
/// It sees the whole process, or just the test if it is started under `run_test`. Jobs count by their name, or else
/// by the line that launched them. After 256 names, the rest count as `(other)`.
///
/// ```
/// use flowline::{observe::Metrics, prelude::*, test};
/// use std::time::Duration;
///
/// test::run_test(async {
///     let metrics = Metrics::start();
///     let loader = JobContext::from(dispatchers::io()).named("loader");
///     with_context(loader, delay(Duration::from_secs(2))).await;
///     assert_eq!(metrics.report().jobs["loader"].suspended.total, Duration::from_secs(2));
/// });
/// ```
#[must_use = "measuring stops when this is dropped"]
pub struct Metrics {
    totals: Arc<Recorder>,
    observation: Observation,
}

impl Metrics {
    /// Starts to measure, jobs and queues that already exist included.
    pub fn start() -> Self {
        let totals = Arc::new(Recorder::default());
        Self { observation: Observation::start(totals.clone()), totals }
    }

    /// The figures so far. A job's time counts once it has ended; a dump shows those that are in progress.
    pub fn report(&self) -> Report {
        let totals = self.totals.0.lock();
        let now = self.observation.now();
        let mut queues = totals.queues.clone();
        for wait in totals.waits.values() {
            queues.entry(wait.queue).and_modify(|queue| queue.producer_wait += wait.until(now));
        }
        let unnamed = totals.sites.iter().map(|(site, times)| (site.to_string(), times.summary()));
        let (dispatchers, jobs) =
            (totals.dispatchers.summary().collect(), totals.jobs.summary().chain(unnamed).collect());
        drop(totals);
        Report { dispatchers, jobs, queues, scheduler: Scheduler::shared_counters() }
    }
}

impl_opaque_debug!(Metrics);

#[derive(Default)]
struct Recorder(Mutex<Totals>);

#[derive(Default)]
struct Totals {
    dispatchers: ByName,
    jobs: ByName,
    sites: HashMap<&'static Location<'static>, Histograms>,
    queues: BTreeMap<&'static str, QueueReport>,
    /// By the queue's id, for those whose producers are waiting now.
    waits: HashMap<usize, Wait>,
}

impl Observer for Recorder {
    fn on_job(&self, _: Instant, event: &JobEvent<'_>) {
        let Some((activity, time)) = event.left else { return };
        let (mut totals, context) = (self.0.lock(), event.job.context);
        if let Some(dispatcher) = context.dispatcher() {
            totals.dispatchers.get(dispatcher.name()).record(activity, time);
        }
        match context.name() {
            Some(name) => totals.jobs.get(name).record(activity, time),
            None => totals.sites.entry(event.job.site).or_default().record(activity, time),
        }
    }

    fn on_queue(&self, at: Instant, event: &QueueEvent) {
        let mut totals = self.0.lock();
        let waited = totals.waits.remove(&event.id).map_or(Duration::ZERO, |wait| wait.until(at));
        if event.waiting > 0 {
            totals.waits.insert(event.id, Wait { queue: event.name, producers: event.waiting, since: at });
        }
        let queue = totals.queues.entry(event.name).or_insert(QueueReport::UNUSED);
        queue.capacity = queue.capacity.map(|slots| slots.max(event.capacity)).filter(|slots| *slots != usize::MAX);
        queue.high_water = queue.high_water.max(event.queued_count);
        queue.dropped += event.dropped as u64;
        queue.producer_wait += waited;
    }
}

struct Wait {
    queue: &'static str,
    producers: usize,
    since: Instant,
}

impl Wait {
    fn until(&self, end: Instant) -> Duration {
        (end - self.since).saturating_mul(self.producers.try_into().unwrap_or(u32::MAX))
    }
}

#[derive(Default)]
struct ByName(HashMap<String, Histograms>);

impl ByName {
    fn get(&mut self, name: &str) -> &mut Histograms {
        let has_capacity = self.0.len() < MAX_NAMES || self.0.contains_key(name);
        self.0.entry_ref(if has_capacity { name } else { OTHER_NAMES }).or_default()
    }

    fn summary(&self) -> impl Iterator<Item = (String, Times)> {
        self.0.iter().map(|(name, times)| (name.clone(), times.summary()))
    }
}

/// One for each `Activity`.
#[derive(Default)]
struct Histograms([Samples; 3]);

impl Histograms {
    fn record(&mut self, activity: Activity, time: Duration) {
        self.0[activity as usize].record(time);
    }

    fn summary(&self) -> Times {
        let of = |activity: Activity| self.0[activity as usize].summary();
        Times { suspended: of(Activity::Suspended), queued: of(Activity::Queued), running: of(Activity::Running) }
    }
}

/// The histogram rounds, so the total and the maximum are kept separately.
struct Samples {
    nanos: Histogram<u64>,
    total: Duration,
    max: Duration,
}

impl Default for Samples {
    fn default() -> Self {
        let nanos = Histogram::new(2).expect("two significant digits are in range");
        Self { nanos, total: Duration::ZERO, max: Duration::ZERO }
    }
}

impl Samples {
    fn record(&mut self, time: Duration) {
        self.nanos.record(time.as_nanos().min(1 << 61) as u64).expect("the histogram grows to fit");
        self.total = self.total.saturating_add(time);
        self.max = self.max.max(time);
    }

    fn summary(&self) -> Distribution {
        let at = |quantile| Duration::from_nanos(self.nanos.value_at_quantile(quantile)).min(self.max);
        let Self { total, max, .. } = *self;
        Distribution { count: self.nanos.len(), total, p50: at(0.5), p95: at(0.95), p99: at(0.99), max }
    }
}
