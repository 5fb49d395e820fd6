use crate::support::*;
use flowline::prelude::*;
use flowline::test::{run_checked, run_test};
use std::collections::HashSet;
use std::sync::Arc;

/// A large value that counts its clones.
struct Document {
    lines: Vec<u32>,
    clones: Counter,
}

impl Clone for Document {
    fn clone(&self) -> Self {
        self.clones.increment();
        Self { lines: self.lines.clone(), clones: self.clones.clone() }
    }
}

fn document() -> (MutableStateFlow<Document>, Counter) {
    let clones = Counter::default();
    (MutableStateFlow::without_equality(Document { lines: Vec::new(), clones: clones.clone() }), clones)
}

#[test]
fn a_set_with_no_subscribers_is_stored() {
    let state = MutableStateFlow::new(0);
    state.set(1);
    assert_eq!(state.value(), 1);
    assert_eq!(Manual::new(state.as_state_flow()).all(), [1]);
}

#[test]
fn a_change_wakes_the_collector_and_an_equal_value_does_not() {
    let state = MutableStateFlow::new("a".to_owned());
    let mut collector = Manual::new(state.as_state_flow());
    assert_eq!(collector.all(), ["a"]);
    state.set("a".to_owned());
    assert!(!collector.mock_waker.was_woken());
    state.set("b".to_owned());
    assert!(collector.mock_waker.was_woken());
    assert_eq!(collector.all(), ["b"]);
}

#[test]
fn a_pending_collector_gets_the_latest_value_unless_it_had_it_last() {
    let state = MutableStateFlow::new(0);
    let mut collector = Manual::new(state.as_state_flow());
    assert_eq!(collector.take(1), [0]);
    (1..=3).for_each(|n| state.set(n));
    assert_eq!(collector.take(1), [3]);
    state.set(4);
    state.set(3);
    assert_eq!(collector.all(), [0; 0]);
}

#[test]
fn a_pending_collector_is_woken_once_however_often_the_state_changes() {
    let state = MutableStateFlow::new(0);
    let mut collector = Manual::new(state.as_state_flow());
    collector.take(1);
    state.set(1);
    assert_eq!(collector.take(0), [0; 0]);
    state.set(2);
    assert!(!collector.mock_waker.was_woken());
}

#[test]
fn the_waker_of_the_last_poll_is_the_one_woken() {
    let state = MutableStateFlow::new(0);
    let (old, new) = (MockWaker::new(), MockWaker::new());
    let mut collection = Box::pin(state.as_state_flow().drain());
    assert!(old.poll(&mut collection).is_pending() && new.poll(&mut collection).is_pending());
    state.set(1);
    assert_eq!((old.was_woken(), new.was_woken()), (false, true));
}

#[test]
fn subscribers_that_leave_do_not_cost_the_others_their_wake_up() {
    let state = MutableStateFlow::new(0);
    let mut collectors: Vec<_> = (0..6).map(|_| Manual::new(state.as_state_flow())).collect();
    collectors.iter_mut().for_each(|collector| _ = collector.all());
    for leaving in [0, 4, 1] {
        collectors.remove(leaving);
    }
    state.set(1);
    assert!(collectors.iter().all(|collector| collector.mock_waker.was_woken()));
}

#[test]
fn an_equal_value_does_not_replace_the_stored_one() {
    let first = Arc::new(1);
    let state = MutableStateFlow::new(first.clone());
    state.set(Arc::new(1));
    state.update(|_| Arc::new(1));
    assert!(state.compare_and_set(&Arc::new(1), Arc::new(1)));
    assert!(Arc::ptr_eq(&state.value(), &first));
}

#[test]
fn your_own_equality_rules_sets_comparisons_and_collectors() {
    let state = MutableStateFlow::with_equality(10, |a, b| a / 10 == b / 10);
    let mut collector = Manual::new(state.as_state_flow());
    assert_eq!(collector.take(1), [10]);
    state.set(15);
    assert_eq!(state.value(), 10);
    assert!(state.compare_and_set(&19, 20));
    state.set(11);
    assert_eq!((state.value(), collector.all()), (11, vec![]));
}

#[test]
fn without_equality_each_set_is_emitted_once() {
    let state = MutableStateFlow::without_equality(1);
    let mut collector = Manual::new(state.as_state_flow());
    assert_eq!((collector.all(), collector.all()), (vec![1], vec![]));
    state.set(1);
    assert_eq!((collector.all(), collector.all()), (vec![1], vec![]));
}

#[test]
fn editing_reading_and_deriving_clone_nothing() {
    let (state, clones) = document();
    let length = state.map_state(|document| document.lines.len());
    let mut lengths = Manual::new(length.clone());
    let mut last_lines = Manual::new(state.snapshots().map(|document| document.lines.last().copied()));
    for line in 1..=3 {
        state.edit(|document| document.lines.push(line));
        assert_eq!(state.snapshot().lines.len(), length.value());
        assert_eq!((lengths.all(), last_lines.all()), (vec![line as usize], vec![Some(line)]));
    }
    assert_eq!(clones.get(), 0);
}

#[test]
fn an_edit_copies_once_for_a_snapshot_that_is_still_held() {
    let (state, clones) = document();
    let held = state.snapshot();
    (1..=3).for_each(|line| state.edit(|document| document.lines.push(line)));
    assert_eq!((held.lines.len(), state.snapshot().lines.len(), clones.get()), (0, 3, 1));
}

#[test]
fn an_edit_that_changes_nothing_is_not_emitted() {
    let state = MutableStateFlow::new(vec![1]);
    let mut collector = Manual::new(state.as_state_flow());
    collector.all();
    assert!(!state.edit_if(|_| false));
    assert!(!collector.mock_waker.was_woken());
    state.edit(|list| list.sort());
    assert!(collector.all().is_empty());
    assert!(state.edit_if(|list| list.pop().is_some()));
    assert_eq!(collector.all(), [[0; 0]]);
}

#[test]
fn an_old_value_is_dropped_once_nothing_holds_it() {
    let old = Arc::new(1);
    let state = MutableStateFlow::new(old.clone());
    let mut collector = Manual::new(state.as_state_flow());
    collector.all();
    state.set(Arc::new(2));
    collector.all();
    assert_eq!(Arc::strong_count(&old), 1);
}

#[test]
fn a_handle_subscribes_at_its_first_poll_and_subscribe_immediately() {
    let state = MutableStateFlow::new(0);
    let count = state.subscription_count();
    let mut collector = Manual::new(state.as_state_flow());
    assert_eq!(count.value(), 0);
    collector.all();
    let subscription = state.subscribe();
    assert_eq!(count.value(), 2);
    drop((collector, subscription));
    assert_eq!(count.value(), 0);
}

#[test]
fn the_subscription_count_is_not_conflated_and_ends_with_its_flow() {
    let state = MutableStateFlow::new(0);
    let counts = state.subscription_count().subscribe();
    drop(state.subscribe());
    drop((state.subscribe(), state.subscribe()));
    drop(state);
    assert_eq!(run_test(timeline(counts)).0, [0, 1, 0, 1, 2, 1, 0].map(|count| (0, count)));
}

#[test]
fn on_subscription_runs_once_subscribed_and_before_the_value_is_read() {
    let state = MutableStateFlow::new(0);
    let flow = state.on_subscription(async |mut out| {
        out.emit(state.subscription_count().value()).await;
        state.set(7);
    });
    assert_eq!(run_test(run_checked(flow.take(2))).0, [1, 7]);
}

#[test]
fn a_collector_that_keeps_setting_its_state_lets_a_timeout_fire() {
    run_with_timeout(|| {
        let state = MutableStateFlow::new(0_u64);
        let endless = state.as_state_flow().for_each(|n| state.set(n + 1));
        assert!(run_blocking(with_timeout(ms(1), endless)).is_err());
    });
}

#[test]
#[allow(clippy::mutable_key_type, reason = "the hash goes by identity")]
fn handles_are_equal_by_identity() {
    let (a, b) = (MutableStateFlow::new(0), MutableStateFlow::new(0));
    let doubled = a.map_state(|n| n * 2);
    let handles = [a.as_state_flow(), a.as_state_flow(), b.as_state_flow(), doubled.clone(), doubled];
    assert_eq!(HashSet::from(handles).len(), 3);
}

#[test]
fn an_observer_of_the_subscription_count_leaves_nothing_behind() {
    let (state, freed) = (MutableStateFlow::new(0), Counter::default());
    let (counter, mut counts) = (freed.clone(), Box::pin(state.subscription_count().drain()));
    let held = hooked(move || _ = counter.increment());
    let waker = waker(move || drop(held.clone()));
    assert!(counts.as_mut().poll(&mut std::task::Context::from_waker(&waker)).is_pending());
    drop((counts, waker));
    assert_eq!(freed.get(), 1);
}

#[test]
fn a_collector_that_is_up_to_date_does_not_wait_for_an_edit() {
    let (state, mock_waker) = (MutableStateFlow::new(0), MockWaker::new());
    let mut second = Box::pin(state.as_state_flow().drop(1).first());
    assert!(mock_waker.poll(&mut second).is_pending());
    state.edit(|value| {
        assert!(mock_waker.poll(&mut second).is_pending());
        *value = 1;
    });
    assert_eq!(mock_waker.poll(&mut second), Some(1).into());
}

#[test]
fn a_collector_that_keeps_changing_its_state_lets_other_jobs_run() {
    run_with_timeout(|| {
        run_blocking(async {
            let counter = MutableStateFlow::new(0_u64);
            let (counts, last_count) = (counter.as_state_flow(), counter.as_state_flow());
            let job = current_scope().launch(counts.for_each(move |count| counter.set(count + 1)));
            last_count.filter(|&count| count > 100).first().await;
            job.cancel_and_join().await;
        });
    });
}

#[test]
fn a_waiting_subscriber_wakes_the_task_that_has_polled_it_last() {
    struct WakeCounter(Counter);

    impl std::task::Wake for WakeCounter {
        fn wake(self: Arc<Self>) {
            self.0.increment();
        }
    }

    let (state, wake_counts) = (MutableStateFlow::new(0), [Counter::default(), Counter::default()]);
    let wakers = wake_counts.clone().map(|count| std::task::Waker::from(Arc::new(WakeCounter(count))));
    let mut collection = std::pin::pin!(state.as_state_flow().drain());
    for waker in [&wakers[0], &wakers[0], &wakers[1], &wakers[1]] {
        assert!(collection.as_mut().poll(&mut std::task::Context::from_waker(waker)).is_pending());
    }
    state.set(1);
    assert_eq!(wake_counts.map(|count| count.get()), [0, 1]);
}

#[test]
fn an_inline_combine_sees_all_writes_of_a_transaction_together() {
    let (first, second, (sender, pairs)) =
        (MutableStateFlow::new(0), MutableStateFlow::new(0), std::sync::mpsc::channel());
    let scope = Scope::new(dispatchers::unconfined());
    let combined = first.as_state_flow().combine(second.as_state_flow(), |&a, &b| (a, b));
    scope.launch(combined.for_each(move |pair| sender.send(pair).unwrap()));
    run_transaction(|| [&first, &second].map(|state| state.set(1)));
    assert_eq!(Vec::from_iter(pairs.try_iter()), [(0, 0), (1, 1)]);
}

#[test]
#[allow(unsafe_code, reason = "safe code cannot define a waker whose clones differ from it")]
fn a_subscriber_waits_although_the_clone_of_its_waker_differs() {
    use std::task::{Context, RawWaker, RawWakerVTable, Waker};

    static VTABLE: RawWakerVTable = RawWakerVTable::new(
        |data| RawWaker::new(data.wrapping_byte_add(1), &VTABLE),
        |_| panic!("nothing has changed"),
        |_| panic!("nothing has changed"),
        |_| (),
    );
    // SAFETY: no function of the table accesses the data.
    let waker = unsafe { Waker::new(std::ptr::null(), &VTABLE) };
    let state = MutableStateFlow::new(0);
    let mut collection = std::pin::pin!(state.as_state_flow().drain());
    assert!((0..2).all(|_| collection.as_mut().poll(&mut Context::from_waker(&waker)).is_pending()));
}
