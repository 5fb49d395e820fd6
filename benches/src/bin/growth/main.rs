//! How the cost of one operation grows with the number of inputs, subscribers, timers and workers.
//!
//! Prints `case<TAB>size<TAB>ns per op`. Arguments select the cases whose names contain them.

mod inputs;
mod scheduler;
mod subscribers;

use benches::harness::{Sample, collect_samples};
use std::env;
use std::time::{Duration, Instant};

const SIZES: [usize; 4] = [10, 100, 1_000, 10_000];
const RUNS: usize = 5;

fn main() {
    inputs::report();
    subscribers::report();
    scheduler::report();
}

/// Prints the median of several runs. Each returns how many operations it has made.
fn measure(case: &str, size: usize, run: impl Fn() -> usize) {
    if env::args().skip(1).all(|word| case.contains(&word)) {
        let samples = collect_samples(Duration::ZERO, RUNS, || {
            let start = Instant::now();
            let operation_count = run();
            Sample::new(start.elapsed(), operation_count as u64, 0)
        });
        println!("{case}\t{size}\t{:.1}", samples[RUNS / 2].nanos_per_operation);
    }
}
