//! Observable values. Every `set` compares with the current value first, as `StateFlow` does.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arc_swap::ArcSwap;
use eyeball::SharedObservable;
use futures::{Stream, StreamExt, stream};
use futures_signals::signal::{Mutable, SignalExt};
use tokio::sync::watch;

use benches::suite::Suite;
use benches::workloads::state::*;

use crate::common::*;

struct Peers;

pub fn register(suite: &mut Suite) {
    suite
        .workload("state_set")
        .peer("tokio-watch", set::<_, watch::Sender<u64>>)
        .peer("futures-signals", set::<_, Mutable<u64>>)
        .peer("eyeball", set::<_, SharedObservable<u64>>)
        .peer("coroflow", set::<_, Coroflow>)
        .peer("ref:atomic", set::<_, AtomicU64>);
    suite
        .workload("state_read")
        .self_timed("tokio-watch", read::<_, watch::Sender<u64>>)
        .self_timed("futures-signals", read::<_, Mutable<u64>>)
        .self_timed("eyeball", read::<_, SharedObservable<u64>>)
        .self_timed("coroflow", read::<_, Coroflow>)
        .self_timed("ref:arc-swap", read::<_, ArcSwap<u64>>)
        .self_timed("ref:atomic", read::<_, AtomicU64>);
    suite
        .workload("state_fanout")
        .peer("tokio-watch", |n| fanout(n, |state: &watch::Sender<u64>| changes(state.subscribe())))
        .peer("futures-signals", |n| fanout(n, |state: &Mutable<u64>| state.signal().to_stream()))
        .peer("eyeball", |n| fanout(n, SharedObservable::<u64>::subscribe))
        .peer("coroflow", |n| fanout(n, |state: &Coroflow| coroflow::Flow::open(&state.0.as_state_flow())));
}

impl State<Peers> for watch::Sender<u64> {
    fn put(&self, value: u64) {
        self.send_if_modified(|current| std::mem::replace(current, value) != value);
    }
    fn value(&self) -> u64 {
        *self.borrow()
    }
}

impl State<Peers> for Mutable<u64> {
    fn put(&self, value: u64) {
        self.set_neq(value);
    }
    fn value(&self) -> u64 {
        self.get()
    }
}

impl State<Peers> for SharedObservable<u64> {
    fn put(&self, value: u64) {
        self.set_if_not_eq(value);
    }
    fn value(&self) -> u64 {
        self.get()
    }
}

struct Coroflow(coroflow::MutableStateFlow<u64>);

impl Default for Coroflow {
    fn default() -> Self {
        Self(coroflow::MutableStateFlow::new(0))
    }
}

impl State<Peers> for Coroflow {
    fn put(&self, value: u64) {
        self.0.set(value);
    }
    fn value(&self) -> u64 {
        self.0.value()
    }
}

impl State<Peers> for ArcSwap<u64> {
    fn put(&self, value: u64) {
        self.store(Arc::new(value));
    }
    fn value(&self) -> u64 {
        **self.load()
    }
}

fn changes(rx: watch::Receiver<u64>) -> impl Stream<Item = u64> {
    stream::unfold(rx, |mut rx| async move {
        rx.changed().await.ok()?;
        let value = *rx.borrow_and_update();
        Some((value, rx))
    })
}

async fn subscriber(values: impl Stream<Item = u64>, last: u64) -> u64 {
    let mut values = std::pin::pin!(values);
    let mut acc = 0;
    loop {
        let value = values.next().await.unwrap();
        acc = step(acc, mix(value));
        if value == last {
            return acc;
        }
    }
}

fn fanout<S: State<Peers>, Values>(n: u64, subscribe: fn(&S) -> Values) -> u64
where
    Values: Stream<Item = u64> + Send + 'static,
{
    let (state, last) = (S::default(), n / SUBSCRIBERS);
    on_tokio_thread(async move {
        let subscribers = (0..SUBSCRIBERS).map(|_| tokio::spawn(subscriber(subscribe(&state), last))).collect();
        tokio::spawn(writer(state, last));
        total(subscribers).await
    })
}
