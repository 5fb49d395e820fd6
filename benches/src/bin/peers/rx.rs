//! The ordered concurrent map.

use std::future::ready;

use futures::stream::{self, Stream, StreamExt};
use futures_buffered::BufferedStreamExt;

use benches::suite::Suite;
use benches::workloads::operators::{CONCURRENCY, mix_async};
use benches::workloads::rx::mix_after_yields;
use benches::workloads::{block_on, step};

pub fn register(suite: &mut Suite) {
    suite
        .workload("map_concurrent")
        .peer("futures", |n| ordered(stream::iter(0..n).map(mix_after_yields).buffered(CONCURRENCY)))
        .peer("ref:futures-buffered", |n| {
            ordered(stream::iter(0..n).map(mix_after_yields).buffered_ordered(CONCURRENCY))
        });
    suite
        .workload("map_concurrent_ready")
        .peer("futures", |n| ordered(stream::iter(0..n).map(mix_async).buffered(CONCURRENCY)))
        .peer("ref:futures-buffered", |n| ordered(stream::iter(0..n).map(mix_async).buffered_ordered(CONCURRENCY)));
}

fn ordered(results: impl Stream<Item = u64>) -> u64 {
    block_on(results.fold(0, |acc, x| ready(step(acc, x))))
}
