//! Decides whether a thread that has run out of work spins before it parks.

use super::CORES;
use crate::util::spin_backoff::SpinBackoff;
use std::time::{Duration, Instant};

/// About what it costs to park and be woken.
const SPIN_TIME: Duration = Duration::from_micros(30);

/// A wait this short, waking included, might have ended during a spin.
const SHORT_WAIT: Duration = Duration::from_micros(80);

/// The number of consecutive failed spins beyond which the backoff stops growing.
const MAX_FAILURE_COUNT: u32 = 7;

/// Spins only if the previous wait was short, so a program that is idle, or wakes once a frame, never does.
#[derive(Default)]
pub(crate) struct Spin {
    was_short: bool,
    /// Each failed spin may have kept the awaited thread off this core.
    backoff: SpinBackoff<MAX_FAILURE_COUNT>,
}

pub(crate) struct Wait {
    start_time: Instant,
    should_spin: bool,
}

impl Spin {
    pub(crate) fn begin(&mut self) -> Wait {
        Wait { start_time: Instant::now(), should_spin: self.backoff.begin_wait() && self.was_short }
    }

    pub(crate) fn end(&mut self, wait: Wait) {
        let wait_duration = wait.start_time.elapsed();
        self.was_short = cfg!(not(flowline_loom)) && *CORES > 1 && wait_duration < SHORT_WAIT;
        if wait.should_spin {
            self.backoff.record_spin(wait_duration < SPIN_TIME);
        }
    }
}

impl Wait {
    pub(crate) fn may_spin(&self) -> bool {
        self.should_spin && self.start_time.elapsed() < SPIN_TIME
    }
}
