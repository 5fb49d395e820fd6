//! Channels, locks, and the flows that cross from one task to another.

use benches::breadth::{Family, Item, Load, own_executor};
use flowline::prelude::*;
use futures::future::{join, join_all};
use futures::{Stream, StreamExt};
use std::sync::Arc;
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::{ReceiverStream, WatchStream};

benches::define_breadth_main!(cases);

fn cases<T: Item>(family: &mut Family<T>) {
    family.task("channel(0)", |load| through::<T>(load, 0.into()), |load| through_mpsc::<T>(load, 1));
    family.task("channel(64)", |load| through::<T>(load, 64.into()), |load| through_mpsc::<T>(load, 64));
    family.task("channel(unlimited)", |load| through::<T>(load, Capacity::Unlimited), through_unbounded::<T>);
    family.task("channel(conflated)", conflated::<T>, watched::<T>).inexact();
    family.task("senders(10)", |load| senders::<T>(load, 10), |load| mpsc_senders::<T>(load, 10));
    family.task("senders(10000)", |load| senders::<T>(load, 10_000), |load| mpsc_senders::<T>(load, 10_000));

    // From a tokio task, our jobs are on another pool's threads, while the baseline's tasks stay on tokio's.
    family.pipeline("flow_on", |flow| flow.flow_on(dispatchers::default()), spawned);
    family.pipeline("flow_on(own)", |flow| flow.flow_on(own_executor()), spawned);
    family.pipeline(
        "channel_flow",
        |flow| channel_flow(async |sender| flow.collect(async move |item| drop(sender.send(item).await)).await),
        spawned,
    );
    family.pipeline(
        "par_map",
        |flow| flow.par_map(dispatchers::default(), 2, |item| item),
        |stream| stream.map(|item| tokio::spawn(async { item })).buffered(66).map(Result::unwrap),
    );
    family.pipeline(
        "par_flat_map",
        |flow| flow.par_flat_map(dispatchers::default(), 16, |item| flow_of([item])),
        |stream| stream.flat_map_unordered(16, |item| spawned(futures::stream::iter([item]))),
    );

    family.task("mutex(1)", |load| locking(load, 1), |load| tokio_locking(load, 1));
    family.task("mutex(10)", |load| locking(load, 10), |load| tokio_locking(load, 10));
    family.task("semaphore", permits, tokio_permits);
}

fn spawned<T: Item>(mut items: impl Stream<Item = T> + Send + Unpin + 'static) -> ReceiverStream<T> {
    let (sender, receiver) = mpsc::channel(64);
    tokio::spawn(async move {
        while let Some(item) = items.next().await
            && sender.send(item).await.is_ok()
        {}
    });
    ReceiverStream::new(receiver)
}

/// Both sides of a channel, in one task. Each library has the same names for what they use.
macro_rules! pass {
    ($items:expr, $channel:expr, |$sender:ident, $item:ident| $send:expr) => {{
        #[allow(unused_mut, reason = "tokio's receiver needs it")]
        let ($sender, mut receiver) = $channel;
        let sending = async move {
            for $item in $items {
                assert!($send.is_ok());
            }
        };
        let receiving = async {
            let mut sum = 0_u64;
            while let Some(item) = receiver.recv().await {
                sum = sum.wrapping_add(T::digest(&item));
            }
            sum
        };
        join(sending, receiving).await.1
    }};
}

async fn through<T: Item>(load: Load, capacity: Capacity) -> u64 {
    pass!(load.iter::<T>(), channel(capacity), |sender, item| sender.send(item).await)
}

async fn through_mpsc<T: Item>(load: Load, capacity: usize) -> u64 {
    pass!(load.iter::<T>(), mpsc::channel(capacity), |sender, item| sender.send(item).await)
}

async fn through_unbounded<T: Item>(load: Load) -> u64 {
    pass!(load.iter::<T>(), mpsc::unbounded_channel(), |sender, item| sender.send(item))
}

async fn conflated<T: Item>(load: Load) -> u64 {
    pass!(load.iter::<T>(), channel_with(1, BufferOverflow::DropOldest), |sender, item| sender.try_send(item))
}

async fn watched<T: Item>(load: Load) -> u64 {
    let (sender, receiver) = watch::channel(None);
    load.iter::<T>().for_each(|item| drop(sender.send(Some(item))));
    drop(sender);
    load.drain_stream(WatchStream::new(receiver)).await
}

/// The items, dealt out among `count` senders.
fn shares<T: Item>(load: Load, count: u64) -> impl Iterator<Item = impl Iterator<Item = T>> {
    (0..count.min(load.items)).map(move |first| (first..load.items).step_by(count as usize).map(T::new))
}

async fn senders<T: Item>(load: Load, count: u64) -> u64 {
    let ((sender, receiver), scope) = (channel(64), Scope::new(dispatchers::default()));
    for share in shares::<T>(load, count) {
        let sender = sender.clone();
        scope.launch(from_iter(share).collect(async move |item| drop(sender.send(item).await)));
    }
    drop(sender);
    load.drain(receiver.consume_as_flow()).await
}

async fn mpsc_senders<T: Item>(load: Load, count: u64) -> u64 {
    let (sender, receiver) = mpsc::channel(64);
    for share in shares::<T>(load, count) {
        let sender = sender.clone();
        tokio::spawn(async move {
            for item in share {
                drop(sender.send(item).await);
            }
        });
    }
    drop(sender);
    load.drain_stream(ReceiverStream::new(receiver)).await
}

/// `count` futures count up under `mutex`. If there are several, they yield while they hold it.
macro_rules! count_up {
    ($load:ident, $count:ident, $mutex:expr) => {{
        let mutex = $mutex;
        let count_up = async |_| {
            for _ in 0..$load.items.div_ceil($count) {
                let mut total = mutex.lock().await;
                *total += 1;
                if $count > 1 {
                    yield_now().await;
                }
            }
        };
        join_all((0..$count).map(|index: u64| count_up(index))).await;
        *mutex.lock().await
    }};
}

async fn locking(load: Load, count: u64) -> u64 {
    count_up!(load, count, flowline::sync::Mutex::new(0_u64))
}

async fn tokio_locking(load: Load, count: u64) -> u64 {
    count_up!(load, count, Arc::new(tokio::sync::Mutex::new(0_u64)))
}

async fn permits(load: Load) -> u64 {
    let semaphore = flowline::sync::Semaphore::new(4);
    for _ in 0..load.items {
        drop(semaphore.acquire().await);
    }
    load.items
}

async fn tokio_permits(load: Load) -> u64 {
    let semaphore = Arc::new(tokio::sync::Semaphore::new(4));
    for _ in 0..load.items {
        drop(semaphore.acquire().await);
    }
    load.items
}
