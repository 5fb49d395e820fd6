//! One poll of a job.
//!
//! Safe code can move the work out of a task, which has a destructor, only from an `Option`. An `Option<Task>` then no
//! longer fits in two registers, and copying it through memory was a fifth of the cost of a yield.
#![allow(unsafe_code)]

use crate::impl_opaque_debug;
use crate::instrumentation::enabled;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// The work behind a [`Task`].
pub(crate) trait Runnable: Send + Sync {
    /// Polls the job once, and returns a task for the next poll if it has yielded. Never unwinds.
    fn run(self: Arc<Self>) -> Option<Task>;

    /// Like `run`, while something observes jobs.
    fn run_observed(self: Arc<Self>) -> Option<Task> {
        self.run()
    }

    /// Dispatches it again.
    fn resubmit(self: Arc<Self>);

    /// Called instead of `run` when the task is refused. The caller may hold a lock, so user code must not run here.
    fn refuse(self: Arc<Self>, reason: &str);
}

/// One poll of a job, for a [`Dispatcher`](super::Dispatcher) to run. Dropping it is a [refusal](Self::refuse).
#[doc(alias = "Runnable")]
#[must_use = "dropping a task cancels its job"]
pub struct Task(ManuallyDrop<Arc<dyn Runnable>>);

impl Task {
    #[inline]
    pub(crate) fn new(work: Arc<dyn Runnable>) -> Self {
        Self(ManuallyDrop::new(work))
    }

    #[inline]
    fn into_runnable(self) -> Arc<dyn Runnable> {
        let mut task = ManuallyDrop::new(self);
        // SAFETY: the task is not used again, and its destructor does not run.
        unsafe { ManuallyDrop::take(&mut task.0) }
    }

    /// Runs the job until it next waits. A panic in the job is the job's failure, and does not unwind from here.
    pub fn run(self) {
        if let Some(yielded) = self.run_once() {
            yielded.into_runnable().resubmit();
        }
    }

    /// Like [`run`](Self::run), but returns a task that has yielded, which saves its dispatcher a dispatch.
    #[inline]
    pub(crate) fn run_once(self) -> Option<Task> {
        let work = self.into_runnable();
        if enabled::is_observer_enabled() { work.run_observed() } else { work.run() }
    }

    /// The [`data`](std::task::Waker::data) of its job's waker.
    #[inline]
    pub(crate) fn waker_data(&self) -> *const () {
        Arc::as_ptr(&self.0).cast()
    }

    /// Cancels the job, with `reason` as the cause. Its body is not polled again, and is dropped and cleaned up
    /// on [`dispatchers::io`](crate::dispatchers::io).
    pub fn refuse(self, reason: &str) {
        self.into_runnable().refuse(reason);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // SAFETY: the task is not used again.
        unsafe { ManuallyDrop::take(&mut self.0) }.refuse("it dropped the task");
    }
}

impl_opaque_debug!(Task);
