//! Workloads that spread one step over the pool.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use benches::suite::Suite;
use benches::workloads::channels::grind;
use benches::workloads::{THREADS, add, mix};

static POOL: LazyLock<ThreadPool> = LazyLock::new(|| ThreadPoolBuilder::new().num_threads(THREADS).build().unwrap());

pub fn register(suite: &mut Suite) {
    suite.workload("par_map").peer("rayon", |n| bridged(n, grind));
    suite.workload("par_map_tiny").peer("rayon", |n| bridged(n, mix));
}

fn bridged(n: u64, step: impl Fn(u64) -> u64 + Send + Sync) -> u64 {
    POOL.install(|| (0..n).par_bridge().map(step).reduce(|| 0, add))
}
