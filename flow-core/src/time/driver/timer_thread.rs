//! The timer thread, which is started on first use and sleeps until the earliest tick.

use super::{NEXT_SCAN_TICK, Tick, advance, fire_due_timers, time_until};
use crate::util::standby::Standby;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::thread::Thread;
use std::time::Instant;

/// About 400 µs.
const STANDBY_PERIOD: Tick = 3;

static THREAD: OnceLock<Thread> = OnceLock::new();

/// Notifies the thread that `NEXT_SCAN_TICK` has become earlier.
pub(super) fn set(_: Tick) {
    timer_thread().unpark();
}

/// Whether [`set`] can no longer fail.
pub(super) fn is_started() -> bool {
    THREAD.get().is_some()
}

fn timer_thread() -> &'static Thread {
    THREAD.get_or_init(|| match thread::Builder::new().name("flowline-timer".into()).spawn(run_timer_thread) {
        Ok(handle) => handle.thread().clone(),
        Err(error) => {
            // Makes the next timer retry, instead of relying on a thread that has not started.
            NEXT_SCAN_TICK.store(Tick::MAX, Relaxed);
            panic!("flowline could not start its timer thread: {error}")
        }
    })
}

fn run_timer_thread() {
    let mut standby = Standby::default();
    loop {
        let now = Instant::now();
        let latest_scan = if standby.is_active(now) {
            advance() + STANDBY_PERIOD
        } else {
            standby.record_wake(now);
            Tick::MAX
        };
        // A timer that joins a shard after the scan has passed it finds this value or the one below, through the
        // shard's lock, and unparks us unless the next scan is early enough.
        NEXT_SCAN_TICK.store(Tick::MAX, Relaxed);
        let next = fire_due_timers(|next| _ = NEXT_SCAN_TICK.fetch_min(next.min(latest_scan), Relaxed));
        time_until(next.min(latest_scan)).map_or_else(thread::park, thread::park_timeout);
    }
}
