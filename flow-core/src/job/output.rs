//! Where the output of a job's body goes.

use super::node::{COMPLETE, Header, JOIN_INTEREST, Node, NodeRef};
use super::tree;
use crate::util::spin_lock::SpinLock;
use crate::util::wake::wake;
use crate::{Failure, JobError, Never, Outcome};
use pin_project::pin_project;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// Takes the output `O` of a body.
pub(super) trait OutputHandler<O>: Send + Sync + 'static {
    const HAS_VALUE: bool = false;

    fn take(&self, output: O, job: &Header) -> Result<(), JobError>;

    fn on_end(&self, _job: &Header) {}
}

/// A launched job keeps nothing.
impl<O: Outcome<Error: fmt::Debug + Send + Sync + 'static>> OutputHandler<O> for () {
    #[inline]
    fn take(&self, output: O, job: &Header) -> Result<(), JobError> {
        output.into_result().map_err(|error| JobError::from_error(error, job.origin()))
    }
}

/// A job's value, and the one caller who waits for it.
pub(super) struct OutputSlot<T> {
    pub(super) value: SpinLock<Option<T>>,
    pub(super) caller: JoinWaker,
}

impl<T> Default for OutputSlot<T> {
    fn default() -> Self {
        Self { value: SpinLock::new(None), caller: JoinWaker::default() }
    }
}

impl<T: Send + 'static, E: Failure + fmt::Debug + Send + Sync + 'static> OutputHandler<Result<T, E>> for OutputSlot<T> {
    const HAS_VALUE: bool = true;

    #[inline]
    fn take(&self, output: Result<T, E>, job: &Header) -> Result<(), JobError> {
        *self.value.lock() = Some(output.map_err(|error| JobError::from_error(error, job.origin()))?);
        Ok(())
    }

    fn on_end(&self, job: &Header) {
        // The parent may retain the finished job for a while.
        if !job.has(JOIN_INTEREST) {
            tree::contain_panic(job, || drop(self.take_value()));
        }
        self.caller.wake();
    }
}

impl<T> OutputSlot<T> {
    pub(super) fn take_value(&self) -> Option<T> {
        self.value.lock().take()
    }
}

/// A job that has an [`OutputSlot`].
pub(super) trait HasOutput<T>: Node {
    fn slot(&self) -> &OutputSlot<T>;
}

/// The right to a job's value or failure. Without it, a failure goes to the handler.
pub(super) struct JoinInterest<T> {
    pub(super) job: Arc<dyn HasOutput<T>>,
    /// The value has been taken, so nothing is left to release.
    is_output_taken: bool,
}

impl<T> JoinInterest<T> {
    pub(super) fn new(job: Arc<dyn HasOutput<T>>) -> Self {
        Self { job, is_output_taken: false }
    }

    /// Ready once the job has ended. Only one future at a time can wait in this way.
    #[inline]
    pub(super) fn poll_end(&self, cx: &Context<'_>) -> Poll<()> {
        let has_ended = || self.job.header().has(COMPLETE);
        if !has_ended() {
            self.job.slot().caller.register(cx.waker());
        }
        if has_ended() { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Takes the value of a job that has completed.
    #[inline]
    pub(super) fn take_output(&mut self) -> Option<T> {
        self.is_output_taken = true;
        self.job.slot().take_value()
    }
}

impl<T: 'static> JoinInterest<T> {
    pub(super) fn node(&self) -> NodeRef {
        self.job.clone()
    }
}

impl<T> Drop for JoinInterest<T> {
    fn drop(&mut self) {
        if !self.is_output_taken {
            self.job.slot().caller.forget();
            self.job.header().release_join_interest();
            drop(self.job.slot().take_value());
        }
    }
}

/// The waker of the one future that awaits a job's value, which avoids allocating `JobRelations`.
#[derive(Default)]
pub(super) struct JoinWaker(SpinLock<Option<Waker>>);

impl JoinWaker {
    #[inline]
    pub(super) fn register(&self, waker: &Waker) {
        let mut known = self.0.lock();
        if known.as_ref().is_none_or(|known| !known.will_wake(waker)) {
            let _stale = known.replace(waker.clone());
            drop(known);
        }
    }

    #[inline]
    pub(super) fn wake(&self) {
        let waker = self.0.lock().take();
        wake(waker);
    }

    #[inline]
    pub(super) fn forget(&self) {
        let _waker = self.0.lock().take();
    }
}

/// A future as a body that cannot fail. An `async` block would do, but doubles the future's size.
#[derive(Debug)]
#[pin_project]
pub struct AlwaysOk<F> {
    #[pin]
    body: F,
}

pub(super) fn always_ok<F>(body: F) -> AlwaysOk<F> {
    AlwaysOk { body }
}

impl<F: Future> Future for AlwaysOk<F> {
    type Output = Result<F::Output, Never>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.project().body.poll(cx).map(Ok)
    }
}

/// A job with no body. It completes when it is cancelled, or when its owner completes it.
pub(super) struct CompletableJob<T> {
    pub(super) header: Header,
    pub(super) slot: OutputSlot<T>,
}

impl<T: Send + 'static> Node for CompletableJob<T> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn wake(self: Arc<Self>) {
        tree::finish_body(&*self);
    }

    fn on_end(&self) {
        self.slot.caller.wake();
    }
}

impl<T: Send + 'static> HasOutput<T> for CompletableJob<T> {
    fn slot(&self) -> &OutputSlot<T> {
        &self.slot
    }
}

/// Cancels a job when the last handle that could finish it is dropped.
pub(super) struct CancelOnDrop(pub(super) NodeRef);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        tree::cancel([self.0.clone()]);
    }
}
