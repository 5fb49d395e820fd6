//! Workloads that pass items between concurrent tasks without loss.

use std::sync::Arc;

use futures::{SinkExt, StreamExt};
use futures_lite::future::yield_now;
use tokio::sync::{Semaphore, broadcast, mpsc};

use benches::suite::Suite;
use benches::workloads::channels::*;

use crate::common::*;

/// What `recv` returns: an `Option` in some libraries, a `Result` in others.
trait Received {
    fn item(self) -> Option<u64>;
}

impl Received for Option<u64> {
    fn item(self) -> Option<u64> {
        self
    }
}

impl<E> Received for Result<u64, E> {
    fn item(self) -> Option<u64> {
        self.ok()
    }
}

/// A future that sends `mix(i)` for each `i` of a range.
macro_rules! produce {
    ($tx:ident.$send:ident, $range:expr) => {
        async move {
            #[allow(unused_mut)]
            let mut tx = $tx;
            for i in $range {
                assert!(tx.$send(mix(i)).await.is_ok());
            }
        }
    };
}

/// A future that folds what it receives until the channel closes.
macro_rules! consume {
    ($rx:ident.$recv:ident, $f:expr) => {
        async move {
            #[allow(unused_mut)]
            let mut rx = $rx;
            let mut acc = 0;
            while let Some(x) = rx.$recv().await.item() {
                acc = $f(acc, x);
            }
            acc
        }
    };
}

/// One producer and one consumer, which `$drive` places on threads.
macro_rules! pipe {
    ($drive:ident, $yields:literal, $channel:expr, $send:ident, $recv:ident) => {
        |n| {
            #[allow(unused_mut)]
            let (tx, mut rx) = $channel;
            $drive(produce!(tx.$send, 0..n), async move {
                let (mut acc, mut pace) = (0, Pace::<$yields>::default());
                while let Some(x) = rx.$recv().await.item() {
                    acc = step(acc, x);
                    if pace.is_due(1) {
                        yield_now().await;
                    }
                }
                acc
            })
        }
    };
}

/// The peers that `buffer` and `flow_on` have in common.
macro_rules! pipes {
    ($workload:expr, $drive:ident, $yields:literal) => {
        $workload
            .peer("tokio", pipe!($drive, $yields, mpsc::channel(CAPACITY), send, recv))
            .peer("tokio-recv_many", |n| {
                let (tx, rx) = mpsc::channel(CAPACITY);
                $drive(produce!(tx.send, 0..n), consume_tokio_batches::<$yields>(rx))
            })
            // This channel adds one slot per sender.
            .peer("futures", pipe!($drive, $yields, futures::channel::mpsc::channel(CAPACITY - 1), feed, next))
            .peer("flume", pipe!($drive, $yields, flume::bounded(CAPACITY), send_async, recv_async))
            .peer("kanal", pipe!($drive, $yields, kanal::bounded_async(CAPACITY), send, recv))
            .peer("kanal-drain", |n| {
                let (tx, rx) = kanal::bounded_async(CAPACITY);
                $drive(produce!(tx.send, 0..n), consume_kanal_batches::<$yields>(rx))
            })
            .peer("async-channel", pipe!($drive, $yields, async_channel::bounded(CAPACITY), send, recv))
            .peer("tachyonix", pipe!($drive, $yields, tachyonix::channel(CAPACITY), send, recv))
            .peer("crossfire", pipe!($drive, $yields, crossfire::spsc::bounded_async(CAPACITY), send, recv))
    };
}

/// A broadcast made of one channel per subscriber.
macro_rules! fanout {
    ($channel:expr, $consume:expr) => {
        |n| {
            on_tokio_pool(async move {
                let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..SUBSCRIBERS).map(|_| $channel).unzip();
                let subscribers = receivers.into_iter().map($consume).map(tokio::spawn).collect();
                for i in 0..n / SUBSCRIBERS {
                    for tx in &mut senders {
                        let sent = tx.send(mix(i));
                        assert!(sent.await.is_ok());
                    }
                }
                drop(senders);
                total(subscribers).await
            })
        }
    };
}

macro_rules! mpmc {
    ($channel:expr, $send:ident, $recv:ident) => {
        |n| {
            on_tokio_pool(async move {
                let (tx, rx) = $channel;
                let share = n / SENDERS;
                for s in 0..SENDERS {
                    let tx = tx.clone();
                    tokio::spawn(produce!(tx.$send, s * share..(s + 1) * share));
                }
                drop(tx);
                let receivers = (0..RECEIVERS).map(|_| rx.clone());
                let receivers = receivers.map(|rx| tokio::spawn(consume!(rx.$recv, add))).collect();
                total(receivers).await
            })
        }
    };
}

macro_rules! ping_pong {
    ($channel:expr, $send:ident, $recv:ident) => {
        |n| {
            #[allow(unused_mut)]
            on_tokio_pool(async move {
                let (ping, mut pinged) = $channel;
                let (pong, mut ponged) = $channel;
                tokio::spawn(async move {
                    while let Some(x) = pinged.$recv().await.item() {
                        assert!(pong.$send(mix(x)).await.is_ok());
                    }
                });
                let mut acc = 0;
                for i in 0..n {
                    assert!(ping.$send(i).await.is_ok());
                    acc = step(acc, ponged.$recv().await.item().unwrap());
                }
                acc
            })
        }
    };
}

pub fn register(suite: &mut Suite) {
    pipes!(suite.workload("buffer"), on_one_thread, true)
        .peer("local-sync", pipe!(on_one_thread, true, local_sync::mpsc::bounded::channel(CAPACITY), send, recv));
    pipes!(suite.workload("flow_on"), on_two_threads, false)
        .peer("coroflow", coroflow_flow_on)
        .peer("ref:crossfire-blocking", blocking_channel)
        .peer("ref:rtrb-spin", spinning_ring);
    suite
        .workload("shared_fanout")
        .peer("async-broadcast", async_broadcast)
        .peer("tokio-broadcast", tokio_broadcast)
        .peer("coroflow", coroflow_shared)
        .peer("tokio-recv_many-each", fanout!(mpsc::channel(CAPACITY), consume_tokio_batches::<false>))
        .peer("kanal-drain-each", fanout!(kanal::bounded_async(CAPACITY), consume_kanal_batches::<false>))
        .peer("crossfire-each", fanout!(crossfire::spsc::bounded_async(CAPACITY), |rx| consume!(rx.recv, step)));
    suite
        .workload("channel_mpmc")
        .peer("flume", mpmc!(flume::bounded(CAPACITY), send_async, recv_async))
        .peer("kanal", mpmc!(kanal::bounded_async(CAPACITY), send, recv))
        .peer("async-channel", mpmc!(async_channel::bounded(CAPACITY), send, recv))
        .peer("crossfire", mpmc!(crossfire::mpmc::bounded_async(CAPACITY), send, recv));
    suite
        .workload("channel_rendezvous")
        .peer("flume", ping_pong!(flume::bounded::<u64>(0), send_async, recv_async))
        .peer("kanal", ping_pong!(kanal::bounded_async::<u64>(0), send, recv))
        .peer("tokio-cap1", ping_pong!(mpsc::channel::<u64>(1), send, recv))
        .peer("tachyonix-cap1", ping_pong!(tachyonix::channel::<u64>(1), send, recv))
        .peer("crossfire-cap1", ping_pong!(crossfire::spsc::bounded_async::<u64>(1), send, recv));
}

fn on_one_thread(producer: impl Future<Output = ()>, consumer: impl Future<Output = u64>) -> u64 {
    block_on(futures::future::join(producer, consumer)).1
}

fn on_two_threads(producer: impl Future<Output = ()> + Send + 'static, consumer: impl Future<Output = u64>) -> u64 {
    TOKIO_POOL.spawn(producer);
    futures::executor::block_on(consumer)
}

async fn consume_tokio_batches<const YIELDS: bool>(mut rx: mpsc::Receiver<u64>) -> u64 {
    let mut batch = Vec::with_capacity(CAPACITY);
    let (mut acc, mut pace) = (0, Pace::<YIELDS>::default());
    while rx.recv_many(&mut batch, CAPACITY).await > 0 {
        let items = batch.len();
        acc = batch.drain(..).fold(acc, step);
        if pace.is_due(items) {
            yield_now().await;
        }
    }
    acc
}

async fn consume_kanal_batches<const YIELDS: bool>(rx: kanal::AsyncReceiver<u64>) -> u64 {
    let mut batch = Vec::with_capacity(CAPACITY + 1);
    let (mut acc, mut pace) = (0, Pace::<YIELDS>::default());
    while let Ok(first) = rx.recv().await {
        let items = 1 + rx.drain_into(&mut batch).unwrap();
        acc = batch.drain(..).fold(step(acc, first), step);
        if pace.is_due(items) {
            yield_now().await;
        }
    }
    acc
}

/// Two dedicated threads, which spin for a while before they sleep.
fn blocking_channel(n: u64) -> u64 {
    let (tx, rx) = crossfire::spsc::bounded_blocking(CAPACITY);
    std::thread::scope(|scope| {
        scope.spawn(move || (0..n).for_each(|i| tx.send(mix(i)).unwrap()));
        std::iter::from_fn(|| rx.recv().ok()).fold(0, step)
    })
}

/// Two dedicated threads that never sleep. Each item is published immediately; the consumer takes all that are ready.
fn spinning_ring(n: u64) -> u64 {
    fn retry<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
        loop {
            for _ in 0..1000 {
                if let Some(done) = attempt() {
                    return done;
                }
                std::hint::spin_loop();
            }
            std::thread::yield_now();
        }
    }
    let (mut tx, mut rx) = rtrb::RingBuffer::new(CAPACITY);
    std::thread::scope(|scope| {
        scope.spawn(move || (0..n).for_each(|i| retry(|| tx.push(mix(i)).ok())));
        let (mut acc, mut received) = (0, 0);
        while received < n {
            let ready = retry(|| Some(rx.slots()).filter(|&ready| ready > 0));
            acc = rx.read_chunk(ready).unwrap().into_iter().fold(acc, step);
            received += ready as u64;
        }
        acc
    })
}

fn async_broadcast(n: u64) -> u64 {
    on_tokio_pool(async move {
        let (tx, rx) = async_broadcast::broadcast(CAPACITY);
        let receivers = std::iter::repeat_n(rx, SUBSCRIBERS as usize);
        let subscribers = receivers.map(|rx| tokio::spawn(consume!(rx.recv_direct, step))).collect();
        produce!(tx.broadcast_direct, 0..n / SUBSCRIBERS).await;
        total(subscribers).await
    })
}

/// Made lossless by a permit in each message, freed when the last subscriber has read it.
fn tokio_broadcast(n: u64) -> u64 {
    on_tokio_pool(async move {
        let room = Arc::new(Semaphore::new(CAPACITY));
        let tx = broadcast::Sender::new(CAPACITY);
        let subscribe = |_| {
            let mut rx = tx.subscribe();
            tokio::spawn(async move {
                let mut acc = 0;
                while let Ok((x, _permit)) = rx.recv().await {
                    acc = step(acc, x);
                }
                acc
            })
        };
        let subscribers = (0..SUBSCRIBERS).map(subscribe).collect();
        for i in 0..n / SUBSCRIBERS {
            let permit = room.clone().acquire_owned().await.unwrap();
            tx.send((mix(i), Arc::new(permit))).unwrap();
        }
        drop(tx);
        total(subscribers).await
    })
}

fn coroflow_flow_on(n: u64) -> u64 {
    use coroflow::FlowExt;
    let source = coroflow_of(move || futures::stream::iter((0..n).map(mix)));
    block_on(source.flow_on(COROFLOW_POOL.cpu()).fold(0, step))
}

fn coroflow_shared(n: u64) -> u64 {
    use coroflow::{Flow, MutableSharedFlow};
    on_tokio_pool(async move {
        let (shared, values) = (MutableSharedFlow::new(0, CAPACITY), n / SUBSCRIBERS);
        let subscribe = |_| shared.as_shared_flow().open().take(values as usize).fold(0, async |acc, x| step(acc, x));
        let subscribers = (0..SUBSCRIBERS).map(subscribe).map(tokio::spawn).collect();
        for i in 0..values {
            shared.emit(mix(i)).await;
        }
        total(subscribers).await
    })
}
