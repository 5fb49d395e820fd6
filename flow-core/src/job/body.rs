//! One poll of a job's body, for spawned jobs and open scopes alike.

use super::abort::CancellationPayload;
use super::node::{CANCELLED, Node, as_current};
use super::tree;
use crate::JobError;
use crate::cleanup::CleanupScope;
use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// Polls `body` as the body of `job`, or drops it if that is cancelled. Ready once its cleanup has completed too.
///
/// `finish` gets its output. `must_start` polls it once even if it is cancelled. Panics become the job's failure.
#[inline(always)]
pub(super) fn poll_body<N: Node + 'static, F: Future>(
    job: &Arc<N>,
    mut body: Pin<&mut CleanupScope<F>>,
    cx: &mut Context<'_>,
    mut must_start: bool,
    mut finish: impl FnMut(F::Output) -> Result<(), JobError>,
) -> Poll<()> {
    let context = job.header().context();
    if !context.needs_installation() {
        return context.run_as_current(|| poll_in_context(job, body, cx, must_start, &mut finish));
    }
    let poll: &mut dyn FnMut() -> Poll<()> =
        &mut || poll_in_context(job, body.as_mut(), cx, mem::take(&mut must_start), &mut finish);
    catch_unwind(AssertUnwindSafe(|| context.enter(&mut *poll))).unwrap_or_else(|panic| {
        // A thread element has panicked, so the body is cleaned up without it.
        fail_by_panic(job, panic);
        poll()
    })
}

#[inline(never)]
fn poll_in_context<N: Node + 'static, F: Future>(
    job: &Arc<N>,
    mut body: Pin<&mut CleanupScope<F>>,
    cx: &mut Context<'_>,
    mut must_start: bool,
    finish: &mut impl FnMut(F::Output) -> Result<(), JobError>,
) -> Poll<()> {
    let (header, waker_data) = (job.header(), cx.waker().data());
    let mut step = || {
        if body.get().is_some() && (mem::take(&mut must_start) || !header.has(CANCELLED)) {
            match body.as_mut().poll_in_scope(cx, |body, cx| body.poll(cx).map(&mut *finish)) {
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(error)) => tree::fail(job.clone(), error),
                Poll::Pending => return Poll::Pending,
            }
        }
        body.as_mut().poll_stop(cx)
    };
    // Each panic ends the body or one piece of its cleanup, so this loop ends.
    loop {
        match catch_unwind(AssertUnwindSafe(|| as_current(job, waker_data, &mut step))) {
            Ok(polled) => return polled,
            Err(panic) => fail_by_panic(job, panic),
        }
    }
}

#[cold]
fn fail_by_panic<N: Node + 'static>(job: &Arc<N>, panic: Box<dyn Any + Send>) {
    if !panic.is::<CancellationPayload>() {
        tree::fail(job.clone(), JobError::from_panic(panic, job.header().origin()));
    }
}
