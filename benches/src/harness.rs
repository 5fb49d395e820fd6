//! Timing and reporting.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const WARM_UP_TIME: Duration = Duration::from_millis(100);
const MEASUREMENT_TIME: Duration = Duration::from_millis(300);
const MIN_SAMPLE_COUNT: usize = 5;
const FOOTPRINT_SAMPLE_COUNT: usize = 3;

/// The result of one run of a workload.
#[derive(Clone, Copy)]
pub struct Sample {
    pub nanos_per_operation: f64,
    pub checksum: u64,
}

impl Sample {
    pub fn new(duration: Duration, operation_count: u64, checksum: u64) -> Self {
        Self { nanos_per_operation: duration.as_nanos() as f64 / operation_count as f64, checksum }
    }
}

/// Times `run`, which performs `operation_count` operations and returns their checksum.
pub fn time_operations(operation_count: u64, run: impl FnOnce(u64) -> u64) -> Sample {
    let start = Instant::now();
    let checksum = run(black_box(operation_count));
    Sample::new(start.elapsed(), operation_count, checksum)
}

/// Calls `run` at least `min_count` times and for at least `min_duration`. The fastest sample is first.
pub fn collect_samples(min_duration: Duration, min_count: usize, run: impl Fn() -> Sample) -> Vec<Sample> {
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < min_count || start.elapsed() < min_duration {
        samples.push(run());
    }
    samples.sort_by(|a, b| a.nanos_per_operation.total_cmp(&b.nanos_per_operation));
    samples
}

/// One library's implementation of a workload.
pub struct Benchmark {
    workload: &'static str,
    peer: &'static str,
    /// The parameter of `run`, before scaling.
    size: usize,
    run: Box<dyn Fn(usize) -> Sample>,
    /// That of the unscaled size.
    pub expected_checksum: Option<u64>,
    /// Skips the warm-up, and also reports the peak memory of the first run.
    pub has_footprint: bool,
}

impl Benchmark {
    pub fn new(
        workload: &'static str,
        peer: &'static str,
        size: usize,
        run: impl Fn(usize) -> Sample + 'static,
    ) -> Self {
        Self { workload, peer, size, run: Box::new(run), expected_checksum: None, has_footprint: false }
    }

    fn measure(&self, scale: f64) {
        let Self { workload, peer, .. } = self;
        let size = (self.size as f64 * scale).ceil();
        let run = || (self.run)(black_box(size as usize));
        let (samples, footprint) = if self.has_footprint {
            let (before, peak) = (read_status_bytes("VmRSS:"), std::cell::OnceCell::new());
            let run = || (run(), peak.get_or_init(|| read_status_bytes("VmHWM:"))).0;
            let samples = collect_samples(Duration::ZERO, FOOTPRINT_SAMPLE_COUNT, run);
            (samples, peak.into_inner().flatten().zip(before).map(|(peak, before)| peak - before))
        } else {
            collect_samples(WARM_UP_TIME, 1, run);
            (collect_samples(MEASUREMENT_TIME, MIN_SAMPLE_COUNT, run), None)
        };
        let Sample { nanos_per_operation, checksum } = samples[samples.len() / 2];
        assert!(samples.iter().all(|sample| sample.checksum == checksum), "the checksum differs between runs");
        println!("{workload}\t{peer}\t{nanos_per_operation:.2}\t{checksum:016x}");
        if let Some(bytes) = footprint {
            println!("{workload}_rss\t{peer}\t{:.2}\t{checksum:016x}", bytes as f64 / size);
        }
        if let Some(expected) = self.expected_checksum.filter(|_| scale == 1.0) {
            assert!(checksum == expected, "{workload}: {peer} should have the checksum {expected:016x}");
        }
    }
}

/// Without arguments, lists every `workload<TAB>peer` pair. Given one pair and an optional scale, measures that.
pub fn run_from_args(benchmarks: &[Benchmark]) -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments.is_empty() {
        benchmarks.iter().for_each(|Benchmark { workload, peer, .. }| println!("{workload}\t{peer}"));
    } else if let [workload, peer, rest @ ..] = &arguments[..]
        && let Some(benchmark) = benchmarks.iter().find(|other| other.workload == workload && other.peer == peer)
        && let Ok(scale) = rest.first().map_or(Ok(1.0), |scale| scale.parse())
    {
        benchmark.measure(scale);
    } else {
        eprintln!("arguments: [WORKLOAD PEER [SCALE]]; without any, lists the valid pairs");
        return ExitCode::from(2);
    }
    ExitCode::SUCCESS
}

/// A memory figure of this process; `None` anywhere but on Linux.
fn read_status_bytes(field: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
