//! `catch` and `retry` see the failures of their upstream, and nothing else.

use crate::fixtures::sequential::*;
use flowline::prelude::*;
use flowline::test::{run_checked, run_test};
use std::cell::Cell;

/// A source under every kind of handler, none of which may run.
fn never_handled(source: Source) -> Source {
    let handled = source
        .retry(5)
        .retry_when(async |_, _| unreachable!("asked to retry"))
        .retry_with(|_, _| -> Source { unreachable!("asked to retry") })
        .catch(|_| -> Source { unreachable!("caught") });
    handled.boxed()
}

#[test]
fn a_failure_downstream_is_neither_caught_nor_retried() {
    let log = TimedLog::default();
    let source = never_handled(log.create_source("closed", FAILURE));
    assert_eq!(run_test(source.try_collect(async |_| return_delayed(Err("full")).await)), Err("full"));
    log.assert_events("closed@11");
}

#[test]
fn a_stop_is_neither_caught_nor_retried() {
    let log = TimedLog::default();
    assert_eq!(run_test(never_handled(log.create_source("closed", FAILURE)).take(2).to_vec()), Ok(vec![1, 2]));
    log.assert_events("closed@10");
}

#[test]
fn a_cancellation_is_neither_caught_nor_retried_and_join_returns() {
    let log = TimedLog::default();
    run_test(async {
        let source = never_handled(log.create_source("closed", FAILURE));
        let job = source.on_each_async(async |_| delay(ms(50)).await).launch_in(&current_scope());
        delay(ms(5)).await;
        job.cancel();
        job.join().await;
        log.record("joined");
    });
    log.assert_events("closed@15 joined@15");
}

#[test]
#[should_panic = "cleanup failed"]
fn a_cleanup_that_fails_after_the_collector_did_is_neither_caught_nor_retried() {
    let source = flow(async |mut out| {
        let _guard = finally((), async |()| panic!("cleanup failed"));
        out.emit(1).await;
        Ok(())
    });
    let _ = run_test(never_handled(source.boxed()).try_for_each(|_| Err("full")));
}

#[test]
#[should_panic = "a bug"]
fn a_panic_is_not_an_error() {
    let source = flow_of([1]).map(|_| panic!("a bug")).with_error();
    let _ = run_test(never_handled(source.boxed()).drain());
}

#[test]
fn a_handler_runs_after_the_cleanup_of_the_attempt() {
    let log = TimedLog::default();
    let retried =
        log.create_source("closed", FAILURE).retry_when(async |_, attempt| (log.record("asked"), attempt == 0).1);
    let _ = run_test(async { retried.drain().await });
    log.assert_events("closed@10 asked@10 closed@20 asked@20");
}

#[test]
fn retrying_ends_with_the_first_attempt_that_completes() {
    let attempts = Cell::new(0);
    let flaky =
        defer(|| flow_of([attempts.replace(attempts.get() + 1)]).try_map(|n| (n == 2).then_some(n).ok_or("busy")));
    assert_eq!(run_test(flaky.retry(9).to_vec()), Ok(vec![2]));
    assert_eq!(attempts.get(), 3);
}

#[test]
fn an_outer_retry_resets_the_attempts_of_an_inner_one() {
    let attempt = flow_of([()]).concat(failing("failure"));
    assert_eq!(run_test(run_checked(attempt.retry(2).retry(1))), (vec![(); 6], FAILURE));
}

#[test]
fn values_come_before_the_error_with_catch_on_either_side_of_a_queue() {
    let fallback = |_| flow_of([0]);
    for source in create_sources(&[1, 2], FAILURE) {
        let senders = channel_flow(async |sender| {
            let send = async |n| sender.send(n).await.expect("the collector stays");
            source.clone().collect(send).await
        });
        let flows = [
            source.clone().buffer(8).catch(fallback).boxed_local(),
            source.clone().catch(fallback).buffer(8).boxed_local(),
            source.clone().flow_on(dispatchers::io()).catch(fallback).boxed_local(),
            source.clone().catch(fallback).flow_on(dispatchers::io()).boxed_local(),
        ];
        for flow in flows {
            assert_eq!(run_test(flow.on_each_async(async |_| delay(ms(9)).await).to_vec()), [1, 2, 0]);
        }
        assert_eq!(run_test(senders.catch(fallback).map_async(return_delayed).to_vec()), [1, 2, 0]);
    }
}

#[test]
fn a_timeout_is_an_error_that_can_be_retried_and_caught() {
    let stalls = flow_of([1]).concat(flow(async |_| await_cancellation().await));
    let shown = stalls.timeout(ms(5)).retry(1).catch(|Elapsed| flow_of([0]));
    assert_eq!(run_test(run_checked(shown)), (vec![1, 1, 0], Ok(())));
}

#[test]
fn a_million_retries_take_no_stack() {
    let attempts = Cell::new(0);
    let broken = defer(|| failing::<(), _>(attempts.replace(attempts.get() + 1)));
    assert_eq!(run_blocking(broken.retry(1_000_000).drain()), Err(1_000_000));
}
