//! Timers on the system clock.
//!
//! Deadlines round up to ticks, and the timers of one tick share a slab, so the ordered map grows with the number
//! of distinct ticks rather than of timers. One thread, started on first use, sleeps until the earliest tick.
//!
//! Using that thread would cost a periodic job on an idle dispatcher two more thread switches: one to notify the timer
//! thread, and one to deliver the wake-up. So a dispatcher's thread drives a *local* timer itself if that wakes the job
//! that it is polling, which could not use a wake-up before the poll returns. If the thread is then idle, it [`park`]s
//! until that tick and fires it. Before it runs anything else, it passes the deadline to the timer thread.

mod entry;
pub(crate) mod heartbeat;
#[cfg_attr(all(target_family = "wasm", target_os = "unknown"), path = "wasm.rs")]
mod timer_thread;

pub(crate) use entry::Timer;

use crate::dispatchers::contract::Task;
use crate::time::clock::Instant;
use crate::util::spin_lock::SpinLock;
use crate::util::wake::wake;
use crossbeam_utils::CachePadded;
use slab::Slab;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::*;
use std::task::Waker;
use std::time::Duration;
use std::{ptr, thread};

type Tick = u64;

const TICK_NANOS: u64 = 1 << 17;
const SHARD_COUNT: u8 = 16;

static SHARDS: [CachePadded<SpinLock<BTreeMap<Tick, Slab<Waker>>>>; SHARD_COUNT as usize] =
    [const { CachePadded::new(SpinLock::new(BTreeMap::new())) }; _];

/// Every tick up to this one is due. It advances before their slabs are taken, so a thread that holds a shard's lock
/// and finds a tick not yet due knows that its slab is still in the map.
static DUE: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));

/// The tick at which the timer thread next scans the shards without being woken.
static NEXT_SCAN_TICK: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(Tick::MAX));

thread_local! {
    static IS_FIRING: Cell<bool> = const { Cell::new(false) };
    /// The data of the waker whose timers may be local to this thread.
    static LOCAL_TIMER_WAKER: Cell<*const ()> = const { Cell::new(ptr::null()) };
    /// The earliest tick of a local timer.
    static LOCAL_DEADLINE: Cell<Option<Tick>> = const { Cell::new(None) };
}

/// Whether a job that ran here would delay every other timer.
pub(crate) fn is_firing() -> bool {
    IS_FIRING.get()
}

/// Runs `task` on a thread that will [`park`], run another task or [`flush_local_timer`] as soon as this returns.
#[inline]
pub(crate) fn run_task(task: Task) -> Option<Task> {
    enable_local_timers(task.waker_data());
    task.run_once()
}

/// As [`run_task`], before a poll with the waker that has this data.
#[inline]
pub(crate) fn enable_local_timers(waker_data: *const ()) {
    LOCAL_TIMER_WAKER.set(waker_data);
    if let Some(tick) = LOCAL_DEADLINE.get() {
        LOCAL_DEADLINE.set(None);
        schedule_scan(tick);
    }
}

pub(crate) fn flush_local_timer() {
    enable_local_timers(ptr::null());
}

/// Parks this thread until its local deadline at the latest, and fires the due timers if that has passed.
pub(crate) fn park(timeout: Option<Duration>) {
    let local_deadline = LOCAL_DEADLINE.get();
    local_deadline
        .and_then(time_until)
        .into_iter()
        .chain(timeout)
        .min()
        .map_or_else(thread::park, thread::park_timeout);
    if local_deadline.is_some_and(|tick| tick <= advance()) {
        LOCAL_DEADLINE.set(None);
        fire_due_timers(schedule_scan);
    }
}

/// Makes the timer thread scan the shards no later than at `tick`.
fn schedule_scan(tick: Tick) {
    if tick < NEXT_SCAN_TICK.load(Relaxed) && tick < NEXT_SCAN_TICK.fetch_min(tick, Relaxed) {
        timer_thread::set(tick);
    }
}

fn time_until(tick: Tick) -> Option<Duration> {
    Some(Instant::ORIGIN + Duration::from_nanos(tick.checked_mul(TICK_NANOS)?) - Instant::system_now())
}

/// Advances `DUE` to the current time, and returns it.
fn advance() -> Tick {
    let now = Instant::system_now().nanos().unsigned_abs() / TICK_NANOS;
    if now > DUE.load(Relaxed) {
        DUE.fetch_max(now, Relaxed);
    }
    now
}

/// Returns the earliest future tick, which is passed to `schedule_next` before any waker is called.
fn fire_due_timers(schedule_next: impl FnOnce(Tick)) -> Tick {
    let now = advance();
    let mut due = Vec::new();
    let mut next = heartbeat::beat_if_due(now);
    for shard in &SHARDS {
        let mut shard = shard.lock();
        due.extend(shard.extract_if(..=now, |_, _| true));
        next = shard.first_key_value().map_or(next, |(&tick, _)| tick.min(next));
    }
    schedule_next(next);
    due.sort_by_key(|&(tick, _)| tick);
    let was_firing = IS_FIRING.replace(true);
    due.into_iter().flat_map(|(_, wakers)| wakers).for_each(|(_, waker)| wake(Some(waker)));
    IS_FIRING.set(was_firing);
    next
}
