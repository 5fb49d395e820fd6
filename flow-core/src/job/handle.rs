//! The handle through which users inspect, await and cancel a job.

use super::node::*;
use super::tree;
use crate::dispatchers::local_set::LocalJob;
use crate::{JobContext, JobError};
use slab::Slab;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};

/// The lifecycle state of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum JobState {
    /// Lazy, and not started.
    New,
    /// Its body is running or waiting.
    Active,
    /// Its body has returned, and it waits for its children.
    Completing,
    /// It is cancelled or has failed, and waits for its cleanup and its children.
    Cancelling,
    /// It has ended by cancellation or failure.
    Cancelled,
    /// It has ended normally.
    Completed,
}

/// A handle to a job. Dropping it does not stop the job, which belongs to its scope.
///
/// ```
/// use flowline::prelude::*;
///
/// run_blocking(async {
///     let job = current_scope().launch(await_cancellation());
///     assert!(job.is_active());
///     job.cancel_and_join().await;
///     assert_eq!(job.state(), JobState::Cancelled);
/// });
/// ```
#[derive(Clone)]
#[doc(alias = "Disposable")]
pub struct Job {
    pub(super) node: NodeRef,
    _unstarted: Option<Arc<Unstarted>>,
}

/// Cancels a lazy job that nobody can start any more, so that it does not hold its parent open.
struct Unstarted(NodeRef);

impl Drop for Unstarted {
    fn drop(&mut self) {
        if self.0.header().has(NEW) {
            tree::cancel([self.0.clone()]);
        }
    }
}

impl Job {
    pub(super) fn new(node: NodeRef) -> Self {
        Self { node, _unstarted: None }
    }

    pub(super) fn lazy(node: NodeRef) -> Self {
        Self { _unstarted: Some(Arc::new(Unstarted(node.clone()))), node }
    }

    /// The calling job: the innermost one, if scopes are open. `None` outside any job and in cleanup.
    pub fn current() -> Option<Self> {
        current().map(Self::new)
    }

    /// Its state at this moment.
    pub fn state(&self) -> JobState {
        let flags = self.node.header().flags.load(Ordering::Acquire);
        match (flags & RESULT_FINAL != 0, flags & CANCELLED != 0) {
            (true, true) => JobState::Cancelled,
            (true, false) => JobState::Completed,
            (false, true) => JobState::Cancelling,
            _ if flags & NEW != 0 => JobState::New,
            _ if flags & BODY_DONE != 0 => JobState::Completing,
            _ => JobState::Active,
        }
    }

    /// Whether it has started, and has neither ended nor been cancelled.
    pub fn is_active(&self) -> bool {
        !self.node.header().has(NEW | CANCELLED | RESULT_FINAL)
    }

    /// Whether it is cancelled or has failed, even if it has not ended yet.
    pub fn is_cancelled(&self) -> bool {
        self.node.header().has(CANCELLED)
    }

    /// Whether it has terminated, normally or not.
    pub fn is_completed(&self) -> bool {
        self.node.header().has(RESULT_FINAL)
    }

    /// Why it is cancelled, if it is. Reading this does not count as observing a failure.
    #[doc(alias = "getCompletionExceptionOrNull")]
    pub fn error(&self) -> Option<JobError> {
        self.node.header().error()
    }

    /// Its dispatcher, name and elements.
    pub fn context(&self) -> &JobContext {
        self.node.header().context()
    }

    /// The line that launched it.
    pub fn launch_site(&self) -> &'static Location<'static> {
        self.node.header().site
    }

    /// Starts a lazy job. False if it had already been started or cancelled.
    pub fn start(&self) -> bool {
        tree::start(&self.node)
    }

    /// Cancels it and all below it. Their bodies are not polled again: each is dropped on its dispatcher, and its
    /// cleanup runs. This does not wait for that; [`cancel_and_join`](Self::cancel_and_join) does.
    pub fn cancel(&self) {
        tree::cancel([self.node.clone()]);
    }

    /// Cancels the jobs launched in it, and leaves it running.
    pub fn cancel_children(&self) {
        tree::cancel_children(self.node.header());
    }

    /// The jobs launched in it that have not ended, oldest first.
    pub fn children(&self) -> Vec<Job> {
        let Some(relations) = self.node.header().relations() else { return Vec::new() };
        relations
            .state
            .lock()
            .children
            .iter()
            .filter(|child| !child.header().has(RESULT_FINAL))
            .cloned()
            .map(Self::new)
            .collect()
    }

    /// The job that it was launched in, until that has ended.
    pub fn parent(&self) -> Option<Job> {
        self.node.header().parent()?.state.lock().job.clone().map(Self::new)
    }

    /// Waits until it has ended, with its cleanup and its children. A lazy job starts at the first poll.
    ///
    /// This does not observe a failure, which still goes to the parent or the handler. Dropping the future does nothing
    /// to the job.
    pub fn join(&self) -> Join {
        Join { job: self.clone(), key: None }
    }

    /// Cancels it now, and returns [`join`](Self::join).
    pub fn cancel_and_join(&self) -> Join {
        self.cancel();
        self.join()
    }

    /// Calls `handler` when it has ended, with the error if it did not end normally.
    ///
    /// The call is made on the thread that ends the job, before `join` returns, or here if it has already ended.
    #[doc(alias = "invokeOnCompletion")]
    pub fn on_completion(&self, handler: impl FnOnce(Option<&JobError>) + Send + 'static) -> CompletionHandle {
        let header = self.node.header();
        let mut state = header.get_or_init_relations().state.lock();
        let key = if header.has(RESULT_FINAL) {
            drop(state);
            tree::call_handler(header, Box::new(handler));
            None
        } else {
            Some(state.handlers.insert(Box::new(handler)))
        };
        CompletionHandle { job: Self::new(self.node.clone()), list: |state| &mut state.handlers, key }
    }

    /// Calls `handler` as soon as it is cancelled or fails, without waiting for its body to stop.
    ///
    /// The call is made on the thread that cancels, or here if that has already happened, so it should be quick. If the
    /// job completes, `handler` is dropped.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::sync::mpsc;
    ///
    /// let scope = Scope::new(dispatchers::io());
    /// let (stop, stopped) = mpsc::channel();
    /// scope.job().on_cancel(move || stop.send("stop").unwrap());
    /// scope.cancel();
    /// assert_eq!(stopped.try_recv(), Ok("stop"));
    /// ```
    pub fn on_cancel(&self, handler: impl FnOnce() + Send + 'static) -> CompletionHandle {
        let header = self.node.header();
        let mut state = header.get_or_init_relations().state.lock();
        let mut key = None;
        if header.has(CANCELLED) {
            drop(state);
            tree::contain_panic(header, handler);
        } else if !header.has(RESULT_FINAL) {
            key = Some(state.on_cancel.insert(Box::new(|_| handler())));
        }
        CompletionHandle { job: Self::new(self.node.clone()), list: |state| &mut state.on_cancel, key }
    }
}

impl LocalJob for Job {
    fn cancel(&self) {
        self.cancel();
    }

    fn is_completed(&self) -> bool {
        self.is_completed()
    }

    fn join(&self) -> Pin<Box<dyn Future<Output = ()>>> {
        Box::pin(self.join())
    }
}

impl PartialEq for Job {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(Arc::as_ptr(&self.node), Arc::as_ptr(&other.node))
    }
}

impl Eq for Job {}

impl Hash for Job {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.node).addr().hash(state);
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut job = f.debug_struct("Job");
        job.field("name", &self.context().name()).field("state", &self.state());
        job.field("launch_site", &format_args!("{}", self.launch_site())).finish()
    }
}

/// A handler that [`Job::on_completion`] or [`Job::on_cancel`] has registered. Dropping this leaves the handler in
/// place.
#[derive(Debug)]
#[doc(alias = "DisposableHandle")]
pub struct CompletionHandle {
    job: Job,
    list: fn(&mut RelationsState) -> &mut Slab<Handler>,
    key: Option<usize>,
}

impl CompletionHandle {
    /// Removes the handler, unless its call is already scheduled.
    pub fn dispose(self) {
        let relations = self.job.node.header().get_or_init_relations();
        let _handler = self.key.and_then(|key| (self.list)(&mut relations.state.lock()).try_remove(key));
    }
}

/// The future that [`Job::join`] returns.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Join {
    pub(super) job: Job,
    key: Option<usize>,
}

impl Future for Join {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { job, key } = self.get_mut();
        job.start();
        let header = job.node.header();
        if !header.has(COMPLETE) {
            let waker = cx.waker().clone();
            let mut state = header.get_or_init_relations().state.lock();
            if !header.has(COMPLETE) {
                let _stale = key.map(|key| state.joiners.remove(key));
                *key = Some(state.joiners.insert(waker));
                drop(state);
                return Poll::Pending;
            }
        }
        *key = None;
        Poll::Ready(())
    }
}

impl Drop for Join {
    fn drop(&mut self) {
        let _waker = self
            .key
            .and_then(|key| self.job.node.header().get_or_init_relations().state.lock().joiners.try_remove(key));
    }
}
