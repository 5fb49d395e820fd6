use crate::fixtures::timed::*;
use flowline::prelude::*;
use flowline::test::run_test;

#[test]
fn a_new_value_replaces_the_inner_flow() {
    let switched = create_timed_flow([(0, 10), (25, 20)])
        .flat_map_latest(|n| create_timed_flow([(10, n), (10, n + 1), (10, n + 2)]));
    assert_eq!(
        collect_trace(switched.clone(), 0),
        (vec![(10, 10), (20, 11), (35, 20), (45, 21), (55, 22)], 55, Ok(()))
    );
    assert_eq!(collect_values(switched).0, [10, 11, 20, 21, 22]);
}

#[test]
fn old_values_follow_a_switch_unless_the_queue_is_a_rendezvous() {
    let switched = create_timed_flow([(0, 10), (25, 20)]).flat_map_latest(|n| flow_of([n, n + 1, n + 2]));
    assert_eq!(collect_trace(switched.clone(), 100).0[..4], [(0, 10), (100, 11), (200, 12), (300, 20)]);
    assert_eq!(collect_trace(switched.buffer(0), 100), (vec![(0, 10), (100, 20), (200, 21), (300, 22)], 400, Ok(())));
}

#[test]
fn the_old_block_has_cleaned_up_before_the_new_one_starts() {
    let log = TimedLog::default();
    let mapped = log.record_values(create_timed_flow([(0, 1), (10, 2), (10, 3)])).map_latest(async |n| {
        log.record(format!("start {n}"));
        let _guard = log.create_guard(format!("clean {n}"), 30);
        delay(ms(100)).await;
        n
    });
    assert_eq!(collect_trace(mapped, 0), (vec![(210, 3)], 210, Ok(())));
    log.assert_timed_events(&[
        (0, "1"),
        (0, "start 1"),
        (10, "2"),
        (40, "clean 1"),
        (40, "start 2"),
        (50, "3"),
        (80, "clean 2"),
        (80, "start 3"),
        (210, "clean 3"),
    ]);
}

#[test]
fn a_cancellation_during_a_switch_finishes_the_cleanup_and_starts_nothing() {
    let log = TimedLog::default();
    run_test(async {
        let collecting = create_timed_flow([(0, 1), (10, 2)]).collect_latest(async |n| {
            log.record(format!("start {n}"));
            let _guard = log.create_guard(format!("clean {n}"), 30);
            await_cancellation().await
        });
        assert_eq!(with_timeout(ms(20), collecting).await, Err(Elapsed));
        assert_eq!(get_millis(), 40);
    });
    log.assert_timed_events(&[(0, "start 1"), (40, "clean 1")]);
}

#[test]
fn an_aborted_call_keeps_its_changes_to_the_captures() {
    let mut started = vec![];
    let mapped = flow_of([1, 2, 3]).map_latest(async move |n| {
        started.push(n);
        delay(ms(10)).await;
        started.clone()
    });
    assert_eq!(collect_values(mapped).0, [vec![1, 2, 3]]);
}

#[test]
fn an_upstream_error_stops_the_block_and_follows_the_queued_values() {
    let log = TimedLog::default();
    let switched = flow_of([1]).concat(fails_after(10, "upstream")).transform_latest(async |n, mut out| {
        let _guard = log.create_guard("clean", 5);
        out.emit(n).await;
        out.emit(n + 1).await;
        delay(ms(50)).await;
        out.emit(n + 2).await;
    });
    assert_eq!(collect_trace(switched, 100), (vec![(0, 1), (100, 2)], 200, Err("upstream")));
    log.assert_timed_events(&[(15, "clean")]);
}

#[test]
fn an_inner_error_stops_the_upstream() {
    let log = TimedLog::default();
    let upstream = log.add_guard("upstream", 7, flow_of([1]).concat(never_emit()));
    let switched = upstream.flat_map_latest(|n| flow_of([n, n + 1]).concat(fails_after(10, "inner")));
    assert_eq!(collect_trace(switched.clone(), 0), (vec![(0, 1), (0, 2)], 17, Err("inner")));
    assert_eq!(collect_trace(switched, 100), (vec![(0, 1), (100, 2)], 200, Err("inner")));
    assert_eq!(log.get_times(), [17, 17]);
}

#[test]
fn the_try_forms_end_with_the_first_error() {
    let check = |n| if n < 3 { Ok(n) } else { Err("too large") };
    assert_eq!(collect_values(from_iter(1..).try_map_latest(async |n| check(n))), (vec![1, 2], Err("too large")));
    let transformed = from_iter(1..).try_transform_latest(async |n, mut out| {
        out.emit(check(n)?).await;
        Ok::<_, &str>(())
    });
    assert_eq!(collect_values(transformed), (vec![1, 2], Err("too large")));
    assert_eq!(run_test(from_iter(1..).try_collect_latest(async |n| check(n).map(drop))), Err("too large"));
}

#[test]
fn an_inner_flow_that_never_waits_loses_nothing_where_a_budget_ends() {
    let switched = from_iter(0..20_000).flat_map_latest(|n| flow_of([n; 7]));
    assert_eq!(run_test(switched.clone().count()), 140_000);
    assert_eq!(run_blocking(switched.count()), 140_000);
}

#[test]
fn a_drop_policy_works_on_a_switch() {
    assert_eq!(collect_values(from_iter(1..=9).map_latest(async |n| n).conflate()).0, [1, 9]);
}

#[test]
fn an_inner_flow_cannot_catch_the_switch() {
    let log = TimedLog::default();
    let switched = create_timed_flow([(0, 1), (10, 2)]).flat_map_latest(|n| {
        let inner = create_timed_flow([(20, n)]).with_error::<&str>().retry(3);
        inner.catch(|_| flow_of([0])).on_completion(|end| log.record(format!("{end:?}")))
    });
    assert_eq!(collect_trace(switched, 0), (vec![(30, 2)], 30, Ok(())));
    log.assert_timed_events(&[(10, "Cancelled"), (30, "Done")]);
}

#[test]
fn a_block_that_is_suspended_at_an_upstream_error_withdraws_its_value() {
    let switched = flow_of([1]).concat(fails_after(10, "upstream")).flat_map_latest(|n| from_iter(n..)).buffer(1);
    assert_eq!(collect_trace(switched, 100), (vec![(0, 1), (100, 2)], 200, Err("upstream")));
}
