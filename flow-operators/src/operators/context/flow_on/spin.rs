//! When the two sides of the SPSC queue spin instead of parking.
//!
//! Waking a thread takes tens of microseconds, far longer than a fast producer needs to fill the queue. So the
//! producer, once that is full, may spin until the consumer is running. From then on each side spins briefly for the
//! other.

use flow_core::internal::{SpinBackoff, is_virtual};
use std::time::{Duration, Instant};

/// A spin this short costs less than a sleep and a wake-up.
const SHORT_SPIN_DURATION: Duration = Duration::from_micros(4);

/// Long enough for a parked thread to resume.
const WAKE_UP_DURATION: Duration = Duration::from_micros(60);

/// The delay between two reads of the shared state while spinning, in nanoseconds per buffer slot. Each read contends
/// for the other thread's cache line.
const POLL_INTERVAL_PER_SLOT_NS: u64 = 8;

const MAX_POLL_INTERVAL_SLOTS: usize = 128;

/// After this many failures the producer spins in one wait of 1,024.
const MAX_FAILURE_COUNT: u32 = 11;

fn compute_poll_interval(slots: usize) -> Duration {
    Duration::from_nanos(slots.min(MAX_POLL_INTERVAL_SLOTS) as u64 * POLL_INTERVAL_PER_SLOT_NS)
}

/// Spins until `is_ready`, and returns how long that took. Stops after `limit`.
fn spin(limit: Duration, poll_interval: Duration, mut is_ready: impl FnMut() -> bool) -> Option<Duration> {
    let (start, mut spin_duration) = (Instant::now(), Duration::ZERO);
    while spin_duration < limit {
        let next_check = spin_duration + poll_interval;
        while {
            std::hint::spin_loop();
            spin_duration = start.elapsed();
            spin_duration < next_check
        } {}
        if is_ready() {
            return Some(spin_duration);
        }
    }
    None
}

/// The producer's side, which starts the spinning and backs off when that fails.
pub(crate) struct ProducerSpinPolicy {
    poll_interval: Duration,
    backoff: SpinBackoff<MAX_FAILURE_COUNT>,
}

impl ProducerSpinPolicy {
    pub(crate) fn new(slots: usize) -> Self {
        Self { poll_interval: compute_poll_interval(slots), backoff: SpinBackoff::default() }
    }

    /// Whether the wait that is about to start may spin.
    pub(crate) fn begin_wait(&mut self) -> bool {
        self.backoff.begin_wait() && !cfg!(any(flowline_loom, target_family = "wasm")) && !is_virtual()
    }

    /// Whether `is_ready` became true.
    pub(crate) fn spin_until(&mut self, is_ready: impl FnMut() -> bool) -> bool {
        let spin_duration = spin(WAKE_UP_DURATION, self.poll_interval, is_ready);
        self.backoff.record_spin(spin_duration.is_some_and(|duration| duration <= SHORT_SPIN_DURATION));
        spin_duration.is_some()
    }
}

/// The consumer's side, which spins when the producer does and stops at its first failure.
pub(crate) struct ConsumerSpinPolicy {
    poll_interval: Duration,
    is_spinning: bool,
}

impl ConsumerSpinPolicy {
    pub(crate) fn new(slots: usize) -> Self {
        Self { poll_interval: compute_poll_interval(slots), is_spinning: false }
    }

    pub(crate) fn set_producer_spinning(&mut self, is_producer_spinning: bool) {
        self.is_spinning = is_producer_spinning;
    }

    /// Whether `is_ready` became true.
    pub(crate) fn spin_until(&mut self, mut is_ready: impl FnMut() -> bool) -> bool {
        self.is_spinning =
            self.is_spinning && (is_ready() || spin(SHORT_SPIN_DURATION, self.poll_interval, is_ready).is_some());
        self.is_spinning
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_consumer_spins_only_from_a_full_batch_to_its_first_failure() {
        let mut consumer_spin = ConsumerSpinPolicy::new(64);
        assert!(!consumer_spin.spin_until(|| true));
        consumer_spin.set_producer_spinning(true);
        assert!(consumer_spin.spin_until(|| true));
        assert!(!consumer_spin.spin_until(|| false));
        assert!(!consumer_spin.spin_until(|| true));
    }
}
