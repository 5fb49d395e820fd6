//! The queue of one permit, in which a task that was woken goes before those that have just been polled.

use super::platform::{Deque, Stealer};
use crate::dispatchers::contract::Task;
use crossbeam_deque::Steal;
use std::cell::Cell;

/// How many tasks that are woken during a round may still join it, so that a short chain of them runs without
/// interruption.
const EXTRA_TASKS_PER_ROUND: usize = 8;

/// The maximum number of tasks in one steal.
const MAX_STEAL_BATCH: usize = 1024;

/// The owner's end. A round of the woken tasks runs before each yielded one.
pub(super) struct RunQueue {
    woken: Deque,
    yielded: Deque,
    /// How many more woken tasks go before the next yielded one, once that has been decided.
    round: Cell<Option<usize>>,
}

/// The end of a [`RunQueue`] that other threads see.
pub(super) struct QueueStealer {
    woken: Stealer,
    yielded: Stealer,
}

impl RunQueue {
    pub(super) fn new() -> Self {
        Self { woken: Deque::new_fifo(), yielded: Deque::new_fifo(), round: Cell::new(None) }
    }

    pub(super) fn stealer(&self) -> QueueStealer {
        QueueStealer { woken: self.woken.stealer(), yielded: self.yielded.stealer() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.woken.len() + self.yielded.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.woken.is_empty() && self.yielded.is_empty()
    }

    #[inline]
    pub(super) fn push(&self, task: Task) {
        self.woken.push(task);
    }

    #[inline]
    pub(super) fn push_yielded(&self, task: Task) {
        self.yielded.push(task);
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<Task> {
        if self.yielded.is_empty() {
            return self.woken.pop();
        }
        let (round, woken) = (self.round.take(), self.woken.len());
        if woken > 0 && round != Some(0) {
            self.round.set(Some(round.unwrap_or(woken + EXTRA_TASKS_PER_ROUND) - 1));
            return self.woken.pop().or_else(|| self.yielded.pop());
        }
        self.yielded.pop().or_else(|| self.woken.pop())
    }
}

impl QueueStealer {
    pub(super) fn len(&self) -> usize {
        self.woken.len() + self.yielded.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.woken.is_empty() && self.yielded.is_empty()
    }

    pub(super) fn get_yielded_count(&self) -> usize {
        self.yielded.len()
    }

    /// Moves about half of the woken tasks, or else of the yielded ones. False if it got none.
    pub(super) fn steal_into(&self, queue: &RunQueue) -> bool {
        self.woken.steal_batch_with_limit(&queue.woken, MAX_STEAL_BATCH).is_success()
            || self.yielded.steal_batch_with_limit(&queue.yielded, MAX_STEAL_BATCH).is_success()
    }

    pub(super) fn steal_all(&self, tasks: &mut Vec<Task>) {
        for stealer in [&self.woken, &self.yielded] {
            loop {
                match stealer.steal() {
                    Steal::Success(task) => tasks.push(task),
                    Steal::Retry => {}
                    Steal::Empty => break,
                }
            }
        }
    }
}
