//! The job that a blocked thread runs.

use super::output::always_ok;
use super::{ScopeFuture, ScopeHandle};
use crate::dispatchers::EventLoop;
use crate::dispatchers::local_set::LocalSet;
use crate::poll::{budget, cancellation};
use crate::{DispatcherRef, JobContext, dispatchers};
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::pin::{Pin, pin};

/// Blocks this thread to run `future` as a job, and returns its value. This is the entry point from `main` or a test.
///
/// The thread is the job's dispatcher, and that of the jobs launched in its [scope](crate::current_scope), which it
/// waits for. Under another executor there is no need for it: await flows and scopes there directly.
///
/// ```
/// use flowline::prelude::*;
///
/// assert_eq!(run_blocking(flow_of([1, 2]).to_vec()), [1, 2]);
/// ```
///
/// # Panics
///
/// If `future` panics, if a job in its scope fails, or if its job is cancelled. Always in a browser, whose thread
/// must not block.
#[track_caller]
#[doc(alias = "runBlocking", alias = "block_on")]
pub fn run_blocking<T>(future: impl IntoFuture<Output = T>) -> T {
    let event_loop = EventLoop::new();
    let body = Box::pin(future.into_future());
    run_root(event_loop.dispatcher(), None, Location::caller(), body, &mut |root| event_loop.block_on(root))
}

/// Its type is erased, so that a crate compiles [`run_root`] once for each output type and not for each call.
pub type RootBody<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// Runs `future` as a root job of `dispatcher`, which `block_on` runs on this thread until a future is ready.
pub fn run_root<T>(
    dispatcher: DispatcherRef,
    immediate: Option<DispatcherRef>,
    site: &'static Location<'static>,
    future: RootBody<'_, T>,
    block_on: &mut dyn FnMut(Pin<&mut dyn Future<Output = ()>>),
) -> T {
    let context = JobContext::from(dispatcher.clone());
    let mut root = pin!(ScopeFuture::new(|_: ScopeHandle| always_ok(future), 0, context, site));
    let mut result = None;
    let poll_root = poll_fn(|cx| {
        // A panic waits until the local jobs have ended.
        let poll = || budget::run_with_new_budget(|| cancellation::run_non_cancellable(|| root.as_mut().poll(cx)));
        let polled = catch_unwind(AssertUnwindSafe(poll));
        polled.map_or_else(|panic| Err(panic).into(), |polled| polled.map(Ok)).map(|end| result = Some(end))
    });
    let local_set = LocalSet::new(dispatcher, immediate);
    dispatchers::outside_tokio_budget(|| {
        block_on(pin!(poll_root));
        while let left @ [_, ..] = &local_set.cancel_jobs()[..] {
            left.iter().for_each(|job| block_on(job.join().as_mut()));
        }
    });
    match result.expect("`block_on` returns when its future is ready") {
        Ok(Ok(value)) => value,
        Ok(Err(error)) => panic!("the root job ended without a value: {error:#}"),
        Err(panic) => resume_unwind(panic),
    }
}

/// Runs `poll` as another executor would: in no job and no context, whatever the caller's are.
#[inline]
pub fn run_outside_job<R>(poll: impl FnOnce() -> R) -> R {
    JobContext::new().enter(|| budget::run_with_new_budget(|| cancellation::run_non_cancellable(poll)))
}
