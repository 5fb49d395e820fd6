//! Records a timeline of polls, jobs, wake-ups and queue levels.

use crate::record::{Label, Point, Record};
use crate::trace_json;
use flow_core::internal::observer::{Activity, JobEvent, JobInfo, Observation, Observer, QueueEvent};
use flow_core::time::Instant;
use hashbrown::HashMap;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, thread};

const DEFAULT_CAPACITY: usize = 500_000;
/// The end of an arrow lies 1 ns inside its poll.
const MIN_EVENT_INTERVAL: Duration = Duration::from_nanos(4);

/// Records a timeline for [Perfetto](https://ui.perfetto.dev), until it is dropped.
///
/// It has a track per thread with a slice per poll, a slice per job, a counter per named queue, and an arrow from each
/// poll to that of a job which it launched or woke, as across a `flow_on`. It sees the whole process, or just the test
/// if it is started under `run_test`. Events that happen at the same time are shown 4 ns apart, in their order.
///
/// ```
/// use flowline::{observe::Trace, prelude::*};
///
/// let trace = Trace::start();
/// run_blocking(from_iter(0..100).flow_on(dispatchers::io()).named("numbers").count());
///
/// let mut json = Vec::new(); // or a file
/// trace.write_json(&mut json)?;
/// assert!(str::from_utf8(&json).unwrap().contains("numbers"));
/// # std::io::Result::Ok(())
/// ```
#[must_use = "recording stops when this is dropped"]
pub struct Trace {
    recorder: Arc<Recorder>,
    began: Instant,
    observation: Observation,
}

impl Trace {
    /// Starts a recording that keeps the last 500,000 events.
    pub fn start() -> Self {
        Self::with_capacity(DEFAULT_CAPACITY)
    }

    /// Starts a recording that keeps the last `events` events, of about 50 bytes each, and an entry for each live job.
    pub fn with_capacity(events: usize) -> Self {
        let log = Log { capacity: events, records: VecDeque::new(), dropped: 0 };
        let recorder = Arc::new(Recorder(Mutex::new(Timeline {
            log,
            jobs: HashMap::new(),
            polls: HashMap::new(),
            last_timestamp: Instant::ORIGIN,
        })));
        let observation = Observation::start(recorder.clone());
        Self { began: observation.began(), recorder, observation }
    }

    /// How many old events have been evicted. The file records this too.
    pub fn dropped_events(&self) -> u64 {
        self.recorder.0.lock().log.dropped
    }

    /// Writes the recording so far in the Trace Event JSON format. Slices that are still open end at this moment.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_json(&self, out: impl io::Write) -> io::Result<()> {
        let timeline = self.recorder.0.lock();
        let now = self.observation.now().max(timeline.last_timestamp + MIN_EVENT_INTERVAL);
        let open = timeline.jobs.values().flat_map(|job| job.poll_until(now).into_iter().chain([job.span_until(now)]));
        let records: Vec<Record> = timeline.log.records.iter().cloned().chain(open).collect();
        let dropped = timeline.log.dropped;
        drop(timeline);
        trace_json::write(out, self.began, &records, dropped)
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace").field("dropped_events", &self.dropped_events()).finish_non_exhaustive()
    }
}

struct LiveJob {
    label: Arc<Label>,
    first_seen: Instant,
    /// Where the poll that is running began.
    poll: Option<Point>,
    /// Where in another job's poll it was woken.
    woken: Option<Point>,
}

impl LiveJob {
    fn new(job: JobInfo<'_>, first_seen: Instant) -> Self {
        let dispatcher = job.context.dispatcher().map(|dispatcher| dispatcher.name().into());
        let label = Label { name: job.context.name().map(Into::into), dispatcher, site: job.site };
        Self { label: Arc::new(label), first_seen, poll: None, woken: None }
    }

    fn poll_until(&self, ended: Instant) -> Option<Record> {
        self.poll.clone().map(|began| Record::Poll { job: self.label.clone(), began, ended })
    }

    fn span_until(&self, ended: Instant) -> Record {
        Record::JobSpan { job: self.label.clone(), began: self.first_seen, ended }
    }
}

struct Log {
    capacity: usize,
    records: VecDeque<Record>,
    dropped: u64,
}

impl Log {
    fn add(&mut self, record: Option<Record>) {
        let Some(record) = record else { return };
        if self.records.len() < self.capacity {
            return self.records.push_back(record);
        }
        self.dropped += 1;
        if self.records.pop_front().is_some() {
            self.records.push_back(record);
        }
    }
}

struct Recorder(Mutex<Timeline>);

struct Timeline {
    log: Log,
    jobs: HashMap<usize, LiveJob>,
    /// How many polls are open on each thread that has any.
    polls: HashMap<thread::ThreadId, usize>,
    last_timestamp: Instant,
}

impl Timeline {
    /// Separates events that have the same time, as all do between two ticks of a virtual clock. A viewer would nest
    /// their slices, and bind every arrow to one of them.
    fn create_timestamp(&mut self, at: Instant) -> Instant {
        self.last_timestamp = at.max(self.last_timestamp + MIN_EVENT_INTERVAL);
        self.last_timestamp
    }
}

impl Observer for Recorder {
    fn on_job(&self, at: Instant, event: &JobEvent<'_>) {
        let mut timeline = self.0.lock();
        let at = timeline.create_timestamp(at);
        let Timeline { log, jobs, polls, .. } = &mut *timeline;
        let job = jobs.entry(event.job.id).or_insert_with(|| LiveJob::new(event.job, at));
        log.add(job.poll_until(at));
        let poll = job.poll.take();
        if let Some(Point { thread, .. }) = &poll {
            polls.entry(thread.id()).and_replace_entry_with(|_, open| (open > 1).then(|| open - 1));
        }
        let here = || Point { thread: thread::current(), at };
        match event.entered {
            Some(Activity::Suspended) => {}
            Some(Activity::Queued) => job.woken = Some(here()).filter(|here| polls.contains_key(&here.thread.id())),
            Some(Activity::Running) => {
                log.add(job.woken.take().map(|from| Record::Wake { from, to: here() }));
                *polls.entry(job.poll.insert(here()).thread.id()).or_default() += 1;
            }
            None => log.add(jobs.remove(&event.job.id).map(|job| job.span_until(at))),
        }
    }

    fn on_queue(&self, at: Instant, &QueueEvent { name, queued_count, waiting, dropped, .. }: &QueueEvent) {
        let mut timeline = self.0.lock();
        let at = timeline.create_timestamp(at);
        timeline.log.add((dropped == 0).then_some(Record::Level { queue: name, at, queued_count, waiting }));
    }
}
