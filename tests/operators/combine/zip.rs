use crate::fixtures::timed::*;
use flowline::prelude::*;

#[test]
fn values_pair_up_until_either_flow_ends() {
    assert_eq!(collect_values(from_iter(1..).zip(flow_of(['a', 'b']), |n, c| (n, c))).0, [(1, 'a'), (2, 'b')]);
    assert_eq!(collect_values(flow_of(['a', 'b']).zip(from_iter(1..), |c, n| (n, c))).0, [(1, 'a'), (2, 'b')]);
    assert_eq!(collect_trace(never_emit::<u8>().zip(ends_after::<u8>(10), |a, b| a + b), 0), (vec![], 10, Ok(())));
    assert_eq!(collect_trace(ends_after::<u8>(10).zip(never_emit::<u8>(), |a, b| a + b), 0), (vec![], 10, Ok(())));
}

#[test]
fn the_first_flow_waits_for_the_downstream_and_the_second_prepares_a_value() {
    let (first, second) = (TimedLog::default(), TimedLog::default());
    let zipped = first
        .record_values(create_timed_flow([(10, 1), (10, 2)]))
        .zip(second.record_values(create_timed_flow([(30, 10), (30, 20)])), |a, b| a + b);
    assert_eq!(collect_trace(zipped, 100), (vec![(30, 11), (140, 22)], 240, Ok(())));
    assert_eq!((first.get_times(), second.get_times()), (vec![10, 140], vec![30, 60]));
}

#[test]
fn the_first_flow_is_stopped_when_the_last_pair_is_finished() {
    let log = TimedLog::default();
    let zipped = log.add_guard("first", 5, log.record_values(from_iter(1..))).zip(flow_of([10]), |a, b| a + b);
    assert_eq!(collect_trace(zipped, 100), (vec![(0, 11)], 105, Ok(())));
    log.assert_timed_events(&[(0, "1"), (105, "first")]);
}

#[test]
fn a_failure_stops_the_other_flow_immediately_and_follows_the_current_pair() {
    let log = TimedLog::default();
    let failing = flow_of([10]).concat(fails_after(20, "broken"));
    let other = log.add_guard("other", 5, from_iter(1..));
    assert_eq!(
        collect_trace(other.clone().zip(failing.clone(), |a, b| a + b), 100),
        (vec![(0, 11)], 100, Err("broken"))
    );
    assert_eq!(collect_trace(failing.zip(other, |a, b| a + b), 0), (vec![(0, 11)], 25, Err("broken")));
    assert_eq!(log.get_times(), [25, 25]);
}

#[test]
fn concurrent_inputs_keep_running_while_they_are_suspended() {
    let log = TimedLog::default();
    let input = || log.record_values(create_timed_flow([(10, 1), (10, 2), (10, 3)])).buffer(4);
    assert_eq!(
        collect_trace(input().zip(input(), |a, b| a * b), 100),
        (vec![(10, 1), (110, 4), (210, 9)], 310, Ok(()))
    );
    assert_eq!(log.get_times(), [10, 10, 20, 20, 30, 30]);
}

#[test]
fn long_flows_stay_in_step_across_budgets() {
    let sparse = from_iter(0..90_000).filter(|n| n % 3 == 0);
    let offsets = from_iter(0..30_000).zip(sparse, |a, b| 3 * a - b);
    assert_eq!(collect_trace(offsets, 0).0, vec![(0, 0); 30_000]);
}
