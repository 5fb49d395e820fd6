//! Notifies a source in a long budget interval that time has passed, so that it reads the clock even if its values have
//! become slow.
//!
//! It is one deadline for the timer thread, which only busy threads set. So an idle process has no wake-ups.

use super::{TICK_NANOS, Tick, schedule_scan};
use crate::time::clock::Instant;
use crate::util::panic::catch_panic;
use crate::util::scoped_tls::LocalRef;
use crossbeam_utils::CachePadded;
use std::cell::Cell;
use std::mem::DropGuard;
use std::sync::atomic::Ordering::*;
use std::sync::atomic::{AtomicU64, fence};
use std::time::Duration;

const PERIOD: Duration = Duration::from_millis(2);

static BEAT_COUNT: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));
/// The tick of the next heartbeat, or `Tick::MAX`.
static DEADLINE: AtomicU64 = AtomicU64::new(Tick::MAX);

thread_local! {
    static ACKNOWLEDGED_COUNT: Cell<u64> = const { Cell::new(0) };
    static IS_REQUIRED: Cell<bool> = const { Cell::new(false) };
}

/// Fires the heartbeat if the deadline has passed. Returns the tick of the next one, or `Tick::MAX`.
pub(super) fn beat_if_due(now: Tick) -> Tick {
    // Pairs with the fence in `arm_heartbeat`: either this sees the deadline, or that sees that the timer thread must
    // be notified.
    fence(SeqCst);
    let result = DEADLINE.try_update(Relaxed, Relaxed, |deadline| (deadline <= now).then_some(Tick::MAX));
    // After the reset, so that a thread which has acknowledged the heartbeat sets the deadline again.
    result.map(|_| BEAT_COUNT.fetch_add(1, Release)).err().unwrap_or(Tick::MAX)
}

/// Records that this thread has deadlines, so that its sources check for heartbeats outside jobs too.
#[inline]
pub(crate) fn require_heartbeat() {
    LocalRef::new(&IS_REQUIRED).set(true);
}

#[inline]
pub(crate) fn is_required() -> bool {
    IS_REQUIRED.get()
}

/// Whether there has been a heartbeat since this thread's last [`acknowledge_beats`].
#[inline(always)]
pub(crate) fn is_overdue() -> bool {
    BEAT_COUNT.load(Relaxed) > ACKNOWLEDGED_COUNT.get()
}

pub(crate) fn acknowledge_beats() {
    ACKNOWLEDGED_COUNT.update(|count| count.max(BEAT_COUNT.load(Acquire)));
}

/// Whether a heartbeat follows within `PERIOD`.
pub(crate) fn is_armed() -> bool {
    DEADLINE.load(Relaxed) != Tick::MAX
}

/// Requests a heartbeat. False if there is no timer thread.
pub(crate) fn arm_heartbeat(now: Instant) -> bool {
    if cfg!(any(flowline_loom, target_family = "wasm")) {
        return false;
    }
    let tick = (now + PERIOD).nanos().unsigned_abs() / TICK_NANOS;
    if !is_armed() && DEADLINE.compare_exchange(Tick::MAX, tick, Relaxed, Relaxed).is_ok() {
        fence(SeqCst);
        if !catch_panic(|| schedule_scan(tick)) {
            beat_if_due(tick);
        }
    }
    is_armed()
}

/// Runs `call` with no heartbeats on this thread, for virtual time.
pub(crate) fn run_without_heartbeat<R>(call: impl FnOnce() -> R) -> R {
    let _restore = DropGuard::new(ACKNOWLEDGED_COUNT.replace(u64::MAX), |count| ACKNOWLEDGED_COUNT.set(count));
    call()
}
