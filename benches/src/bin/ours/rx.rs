//! The ordered concurrent map, and groups.

use flowline::prelude::*;

use benches::suite::Suite;
use benches::workloads::operators::{CONCURRENCY, mix_async};
use benches::workloads::rx::{VALUES_PER_KEY, mix_after_yields};
use benches::workloads::{add, block_on, mix, step};

pub fn register(suite: &mut Suite) {
    suite
        .workload("map_concurrent")
        .peer("flowline", |n| block_on(from_iter(0..n).map_concurrent(CONCURRENCY, mix_after_yields).fold(0, step)));
    suite
        .workload("map_concurrent_ready")
        .peer("flowline", |n| block_on(from_iter(0..n).map_concurrent(CONCURRENCY, mix_async).fold(0, step)));
    suite.workload("group_by_1k").peer("flowline", group_by);
    suite.workload("group_by_100k").peer("flowline", group_by);
}

fn group_by(n: u64) -> u64 {
    let groups = from_iter(0..n).group_by(move |i| i % (n / VALUES_PER_KEY));
    block_on(groups.flat_map_merge(usize::MAX, |(_, group)| group.map(mix)).fold(0, add))
}
