//! What the types of hot flows allow.

use flowline::adaptors::{SharedEmit, Snapshots};
use flowline::prelude::*;
use flowline::test::run_test;
use flowline::{SharedSubscription, Snapshot, StateSubscription, SubscriptionCount};
use std::fmt::Debug;
use std::marker::PhantomPinned;
use std::rc::Rc;
use std::sync::Arc;

const _: () = {
    const fn is_portable<T: Send + Sync + Unpin + Debug>() {}
    type Value = (u8, PhantomPinned);
    is_portable::<(MutableStateFlow<Value>, StateFlow<Value>, StateSubscription<Value>, Snapshots<Value>)>();
    is_portable::<(MutableSharedFlow<Value>, SharedFlow<Value>, SharedSubscription<Value>)>();
    is_portable::<(SharedEmit<Value, Never>, Snapshot<String>, SubscriptionCount, SharingStarted)>();
};

#[test]
fn values_need_not_be_send() {
    let (state, shared) = (MutableStateFlow::new(Rc::new(1)), MutableSharedFlow::new(1));
    shared.try_emit(Rc::new(2)).unwrap();
    assert_eq!(run_blocking(state.zip(shared, |a, b| *a + *b).to_vec()), [3]);
}

#[test]
fn jobs_hold_hot_flows_of_values_with_lifetimes_across_awaits() {
    type Failed = Arc<dyn std::error::Error + Send + Sync>;
    let job = async {
        let (scope, state) = (Scope::new(dispatchers::default()), MutableStateFlow::new("a"));
        let relayed = state.map_state(|&text| text).state_in_when_ready(&scope).await.unwrap();
        let greeted = relayed.on_subscription(async |mut out| out.emit("hello").await).take(2);
        let shared = greeted.with_error::<Failed>().share(&scope, SharingStarted::lazily(), 0);
        let sink = MutableSharedFlow::new(2);
        shared.collect(async |text| sink.emit(text).await).await.unwrap();
        sink.replay_cache()
    };
    assert_eq!(run_test(async { current_scope().spawn(job).await }).unwrap(), ["hello", "a"]);
}

#[test]
fn a_state_prints_its_value() {
    assert_eq!(format!("{:?}", MutableStateFlow::new([1])), "MutableStateFlow([1])");
}
