//! Whoever stops a flow awaits its cleanup, in the order in which Kotlin unwinds.

use crate::fixtures::sequential::*;
use flowline::prelude::*;
use flowline::test::run_test;

fn with_async_hook(source: Source, log: &TimedLog, name: &'static str) -> Source {
    let log = log.clone();
    let hook = async move |ending: &Ending<&'static str>| {
        delay(ms(10)).await;
        log.record(format!("{name}:{ending:?}"));
    };
    source.on_completion_async(hook).boxed()
}

/// Collects `flow` for at most `limit` ms.
fn run_for(limit: u64, log: &TimedLog, flow: impl Flow) {
    run_test(async {
        let _ = with_timeout(ms(limit), flow.drain()).await;
        log.record("over");
    });
}

#[test]
fn the_work_on_a_value_cleans_up_before_the_source_and_then_the_hooks_from_the_source_down() {
    let log = TimedLog::default();
    let hooked = with_async_hook(with_async_hook(log.create_source("source", Ok(())), &log, "near"), &log, "far");
    let inner = hooked.flat_map_concat(|_| log.create_source("inner", Ok(())));
    let transformed = inner.transform(async |n, mut out| {
        let _guard = log.create_guard("transform", 10);
        out.emit(n).await;
    });
    let mapped = transformed.map_async(async |_: u32| {
        let _guard = log.create_guard("map", 10);
        delay(ms(99)).await;
    });
    run_for(5, &log, mapped);
    log.assert_events("map@15 transform@25 inner@35 source@45 near:Cancelled@55 far:Cancelled@65 over@65");
}

#[test]
fn everything_stops_immediately_and_then_cleans_up() {
    let log = TimedLog::default();
    let ticking = flow(async |mut out| {
        let tick = async {
            loop {
                delay(ms(2)).await;
                log.record("tick");
            }
        };
        futures::join!(out.emit(()), tick);
    });
    let stuck = ticking.map_async(async |()| {
        let _guard = log.create_guard("map", 10);
        delay(ms(99)).await;
    });
    run_for(5, &log, stuck);
    log.assert_events("tick@2 tick@4 map@15 over@15");
}

#[test]
fn what_follows_a_stop_waits_for_its_cleanup() {
    let log = TimedLog::default();
    let both = log.create_source("first", Ok(())).take(1).concat(log.create_source("second", Ok(())));
    run_for(99, &log, both.on_each(|n| log.record(n)));
    log.assert_events("1@0 first@10 1@10 2@10 second@20 over@20");
}

#[test]
fn a_terminal_that_stops_early_awaits_the_cleanup() {
    let log = TimedLog::default();
    run_test(async {
        assert_eq!(log.create_source("closed", FAILURE).first().await, Ok(Some(1)));
        log.record("returned");
    });
    log.assert_events("closed@10 returned@10");
}

#[test]
fn an_output_waits_for_the_cleanup_of_its_call() {
    let log = TimedLog::default();
    let at_once = async |n| (log.create_guard("call", 10), n).1;
    let suspending = async |n| (log.create_guard("call", 10), return_delayed(n).await).1;
    run_for(99, &log, flow_of([1, 2]).map_async(at_once).on_each(|n| log.record(n)));
    log.assert_events("call@10 1@10 call@20 2@20 over@20");
    run_for(99, &log, flow_of([1]).map_async(suspending).on_each(|n| log.record(n)));
    log.assert_events("call@11 1@11 over@11");
    run_for(99, &log, from_future(at_once(1)).on_each(|n| log.record(n)));
    log.assert_events("call@10 1@10 over@10");
}

#[test]
fn a_guard_that_a_body_drops_cleans_up_concurrently_with_it_and_delays_its_end() {
    let log = TimedLog::default();
    let body = flow(async |mut out| {
        drop(log.create_guard("guard", 10));
        out.emit(return_delayed(1).await).await;
    });
    run_for(99, &log, body.on_each(|n| log.record(n)).on_completion(log.create_hook()));
    log.assert_events("1@1 guard@10 Done@10 over@10");
}

#[test]
fn cleanup_that_downstream_leaves_does_not_belong_to_the_body() {
    let log = TimedLog::default();
    let body = flow(async |mut out| out.emit(1).await).on_completion(log.create_hook());
    run_for(99, &log, body.on_each(|_| drop(log.create_guard("downstream", 10))));
    log.assert_events("Done@0 downstream@10 over@10");
}

#[test]
fn a_hook_that_has_started_is_not_interrupted() {
    let log = TimedLog::default();
    run_for(15, &log, with_async_hook(log.create_source("source", FAILURE), &log, "hook"));
    log.assert_events(r#"source@10 hook:Failed("failure")@20 over@20"#);
}

#[test]
fn a_failure_waits_for_the_hook_and_is_kept() {
    let log = TimedLog::default();
    let hooked = with_async_hook(log.create_source("source", FAILURE), &log, "hook");
    run_for(99, &log, hooked.on_completion(log.create_hook()));
    log.assert_events(r#"source@10 hook:Failed("failure")@20 Failed("failure")@20 over@20"#);
}

#[test]
fn a_flow_that_never_started_has_no_completion() {
    let log = TimedLog::default();
    let unstarted = with_async_hook(log.create_source("source", Ok(())), &log, "hook").on_completion(log.create_hook());
    run_for(99, &log, failing("failure").concat(unstarted));
    log.assert_events("over@0");
}
