//! The timer driver of a browser: one `setTimeout` for all timers.

use super::{NEXT_SCAN_TICK, SHARDS, Tick, fire_due_timers, schedule_scan, time_until};
use crate::util::browser;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use wasm_bindgen::prelude::*;

thread_local! {
    static PENDING: Cell<JsValue> = const { Cell::new(JsValue::UNDEFINED) };
    static TIMEOUT_CALLBACK: JsValue = Closure::<dyn Fn()>::new(handle_timeout).into_js_value();
}

/// Replaces the pending `setTimeout` with one that fires at `tick`.
pub(super) fn set(tick: Tick) {
    browser::clear_timeout(&PENDING.take());
    if let Some(wait) = time_until(tick) {
        // Browsers treat a longer timeout as zero. A timeout that fires early is set again.
        let millis = wait.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i32::MAX);
        PENDING.set(TIMEOUT_CALLBACK.with(|handle_timeout| browser::set_timeout(handle_timeout, millis)));
    }
}

/// A pending `setTimeout` would keep Node.js from exiting.
pub(super) fn clear_if_unused() {
    if SHARDS.iter().all(|shard| shard.lock().is_empty()) {
        NEXT_SCAN_TICK.store(Tick::MAX, Relaxed);
        browser::clear_timeout(&PENDING.take());
    }
}

/// No thread can park here, so there are no local timers.
pub(super) fn is_started() -> bool {
    false
}

fn handle_timeout() {
    NEXT_SCAN_TICK.store(Tick::MAX, Relaxed);
    fire_due_timers(schedule_scan);
}
