//! Whether the code that this thread is polling has been cancelled, and whether its job owns it.
//!
//! A cancelled source returns `Pending`, and the job then drops it. That needs the `Pending` to reach the job. With a
//! *foreign* waker, which is neither the job's nor that of one of its inner flows, it may not: the future may be shared
//! with another job, or be polled by a nested executor. So a foreign waker is woken, and once that has happened
//! `MAX_FOREIGN_SUSPENSIONS` times in one poll of the job, the code under it runs as it would outside any job.

use super::ready_queue::resolve_waker;
use super::{CANCELLATION_FLAG, get_poll_state};
use crate::util::primitives::atomic::{AtomicU8, Ordering};
use crate::util::scoped_tls::LocalRef;
use std::cell::Cell;
use std::mem::DropGuard;
use std::task::{Context, Poll, Waker};

/// The bit of a job's flags that is set on cancellation.
pub(crate) const CANCELLED: u8 = 1;
/// Combinators such as `FuturesUnordered` poll a few futures that have woken themselves before they return.
const MAX_FOREIGN_SUSPENSIONS: u32 = 32;

/// One poll of the innermost job.
pub(super) struct JobPoll {
    waker_data: *const (),
    foreign_suspension_count: Cell<u32>,
    is_in_stream: Cell<bool>,
}

impl JobPoll {
    fn owns_waker(&self, waker: &Waker) -> bool {
        waker.data() == self.waker_data || resolve_waker(waker, Some(self.waker_data)) == self.waker_data
    }

    #[inline(always)]
    fn has_nested_executor(&self) -> bool {
        self.foreign_suspension_count.get() > MAX_FOREIGN_SUSPENSIONS
    }
}

/// Runs `poll` as code that `flag` cancels. Setting the flag must wake the waker that has `waker_data`.
#[inline]
pub(crate) fn run_cancellable<R>(flag: &AtomicU8, waker_data: *const (), poll: impl FnOnce() -> R) -> R {
    let job_poll = JobPoll { waker_data, foreign_suspension_count: Cell::new(0), is_in_stream: Cell::new(false) };
    get_poll_state()
        .job_poll
        .set_scoped(Some(&job_poll), || LocalRef::new(&CANCELLATION_FLAG).set_scoped(Some(flag), poll))
}

/// Runs `poll` as part of a stream, which another job may poll next.
#[inline]
pub(crate) fn run_in_stream<R>(poll: impl FnOnce() -> R) -> R {
    let replace = |value| get_poll_state().job_poll.with(|job| job.is_some_and(|job| job.is_in_stream.replace(value)));
    let _restore = DropGuard::new(replace(true), |outer| _ = replace(outer));
    poll()
}

/// Whether the calling code is part of a stream that a job polls.
pub fn is_in_stream() -> bool {
    get_poll_state().job_poll.with(|job| job.is_some_and(|job| job.is_in_stream.get()))
}

/// Runs `start` for a future that is polled with `waker`. The jobs that it starts are cancelled with the current job
/// only if that job owns the future. Otherwise they are roots, and only dropping the future cancels them.
#[inline]
pub(crate) fn start_for_owner<R>(waker: &Waker, start: impl FnOnce() -> R) -> R {
    let is_owned =
        get_poll_state().job_poll.with(|job| job.is_some_and(|job| !job.is_in_stream.get() && job.owns_waker(waker)));
    LocalRef::new(&CANCELLATION_FLAG)
        .with(|flag| LocalRef::new(&CANCELLATION_FLAG).set_scoped(flag.filter(|_| is_owned), start))
}

/// Counts a request to return to the job, and returns whether a nested executor keeps polling `waker` instead.
#[cold]
pub(crate) fn record_suspension(waker: &Waker) -> bool {
    get_poll_state().job_poll.with(|job| {
        job.filter(|job| !job.owns_waker(waker)).is_some_and(|job| {
            job.foreign_suspension_count.update(|count| count.saturating_add(1));
            job.has_nested_executor()
        })
    })
}

/// Pending if the job is cancelled. The waker of `cx` is then woken, by the cancellation or by this call.
#[inline(always)]
pub fn poll_active(cx: &Context<'_>) -> Poll<()> {
    if is_active() {
        return Poll::Ready(());
    }
    std::hint::cold_path();
    // No call on the way to `Ready`, or a source's loop could not keep its state in registers.
    let waker = cx.waker();
    if get_poll_state()
        .job_poll
        .with(|job| job.is_some_and(|job| job.has_nested_executor() && job.waker_data != waker.data()))
    {
        return Poll::Ready(());
    }
    suspend_cancelled(waker);
    Poll::Pending
}

#[cold]
fn suspend_cancelled(waker: &Waker) {
    if get_poll_state().job_poll.with(|job| job.is_none_or(|job| job.waker_data != waker.data())) {
        record_suspension(waker);
        waker.wake_by_ref();
    }
}

/// Runs `poll` as code that nothing cancels, and that belongs to no job.
#[inline]
pub(crate) fn run_non_cancellable<R>(poll: impl FnOnce() -> R) -> R {
    LocalRef::new(&CANCELLATION_FLAG).set_scoped(None, poll)
}

#[inline]
pub(crate) fn is_cancellable() -> bool {
    LocalRef::new(&CANCELLATION_FLAG).with(|flag| flag.is_some())
}

/// Whether the calling code may continue: false once its job is cancelled. It is true outside any job and in cleanup.
///
/// This is the check for blocking code. Async code has [`ensure_active`](crate::ensure_active).
///
/// ```
/// use flowline::prelude::*;
///
/// let seen = run_blocking(async {
///     let before = is_active();
///     let _ = scope(async |scope| {
///         scope.cancel();
///         assert!(!is_active());
///     })
///     .await;
///     (before, is_active())
/// });
/// assert_eq!(seen, (true, true));
/// ```
#[doc(alias = "isActive")]
#[inline]
pub fn is_active() -> bool {
    !LocalRef::new(&CANCELLATION_FLAG)
        .with(|flag| flag.is_some_and(|flag| flag.load(Ordering::Relaxed) & CANCELLED != 0))
}
