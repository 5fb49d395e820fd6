//! Pipelines whose sides run concurrently on one thread.

use std::cell::Cell;
use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;
use std::task::Poll;

use flowline::prelude::*;
use futures_lite::future::yield_now;
use futures_lite::stream::{self, StreamExt};

use benches::suite::Suite;
use benches::workloads::operators::*;
use benches::workloads::{CAPACITY, add, block_on, channels, mix, step, yielding};

pub fn register(suite: &mut Suite) {
    register!(suite: flat_map_merge, flat_map_latest, zip, combine, merge, debounce);
    suite.workload("buffer").peer("flowline", filled_buffer).peer("ref:flowline-never-full", |n| block_on(buffer(n)));
}

async fn buffer(n: u64) -> u64 {
    let (mut acc, mut pace) = (0, channels::Pace::<true>::default());
    let consume = async |x| {
        acc = step(acc, x);
        if pace.is_due(1) {
            yield_now().await;
        }
    };
    from_iter(0..n).map(mix).buffer(CAPACITY).collect(consume).await;
    acc
}

/// In `buffer` the queue stays empty, since it polls a consumer that has yielded again before it takes the next value.
/// This consumer continues only in the next poll of the task, so each item passes through the queue.
fn filled_buffer(n: u64) -> u64 {
    let (mut acc, mut pace, has_yielded) = (0, channels::Pace::<true>::default(), Cell::new(false));
    let consume = async |x| {
        acc = step(acc, x);
        if pace.is_due(1) {
            has_yielded.set(true);
            yield_now().await;
            poll_fn(|_| if has_yielded.get() { Poll::Pending } else { Poll::Ready(()) }).await;
        }
    };
    {
        let mut collecting = pin!(from_iter(0..n).map(mix).buffer(CAPACITY).collect(consume));
        block_on(poll_fn(|cx| {
            has_yielded.set(false);
            collecting.as_mut().poll(cx)
        }));
    }
    acc
}

async fn flat_map_merge(n: u64) -> u64 {
    let (outer, inner) = pieces(n, 100);
    from_iter(outer).flat_map_merge(CONCURRENCY, |i| from_stream(yielding(inner(i), 10))).map(mix).fold(0, add).await
}

async fn flat_map_latest(n: u64) -> u64 {
    let inner = |i| from_stream(stream::iter([mix(i)]).chain(stream::pending()));
    from_iter(0..n).flat_map_latest(inner).take(n as usize).fold(0, step).await
}

async fn zip(n: u64) -> u64 {
    from_iter(0..n).zip(from_iter(black_box(n..2 * n)), |a, b| pair((a, b))).fold(0, step).await
}

async fn combine(n: u64) -> u64 {
    let input = |range| from_stream(yielding(range, 1));
    input(0..n / 2).combine(input(n / 2..n), |a, b| pair((*a, *b))).fold(0, |_, last| black_box(last)).await
}

async fn merge(n: u64) -> u64 {
    flowline::merge(quarters(n).map(from_iter)).map(mix).fold(0, add).await
}

async fn debounce(n: u64) -> u64 {
    from_stream(yielding(0..n, 1)).map(mix).debounce(QUIET_PERIOD).fold(0, step).await
}
