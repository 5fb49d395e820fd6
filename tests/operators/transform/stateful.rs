use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::run_test;

#[test]
fn the_final_emission_follows_completion_and_not_an_error() {
    let count = |diagram| {
        let count_values = |seen: &mut u32, value: char| {
            *seen += 1;
            value.is_uppercase().then_some(value)
        };
        marbles(diagram).map_stateful(0, count_values, |seen| char::from_digit(seen, 10))
    };
    assert_eq!(collect_outcome(count("aBc")), (vec!['B', '3'], Ok(())));
    assert_eq!(collect_outcome(count("aBc#")), (vec!['B'], Err("broken")));
}

#[test]
fn each_collection_has_its_own_memory() {
    assert_eq!(collect_outcome(flow_of([1, 2, 1]).distinct().repeat(2)).0, [1, 2, 1, 2]);
    assert_eq!(collect_outcome(flow_of([1, 2, 3]).distinct_by(|n| n % 2).repeat(2)).0, [1, 2, 1, 2]);
    assert_eq!(collect_outcome(flow_of([1, 2]).pairwise().repeat(2)).0, [(1, 2), (1, 2)]);
}

#[test]
fn take_last_and_drop_last_split_a_flow_at_any_count() {
    for count in [0, 1, 4, 5, 6, usize::MAX] {
        let (head, tail) = [0, 1, 2, 3, 4].split_at(5_usize.saturating_sub(count));
        assert_eq!(collect_outcome(from_iter(0..5).drop_last(count)).0, head);
        assert_eq!(collect_outcome(from_iter(0..5).take_last(count)).0, tail);
    }
    assert_eq!(collect_outcome(marbles("abc#").take_last(2)), (vec![], Err("broken")));
}

#[test]
fn sliding_equals_the_windows_of_a_slice() {
    let values = Vec::from_iter(0..9);
    for size in [1, 2, 3, 9, 10, usize::MAX] {
        for step in [1, 2, 3, 4, usize::MAX] {
            let expected = Vec::from_iter(values.windows(size).step_by(step));
            assert_eq!(collect_outcome(from_iter(0..9).sliding(size, step)).0, expected, "{size} by {step}");
        }
    }
}

#[test]
fn start_with_comes_before_the_upstream_starts() {
    let log = TimedLog::default();
    assert_eq!(collect_trace(log.record_marbles(marbles("c")).start_with(['a', 'b']), 10), "a@0 b@10 c@20 done@30");
    assert_eq!(log.get_text(), "c@20");
}

#[test]
fn a_round_starts_after_the_cleanup_of_the_last() {
    let log = TimedLog::default();
    assert_eq!(collect_trace(log.add_cleanup('x', 5, marbles("a-")).repeat(2), 0), "a@0 a@15 done@30");
    assert_eq!(collect_outcome(marbles("a#").repeat(3)), (vec!['a'], Err("broken")));
}

#[test]
fn no_rounds_start_nothing() {
    let (source, made) = create_counted_source();
    assert_eq!((collect_outcome(source.repeat(0)).0, made()), (vec![], 0));
}

#[test]
fn repeat_when_receives_the_rounds_so_far() {
    let slowing = marbles("a").repeat_when(async |rounds| {
        delay(ms(100 * rounds as u64)).await;
        rounds < 3
    });
    assert_eq!(collect_trace(slowing, 0), "a@0 a@100 a@300 done@600");
}

#[test]
fn a_million_rounds_use_no_stack_and_endless_ones_share_the_thread() {
    assert_eq!(run_test(flow_of([1]).repeat(1_000_000).count()), 1_000_000);
    assert_eq!(run_test(empty().repeat(usize::MAX).merge(flow_of([7])).first()), Some(7));
}
