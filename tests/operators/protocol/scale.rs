//! Long pipelines and deep ones.

use flowline::prelude::*;
use std::any::type_name_of_val;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Applies five operators, one of each mechanism, once for each literal.
macro_rules! pipeline {
    ($($n:literal)*) => {
        from_iter(0..9_u32).with_error::<&str>()$(
            .map(|x| x + $n)
            .map_async(async |x| x + $n)
            .transform(async |x: u32, mut out| out.emit(x + $n).await)
            .flat_map_concat(|x| flow_of([x + $n]))
            .retry($n)
        )*
    };
}

/// A type that doubled with each step would take the compiler exponential time.
#[test]
fn the_type_and_the_size_of_a_pipeline_grow_linearly_with_its_length() {
    let (ten, twenty) = (pipeline!(1 1), pipeline!(1 1 1 1));
    assert!(type_name_of_val(&twenty).len() <= 2 * type_name_of_val(&ten).len());
    assert!(size_of_val(&twenty) <= 2 * size_of_val(&ten));
    assert_eq!(run_blocking(twenty.clone().last()), Ok(Some(24)));
}

fn wrapped(times: usize, token: &Arc<()>, wrap: fn(BoxFlow<u32>) -> BoxFlow<u32>) -> BoxFlow<u32> {
    let token = token.clone();
    (0..times).fold(flow_of([0]).on_each(move |_| _ = Arc::strong_count(&token)).boxed(), |flow, _| wrap(flow))
}

const WRAPS: [fn(BoxFlow<u32>) -> BoxFlow<u32>; 4] = [
    |flow| flow.map(|n| n + 1).boxed(),
    |flow| flow.map_async(async |n| n + 1).boxed(),
    |inner| flow(async |mut out| inner.collect(async |n| out.emit(n + 1).await).await).boxed(),
    |inner| defer(|| inner.take(1).map(|n| n + 1)).boxed(),
];

#[test]
fn boxing_a_box_again_adds_nothing() {
    assert_eq!(run_blocking(wrapped(100_000, &Arc::new(()), BoxExt::boxed).clone().to_vec()), [0]);
}

#[test]
fn a_hundred_boxes_nest() {
    for wrap in WRAPS {
        assert_eq!(run_blocking(wrapped(100, &Arc::new(()), wrap).clone().to_vec()), [100]);
    }
}

#[test]
fn whatever_depth_is_not_refused_has_capacity_for_its_values() {
    for wrap in WRAPS {
        let is_accepted = |depth: &usize| {
            let flow = wrapped(*depth, &Arc::new(()), wrap);
            catch_unwind(AssertUnwindSafe(|| run_blocking(flow.drain()))).is_ok()
        };
        assert!(
            !std::iter::successors(Some(100), |depth| Some(depth * 9 / 8)).take(60).all(|depth| is_accepted(&depth))
        );
    }
}

#[test]
fn a_flow_that_is_wrapped_100_000_times_is_refused_and_freed() {
    let uses: [fn(BoxFlow<u32>); 2] = [|flow| run_blocking(flow.drain()), |flow| drop(flow.clone())];
    for (wrap, using) in WRAPS.into_iter().zip(uses.into_iter().cycle()) {
        let token = Arc::new(());
        let flow = wrapped(100_000, &token, wrap);
        let panic = catch_unwind(AssertUnwindSafe(|| using(flow))).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("nested too deeply"));
        assert_eq!(Arc::strong_count(&token), 1);
    }
}

#[test]
#[should_panic = "nested too deeply"]
fn fusing_through_too_many_boxes_is_refused() {
    let _ = wrapped(100_000, &Arc::new(()), |flow| flow.map_err(|never| never).boxed()).buffer(1);
}

#[test]
fn the_documented_fix_joins_100_000_flows() {
    let flows = Vec::from_iter((0..100_000).map(|n| flow_of([n]).boxed()));
    assert_eq!(run_blocking(from_iter(flows).flatten_concat().count()), 100_000);
}
