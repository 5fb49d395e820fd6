//! Models of shared flows.

use crate::MutableSharedFlow;
use crate::loom_fixtures::model;
use flow_core::BufferOverflow;
use flow_operators::prelude::*;
use loom::future::block_on;
use loom::thread;
use std::assert_matches;
use std::pin::pin;
use std::task::{Context, Waker};

fn emit_all(shared: MutableSharedFlow<u8>, values: std::ops::Range<u8>) {
    thread::spawn(move || values.for_each(|value| block_on(shared.emit(value))));
}

#[test]
fn a_subscriber_gets_every_value_and_the_end_at_each_capacity() {
    for capacity in 0..3 {
        model(2, move || {
            let shared = MutableSharedFlow::with_buffer(0, capacity, BufferOverflow::Suspend);
            let subscription = shared.subscribe();
            emit_all(shared, 0..3);
            assert_eq!(block_on(subscription.to_vec()), [0, 1, 2]);
        });
    }
}

/// The subscriber stops within a batch and stays subscribed, so only its report can let the emitter continue.
#[test]
fn values_taken_in_a_batch_free_capacity_for_an_emitter() {
    model(3, || {
        let shared = MutableSharedFlow::with_buffer(0, 3, BufferOverflow::Suspend);
        let subscription = shared.subscribe();
        (0..3).for_each(|value| shared.try_emit(value).unwrap());
        let emitter = thread::spawn(move || (3..5).for_each(|value| block_on(shared.emit(value))));
        let mut stalled = pin!(subscription.collect(async |value| {
            if value == 1 {
                std::future::pending::<()>().await;
            }
        }));
        assert!(stalled.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        emitter.join().unwrap();
    });
}

#[test]
fn a_subscriber_that_leaves_frees_the_emitter_and_wakes_the_other() {
    for replay in 0..2 {
        model(2, move || {
            let shared = MutableSharedFlow::new(replay);
            let (staying, leaving) = (shared.subscribe(), shared.subscribe());
            emit_all(shared, 0..2);
            thread::spawn(move || drop(leaving));
            assert_eq!(block_on(staying.to_vec()), [0, 1]);
        });
    }
}

#[test]
fn a_withdrawn_value_costs_the_next_emitter_nothing() {
    model(2, || {
        let shared = MutableSharedFlow::new(0);
        let (subscription, cancelled) = (shared.subscribe(), shared.clone());
        thread::spawn(move || _ = pin!(cancelled.emit(0)).poll(&mut Context::from_waker(Waker::noop())));
        emit_all(shared, 1..2);
        let seen = block_on(subscription.to_vec());
        assert_matches!(seen[..], [1] | [0, 1] | [1, 0]);
    });
}

#[test]
fn a_new_subscriber_gets_a_contiguous_suffix_of_the_values() {
    model(3, || {
        let shared = MutableSharedFlow::new(1);
        let view = shared.as_shared_flow();
        emit_all(shared, 0..3);
        let seen = block_on(view.to_vec());
        assert!(!seen.is_empty() && [0, 1, 2].ends_with(&seen), "{seen:?}");
    });
}

#[test]
fn drop_oldest_keeps_the_order_and_the_last_value() {
    model(3, || {
        let shared = MutableSharedFlow::with_buffer(0, 1, BufferOverflow::DropOldest);
        let subscription = shared.subscribe();
        emit_all(shared, 0..3);
        let seen = block_on(subscription.to_vec());
        assert!(seen.is_sorted_by(|a, b| a < b) && seen.last() == Some(&2), "{seen:?}");
    });
}
