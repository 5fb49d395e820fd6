//! How the programs `ours` and `peers` register their implementations of the micro-benchmarks.

use crate::harness::{Benchmark, Sample, run_from_args, time_operations};
use crate::workloads::DEFINITIONS;
use std::process::ExitCode;
use std::time::Duration;

/// The measured time and the checksum of one run.
pub type Timing = (Duration, u64);

/// What `benches/README.md` fixes about a workload.
pub struct Definition {
    name: &'static str,
    ops: u64,
    checksum: u64,
    footprint: bool,
}

impl Definition {
    pub const fn new(name: &'static str, ops: u64, checksum: u64) -> Self {
        Self { name, ops, checksum, footprint: false }
    }

    /// Skips the warm-up and also reports the peak memory of the first run.
    pub const fn with_footprint(self) -> Self {
        Self { footprint: true, ..self }
    }
}

#[derive(Default)]
pub struct Suite(Vec<Benchmark>);

pub struct Workload<'a> {
    definition: &'static Definition,
    suite: &'a mut Suite,
}

impl Suite {
    pub fn workload(&mut self, name: &str) -> Workload<'_> {
        let definition = DEFINITIONS.iter().find(|definition| definition.name == name);
        Workload { definition: definition.unwrap_or_else(|| panic!("no workload is defined as {name:?}")), suite: self }
    }

    pub fn run_from_args(&self) -> ExitCode {
        run_from_args(&self.0)
    }
}

impl Workload<'_> {
    /// Adds a peer that is timed from call to return.
    pub fn peer(&mut self, name: &'static str, run: fn(u64) -> u64) -> &mut Self {
        self.add_peer(name, move |size| time_operations(size as u64, run))
    }

    /// Adds a peer that reports which part of its run counts.
    pub fn self_timed(&mut self, name: &'static str, run: fn(u64) -> Timing) -> &mut Self {
        self.add_peer(name, move |size| {
            let (duration, checksum) = run(size as u64);
            Sample::new(duration, size as u64, checksum)
        })
    }

    fn add_peer(&mut self, peer: &'static str, run: impl Fn(usize) -> Sample + 'static) -> &mut Self {
        let Definition { name, ops, checksum, footprint } = *self.definition;
        let benchmark = self.suite.0.push_mut(Benchmark::new(name, peer, ops as usize, run));
        (benchmark.expected_checksum, benchmark.has_footprint) = (Some(checksum), footprint);
        self
    }
}
