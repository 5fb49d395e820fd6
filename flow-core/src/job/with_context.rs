//! Running part of a job in another context.

use super::node::{COMPLETE, Site};
use super::output::{JoinInterest, OutputSlot, always_ok};
use super::span::in_current_span;
use super::task::{ParentKind, Spawned};
use super::{Job, ScopeFuture, ScopeHandle, Start, fail_caller, register_concurrent_cleanup};
use crate::poll::cancellation::start_for_owner;
use crate::poll::consumer_path;
use crate::{DispatcherRef, JobContext, JobError, dispatchers, impl_opaque_debug};
use std::fmt;
use std::future::poll_fn;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

/// Runs `body` with `context` overriding the caller's, usually on another dispatcher, and returns its value.
///
/// If the dispatcher stays the same, `body` is polled inline, with no dispatch. A panic resumes in the caller. If the
/// dispatcher refuses the work, the caller's job is cancelled with that cause; outside a job, that is a panic.
///
/// # Cancel safety
///
/// Dropping the future cancels `body`, and the code that dropped it waits for `body` to end.
///
/// ```
/// use flowline::prelude::*;
///
/// let caller = std::thread::current().id();
/// let worker = run_blocking(with_context(dispatchers::io(), async { std::thread::current().id() }));
/// assert_ne!(worker, caller);
/// ```
#[track_caller]
#[doc(alias = "withContext")]
pub fn with_context<T, F>(context: impl Into<JobContext>, body: F) -> WithContext<F, T>
where
    F: Future<Output = T> + Send + 'static, // Clone an `Arc` of what it borrows, and write `async move`.
    T: Send + 'static,
{
    WithContext(ContextState::Unstarted(Some((context.into(), body, Location::caller()))))
}

/// The future that [`with_context`] returns.
#[must_use = "futures do nothing unless awaited"]
pub struct WithContext<F, T: 'static>(ContextState<F, T>);

enum ContextState<F, T: 'static> {
    Unstarted(Option<(JobContext, F, Site)>),
    /// Polled by the caller, on the dispatcher that the context names, if any.
    Inline(Option<InlineBody<T>>, Option<DispatcherRef>, Site),
    Dispatched(ScopedJobHandle<T>),
    Failed(JobError),
}

/// Boxed, so that the future is not twice the size of its body.
type InlineBody<T> = Pin<Box<dyn Future<Output = Result<T, JobError>> + Send>>;

impl<F, T> Unpin for WithContext<F, T> {}

impl<F: Future<Output = T> + Send + 'static, T: Send + 'static> Future for WithContext<F, T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let state = &mut self.get_mut().0;
        loop {
            *state = match state {
                ContextState::Unstarted(unstarted) => {
                    let (context, body, site) = unstarted.take().expect("the body is present until it starts");
                    if context.dispatcher().is_none_or(is_current) {
                        let dispatcher = context.dispatcher().cloned();
                        let scope = ScopeFuture::new(|_: ScopeHandle| always_ok(body), 0, context, site);
                        ContextState::Inline(Some(Box::pin(scope)), dispatcher, site)
                    } else {
                        ContextState::Dispatched(ScopedJobHandle::start_at(context, body, site, cx.waker()))
                    }
                }
                // A job on another dispatcher has taken this future over.
                ContextState::Inline(scope, Some(dispatcher), site) if !is_current(dispatcher) => {
                    let scope = scope.take().expect("the scope is present until it moves to a job");
                    let body = async {
                        match scope.await {
                            Ok(value) => value,
                            Err(error) => poll_fn(|cx| fail_caller(error.clone(), cx)).await,
                        }
                    };
                    ContextState::Dispatched(ScopedJobHandle::start_at(
                        dispatcher.clone().into(),
                        body,
                        site,
                        cx.waker(),
                    ))
                }
                ContextState::Inline(scope, ..) => {
                    match ready!(
                        scope.as_mut().expect("the scope is present until it moves to a job").as_mut().poll(cx)
                    ) {
                        Ok(value) => return Poll::Ready(value),
                        Err(error) => ContextState::Failed(error),
                    }
                }
                ContextState::Dispatched(job) => return Pin::new(job).poll(cx),
                ContextState::Failed(error) => return fail_caller(error.clone(), cx),
            };
        }
    }
}

fn is_current(dispatcher: &DispatcherRef) -> bool {
    JobContext::with_current(|current| current.and_then(JobContext::dispatcher) == Some(dispatcher))
}

impl_opaque_debug!(WithContext<F, T>);

/// Runs `poll` with exactly `context`, and no job of its own.
#[inline]
pub fn run_in_context<R>(context: &JobContext, poll: impl FnOnce() -> R) -> R {
    context.enter(poll)
}

/// A running job that is cancelled with the one that owns it, and a future of its value, as in [`with_context`].
pub struct ScopedJobHandle<T: 'static> {
    join_interest: JoinInterest<T>,
    /// The code that drops this waits for the job to terminate.
    is_awaited: bool,
}

impl<T: Send + 'static> ScopedJobHandle<T> {
    /// Starts `body` with `context` overriding the caller's, for a future that is being polled with `waker`.
    pub fn start_at(
        context: JobContext,
        body: impl Future<Output = T> + Send + 'static,
        site: &'static Location<'static>,
        waker: &Waker,
    ) -> Self {
        let context = consumer_path::inherit_path(context.inherit_from_current()).or_dispatcher(dispatchers::default);
        dispatchers::assert_not_blocked(&context);
        let body = in_current_span(always_ok(body));
        let job = start_for_owner(waker, || {
            Spawned::launch(body, OutputSlot::default(), Start::Default, ParentKind::ScopedJobHandle, context, site)
        });
        Self { join_interest: JoinInterest::new(job), is_awaited: true }
    }

    /// Makes a drop cancel the job without waiting for it.
    pub(crate) fn detach_on_drop(mut self) -> Self {
        self.is_awaited = false;
        self
    }

    /// The job.
    pub fn job(&self) -> Job {
        Job::new(self.join_interest.node())
    }
}

impl<T> Future for ScopedJobHandle<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        ready!(self.join_interest.poll_end(cx));
        match self.join_interest.job.header().observe() {
            Some(error) => fail_caller(error.resume_panic(), cx),
            None => {
                Poll::Ready(self.get_mut().join_interest.take_output().expect("a future was polled after it completed"))
            }
        }
    }
}

impl<T> Drop for ScopedJobHandle<T> {
    #[inline]
    fn drop(&mut self) {
        if !self.join_interest.job.header().has(COMPLETE) {
            self.join_interest.job.slot().caller.forget();
            let end = Job::new(self.join_interest.node()).cancel_and_join();
            if self.is_awaited {
                register_concurrent_cleanup(end);
            }
        }
        // The job has failed only because a producer that it collected has stopped. Nothing needs its values now.
        if self.join_interest.job.header().error().is_some_and(|error| error.is_aborted()) {
            self.join_interest.job.header().observe();
        }
    }
}

impl<T> fmt::Debug for ScopedJobHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scoped").finish_non_exhaustive()
    }
}
