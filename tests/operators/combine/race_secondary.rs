use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::run_test;

#[test]
fn the_first_to_emit_complete_or_fail_wins_a_race() {
    assert_eq!(collect_trace(race(["--a", "-b---c", "--#"].map(marbles)), 0), "b@10 c@40 done@40");
    assert_eq!(collect_trace(race(["--a", "-"].map(marbles)), 0), "done@10");
    assert_eq!(collect_trace(marbles("--a").race(marbles("-#")), 0), "broken@10");
    assert_eq!(collect_trace(race(Vec::<Marbles<char>>::new()), 0), "done@0");
    assert_eq!(collect_outcome(race(["-ab#", "--c"].map(marbles))), (vec!['a', 'b'], Err("broken")));
}

#[test]
fn losers_clean_up_concurrently_with_the_winner_and_delay_its_end() {
    let log = TimedLog::default();
    let field = [log.add_cleanup('x', 50, marbles("~")), marbles("-a-b"), log.add_cleanup('y', 30, marbles("~"))];
    assert_eq!(collect_trace(race(field), 5), "a@10 b@25 done@60");
    assert_eq!(log.get_text(), "y@40 x@60");
}

#[test]
fn a_winner_that_is_ready_keeps_later_flows_from_starting() {
    let (source, made) = create_counted_source();
    assert_eq!((collect_outcome(flow_of([7]).race(source)).0, made()), (vec![7], 0));
}

#[test]
fn a_wide_race_polls_only_the_flows_that_are_woken() {
    let lap = |number: u64| timer(ms(number)).concat(timer(ms(100_000))).drop(1).map(move |()| number);
    assert_eq!(collect_trace(race((1..=20_000).rev().map(lap)), 0), "1@100001 done@100001");
}

#[test]
fn with_latest_from_emits_only_for_the_first_flow() {
    let mix = |value, latest: &char| format!("{value}{latest}");
    assert_eq!(
        collect_trace(marbles("a--b--c--d").with_latest_from(marbles("-1--23"), mix), 0),
        "b1@20 c3@40 d3@60 done@60"
    );
    assert_eq!(collect_trace(marbles("ab").with_latest_from(marbles("1-2~"), mix), 15), "a1@0 b2@15 done@30");
    assert_eq!(collect_trace(marbles("ab").with_latest_from(marbles("1-#"), mix), 15), "a1@0 broken@15");
}

#[test]
fn with_latest_from_sees_a_change_that_was_made_in_the_same_poll() {
    let state = MutableStateFlow::new(0);
    let seen = from_iter(1..=3).on_each(|&n| state.set(n * 10)).with_latest_from(state.as_state_flow(), |_, &now| now);
    assert_eq!(run_test(seen.to_vec()), [10, 20, 30]);
}

#[test]
fn take_until_stops_the_upstream_immediately_and_lets_the_downstream_finish() {
    let log = TimedLog::default();
    let taken = log.add_cleanup('x', 5, marbles("ab~")).take_until(log.add_cleanup('s', 7, marbles("-!~")));
    assert_eq!(collect_trace(taken, 100), "a@0 done@100");
    assert_eq!(log.get_text(), "x@15 s@17");
}

#[test]
fn a_signal_counts_when_it_emits_completes_or_fails() {
    assert_eq!(collect_trace(marbles("a--b").take_until(marbles("-")), 0), "a@0 done@10");
    assert_eq!(collect_trace(marbles("a--b").take_until(marbles("-#")), 0), "a@0 broken@10");
    assert_eq!(collect_trace(marbles("a--b").take_until(marbles("~")), 0), "a@0 b@20 done@20");
    assert_eq!(collect_trace(marbles("a--b").drop_until(marbles("-")), 0), "b@20 done@20");
    assert_eq!(collect_trace(marbles("a--b").drop_until(marbles("-#")), 0), "broken@10");
    assert_eq!(collect_trace(marbles("a--b").drop_until(marbles("-!#")), 0), "b@20 done@20");
}

#[test]
fn take_until_takes_no_value_that_it_does_not_deliver() {
    let (source, made) = create_counted_source();
    assert_eq!((collect_outcome(source.clone().take_until(flow_of([()]))).0, made()), (vec![], 0));

    let stop = MutableStateFlow::new(false);
    let taken = source.take_until(stop.as_state_flow().filter(|&stop| stop)).on_each(|&n| stop.set(n == 2));
    assert_eq!((run_test(taken.to_vec()), made()), (vec![0, 1, 2], 3));
}

#[test]
fn a_secondary_flow_that_never_waits_does_not_starve_the_upstream() {
    assert_eq!(run_test(from_iter(0..3).with_latest_from(from_iter(0_u64..), |n, _| n).to_vec()), [0, 1, 2]);
}

#[test]
fn a_zip_of_many_ends_with_the_shortest_and_stops_the_rest() {
    let log = TimedLog::default();
    let columns = (marbles("ab-c~"), log.add_cleanup('x', 5, marbles("-AB--C~")), from_iter(1..=2));
    assert_eq!(collect_trace(zip(columns, |a, b, c| format!("{a}{b}{c}")), 0), "aA1@10 bB2@10 done@15");
    let columns = (from_iter(1..), from_iter(1..), from_iter(1..), marbles("a#"));
    assert_eq!(collect_outcome(zip(columns, |a, b, c, d| (a + b + c, d))), (vec![(3, 'a')], Err("broken")));
}
