//! The hooks through which a test in virtual time observes the jobs of its thread.

use super::Job;
use crate::JobError;
use crate::instrumentation::{ObserverRegistry, time_jobs};
use crate::overrides::{Overrides, add_attachment, get_attachment};
use crate::time::ClockRef;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// The job events that a test receives.
pub trait TestHooks {
    /// A job has been given to a dispatcher.
    fn on_launch(&self, job: Job);

    /// A job has failed, nothing has observed that, and it has no handler.
    fn on_failure(&self, error: JobError);
}

thread_local! {
    /// Waits for `notify_end`, which takes the allocation with it. So this has no destructor, and is quick to read.
    static RETAINED: Cell<Option<ManuallyDrop<Box<dyn Send>>>> = const { Cell::new(None) };
}

/// Runs `test` under `overrides`, and notifies `hooks` of its jobs. What it observes is only what happens on this
/// thread, by the virtual clock, and its jobs are timed.
pub fn run_in_test_environment<R>(overrides: Overrides, hooks: Arc<dyn TestHooks>, test: impl FnOnce() -> R) -> R {
    overrides.enter(|| {
        add_attachment(hooks);
        add_attachment(ObserverRegistry::new(ClockRef::current()));
        let _timing = time_jobs();
        test()
    })
}

#[inline]
fn get_hooks() -> Option<Arc<dyn TestHooks>> {
    get_attachment()
}

/// Notifies the test that this thread runs, if any, of a new job.
#[inline]
pub(super) fn notify_launch(job: impl FnOnce() -> Job) {
    if let Some(hooks) = get_hooks() {
        hooks.on_launch(job());
    }
}

/// For a completion handler: keeps `guard` until the job that this thread is ending has woken all that wait for it.
pub fn retain_until_completion(guard: impl Send + 'static) {
    let earlier = RETAINED.take().map(ManuallyDrop::into_inner);
    RETAINED.set(Some(ManuallyDrop::new(Box::new((earlier, guard)))));
}

/// The body of a launched job has completed, and all tasks that wait for it or for its parents have been woken.
#[inline]
pub(super) fn notify_end() {
    drop(RETAINED.take().map(ManuallyDrop::into_inner));
}

/// Passes a failure that has no handler to the test that this thread runs. False if there is none.
pub(super) fn notify_failure(error: &JobError) -> bool {
    get_hooks().map(|hooks| hooks.on_failure(error.clone())).is_some()
}
