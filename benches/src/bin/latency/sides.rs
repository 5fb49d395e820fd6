//! The scenarios' parts as a user of each library would write them, on a pool of two workers.

use std::time::{Duration, Instant};

use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use tokio::sync::{broadcast, mpsc, watch};

use crate::Samples;

const THREADS: usize = 2;
const CAPACITY: usize = 64;

/// `state`, `shared` and `channel` start a collector on the pool, and return what sends it a value.
pub trait Side: 'static {
    const NAME: &str;

    fn new() -> Self;
    fn launch(&self, body: impl Future<Output = ()> + Send + 'static);
    /// Blocks until `body` has run on the pool.
    fn run(&self, body: impl Future<Output = ()> + Send + 'static);
    fn sleep(duration: Duration) -> impl Future<Output = ()> + Send;
    fn yield_now() -> impl Future<Output = ()> + Send;
    fn state(&self, samples: Samples) -> impl FnMut(Instant) + Send + 'static;
    fn shared(&self, samples: Samples) -> impl FnMut(Instant);
    fn channel(&self, samples: Samples) -> impl FnMut(Instant);
    /// Starts a task that waits indefinitely, and returns a future that cancels and joins it.
    fn sleeper(&self) -> impl Future<Output = ()>;
    /// Records by how much each of `count` waits overshoots `period`.
    fn ticks(period: Duration, count: usize, samples: Samples) -> impl Future<Output = ()> + Send + 'static;
}

pub struct Flowline(Scope);

impl Side for Flowline {
    const NAME: &str = "flowline";

    fn new() -> Self {
        Self(Scope::new(Scheduler::builder().parallelism(THREADS).build().cpu()))
    }

    fn launch(&self, body: impl Future<Output = ()> + Send + 'static) {
        self.0.launch(body);
    }

    fn run(&self, body: impl Future<Output = ()> + Send + 'static) {
        run_blocking(self.0.launch(body).join());
    }

    fn sleep(duration: Duration) -> impl Future<Output = ()> + Send {
        delay(duration)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        yield_now()
    }

    fn state(&self, samples: Samples) -> impl FnMut(Instant) + Send + 'static {
        let state = MutableStateFlow::new(None);
        let values = state.as_state_flow();
        self.launch(
            values.for_each(move |sent: Option<Instant>| sent.into_iter().for_each(|sent| samples.record(sent))),
        );
        move |now| state.set(Some(now))
    }

    fn shared(&self, samples: Samples) -> impl FnMut(Instant) {
        let shared = MutableSharedFlow::with_buffer(0, CAPACITY, BufferOverflow::Suspend);
        self.launch(shared.as_shared_flow().subscribe().for_each(move |sent| samples.record(sent)));
        move |now| shared.try_emit(now).unwrap()
    }

    fn channel(&self, samples: Samples) -> impl FnMut(Instant) {
        let (sender, receiver) = flowline::channel::channel(CAPACITY);
        self.launch(async move {
            while let Some(sent) = receiver.recv().await {
                samples.record(sent);
            }
        });
        move |now| sender.try_send(now).unwrap()
    }

    fn sleeper(&self) -> impl Future<Output = ()> {
        let job = self.0.launch(await_cancellation());
        async move { job.cancel_and_join().await }
    }

    fn ticks(period: Duration, count: usize, samples: Samples) -> impl Future<Output = ()> + Send + 'static {
        let frames = flow(async move |mut out| {
            loop {
                let due = Instant::now() + period;
                delay(period).await;
                out.emit(due).await;
            }
        });
        frames.take(count).for_each(move |due| samples.record(due))
    }
}

pub struct Tokio(tokio::runtime::Runtime);

impl Side for Tokio {
    const NAME: &str = "tokio";

    fn new() -> Self {
        Self(tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS).enable_time().build().unwrap())
    }

    fn launch(&self, body: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(body);
    }

    fn run(&self, body: impl Future<Output = ()> + Send + 'static) {
        self.0.block_on(self.0.spawn(body)).unwrap();
    }

    async fn sleep(duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        tokio::task::yield_now()
    }

    fn state(&self, samples: Samples) -> impl FnMut(Instant) + Send + 'static {
        let (sender, mut receiver) = watch::channel(Instant::now());
        self.launch(async move {
            while receiver.changed().await.is_ok() {
                let sent = *receiver.borrow_and_update();
                samples.record(sent);
            }
        });
        move |now| sender.send(now).unwrap()
    }

    fn shared(&self, samples: Samples) -> impl FnMut(Instant) {
        let (sender, mut receiver) = broadcast::channel(CAPACITY);
        self.launch(async move {
            while let Ok(sent) = receiver.recv().await {
                samples.record(sent);
            }
        });
        move |now| _ = sender.send(now).unwrap()
    }

    fn channel(&self, samples: Samples) -> impl FnMut(Instant) {
        let (sender, mut receiver) = mpsc::channel(CAPACITY);
        self.launch(async move {
            while let Some(sent) = receiver.recv().await {
                samples.record(sent);
            }
        });
        move |now| sender.try_send(now).unwrap()
    }

    fn sleeper(&self) -> impl Future<Output = ()> {
        let task = self.0.spawn(std::future::pending::<()>());
        async move {
            task.abort();
            task.await.unwrap_err();
        }
    }

    async fn ticks(period: Duration, count: usize, samples: Samples) {
        for _ in 0..count {
            let due = Instant::now() + period;
            tokio::time::sleep(period).await;
            samples.record(due);
        }
    }
}
