//! The lock of a channel, biased towards a thread that acquires it in a tight loop.
//!
//! Two such threads that alternated for each value would move the channel's cache lines between their cores each time,
//! and together be several times slower than one alone.

use crate::util::primitives::{SpinGuard, SpinLock};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The successive backoff durations of a thread that finds the lock contended, in microseconds.
const BACKOFF_MICROS: [u32; 5] = [1, 2, 4, 8, 16];
/// Backoff stops if the lock was acquired fewer times than this per microsecond of the last backoff.
const MIN_ACQUISITIONS_PER_MICRO: u32 = 16;

pub(super) struct Lock<T> {
    inner: SpinLock<T>,
    /// Written under the lock.
    acquisition_count: AtomicU32,
}

impl<T> Lock<T> {
    pub(super) fn new(value: T) -> Self {
        Self { inner: SpinLock::new(value), acquisition_count: AtomicU32::new(0) }
    }

    #[inline(always)]
    pub(super) fn lock(&self) -> SpinGuard<'_, T> {
        let guard = self.inner.try_lock().unwrap_or_else(|| {
            spin_with_backoff(&self.acquisition_count);
            self.inner.lock()
        });
        self.acquisition_count.store(self.acquisition_count.load(Relaxed).wrapping_add(1), Relaxed);
        guard
    }
}

#[cold]
fn spin_with_backoff(acquisition_count: &AtomicU32) {
    for micros in BACKOFF_MICROS {
        let (before, start_time) = (acquisition_count.load(Relaxed), Instant::now());
        while start_time.elapsed() < Duration::from_micros(micros.into()) {
            std::hint::spin_loop();
        }
        if acquisition_count.load(Relaxed).wrapping_sub(before) < MIN_ACQUISITIONS_PER_MICRO * micros {
            return;
        }
    }
}
