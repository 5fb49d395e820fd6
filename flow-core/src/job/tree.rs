//! How launches, cancellations, failures and completions propagate through the tree.

use super::node::*;
use super::{events, root_registry};
use crate::JobError;
use crate::instrumentation::JobTransition;
use crate::util::primitives::atomic::Ordering::{AcqRel, Acquire};
use crate::util::wake::wake_direct;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

type Jobs = crate::util::small_vec::SmallVec<NodeRef, 4>;

/// Creates a child of `parent` from its first flags and its link to the parent. The child of a cancelled job starts
/// cancelled, and that of a sealed job also has no parent. `create_node` runs under the parent's lock.
#[inline]
pub(super) fn attach<N: Node + 'static>(
    parent: &NodeRef,
    create_node: impl FnOnce(u8, Option<Arc<JobRelations>>) -> N,
) -> Arc<N> {
    let relations = parent.header().get_or_init_relations();
    let mut state = relations.state.lock();
    let flags = parent.header().flags.load(Acquire);
    if flags & RESULT_FINAL != 0 {
        return Arc::new(create_node(CANCELLED, None));
    }
    let child = Arc::new(create_node(flags & CANCELLED, Some(relations.clone())));
    state.job.get_or_insert_with(|| parent.clone());
    state.children.push(child.header(), child.clone());
    state.launch_count += 1;
    if state.children.len() > state.compaction_threshold {
        let live_count = relations.live_count(&state);
        let _finished = state.remove_completed(live_count);
        drop(state);
    }
    child
}

/// Links `child` so that the cancellation of the current job propagates to it. With no current job, `child` is a root.
pub(super) fn attach_scoped<N: Node + 'static>(child: &Arc<N>) {
    if child.header().parent_relations.is_none() {
        return root_registry::add(child.clone());
    }
    with_current(|caller| attach_scoped_to(caller, child.header(), child.clone()));
}

fn attach_scoped_to(caller: &dyn AnyNode, header: &Header, child: NodeRef) {
    let mut state = caller.node_header().get_or_init_relations().state.lock();
    state.job.get_or_insert_with(|| caller.clone_ref());
    if caller.node_header().has(CANCELLED) {
        header.flags.fetch_or(CANCELLED, AcqRel);
    }
    let _ended = state.scoped.is_full().then(|| {
        let live_count = state.scoped.iter().count();
        state.scoped.remove_completed(2 * live_count + 4)
    });
    state.scoped.push(header, child);
    drop(state);
}

/// Starts a lazy job. False if it had been started or cancelled.
pub(super) fn start(job: &NodeRef) -> bool {
    let is_new = job.header().has(NEW) && job.header().flags.fetch_and(!NEW, AcqRel) & NEW != 0;
    if is_new {
        job.clone().wake();
    }
    is_new
}

/// Marks `jobs` and all below them, and only then wakes them, so that no body runs while only some are marked.
pub(super) fn cancel(jobs: impl IntoIterator<Item = NodeRef>) {
    cancel_descendants(jobs.into_iter().filter(mark).collect());
}

/// Cancels the children of `job`. It marks them under the lock that `Header::ancestors` takes, so that one which stops
/// early finds its siblings marked.
pub(super) fn cancel_children(job: &Header) {
    let Some(relations) = job.relations() else { return };
    let marked = relations.state.lock().children.iter().filter(|child| mark(child)).cloned().collect();
    cancel_descendants(marked);
}

fn cancel_descendants(mut marked: Jobs) {
    let (mut visited, mut handlers) = (0, Vec::new());
    while let Some(job) = marked.get(visited) {
        visited += 1;
        if let Some(relations) = job.header().relations().cloned() {
            let mut state = relations.state.lock();
            handlers.extend(state.on_cancel.drain().map(|handler| (job.clone(), handler)));
            marked.extend(state.scoped.iter().chain(state.children.iter()).filter(|child| mark(child)).cloned());
        }
    }
    handlers.into_iter().for_each(|(job, handler)| call_handler(job.header(), handler));
    marked.into_iter().for_each(Node::wake);
}

/// False if there is nothing left to cancel.
fn mark(job: &NodeRef) -> bool {
    let cancelled = |flags| (flags & (CANCELLED | RESULT_FINAL) == 0).then_some(flags & !NEW | CANCELLED);
    job.header().flags.try_update(AcqRel, Acquire, cancelled).is_ok()
}

/// Records `error` in `job` and in each ancestor that takes it, and cancels them all.
#[cold]
pub(super) fn fail(mut job: NodeRef, error: JobError) {
    let mut failed = Jobs::new();
    loop {
        let header = job.header();
        let parent = header.parent().and_then(|relations| relations.state.lock().job.clone());
        let failure_parent = parent.filter(|parent| !parent.header().has(SUPERVISES) && !error.is_cancelled());
        let mut state = header.get_or_init_relations().state.lock();
        // A job keeps its first failure. A later one goes to the handler.
        if state.failure.is_some() || header.has(RESULT_FINAL) {
            let is_known = state.failure.as_ref().is_some_and(|first| first.is_same(&error));
            drop(state);
            if !is_known {
                header.report(error);
            }
            break;
        }
        state.failure = Some(error.clone());
        state.is_error_unobserved = failure_parent.is_none();
        // Marked under the lock that sealing takes, so a job with a failure never ends as a success.
        if mark(&job) {
            failed.push(job.clone());
        }
        drop(state);
        let Some(parent) = failure_parent else { break };
        job = parent;
    }
    cancel_descendants(failed);
}

/// Records that the body and its cleanup have completed. The job terminates now, or with its last child.
#[inline]
pub(super) fn finish_body(job: &dyn Node) {
    let header = job.header();
    let finished =
        |flags| Some(flags | BODY_DONE | if flags & HAS_RELATIONS == 0 { RESULT_FINAL | COMPLETE } else { 0 });
    let (Ok(before) | Err(before)) = header.flags.try_update(AcqRel, Acquire, finished);
    if before & BODY_DONE != 0 {
        return;
    }
    if before & HAS_RELATIONS == 0 {
        job.on_end();
    } else if !try_finalize_job(job) {
        return;
    }
    let mut next = detach_from_parent(header);
    while let Some(parent) = next.take().filter(|parent| try_finalize_job(&**parent)) {
        next = detach_from_parent(parent.header());
    }
}

/// Removes a terminated job from the tree, and returns its parent if that must now be finalized.
#[inline]
fn detach_from_parent(job: &Header) -> Option<NodeRef> {
    events::emit_job_event(job, JobTransition::Ended);
    if job.parent_relations.is_none() {
        root_registry::remove(job);
    }
    job.remove_from_parent_list();
    let relations = job.parent().filter(|relations| relations.countdown.fetch_sub(1, AcqRel) == 1)?;
    relations.state.lock().job.clone()
}

/// Frees finished children and sets the next countdown. True if this call has ended the job.
fn try_finalize_job(job: &dyn Node) -> bool {
    let (header, relations) = (job.header(), job.header().get_or_init_relations());
    let mut state = relations.state.lock();
    if header.has(RESULT_FINAL) {
        return false;
    }
    let is_body_done = header.has(BODY_DONE);
    loop {
        let live_count = relations.live_count(&state);
        let finished = state.launch_count - live_count;
        if is_body_done && live_count == 0 {
            break;
        }
        let more = finished + (live_count - live_count / 4).max(if is_body_done { 1 } else { MAX_RETAINED_CHILDREN })
            - state.countdown_target;
        state.countdown_target += more;
        if relations.countdown.fetch_add(more, AcqRel) + more > 0 {
            // Fewer are left to the next launches, whose thread can reuse the memory. A cancelled job frees its
            // children as it ends, so that `join` does not wait for that.
            let is_due = state.children.len() >= 4 * live_count.unsigned_abs() && !header.has(CANCELLED);
            let _finished = is_due.then(|| state.remove_completed(live_count));
            drop(state);
            return false;
        }
    }
    let flags = header.flags.fetch_or(RESULT_FINAL, AcqRel);
    let handlers = mem::take(&mut state.handlers);
    // Those of a cancelled job are for its canceller to call.
    let cancel_handlers = if flags & CANCELLED == 0 { mem::take(&mut state.on_cancel) } else { Default::default() };
    let _relatives = (state.job.take(), mem::take(&mut state.children), mem::take(&mut state.scoped));
    drop(state);

    if flags & JOIN_INTEREST == 0 {
        header.report_unobserved_error();
    }
    cancel_handlers.into_iter().for_each(|handler| contain_panic(header, || drop(handler)));
    handlers.into_iter().for_each(|(_, handler)| call_handler(header, handler));
    let mut state = relations.state.lock();
    header.flags.fetch_or(COMPLETE, AcqRel);
    let joiners = mem::take(&mut state.joiners);
    drop(state);
    job.on_end();
    joiners.into_iter().for_each(|(_, joiner)| contain_panic(header, || wake_direct(joiner)));
    true
}

pub(super) fn call_handler(header: &Header, handler: Handler) {
    contain_panic(header, || handler(header.error().as_ref()));
}

/// Runs user code that is called once the outcome is fixed. A panic in it goes to the failure handler.
pub(super) fn contain_panic(header: &Header, code: impl FnOnce()) {
    if let Err(panic) = catch_unwind(AssertUnwindSafe(code)) {
        header.report(JobError::from_panic(panic, header.origin()));
    }
}
