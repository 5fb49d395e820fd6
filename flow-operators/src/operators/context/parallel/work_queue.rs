//! The queue that the collector of a `par_map` shares with its workers.
//!
//! ```text
//!            first
//! results:   [ done | at work | done ]
//! values:                             [ waiting | waiting ]
//! ```
//!
//! Workers take values in order and one at a time, so no value waits behind a slow one while a worker is free. Each
//! side checks for work and registers its waker under one acquisition of the lock, so no wake-up is lost.

use flow_core::internal::primitives::SpinLock;
use flow_core::internal::{wake, wake_direct};
use std::collections::VecDeque;
use std::task::{Poll, Waker};

pub(crate) struct OrderedWorkQueue<T, U>(SpinLock<State<T, U>>);

struct State<T, U> {
    /// The position of `results[0]` among all values.
    first: u64,
    results: VecDeque<Option<U>>,
    values: VecDeque<T>,
    idle_workers: Vec<Waker>,
    collector: Option<Waker>,
    /// A result wakes the collector only if no more values than this are waiting.
    backlog_to_wake_at: usize,
    /// The first position that will have no result, and the worker whose end is the reason.
    first_failed_index: Option<(u64, usize)>,
}

/// What comes next for the collector.
#[derive(Debug, PartialEq)]
pub(crate) enum WorkQueueEvent {
    Result,
    EndOfWorker(usize),
}

impl<T, U> State<T, U> {
    fn has_result(&self) -> bool {
        matches!(self.results.front(), Some(Some(_)))
    }

    fn next_position(&self) -> u64 {
        self.first + self.results.len() as u64
    }
}

/// The collector's side.
impl<T, U> OrderedWorkQueue<T, U> {
    pub(crate) fn new() -> Self {
        Self(SpinLock::new(State {
            first: 0,
            results: VecDeque::new(),
            values: VecDeque::new(),
            idle_workers: Vec::new(),
            collector: None,
            backlog_to_wake_at: usize::MAX,
            first_failed_index: None,
        }))
    }

    /// Returns whether an idle worker was there to wake.
    #[inline]
    pub(crate) fn submit(&self, value: T) -> bool {
        let mut state = self.0.lock();
        state.values.push_back(value);
        let worker = state.idle_workers.pop();
        drop(state);
        worker.map(wake_direct).is_some()
    }

    /// Moves the results that are next in order to `batch`.
    #[inline]
    pub(crate) fn take_results(&self, batch: &mut VecDeque<U>) {
        let mut state = self.0.lock();
        while let Some(result) = state.results.pop_front_if(|result| result.is_some()) {
            batch.extend(result);
            state.first += 1;
        }
    }

    /// With a `backlog_to_wake_at` below the present backlog, the caller needs a timer as well.
    pub(crate) fn poll_next(&self, waker: &Waker, backlog_to_wake_at: usize) -> Poll<WorkQueueEvent> {
        let waker = waker.clone();
        let mut state = self.0.lock();
        if state.has_result() {
            return Poll::Ready(WorkQueueEvent::Result);
        }
        if let Some((_, worker)) = state.first_failed_index.filter(|&(position, _)| position == state.first) {
            return Poll::Ready(WorkQueueEvent::EndOfWorker(worker));
        }
        state.backlog_to_wake_at = backlog_to_wake_at;
        let _stale = state.collector.replace(waker);
        drop(state);
        Poll::Pending
    }
}

/// The workers' side.
impl<T, U> OrderedWorkQueue<T, U> {
    /// The oldest waiting value, with its position.
    #[inline]
    pub(crate) fn poll_value(&self, waker: &Waker) -> Poll<(u64, T)> {
        let mut state = self.0.lock();
        if state.first_failed_index.is_none()
            && let Some(value) = state.values.pop_front()
        {
            let position = state.next_position();
            state.results.push_back(None);
            return Poll::Ready((position, value));
        }
        state.idle_workers.push(waker.clone());
        Poll::Pending
    }

    #[inline]
    pub(crate) fn complete(&self, position: u64, result: U) {
        let mut state = self.0.lock();
        let index = (position - state.first) as usize;
        state.results[index] = Some(result);
        let begin_wait = state.has_result() && state.values.len() <= state.backlog_to_wake_at;
        let collector = state.collector.take_if(|_| begin_wait);
        drop(state);
        wake(collector);
    }

    /// `worker` has ended, in the middle of the value at `position` if there is one. No other value is started.
    pub(crate) fn report_worker_exit(&self, worker: usize, position: Option<u64>) {
        let mut state = self.0.lock();
        let first_failed_index = (position.unwrap_or(state.next_position()), worker);
        state.first_failed_index =
            Some(state.first_failed_index.map_or(first_failed_index, |earlier| earlier.min(first_failed_index)));
        let collector = state.collector.take();
        drop(state);
        wake(collector);
    }
}
