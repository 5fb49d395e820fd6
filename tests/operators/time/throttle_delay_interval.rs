use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::time::Duration;

#[test]
fn an_interval_does_not_drift_and_merges_missed_ticks() {
    assert_eq!(collect_trace(interval(ms(100)).take(3), 30), "0@100 1@200 2@300 done@330");
    let stalled_once = interval(ms(100)).on_each_async(async |&tick| delay(ms(if tick == 0 { 350 } else { 0 })).await);
    assert_eq!(collect_trace(stalled_once.take(4), 0), "0@450 1@450 2@500 3@600 done@600");
}

#[test]
fn a_timer_counts_from_each_collection() {
    assert_eq!(collect_trace(timer(ms(100)).map(|()| 'a').repeat(2), 0), "a@100 a@200 done@200");
}

#[test]
#[should_panic = "a period above zero"]
fn an_interval_of_zero_is_refused() {
    let _ = interval(Duration::ZERO);
}

#[test]
fn throttle_first_opens_when_the_period_has_passed() {
    assert_eq!(collect_trace(marbles("ab--c-d-e#").throttle_first(ms(30)), 0), "a@0 d@30 broken@40");
}

#[test]
fn throttle_latest_emits_the_first_immediately_and_never_loses_the_last() {
    let typed = marbles("ab-c-----d--------ef-");
    assert_eq!(collect_trace(typed.throttle_latest(ms(35)), 0), "a@0 c@35 d@70 e@140 f@150 done@150");
    assert_eq!(collect_trace(marbles("ab-#").throttle_latest(ms(35)), 0), "a@0 broken@10");
}

#[test]
fn throttle_latest_keeps_the_newest_for_a_pending_downstream() {
    let log = TimedLog::default();
    assert_eq!(
        collect_trace(log.record_marbles(marbles("a-b-c-d-#")).throttle_latest(ms(15)), 100),
        "a@0 d@100 broken@200"
    );
    assert_eq!(log.get_text(), "a@0 b@10 c@20 d@30");
}

#[test]
fn a_delay_shifts_values_and_either_completion() {
    assert_eq!(collect_trace(marbles("ab-c--").delayed(ms(100)), 0), "a@100 b@100 c@110 done@130");
    assert_eq!(collect_trace(marbles("a-#").delayed(ms(100)), 0), "a@100 broken@110");
    assert_eq!(collect_trace(marbles("a-b").delayed(Duration::ZERO), 0), "a@0 b@10 done@10");
}

#[test]
fn an_overdue_value_suspends_the_upstream_of_a_delay() {
    let log = TimedLog::default();
    assert_eq!(
        collect_trace(log.record_marbles(marbles("ab---c-d")).delayed(ms(15)), 100),
        "a@15 b@115 c@215 d@315 done@415"
    );
    assert_eq!(log.get_text(), "a@0 b@0 c@30 d@225");
}

#[test]
fn the_fallback_starts_after_the_cleanup_and_has_no_limit() {
    let slow = TimedLog::default().add_cleanup('x', 5, marbles("-a~"));
    assert_eq!(collect_trace(slow.timeout_or(ms(25), marbles("b-----c")), 0), "a@10 b@40 c@90 done@90");
}

#[test]
fn the_fallback_is_not_for_errors_or_inner_timeouts() {
    assert_eq!(collect_trace(marbles("-#").timeout_or(ms(25), marbles("b")), 0), "broken@10");
    assert_eq!(collect_outcome(never().timeout(ms(10)).timeout_or(ms(25), flow_of([1]))), (vec![], Err(Elapsed)));
}

#[test]
fn timestamps_follow_the_clock() {
    let gaps = marbles("a-b---c").with_timestamp().pairwise().map(|((before, _), (after, _))| after - before);
    assert_eq!(collect_outcome(gaps).0, [ms(10), ms(30)]);
}

#[test]
fn huge_durations_mean_never() {
    for endless in [Duration::MAX, Duration::MAX / 10] {
        assert_eq!(collect_outcome(marbles("a-b-c").throttle_first(endless)).0, ['a']);
        assert_eq!(collect_outcome(marbles("a-b-c").throttle_latest(endless)).0, ['a', 'c']);
        assert_eq!(collect_outcome(marbles("a-b").chunked_by_time(endless)).0, [['a', 'b']]);
        let silent = interval(endless).merge(flow_of([1]).delayed(endless)).merge(timer(endless).map(|()| 2));
        assert_eq!(run_test(with_timeout(ms(1 << 40), silent.first())), Err(Elapsed));
    }
}

#[test]
fn the_operators_fire_on_the_system_clock_concurrently_with_a_source_that_never_waits() {
    run_blocking(async {
        assert_eq!(from_iter(0..).throttle_latest(ms(1)).take(3).count().await, 3);
        assert_eq!(from_iter(0..).chunked_by_time(ms(1)).first().await.unwrap()[0], 0);
        assert_eq!(from_iter(0..).delayed(ms(1)).first().await, Some(0));
        assert_eq!(interval(Duration::from_nanos(1)).take(3).to_vec().await, [0, 1, 2]);
        from_iter(0_u64..).take_until(timer(ms(1))).drain().await;
    });
}
