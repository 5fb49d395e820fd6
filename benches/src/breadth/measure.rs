//! Runs both sides of a case under each load, and prints their costs.

use crate::breadth::{Digest, Load};
use crate::harness::{Sample, collect_samples};
use flowline::prelude::*;
use futures::future::BoxFuture;
use std::env;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};

const SHORT: u64 = 3;
const LONG: u64 = 1_000_000;
/// A sample of a short flow repeats it until it has had this many items.
const SAMPLE_ITEMS: u64 = 6_000;
const SAMPLING_TIME: Duration = Duration::from_millis(5);
const MIN_SAMPLES: usize = 2;

static TOKIO: LazyLock<Runtime> = LazyLock::new(|| Builder::new_multi_thread().enable_time().build().unwrap());

type Sampling = BoxFuture<'static, Sample>;
pub(crate) type Run = Box<dyn Fn(Load) -> Sampling>;

/// One sample, timed inside the task.
pub(crate) fn timed<F>(load: Load, round: impl Fn() -> F + Send + 'static) -> Sampling
where
    F: Future<Output: Digest> + Send,
{
    let rounds = SAMPLE_ITEMS.div_ceil(load.items);
    Box::pin(async move {
        let (start, mut checksum) = (Instant::now(), 0);
        for _ in 0..rounds {
            checksum = std::hint::black_box(round().await.digest());
        }
        Sample::new(start.elapsed(), rounds * load.items, checksum)
    })
}

fn on_tokio(sampling: Sampling) -> Sample {
    futures::executor::block_on(TOKIO.spawn(sampling)).unwrap()
}

fn on_our_scheduler(sampling: Sampling) -> Sample {
    run_blocking(with_context(dispatchers::default(), sampling))
}

/// Our spelling of something, and its baseline.
pub struct Case {
    pub(crate) name: &'static str,
    pub(crate) ours: Run,
    pub(crate) baseline: Run,
    pub(crate) has_every_load: bool,
    pub(crate) is_exact: bool,
}

impl Case {
    pub(crate) fn new(name: &'static str, ours: Run, baseline: Run) -> Self {
        Self { name, ours, baseline, has_every_load: true, is_exact: true }
    }

    /// Says that a task heeds all of its [`Load`], as it does through `drain` and `drain_stream`.
    pub fn with_every_load(&mut self) -> &mut Self {
        self.has_every_load = true;
        self
    }

    /// Says that the values depend on timing, so that the checksums may differ.
    pub fn inexact(&mut self) -> &mut Self {
        self.is_exact = false;
        self
    }

    pub(crate) fn report(&self, item: &str) {
        let long = env::var("LONG").map_or(LONG, |items| items.parse().expect("LONG is a number of items"));
        let ways = [(false, false), (false, true), (true, false), (true, true)];
        for &(is_boxed, suspends) in if self.has_every_load { &ways[..] } else { &ways[..1] } {
            for (length, items) in [("short", SHORT), ("long", long)] {
                let form = if is_boxed { "boxed" } else { "static" };
                let downstream = if suspends { "suspending" } else { "prompt" };
                let labels = [self.name, item, form, downstream, length];
                if env::args().skip(1).all(|word| word.split(',').any(|choice| labels.contains(&choice))) {
                    self.compare(&labels.join("\t"), Load { items, is_boxed, suspends });
                }
            }
        }
    }

    fn compare(&self, labels: &str, load: Load) {
        let find_fastest = |run_in: fn(Sampling) -> Sample, run: &Run| {
            let fastest = collect_samples(SAMPLING_TIME, MIN_SAMPLES, || run_in(run(load)))[0];
            (fastest.nanos_per_operation, fastest.checksum)
        };
        let (baseline, expected) = find_fastest(on_tokio, &self.baseline);
        for (executor, run_in) in [("flowline", on_our_scheduler as fn(_) -> _), ("tokio", on_tokio)] {
            let (ours, checksum) = find_fastest(run_in, &self.ours);
            assert!(!self.is_exact || checksum == expected, "the two sides disagree: {labels}\t{executor}");
            println!("{:.2}\t{ours:.2}\t{baseline:.2}\t{labels}\t{executor}", ours / baseline);
        }
    }
}
