//! Scopes whose body the caller polls, so that it can borrow and need not be `Send`.

use super::body::poll_body;
use super::events::InstrumentedWaker;
use super::node::{BODY_DONE, COMPLETE, Header, JOIN_INTEREST, Node, NodeRef, SUPERVISES, Site};
use super::output::{AlwaysOk, JoinWaker, always_ok};
use super::{Job, ScopeHandle, events, register_cleanup, register_concurrent_cleanup, tree};
use crate::cleanup::{CleanupQueue, CleanupScope};
use crate::instrumentation::JobTransition;
use crate::poll::cancellation::start_for_owner;
use crate::poll::consumer_path::inherit_path;
use crate::time::{Delay, Elapsed, Instant, delay_until};
use crate::{Failure, JobContext, JobError, impl_opaque_debug, instrumentation};
use pin_project::{pin_project, pinned_drop};
use std::fmt;
use std::future::poll_fn;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// Runs `body` with a new scope, and waits for it and for every job launched in it.
///
/// If one of those jobs fails, the rest and `body` are cancelled, and the failure is returned once all have ended. A
/// panic resumes in the caller. `body` runs in the caller's task, so it may borrow and need not be `Send`.
///
/// # Cancel safety
///
/// Dropping the future cancels the scope, and the code that dropped it waits for the jobs to end.
///
/// ```
/// use flowline::prelude::*;
///
/// let job = run_blocking(scope(async |scope| scope.launch(yield_now()))).unwrap();
/// assert_eq!(job.state(), JobState::Completed);
/// ```
#[track_caller]
#[doc(alias = "coroutineScope")]
pub fn scope<T, Fut: Future<Output = T>>(
    body: impl FnOnce(ScopeHandle) -> Fut,
) -> ScopeFuture<impl FnOnce(ScopeHandle) -> AlwaysOk<Fut>, AlwaysOk<Fut>, T> {
    try_scope(|scope| always_ok(body(scope)))
}

/// [`scope`] for a body that can fail, which also cancels the scope's jobs.
///
/// ```
/// use flowline::prelude::*;
///
/// let failed = run_blocking(try_scope(async |scope| {
///     scope.launch(await_cancellation());
///     "x".parse::<u8>()
/// }));
/// assert_eq!(failed.unwrap_err().to_string(), "invalid digit found in string");
/// ```
#[track_caller]
pub fn try_scope<T, E, F, Fut>(body: F) -> ScopeFuture<F, Fut, T>
where
    F: FnOnce(ScopeHandle) -> Fut,
    Fut: Future<Output = Result<T, E>>,
{
    ScopeFuture::new(body, 0, JobContext::new(), Location::caller())
}

/// [`scope`] whose jobs fail independently: the failure of one goes to the handler, or to the code that awaits its
/// result.
///
/// ```
/// use flowline::prelude::*;
///
/// let results = run_blocking(supervisor_scope(async |scope| {
///     let [good, bad] = ["1", "x"].map(|text| scope.try_spawn(async { text.parse::<u8>() }));
///     (bad.await.ok(), good.await.ok())
/// }));
/// assert_eq!(results.unwrap(), (None, Some(1)));
/// ```
#[track_caller]
#[doc(alias = "supervisorScope")]
pub fn supervisor_scope<T, Fut: Future<Output = T>>(
    body: impl FnOnce(ScopeHandle) -> Fut,
) -> ScopeFuture<impl FnOnce(ScopeHandle) -> AlwaysOk<Fut>, AlwaysOk<Fut>, T> {
    try_supervisor_scope(|scope| always_ok(body(scope)))
}

/// [`supervisor_scope`] for a body that can fail, which cancels the scope's jobs.
#[track_caller]
pub fn try_supervisor_scope<T, E, F, Fut>(body: F) -> ScopeFuture<F, Fut, T>
where
    F: FnOnce(ScopeHandle) -> Fut,
    Fut: Future<Output = Result<T, E>>,
{
    ScopeFuture::new(body, SUPERVISES, JobContext::new(), Location::caller())
}

struct InlineScopeJob {
    header: Header,
    caller: JoinWaker,
}

impl Node for InlineScopeJob {
    fn header(&self) -> &Header {
        &self.header
    }

    fn wake(self: Arc<Self>) {
        self.caller.wake();
    }

    fn on_end(&self) {
        self.caller.wake();
    }

    fn is_polled_root(&self) -> bool {
        self.header.parent_relations.is_none()
    }
}

/// The future that [`scope`] and its variants return.
#[must_use = "futures do nothing unless awaited"]
#[pin_project(PinnedDrop)]
pub struct ScopeFuture<F, Fut, T> {
    /// `F` creates the body, unless that is given.
    setup: Option<(Option<F>, u8, JobContext, Site)>,
    job: Option<Arc<InlineScopeJob>>,
    #[pin]
    body: CleanupScope<Fut>,
    value: Option<T>,
    instrumented_waker: Option<Arc<InstrumentedWaker>>,
}

#[pinned_drop]
impl<F, Fut, T> PinnedDrop for ScopeFuture<F, Fut, T> {
    fn drop(self: Pin<&mut Self>) {
        let mut this = self.project();
        let Some(job) = this.job.take() else { return };
        let is_cleaning_up = this.body.get().is_none();
        abandon_scope(job, is_cleaning_up, &mut || this.body.set(CleanupScope::stopped()));
    }
}

/// Cancels a scope whose future is dropped, and leaves the wait for its end to the owner. It is not generic, so that it
/// is compiled once.
fn abandon_scope(job: Arc<InlineScopeJob>, is_cleaning_up: bool, drop_body: &mut dyn FnMut()) {
    job.caller.forget();
    tree::cancel([job.clone() as _]);
    job.header.release_join_interest();
    let mut cleanups = CleanupQueue::default();
    // A panic must not keep the job from ending, or its children would never be awaited.
    cleanups.capture_cleanups(|| tree::contain_panic(&job.header, || job.header.context().enter(drop_body)));
    let rest = async move {
        let mut cleanups = CleanupScope::new(cleanups);
        poll_fn(|cx| poll_body(&job, Pin::new(&mut cleanups), cx, true, Ok)).await;
        tree::finish_body(&*job);
        Job::new(job).join().await;
    };
    if is_cleaning_up { register_concurrent_cleanup(rest) } else { register_cleanup(rest) }
}

impl<F, Fut, T> ScopeFuture<F, Fut, T> {
    pub(super) fn new(body: F, flags: u8, context: JobContext, site: Site) -> Self {
        Self {
            setup: Some((Some(body), flags, context, site)),
            job: None,
            body: CleanupScope::stopped(),
            value: None,
            instrumented_waker: None,
        }
    }

    /// A scope around a body that needs no handle.
    pub(crate) fn from_body(body: Fut, site: Site) -> Self {
        Self {
            setup: Some((None, 0, JobContext::new(), site)),
            job: None,
            body: CleanupScope::new(body),
            value: None,
            instrumented_waker: None,
        }
    }

    /// Cancels the scope after `limit`, and then returns [`Elapsed`] once all in it has ended.
    ///
    /// A scope that has failed and is still cleaning up at that time returns its failure. Under
    /// [`with_timeout`](crate::with_timeout), which drops it, that failure would go to the handler.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::time::Duration;
    ///
    /// let waiting = scope(async |scope| scope.launch(await_cancellation()));
    /// assert!(flowline::test::run_test(waiting.timeout(Duration::from_secs(1))).is_err());
    /// ```
    pub fn timeout(self, limit: Duration) -> ScopeTimeout<F, Fut, T> {
        ScopeTimeout { scope: self, limit, timer: None, has_elapsed: false }
    }
}

impl<T, E, F, Fut> Future for ScopeFuture<F, Fut, T>
where
    F: FnOnce(ScopeHandle) -> Fut,
    Fut: Future<Output = Result<T, E>>,
    E: Failure + fmt::Debug + Send + Sync + 'static,
{
    type Output = Result<T, JobError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.as_mut().project();
        if let Some((body, flags, context, site)) = this.setup.take() {
            let job = this.job.insert(start_for_owner(cx.waker(), || {
                let header = Header::scoped(flags | JOIN_INTEREST, inherit_path(context.inherit_from_current()), site);
                let job = Arc::new(InlineScopeJob { header, caller: JoinWaker::default() });
                tree::attach_scoped(&job);
                job
            }));
            if !job.is_polled_root() {
                events::emit_job_event(&job.header, JobTransition::Created);
            }
            if let Some(body) = body {
                this.body.as_mut().restart(body(ScopeHandle::of(job.clone())));
            }
        }
        match this.job.as_ref().filter(|job| instrumentation::is_observer_enabled() && job.is_polled_root()).cloned() {
            Some(root) => {
                let root: NodeRef = root;
                let instrumented_waker = InstrumentedWaker::get_or_create(this.instrumented_waker, &root, cx.waker());
                events::poll_root(root, instrumented_waker, |cx| self.poll_started(cx))
            }
            None => self.poll_started(cx),
        }
    }
}

impl<T, E, F, Fut> ScopeFuture<F, Fut, T>
where
    Fut: Future<Output = Result<T, E>>,
    E: Failure + fmt::Debug + Send + Sync + 'static,
{
    fn poll_started(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, JobError>> {
        let this = self.project();
        let job = this.job.as_ref().expect("a scope was polled after it completed");
        job.caller.register(cx.waker());
        if !job.header.has(BODY_DONE) {
            ready!(poll_body(job, this.body, cx, false, |output| {
                *this.value = Some(output.map_err(|error| JobError::from_error(error, job.header.origin()))?);
                Ok(())
            }));
            // If this ends the job, the caller detects that below and needs no wake-up.
            job.caller.forget();
            tree::finish_body(&**job);
            job.caller.register(cx.waker());
        }
        if !job.header.has(COMPLETE) {
            return Poll::Pending;
        }
        let error = job.header.observe();
        *this.job = None;
        Poll::Ready(match error {
            Some(error) => Err(error.resume_panic()),
            None => Ok(this.value.take().expect("a body that is not cancelled returns")),
        })
    }
}

impl_opaque_debug!(ScopeFuture<F, Fut, T>);

/// The future that [`ScopeFuture::timeout`] returns.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
#[pin_project]
pub struct ScopeTimeout<F, Fut, T> {
    #[pin]
    scope: ScopeFuture<F, Fut, T>,
    limit: Duration,
    timer: Option<Delay>,
    has_elapsed: bool,
}

impl<F, Fut, T> Future for ScopeTimeout<F, Fut, T>
where
    ScopeFuture<F, Fut, T>: Future<Output = Result<T, JobError>>,
{
    type Output = Result<Result<T, JobError>, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let timer = this.timer.get_or_insert_with(|| delay_until(Instant::now() + *this.limit));
        if let Poll::Ready(result) = this.scope.as_mut().poll(cx) {
            let is_ours = *this.has_elapsed && result.as_ref().is_err_and(|error| !error.has_cause());
            return Poll::Ready(if is_ours { Err(Elapsed) } else { Ok(result) });
        }
        if !*this.has_elapsed && Pin::new(timer).poll(cx).is_ready() {
            *this.has_elapsed = true;
            tree::cancel(this.scope.job.clone().map(|job| job as _));
        }
        Poll::Pending
    }
}
