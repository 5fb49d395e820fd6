//! Exponential backoff for a thread that spins before it parks.

/// After consecutive failed spins, waits skip their spin: 1 after the second failure, then 3, 7 and so on.
///
/// The first failure does not count, as it may have waited for the other thread to wake up.
#[derive(Debug, Default)]
pub struct SpinBackoff<const MAX_FAILURE_COUNT: u32> {
    failure_count: u32,
    remaining_skip_count: u32,
}

impl<const MAX_FAILURE_COUNT: u32> SpinBackoff<MAX_FAILURE_COUNT> {
    /// Counts a wait, and returns whether it may spin.
    pub fn begin_wait(&mut self) -> bool {
        let may_spin = self.remaining_skip_count == 0;
        self.remaining_skip_count = self.remaining_skip_count.saturating_sub(1);
        may_spin
    }

    /// Records whether a spin has ended sooner than parking would have.
    pub fn record_spin(&mut self, has_succeeded: bool) {
        self.failure_count = if has_succeeded { 0 } else { MAX_FAILURE_COUNT.min(self.failure_count + 1) };
        self.remaining_skip_count = (1 << self.failure_count.saturating_sub(1)) - 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_spins(wait_count: u32, backoff: &mut SpinBackoff<11>, has_succeeded: bool) -> usize {
        (0..wait_count).filter(|_| backoff.begin_wait().then(|| backoff.record_spin(has_succeeded)).is_some()).count()
    }

    #[test]
    fn failed_spins_become_rare_and_one_success_resets_the_backoff() {
        let mut backoff = SpinBackoff::default();
        assert_eq!(count_spins(1024, &mut backoff, false), 11);
        assert_eq!(count_spins(10 * 1024, &mut backoff, false), 10);
        count_spins(1024, &mut backoff, true);
        assert_eq!(count_spins(100, &mut backoff, true), 100);
    }
}
