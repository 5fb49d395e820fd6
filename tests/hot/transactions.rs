//! Writes that become visible together.

use crate::support::*;
use flowline::prelude::*;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

#[test]
fn the_body_sees_its_writes_and_other_threads_do_not() {
    run_with_timeout(|| {
        let (list, unrelated) = (MutableStateFlow::new(vec![1]), MutableStateFlow::new(0));
        let length = list.map_state(Vec::len);
        run_transaction(|| {
            for expected_length in [2, 3] {
                list.edit(|list| list.push(0));
                assert_eq!((list.value().len(), length.value()), (expected_length, expected_length));
            }
            thread::scope(|threads| {
                threads.spawn(|| assert_eq!((list.value(), length.value(), unrelated.set(1)), (vec![1], 1, ())));
            });
        });
        assert_eq!(length.value(), 3);
    });
}

#[test]
fn each_subscriber_is_notified_once_after_all_writes() {
    let (first, second, calls) = (MutableStateFlow::new(0), MutableStateFlow::new(0), EventLog::new());
    let (log, second_view) = (calls.clone(), second.as_state_flow());
    let _listener = first.on_change(move |&n| log.push((n, second_view.value())));
    let mut collector = Manual::new(first.combine_state(&second, |&a, &b| (a, b)));
    collector.all();
    run_transaction(|| {
        (1..=3).for_each(|n| [&first, &second].iter().for_each(|state| state.set(n)));
        assert!(calls.take().is_empty() && !collector.mock_waker.was_woken());
    });
    assert_eq!((calls.take(), collector.all()), (vec![(3, 3)], vec![(3, 3)]));
}

#[test]
fn a_state_that_returns_to_its_value_has_not_changed() {
    let state = MutableStateFlow::new(0);
    let _listener = state.on_change(|_| panic!("the value has not changed"));
    run_transaction(|| {
        state.set(1);
        assert!(state.compare_and_set(&1, 0) && !state.edit_if(|_| false));
    });
    assert_eq!(state.value(), 0);
}

#[test]
fn an_edit_is_published_even_if_the_equality_ignores_it() {
    let state = MutableStateFlow::with_equality((0, 0), |a, b| a.0 == b.0);
    run_transaction(|| state.edit(|pair| pair.1 = 1));
    assert_eq!(state.value(), (0, 1));
}

#[test]
fn a_panic_discards_the_writes_of_its_own_level() {
    let state = MutableStateFlow::new(vec![0]);
    let length = state.map_state(Vec::len);
    let push_and_panic = || {
        run_transaction(|| state.edit(|list| list.push(9)));
        panic!("length {}", length.value())
    };
    assert_eq!(panic_message(|| run_transaction(push_and_panic)).unwrap(), "length 2");
    run_transaction(|| {
        state.edit(|list| list.push(1));
        assert_eq!(panic_message(|| run_transaction(push_and_panic)).unwrap(), "length 3");
        assert_eq!(length.value(), 2);
        state.edit(|list| list.push(2));
    });
    assert_eq!(state.value(), [0, 1, 2]);
}

#[test]
fn a_panic_of_an_equality_discards_all_writes() {
    run_with_timeout(|| {
        let states = [(); 3].map(|()| MutableStateFlow::with_equality(0, |a, b| a == b || 10 / (b - a - 2) == 0));
        let write_all = || [1, 2].map(|n| states.iter().for_each(|state| state.set(n)));
        assert!(panic_message(|| run_transaction(write_all)).is_some());
        assert_eq!(run_transaction(|| states.each_ref().map(|state| state.value())), [0; 3]);
        thread::scope(|threads| _ = threads.spawn(|| states[0].set(1)));
        assert_eq!(states[0].value(), 1);
    });
}

#[test]
fn a_collector_gets_the_write_of_a_handle_that_the_body_has_dropped() {
    let state = MutableStateFlow::new(0);
    let mut collector = Manual::new(state.as_state_flow());
    run_transaction(|| {
        state.set(1);
        drop(state);
        assert!(collector.all() == [0] && collector.ending.is_none());
    });
    assert!(collector.all() == [1] && collector.ending.is_some());
}

#[test]
fn a_listener_may_run_a_transaction_and_a_derived_state_may_not() {
    let (source, copy) = (MutableStateFlow::new(0), MutableStateFlow::new(0));
    let writer = copy.clone();
    let _listener = source.on_change(move |&n| run_transaction(|| writer.set(n)));
    run_transaction(|| source.set(1));
    assert_eq!(copy.value(), 1);
    assert!(panic_message(|| derive_state(|| run_transaction(|| 1)).value()).unwrap().contains("call it outside"));
}

#[test]
fn using_a_state_inside_its_own_edit_panics_in_a_transaction_too() {
    let state = MutableStateFlow::new(0);
    let message = panic_message(|| run_transaction(|| state.edit(|_| state.value())));
    assert!(message.unwrap().contains("use the closure's argument"));
}

#[test]
fn transactions_updates_and_edits_on_several_threads_all_count() {
    run_with_timeout(|| {
        const ROUND_COUNT: u64 = 3000;
        let (states, start) = ([0, 0].map(MutableStateFlow::new), Barrier::new(4));
        let next_values = states.each_ref().map(|state| state.map_state(|n| n + 1));
        let increment_both: [&(dyn Fn() + Sync); 4] = [
            &|| run_transaction(|| states.iter().for_each(|state| state.set(state.value() + 1))),
            &|| {
                run_transaction(|| {
                    states.iter().zip(&next_values).rev().for_each(|(state, next)| state.set(next.value()))
                })
            },
            &|| states.iter().for_each(|state| state.update(|n| n + 1)),
            &|| states.iter().for_each(|state| state.edit(|n| *n += 1)),
        ];
        thread::scope(|threads| {
            for increment in increment_both {
                threads.spawn(|| (start.wait(), (0..ROUND_COUNT).for_each(|_| increment())));
            }
        });
        assert_eq!(states.map(|state| state.value()), [4 * ROUND_COUNT; 2]);
    });
}

#[test]
fn a_thread_that_has_seen_one_write_sees_the_others() {
    run_with_timeout(|| {
        let (states, is_done) = ([0; 16].map(MutableStateFlow::new), AtomicBool::new(false));
        thread::scope(|threads| {
            threads.spawn(|| {
                (1..=5000).for_each(|n| run_transaction(|| states.iter().for_each(|state| state.set(n))));
                is_done.store(true, SeqCst);
            });
            while !is_done.load(SeqCst) {
                assert!([0, 15, 0].map(|index| states[index].value()).is_sorted());
            }
        });
    });
}
