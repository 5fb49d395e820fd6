//! The children of the scheduler workloads, and how their results are gathered.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{add, mix, step};
use crate::suite::Timing;

pub const YIELDERS: u64 = 100;
pub const SLEEP_DURATION: Duration = Duration::from_secs(1);
pub const FOREVER: Duration = Duration::from_secs(3600);
pub const SETTLE: Duration = Duration::from_millis(5);

/// One result slot per child, so that children do not contend on a counter.
static SLOTS: [AtomicU64; 1_000_000] = [const { AtomicU64::new(0) }; _];

pub fn record(child: u64, result: u64) {
    SLOTS[child as usize].store(result, Relaxed);
}

/// Adds up the first `n` slots and clears them.
pub fn harvest(n: u64) -> u64 {
    SLOTS[..n as usize].iter().fold(0, |sum, slot| {
        let result = slot.load(Relaxed);
        slot.store(0, Relaxed);
        add(sum, result)
    })
}

/// Makes the body of child `i`.
pub trait Children: Fn(u64) -> Self::Body + Send + 'static {
    type Body: Future<Output = ()> + Send + 'static;
}

impl<F, Body> Children for F
where
    F: Fn(u64) -> Body + Send + 'static,
    Body: Future<Output = ()> + Send + 'static,
{
    type Body = Body;
}

pub async fn trivial(i: u64) {
    record(i, mix(i));
}

pub async fn yielder<F: Future>(i: u64, all_yields: u64, yield_now: impl Fn() -> F) {
    let mut acc = i;
    for round in 0..all_yields / YIELDERS {
        yield_now().await;
        acc = step(acc, mix(round));
    }
    record(i, acc);
}

pub async fn round_trips<F: Future<Output = u64>>(n: u64, trip: impl Fn(u64) -> F) -> u64 {
    let mut acc = 0;
    for i in 0..n {
        acc = step(acc, trip(i).await);
    }
    acc
}

pub fn time_beyond_sleep(run: impl FnOnce() -> u64) -> Timing {
    let start = Instant::now();
    let checksum = run();
    (start.elapsed() - SLEEP_DURATION, checksum)
}

static STARTED: AtomicU64 = AtomicU64::new(0);

/// Sleeps until cancelled, and records its result while it is being dropped.
pub async fn victim<F: Future>(i: u64, sleep: impl FnOnce(Duration) -> F) {
    struct Cleanup(u64);
    impl Drop for Cleanup {
        fn drop(&mut self) {
            record(self.0, mix(self.0));
        }
    }
    let _cleanup = Cleanup(i);
    STARTED.fetch_add(1, Relaxed);
    sleep(FOREVER).await;
}

/// Waits until `n` victims are asleep, then times `cancel`.
pub async fn time_cancel<F: Future>(n: u64, sleep: impl Fn(Duration) -> F, cancel: impl Future) -> Timing {
    while STARTED.load(Relaxed) < n {
        sleep(SETTLE).await;
    }
    sleep(SETTLE).await;
    STARTED.store(0, Relaxed);
    let start = Instant::now();
    cancel.await;
    (start.elapsed(), harvest(n))
}
