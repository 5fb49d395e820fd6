//! Ensures that a job has at most one task, and that no wake-up is lost.

use crate::util::primitives::atomic::AtomicU8;
use crate::util::primitives::atomic::Ordering::{AcqRel, Acquire};

/// It waits for a wake-up.
const IDLE: u8 = 0;
/// Its task is queued or running. A job whose body has completed stays here permanently.
const HAS_TASK: u8 = 1;
/// It has a task, and has been woken since its last poll began.
const WOKEN: u8 = 2;

pub(super) struct TaskState(AtomicU8);

impl TaskState {
    #[inline]
    pub(super) fn new(has_task: bool) -> Self {
        Self(AtomicU8::new(if has_task { HAS_TASK } else { IDLE }))
    }

    /// True if the caller must create the task. It always writes, so that the next poll sees all that came before.
    #[inline]
    pub(super) fn wake(&self) -> bool {
        self.0.try_update(AcqRel, Acquire, |state| Some(if state == IDLE { HAS_TASK } else { WOKEN })) == Ok(IDLE)
    }

    pub(super) fn has_task(&self) -> bool {
        self.0.load(Acquire) != IDLE
    }

    /// Called by the task before each poll.
    #[inline]
    pub(super) fn begin_poll(&self) {
        if self.0.load(Acquire) == WOKEN {
            self.0.swap(HAS_TASK, AcqRel);
        }
    }

    /// Releases the task after a pending poll. False if it was woken meanwhile, and so must run again.
    #[inline]
    pub(super) fn transition_to_idle(&self) -> bool {
        self.0.compare_exchange(HAS_TASK, IDLE, AcqRel, Acquire).is_ok()
    }
}
