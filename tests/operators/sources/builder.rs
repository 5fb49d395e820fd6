//! However an emitter is used, each value reaches its own collector, or the misuse fails immediately.

use crate::fixtures::sequential::*;
use flowline::prelude::*;
use flowline::test::{now, run_checked, run_test};
use futures::stream::{FuturesUnordered, StreamExt};
use futures::{FutureExt, poll};
use std::cell::Cell;

#[test]
fn an_inner_flow_may_await_the_emit_of_an_outer_one() {
    let outer = flow(async |mut outer| {
        let inner = flow(async |mut inner| {
            outer.emit("a").await;
            inner.emit(1).await;
            futures::join!(inner.emit(2), outer.emit("b"));
            futures::join!(outer.emit_all(flow_of(["c", "d"])), inner.emit(3));
        });
        assert_eq!(inner.map_async(return_delayed).to_vec().await, [1, 2, 3]);
        outer.emit("e").await;
    });
    assert_eq!(run_test(run_checked(outer)), (vec!["a", "b", "c", "d", "e"], Ok(())));
}

#[test]
fn an_emit_under_a_waker_of_its_own_is_woken() {
    let three = flow(async |mut out| {
        for n in 0..3 {
            FuturesUnordered::from_iter([out.emit(n)]).next().await;
        }
    });
    assert_eq!(run_test(run_checked(three)), (vec![0, 1, 2], Ok(())));
}

#[test]
fn a_body_is_polled_while_downstream_is_pending_and_a_dropped_emit_retracts_nothing() {
    let log = TimedLog::default();
    let timing_out = flow(async |mut out| {
        assert_eq!(with_timeout(ms(2), out.emit(1)).await, Err(Elapsed));
        assert_eq!(now(), ms(2));
        assert_eq!(with_timeout(ms(2), out.emit(2)).await, Err(Elapsed));
        out.emit_all(flow_of([3])).await;
    });
    run_test(timing_out.collect(async |n| log.record(delay(ms(10)).map(|()| n).await)));
    log.assert_events("1@10 3@20");
}

#[test]
fn a_value_that_is_stored_as_the_body_ends_is_delivered() {
    let hasty = flow(async |mut out| assert!(poll!(out.emit(1)).is_pending()));
    assert_eq!(run_test(run_checked(hasty)), (vec![1], Ok(())));
}

#[test]
fn a_value_that_is_stored_as_the_body_panics_is_dropped() {
    let value = std::rc::Rc::new(());
    let panicking = flow(async |mut out| {
        assert!(poll!(out.emit(value.clone())).is_ready(), "stored");
    });
    assert_eq!(crate::support::get_panic_message(|| run_test(panicking.to_vec())), "stored");
    assert_eq!(std::rc::Rc::strong_count(&value), 1);
}

#[test]
fn forgetting_an_emit_loses_no_other_value() {
    let forgetful = flow(async |mut out| {
        let mut parked = out.emit(1);
        assert!(poll!(&mut parked).is_pending());
        let _ = std::mem::ManuallyDrop::new(parked);
        out.emit(2).await;
    });
    assert_eq!(run_test(run_checked(forgetful)), (vec![1, 2], Ok(())));
}

#[test]
fn downstream_runs_outside_the_task_locals_of_the_body() {
    tokio::task_local!(static INSIDE: ());
    let scoped = flow(async |mut out| INSIDE.scope((), out.emit(())).await);
    assert_eq!(run_test(scoped.map(|()| INSIDE.try_with(|()| ()).is_ok()).to_vec()), [false]);
}

#[test]
fn an_emitter_in_another_job_fails_and_names_the_fix() {
    let moved = flow(async |mut out| {
        let error = supervisor_scope(async |scope| scope.spawn(async move { out.emit(1).await }).await).await;
        assert!(error.unwrap().unwrap_err().to_string().contains("use `channel_flow`"));
    });
    assert_eq!(run_test(moved.count()), 0);
}

#[test]
#[should_panic = "use `channel_flow`"]
fn an_emitter_that_has_outlived_its_flow_does_not_reach_another() {
    let kept = Cell::new(None);
    run_test(flow(async |out: Emitter<String>| kept.set(Some(out))).drain());
    run_test(flow(async |_: Emitter<u8>| kept.take().unwrap().emit(String::new()).await).drain());
}

#[test]
#[should_panic = "use `channel_flow`"]
fn the_emitter_of_an_earlier_call_has_stopped_working() {
    let mut earlier: Option<Emitter<u8>> = None;
    let late = flow_of([1, 2]).transform(async |n, out| {
        if let Some(mut earlier) = earlier.replace(out) {
            earlier.emit(n).await;
        }
    });
    run_test(late.drain());
}

#[test]
fn a_body_may_block_on_another_flow() {
    let outer = flow(async |mut out| {
        let inner = futures::executor::block_on(flow(async |mut out| out.emit(1).await).to_vec());
        out.emit(inner).await;
    });
    assert_eq!(run_test(outer.to_vec()), [[1]]);
}
