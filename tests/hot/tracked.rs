//! Derived state whose dependencies are the states that its closure reads.

use crate::support::*;
use flowline::prelude::*;
use flowline::test::{run_current, run_test};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, OnceLock, Weak};
use std::thread;

#[test]
fn a_state_outside_the_current_branch_causes_no_run() {
    let (is_first, first, second) = (MutableStateFlow::new(true), MutableStateFlow::new(1), MutableStateFlow::new(2));
    let (states, run_count) = ([first.as_state_flow(), second.as_state_flow()], Counter::default());
    let counter = run_count.clone();
    let selected = is_first.map_state(move |&is_first| {
        counter.increment();
        states[usize::from(!is_first)].value()
    });
    assert_eq!((selected.value(), run_count.take()), (1, 1));
    second.set(20);
    assert_eq!((selected.value(), run_count.take()), (1, 0));
    is_first.set(false);
    assert_eq!((selected.value(), run_count.take()), (20, 1));
    first.set(10);
    assert_eq!((selected.value(), run_count.take()), (20, 0));
}

#[test]
fn a_dependency_behind_a_changed_condition_is_not_computed() {
    let divisor = MutableStateFlow::new(2);
    let (is_valid, quotient) = (divisor.map_state(|&n| n != 0), divisor.map_state(|n| 10 / n));
    let guarded = derive_state(move || is_valid.value().then(|| quotient.value()));
    assert_eq!(guarded.value(), Some(5));
    divisor.set(0);
    assert_eq!(guarded.value(), None);
}

#[test]
fn a_shared_upstream_runs_only_while_its_branch_is_selected() {
    run_test(async {
        let (scope, events) = (Scope::new(dispatchers::default()), EventLog::new());
        let (starts, stops) = (events.clone(), events.clone());
        let upstream = flow_of([7]).on_each(move |_| starts.push("start")).concat(never());
        let remote = upstream.on_completion(move |_| stops.push("stop"));
        let remote = remote.state_in(&scope, SharingStarted::while_subscribed(ms(0)), 0);
        let is_online = MutableStateFlow::new(false);
        let mut collector = Manual::new(is_online.map_state(move |&is_online| is_online.then(|| remote.value())));
        for (online, expected_values, expected_events) in [
            (false, vec![None], vec![]),
            (true, vec![Some(0), Some(7)], vec!["start"]),
            (false, vec![None], vec!["stop"]),
        ] {
            is_online.set(online);
            let mut values = collector.all();
            run_current().await;
            values.extend(collector.all());
            assert_eq!((values, events.take()), (expected_values, expected_events));
        }
    });
}

#[test]
fn subscriptions_follow_a_switch_that_changes_no_value() {
    let (index, states) = (MutableStateFlow::new(0), [0, 0].map(MutableStateFlow::new));
    let views = states.each_ref().map(MutableStateFlow::as_state_flow);
    let selected = index.flat_map_state(move |&index| views[index].clone()).map_state(|n| n + 1);
    let _listeners = [(); 2].map(|()| selected.on_change(|_| panic!("no value has changed")));
    let get_counts = || states.each_ref().map(|state| state.subscription_count().value());
    assert_eq!(get_counts(), [2, 0]);
    index.set(1);
    assert_eq!(get_counts(), [0, 2]);
}

#[test]
fn subscribe_counts_for_the_sources_before_the_first_poll() {
    let source = MutableStateFlow::new(1);
    let _subscription = source.map_state(|n| n + 1).subscribe();
    assert_eq!(source.subscription_count().value(), 1);
}

#[test]
fn flat_map_state_keeps_a_state_that_its_closure_has_created() {
    let (factor, source, select_count) = (MutableStateFlow::new(2), MutableStateFlow::new(1), Counter::default());
    let (view, counter) = (source.as_state_flow(), select_count.clone());
    let product = factor.flat_map_state(move |&factor| {
        counter.increment();
        view.map_state(move |n| n * factor)
    });
    for n in 1..4 {
        source.set(n);
        assert_eq!(product.value(), 2 * n);
    }
    assert_eq!(select_count.get(), 1);
}

/// A state with the value of `source`, and a pointer that is dangling once that state is freed.
fn create_observed_state(source: &StateFlow<usize>) -> (StateFlow<usize>, Weak<()>) {
    let token = Arc::new(());
    let observer = Arc::downgrade(&token);
    (source.map_state(move |&value| (&token, value).1), observer)
}

#[test]
fn a_dependency_is_kept_until_a_run_does_not_read_it() {
    let runs: [&[usize]; _] = [&[0, 1, 2], &[0, 1, 3], &[0, 3, 3, 4], &[0, 3], &[5, 0], &[5, 0], &[]];
    for is_declared in [false, true] {
        let run_index = MutableStateFlow::new(0);
        let (states, observers): (Vec<_>, Vec<_>) = (0..6).map(|_| create_observed_state(&run_index)).unzip();
        let handles = runs.map(|indices| Vec::from_iter(indices.iter().map(|&index| states[index].clone())));
        // Each run drops its handles, so afterwards only the edges and later runs own the states.
        let (handles, view) = (Mutex::new(handles.into_iter()), run_index.as_state_flow());
        let read_next = move || handles.lock().unwrap().next().unwrap().iter().map(StateFlow::value).sum::<usize>();
        let sum = if is_declared {
            view.map_state(move |_| read_next())
        } else {
            derive_state(move || (view.value(), read_next()).1)
        };
        drop(states);
        for (index, read_indices) in runs.iter().enumerate() {
            run_index.set(index);
            assert_eq!(sum.value(), index * read_indices.len());
            let expected = Vec::from_iter((0..6).map(|state| runs[index..].iter().any(|run| run.contains(&state))));
            assert_eq!(Vec::from_iter(observers.iter().map(|observer| observer.strong_count() > 0)), expected);
        }
    }
}

#[test]
fn a_running_closure_keeps_a_dependency_that_an_overtaking_reader_has_removed() {
    let source = MutableStateFlow::new(0);
    let (dependency, observer) = create_observed_state(&source);
    let (dependency, barrier) = (Arc::new(Mutex::new(Some(dependency))), Arc::new(Barrier::new(2)));
    let (closure_dependency, closure_barrier) = (dependency.clone(), barrier.clone());
    let derived = derive_state(move || {
        let state = closure_dependency.lock().unwrap().clone();
        let value = state.map(|state| state.value());
        if value == Some(1) {
            (0..2).for_each(|_| _ = closure_barrier.wait());
        }
        value
    });
    assert_eq!(derived.value(), Some(0));
    source.set(1);
    let results = thread::scope(|threads| {
        let overtaken = threads.spawn(|| derived.value());
        barrier.wait();
        *dependency.lock().unwrap() = None;
        source.set(2);
        let during_run = (derived.value(), observer.strong_count());
        barrier.wait();
        [during_run, (overtaken.join().unwrap(), observer.strong_count())]
    });
    assert_eq!(results, [(None, 1), (Some(1), 0)]);
    assert_eq!(derived.value(), None);
}

#[test]
fn a_collector_completes_once_its_current_sources_are_final() {
    let (is_linked, other) = (MutableStateFlow::new(true), MutableStateFlow::new(1));
    let view = other.as_state_flow();
    let mut collector = Manual::new(is_linked.map_state(move |&is_linked| if is_linked { view.value() } else { 0 }));
    assert_eq!(collector.all(), [1]);
    is_linked.set(false);
    assert!(collector.all() == [0] && collector.ending.is_none());
    drop(is_linked);
    assert!(collector.mock_waker.was_woken() && collector.all().is_empty() && collector.ending.is_some());
}

#[test]
fn a_cycle_panics_and_the_state_recovers_without_it() {
    let (input, link) = (MutableStateFlow::new(Some(0)), Arc::new(OnceLock::<StateFlow<u32>>::new()));
    let weak_link = Arc::downgrade(&link);
    let read_last = move || Weak::upgrade(&weak_link).unwrap().get().unwrap().value();
    let first = input.map_state(move |input| input.unwrap_or_else(&read_last));
    let last = link.get_or_init(|| first.map_state(|n| n + 1).map_state(|n| n + 1));
    let values = EventLog::new();
    let log = values.clone();
    let _listener = last.on_change(move |&n| log.push(n));
    for message in [panic_message(|| input.set(None)), panic_message(|| first.value())] {
        assert!(message.is_some_and(|message| message.contains("tracked.rs") && message.contains("depends on itself")));
    }
    input.set(Some(1));
    assert_eq!((last.value(), values.take()), (3, vec![3]));
}

#[test]
fn a_write_to_a_dependency_panics_and_is_not_stored() {
    let source = MutableStateFlow::new(1);
    let writes: [fn(&MutableStateFlow<u32>); 3] = [|it| it.set(2), |it| it.update(|n| n + 1), |it| it.edit(|n| *n = 2)];
    for write in writes {
        for input in [source.as_state_flow(), source.map_state(|n| n * 2)] {
            let writer = source.clone();
            let message = panic_message(|| input.map_state(move |_| write(&writer)).value());
            assert!(message.unwrap().contains("written inside the computation"));
            assert_eq!(source.value(), 1);
        }
    }
}

#[test]
fn what_a_listener_reads_inside_a_computation_is_no_dependency() {
    let (log, unrelated, run_count) = (MutableStateFlow::new(0), MutableStateFlow::new(0), Counter::default());
    let (view, counter) = (unrelated.as_state_flow(), run_count.clone());
    let _listener = log.on_change(move |_| _ = view.value());
    let derived = derive_state(move || log.set(counter.increment() + 1));
    derived.value();
    unrelated.set(1);
    derived.value();
    assert_eq!(run_count.get(), 1);
}

#[test]
fn a_tracked_read_after_an_untracked_one_is_a_dependency() {
    let source = MutableStateFlow::new(1);
    let view = source.as_state_flow();
    let sum = derive_state(move || run_untracked(|| view.value()) + view.value());
    assert_eq!(sum.value(), 2);
    source.set(2);
    assert_eq!(sum.value(), 4);
}

#[test]
fn a_closure_may_catch_the_panic_of_a_dependency() {
    let divisor = MutableStateFlow::new(2);
    let quotient = divisor.map_state(|n| 10 / n);
    let has_failed = derive_state(move || panic_message(|| quotient.value()).is_some());
    for n in [2, 0, 5] {
        divisor.set(n);
        assert_eq!(has_failed.value(), n == 0);
    }
}

#[test]
fn a_listener_is_called_again_after_its_state_has_panicked() {
    let (divisor, values) = (MutableStateFlow::new(2), EventLog::new());
    let log = values.clone();
    let _listener = divisor.map_state(|n| 10 / n).map_state(|n| n + 1).on_change(move |&n| log.push(n));
    assert!(panic_message(|| divisor.set(0)).is_some());
    divisor.set(10);
    assert_eq!(values.take(), [2]);
}

#[test]
fn a_hundred_thousand_tracked_reads_nest_and_are_dropped() {
    run_with_timeout(|| {
        let source = MutableStateFlow::new(0);
        let last = (0..100_000).fold(source.as_state_flow(), |input, _| derive_state(move || input.value() + 1));
        assert_eq!(last.value(), 100_000);
        source.set(1);
        assert_eq!(last.value(), 100_001);
    });
}

#[test]
fn writes_during_a_closure_neither_wait_nor_tear_its_reads() {
    run_with_timeout(|| {
        let pair = [0, 0].map(|n| MutableStateFlow::new(vec![n]));
        let (views, barrier) = (pair.each_ref().map(MutableStateFlow::as_state_flow), Arc::new(Barrier::new(2)));
        let (closure_barrier, run_count, seen) = (barrier.clone(), Counter::default(), EventLog::new());
        let log = seen.clone();
        let derived = derive_state(move || {
            let first = views[0].value();
            if run_count.increment() < 2 {
                (0..2).for_each(|_| _ = closure_barrier.wait());
            }
            log.push((first[0], views[1].value()[0]));
        });
        thread::scope(|threads| {
            threads.spawn(|| derived.value());
            for n in 1..=2 {
                barrier.wait();
                pair.iter().for_each(|state| state.edit(|values| values[0] = n));
                barrier.wait();
            }
        });
        // The first run is unwound. The second is pinned, and so reads the values that it began with.
        assert_eq!(seen.take(), [(1, 1)]);
        derived.value();
        assert_eq!(seen.take(), [(2, 2)]);
    });
}

#[test]
fn tracked_reads_are_consistent_and_finish_under_writers_that_never_pause() {
    run_with_timeout(|| {
        let states = Vec::from_iter((0..8).map(|_| MutableStateFlow::new(vec![0_i64])));
        let views = Vec::from_iter(states.iter().map(|state| state.map_state(|values| values[0])));
        let is_torn = Arc::new(AtomicBool::new(false));
        let torn_flag = is_torn.clone();
        let total = derive_state(move || {
            let total: i64 = views.iter().inspect(|_| thread::yield_now()).map(StateFlow::value).sum();
            torn_flag.fetch_or(total != 0, SeqCst);
            total
        });
        let is_done = AtomicBool::new(false);
        thread::scope(|threads| {
            for step in [1, 3] {
                let (states, is_done) = (&states, &is_done);
                threads.spawn(move || {
                    for index in (0..8).cycle().take_while(|_| !is_done.load(SeqCst)) {
                        run_transaction(|| {
                            states[index].edit(|values| values[0] -= 1);
                            states[(index + step) % 8].edit(|values| values[0] += 1);
                        });
                    }
                });
            }
            let readers = [(); 2].map(|()| threads.spawn(|| (0..100).all(|_| total.value() == 0)));
            let outcomes = readers.map(|reader| reader.join());
            is_done.store(true, SeqCst);
            assert!(outcomes.iter().all(|outcome| matches!(outcome, Ok(true))));
        });
        assert!(!is_torn.load(SeqCst));
    });
}

#[test]
#[allow(clippy::mutable_key_type, reason = "the hash is that of the identity")]
fn mutable_handles_are_equal_and_hash_by_identity() {
    let (first, second) = (MutableStateFlow::new(1), MutableStateFlow::new(1));
    assert_eq!(HashSet::from([first.clone(), first, second]).len(), 2);
}
