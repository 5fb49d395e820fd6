//! How busy workers steal the tasks behind a long one. No thread is idle to do that while every permit is in use.

use super::pool::Pool;
use super::run_queue::RunQueue;
use crate::util::primitives::atomic::Ordering::Relaxed;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A thread reads the clock once in this many polls.
const POLLS_PER_CHECK: usize = 32;

/// The minimum time between two rounds, each of which costs every busy thread a cache miss.
const INTERVAL: Duration = Duration::from_millis(1);

pub(super) struct StallDetector {
    last_check: Instant,
    /// Each permit's count of polls at that time.
    last_counts: Box<[usize]>,
}

impl StallDetector {
    pub(super) fn new(pool: &Pool) -> Self {
        Self { last_check: Instant::now(), last_counts: vec![0; pool.permits.len()].into() }
    }

    #[inline]
    pub(super) fn check_after_task(&mut self, poll_index: usize, pool: &Arc<Pool>, own: &RunQueue) {
        if poll_index.is_multiple_of(POLLS_PER_CHECK)
            && self.last_counts.len() > 1
            && self.last_check.elapsed() >= INTERVAL
        {
            self.steal_from_stalled_workers(pool, own);
        }
    }

    /// Takes tasks from each permit whose holder has been in one task since the last round.
    #[cold]
    fn steal_from_stalled_workers(&mut self, pool: &Arc<Pool>, own: &RunQueue) {
        self.last_check = Instant::now();
        for (remote_worker, last_counts) in pool.permits.iter().zip(&mut self.last_counts) {
            let poll_count = remote_worker.poll_count.load(Relaxed);
            if mem::replace(last_counts, poll_count) == poll_count
                && !remote_worker.queue.is_empty()
                && remote_worker.queue.steal_into(own)
            {
                pool.state.lock().steals += 1;
                pool.notify_parked_local(usize::MAX);
            }
        }
    }
}
