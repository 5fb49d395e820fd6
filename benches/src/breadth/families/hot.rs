//! State flows beside tokio's `watch`, and shared flows beside its `broadcast`.

use benches::breadth::{Digest, Family, Item, Load};
use flowline::prelude::*;
use futures::StreamExt;
use futures::future::{join, join_all, ready};
use std::hint::black_box;
use std::mem;
use tokio::sync::{broadcast, watch};
use tokio_stream::wrappers::{BroadcastStream, WatchStream};

benches::define_breadth_main!(cases);

const CAPACITY: usize = 64;

fn cases<T: Item>(family: &mut Family<T>) {
    writing(family);
    reading(family);
    collecting(family);
    broadcasting(family);
}

fn state<T: Item>() -> MutableStateFlow<T> {
    MutableStateFlow::new(T::new(1))
}

fn watched<T: Item>() -> watch::Sender<T> {
    watch::Sender::new(T::new(1))
}

fn set<T: Item>(state: &watch::Sender<T>, value: T) {
    state.send_if_modified(|old| *old != value && (mem::replace(old, value), true).1);
}

/// Does `step` to `subject` for each item.
async fn repeat<S>(load: Load, subject: S, step: impl Fn(&S, u64) -> u64) -> u64 {
    (0..load.items).map(|number| black_box(step(black_box(&subject), number))).fold(0, u64::wrapping_add)
}

fn writing<T: Item>(family: &mut Family<T>) {
    family.task(
        "set",
        |load| repeat(load, state(), |state, n| (state.set(T::new(n)), n).1),
        |load| repeat(load, watched(), |state, n| (set(state, T::new(n)), n).1),
    );
    family.task(
        "update",
        |load| repeat(load, state(), |state, n| (state.update(|old: &T| T::new(old.digest() ^ n)), n).1),
        |load| {
            repeat(load, watched(), |state, n| (state.send_modify(|old: &mut T| *old = T::new(old.digest() ^ n)), n).1)
        },
    );
    family.task(
        "edit",
        |load| repeat(load, state(), |state, n| (state.edit(|old| *old = T::new(n)), n).1),
        |load| repeat(load, watched(), |state, n| (state.send_modify(|old| *old = T::new(n)), n).1),
    );
}

fn reading<T: Item>(family: &mut Family<T>) {
    family.task(
        "value",
        |load| repeat(load, state::<T>(), |state, _| black_box(state.value()).digest()),
        |load| repeat(load, watched::<T>(), |state, _| black_box(T::clone(&state.borrow())).digest()),
    );
    family.task(
        "snapshot",
        |load| repeat(load, state::<T>(), |state, _| state.snapshot().digest()),
        |load| repeat(load, watched::<T>(), |state, _| state.borrow().digest()),
    );
    family.task(
        "derived_value",
        |load| repeat(load, state::<T>().map_state(T::digest), |derived, _| derived.value()),
        |load| repeat(load, watched::<T>(), |state, _| state.borrow().digest()),
    );
}

/// Calls `put` for each item, and yields before every `period`th.
async fn feed<T: Item>(load: Load, period: usize, put: impl Fn(T)) {
    for (index, item) in load.iter().enumerate() {
        if index % period == 0 {
            yield_now().await;
        }
        put(item);
    }
}

fn add(total: u64, value: impl Digest) -> u64 {
    total.wrapping_add(black_box(value.digest()))
}

fn collecting<T: Item>(family: &mut Family<T>) {
    family
        .task(
            "collect_state",
            async |load| {
                let state = state::<T>();
                join(state.as_state_flow().fold(0, add), feed(load, 1, move |item| state.set(item))).await.0
            },
            async |load| {
                let state = watched::<T>();
                let values = WatchStream::new(state.subscribe()).fold(0, |total, value| ready(add(total, value)));
                join(values, feed(load, 1, move |item| set(&state, item))).await.0
            },
        )
        .inexact();
    family
        .task(
            "collect_derived",
            async |load| {
                let state = state::<T>();
                join(state.map_state(T::digest).fold(0, add), feed(load, 1, move |item| state.set(item))).await.0
            },
            async |load| {
                let state = watched::<T>();
                let values = WatchStream::new(state.subscribe()).map(|value| value.digest());
                let total = values.fold(0, |total, value| ready(add(total, value)));
                join(total, feed(load, 1, move |item| set(&state, item))).await.0
            },
        )
        .inexact();
}

/// The feeder yields before the buffer can overflow, as `broadcast` cannot make it wait.
async fn fan_out<T: Item>(load: Load, subscribers: usize, overflow: BufferOverflow) -> Vec<u64> {
    let shared = MutableSharedFlow::<T>::with_buffer(0, CAPACITY, overflow);
    let totals = join_all((0..subscribers).map(|_| load.drain(shared.subscribe())));
    let feeder = async move {
        for (index, item) in load.iter().enumerate() {
            if overflow != BufferOverflow::Suspend && index % (CAPACITY / 8) == 0 {
                yield_now().await;
            }
            shared.emit(item).await;
        }
    };
    join(totals, feeder).await.0
}

async fn fan_out_baseline<T: Item>(load: Load, subscribers: usize) -> Vec<u64> {
    let sender = broadcast::Sender::<T>::new(CAPACITY);
    let values = |_| BroadcastStream::new(sender.subscribe()).map(|value| value.expect("nobody lags"));
    let totals = join_all((0..subscribers).map(values).map(|values| load.drain_stream(values)));
    join(totals, feed(load, CAPACITY / 8, move |item| drop(sender.send(item)))).await.0
}

fn broadcasting<T: Item>(family: &mut Family<T>) {
    use BufferOverflow::{DropOldest, Suspend};
    family
        .task("shared_1", |load| fan_out::<T>(load, 1, Suspend), |load| fan_out_baseline::<T>(load, 1))
        .with_every_load();
    family.task("shared_4", |load| fan_out::<T>(load, 4, Suspend), |load| fan_out_baseline::<T>(load, 4));
    family.task("shared_4_dropping", |load| fan_out::<T>(load, 4, DropOldest), |load| fan_out_baseline::<T>(load, 4));
    family.task(
        "replay_latest",
        |load| repeat(load, MutableSharedFlow::new(1), |shared, n| shared.try_emit(T::new(n)).map_or(0, |()| n)),
        |load| repeat(load, broadcast::channel(1), |(sender, _), n| sender.send(T::new(n)).map_or(0, |_| n)),
    );
}
