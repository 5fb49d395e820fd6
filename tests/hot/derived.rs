use crate::support::*;
use flowline::prelude::*;
use flowline::test::{run_checked, run_test};
use std::sync::Arc;

fn counted(source: &StateFlow<u32>, compute: fn(u32) -> u32) -> (StateFlow<u32>, Counter) {
    let runs = Counter::default();
    let counter = runs.clone();
    let derived = source.map_state(move |&n| {
        counter.increment();
        compute(n)
    });
    (derived, runs)
}

#[test]
fn it_is_right_the_moment_after_a_set_with_no_collector() {
    let (count, unit) = (MutableStateFlow::new(1), MutableStateFlow::new("kg"));
    let label = count.map_state(|n| n * 2).combine_state(&unit, |n, unit| format!("{n} {unit}"));
    count.set(2);
    assert_eq!(label.value(), "4 kg");
    unit.set("lb");
    assert_eq!(label.value(), "4 lb");
}

#[test]
fn it_is_computed_once_per_change_that_anyone_looks_at() {
    let source = MutableStateFlow::new(1);
    let (doubled, runs) = counted(&source, |n| n * 2);
    (2..=5).for_each(|n| source.set(n));
    assert_eq!(runs.get(), 0);
    let mut collectors = [Manual::new(doubled.clone()), Manual::new(doubled.clone())];
    assert_eq!(collectors.each_mut().map(Manual::all), [[10], [10]]);
    source.set(5);
    assert_eq!((doubled.value(), runs.get()), (10, 1));
}

#[test]
fn an_equal_result_is_not_emitted_and_recomputes_nothing_below() {
    let source = MutableStateFlow::new(1);
    let (label, runs) = counted(&source.map_state(|n| n % 2), |parity| parity * 100);
    let mut collector = Manual::new(label);
    assert_eq!(collector.all(), [100]);
    source.set(3);
    assert_eq!((collector.all(), runs.get()), (vec![], 1));
    source.set(4);
    assert_eq!((collector.all(), runs.get()), (vec![0], 2));
}

#[test]
fn a_diamond_is_computed_once_with_both_sides_new() {
    let (source, seen) = (MutableStateFlow::new(1), EventLog::new());
    let log = seen.clone();
    let sum = source.map_state(|n| n * 10).combine_state(&source.map_state(|n| n * 100), move |&left, &right| {
        log.push((left, right));
        left + right
    });
    let mut collector = Manual::new(sum);
    collector.all();
    source.set(2);
    assert_eq!((collector.all(), seen.take()), (vec![220], vec![(10, 100), (20, 200)]));
}

#[test]
fn a_write_between_the_two_sides_of_a_diamond_is_seen_by_neither_or_both() {
    let source = MutableStateFlow::new(1);
    let (writer, right) = (source.clone(), source.map_state(|&n| n));
    let reader = right.clone();
    let left = source.map_state(move |&n| {
        std::thread::scope(|threads| {
            threads.spawn(|| {
                writer.set(2);
                assert_eq!(reader.value(), 2);
            });
        });
        n
    });
    let pairs = EventLog::new();
    let log = pairs.clone();
    let mut collector = Manual::new(left.combine_state(&right, move |&left, &right| {
        log.push((left, right));
        (left, right)
    }));
    assert_eq!((collector.all(), pairs.take()), (vec![(2, 2)], vec![(2, 2)]));
}

#[test]
fn stacked_diamonds_take_linear_time() {
    let source = MutableStateFlow::new(0_u64);
    let stack = |top: StateFlow<u64>, _| top.combine_state(&top.map_state(|n| n + 2), |a, b| (a + b) / 2);
    let bottom = (0..100).fold(source.as_state_flow(), stack);
    source.set(1);
    assert_eq!(bottom.value(), 101);
}

#[test]
fn dropping_it_leaves_nothing_in_its_sources() {
    let (a, b, captured) = (MutableStateFlow::new(1), MutableStateFlow::new(2), Arc::new(()));
    let held = captured.clone();
    let mut collector = Manual::new(a.map_state(|&n| n).combine_state(&b, move |_, _| held.clone()));
    let kept_by_waker = captured.clone();
    collector.mock_waker.waker = waker(move || _ = &kept_by_waker.clone());
    collector.all();
    a.set(3);
    assert_eq!((a.subscription_count().value(), b.subscription_count().value()), (1, 1));
    drop(collector);
    assert_eq!((a.subscription_count().value(), b.subscription_count().value()), (0, 0));
    assert_eq!(Arc::strong_count(&captured), 1);
}

#[test]
fn its_collectors_complete_when_no_source_can_change() {
    let (a, b) = (MutableStateFlow::new(1), MutableStateFlow::new(2));
    let mut collector = Manual::new(a.combine_state(&b, |a, b| a + b));
    drop(a);
    assert!(collector.all() == [3] && collector.ending.is_none());
    b.set(3);
    drop(b);
    assert!(collector.all() == [4] && collector.ending.is_some());
}

#[test]
fn inputs_may_repeat_mix_types_or_be_none() {
    let (n, text) = (MutableStateFlow::new(2), MutableStateFlow::new("x"));
    let mixed = combine_states((&n, &text.as_state_flow(), &n), |(a, text, b)| text.repeat(a * b));
    assert_eq!(mixed.value(), "xxxx");
    let none = combine_states(&Vec::<StateFlow<u8>>::new(), |values| values.len());
    assert_eq!(run_test(run_checked(none)).0, [0]);
}

#[test]
fn a_result_with_no_equality_is_emitted_once_per_change() {
    let source = MutableStateFlow::new(1);
    let mut collector = Manual::new(combine_states_with_equality(&source, |_| "same", |_, _| false));
    assert_eq!((collector.all(), collector.all()), (vec!["same"], vec![]));
    source.set(2);
    assert_eq!((collector.all(), collector.all()), (vec!["same"], vec![]));
}
