//! Jobs with a result.

use super::node::{HAS_RELATIONS, Header, JOIN_INTEREST, NEW};
use super::output::{CancelOnDrop, CompletableJob, HasOutput, JoinInterest, OutputSlot};
use super::{Job, Join, tree};
use crate::poll::ready_queue::ReadyQueue;
use crate::{Failure, JobContext, JobError, impl_opaque_debug};
use std::fmt;
use std::ops::Deref;
use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

/// A job with a result, as [`spawn`](crate::ScopeHandle::spawn) returns. It dereferences to its [`Job`].
///
/// Awaiting it starts a lazy job, waits for it to terminate, and returns the value or a [`JobError`]. Another job's
/// cancellation is an ordinary error to the caller. If `T` is `Clone`, each clone of the handle gets the result.
///
/// Dropping it does not stop the job. A failure that no parent takes and no await returns goes to the handler.
#[must_use = "await it for the result, or use `launch` for a job that has none"]
pub struct Deferred<T> {
    join: Join,
    shared: Arc<Shared<T>>,
}

struct Shared<T> {
    join_interest: JoinInterest<T>,
    /// Set once the handle has been cloned: until then the value can be moved out.
    clone_value: OnceLock<fn(&T) -> T>,
}

impl<T> Deferred<T> {
    pub(super) fn new(job: Job, producer: Arc<dyn HasOutput<T>>) -> Self {
        Self {
            join: job.join(),
            shared: Arc::new(Shared { join_interest: JoinInterest::new(producer), clone_value: OnceLock::new() }),
        }
    }

    /// The result, if the job has ended.
    #[doc(alias = "getCompleted")]
    pub fn completed(&self) -> Option<Result<T, JobError>>
    where
        T: Clone,
    {
        self.shared.clone_value.get_or_init(|| T::clone);
        self.is_completed().then(|| self.result())
    }

    fn result(&self) -> Result<T, JobError> {
        let Shared { join_interest: JoinInterest { job, .. }, clone_value } = &*self.shared;
        job.header().observe().map_or(Ok(()), Err)?;
        let mut value = job.slot().value.lock();
        let value = match clone_value.get() {
            Some(clone_value) => value.as_ref().map(clone_value),
            None => value.take(),
        };
        Ok(value.expect("a `Deferred` was awaited twice: await a clone of it instead"))
    }
}

impl<T> Future for Deferred<T> {
    type Output = Result<T, JobError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // The only handle waits in the job's slot, which allocates nothing, unless others may be waiting before it.
        let ended = if self.shared.clone_value.get().is_none() && !self.node.header().has(HAS_RELATIONS | NEW) {
            self.shared.join_interest.poll_end(cx)
        } else {
            Pin::new(&mut self.join).poll(cx)
        };
        ended.map(|()| self.result())
    }
}

impl<T: Clone> Clone for Deferred<T> {
    fn clone(&self) -> Self {
        self.shared.clone_value.get_or_init(|| T::clone);
        Self { join: self.join.job.join(), shared: self.shared.clone() }
    }
}

impl<T> Deref for Deferred<T> {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.join.job
    }
}

impl<T> fmt::Debug for Deferred<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Deferred").field(&self.join.job).finish()
    }
}

/// Awaits all of `jobs`, and returns their values in the same order, or the first error as soon as there is one.
///
/// Neither an error nor dropping the future cancels the others: their scope does that.
///
/// ```
/// use flowline::prelude::*;
///
/// let squares = run_blocking(async { await_all((1..=3).map(|n| current_scope().spawn(async move { n * n }))).await });
/// assert_eq!(squares.unwrap(), [1, 4, 9]);
/// ```
#[doc(alias = "awaitAll", alias = "joinAll")]
pub fn await_all<T>(jobs: impl IntoIterator<Item = Deferred<T>>) -> AwaitAll<T> {
    let mut ready_queue = ReadyQueue::default();
    let jobs = Vec::from_iter(jobs);
    ready_queue.add_ready_indices(jobs.len());
    AwaitAll { values: jobs.iter().map(|_| None).collect(), pending_count: jobs.len(), jobs, ready_queue }
}

/// The future that [`await_all`] returns.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct AwaitAll<T> {
    jobs: Vec<Deferred<T>>,
    values: Vec<Option<T>>,
    pending_count: usize,
    ready_queue: ReadyQueue,
}

impl<T> Unpin for AwaitAll<T> {}

impl<T> Future for AwaitAll<T> {
    type Output = Result<Vec<T>, JobError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { jobs, values, pending_count, ready_queue } = self.get_mut();
        ready_queue.refresh(cx.waker());
        while let Some(index) = ready_queue.pop() {
            if values[index].is_none()
                && let Poll::Ready(value) = ready_queue.poll(index, |cx| Pin::new(&mut jobs[index]).poll(cx))?
            {
                values[index] = Some(value);
                *pending_count -= 1;
            }
        }
        if *pending_count == 0 { Poll::Ready(Ok(values.drain(..).flatten().collect())) } else { Poll::Pending }
    }
}

/// A [`Deferred`] with no body, and the [`Completer`] that sets its result.
///
/// ```
/// use flowline::prelude::*;
///
/// let (completer, answer) = completable();
/// std::thread::spawn(move || completer.complete(42));
/// assert_eq!(run_blocking(answer).unwrap(), 42);
/// ```
#[track_caller]
#[doc(alias = "CompletableDeferred", alias = "CompletableJob", alias = "AsyncSubject")]
pub fn completable<T: Send + 'static>() -> (Completer<T>, Deferred<T>) {
    let header = Header::new(JOIN_INTEREST, None, JobContext::current(), Location::caller());
    let job = Arc::new(CompletableJob { header, slot: OutputSlot::default() });
    let state =
        CompleterState { job: job.clone(), is_completed: AtomicBool::new(false), _cancel: CancelOnDrop(job.clone()) };
    (Completer(Arc::new(state)), Deferred::new(Job::new(job.clone()), job))
}

/// Ends the `Deferred` from [`completable`]. The first call wins. Dropping the last clone without one cancels it.
pub struct Completer<T>(Arc<CompleterState<T>>);

struct CompleterState<T> {
    job: Arc<CompletableJob<T>>,
    is_completed: AtomicBool,
    _cancel: CancelOnDrop,
}

impl<T: Send + 'static> Completer<T> {
    /// Completes the job with `value`. False, with the value dropped, if it already has a result or is cancelled.
    pub fn complete(&self, value: T) -> bool {
        let job = &self.0.job;
        if self.0.is_completed.swap(true, Ordering::AcqRel) {
            return false;
        }
        *job.slot.value.lock() = Some(value);
        tree::finish_body(&**job);
        job.header.error().is_none()
    }

    /// Fails the job. False, with the error dropped, if it already has a result or is cancelled.
    #[doc(alias = "completeExceptionally")]
    pub fn fail(&self, error: impl Failure + fmt::Debug + Send + Sync + 'static) -> bool {
        let job = &self.0.job;
        let is_first = !self.0.is_completed.swap(true, Ordering::AcqRel) && job.header.error().is_none();
        if is_first {
            tree::fail(job.clone(), JobError::from_error(error, job.header.origin()));
        }
        is_first
    }

    /// The job, to check whether it is cancelled.
    pub fn job(&self) -> Job {
        Job::new(self.0.job.clone())
    }
}

impl<T> Clone for Completer<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl_opaque_debug!(Completer<T>);
