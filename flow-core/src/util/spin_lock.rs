//! The lock for bookkeeping. Statics, and code that no loom model reaches, use it directly and not through `primitives`.
//!
//! The lock word is the holder's thread ID, so detecting re-entry costs nothing.
#![allow(unsafe_code)]

use super::scoped_tls::LocalRef;
use crossbeam_utils::Backoff;
use parking_lot::lock_api::{Mutex, MutexGuard, RawMutex};
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;
use std::{ptr, thread};

/// How often a waiter tries before it sleeps: for some tens of microseconds.
const SPIN_COUNT: u32 = 32;
/// The same while other waiters sleep. There are then more threads than cores, and the holder needs this one's.
const OVERLOADED_SPIN_COUNT: u32 = 4;
const MIN_SLEEP: Duration = Duration::from_micros(50);
const MAX_SLEEP: Duration = Duration::from_millis(1);

/// The ID that no thread has.
pub const NO_THREAD: usize = 0;

/// How many threads sleep until a lock is free.
static SLEEPER_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Identifies the calling thread. It is far cheaper than `thread::current().id()`.
#[inline(always)]
pub fn get_thread_id() -> usize {
    thread_local!(static MARKER: u8 = const { 0 });
    ptr::from_ref(&*LocalRef::new(&MARKER)).addr()
}

/// Unlocking does not check for parked threads, so a lock and unlock costs one atomic read-modify-write: half of what a
/// parking mutex takes. It panics on re-entry.
pub type SpinLock<T> = Mutex<RawSpinLock, T>;
/// Holds a [`SpinLock`].
pub type SpinGuard<'a, T> = MutexGuard<'a, RawSpinLock, T>;

#[derive(Debug)]
pub struct RawSpinLock {
    holder: AtomicUsize,
}

// Macros, so that the model below can run them on loom's atomics. Those cannot be a `RawMutex`, which needs a constant.
macro_rules! try_acquire {
    ($holder:expr) => {
        $holder.compare_exchange(NO_THREAD, get_thread_id(), Acquire, Relaxed).is_ok()
    };
}

macro_rules! release {
    ($holder:expr) => {
        $holder.store(NO_THREAD, Release)
    };
}

// SAFETY: only the thread whose exchange has replaced `NO_THREAD` holds it, and no thread has that ID. The exchange
// acquires what the previous `unlock` has released.
unsafe impl RawMutex for RawSpinLock {
    const INIT: Self = Self { holder: AtomicUsize::new(NO_THREAD) };

    /// It is not `Send`, since the lock word names the thread.
    type Guard = PhantomData<*const ()>;

    #[inline]
    fn lock(&self) -> Self::Guard {
        self.try_lock().unwrap_or_else(|| self.wait_for_lock())
    }

    #[inline]
    fn try_lock(&self) -> Option<Self::Guard> {
        try_acquire!(self.holder).then_some(PhantomData)
    }

    #[inline]
    unsafe fn unlock(&self, _: Self::Guard) {
        release!(self.holder);
    }

    fn is_locked(&self) -> bool {
        self.holder.load(Relaxed) != NO_THREAD
    }
}

impl RawSpinLock {
    /// It never yields: behind many runnable threads, a thread that has yielded waits for tens of milliseconds.
    #[cold]
    fn wait_for_lock(&self) -> <Self as RawMutex>::Guard {
        // These are the only functions of users that run under a spin lock.
        assert!(
            self.holder.load(Relaxed) != get_thread_id(),
            "a value's `Clone` or equality used the hot flow that holds it, or a derived state: move that use to a collector"
        );
        let mut sleep_duration = MIN_SLEEP;
        loop {
            let backoff = Backoff::new();
            for _ in 0..if SLEEPER_COUNT.load(Relaxed) == 0 { SPIN_COUNT } else { OVERLOADED_SPIN_COUNT } {
                backoff.spin();
                if !self.is_locked()
                    && let Some(guard) = self.try_lock()
                {
                    return guard;
                }
            }
            SLEEPER_COUNT.fetch_add(1, Relaxed);
            thread::sleep(sleep_duration);
            SLEEPER_COUNT.fetch_sub(1, Relaxed);
            sleep_duration = MAX_SLEEP.min(2 * sleep_duration);
        }
    }
}

#[cfg(all(test, flowline_loom))]
mod loom_spin_lock {
    use super::*;
    use loom::cell::Cell;
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicUsize;

    #[test]
    fn each_holder_sees_the_writes_of_the_last() {
        loom::model(|| {
            let shared = Arc::new((AtomicUsize::new(NO_THREAD), Cell::new(0)));
            let increment = |(holder, count): &(AtomicUsize, Cell<u32>)| {
                while !try_acquire!(holder) {
                    loom::thread::yield_now();
                }
                count.set(count.get() + 1);
                release!(holder);
            };
            let other_shared = shared.clone();
            let other = loom::thread::spawn(move || increment(&other_shared));
            increment(&shared);
            other.join().unwrap();
            assert_eq!(shared.1.get(), 2);
        });
    }
}
