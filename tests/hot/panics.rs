//! A panic in user code reaches whoever called it, and costs nobody else a value or a wake-up.

use crate::support::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::cell::Cell;
use std::task::Context;

thread_local!(static IS_ARMED: Cell<bool> = const { Cell::new(false) });

/// Its next clone panics once it is armed. `Fragile<()>` is cloned under the lock, and `Fragile<Box<()>>` is not.
#[derive(Debug, PartialEq)]
struct Fragile<Storage>(u32, Storage);

impl<Storage: Clone> Clone for Fragile<Storage> {
    fn clone(&self) -> Self {
        assert!(!IS_ARMED.take(), "clone");
        Self(self.0, self.1.clone())
    }
}

#[track_caller]
fn assert_clone_panics<R>(code: impl FnOnce() -> R) {
    IS_ARMED.set(true);
    assert_eq!(panic_message(code).as_deref(), Some("clone"));
}

fn bomb() -> Hooked {
    hooked(|| panic!("drop"))
}

/// Leaves `future` waiting with a waker that panics.
fn wait_badly<F: Future>(future: F) -> impl Sized {
    let mut future = Box::pin(future);
    assert!(MockWaker::new().poll(&mut future).is_pending());
    assert!(future.as_mut().poll(&mut Context::from_waker(&waker(|| panic!("wake")))).is_pending());
    future
}

#[test]
fn a_state_survives_a_panic_in_clone() {
    fn check<Storage: Clone + Default + PartialEq + Send + Sync + 'static>() {
        let state = MutableStateFlow::new(Fragile(1, Storage::default()));
        let copy = state.map_state(Fragile::clone);
        assert_clone_panics(|| state.value());
        assert_clone_panics(|| copy.value());
        assert_clone_panics(|| Manual::new(state.as_state_flow()).all());
        state.set(Fragile(2, Storage::default()));
        assert_eq!((state.value().0, copy.value().0, state.subscription_count().value()), (2, 2, 0));
    }
    check::<()>();
    check::<Box<()>>();
}

#[test]
fn an_edit_whose_copy_panics_is_no_change() {
    let state = MutableStateFlow::new(Fragile(1, Box::new(())));
    let mut collector = Manual::new(state.as_state_flow());
    collector.all();
    assert_clone_panics(|| state.edit(|value| value.0 = 2));
    assert!(!collector.mock_waker.was_woken() && state.value().0 == 1);
}

#[test]
fn a_shared_flow_survives_a_panic_in_clone() {
    fn check<Storage: Clone + Default>() {
        let (shared, emitter) = (MutableSharedFlow::new(2), MockWaker::new());
        let (mut victim, mut other) =
            (Manual::new(shared.subscribe()), Manual::new(shared.subscribe().map(|v: Fragile<_>| v.0)));
        (1..=2).for_each(|n| shared.try_emit(Fragile(n, Storage::default())).unwrap());
        let mut emit = shared.emit(Fragile(3, Storage::default()));
        assert!(emitter.poll(&mut emit).is_pending());
        assert_eq!(other.all(), [1, 2]);
        assert_clone_panics(|| shared.replay_cache());
        assert_clone_panics(move || victim.all());
        assert!(emitter.was_woken() && other.mock_waker.was_woken() && emitter.poll(&mut emit).is_ready());
        assert_eq!(other.all(), [3]);
    }
    check::<()>();
    check::<Box<()>>();
}

#[test]
fn a_set_is_stored_and_announced_though_the_old_values_destructor_panics() {
    let state = MutableStateFlow::without_equality((1, bomb()));
    let mut collector = Manual::new(state.snapshots().map(|value| value.0));
    collector.all();
    assert_eq!(panic_message(|| state.set((2, Hooked::default()))).unwrap(), "drop");
    assert!(collector.mock_waker.was_woken() && collector.all() == [2]);
}

#[test]
fn many_destructors_that_panic_immediately_abort_nothing() {
    let shared = MutableSharedFlow::with_buffer(0, 8, BufferOverflow::Suspend);
    let subscription = shared.subscribe();
    (0..3).for_each(|_| shared.try_emit(bomb()).unwrap());
    assert_eq!(panic_message(|| drop(subscription)).unwrap(), "drop");
    assert_eq!(shared.subscription_count().value(), 0);

    let subscription = shared.subscribe();
    (0..3).for_each(|_| shared.try_emit(bomb()).unwrap());
    let fail = move || Manual::new(subscription.map(std::mem::forget).on_each(|()| panic!("collector"))).all();
    assert_eq!(panic_message(fail).unwrap(), "collector");

    let replayed = MutableSharedFlow::new(3);
    (0..3).for_each(|_| replayed.try_emit(bomb()).unwrap());
    assert_eq!(panic_message(|| drop(replayed)).unwrap(), "drop");

    let source = MutableStateFlow::new(0);
    let links = [(); 3].map(|()| combine_states_with_equality(&source, |_| bomb(), |_, _| false));
    let all = combine_states(&links, |links| links.len());
    assert_eq!(all.value(), 3);
    drop(links);
    assert_eq!(panic_message(|| drop(all)).unwrap(), "drop");
}

#[test]
fn a_waker_that_panics_costs_other_subscribers_no_wake_up() {
    let (state, shared) = (MutableStateFlow::new(0), MutableSharedFlow::new(1));
    let _victims =
        [(); 2].map(|()| (wait_badly(state.as_state_flow().drain()), wait_badly(shared.subscribe().drain())));
    let mut others = [Manual::new(state.as_state_flow()), Manual::new(shared.as_shared_flow())];
    others.iter_mut().for_each(|other| _ = other.all());
    assert_eq!(panic_message(|| state.set(1)).unwrap(), "wake");
    assert_eq!(panic_message(|| shared.try_emit(1)).unwrap(), "wake");
    assert!(others.iter_mut().all(|other| other.mock_waker.was_woken() && other.all() == [1]));
}

#[test]
fn an_emitters_waker_that_panics_costs_subscribers_no_wake_up() {
    let shared = MutableSharedFlow::new(1);
    let (slow, mut fast) = (shared.subscribe(), Manual::new(shared.subscribe()));
    shared.try_emit(1).unwrap();
    fast.all();
    let _victim = wait_badly(shared.emit(2));
    assert_eq!(panic_message(|| drop(slow)).unwrap(), "wake");
    assert!(fast.mock_waker.was_woken() && fast.all() == [2] && shared.subscription_count().value() == 1);
}

#[test]
fn a_waker_that_panics_while_an_edit_unwinds_aborts_nothing() {
    let state = MutableStateFlow::new(0);
    let _victim = wait_badly(state.as_state_flow().drain());
    assert_eq!(panic_message(|| state.edit(|_| panic!("edit"))).unwrap(), "edit");
}

#[test]
fn a_waker_of_the_count_that_panics_leaves_no_subscriber_behind() {
    let (state, shared) = (MutableStateFlow::new(0), MutableSharedFlow::new(0));
    let counts = [state.subscription_count(), shared.subscription_count()];
    let _victims = counts.clone().map(|count| wait_badly(count.drain()));
    assert!(panic_message(|| state.subscribe()).is_some() && panic_message(|| shared.subscribe()).is_some());
    assert_eq!(counts.map(|count| count.value()), [0, 0]);
    assert_eq!(shared.try_emit(1), Ok(()));
}

#[test]
fn a_derivation_that_panics_is_tried_again_and_does_not_fail_its_neighbours() {
    let source = MutableStateFlow::new(1);
    let (inverse, doubled) = (source.map_state(|n| 10 / n), source.map_state(|n| n * 2));
    let sum = doubled.combine_state(&inverse, |a, b| a + b);
    assert_eq!(sum.value(), 12);
    source.set(0);
    assert!((0..2).all(|_| panic_message(|| sum.value()).is_some()) && doubled.value() == 0);
    source.set(2);
    assert_eq!(sum.value(), 9);
}

#[test]
fn a_derived_state_survives_a_panic_in_its_equality() {
    let source = MutableStateFlow::new(1);
    let derived = combine_states_with_equality(&source, |&n| n, |old, new| old / new == 1);
    derived.value();
    source.set(0);
    assert!(panic_message(|| derived.value()).is_some());
    source.set(2);
    assert_eq!(derived.value(), 2);
}

#[test]
fn a_panic_upstream_of_share_reaches_subscribers_after_the_values_and_the_scope() {
    for started in [SharingStarted::lazily(), SharingStarted::while_subscribed(ms(0))] {
        run_test(async {
            let (scope, failures) = watched_scope();
            let shared = flow_of([1, 2]).on_each(|&n| assert!(n < 2, "broken")).share(&scope, started, 0);
            let seen = EventLog::new();
            let log = seen.clone();
            let error = scope.spawn(shared.for_each(move |n| log.push(n))).await.unwrap_err();
            assert!(error.is_aborted() && error.to_string().contains("broken"), "{error}");
            assert_eq!((seen.take(), failures.take().len()), (vec![1], 1));
        });
    }
}

#[test]
fn a_forgotten_emit_delivers_its_value_and_blocks_nothing() {
    let shared = MutableSharedFlow::new(0);
    let (mut collector, mut emit) = (Manual::new(shared.subscribe()), Box::pin(shared.emit(1)));
    assert!(MockWaker::new().poll(&mut emit).is_pending());
    std::mem::forget(emit);
    let (mut next, emitter) = (shared.emit(2), MockWaker::new());
    assert!(emitter.poll(&mut next).is_pending());
    assert!(collector.all() == [1, 2] && emitter.poll(&mut next).is_ready());
}

#[test]
fn the_failure_of_a_job_that_a_shared_upstream_launched_is_no_completion() {
    run_test(async {
        let (scope, failures) = watched_scope();
        let upstream = flow(async |_: Emitter<u8>| {
            current_scope().launch(async { Err("broken") });
            await_cancellation().await
        });
        let error = scope.spawn(upstream.share(&scope, SharingStarted::lazily(), 0).drain()).await.unwrap_err();
        assert!(error.is_aborted() && error.to_string().contains("broken"), "{error}");
        assert_eq!(failures.take().len(), 1);
    });
}
