//! Users' code that comes back to the flow that called it.

use crate::support::*;
use flowline::prelude::*;
use std::assert_matches;
use std::sync::{Barrier, LazyLock};
use std::task::Context;
use std::thread;

#[test]
fn a_collector_reads_and_sets_its_state() {
    let state = MutableStateFlow::new(0);
    let climbing = state.as_state_flow().on_each(|_| state.set(state.value() + 1));
    assert_eq!(run_blocking(climbing.take(4).to_vec()), [0, 1, 2, 3]);
}

#[test]
fn a_collector_emits_into_its_shared_flow() {
    let shared = MutableSharedFlow::new(1);
    shared.try_emit(0).unwrap();
    let climbing = shared.as_shared_flow().on_each(|n| shared.try_emit(n + 1).unwrap());
    assert_eq!(run_blocking(climbing.take(4).to_vec()), [0, 1, 2, 3]);
}

#[test]
fn a_waker_uses_the_flow_when_it_is_woken_and_when_it_is_dropped() {
    let (state, shared, seen) = (MutableStateFlow::new(0), MutableSharedFlow::new(4), EventLog::new());
    let visit = |event| {
        let (state, shared, seen) = (state.clone(), shared.clone(), seen.clone());
        move || {
            drop((state.subscribe(), shared.subscribe()));
            state.set(state.value());
            seen.push((event, state.value(), shared.replay_cache().len()));
        }
    };
    let intrusive = || {
        let (on_wake, on_drop) = (visit("woken"), hooked(visit("dropped")));
        waker(move || {
            let _kept = &on_drop;
            on_wake();
        })
    };
    let mut on_state = Box::pin(state.as_state_flow().drain());
    let mut on_shared = Box::pin(shared.as_shared_flow().drain());
    for _ in 0..2 {
        assert!(on_state.as_mut().poll(&mut Context::from_waker(&intrusive())).is_pending());
        assert!(on_shared.as_mut().poll(&mut Context::from_waker(&intrusive())).is_pending());
    }
    assert_eq!(seen.take(), [("dropped", 0, 0); 2]);
    state.set(1);
    shared.try_emit(1).unwrap();
    assert_eq!(seen.take(), [("woken", 1, 0), ("dropped", 1, 0), ("woken", 1, 1), ("dropped", 1, 1)]);
    assert!(on_state.as_mut().poll(&mut Context::from_waker(&intrusive())).is_pending());
    assert!(on_shared.as_mut().poll(&mut Context::from_waker(&intrusive())).is_pending());
    drop((on_state, on_shared));
    assert_eq!(seen.take(), [("dropped", 1, 1); 2]);
}

#[test]
fn a_values_destructor_reads_and_sets_its_state() {
    let state = MutableStateFlow::without_equality((0, Hooked::default()));
    let handle = state.clone();
    state.set((1, hooked(move || handle.set((handle.value().0 * 10, Hooked::default())))));
    state.set((2, Hooked::default()));
    assert_eq!(state.value().0, 20);
}

#[test]
fn a_derived_values_destructor_reads_its_state() {
    static SOURCE: LazyLock<MutableStateFlow<u32>> = LazyLock::new(MutableStateFlow::default);
    static SEEN: LazyLock<EventLog<u32>> = LazyLock::new(EventLog::new);
    static DERIVED: LazyLock<StateFlow<(u32, Hooked)>> = LazyLock::new(|| {
        combine_states_with_equality(&*SOURCE, |&n| (n, hooked(|| SEEN.push(DERIVED.value().0))), |_, _| false)
    });
    DERIVED.value();
    SOURCE.set(1);
    DERIVED.value();
    assert_eq!(SEEN.take(), [1]);
}

#[test]
fn a_values_destructor_uses_its_shared_flow_however_the_value_goes() {
    let drops = Counter::default();
    let value = |shared: &MutableSharedFlow<Hooked>| {
        let (shared, drops) = (shared.as_shared_flow(), drops.clone());
        hooked(move || _ = (shared.replay_cache(), drops.increment()))
    };
    for overflow in [BufferOverflow::DropOldest, BufferOverflow::DropLatest] {
        let shared = MutableSharedFlow::with_buffer(0, 1, overflow);
        shared.try_emit(value(&shared)).unwrap();
        let subscription = shared.subscribe();
        (0..2).for_each(|_| shared.try_emit(value(&shared)).unwrap());
        assert_eq!(drops.take(), 2, "one had no subscriber, and one overflowed");
        drop(subscription);
        assert_eq!(drops.take(), 1);
    }
    let (shared, mock_waker) = (MutableSharedFlow::new(0), MockWaker::new());
    let _subscription = shared.subscribe();
    let mut emitters = [shared.emit(value(&shared)), shared.emit(value(&shared))];
    assert!(emitters.iter_mut().all(|emitter| mock_waker.poll(emitter).is_pending()));
    emitters.into_iter().rev().for_each(drop);
    shared.close();
    assert!(mock_waker.poll(&mut shared.emit(value(&shared))).is_ready());
    assert_eq!(drops.take(), 3);
}

#[test]
fn a_snapshot_is_held_across_a_set() {
    let state = MutableStateFlow::new("old".to_owned());
    let held = state.snapshot();
    state.set("new".to_owned());
    assert_eq!((held.as_str(), state.value().as_str()), ("old", "new"));
}

#[test]
fn an_update_runs_again_after_its_closure_has_set_the_state() {
    let state = MutableStateFlow::new(0);
    state.update(|n| {
        state.set(10);
        n + state.value()
    });
    assert_eq!(state.value(), 20);
}

#[test]
fn an_update_that_could_never_finish_panics() {
    let state = MutableStateFlow::new(0);
    let message = panic_message(|| state.update(|n| state.update_and_get(|n| n + 1) + n));
    assert!(message.unwrap().contains("return the new value instead"));
}

#[test]
fn the_state_survives_a_panic_in_a_closure() {
    let state = MutableStateFlow::new(vec![1]);
    let first = state.map_state(|list| list[0]);
    let mut collector = Manual::new(state.as_state_flow());
    assert_eq!(panic_message(|| state.update(|_| panic!("update"))).unwrap(), "update");
    assert_eq!(collector.all(), [vec![1]]);

    let clear_and_panic = |list: &mut Vec<_>| {
        list.clear();
        panic!("edit")
    };
    assert_eq!(panic_message(|| state.edit(clear_and_panic)).unwrap(), "edit");
    assert_eq!(collector.all(), [[0; 0]]);

    assert!(panic_message(|| first.value()).unwrap().contains("out of bounds"));
    state.edit(|list| list.push(2));
    assert_eq!(first.value(), 2);
}

#[test]
fn the_state_survives_a_panic_in_its_equality() {
    let state = MutableStateFlow::with_equality(1, |a, b| a / b == 1);
    assert!(panic_message(|| state.set(0)).is_some());
    state.set(2);
    assert_eq!(state.value(), 2);
}

#[test]
fn using_a_state_inside_its_own_edit_panics_with_the_fix() {
    let state = MutableStateFlow::new(1);
    let uses: [&dyn Fn(); 4] =
        [&|| _ = state.value(), &|| state.set(2), &|| state.edit(|_| ()), &|| _ = state.map_state(|&n| n).value()];
    for misuse in uses {
        assert!(panic_message(|| state.edit(|_| misuse())).unwrap().contains("use the closure's argument"));
    }
    assert_eq!(state.value(), 1);
}

#[test]
fn an_edit_may_use_other_states_and_drop_subscriptions_to_its_own() {
    let (state, other) = (MutableStateFlow::new(1), MutableStateFlow::new(2));
    let subscription = state.subscribe();
    state.edit(|n| {
        drop(subscription);
        other.edit(|other| std::mem::swap(n, other));
    });
    assert_eq!((state.value(), other.value()), (2, 1));
}

#[test]
fn of_two_edits_that_need_each_other_one_panics_and_the_other_finishes() {
    run_with_timeout(|| {
        let (a, b, both_editing) = (MutableStateFlow::new(1), MutableStateFlow::new(2), Barrier::new(2));
        let copy = |to: &MutableStateFlow<u32>, from: &MutableStateFlow<u32>| {
            panic_message(|| {
                to.edit(|n| {
                    both_editing.wait();
                    *n = from.value();
                });
            })
        };
        let panics = thread::scope(|threads| {
            [threads.spawn(|| copy(&a, &b)), threads.spawn(|| copy(&b, &a))].map(|thread| thread.join().unwrap())
        });
        let panics: Vec<_> = panics.into_iter().flatten().collect();
        assert_matches!(&panics[..], [message] if message.contains("read it before the `edit`"));
        assert_eq!(a.value(), b.value());
    });
}

#[test]
fn an_equality_that_comes_back_under_the_lock_panics_with_the_fix() {
    static STATE: LazyLock<MutableStateFlow<u32>> =
        LazyLock::new(|| MutableStateFlow::with_equality(0, |_, &new| new == STATE.value()));
    run_with_timeout(|| {
        assert!(panic_message(|| STATE.set(1)).unwrap().contains("move that use to a collector"));
        assert_eq!(STATE.value(), 0);
    });
}

#[test]
fn the_clone_and_equality_of_a_value_with_a_destructor_may_use_its_flow() {
    struct Nosy(Box<u32>);

    impl Clone for Nosy {
        fn clone(&self) -> Self {
            drop((STATE.snapshot(), SHARED.is_closed()));
            Self(self.0.clone())
        }
    }

    static SHARED: LazyLock<MutableSharedFlow<Nosy>> = LazyLock::new(|| MutableSharedFlow::new(2));
    static STATE: LazyLock<MutableStateFlow<Nosy>> =
        LazyLock::new(|| MutableStateFlow::with_equality(Nosy(0.into()), |_, new| new.0 == STATE.value().0));
    STATE.set(Nosy(1.into()));
    assert_eq!(*Manual::new(STATE.as_state_flow()).all()[0].0, 1);
    (1..=2).for_each(|n| SHARED.try_emit(Nosy(n.into())).unwrap());
    assert_eq!(Manual::new(SHARED.subscribe().map(|nosy| *nosy.0)).all(), [1, 2]);
}

#[test]
fn a_derivation_reads_other_derived_state_and_makes_its_own() {
    let (a, b) = (MutableStateFlow::new(1), MutableStateFlow::new(10));
    let (doubled, source) = (b.map_state(|n| n * 2), a.as_state_flow());
    let sum = a.map_state(move |n| n + doubled.value() + source.map_state(|n| n * 100).value());
    assert_eq!(sum.value(), 121);
    b.set(20);
    a.set(2);
    assert_eq!(sum.value(), 242);
}

#[test]
fn a_hot_flow_is_used_while_its_thread_exits() {
    thread_local!(static LATE: std::cell::Cell<Hooked> = Default::default());
    let state = MutableStateFlow::new(1);
    let (writer, doubled) = (state.clone(), state.map_state(|n| n * 2));
    let copy = move || {
        let value = doubled.value();
        writer.edit(|n| *n = value);
    };
    let run = move || {
        LATE.set(hooked(copy.clone()));
        copy();
    };
    thread::spawn(run).join().unwrap();
    assert_eq!(state.value(), 4);
}
