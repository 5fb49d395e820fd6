//! One timer, and its entry in a shard.

use super::{
    DUE, LOCAL_DEADLINE, LOCAL_TIMER_WAKER, NEXT_SCAN_TICK, SHARD_COUNT, SHARDS, TICK_NANOS, Tick, advance,
    schedule_scan, timer_thread,
};
use crate::time::clock::Instant;
use std::collections::btree_map::Entry;
use std::mem;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker, ready};
use std::time::Duration;

/// A longer wait is usually a timeout, which is dropped before it elapses. So it shares an entry with all others of its
/// coarse bucket, and is woken at the start of that to register for its own tick.
const COARSE_THRESHOLD: Duration = Duration::from_secs(10);

/// About a second.
const COARSE_BUCKET_TICKS: Tick = (1 << 30) / TICK_NANOS;

thread_local! {
    static THREAD_SHARD_INDEX: u8 = {
        static NEXT: AtomicU8 = AtomicU8::new(0);
        NEXT.fetch_add(1, Relaxed) % SHARD_COUNT
    };
}

pub(crate) struct Timer {
    tick: Tick,
    /// It is registered early, at the start of its coarse bucket.
    is_coarse: bool,
    key: u32,
    shard: u8,
    is_registered: bool,
}

impl Timer {
    pub(crate) fn new(now: Instant, deadline: Instant) -> Self {
        let tick = deadline.nanos().unsigned_abs().div_ceil(TICK_NANOS);
        Self {
            tick,
            is_coarse: deadline - now > COARSE_THRESHOLD,
            key: 0,
            shard: THREAD_SHARD_INDEX.with(|shard| *shard),
            is_registered: false,
        }
    }

    fn get_bucket_tick(&self) -> Tick {
        if self.is_coarse { self.tick - self.tick % COARSE_BUCKET_TICKS } else { self.tick }
    }

    #[inline]
    fn is_due(&self) -> bool {
        self.get_bucket_tick() <= DUE.load(Relaxed)
    }

    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<()> {
        ready!(self.poll_bucket(waker));
        if !mem::take(&mut self.is_coarse) {
            return Poll::Ready(());
        }
        self.is_registered = false;
        self.poll_bucket(waker)
    }

    fn poll_bucket(&mut self, waker: &Waker) -> Poll<()> {
        if self.is_due() {
            return Poll::Ready(());
        }
        if self.is_registered && self.will_wake(waker) {
            // No other thread may be driving this timer during this poll.
            return if LOCAL_DEADLINE.get().is_some() && self.get_bucket_tick() <= advance() {
                Poll::Ready(())
            } else {
                Poll::Pending
            };
        }
        self.register(waker.clone())
    }

    fn will_wake(&self, waker: &Waker) -> bool {
        let shard = SHARDS[usize::from(self.shard)].lock();
        !self.is_due() && shard[&self.get_bucket_tick()][self.key as usize].will_wake(waker)
    }

    /// Whatever is left in `waker` is dropped after the lock is released.
    fn register(&mut self, mut waker: Waker) -> Poll<()> {
        let mut shard = SHARDS[usize::from(self.shard)].lock();
        if self.is_due() {
            return Poll::Ready(());
        }
        let may_be_local =
            !waker.data().is_null() && waker.data() == LOCAL_TIMER_WAKER.get() && timer_thread::is_started();
        let wakers = shard.entry(self.get_bucket_tick()).or_default();
        if self.is_registered {
            mem::swap(&mut wakers[self.key as usize], &mut waker);
        } else {
            // Doubling would leave a third of all this memory unused, with a slab for each of many ticks.
            if wakers.len() == wakers.capacity() {
                wakers.reserve_exact(wakers.len() / 4 + 4);
            }
            self.key = wakers.insert(waker).try_into().expect("fewer than 2^32 timers end in one tick");
            self.is_registered = true;
        }
        drop(shard);
        if !may_be_local {
            schedule_scan(self.get_bucket_tick());
        } else if self.get_bucket_tick() < NEXT_SCAN_TICK.load(Relaxed) {
            LOCAL_DEADLINE.set(Some(
                LOCAL_DEADLINE
                    .get()
                    .map_or(self.get_bucket_tick(), |local_deadline| local_deadline.min(self.get_bucket_tick())),
            ));
        }
        Poll::Pending
    }

    fn deregister(&self) -> Option<Waker> {
        let mut shard = SHARDS[usize::from(self.shard)].lock();
        let Entry::Occupied(mut wakers) = shard.entry(self.get_bucket_tick()) else { return None };
        let waker = wakers.get_mut().try_remove(self.key as usize);
        if wakers.get().is_empty() {
            wakers.remove();
        }
        waker
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        if self.is_registered && !self.is_due() {
            drop(self.deregister());
            #[cfg(all(target_family = "wasm", target_os = "unknown"))]
            timer_thread::clear_if_unused();
        }
    }
}

#[cfg(all(test, not(flowline_loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_coarse_timer_whose_bucket_has_begun_waits_for_its_own_tick() {
        // The last tick of this bucket. The clock may reach it during the test, which then retries with the next
        // bucket.
        let has_waited = |_| {
            let mut timer = Timer::new(Instant::ORIGIN, Instant::ORIGIN + 2 * COARSE_THRESHOLD);
            assert!(timer.is_coarse);
            timer.tick = advance() | (COARSE_BUCKET_TICKS - 1);
            let polled = timer.poll(Waker::noop());
            assert!(polled.is_pending() || timer.tick <= advance(), "it ended early");
            polled.is_pending() && timer.is_registered && timer.get_bucket_tick() == timer.tick
        };
        assert!((0..u32::MAX).any(has_waited));
    }
}
