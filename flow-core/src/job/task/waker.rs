//! The waker of a spawned job: a pointer to the job, which avoids atomic operations during the job's own poll.
//!
//! - A job that wakes itself only sets a thread-local.
//! - A job that waits clones its waker, and its task then ends. So the first clone in a poll takes over the task's
//!   reference, instead of incrementing the count for the task to decrement it. That is a quarter of a wake-up's cost.
#![allow(unsafe_code)]

use crate::poll::get_poll_state;
use crate::util::wake::take_direct;
use std::borrow::Cow;

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::task::{Context, RawWaker, RawWakerVTable, Waker};

pub(super) trait Wakeable: Send + Sync + Sized + 'static {
    /// A wake-up that the job's own poll did not make.
    fn wake(job: Cow<'_, Arc<Self>>, may_run_inline: bool);
}

/// A task's reference to its job, which a waker may have taken over.
pub(super) struct PollRef<J> {
    job: ManuallyDrop<Arc<J>>,
    is_taken: bool,
    pub(super) has_yielded: bool,
}

impl<J: Wakeable> PollRef<J> {
    /// Calls `poll`, which must not unwind, with the job's waker.
    ///
    /// # Safety
    /// If `is_kept_alive`, another reference must keep the job alive for as long as the poll is used.
    #[inline]
    pub(super) unsafe fn poll<R>(
        job: Arc<J>,
        is_kept_alive: bool,
        poll: impl FnOnce(&Arc<J>, &mut Context<'_>) -> R,
    ) -> (Self, R) {
        let job = ManuallyDrop::new(job);
        let data = Arc::as_ptr(&job).cast();
        let transferable = if is_kept_alive { data } else { ptr::null() };
        let outer =
            (get_poll_state().polling_job.replace(data), get_poll_state().transferable_ref.replace(transferable));
        // SAFETY: `data` is from an `Arc<J>` that is alive. This waker owns no reference, and is only borrowed.
        let waker = ManuallyDrop::new(unsafe { Waker::new(data, vtable::<J>()) });
        let polled = poll(&job, &mut Context::from_waker(&waker));
        let (has_yielded, is_taken) = (
            get_poll_state().polling_job.replace(outer.0) != data,
            get_poll_state().transferable_ref.replace(outer.1) != transferable,
        );
        (Self { job, is_taken, has_yielded }, polled)
    }

    pub(super) fn job(&self) -> &J {
        &self.job
    }

    /// Ends the poll of a job that has yielded.
    #[inline]
    pub(super) fn into_job(self) -> Arc<J> {
        if self.is_taken { Arc::clone(&self.job) } else { ManuallyDrop::into_inner(self.job) }
    }

    /// Ends the poll of a job that is suspended. The job may already be freed, if a waker took the reference.
    #[inline]
    pub(super) fn release(self) {
        if !self.is_taken {
            drop(ManuallyDrop::into_inner(self.job));
        }
    }
}

#[inline]
pub(super) fn notify<J: Wakeable>(job: Cow<'_, Arc<J>>, may_run_inline: impl FnOnce() -> bool) {
    if get_poll_state().polling_job.get() == Arc::as_ptr(&job).cast() {
        get_poll_state().polling_job.set(ptr::null())
    } else {
        J::wake(job, may_run_inline())
    }
}

/// Never inlined, so that all of a job's wakers have one vtable, and `will_wake` is true for them.
#[inline(never)]
fn vtable<J: Wakeable>() -> &'static RawWakerVTable {
    &const { RawWakerVTable::new(clone::<J>, wake::<J>, wake_by_ref::<J>, release::<J>) }
}

// The four functions below get the data of a waker that `PollRef::poll` made, or of a clone, which owns a reference.

unsafe fn clone<J: Wakeable>(data: *const ()) -> RawWaker {
    if get_poll_state().transferable_ref.get() == data {
        get_poll_state().transferable_ref.set(ptr::null());
    } else {
        // SAFETY: the waker that is being cloned keeps the job alive, or is borrowed from a poll that does.
        unsafe { Arc::increment_strong_count(data.cast::<J>()) };
    }
    RawWaker::new(data, vtable::<J>())
}

unsafe fn wake<J: Wakeable>(data: *const ()) {
    // SAFETY: only a clone can be consumed, and it releases its reference here.
    notify(Cow::Owned(unsafe { Arc::from_raw(data.cast::<J>()) }), || take_direct(data));
}

unsafe fn wake_by_ref<J: Wakeable>(data: *const ()) {
    // SAFETY: the job is alive as in `clone`, and this `Arc` is not dropped.
    let job = ManuallyDrop::new(unsafe { Arc::from_raw(data.cast::<J>()) });
    notify(Cow::Borrowed(&*job), || false);
}

unsafe fn release<J>(data: *const ()) {
    // SAFETY: only a clone is dropped, and it releases its reference here.
    unsafe { Arc::decrement_strong_count(data.cast::<J>()) };
}
