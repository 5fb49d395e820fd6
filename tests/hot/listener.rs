//! Change callbacks.

use crate::support::*;
use flowline::ChangeListener;
use flowline::prelude::*;
use flowline::test::{run_current, run_test};
use std::sync::{Arc, Mutex};
use std::thread;

fn listen(state: &StateFlow<u32>) -> (ChangeListener, EventLog<u32>) {
    let calls = EventLog::new();
    let log = calls.clone();
    (state.on_change(move |&value| log.push(value)), calls)
}

#[test]
fn it_is_called_inside_each_change_until_it_is_dropped() {
    let state = MutableStateFlow::new(0);
    let (listener, calls) = listen(&state);
    state.set(0);
    assert!(calls.take().is_empty());
    state.set(1);
    state.update(|n| n + 1);
    state.edit(|n| *n += 1);
    assert_eq!(calls.take(), [1, 2, 3]);
    drop(listener);
    state.set(4);
    assert_eq!((calls.take(), state.subscription_count().value()), (vec![], 0));
}

#[test]
fn the_end_of_the_state_is_no_change() {
    let state = MutableStateFlow::new(0);
    let (_listener, calls) = listen(&state);
    drop(state);
    assert!(calls.take().is_empty());
}

#[test]
fn on_derived_state_it_is_called_only_for_a_new_result() {
    let (a, b) = (MutableStateFlow::new(1), MutableStateFlow::new(5));
    let (_listener, calls) = listen(&a.combine_state(&b, |&a, &b| a.max(b)));
    a.set(2);
    b.set(6);
    a.set(7);
    assert_eq!(calls.take(), [6, 7]);
}

#[test]
fn it_keeps_a_shared_upstream_running() {
    run_test(async {
        let (scope, _) = watched_scope();
        let state = flow_of([7]).state_in(&scope, SharingStarted::while_subscribed_with_expiry(ms(0), ms(0)), 0);
        let (listener, calls) = listen(&state);
        run_current().await;
        assert_eq!(calls.take(), [7]);
        drop(listener);
        run_current().await;
        assert_eq!(state.value(), 0);
    });
}

#[test]
fn a_callback_sets_its_state_without_nesting_and_drops_its_own_listener() {
    let (state, slot) = (MutableStateFlow::new(0), Arc::new(Mutex::new(None)));
    let (writer, own) = (state.clone(), slot.clone());
    *slot.lock().unwrap() = Some(state.on_change(move |&n| {
        own.lock().unwrap().take_if(|_| n == 100_000);
        writer.set(n + 1);
    }));
    state.set(1);
    assert_eq!((state.value(), state.subscription_count().value()), (100_001, 0));
}

#[test]
fn a_panic_reaches_the_writer_and_loses_no_change() {
    let state = MutableStateFlow::new(0);
    let fragile_calls = Counter::default();
    let counter = fragile_calls.clone();
    let _fragile = state.on_change(move |_| assert!(counter.increment() > 0, "first call"));
    let (_listener, calls) = listen(&state);
    assert_eq!(panic_message(|| state.set(1)).unwrap(), "first call");
    state.set(2);
    assert_eq!((calls.take(), fragile_calls.get()), (vec![1, 2], 2));
}

#[test]
fn racing_writers_yield_calls_in_order_that_end_with_the_final_value() {
    run_with_timeout(|| {
        let state = MutableStateFlow::new(0);
        let (_listener, calls) = listen(&state);
        thread::scope(|threads| {
            (0..3).for_each(|_| _ = threads.spawn(|| (0..3000).for_each(|_| state.update(|n| n + 1))))
        });
        let calls = calls.take();
        assert!(calls.is_sorted_by(|a, b| a < b) && calls.last() == Some(&9000));
    });
}
