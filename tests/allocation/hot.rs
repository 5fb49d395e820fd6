//! A running hot flow allocates nothing for a value that has no destructor.

use crate::counting::allocations;
use flowline::prelude::*;
use futures::future::join3;

/// A log may still grow to its capacity.
const SLACK: usize = 20;

#[track_caller]
fn check(run: impl AsyncFn(u64)) {
    let [few, many] = [100, 3000].map(|items| allocations(|| run_blocking(run(items))));
    assert!(many <= few + SLACK, "{few} allocations for 100 values, and {many} for 3,000");
}

#[test]
fn state_with_collectors_derived_state_and_a_listener() {
    check(async |items| {
        let state = MutableStateFlow::new([0; 32]);
        let diamond = state.map_state(|all| all[0]).combine_state(&state.map_state(|all| all[1]), |a, b| a + b);
        let _listener = diamond.on_change(|_| ());
        let (whole, derived) = (state.as_state_flow().count(), diamond.count());
        let writer = async move {
            for n in 1..items {
                state.set([n; 32]);
                state.edit(|all| all[0] += 1);
                yield_now().await;
            }
        };
        assert_eq!(join3(whole, derived, writer).await, (items as usize, items as usize, ()));
    });
}

#[test]
fn a_shared_flow_whose_emitter_waits() {
    for replay in [0, 1, 64] {
        check(async |items| {
            let shared = MutableSharedFlow::new(replay);
            let slow = shared.subscribe().collect(async |_| yield_now().await);
            join3(shared.subscribe().drain(), slow, from_iter(0..items).collect(async move |n| shared.emit(n).await))
                .await;
        });
    }
}

#[test]
fn sharing() {
    check(async |items| {
        let scope = Scope::new(JobContext::current());
        assert_eq!(from_iter(0..items).share(&scope, SharingStarted::lazily(), 0).count().await as u64, items);
    });
}
