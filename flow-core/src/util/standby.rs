//! Decides when a parked thread wakes periodically by itself.
//!
//! Unparking a thread delays the caller by several microseconds. A thread on *standby* need not be unparked for work that
//! can wait one period. That costs a wake-up for each period, so it lasts only while the thread would wake that often anyway.

use std::time::{Duration, Instant};

/// A standby begins after this many consecutive wake-ups, each within `MAX_WAKE_INTERVAL` of the last.
const MIN_WAKE_COUNT: u32 = 8;
const MAX_WAKE_INTERVAL: Duration = Duration::from_millis(1);
const STANDBY_DURATION: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Standby {
    last_wake: Option<Instant>,
    wake_count: u32,
    end: Option<Instant>,
}

impl Standby {
    /// Counts a wake-up that a standby might have saved.
    pub(crate) fn record_wake(&mut self, now: Instant) {
        let is_frequent = self.last_wake.replace(now).is_some_and(|last_wake| now - last_wake < MAX_WAKE_INTERVAL);
        self.wake_count = if is_frequent { self.wake_count.saturating_add(1) } else { 1 };
        if self.wake_count >= MIN_WAKE_COUNT {
            self.end = Some(now + STANDBY_DURATION);
        }
    }

    pub(crate) fn is_active(&self, now: Instant) -> bool {
        self.end.is_some_and(|end| now < end)
    }
}

#[cfg(all(test, not(flowline_loom)))]
mod tests {
    use super::*;

    fn record_wakes(intervals_micros: impl IntoIterator<Item = u64>) -> (Standby, Instant) {
        let (mut standby, mut now) = (Standby::default(), Instant::now());
        for micros in intervals_micros {
            now += Duration::from_micros(micros);
            standby.record_wake(now);
        }
        (standby, now)
    }

    #[test]
    fn frequent_wake_ups_start_a_standby_that_ends() {
        let (standby, now) = record_wakes([500; 8]);
        assert!(standby.is_active(now) && !standby.is_active(now + STANDBY_DURATION));
    }

    #[test]
    fn two_wake_ups_for_each_frame_start_none() {
        let (standby, now) = record_wakes([16_000, 20].repeat(100));
        assert!(!standby.is_active(now));
    }
}
