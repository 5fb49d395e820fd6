//! How the reads of a running closure become dependencies.

use super::context::{borrow_closure_run, run_outside_computation};
use super::entries::NO_VERSION;
use super::reader::{ReadPosition, ReaderState};
use super::{Conflict, DerivedNode, NodeId, Reader, SourceNode};
use flow_core::internal::SmallVec;
use std::hint::cold_path;
use std::mem::{self, DropGuard};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread;

/// Keeps a dependency alive. Dropping the last one locks the graph.
#[derive(Clone)]
pub(crate) enum NodeRef {
    Source(Arc<SourceNode>),
    Derived(Arc<dyn DerivedNode>),
}

#[derive(Clone)]
pub(super) struct TrackedNode {
    pub(super) id: NodeId,
    pub(super) node: NodeRef,
}

/// What one run of a closure has read, in order. The next run shares the list, so that it counts one reference for all
/// the nodes that it reads again.
pub(super) type TrackedNodes = Arc<SmallVec<TrackedNode, 2>>;

/// Keeps the tracked reads of an evaluation alive. Those are a prefix of its `Previous` nodes, and then its `New` ones.
pub(super) enum Reference {
    Previous(TrackedNodes),
    New(TrackedNode),
}

/// Lists the nodes that the evaluation at `start` has read after its `input_count` declared inputs.
pub(super) fn collect_tracked_nodes(
    state: &mut ReaderState,
    start: ReadPosition,
    input_count: usize,
) -> Option<TrackedNodes> {
    // If a declared input has panicked, there are fewer reads than inputs.
    let node_count = state.reads.len().saturating_sub(start.read_count + input_count);
    let mut nodes = SmallVec::with_capacity(node_count);
    let mut first_new = start.reference_count;
    if let [Reference::Previous(previous), new @ ..] = &state.references[first_new..] {
        nodes.extend(previous[..node_count - new.len()].iter().cloned());
        first_new += 1;
    }
    nodes.extend(state.references.drain(first_new..).map(|reference| match reference {
        Reference::New(node) => node,
        Reference::Previous(_) => unreachable!("an evaluation has one previous run"),
    }));
    (node_count > 0).then(|| Arc::new(nodes))
}

/// The closure of an evaluation, while it runs.
pub(super) struct ClosureRun<'a> {
    pub(super) reader: &'a mut Reader,
    /// Where the reads of the evaluation begin.
    pub(super) start: ReadPosition,
    pub(super) input_count: usize,
}

impl ClosureRun<'_> {
    /// Makes the read at `index`, if there is one, a dependency. Returns its node if that needs a new reference.
    #[inline(always)]
    fn track_read(&mut self, index: usize) -> Option<NodeId> {
        let Self { start, input_count, .. } = *self;
        let (graph, state) = self.reader.split();
        let id = state.reads.get(index)?.id;
        let earlier_index = mem::replace(&mut graph.entries[id].read_index, index as u32) as usize;
        if let Some([Reference::Previous(nodes)]) = state.references.get(start.reference_count..)
            && nodes.get(index - start.read_count - input_count).is_some_and(|previous| previous.id == id)
        {
            return None;
        }
        let is_repeated = (start.read_count..index).contains(&earlier_index) && state.reads[earlier_index].id == id;
        if is_repeated {
            graph.entries[id].read_index = earlier_index as u32;
            state.reads.swap_remove(earlier_index);
        }
        (!is_repeated).then_some(id)
    }
}

/// Calls `call` with the closure that is running on this thread.
#[inline(always)]
fn with_closure_run<R>(call: impl FnOnce(&mut ClosureRun<'_>) -> R) -> R {
    borrow_closure_run(|run| call(&mut DropGuard::new(run.expect("a closure is running"), |run| run.reader.unlock())))
}

/// Runs `read`, of the node that `create_ref` refers to, for the closure that is running on this thread. On a conflict
/// it unwinds out of that closure. Where that is impossible, it returns what `read_latest` does, and the closure's
/// result is discarded.
#[inline]
pub(crate) fn read_in_computation<R>(
    read: impl FnOnce(&mut Reader) -> Result<R, Conflict>,
    create_ref: impl FnOnce() -> NodeRef,
    read_latest: impl FnOnce() -> R,
) -> R {
    let result = with_closure_run(|run| {
        let index = run.reader.state.reads.len();
        // A read that panics is a dependency too.
        let result = catch_unwind(AssertUnwindSafe(|| read(run.reader)));
        if let Some(id) = run.track_read(index) {
            cold_path();
            run.reader.state.references.push(Reference::New(TrackedNode { id, node: create_ref() }));
        }
        result.unwrap_or_else(|panic| resume_unwind(panic))
    });
    result.unwrap_or_else(|conflict| {
        if cfg!(panic = "unwind") && !thread::panicking() {
            resume_unwind(Box::new(conflict));
        }
        run_outside_computation(read_latest)
    })
}

/// Panics if a computation in progress on this thread has read `source`, directly or not.
#[cold]
pub(crate) fn assert_independent(source: &SourceNode) {
    let is_dependent = with_closure_run(|run| {
        let (graph, state) = run.reader.split();
        let dependents = source.get_id().map(|id| graph.find_dependents(id)).unwrap_or_default();
        state.reads.iter().any(|read| read.version != NO_VERSION && dependents.contains(&read.id.get_address()))
    });
    assert!(
        !is_dependent,
        "a state was written inside the computation of a derived state that depends on it: return the value from the \
         closure, or write it from `on_change` or a collector"
    );
}

/// Runs `read` so that the derived state which is being computed does not depend on the states that it reads.
///
/// Outside the closure of a derived state, it only calls `read`.
///
/// ```
/// use flowline::prelude::*;
///
/// let (price, currency) = (MutableStateFlow::new(5), MutableStateFlow::new("EUR"));
/// let untracked_currency = currency.clone();
/// let label = price.map_state(move |price| format!("{price} {}", run_untracked(|| untracked_currency.value())));
/// assert_eq!(label.value(), "5 EUR");
/// currency.set("USD");
/// assert_eq!(label.value(), "5 EUR");
/// price.set(6);
/// assert_eq!(label.value(), "6 USD");
/// ```
#[doc(alias = "untrack", alias = "peek", alias = "withoutReadObservation")]
pub fn run_untracked<R>(read: impl FnOnce() -> R) -> R {
    let start = borrow_closure_run(|run| Some(run?.reader.state.get_position()));
    let discard_reads = |start: ReadPosition| with_closure_run(|run| run.reader.state.discard_reads(start));
    let _discard_reads = start.map(|start| DropGuard::new(start, discard_reads));
    read()
}
