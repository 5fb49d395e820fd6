//! The state that the handles of a shared flow share. Every change goes through it.

use super::buffer::{Buffer, PostUnlockActions};
use super::replay_buffer::DeferredDrops;
use crate::Snapshot;
use crate::internal::sender_count::HasSenderCount;
use crate::internal::subscriber_lock::SubscriberLock;
use crate::subscription_count::{Generation, SubscriptionCounter};
use crossbeam_utils::CachePadded;
use flow_core::internal::primitives::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use flow_core::internal::{CloseReason, SmallVec, for_each_catching_panics, run_with_finalizer, wake_direct};
use flow_core::{Deferred, JobError};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;

const NOT_BLOCKED: u64 = u64::MAX;

/// Reports the error that closed a flow with no subscribers, if the flow is dropped before a later one has got it.
#[derive(Default)]
pub(super) struct UnobservedError {
    /// A job that has failed with a copy. Dropping it reports that, unless its result has been read.
    pub(super) failed: OnceLock<Deferred<()>>,
    is_observed: AtomicBool,
}

impl Drop for UnobservedError {
    fn drop(&mut self) {
        if self.is_observed.load(Ordering::Relaxed) {
            self.failed.get().and_then(Deferred::completed);
        }
    }
}

pub(crate) struct SharedFlowState<T, E> {
    buffer: SubscriberLock<Buffer<T>>,
    /// [`Buffer::blocked_at`], for readers in a batch. Emitting writes to the lock's cache line, and rarely to this
    /// one.
    blocked_at: CachePadded<AtomicU64>,
    /// Set before the buffer is closed, and outside its lock so that an error is cloned under none.
    close_reason: OnceLock<CloseReason<E>>,
    pub(super) unobserved_error: UnobservedError,
    pub(crate) counter: SubscriptionCounter,
    sender_count: AtomicUsize,
}

impl<T, E> SharedFlowState<T, E> {
    pub(super) fn new(buffer: Buffer<T>) -> Self {
        Self {
            buffer: SubscriberLock::new(buffer),
            blocked_at: CachePadded::new(AtomicU64::new(NOT_BLOCKED)),
            close_reason: OnceLock::new(),
            unobserved_error: UnobservedError::default(),
            counter: SubscriptionCounter::new(),
            sender_count: AtomicUsize::new(0),
        }
    }

    /// Runs `change` under the lock and admits the emitters that it has freed capacity for. Then, unlocked, it wakes
    /// the tasks that can continue and drops what is no longer needed.
    #[inline]
    pub(super) fn change<R>(&self, change: impl FnOnce(&mut Buffer<T>, &mut PostUnlockActions<T>) -> R) -> R {
        let mut actions =
            PostUnlockActions { admitted: SmallVec::new(), deferred_drops: DeferredDrops::new(), stale_waker: None };
        let mut buffer = self.buffer.lock();
        let (tail, was_blocked_at) = (buffer.replay_buffer.tail(), buffer.blocked_at());
        let result = catch_unwind(AssertUnwindSafe(|| change(&mut buffer, &mut actions)));
        buffer.admit(&mut actions);
        buffer.trim_buffer(&mut actions.deferred_drops);
        if buffer.blocked_at() != was_blocked_at {
            self.blocked_at.store(buffer.blocked_at().unwrap_or(NOT_BLOCKED), Ordering::Relaxed);
        }
        let has_update = buffer.replay_buffer.tail() != tail || buffer.has_ended();
        let readers = if has_update { self.buffer.take_waiting(&mut buffer) } else { None };
        drop(buffer);
        // Emitters first: on one thread they then fill the buffer before the readers take a single value.
        if !actions.admitted.is_empty() || readers.is_some() {
            run_with_finalizer(
                || for_each_catching_panics(actions.admitted.drain(..), wake_direct),
                || readers.into_iter().for_each(|readers| self.buffer.wake(readers)),
            );
        }
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Emits `value` if that needs no decision, which is most of the time. Otherwise returns it.
    #[inline]
    pub(super) fn push_if_not_full(&self, value: Snapshot<T>) -> Option<Snapshot<T>> {
        let mut deferred_drops = DeferredDrops::new();
        let mut buffer = self.buffer.lock();
        if !buffer.has_capacity() {
            return Some(value);
        }
        buffer.replay_buffer.push(value);
        buffer.trim_buffer(&mut deferred_drops);
        self.buffer.unlock_and_wake(buffer);
        None
    }

    /// Whether an emitter seems to wait for a reader that has taken the values at `taken`.
    #[inline]
    pub(super) fn is_blocked_in(&self, taken: std::ops::Range<u64>) -> bool {
        taken.contains(&self.blocked_at.load(Ordering::Relaxed))
    }

    pub(super) fn inspect<R>(&self, callback: impl FnOnce(&Buffer<T>) -> R) -> R {
        callback(&self.buffer.lock())
    }

    /// Returns whether it had subscribers, or the given reason if it was already closed.
    pub(crate) fn close(&self, close_reason: CloseReason<E>) -> Result<bool, CloseReason<E>> {
        let first = self.close_reason.set(close_reason);
        let has_readers = self.change(|buffer, _| {
            buffer.is_closed = true;
            buffer.replay_buffer.has_readers()
        });
        first.map(|()| has_readers)
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.inspect(|buffer| buffer.is_closed)
    }

    pub(super) fn observe_close_reason(&self) -> &CloseReason<E> {
        self.unobserved_error.is_observed.store(true, Ordering::Relaxed);
        self.close_reason.get().expect("the close reason is set before the buffer is closed")
    }

    /// Keeps a job that has `failed` with this flow's error, so that the error is reported if no subscriber receives
    /// it.
    pub(crate) fn store_unobserved_error(&self, failed: Deferred<()>) {
        _ = self.unobserved_error.failed.set(failed);
    }

    /// From now on values are discarded once a subscriber of a later generation than `generation` has joined.
    pub(crate) fn begin_run(&self, generation: Option<Generation>) {
        self.change(|buffer, _| buffer.begin_run(generation));
    }

    /// From now on an emitter waits only while every subscriber has `capacity` values left to take.
    pub(crate) fn follow_fastest_subscriber(&self, capacity: usize) {
        self.change(|buffer, _| buffer.follow_fastest_reader(capacity));
    }

    pub(crate) fn reset_replay(&self) {
        self.change(|buffer, _| buffer.replay_buffer.reset_replay());
    }

    pub(crate) fn reset_replay_for_each_generation(&self) {
        self.change(|buffer, _| buffer.resets_replay = true);
    }
}

impl<T, E> HasSenderCount for SharedFlowState<T, E> {
    fn sender_count(&self) -> &AtomicUsize {
        &self.sender_count
    }

    fn end(&self) {
        let abort = || CloseReason::Aborted(JobError::from_abort("the last emitter of the shared flow", "it panicked"));
        _ = self.close(if std::thread::panicking() { abort() } else { CloseReason::Completed });
    }
}
