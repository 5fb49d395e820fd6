//! What each operator makes of 1, 2, 2, 3, 4, when that completes and when it then fails.
//!
//! Each runs through the checker, with a source and a downstream that suspend and that do not.

use crate::fixtures::sequential::*;
use flowline::prelude::*;
use flowline::test::{run_checked, run_test};
use std::fmt::Debug;

type Collected<T> = (Vec<T>, Result<(), &'static str>);

#[track_caller]
fn check<T: PartialEq + Debug>(operator: fn(Source) -> BoxFlow<T, &'static str>, expected: [Collected<T>; 2]) {
    for (end, expected) in [Ok(()), FAILURE].into_iter().zip(expected) {
        for source in create_sources(&[1, 2, 2, 3, 4], end) {
            assert_eq!(run_test(run_checked(operator(source))), expected, "when the source ends with {end:?}");
        }
    }
}

/// A line gives the values if the source completes, and a failure of the source follows the same values. `else` gives
/// other values and another ending for that case. `then` gives an ending that comes before the source's own.
macro_rules! operators {
    (|$source:ident| $(
        $name:ident: $flow:expr => $values:tt $(then $both:expr)? $(, else $other:tt then $end:expr)?;
    )+) => {$(
        #[test]
        fn $name() {
            check(|$source| $flow.with_error().boxed(), operators!(@ $values $(then $both)? $(else $other $end)?));
        }
    )+};
    (@ $values:tt) => { operators!(@ $values else $values FAILURE) };
    (@ $values:tt else $other:tt $end:expr) => { [(vec!$values, Ok(())), (vec!$other, $end)] };
    (@ $values:tt then $end:expr) => { [(vec!$values, $end), (vec!$values, $end)] };
}

fn below_3(n: u32) -> Result<u32, &'static str> {
    if n < 3 { Ok(n) } else { Err("large") }
}

const LARGE: Result<(), &str> = Err("large");

async fn twice(n: u32, mut out: Emitter<u32>) {
    out.emit(n).await;
    out.emit(return_delayed(n * 10).await).await;
}

async fn emit_below_3(n: u32, mut out: Emitter<u32>) -> Result<(), &'static str> {
    out.emit(n).await;
    below_3(n).map(drop)
}

async fn emit_until_3(n: u32, mut out: Emitter<u32>) -> bool {
    out.emit(n).await;
    n < 3
}

operators! { |source|
    builder: flow(async |mut out| source.collect(async |n| out.emit(n + 1).await).await) => [2, 3, 3, 4, 5];
    emit_all: try_flow(async |mut out| out.emit_all(source).await) => [1, 2, 2, 3, 4];
    deferred: defer(|| source) => [1, 2, 2, 3, 4];
    either_left: Either::<_, BoxFlow<u32>>::Left(source) => [1, 2, 2, 3, 4];
    either_right: Either::<BoxFlow<u32>, _>::Right(source) => [1, 2, 2, 3, 4];
    future: defer(|| from_future(source.count())).flatten_results() => [5], else [] then FAILURE;
    no_values: source.flat_map_concat(|_| empty::<u32>()) => [];
    failure: source.flat_map_concat(|_| failing::<u32, _>("large")) => [] then LARGE;
    one_shot_box: defer(|| source.boxed_once()) => [1, 2, 2, 3, 4];

    map: source.map(|n| n * 10) => [10, 20, 20, 30, 40];
    map_async: source.map_async(async |n| return_delayed(n * 10).await) => [10, 20, 20, 30, 40];
    map_async_that_is_ready: source.map_async(async |n| n * 10) => [10, 20, 20, 30, 40];
    try_map: source.try_map(below_3) => [1, 2, 2] then LARGE;
    try_map_async: source.try_map_async(|n| return_delayed(below_3(n))) => [1, 2, 2] then LARGE;
    transform: source.transform(twice) => [1, 10, 2, 20, 2, 20, 3, 30, 4, 40];
    transform_that_fails: source.transform(emit_below_3) => [1, 2, 2, 3] then LARGE;
    try_transform: source.try_transform(emit_below_3) => [1, 2, 2, 3] then LARGE;
    on_each: source.on_each(|n| assert_ne!(*n, 0)) => [1, 2, 2, 3, 4];
    try_on_each: source.try_on_each(|n| below_3(*n).map(drop)) => [1, 2, 2] then LARGE;
    on_each_async: source.on_each_async(async |_| return_delayed(()).await) => [1, 2, 2, 3, 4];
    try_on_each_async: source.try_on_each_async(async |n| below_3(*return_delayed(n).await).map(drop)) => [1, 2, 2] then LARGE;
    with_index: source.with_index() => [(0, 1), (1, 2), (2, 2), (3, 3), (4, 4)];
    scan: source.scan(10, |sum, n| sum + n) => [10, 11, 13, 15, 18, 22];
    running_reduce: source.running_reduce(|sum, n| sum + n) => [1, 3, 5, 8, 12];
    chunked: source.chunked(3) => [vec![1, 2, 2], vec![3, 4]], else [vec![1, 2, 2]] then FAILURE;
    chunked_evenly: source.chunked(5) => [vec![1, 2, 2, 3, 4]];
    chunked_hugely: source.chunked(usize::MAX) => [vec![1, 2, 2, 3, 4]], else [] then FAILURE;

    filter: source.filter(|n| n % 2 == 0) => [2, 2, 4];
    filter_async: source.filter_async(async |n| return_delayed(n).await % 2 == 1) => [1, 3];
    try_filter: source.try_filter(|n| below_3(*n).map(|n| n > 1)) => [2, 2] then LARGE;
    filter_map: source.filter_map(|n| n.checked_sub(3)) => [0, 1];
    try_filter_map: source.try_filter_map(|n| below_3(n).map(|n| n.checked_sub(2))) => [0, 0] then LARGE;
    filter_map_async: source.filter_map_async(async |n| return_delayed(n).await.checked_sub(3)) => [0, 1];
    distinct_until_changed: source.distinct_until_changed() => [1, 2, 3, 4];
    distinct_until_changed_with: source.distinct_until_changed_with(|last, n| n - last < 2) => [1, 3];
    distinct_until_changed_by: source.distinct_until_changed_by(|n| n / 2) => [1, 2, 4];

    take: source.take(2) => [1, 2] then Ok(());
    take_none: source.take(0) => [] then Ok(());
    take_all: source.take(5) => [1, 2, 2, 3, 4] then Ok(());
    take_more: source.take(6) => [1, 2, 2, 3, 4];
    take_while: source.take_while(|n| *n < 3) => [1, 2, 2] then Ok(());
    take_while_async: source.take_while_async(async |n| *return_delayed(n).await < 3) => [1, 2, 2] then Ok(());
    transform_while: source.transform_while(emit_until_3) => [1, 2, 2, 3] then Ok(());
    try_transform_while: source.try_transform_while(async |n, out| Ok(emit_until_3(n, out).await))
        => [1, 2, 2, 3] then Ok(());
    try_transform_while_that_fails: source.try_transform_while(async |n, out| emit_below_3(n, out).await.map(|()| true))
        => [1, 2, 2, 3] then LARGE;
    drop_first: source.drop(2) => [2, 3, 4];
    drop_more: source.drop(6) => [];
    drop_while: source.drop_while(|n| n % 2 == 1) => [2, 2, 3, 4];

    concat: source.clone().concat(source.take(1)) => [1, 2, 2, 3, 4, 1], else [1, 2, 2, 3, 4] then FAILURE;
    flat_map_concat: source.flat_map_concat(|n| from_iter(2..=n).map_async(return_delayed)) => [2, 2, 2, 3, 2, 3, 4];
    flatten_concat: flow_of([3, 4]).map(move |n| source.clone().drop(n)).flatten_concat()
        => [3, 4, 4], else [3, 4] then FAILURE;

    on_start: source.on_start(|out| twice(7, out)) => [7, 70, 1, 2, 2, 3, 4];
    on_start_that_fails: source.on_start(|out| emit_below_3(7, out)) => [7] then LARGE;
    on_empty: source.drop(5).on_empty(|out| twice(7, out)) => [7, 70], else [] then FAILURE;
    on_empty_with_values: source.on_empty(|out| twice(7, out)) => [1, 2, 2, 3, 4];
    on_completion: source.on_completion(|ending| assert_ne!(*ending, Ending::Cancelled)) => [1, 2, 2, 3, 4];
    on_completion_async: source.on_completion_async(async |_| return_delayed(()).await) => [1, 2, 2, 3, 4];

    catch: source.drop(4).catch(|_| flow_of([0]).map_async(return_delayed)) => [4], else [4, 0] then Ok(());
    catch_that_fails: source.drop(4).catch(|_| failing("large")) => [4], else [4] then LARGE;
    retry: source.drop(4).retry(2) => [4], else [4, 4, 4] then FAILURE;
    retry_never: source.drop(4).retry(0) => [4];
    retry_when: source.drop(4).retry_when(async |_, attempt| return_delayed(attempt < 1).await) => [4], else [4, 4] then FAILURE;
    retry_with: source.drop(4).retry_with(|_, n| flow(move |out| emit_below_3(n as u32 + 2, out)))
        => [4], else [4, 2, 4, 3] then LARGE;
    map_err: source.map_err(|_| "large") => [1, 2, 2, 3, 4], else [1, 2, 2, 3, 4] then LARGE;
    err_into: source.err_into::<String>().map_err(|error| &*error.leak()) => [1, 2, 2, 3, 4];
    into_results: source.drop(4).into_results() => [Ok(4)], else [Ok(4), Err("failure")] then Ok(());
    flatten_results: source.map(below_3).flatten_results() => [1, 2, 2] then LARGE;
}

#[test]
#[should_panic = "needs a size of at least 1"]
fn chunks_of_nothing_are_refused() {
    let _ = empty::<u8>().chunked(0);
}

#[test]
fn a_clone_starts_from_the_state_that_its_closures_had() {
    let (mut plain, mut awaited) = (0, 0);
    let count_plain = move |_| (plain += 1, plain).1;
    let count_awaited = async move |n: u32| (awaited += n, return_delayed(awaited).await).1;
    let counted = flow_of([(); 3]).map(count_plain).map_async(count_awaited).distinct_until_changed().take(3);
    assert_eq!(run_test(run_checked(counted)), (vec![1, 3, 6], Ok(())));
}

#[test]
fn upstream_waits_until_downstream_has_finished_with_a_value() {
    let log = TimedLog::default();
    let made = from_iter(1..=2).on_each(|n| log.record(format!("made{n}")));
    run_test(made.transform(twice).collect(async |n| log.record(return_delayed(n).await)));
    log.assert_events("made1@0 1@1 10@3 made2@3 2@4 20@6");
}
