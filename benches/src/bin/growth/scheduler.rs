//! The scheduler with many workers, and with many timers.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use flowline::channel::channel;
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use flowline::time::Delay;

use crate::SIZES;

const OPS: usize = 100_000;
const TASKS: usize = 100;

/// Measures `OPS` operations, as a job that waits for its children.
fn measure<F: Future<Output = ()> + Send + 'static>(case: &str, size: usize, pool: &Scheduler, run: impl Fn() -> F) {
    crate::measure(case, size, || {
        run_blocking(with_context(pool.cpu(), run()));
        OPS
    });
}

async fn launch_all<F: Future<Output = ()> + Send + 'static>(count: usize, body: impl Fn() -> F) {
    let scope = current_scope();
    (0..count).for_each(|_| drop(scope.launch(body())));
}

async fn yields() {
    for _ in 0..OPS / TASKS {
        yield_now().await;
    }
}

async fn hand_overs(count: usize) {
    let (sender, receiver) = channel(0);
    current_scope().launch(async move { while receiver.recv().await.is_some() {} });
    for _ in 0..count {
        sender.send(()).await.unwrap();
    }
}

async fn trips(io: DispatcherRef) {
    for _ in 0..OPS {
        with_context(&io, async {}).await;
    }
}

/// Keeps `count` timers with different deadlines running, and replaces one after another, as timeouts do.
async fn replace_timers(count: usize) {
    let mut timers = Vec::from_iter((0..count).map(|_| None::<Delay>));
    for op in 0..OPS {
        let timer = timers[op % count].insert(delay(Duration::from_millis(60_000 + (op * 7919 % 60_000) as u64)));
        assert!(poll_fn(|cx| Poll::Ready(Pin::new(&mut *timer).poll(cx))).await.is_pending());
    }
}

pub fn report() {
    for workers in [2, 8, 64] {
        let pool = Scheduler::builder().parallelism(workers).build();
        measure("launch/workers", workers, &pool, || launch_all(OPS, || async {}));
        measure("yield/workers", workers, &pool, || launch_all(TASKS, yields));
        measure("one_pair/workers", workers, &pool, || hand_overs(OPS));
        measure("many_pairs/workers", workers, &pool, || launch_all(TASKS, || hand_overs(OPS / TASKS)));
        measure("with_context/workers", workers, &pool, || trips(pool.io()));
    }
    let pool = Scheduler::builder().parallelism(2).build();
    for timers in SIZES {
        measure("replace/timers", timers, &pool, || replace_timers(timers));
    }
}
