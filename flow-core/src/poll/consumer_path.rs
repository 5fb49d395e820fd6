//! Where in its pipeline a flow is being collected.
//!
//! The subflows of one upstream need that: a full one must suspend the upstream, unless its collector waits for another
//! subflow, which would be a deadlock. Each operator that can make one input wait for another adds a [`PathSegment`]
//! while it polls them. Jobs inherit the path, so it also holds across a `flow_on`.

use super::cancellation::run_in_stream;
use super::get_poll_state;
use super::ready_queue::resolve_waker;
use crate::JobContext;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

/// How many [`PathReader`]s exist. With none, jobs need not copy the path.
static READER_COUNT: AtomicUsize = AtomicUsize::new(0);

/// How an operator consumes its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentKind {
    /// Each input waits for every other.
    Zip,
    /// Each input waits for those with a lower `detail`.
    Ordered,
    /// A subflow that is calling its downstream, and so waits for whatever that polls.
    Subflow,
    /// A stream. Between its items, the task in `detail` may wait for anything else.
    Stream,
    /// The producer job of a `flow_on`, which the task in `detail` has started.
    Producer,
}

/// One operator between a flow and its terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathSegment {
    /// How it consumes its inputs.
    pub kind: SegmentKind,
    /// An address that identifies the operator.
    pub id: usize,
    /// The index of the input that is being polled, or the waker data of a task.
    pub detail: Cell<usize>,
}

impl PathSegment {
    /// The segment of the operator that `state` is a pinned part of.
    #[inline]
    pub fn new<T>(kind: SegmentKind, state: &T, detail: usize) -> Self {
        Self { kind, id: ptr::from_ref(state).addr(), detail: Cell::new(detail) }
    }

    /// Runs `poll` with this segment at the end of the path.
    #[inline(always)]
    pub fn enter<R>(&self, poll: impl FnOnce() -> R) -> R {
        get_poll_state().path_segments.push(self, poll)
    }
}

/// Runs one poll of the stream at the address `id`, for the task or thread with the identifier `consumer`.
#[inline(always)]
pub fn poll_as_stream<R>(id: usize, consumer: usize, poll: impl FnOnce() -> R) -> R {
    PathSegment { kind: SegmentKind::Stream, id, detail: Cell::new(consumer) }.enter(|| run_in_stream(poll))
}

/// Identifies the task that `waker` wakes, also if it is the waker of an inner flow.
#[inline]
pub fn get_task_id(waker: &Waker) -> usize {
    resolve_waker(waker, None).addr()
}

/// The path at the start of a job, as a context element.
struct InheritedPath(Vec<(SegmentKind, usize, usize)>);

/// Calls `visit` with each segment, nearest first.
#[inline]
fn visit_segments(mut visit: impl FnMut(PathSegment)) {
    get_poll_state().path_segments.with(|segments| segments.cloned().for_each(&mut visit));
    JobContext::with_current(|context| {
        for &(kind, id, detail) in
            context.and_then(JobContext::element::<InheritedPath>).map_or(&[][..], |path| &path.0)
        {
            visit(PathSegment { kind, id, detail: Cell::new(detail) });
        }
    });
}

/// Whether a job that starts now must inherit the path.
#[inline]
pub(crate) fn has_path_to_inherit() -> bool {
    get_poll_state().path_segments.with(|mut segments| segments.next().is_some()) && READER_COUNT.load(Relaxed) > 0
}

/// Adds the caller's path to the `context` of a new job.
#[inline]
pub(crate) fn inherit_path(context: JobContext) -> JobContext {
    if !has_path_to_inherit() {
        return context;
    }
    let mut path = Vec::new();
    visit_segments(|PathSegment { kind, id, detail }| {
        if !path.contains(&(kind, id, detail.get())) {
            path.push((kind, id, detail.get()));
        }
    });
    context.with_element(InheritedPath(path))
}

/// Reads paths. Jobs inherit their path only while one of these exists.
#[derive(Debug)]
pub struct PathReader(());

impl PathReader {
    /// Registers a reader.
    pub fn register() -> Self {
        READER_COUNT.fetch_add(1, Relaxed);
        Self(())
    }

    /// Replaces `path` with the caller's, nearest segment first.
    #[inline]
    pub fn read_path(&self, path: &mut Vec<PathSegment>) {
        path.clear();
        visit_segments(|segment| path.push(segment));
    }
}

impl Drop for PathReader {
    fn drop(&mut self) {
        READER_COUNT.fetch_sub(1, Relaxed);
    }
}
