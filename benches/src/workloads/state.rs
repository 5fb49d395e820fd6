//! The state workloads, over any observable value.

use std::hint::black_box;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future::yield_now;

use super::mix;
use crate::suite::Timing;

pub const SUBSCRIBERS: u64 = 100;
pub const WRITE_PAUSE: Duration = Duration::from_micros(100);

/// A thread-safe value that starts at 0.
/// `Program` is any type of the implementing program, which the orphan rule requires.
pub trait State<Program>: Default + Send + Sync + 'static {
    fn put(&self, value: u64);
    fn value(&self) -> u64;
}

impl State<()> for AtomicU64 {
    fn put(&self, value: u64) {
        black_box(self.swap(value, SeqCst) != value);
    }
    fn value(&self) -> u64 {
        self.load(Acquire)
    }
}

pub fn set<P, S: State<P>>(n: u64) -> u64 {
    let state = S::default();
    let state = black_box(&state);
    for i in 1..n + 1 {
        state.put(mix(i));
    }
    state.value()
}

pub fn read<P, S: State<P>>(n: u64) -> Timing {
    let state = Box::new(S::default());
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            for value in (1..).take_while(|_| !done.load(Relaxed)) {
                state.put(value);
                thread::sleep(WRITE_PAUSE);
            }
        });
        while state.value() == 0 {
            thread::yield_now();
        }
        let (state, start) = (&*state, Instant::now());
        let (mut previous, mut in_order) = (0, 0);
        for _ in 0..n {
            let value = state.value();
            in_order += u64::from(value >= previous);
            previous = value;
        }
        let elapsed = start.elapsed();
        done.store(true, Relaxed);
        (elapsed, in_order)
    })
}

pub async fn writer<P>(state: impl State<P>, last: u64) {
    for value in 1..=last {
        state.put(value);
        yield_now().await;
    }
}
