//! How a producer's early termination reaches its collectors.

use super::node::{CANCELLED, Header, current, with_current};
use super::{Job, tree};
use crate::poll::cancellation;
use crate::poll::cancellation::poll_active;
use crate::{Failure, JobError};
use std::panic::resume_unwind;
use std::task::{Context, Poll, ready};

/// Why a channel, a shared flow or a subflow has no more values.
#[derive(Clone, Debug)]
pub enum CloseReason<E> {
    /// The producer has completed.
    Completed,
    /// The producer has returned this error.
    Failed(E),
    /// The producer was stopped before completing, for a reason that is no `E`.
    Aborted(JobError),
}

impl<E> CloseReason<E> {
    /// Ends a collection that has received all values. A collector that is being cancelled sees no completion.
    pub fn poll_result(self, cx: &Context<'_>) -> Poll<Result<(), E>> {
        match self {
            Self::Completed => poll_active(cx).map(Ok),
            Self::Failed(error) => Poll::Ready(Err(error)),
            Self::Aborted(error) => fail_caller(error, cx),
        }
    }
}

impl<E> From<Result<(), E>> for CloseReason<E> {
    fn from(result: Result<(), E>) -> Self {
        result.map_or_else(Self::Failed, |()| Self::Completed)
    }
}

/// The error for the collectors of `producer`, whose `job` has not completed.
pub fn create_abort_error(producer: &str, job: &Job) -> JobError {
    let header = job.node.header();
    let inherited = || header.ancestors().find_map(|job| job.header().error().filter(JobError::has_cause));
    let reason = header.error().filter(JobError::has_cause).or_else(inherited).unwrap_or(JobError::CANCELLED);
    JobError::from_aborted_job(producer, reason, header.origin())
}

/// Unwinds a cancelled job out of a nested executor, which would otherwise wait indefinitely.
pub(super) struct CancellationPayload;

/// Ends the caller's job with `error`, for a future that has no value to return. Outside a job it panics.
#[cold]
pub fn fail_caller<T>(error: JobError, cx: &Context<'_>) -> Poll<T> {
    let Some(caller) = current() else { panic!("{error:#}") };
    if !error.has_cause() || error.is_aborted() && is_being_cancelled(caller.header()) {
        tree::cancel([caller]);
    } else {
        tree::fail(caller, error);
    }
    ready!(poll_active(cx));
    resume_unwind(Box::new(CancellationPayload))
}

/// A cancellation marks one job after another, so it may have stopped the producer and not yet have reached `job`.
fn is_being_cancelled(job: &Header) -> bool {
    job.ancestors().any(|ancestor| ancestor.header().has(CANCELLED)) || job.has(CANCELLED)
}

/// Passes `error` to the failure handler if the calling job is cancelled, since no collector will then receive it.
/// Otherwise returns it.
///
/// # Errors
///
/// `error`, if the job is active.
pub fn report_if_cancelled<E: Failure + Send + 'static>(error: E) -> Result<(), E> {
    if cancellation::is_active() {
        return Err(error);
    }
    report_failure(error);
    Ok(())
}

/// Passes `error` to the failure handler of the calling job, which does not fail.
pub fn report_failure(error: impl Failure + Send + 'static) {
    with_current(|job| job.node_header().report(JobError::from_send_error(error, job.node_header().origin())));
}
