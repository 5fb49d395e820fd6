use crate::fixtures::timed::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;

#[test]
fn values_pass_as_they_come() {
    let merged = create_timed_flow([(10, 'a'), (20, 'b')]).merge(create_timed_flow([(20, 'x'), (20, 'y')]));
    assert_eq!(collect_trace(merged.clone(), 0), (vec![(10, 'a'), (20, 'x'), (30, 'b'), (40, 'y')], 40, Ok(())));
    assert_eq!(collect_trace(merged, 100), (vec![(10, 'a'), (110, 'x'), (210, 'b'), (310, 'y')], 410, Ok(())));
}

#[test]
fn no_flows_complete_immediately() {
    assert_eq!(collect_trace(merge(Vec::<BoxFlow<u8>>::new()), 0), (vec![], 0, Ok(())));
}

#[test]
fn suspended_inputs_continue_in_order_of_arrival() {
    let input = |start, name| create_timed_flow([(start, (name, 1)), (0, (name, 2))]);
    let merged = merge([input(3, 'c'), input(1, 'a'), input(2, 'b')]).buffer(0);
    let order = Vec::from_iter(collect_trace(merged, 100).0.into_iter().map(|(_, value)| value));
    assert_eq!(order, [('a', 1), ('a', 2), ('b', 1), ('c', 1), ('b', 2), ('c', 2)]);
}

#[test]
fn concurrency_limits_the_inner_flows_and_suspends_the_outer_one() {
    let log = TimedLog::default();
    let merged =
        log.record_values(flow_of([50, 10, 20, 5])).flat_map_merge(2, |wait| create_timed_flow([(wait, wait)]));
    assert_eq!(collect_trace(merged.clone(), 0), (vec![(10, 10), (30, 20), (35, 5), (50, 50)], 50, Ok(())));
    assert_eq!(log.get_times(), [0, 0, 0, 10]);
    assert_eq!(collect_values(merged).0, [10, 20, 5, 50]);
}

#[test]
fn one_at_a_time_is_flat_map_concat() {
    let (merged, concatenated) = (TimedLog::default(), TimedLog::default());
    let inner = |n| create_timed_flow([(10, n), (10, n + 1)]);
    for work in [0, 25] {
        assert_eq!(
            collect_trace(merged.record_values(flow_of([10, 20])).flat_map_merge(1, inner), work),
            collect_trace(concatenated.record_values(flow_of([10, 20])).flat_map_concat(inner), work)
        );
    }
    assert_eq!(merged.get_times(), concatenated.get_times());
}

#[test]
#[should_panic = "pass at least 1"]
fn a_concurrency_of_zero_is_refused() {
    let _ = flow_of([1]).flat_map_merge(0, |n| flow_of([n]));
}

#[test]
fn a_drop_policy_works_on_a_merge() {
    assert_eq!(collect_values(from_iter(1..=4).merge(from_iter(5..=8)).conflate()).0, [1, 8]);
    assert_eq!(collect_values(flow_of([1..5, 5..9]).flat_map_merge(2, from_iter).conflate()).0, [1, 8]);
}

#[test]
fn a_failure_stops_the_siblings_immediately_and_follows_the_queued_values() {
    let log = TimedLog::default();
    let sibling = log.add_guard("stopped", 0, create_timed_flow([(1, 1), (1, 2), (1, 3), (50, 4)]));
    let merged = sibling.merge(fails_after(10, "broken"));
    assert_eq!(collect_trace(merged, 100), (vec![(1, 1), (101, 2), (201, 3)], 301, Err("broken")));
    log.assert_timed_events(&[(10, "stopped")]);
}

#[test]
fn a_sibling_that_is_suspended_at_a_failure_withdraws_its_value() {
    let merged = create_timed_flow([(1, 1), (1, 2), (1, 3)]).merge(fails_after(10, "broken")).buffer(1);
    assert_eq!(collect_trace(merged, 100), (vec![(1, 1), (101, 2)], 201, Err("broken")));
}

#[test]
fn an_outer_failure_stops_the_inner_flows_before_it_is_returned() {
    let log = TimedLog::default();
    let outer = flow_of([30, 20]).concat(fails_after(5, "outer"));
    let merged = outer.flat_map_merge(4, |takes| log.add_guard("inner", takes, never_emit::<u8>()));
    assert_eq!(collect_trace(merged, 0), (vec![], 35, Err("outer")));
    assert_eq!(log.get_times(), [25, 35]);
}

#[test]
fn an_inner_failure_stops_the_outer_flow() {
    let log = TimedLog::default();
    let merged = log
        .record_values(from_iter(1..))
        .flat_map_merge(8, |n| fails_after::<u8>(if n == 2 { 0 } else { 10 }, "inner"));
    assert_eq!(collect_trace(merged, 0), (vec![], 0, Err("inner")));
    log.assert_timed_events(&[(0, "1"), (0, "2")]);
}

#[test]
fn of_two_inputs_that_fail_together_the_first_is_the_result() {
    let merged = merge([fails_after::<u8>(10, "first"), fails_after(10, "second")]);
    assert_eq!(collect_trace(merged, 0), (vec![], 10, Err("first")));
}

#[test]
fn every_value_arrives_once_and_each_input_keeps_its_order() {
    for capacity in [0, 1, 7, 64] {
        let inner = |id: u64| {
            from_iter(0..id % 9).on_each_async(async move |n| delay(ms(n * id % 4)).await).map(move |n| (id, n))
        };
        for work in [0, 1] {
            let (seen, _, end) = collect_trace(from_iter(0..200).flat_map_merge(7, inner).buffer(capacity), work);
            let mut seen = Vec::from_iter(seen.into_iter().map(|(_, value)| value));
            seen.sort_by_key(|&(id, _)| id);
            assert_eq!(
                (seen, end),
                (Vec::from_iter((0..200).flat_map(|id| (0..id % 9).map(move |n| (id, n)))), Ok(()))
            );
        }
    }
}

#[test]
fn a_failing_inner_flow_follows_the_values_that_it_and_its_siblings_queued() {
    let inner = |n| create_timed_flow([(n, n), (10, n + 10)]).concat(fails_after(n, "inner"));
    let expected = (vec![(1, 1), (101, 5), (201, 11)], 301, Err("inner"));
    assert_eq!(collect_trace(flow_of([1, 5]).flat_map_merge(2, inner), 100), expected);
    assert_eq!(collect_trace(merge([inner(1), inner(5)]), 100), expected);
}

#[test]
fn two_flows_merge_as_a_collection_of_two_does() {
    let input = |start, end| {
        create_timed_flow([(start, start), (0, start + 1), (7, start + 2)]).concat(fails_after(end, "broken"))
    };
    for (capacity, work, end) in [(0, 0, 50), (0, 20, 500), (1, 20, 30), (64, 20, 3), (0, 20, 3)] {
        let (a, b) = (input(10, end), input(14, 1000));
        let pair = a.clone().merge(b.clone()).buffer(capacity);
        assert_eq!(collect_trace(pair, work), collect_trace(merge([a, b]).buffer(capacity), work));
    }
}

#[test]
fn a_drop_policy_sheds_load_for_a_slow_collector_of_a_merge() {
    let inputs = [create_timed_flow([(10, 1), (20, 3)]), create_timed_flow([(20, 2), (20, 4)])];
    assert_eq!(collect_trace(merge(inputs.clone()).conflate(), 100).0, [(10, 1), (110, 4)]);
    assert_eq!(collect_trace(merge(inputs).buffer_with(1, BufferOverflow::DropLatest), 100).0, [(10, 1), (110, 2)]);
}

#[test]
fn an_input_that_another_one_releases_continues_without_a_wake_up() {
    let is_open = Cell::new(false);
    // Like a delay whose time has come before its timer fires, this gate opens and wakes nothing.
    let gate = async |_: &u8| poll_fn(|_| if is_open.get() { Poll::Ready(()) } else { Poll::Pending }).await;
    let input = |values: Vec<u8>| from_iter(values).on_each(|&n| is_open.set(n > 2));
    let (waiting, opening) = (input(vec![1, 2, 3]), input(vec![9]));
    assert_eq!(run_test(waiting.clone().merge(opening.clone()).buffer(0).on_each_async(gate).to_vec()), [1, 2, 9, 3]);
    assert_eq!(run_test(merge([waiting, opening]).buffer(0).on_each_async(gate).to_vec()), [1, 2, 9, 3]);
}
