//! Application-shaped workloads, defined in `benches/app.md`.

mod graph;
mod list;
mod pipeline;

use benches::harness::{Benchmark, Sample, run_from_args, time_operations};

pub fn mix(value: u64) -> u64 {
    (value ^ (value >> 31)).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

pub fn update_checksum(checksum: u64, value: u64) -> u64 {
    checksum.rotate_left(5).wrapping_add(value)
}

fn main() -> std::process::ExitCode {
    let benchmarks = [graph::list_benchmarks(), list::list_benchmarks(), pipeline::list_benchmarks()];
    run_from_args(&Vec::from_iter(benchmarks.into_iter().flatten()))
}
