//! A job that a dispatcher runs: header, body and result in one allocation.
//!
//! The body is pinned inside an `Arc`, which safe code could do only with a second allocation and a lock.
#![allow(unsafe_code)]

mod waker;

use super::body::poll_body;
use super::node::{CANCELLED, Header, JOIN_INTEREST, JobRelations, NEW, Node, NodeRef, Site};
use super::output::{HasOutput, OutputHandler, OutputSlot};
use super::task_state::TaskState;
use super::{Job, events, root_registry, test_hooks, tree};
use crate::cleanup::CleanupScope;
use crate::dispatchers::contract::Runnable;
use crate::instrumentation::JobTransition;
use crate::poll::budget;
use crate::util::panic::catch_panic;
use crate::{DispatcherRef, JobContext, JobError, Task, dispatchers};
use std::borrow::Cow;
use std::cell::{Cell, UnsafeCell};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use waker::{PollRef, Wakeable};

/// When a job's body first runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[doc(alias = "CoroutineStart")]
pub enum Start {
    /// On its dispatcher, soon. If the job is cancelled before that, the body never runs.
    #[default]
    Default,
    /// When the job is started, joined or awaited. If its last handle is dropped first, it is cancelled.
    Lazy,
    /// Like `Default`, but even a cancelled job runs up to its first wait.
    Atomic,
    /// Immediately, in the caller, up to its first suspension, even if it is cancelled. It continues on its dispatcher.
    Undispatched,
}

/// Where in the tree a job goes.
#[derive(Clone, Copy)]
pub(super) enum ParentKind<'a> {
    ChildOf(&'a NodeRef),
    /// Under the current job, for cancellation only.
    ScopedJobHandle,
    Root,
}

pub(super) struct Spawned<F, X> {
    header: Header,
    output_handler: X,
    task_state: TaskState,
    /// The first poll happens even if the job is cancelled. Accessed only by the job's task, like `body`.
    must_start: Cell<bool>,
    /// Its cleanup no longer relies on its own dispatcher. Accessed only by the holder of the task.
    was_refused: Cell<bool>,
    body: UnsafeCell<CleanupScope<F>>,
}

// SAFETY: the cells are accessed only by the holder of the job's one task, and `TaskState` orders each holder after the
// last.
unsafe impl<F: Send, X: Sync> Sync for Spawned<F, X> {}

impl<F: Future + Send + 'static, X: OutputHandler<F::Output>> Spawned<F, X> {
    /// Creates a job, attaches it to the tree according to `parent_kind`, and starts it according to `start`. A child
    /// shares its parent's context if `context` is empty.
    #[inline]
    pub(super) fn launch(
        body: F,
        output_handler: X,
        start: Start,
        parent_kind: ParentKind<'_>,
        context: JobContext,
        site: Site,
    ) -> Arc<Self> {
        let mut has_task = true;
        let create_node = |mut flags: u8, parent: Option<Arc<JobRelations>>| {
            has_task = start != Start::Lazy || flags & CANCELLED != 0;
            flags |= if has_task { 0 } else { NEW } | if X::HAS_VALUE { JOIN_INTEREST } else { 0 };
            let context = match parent_kind {
                ParentKind::ChildOf(finalized_parent) if parent.is_none() => {
                    context.inherit_from(finalized_parent.header().context())
                }
                _ => context,
            };
            Self {
                was_refused: Cell::new(false),
                must_start: Cell::new(matches!(start, Start::Atomic | Start::Undispatched) && parent.is_some()),
                header: match parent_kind {
                    ParentKind::ScopedJobHandle => Header::scoped(flags, context, site),
                    ParentKind::ChildOf(_) | ParentKind::Root => Header::new(flags, parent, context, site),
                },
                output_handler,
                task_state: TaskState::new(has_task),
                body: UnsafeCell::new(CleanupScope::new(body)),
            }
        };
        let job = match parent_kind {
            ParentKind::ChildOf(parent) => tree::attach(parent, create_node),
            ParentKind::ScopedJobHandle | ParentKind::Root => Arc::new({ create_node }(0, None)),
        };
        match parent_kind {
            ParentKind::ChildOf(_) => {}
            ParentKind::ScopedJobHandle => tree::attach_scoped(&job),
            ParentKind::Root => root_registry::add(job.clone()),
        }
        test_hooks::notify_launch(|| Job::new(job.clone()));
        if start == Start::Undispatched {
            Task::new(job.clone()).run();
        } else if has_task {
            Self::submit(Cow::Borrowed(&job), true);
        } else {
            events::emit_job_event(&job.header, JobTransition::Created);
        }
        job
    }

    fn dispatcher(&self) -> &DispatcherRef {
        self.header.context().dispatcher().expect("a spawned job is given a dispatcher")
    }

    /// Only the job's task may call this.
    #[inline]
    fn poll(self: &Arc<Self>, cx: &mut Context<'_>) -> Poll<()> {
        // SAFETY: this is the job's one task, so nothing else reaches the body, which never leaves the `Arc`.
        let body = unsafe { Pin::new_unchecked(&mut *self.body.get()) };
        let finish = |output| self.output_handler.take(output, &self.header);
        budget::run_with_new_budget(|| poll_body(self, body, cx, self.must_start.take(), finish))
    }

    /// The caller must hold the right to the job's task. An owned `job` becomes that task, if it can.
    #[inline]
    fn submit(job: Cow<'_, Arc<Self>>, may_run_inline: bool) {
        events::emit_job_event(&job.header, JobTransition::Woken);
        if job.was_refused.get() {
            dispatchers::io().dispatch(Task::new(job.into_owned()));
        } else if let Some(local_dispatch) = job.dispatcher().local_dispatch() {
            local_dispatch.dispatch(Task::new(job.into_owned()));
        } else {
            dispatchers::submit(job.dispatcher(), Task::new(Arc::<Self>::clone(&job)), may_run_inline);
        }
    }
}

impl<F: Future + Send + 'static, X: OutputHandler<F::Output>> Runnable for Spawned<F, X> {
    fn run(self: Arc<Self>) -> Option<Task> {
        self.task_state.begin_poll();
        let starts_cancelled = self.must_start.get() && self.header.has(CANCELLED);
        let is_child = self.header.parent().is_some();
        // SAFETY: a child holds its parent's `JobRelations`, which hold it until its completion is published. That
        // needs a `finish_body`, which comes after `into_job` here, or in a later poll, so after `transition_to_idle`.
        let (poll_ref, polled) = unsafe { PollRef::poll(self, is_child, Self::poll) };
        if polled.is_ready() {
            tree::finish_body(&*poll_ref.into_job());
            test_hooks::notify_end();
            None
        } else if starts_cancelled {
            // The cancellation's wake-up has been consumed, so the body is dropped now, at its first wait.
            poll_ref.into_job().run()
        } else if poll_ref.has_yielded || !poll_ref.job().task_state.transition_to_idle() {
            Some(Task::new(poll_ref.into_job()))
        } else {
            poll_ref.release();
            None
        }
    }

    fn run_observed(self: Arc<Self>) -> Option<Task> {
        events::run_observed_poll(self.clone(), self)
    }

    fn resubmit(self: Arc<Self>) {
        Self::submit(Cow::Owned(self), true);
    }

    fn refuse(self: Arc<Self>, reason: &str) {
        self.must_start.set(false);
        self.was_refused.set(true);
        let mut name = "";
        catch_panic(|| name = self.dispatcher().name());
        let message = format!("the dispatcher {name:?} refused the job: {reason}");
        let refused = Refused { job: self.clone(), work: self, message };
        dispatchers::io().dispatch(Task::new(Arc::new(refused)));
    }
}

impl<F: Future + Send + 'static, X: OutputHandler<F::Output>> Wakeable for Spawned<F, X> {
    #[inline]
    fn wake(job: Cow<'_, Arc<Self>>, may_run_inline: bool) {
        if job.task_state.wake() {
            Self::submit(job, may_run_inline);
        }
    }
}

impl<F: Future + Send + 'static, X: OutputHandler<F::Output>> Node for Spawned<F, X> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn wake(self: Arc<Self>) {
        waker::notify(Cow::Owned(self), || true);
    }

    fn on_end(&self) {
        self.output_handler.on_end(&self.header);
    }

    fn has_task(&self) -> Option<bool> {
        Some(self.task_state.has_task())
    }
}

impl<F: Future + Send + 'static, T> HasOutput<T> for Spawned<F, OutputSlot<T>>
where
    OutputSlot<T>: OutputHandler<F::Output>,
{
    fn slot(&self) -> &OutputSlot<T> {
        &self.output_handler
    }
}

/// Wraps a refused task, in order to cancel its job and run the poll in which it drops its body.
struct Refused {
    job: NodeRef,
    work: Arc<dyn Runnable>,
    message: String,
}

impl Runnable for Refused {
    fn run(self: Arc<Self>) -> Option<Task> {
        if !self.job.header().has(CANCELLED) {
            tree::fail(self.job.clone(), JobError::from_refusal(self.message.clone(), self.job.header().origin()));
        }
        Task::new(self.work.clone()).run_once()
    }

    fn resubmit(self: Arc<Self>) {
        self.work.clone().resubmit();
    }

    /// No thread can be started. Running here is the only remaining way to terminate the job.
    fn refuse(self: Arc<Self>, _reason: &str) {
        let mut next = self.run();
        while let Some(task) = next {
            next = task.run_once();
        }
    }
}
