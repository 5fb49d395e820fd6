//! A running pipeline allocates nothing per item.

mod counting;
mod hot;
mod interop;

use counting::allocations;
use flowline::prelude::*;
use std::ops::Range;
use std::time::Duration;

/// Makes a test of each `name: flow;`, with a downstream that suspends and one that does not.
macro_rules! allocates_nothing_per_item {
    (|$source:ident| $($name:ident: $flow:expr;)+) => {$(
        #[test]
        fn $name() {
            check(|$source| $flow.map(drop).boxed_local());
        }
    )+};
}

const ITEMS: u32 = 10_000;

/// A queue may still grow to its capacity, and a runtime may do a little for each yield of the budget.
const SLACK: usize = 20;

#[track_caller]
fn check(pipeline: fn(flowline::adaptors::FromIter<Range<u32>>) -> LocalBoxFlow<()>) {
    for suspends in [false, true] {
        let consume = async move |()| {
            if suspends {
                yield_now().await;
            }
        };
        let count = |items| allocations(|| run_blocking(pipeline(from_iter(0..items)).collect(consume)));
        let (few, many) = (count(100), count(ITEMS));
        assert!(many <= few + SLACK, "{few} allocations for 100 items, and {many} for {ITEMS}");
    }
}

#[test]
#[should_panic = "allocations for 100 items"]
fn an_allocation_per_item_is_noticed() {
    check(|source| source.map(Box::new).map(|boxed| drop(std::hint::black_box(boxed))).boxed_local());
}

async fn later<T>(value: T) -> T {
    yield_now().await;
    value
}

const HOUR: Duration = Duration::from_secs(3600);

allocates_nothing_per_item! { |source|
    plain_steps: source.map(|n| n / 2).filter(|n| *n > 0).distinct_until_changed().scan(0, u32::max).take(usize::MAX);
    async_steps: source.map_async(later).filter_async(async |n| *n > 0).on_each_async(async |_| ());
    builder: flow(async |mut out| source.collect(async |n| out.emit(later(n).await).await).await);
    transform: source.transform(async |n, mut out| out.emit_all(flow_of([n, n])).await);
    flat_map_concat: source.flat_map_concat(|n| flow(async move |mut out| out.emit(n).await).concat(flow_of([n])));
    nested_terminals: source.map_async(async |n| flow_of([n]).on_completion(|_| ()).first().await);
    caught_errors: source.flat_map_concat(|n| failing(n).catch(|n| flow_of([n])));
    boxes: source.boxed().map(|n| n + 1).boxed();

    buffer: source.buffer(8);
    conflate: source.map_async(later).conflate();
    merge_many: merge([source.clone(), source.clone(), source]);
    merge_two: source.clone().merge(source.map_async(later));
    flat_map_merge: source.flat_map_merge(4, |n| flow_of([n]).map_async(later));
    flat_map_latest: source.flat_map_latest(|n| flow_of([n]).map_async(later));
    zip: source.clone().zip(source, |a, b| a + b);
    combine: source.clone().map_async(later).combine(source, |a, b| a + b);
    debounce: source.map_async(later).debounce(HOUR);
    sample: source.map_async(later).sample(HOUR);
    timeout: source.map_async(later).timeout(HOUR).catch(|_| empty());
    flow_on: source.flow_on(dispatchers::default());
    channel: channel_flow(async |sender| source.collect(async |n| sender.send(n).await.unwrap()).await);
}

mod rx;
