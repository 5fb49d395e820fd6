//! A derived state with several declared inputs keeps their values, and reads only those that a write has marked.

use crate::support::*;
use flowline::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

#[test]
fn each_of_many_inputs_is_followed_alone_and_with_others() {
    let sources = Vec::from_iter((0..200).map(|_| MutableStateFlow::new(0)));
    let all = combine_states(&sources, |values| Vec::from_iter(values.into_iter().copied()));
    let mut expected = vec![0; sources.len()];
    for stride in [200, 64, 63, 1] {
        for first_index in 0..stride {
            for index in (first_index..sources.len()).step_by(stride) {
                expected[index] += 1;
                sources[index].set(expected[index]);
            }
            assert_eq!(all.value(), expected);
        }
    }
}

#[test]
fn a_list_of_any_length_is_passed_in_order() {
    for length in 0..=6 {
        let sources = Vec::from_iter((0..length).map(MutableStateFlow::new));
        let all = combine_states(&sources, |values| Vec::from_iter(values.into_iter().copied()));
        assert_eq!(all.value(), Vec::from_iter(0..length));
        sources.iter().for_each(|source| source.update(|value| value + 10));
        assert_eq!(all.value(), Vec::from_iter(10..length + 10));
    }
}

#[test]
fn an_input_that_no_write_has_marked_is_not_read_again() {
    thread_local!(static CLONE_COUNT: Cell<usize> = const { Cell::new(0) });
    #[derive(PartialEq)]
    struct CountsClones;
    impl Clone for CountsClones {
        fn clone(&self) -> Self {
            CLONE_COUNT.set(CLONE_COUNT.get() + 1);
            Self
        }
    }
    let (constant, count) = (MutableStateFlow::new(CountsClones), MutableStateFlow::new(0));
    let derived = constant.combine_state(&count, |_, &count| count);
    assert_eq!((derived.value(), CLONE_COUNT.take()), (0, 1));
    count.set(1);
    assert_eq!((derived.value(), CLONE_COUNT.take()), (1, 0));
}

#[test]
fn a_shared_input_is_not_kept() {
    let (name, count) = (MutableStateFlow::new(Arc::new("first")), MutableStateFlow::new(0));
    let first_name = Arc::downgrade(&name.value());
    let length = name.combine_state(&count, |name, count| name.len() + count);
    assert_eq!(length.value(), 5);
    name.set(Arc::new("second"));
    assert!(first_name.upgrade().is_none());
}

#[test]
fn writes_during_the_panic_of_one_input_are_seen_after_it() {
    for failing_index in 0..3 {
        let divisors = [1; 3].map(MutableStateFlow::new);
        let quotients = divisors.each_ref().map(|divisor| divisor.map_state(|divisor| 12 / divisor));
        let sum = combine_states(&quotients, |values| values.into_iter().sum::<i32>());
        assert_eq!(sum.value(), 36);
        divisors[(failing_index + 1) % 3].set(2);
        divisors[failing_index].set(0);
        assert!(panic_message(|| sum.value()).unwrap().contains("divide by zero"));
        divisors[(failing_index + 2) % 3].set(3);
        divisors[failing_index].set(4);
        assert_eq!(sum.value(), 6 + 4 + 3);
        divisors[failing_index].set(6);
        assert_eq!(sum.value(), 6 + 4 + 2);
    }
}

#[test]
fn a_listener_subscribes_to_every_input_after_the_panic_of_one() {
    for failing_index in 0..3 {
        let (divisors, sums) = ([1; 3].map(MutableStateFlow::new), EventLog::new());
        let get_counts = || divisors.each_ref().map(|divisor| divisor.subscription_count().value());
        let quotients = divisors.each_ref().map(|divisor| divisor.map_state(|divisor| 12 / divisor));
        let (sum, log) = (combine_states(&quotients, |values| values.into_iter().sum::<i32>()), sums.clone());
        let listener = sum.on_change(move |&sum| log.push(sum));
        assert!(panic_message(|| divisors[failing_index].set(0)).is_some());
        assert_eq!(get_counts(), [1; 3]);
        divisors[failing_index].set(2);
        assert_eq!((get_counts(), sums.take()), ([1; 3], vec![30]));
        drop(listener);
        assert_eq!(get_counts(), [0; 3]);
    }
}

#[test]
fn a_closure_that_has_caught_two_panics_sees_the_second_input_recover() {
    let divisors = [1; 2].map(MutableStateFlow::new);
    let [first, second] = divisors.each_ref().map(|divisor| divisor.map_state(|divisor| 12 / divisor));
    let states = [first, second.map_state(|quotient| quotient + 1)];
    let has_panicked = derive_state(move || states.each_ref().map(|state| panic_message(|| state.value()).is_some()));
    assert_eq!(has_panicked.value(), [false, false]);
    divisors.iter().for_each(|divisor| divisor.set(0));
    assert_eq!(has_panicked.value(), [true, true]);
    divisors[1].set(1);
    assert_eq!(has_panicked.value(), [true, false]);
}

#[test]
fn a_kept_input_is_not_combined_with_a_write_that_followed_its_own() {
    let [trigger, older, newer] = [0; 3].map(MutableStateFlow::new);
    let (older_writer, newer_writer) = (older.clone(), newer.clone());
    let writing_input = trigger.map_state(move |&value| {
        thread::scope(|threads| _ = threads.spawn(|| [&older_writer, &newer_writer].map(|state| state.set(value))));
    });
    let pairs = EventLog::new();
    let log = pairs.clone();
    let derived = combine_states((&writing_input, &newer, &older), move |(_, &newer, &older)| log.push((older, newer)));
    derived.value();
    newer.set(1);
    trigger.set(2);
    derived.value();
    derived.value();
    let pairs = pairs.take();
    assert!(!pairs.contains(&(0, 2)) && pairs.ends_with(&[(2, 2)]), "{pairs:?}");
}

#[test]
fn the_closure_of_an_input_may_write_a_later_input() {
    let (source, run_count) = (MutableStateFlow::new(0), MutableStateFlow::new(0));
    let counter = run_count.clone();
    let counted = source.map_state(move |&value| (counter.update(|count| count + 1), value).1);
    let pair = counted.combine_state(&run_count, |&value, &run_count| (value, run_count));
    for value in 1..=3 {
        source.set(value);
        assert_eq!(pair.value(), (value, value));
    }
}

#[test]
fn kept_inputs_are_not_mixed_with_those_of_a_reader_that_overtakes() {
    let (first, second) = (MutableStateFlow::new(0), MutableStateFlow::new(0));
    let (barrier, is_armed) = (Arc::new(Barrier::new(2)), Arc::new(AtomicBool::new(false)));
    let (closure_barrier, must_block) = (barrier.clone(), is_armed.clone());
    let blocking_input = first.map_state(move |&value| {
        if must_block.swap(false, SeqCst) {
            (0..2).for_each(|_| _ = closure_barrier.wait());
        }
        value
    });
    let pair = blocking_input.combine_state(&second, |&first, &second| (first, second));
    assert_eq!(pair.value(), (0, 0));
    first.set(1);
    is_armed.store(true, SeqCst);
    thread::scope(|threads| {
        let overtaken = threads.spawn(|| pair.value());
        barrier.wait();
        second.set(1);
        assert_eq!(pair.value(), (1, 1));
        barrier.wait();
        assert!([(1, 0), (1, 1)].contains(&overtaken.join().unwrap()));
    });
    first.set(2);
    assert_eq!(pair.value(), (2, 1));
}
