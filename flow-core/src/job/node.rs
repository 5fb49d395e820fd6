//! The state that every kind of job has.

use super::child_list::ChildList;
use super::test_hooks;
use crate::error::{JobBacktrace, JobFrame};
use crate::poll::cancellation;
pub(super) use crate::poll::cancellation::CANCELLED;
use crate::util::panic::catch_panic;
use crate::util::primitives::SpinLock;
use crate::util::primitives::atomic::{AtomicIsize, AtomicU8, Ordering};
use crate::util::scoped_tls::{LocalRef, ScopedLocal};
use crate::{JobContext, JobError};
use slab::Slab;
use std::io::Write;
use std::mem;
use std::panic::Location;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

/// Lazy and not started.
pub(super) const NEW: u8 = 1 << 1;
/// It has `JobRelations`.
pub(super) const HAS_RELATIONS: u8 = 1 << 2;
/// A handle exists that can observe its failure, so that is not reported yet.
pub(super) const JOIN_INTEREST: u8 = 1 << 3;
pub(super) const BODY_DONE: u8 = 1 << 4;
pub(super) const RESULT_FINAL: u8 = 1 << 5;
pub(super) const COMPLETE: u8 = 1 << 6;
/// Its children fail independently.
pub(super) const SUPERVISES: u8 = 1 << 7;

/// How many finished children may wait to be freed while their parent's body runs.
pub(super) const MAX_RETAINED_CHILDREN: isize = 32;

pub(super) trait Node: Send + Sync {
    fn header(&self) -> &Header;

    /// Wakes the body so that it reads its flags: it was started or cancelled.
    fn wake(self: Arc<Self>);

    /// Called once, when its completion is published.
    fn on_end(&self) {}

    /// Whether it has a task that is queued or running. `None` if its body is never a task.
    fn has_task(&self) -> Option<bool> {
        None
    }

    /// Whether it is a scope that is polled from outside any job.
    fn is_polled_root(&self) -> bool {
        false
    }
}

pub(super) type NodeRef = Arc<dyn Node>;
pub(super) type Site = &'static Location<'static>;
pub(super) type Handler = Box<dyn FnOnce(Option<&JobError>) + Send>;

pub(super) struct Header {
    pub(super) flags: AtomicU8,
    /// What is above it is its caller, which neither counts it nor takes its failure.
    is_scoped: bool,
    /// Its index in the list above it or in the root registry, under that one's lock.
    pub(super) child_index: AtomicU32,
    /// `None` for a root.
    pub(super) parent_relations: Option<Arc<JobRelations>>,
    relations: OnceLock<Arc<JobRelations>>,
    /// Empty if it is the same as the parent's, which saves a launch from updating shared reference counts.
    context: JobContext,
    pub(super) site: Site,
}

/// The padding keeps the threads that end children off the cache lines of the thread that launches them.
#[repr(C)]
pub(super) struct JobRelations {
    pub(super) state: SpinLock<RelationsState>,
    _before: [u8; 56],
    /// Children that must end before `state` is checked again.
    pub(super) countdown: AtomicIsize,
    _after: [u8; 56],
    /// The job's own, for the children that share it.
    context: JobContext,
}

#[derive(Default)]
pub(super) struct RelationsState {
    /// The job itself, for its children, from its first child or scoped job until it is sealed.
    pub(super) job: Option<NodeRef>,
    pub(super) children: ChildList,
    /// A launch that brings `children` beyond this length compacts it.
    pub(super) compaction_threshold: usize,
    pub(super) scoped: ChildList,
    pub(super) launch_count: isize,
    /// The number of finished children at which `countdown` is zero.
    pub(super) countdown_target: isize,
    pub(super) failure: Option<JobError>,
    /// No parent has taken `failure`, and nothing has observed it.
    pub(super) is_error_unobserved: bool,
    pub(super) joiners: Slab<Waker>,
    pub(super) handlers: Slab<Handler>,
    pub(super) on_cancel: Slab<Handler>,
    /// The parent of the job's cancellation tokens.
    #[cfg(feature = "tokio")]
    pub(super) token: Option<tokio_util::sync::CancellationToken>,
}

impl RelationsState {
    /// Removes the completed children, to be dropped after unlocking, unless they are too few to justify a scan.
    #[cold]
    pub(super) fn remove_completed(&mut self, live_count: isize) -> ChildList {
        let spare_capacity = |children: usize| children * 3 / 2 + MAX_RETAINED_CHILDREN.unsigned_abs();
        if live_count.unsigned_abs() > self.children.len() * 3 / 4 {
            self.compaction_threshold = spare_capacity(self.children.len());
            return ChildList::default();
        }
        let ended = self.children.remove_completed(spare_capacity(live_count.unsigned_abs()) + 1);
        self.compaction_threshold = spare_capacity(self.children.len());
        ended
    }
}

impl JobRelations {
    /// How many children have not ended.
    pub(super) fn live_count(&self, state: &RelationsState) -> isize {
        state.launch_count - (state.countdown_target - self.countdown.load(Ordering::Acquire))
    }
}

/// The code that frees a job may be in the middle of completing another, and these fields own user values.
impl Drop for Header {
    fn drop(&mut self) {
        catch_panic(|| drop(mem::take(&mut self.context)));
        catch_panic(|| drop(self.relations.take()));
        catch_panic(|| drop(self.parent_relations.take()));
    }
}

impl Header {
    #[inline]
    pub(super) fn new(flags: u8, parent: Option<Arc<JobRelations>>, context: JobContext, site: Site) -> Self {
        let (flags, child_index) = (AtomicU8::new(flags), AtomicU32::new(0));
        Self {
            flags,
            is_scoped: false,
            child_index,
            parent_relations: parent,
            relations: OnceLock::new(),
            context,
            site,
        }
    }

    /// For a job that `tree::attach_scoped` is to put under the current one.
    #[inline]
    pub(super) fn scoped(flags: u8, context: JobContext, site: Site) -> Self {
        let mut header = Self::new(
            flags,
            with_current(|caller| caller.node_header().get_or_init_relations().clone()),
            context,
            site,
        );
        header.is_scoped = true;
        header
    }

    #[inline]
    pub(super) fn parent(&self) -> Option<&Arc<JobRelations>> {
        self.parent_relations.as_ref().filter(|_| !self.is_scoped)
    }

    #[inline]
    pub(super) fn context(&self) -> &JobContext {
        match &self.parent_relations {
            Some(parent) if self.context.is_empty() => &parent.context,
            _ => &self.context,
        }
    }

    /// Removes a completed job from its parent's list if it may own a user value: an error, or a context of its own.
    /// Any other is only memory, which compaction frees more cheaply.
    #[inline]
    pub(super) fn remove_from_parent_list(&self) {
        if let Some(parent_relations) = self
            .parent_relations
            .as_ref()
            .filter(|_| self.is_scoped || !self.context.is_empty() || self.has(HAS_RELATIONS))
        {
            let mut state = parent_relations.state.lock();
            let _this = if self.is_scoped { state.scoped.remove(self) } else { state.children.remove(self) };
            drop(state);
        }
    }

    /// Whether any of `flags` is set.
    #[inline]
    pub(super) fn has(&self, flags: u8) -> bool {
        self.flags.load(Ordering::Acquire) & flags != 0
    }

    /// Its relations, which are allocated on first use.
    #[inline]
    pub(super) fn get_or_init_relations(&self) -> &Arc<JobRelations> {
        let relations = self.relations.get_or_init(|| {
            let state = SpinLock::new(RelationsState {
                countdown_target: MAX_RETAINED_CHILDREN,
                compaction_threshold: MAX_RETAINED_CHILDREN.unsigned_abs(),
                ..RelationsState::default()
            });
            let (countdown, context) = (AtomicIsize::new(MAX_RETAINED_CHILDREN), self.context().clone());
            Arc::new(JobRelations { state, _before: [0; _], countdown, _after: [0; _], context })
        });
        if !self.has(HAS_RELATIONS) {
            self.flags.fetch_or(HAS_RELATIONS, Ordering::AcqRel);
        }
        relations
    }

    #[inline]
    pub(super) fn relations(&self) -> Option<&Arc<JobRelations>> {
        if self.has(HAS_RELATIONS) { self.relations.get() } else { None }
    }

    /// The caller must hold no job's lock.
    #[cold]
    pub(super) fn origin(&self) -> JobBacktrace {
        let frame = |job: &Self| JobFrame { name: job.context().name().map(Into::into), site: job.site };
        JobBacktrace::new(frame(self), self.ancestors().map(|job| frame(job.header())))
    }

    /// The jobs above this one, nearest first. The caller must hold no job's lock.
    pub(super) fn ancestors(&self) -> impl Iterator<Item = NodeRef> {
        let next = |job: &Self| job.parent_relations.as_ref()?.state.lock().job.clone();
        std::iter::successors(next(self), move |job| next(job.header()))
    }

    /// Why it is cancelling or cancelled.
    #[inline]
    pub(super) fn error(&self) -> Option<JobError> {
        let failure = || self.relations()?.state.lock().failure.clone();
        self.has(CANCELLED).then(|| failure().unwrap_or(JobError::CANCELLED))
    }

    /// The failure, if the caller is responsible for reporting it.
    pub(super) fn take_unobserved_error(&self) -> Option<JobError> {
        let mut state = self.relations()?.state.lock();
        mem::take(&mut state.is_error_unobserved).then(|| state.failure.clone())?
    }

    /// The error of a job that has ended, for a caller who thereby observes it.
    #[inline]
    pub(super) fn observe(&self) -> Option<JobError> {
        self.error().inspect(|_| drop(self.take_unobserved_error()))
    }

    /// Releases the right to observe its failure.
    #[inline]
    pub(super) fn release_join_interest(&self) {
        let before = self.flags.fetch_and(!JOIN_INTEREST, Ordering::AcqRel);
        if before & RESULT_FINAL != 0 && before & CANCELLED != 0 {
            self.report_unobserved_error();
        }
    }

    pub(super) fn report_unobserved_error(&self) {
        if let Some(failure) = self.take_unobserved_error() {
            self.report(failure);
        }
    }

    /// Passes a failure that nothing else will observe to the handler.
    #[cold]
    pub(super) fn report(&self, error: JobError) {
        let handler = self.context().handler();
        // It gets a clone, so that a handler which panics does not drop the user's error as it unwinds.
        if !handler.map_or_else(|| test_hooks::notify_failure(&error), |handler| catch_panic(|| handler(error.clone())))
        {
            #[cfg(all(target_family = "wasm", target_os = "unknown"))]
            crate::util::browser::console_error(&format!("flowline: unhandled failure: {error:#}"));
            // Not `eprintln!`, which panics if standard error is closed.
            let _ = writeln!(std::io::stderr(), "flowline: unhandled failure: {error:#}");
        }
        catch_panic(|| drop(error));
    }
}

/// An `Arc` of any node, which is cloned only if the current job is requested.
pub(super) trait AnyNode {
    fn node_header(&self) -> &Header;

    fn clone_ref(&self) -> NodeRef;
}

impl<N: Node + 'static> AnyNode for Arc<N> {
    fn node_header(&self) -> &Header {
        self.header()
    }

    fn clone_ref(&self) -> NodeRef {
        self.clone()
    }
}

thread_local!(static CURRENT: ScopedLocal<dyn AnyNode> = const { ScopedLocal::new() });

/// The job whose body is being polled. Cleanup belongs to none, so what it starts is not cancelled.
#[inline]
pub(super) fn with_current<R>(read: impl FnOnce(&dyn AnyNode) -> R) -> Option<R> {
    LocalRef::new(&CURRENT).with(|job| job.filter(|_| cancellation::is_cancellable()).map(read))
}

#[inline]
pub(super) fn current() -> Option<NodeRef> {
    with_current(|job| job.clone_ref())
}

#[inline]
pub(super) fn as_current<N: Node + 'static, R>(node: &Arc<N>, waker_data: *const (), poll: impl FnOnce() -> R) -> R {
    LocalRef::new(&CURRENT)
        .set_scoped(Some(node), || cancellation::run_cancellable(&node.header().flags, waker_data, poll))
}
