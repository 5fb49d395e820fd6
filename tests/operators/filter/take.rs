//! An early stop belongs to the operator that asked for it.

use crate::fixtures::sequential::*;
use flowline::prelude::*;
use flowline::test::{CheckExt, run_checked, run_test};
use std::cell::Cell;

#[test]
fn a_limiter_absorbs_only_its_own_stop() {
    let nested = |inner, outer| {
        let pieces = from_iter(1..).flat_map_concat(move |n| from_iter(n * 10..).checked().take(inner));
        run_test(run_checked(pieces.checked().take(outer).concat(flow_of([0])))).0
    };
    assert_eq!(nested(2, 3), [10, 11, 20, 0]);
    assert_eq!(nested(2, 4), [10, 11, 20, 21, 0]);
    assert_eq!(nested(9, 2), [10, 11, 0]);
}

#[test]
fn the_source_is_not_advanced_after_the_stop() {
    let made = Cell::new(0);
    let endless = || from_iter(std::iter::repeat_with(|| made.set(made.get() + 1)));
    run_test(async {
        assert_eq!((endless().take(5).count().await, made.take()), (5, 5));
        assert_eq!((endless().take(5).map_async(return_delayed).count().await, made.take()), (5, 5));
        assert_eq!((endless().take(0).count().await, made.take()), (0, 0));
        assert_eq!((endless().first().await, made.take()), (Some(()), 1));
    });
}

#[test]
fn a_body_does_not_continue_after_the_emit_that_was_its_last() {
    let one = flow(async |mut out| {
        out.emit(1).await;
        unreachable!("downstream has stopped")
    });
    assert_eq!(run_test(run_checked(one.take(1))), (vec![1], Ok::<_, Never>(())));
}

#[test]
fn a_hook_reports_success_only_if_its_upstream_ran_to_the_end() {
    let log = TimedLog::default();
    let around = |count| {
        run_test(flow_of([1, 2]).on_completion(log.create_hook()).take(count).on_completion(log.create_hook()).count())
    };
    around(3);
    log.assert_events("Done@0 Done@0");
    around(2);
    log.assert_events("Cancelled@0 Done@0");
    around(0);
    log.assert_events("Done@0");
    run_test(flow_of([1, 2]).take(2).on_completion(log.create_hook()).take(1).drain());
    log.assert_events("Cancelled@0");
}

#[test]
fn a_limiter_keeps_its_upstream_running_until_the_last_value_is_finished() {
    let log = TimedLog::default();
    let source = flow(async |mut out| {
        futures::join!(out.emit(1), async { log.record(return_delayed("beside").await) });
    });
    run_test(source.take(1).collect(async |_| delay(ms(5)).await));
    log.assert_events("beside@1");
}
