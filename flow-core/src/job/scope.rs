//! Long-lived scopes, and the handle through which any scope launches jobs.

use super::node::{Header, JOIN_INTEREST, NodeRef, SUPERVISES, current};
use super::output::{CancelOnDrop, CompletableJob, OutputHandler, OutputSlot, always_ok};
use super::span::{InSpan, in_current_span};
use super::task::{ParentKind, Spawned};
use super::{Deferred, Job, Start, events, root_registry, tree};
use crate::dispatchers::local_set;
use crate::instrumentation::JobTransition;
use crate::poll::consumer_path::{has_path_to_inherit, inherit_path};
use crate::{Failure, JobContext, JobError, Outcome, dispatchers};
use std::fmt;
use std::ops::Deref;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A scope that lives as long as this value, such as a screen's. Dropping it cancels its jobs, and does not wait.
///
/// It dereferences to a [`ScopeHandle`], which launches jobs. It is not `Clone`, so that no job can keep its own scope
/// alive; jobs share its [`handle`](Self::handle).
///
/// ```
/// use flowline::prelude::*;
///
/// let scope = Scope::supervisor(dispatchers::default());
/// let job = scope.launch(await_cancellation());
/// drop(scope);
/// run_blocking(job.join());
/// assert!(job.is_cancelled());
/// ```
#[doc(alias = "CoroutineScope", alias = "CompositeDisposable")]
#[must_use = "dropping a scope cancels its jobs"]
pub struct Scope {
    handle: ScopeHandle,
    owner: CancelOnDrop,
}

impl Scope {
    /// A scope whose jobs fail together: one failure cancels it permanently, and goes to the handler.
    ///
    /// If `context` names no dispatcher, its jobs run on [`dispatchers::default`].
    #[track_caller]
    pub fn new(context: impl Into<JobContext>) -> Self {
        Self::with_flags(0, context.into())
    }

    /// A scope whose jobs fail independently. Each failure goes to the handler, and the scope stays active.
    #[track_caller]
    #[doc(alias = "SupervisorJob")]
    pub fn supervisor(context: impl Into<JobContext>) -> Self {
        Self::with_flags(SUPERVISES, context.into())
    }

    #[track_caller]
    fn with_flags(flags: u8, context: JobContext) -> Self {
        let header = Header::new(flags, None, context.with_runtime(), Location::caller());
        let job: NodeRef = Arc::new(CompletableJob { header, slot: OutputSlot::<()>::default() });
        root_registry::add(job.clone());
        events::emit_job_event(job.header(), JobTransition::Created);
        Self { handle: ScopeHandle::of(job.clone()), owner: CancelOnDrop(job) }
    }

    /// A handle that launches jobs in this scope, and does not keep it alive.
    pub fn handle(&self) -> ScopeHandle {
        self.handle.clone()
    }

    /// Lets its jobs run to completion, and then returns the failure that cancelled it, if any. Dropping the future
    /// cancels them.
    pub fn finish(self) -> impl Future<Output = Result<(), JobError>> + Send {
        self.owner.0.header().flags.fetch_or(JOIN_INTEREST, Ordering::AcqRel);
        tree::finish_body(&*self.owner.0);
        async move {
            self.job().join().await;
            self.owner.0.header().observe().map_or(Ok(()), Err)
        }
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.owner.0.header().release_join_interest();
    }
}

impl Deref for Scope {
    type Target = ScopeHandle;

    fn deref(&self) -> &ScopeHandle {
        &self.handle
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scope").field(&self.job()).finish()
    }
}

/// The scope of the calling job: what is launched in it becomes a child of that job, which then waits for it.
///
/// ```
/// use flowline::prelude::*;
///
/// let child = run_blocking(async { current_scope().launch(yield_now()) });
/// assert!(child.is_completed());
/// ```
///
/// # Panics
///
/// Outside any job, and in cleanup. [`scope`](crate::scope) works everywhere.
#[track_caller]
pub fn current_scope() -> ScopeHandle {
    ScopeHandle::of(current().expect("there is no current job here: open one with `scope(async |scope| ..)`"))
}

/// Launches jobs in a scope.
///
/// A job inherits the scope's context, is cancelled with the scope, and keeps the scope from ending. In a scope that is
/// cancelled or has ended, a job starts cancelled and its body never runs.
#[derive(Clone)]
pub struct ScopeHandle {
    job: NodeRef,
    /// What its jobs have in addition to the scope's context.
    context: JobContext,
    start: Start,
}

impl ScopeHandle {
    pub(super) fn of(job: NodeRef) -> Self {
        Self { job, context: JobContext::new(), start: Start::Default }
    }

    /// A handle to the same scope whose jobs also get `context`: another dispatcher, say, or a name.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let name = run_blocking(async {
    ///     let named = current_scope().with(JobContext::new().named("loader"));
    ///     named.spawn(async { JobContext::current().name().map(str::to_owned) }).await
    /// });
    /// assert_eq!(name.unwrap().as_deref(), Some("loader"));
    /// ```
    #[must_use]
    #[doc(alias = "plus")]
    pub fn with(&self, context: impl Into<JobContext>) -> Self {
        Self { job: self.job.clone(), context: context.into().inherit_from(&self.context), start: self.start }
    }

    /// A handle to the same scope whose jobs start as `start` specifies.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// run_blocking(async {
    ///     let answer = current_scope().start(Start::Lazy).spawn(async { 42 });
    ///     assert_eq!(answer.state(), JobState::New);
    ///     assert_eq!(answer.await.unwrap(), 42);
    /// });
    /// ```
    #[must_use]
    pub fn start(&self, start: Start) -> Self {
        Self { start, ..self.clone() }
    }

    /// The scope's own job.
    pub fn job(&self) -> Job {
        Job::new(self.job.clone())
    }

    /// The context that its jobs get.
    #[inline]
    pub fn context(&self) -> JobContext {
        let context = self.context.clone().inherit_from(self.job.header().context()).with_runtime();
        match context.dispatcher().map(|dispatcher| dispatcher.get_replacement()) {
            Some(None) => context,
            replacement => context + replacement.flatten().unwrap_or_else(dispatchers::default),
        }
    }

    /// Whether its jobs are sure to get exactly the context of the scope's own job.
    #[inline]
    fn adds_nothing_to_context(&self) -> bool {
        let shared = self.job.header().context();
        self.context.is_empty()
            && shared.dispatcher().is_some_and(|dispatcher| dispatcher.get_replacement().is_none())
            && !shared.lacks_runtime()
            && !has_path_to_inherit()
    }

    /// Cancels the scope and all its jobs, permanently.
    pub fn cancel(&self) {
        self.job().cancel();
    }

    /// Starts a job. If `body` returns an error or panics, the job fails.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let failed = run_blocking(scope(async |scope| {
    ///     scope.launch(await_cancellation());
    ///     scope.launch(async { Err("no network") });
    /// }));
    /// assert_eq!(failed.unwrap_err().to_string(), "no network");
    /// ```
    #[track_caller]
    #[inline]
    pub fn launch<F>(&self, body: F) -> Job
    where
        F: Future<Output: Outcome<Error: fmt::Debug + Send + Sync + 'static>> + Send + 'static,
    {
        self.wrap(self.create(body, ()))
    }

    /// Starts a job with a result, which fails only if `body` panics.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let scope = Scope::new(dispatchers::default());
    /// let (a, b) = (scope.spawn(async { 6 }), scope.spawn(async { 7 }));
    /// assert_eq!(run_blocking(async { a.await.unwrap() * b.await.unwrap() }), 42);
    /// ```
    #[track_caller]
    #[doc(alias = "async")]
    pub fn spawn<T: Send + 'static>(&self, body: impl Future<Output = T> + Send + 'static) -> Deferred<T> {
        self.try_spawn(always_ok(body))
    }

    /// Starts a job with a result, which fails if `body` returns an error.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::num::ParseIntError;
    ///
    /// let scope = Scope::supervisor(dispatchers::default());
    /// let number = scope.try_spawn(async { "x".parse::<u8>() });
    /// assert!(run_blocking(number).unwrap_err().downcast::<ParseIntError>().is_ok());
    /// ```
    #[track_caller]
    pub fn try_spawn<T, E>(&self, body: impl Future<Output = Result<T, E>> + Send + 'static) -> Deferred<T>
    where
        T: Send + 'static,
        E: Failure + fmt::Debug + Send + Sync + 'static,
    {
        let job = self.create(body, OutputSlot::default());
        Deferred::new(self.wrap(job.clone()), job)
    }

    /// [`launch`](Self::launch) for a body that is not `Send`. It runs on this thread's own dispatcher, whatever
    /// the scope's is, and is cancelled when that ends.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::{cell::Cell, rc::Rc};
    ///
    /// let clicks = Rc::new(Cell::new(0));
    /// let counted = clicks.clone();
    /// run_blocking(async { current_scope().launch_local(async move { counted.set(1) }) });
    /// assert_eq!(clicks.get(), 1);
    /// ```
    ///
    /// # Panics
    ///
    /// On a thread that has no dispatcher of its own, as the one in [`run_blocking`](crate::run_blocking) has.
    #[track_caller]
    pub fn launch_local<F>(&self, body: F) -> Job
    where
        F: Future<Output: Outcome<Error: fmt::Debug + Send + Sync + 'static>> + 'static,
    {
        let job = self
            .with(local_set::get_local_dispatcher(&self.context()))
            .launch(local_set::store_local_future(body, Outcome::into_result));
        local_set::register_job(Job::new(job.node.clone()));
        job
    }

    /// [`spawn`](Self::spawn) for a body that is not `Send`; see [`launch_local`](Self::launch_local).
    #[track_caller]
    pub fn spawn_local<T: Send + 'static>(&self, body: impl Future<Output = T> + 'static) -> Deferred<T> {
        self.try_spawn_local(always_ok(body))
    }

    /// [`try_spawn`](Self::try_spawn) for a body that is not `Send`; see [`launch_local`](Self::launch_local).
    #[track_caller]
    pub fn try_spawn_local<T, E>(&self, body: impl Future<Output = Result<T, E>> + 'static) -> Deferred<T>
    where
        T: Send + 'static,
        E: Failure + fmt::Debug + Send + Sync + 'static,
    {
        let job = self
            .with(local_set::get_local_dispatcher(&self.context()))
            .try_spawn(local_set::store_local_future(body, |result| result));
        local_set::register_job(Job::new(job.node.clone()));
        job
    }

    #[track_caller]
    #[inline]
    fn create<F: Future + Send + 'static, X: OutputHandler<F::Output>>(
        &self,
        body: F,
        output_handler: X,
    ) -> Arc<Spawned<InSpan<F>, X>> {
        let context = if self.adds_nothing_to_context() { JobContext::new() } else { inherit_path(self.context()) };
        Spawned::launch(
            in_current_span(body),
            output_handler,
            self.start,
            ParentKind::ChildOf(&self.job),
            context,
            Location::caller(),
        )
    }

    #[inline]
    fn wrap(&self, job: NodeRef) -> Job {
        if self.start == Start::Lazy { Job::lazy(job) } else { Job::new(job) }
    }
}

impl fmt::Debug for ScopeHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScopeHandle").field(&self.job()).finish()
    }
}
