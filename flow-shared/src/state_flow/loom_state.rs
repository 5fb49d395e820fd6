//! Models of state flows and derived state.

use crate::loom_fixtures::model;
use crate::{MutableStateFlow, derive_state, run_transaction};
use flow_operators::prelude::*;
use loom::future::block_on;
use loom::thread;
use std::assert_matches;
use std::sync::{Arc, Mutex};

#[test]
fn a_collector_sees_values_in_order_and_then_the_final_one() {
    model(3, || {
        let state = MutableStateFlow::new(0);
        let view = state.as_state_flow();
        thread::spawn(move || (1..=2).for_each(|n| state.set(n)));
        let seen = block_on(view.to_vec());
        assert!(seen.is_sorted_by(|a, b| a < b) && seen.last() == Some(&2), "{seen:?}");
    });
}

#[test]
fn a_set_wakes_a_collector_while_another_leaves() {
    model(2, || {
        let state = MutableStateFlow::new(0);
        let waiters = [0, 1].map(|requested| {
            let view = state.as_state_flow();
            thread::spawn(move || block_on(view.any(|n| n >= requested)))
        });
        state.set(1);
        assert!(waiters.into_iter().all(|waiter| waiter.join().unwrap()));
    });
}

#[test]
fn racing_updates_edits_and_comparisons_all_count() {
    model(2, || {
        let state = MutableStateFlow::new(Box::new(0));
        let (updater, editor) = (state.clone(), state.clone());
        let threads = [
            thread::spawn(move || updater.update(|n| Box::new(**n + 1))),
            thread::spawn(move || editor.edit(|n| **n += 10)),
        ];
        let was_first = state.compare_and_set(&Box::new(0), Box::new(100));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(*state.value(), if was_first { 111 } else { 11 });
    });
}

#[test]
fn a_collector_is_woken_by_an_edit_and_never_sees_half_of_it() {
    model(3, || {
        let state = MutableStateFlow::new((0, 0));
        let (editor, view) = (state.clone(), state.as_state_flow());
        thread::spawn(move || {
            editor.edit(|pair| {
                pair.0 = 1;
                thread::yield_now();
                pair.1 = 1;
            });
        });
        assert_eq!(block_on(view.find(|&pair| pair != (0, 0))), Some((1, 1)));
    });
}

#[test]
fn a_derived_state_is_read_at_one_moment_of_its_sources() {
    model(3, || {
        let (first, second) = (MutableStateFlow::new(0), MutableStateFlow::new(0));
        let both = [first.combine_state(&second, |a, b| a - b), second.combine_state(&first, |b, a| a - b)];
        let writer = thread::spawn(move || {
            first.set(1);
            second.set(1);
        });
        assert!(both.iter().all(|lead| lead.value() >= 0));
        writer.join().unwrap();
    });
}

#[test]
fn readers_of_a_diamond_see_no_glitch_and_leave_the_latest_result() {
    model(2, || {
        let source = MutableStateFlow::new(0);
        let sides = source.map_state(|&n| n).combine_state(&source, |&left, &right| (left, right));
        let other = sides.clone();
        let reader = thread::spawn(move || other.value());
        source.set(1);
        assert_eq!(sides.value(), (1, 1));
        assert!([(0, 0), (1, 1)].contains(&reader.join().unwrap()));
        assert_eq!(sides.value(), (1, 1));
    });
}

#[test]
fn readers_that_race_for_the_kept_inputs_see_the_writes_in_order() {
    model(2, || {
        let (first, second) = (MutableStateFlow::new(0), MutableStateFlow::new(0));
        let pair = first.combine_state(&second, |&first, &second| (first, second));
        assert_eq!(pair.value(), (0, 0));
        second.set(1);
        let other = pair.clone();
        let reader = thread::spawn(move || other.value());
        first.set(1);
        assert_eq!(pair.value(), (1, 1));
        second.set(2);
        assert_matches!(reader.join().unwrap(), (0, 1) | (1, 1) | (1, 2));
        assert_eq!(pair.value(), (1, 2));
    });
}

#[test]
fn a_collector_of_derived_state_is_woken_by_either_source() {
    model(2, || {
        let (a, b) = (MutableStateFlow::new(0), MutableStateFlow::new(0));
        let sum = a.combine_state(&b, |a, b| a + b);
        let writers = [a.clone(), b.clone()].map(|source| thread::spawn(move || source.set(1)));
        assert!(block_on(sum.any(|sum| sum == 2)));
        writers.into_iter().for_each(|writer| writer.join().unwrap());
    });
}

#[test]
fn a_listener_ends_with_the_last_of_racing_changes() {
    model(3, || {
        let (state, calls) = (MutableStateFlow::new(0), Arc::new(Mutex::new(Vec::new())));
        let (other, log) = (state.clone(), calls.clone());
        let _listener = state.on_change(move |&n| log.lock().unwrap().push(n));
        let writer = thread::spawn(move || other.update(|n| n + 1));
        state.update(|n| n + 1);
        writer.join().unwrap();
        assert_matches!(calls.lock().unwrap()[..], [1, 2] | [2]);
    });
}

#[test]
fn a_write_to_a_new_dependency_is_not_missed_while_the_edge_is_added() {
    model(3, || {
        let (is_linked, source) = (MutableStateFlow::new(false), MutableStateFlow::new(0));
        let (view, writer) = (source.as_state_flow(), source.clone());
        let derived = is_linked.map_state(move |&is_linked| if is_linked { view.value() } else { 0 });
        derived.value();
        let writer = thread::spawn(move || writer.set(1));
        is_linked.set(true);
        assert!(block_on(derived.any(|n| n == 1)));
        writer.join().unwrap();
    });
}

#[test]
fn readers_that_race_to_change_the_tracked_reads_leave_the_latest_edges() {
    model(2, || {
        let [index, first, second] = [0, 10, 20].map(MutableStateFlow::new);
        let views = [&index, &first, &second].map(MutableStateFlow::as_state_flow);
        let selected = derive_state(move || views[1 + views[0].value() % 2].value());
        assert_eq!(selected.value(), 10);
        index.set(1);
        let other = selected.clone();
        let reader = thread::spawn(move || other.value());
        index.set(2);
        assert_eq!(selected.value(), 10);
        assert_matches!(reader.join().unwrap(), 10 | 20);
        first.set(11);
        assert_eq!(selected.value(), 11);
    });
}

#[test]
fn a_commit_is_atomic_for_direct_reads_and_tracked_ones() {
    model(2, || {
        let [first, second] = [0, 0].map(MutableStateFlow::new);
        let views = [first.as_state_flow(), second.as_state_flow()];
        let tracked_views = views.clone();
        let pair = derive_state(move || tracked_views.each_ref().map(|view| view.value()));
        let writer = thread::spawn(move || run_transaction(|| [first, second].map(|state| state.set(1))));
        assert_matches!(pair.value(), [0, 0] | [1, 1]);
        assert!(views.each_ref().map(|view| view.value()).is_sorted());
        writer.join().unwrap();
        assert_eq!(pair.value(), [1, 1]);
    });
}

#[test]
fn a_transaction_that_reads_a_derived_state_loses_no_racing_write() {
    for write in [
        |state: MutableStateFlow<u32>| state.update(|n| n + 10),
        |state: MutableStateFlow<u32>| state.edit(|n| *n += 10),
    ] {
        model(2, move || {
            let state = MutableStateFlow::new(0);
            let (other, next) = (state.clone(), state.map_state(|n| n + 1));
            next.value();
            let writer = thread::spawn(move || write(other));
            run_transaction(|| state.set(next.value()));
            writer.join().unwrap();
            assert_eq!(next.value(), 12);
        });
    }
}

#[test]
fn a_set_of_a_tracked_state_is_before_or_after_a_transaction_or_an_edit() {
    for increment in [
        |state: &MutableStateFlow<u32>| run_transaction(|| state.update(|n| n + 1)),
        |state: &MutableStateFlow<u32>| state.edit(|n| *n += 1),
    ] {
        model(2, move || {
            let state = MutableStateFlow::new(0);
            let (other, derived) = (state.clone(), state.map_state(|&n| n));
            derived.value();
            let writer = thread::spawn(move || other.set(10));
            increment(&state);
            writer.join().unwrap();
            assert_matches!(derived.value(), 10 | 11);
        });
    }
}

#[test]
fn a_collector_of_derived_state_gets_the_final_value_and_completes() {
    model(3, || {
        let source = MutableStateFlow::new(0);
        let derived = source.map_state(|n| n + 1);
        let writer = thread::spawn(move || source.set(1));
        assert_eq!(block_on(derived.last()), Some(2));
        writer.join().unwrap();
    });
}

#[test]
fn a_published_result_is_not_replaced_while_it_is_read() {
    model(3, || {
        let source = MutableStateFlow::new(0);
        let pair = source.map_state(|&n| (n, n));
        assert_eq!([pair.value(), pair.value()], [(0, 0); 2]);
        let other = pair.clone();
        let reader = thread::spawn(move || other.value());
        source.set(1);
        assert_eq!(pair.value(), (1, 1));
        assert!([(0, 0), (1, 1)].contains(&reader.join().unwrap()));
    });
}
