//! Which cleanups run side by side, and which in a row.

use crate::fixtures::timed::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::cell::Cell;
use std::rc::Rc;

/// Cancels `flow` at 10, in the middle of work whose cleanup takes 20, with a hook of 5 after the flow. Returns when
/// the collection ends.
fn cancel(log: &TimedLog, flow: impl Flow<Item = u8, Error: std::fmt::Debug + Send + Sync + 'static>) -> u64 {
    let hook_log = log.clone();
    let hooked = flow.on_completion_async(async move |_| {
        delay(ms(5)).await;
        hook_log.record("hook");
    });
    let work = async |_| {
        let _guard = log.create_guard("work", 20);
        await_cancellation().await
    };
    run_test(async {
        assert!(with_timeout(ms(10), hooked.collect(work)).await.is_err());
        get_millis()
    })
}

fn source(log: &TimedLog, name: &'static str, takes: u64) -> impl Flow<Item = u8, Error = Never> + Clone + use<> {
    log.add_guard(name, takes, flow_of([1]).concat(never_emit()))
}

#[test]
fn the_two_sides_of_a_queue_clean_up_concurrently_and_a_later_hook_waits_for_both() {
    let operators: [fn(LocalBoxFlow<u8>) -> LocalBoxFlow<u8>; 6] = [
        |flow| flow.buffer(2).boxed_local(),
        |flow| flow.buffer(2).conflate().boxed_local(),
        |flow| flow.debounce(ms(1)).boxed_local(),
        |flow| flow.sample(ms(1)).boxed_local(),
        |flow| flow.timeout(ms(99)).catch(|_| never_emit()).boxed_local(),
        |flow| flow.map_latest(async |n| n).boxed_local(),
    ];
    for operator in operators {
        let log = TimedLog::default();
        assert_eq!(cancel(&log, operator(source(&log, "source", 30).boxed_local())), 45);
        log.assert_timed_events(&[(30, "work"), (40, "source"), (45, "hook")]);
    }
}

#[test]
fn sibling_inputs_clean_up_concurrently() {
    let operators: [fn(LocalBoxFlow<u8>, LocalBoxFlow<u8>) -> LocalBoxFlow<u8>; 6] = [
        |a, b| a.merge(b).boxed_local(),
        |a, b| a.zip(b, |a, b| a + b).boxed_local(),
        |a, b| a.combine(b, |a, b| a + b).boxed_local(),
        |a, b| combine_all([a, b], |both| both[0]).boxed_local(),
        |a, b| a.flat_map_merge(2, move |_| b.clone()).boxed_local(),
        |a, b| a.flat_map_latest(move |_| b.clone()).boxed_local(),
    ];
    for operator in operators {
        let log = TimedLog::default();
        let (a, b) = (source(&log, "a", 30).boxed_local(), source(&log, "b", 15).boxed_local());
        assert_eq!(cancel(&log, operator(a, b)), 45);
        log.assert_timed_events(&[(25, "b"), (30, "work"), (40, "a"), (45, "hook")]);
    }
}

#[test]
fn each_inner_flow_takes_the_steps_of_its_cleanup_at_its_own_pace() {
    let log = TimedLog::default();
    let slow = log.add_guard("slow", 15, source(&log, "slow", 15));
    let quick = log.add_guard("quick", 6, source(&log, "quick", 6));
    assert_eq!(cancel(&log, flow_of([slow, quick]).flat_map_merge(2, |inner| inner)), 45);
    log.assert_timed_events(&[(16, "quick"), (22, "quick"), (25, "slow"), (30, "work"), (40, "slow"), (45, "hook")]);
}

#[test]
fn a_merge_of_one_at_a_time_cleans_up_sequentially() {
    let log = TimedLog::default();
    let merged = source(&log, "outer", 30).flat_map_merge(1, |_| source(&log, "inner", 15));
    assert_eq!(cancel(&log, merged), 80);
    log.assert_timed_events(&[(30, "work"), (45, "inner"), (75, "outer"), (80, "hook")]);
}

#[test]
fn a_stop_halts_the_producer_without_waiting_for_the_cleanup_downstream() {
    let operators: [fn(LocalBoxFlow<u8>) -> LocalBoxFlow<u8>; 7] = [
        |flow| flow.buffer(64).boxed_local(),
        |flow| flow.conflate().boxed_local(),
        |flow| flow.merge(never_emit()).boxed_local(),
        |flow| flow.flat_map_merge(2, |n| flow_of([n])).boxed_local(),
        |flow| flow.map_latest(async |n| n).boxed_local(),
        |flow| flow.combine(flow_of([0]), |a, b| a + b).boxed_local(),
        |flow| flow.sample(ms(5)).boxed_local(),
    ];
    for operator in operators {
        let (log, made) = (TimedLog::default(), TimedLog::default());
        let ticking = made.record_values(from_iter(0..).on_each_async(async |_| delay(ms(4)).await));
        assert_eq!(cancel(&log, operator(ticking.boxed_local())), 35);
        assert_eq!(made.get_times(), [4, 8]);
    }
}

#[test]
fn a_cancellation_does_not_interrupt_the_cleanup_that_a_failure_began() {
    let log = TimedLog::default();
    assert_eq!(cancel(&log, source(&log, "sibling", 30).merge(fails_after(5, "broken"))), 40);
    log.assert_timed_events(&[(30, "work"), (35, "sibling"), (40, "hook")]);
}

#[test]
fn no_input_makes_another_value_once_the_downstream_has_stopped() {
    let operators: [fn(LocalBoxFlow<u32>) -> LocalBoxFlow<u32>; 10] = [
        |flow| flow.buffer(64).boxed_local(),
        |flow| flow.clone().merge(flow).boxed_local(),
        |flow| merge([flow.clone(), flow]).boxed_local(),
        |flow| flow.flat_map_merge(16, |n| flow_of([n])).boxed_local(),
        |flow| flow.flat_map_latest(|n| flow_of([n])).boxed_local(),
        |flow| flow.clone().zip(flow, |a, _| a).boxed_local(),
        |flow| flow.clone().combine(flow, |a, _| *a).boxed_local(),
        |flow| flow.debounce(ms(0)).boxed_local(),
        |flow| flow.sample(ms(1)).boxed_local(),
        |flow| flow.timeout(ms(99)).catch(|_| never_emit()).boxed_local(),
    ];
    for (index, operator) in operators.into_iter().enumerate() {
        // The source is ready when the downstream stops: either immediately, or because both have waited as long.
        for wait in [0, 2] {
            let has_stopped = Rc::new(Cell::new(false));
            let seen = has_stopped.clone();
            let source = from_iter(0..99).on_each_async(async move |_| delay(ms(wait / 2)).await);
            let source = source.on_each(move |_| assert!(!seen.get(), "operator {index}, with a wait of {wait}"));
            let stopping = operator(source.concat(never_emit()).boxed_local()).take_while_async(async |_| {
                delay(ms(wait)).await;
                has_stopped.set(true);
                false
            });
            run_test(stopping.drain());
        }
    }
}

#[test]
fn the_sides_that_a_failure_stops_clean_up_concurrently() {
    let log = TimedLog::default();
    let outer = log.add_guard("outer", 20, flow_of([10, 99]).concat(never_emit()));
    let merged = outer.flat_map_merge(2, |wait| log.add_guard("inner", wait - 10, fails_after::<u8>(wait, "broken")));
    assert_eq!(collect_trace(merged, 0), (vec![], 99, Err("broken")));
    log.assert_timed_events(&[(10, "inner"), (30, "outer"), (99, "inner")]);
}
