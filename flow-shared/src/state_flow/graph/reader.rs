//! One read of a derived state, which sees every node as of one epoch.

use super::context::run_outside_computation;
use super::entries::{Entry, EpochPin, NO_VERSION, Read};
use super::recursion::{StackCheck, grow_stack, is_evaluating};
use super::tracking::{Reference, TrackedNode, TrackedNodes};
use super::{Epoch, Graph, GraphGuard, MarkedNodes, NodeId, Version, get_epoch, lock_graph, notify_subscribers};
use flow_core::impl_opaque_debug;
use flow_core::internal::{for_each_catching_panics, run_with_finalizer};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::cell::Cell;
use std::hint::cold_path;
use std::mem::{self, DropGuard};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread;

/// After this many restarts, every edit retains the old value for the reader.
const STARVATION_RESTART_COUNT: u32 = 3;
/// A thread keeps the allocations of a reader that has recorded up to this many reads.
const MAX_RETAINED_READS: usize = 1024;
/// A search without a limit would make the first evaluation of a wide node quadratic.
const MAX_SEARCHED_READS: usize = 32;

thread_local!(static SPARE: Cell<Option<Box<Reader>>> = const { Cell::new(None) });

/// A value that the reader needs has been replaced since its epoch, and so has one that it has read. It must restart.
#[derive(Debug)]
pub struct Conflict;

/// The results that only one reader or transaction may see, by the serial number of their node.
#[derive(Default)]
pub(crate) struct PrivateResults {
    pub(super) results: FxHashMap<u64, PrivateResult>,
    /// A result with another stamp has to be validated again.
    pub(crate) stamp: u64,
}

impl PrivateResults {
    #[cold]
    fn find(&self, entry: &Entry) -> Option<&PrivateResult> {
        self.results.get(&entry.serial_number)
    }
}

pub(super) struct PrivateResult {
    pub(super) version: Version,
    pub(super) value: Box<dyn Any>,
    pub(super) dependencies: Vec<Read>,
    pub(super) tracked_nodes: Option<TrackedNodes>,
    pub(super) stamp: u64,
}

#[derive(Default)]
pub(super) struct ReaderState {
    pub(super) epoch: Epoch,
    /// The reads of all evaluations in progress, outermost first. One that has not returned has `NO_VERSION`.
    pub(super) reads: Vec<Read>,
    /// What keeps alive those reads that are not declared inputs.
    pub(super) references: Vec<Reference>,
    pub(super) private_results: PrivateResults,
    /// It reads the writes of this thread's transaction, so all its results are private.
    pub(super) is_in_transaction: bool,
    /// It is in a transaction, or may have a private result or a deferred panic. A typical reader checks only this.
    pub(super) has_private_state: bool,
    stack_check: StackCheck,
    /// Its key in `Graph::pins`.
    pin_key: Option<usize>,
    /// It has to restart. If a closure continues nevertheless, its result is discarded.
    pub(super) has_conflict: bool,
    /// A node that has panicked during validation, for the closure that reads it next.
    pub(super) deferred_panic: Option<(NodeId, Box<dyn Any + Send>)>,
    // These are notified and dropped when the read has ended.
    pub(super) marked: MarkedNodes,
    stale_nodes: Vec<TrackedNode>,
    stale_values: Vec<Arc<dyn Any>>,
}

/// Holds the graph's lock from when it needs that until it calls user code.
#[derive(Default)]
pub struct Reader {
    graph: Option<GraphGuard>,
    pub(super) state: ReaderState,
}

impl_opaque_debug!(Reader);

/// The lengths of a reader's `reads` and `references`.
#[derive(Clone, Copy, Default)]
pub(super) struct ReadPosition {
    pub(super) read_count: usize,
    pub(super) reference_count: usize,
}

impl Reader {
    #[inline(always)]
    pub(crate) fn graph(&mut self) -> &mut Graph {
        self.graph.get_or_insert_with(lock_graph)
    }

    #[inline(always)]
    pub(super) fn split(&mut self) -> (&mut Graph, &mut ReaderState) {
        (self.graph.get_or_insert_with(lock_graph), &mut self.state)
    }

    pub(crate) fn set_graph(&mut self, graph: Option<GraphGuard>) {
        self.graph = graph;
    }

    #[inline(always)]
    pub(crate) fn unlock(&mut self) {
        self.graph = None;
    }

    #[inline]
    pub(crate) fn get_epoch(&self) -> Epoch {
        self.state.epoch
    }

    #[inline]
    pub(crate) fn is_in_transaction(&self) -> bool {
        self.state.is_in_transaction
    }

    /// Drops `value` when the read has ended, since its destructor may use states.
    pub(crate) fn defer_drop(&mut self, value: Arc<dyn Any>) {
        self.state.stale_values.push(value);
    }

    /// The version of the result in the node, if that is the one for this reader. It returns with the graph locked.
    #[inline(always)]
    pub(crate) fn find_shared_result(&mut self, id: NodeId) -> Option<Version> {
        let (graph, state) = self.split();
        let entry = &graph.entries[id];
        let is_hidden = |state: &ReaderState| state.is_in_transaction || state.find_current_result(entry).is_some();
        (entry.is_valid_at(state.epoch) && !(state.has_private_state && is_hidden(state))).then_some(entry.version)
    }

    #[inline(always)]
    pub(crate) fn find_private_result(&mut self, id: NodeId) -> Option<(Version, &dyn Any)> {
        if !self.state.has_private_state {
            return None;
        }
        let (graph, state) = self.split();
        state.find_current_result(&graph.entries[id]).map(|result| (result.version, &*result.value))
    }

    /// Records that the innermost evaluation reads `version` of `id`, as a declared input.
    #[inline(always)]
    pub(crate) fn record_read(&mut self, id: NodeId, version: Version) {
        self.state.reads.push(Read { id, version });
    }

    #[inline(always)]
    pub(crate) fn needs_stack_check(&self) -> bool {
        self.state.stack_check.is_outdated()
    }

    /// Runs `evaluate` with enough stack.
    #[cold]
    #[inline(never)]
    pub(crate) fn run_stack_check<R>(&mut self, evaluate: impl FnOnce(&mut Self) -> R) -> R {
        let outer_check = self.state.stack_check;
        let mut reader = DropGuard::new(self, |reader| reader.state.stack_check = outer_check);
        grow_stack(|| {
            reader.state.stack_check = StackCheck::at_caller();
            evaluate(&mut reader)
        })
    }

    /// Removes the last read, which is that of an input, and returns its version.
    #[inline]
    pub(crate) fn pop_read(&mut self) -> Version {
        self.state.reads.pop().expect("a read has ended").version
    }

    /// Calls `read`, and returns its result or its panic. A conflict takes precedence, since it may have caused that.
    #[inline(always)]
    pub(crate) fn catch_panic<R>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<R, Conflict>,
    ) -> Result<thread::Result<R>, Conflict> {
        match catch_unwind(AssertUnwindSafe(|| read(self))) {
            Ok(result) => result.map(Ok),
            Err(panic) => {
                self.unlock();
                if self.state.has_conflict { Err(Conflict) } else { Ok(Err(panic)) }
            }
        }
    }

    pub(crate) fn report_conflict(&mut self) -> Conflict {
        self.state.has_conflict = true;
        Conflict
    }

    /// Moves to the current epoch, which is possible if nothing that it has read has changed.
    #[cold]
    pub(crate) fn try_advance_epoch(&mut self) -> bool {
        let (graph, state) = self.split();
        let is_current = state.reads.iter().all(|read| read.version == NO_VERSION || graph.is_current(read));
        if is_current {
            state.start_at_current_epoch(graph);
        }
        is_current
    }

    /// Prepares the attempt after the conflict with the number `restart_count`. From now on sources retain its values.
    #[cold]
    fn restart(&mut self, restart_count: u32) {
        let (graph, state) = self.split();
        state.discard_reads(ReadPosition::default());
        let pin_key =
            *state.pin_key.get_or_insert_with(|| graph.pins.insert(EpochPin { epoch: 0, is_starving: false }));
        graph.pins[pin_key].is_starving = restart_count >= STARVATION_RESTART_COUNT;
        state.has_conflict = false;
        state.start_at_current_epoch(graph);
    }

    /// Unlocks, and keeps the allocations for this thread's next reader.
    #[inline]
    fn finish(mut self: Box<Self>) {
        if let Some(pin_key) = self.state.pin_key.take() {
            cold_path();
            self.graph().pins.remove(pin_key);
        }
        self.unlock();
        self.state.reads.clear();
        self.state.has_conflict = false;
        if self.state.has_garbage() {
            self.state.release_garbage();
        }
        if self.state.reads.capacity() <= MAX_RETAINED_READS {
            _ = SPARE.try_with(|spare| spare.set(Some(self)));
        }
    }
}

impl ReaderState {
    /// Whether it sees what any new reader would.
    #[inline(always)]
    pub(super) fn is_current(&self) -> bool {
        !self.has_private_state && self.epoch == get_epoch()
    }

    #[inline(always)]
    pub(super) fn get_position(&self) -> ReadPosition {
        ReadPosition { read_count: self.reads.len(), reference_count: self.references.len() }
    }

    /// The nodes that are being evaluated, innermost first, as far as a short search finds them.
    pub(super) fn find_nearest_evaluations(&self) -> impl Iterator<Item = NodeId> {
        self.reads.iter().rev().take(MAX_SEARCHED_READS).filter(|read| read.version == NO_VERSION).map(|read| read.id)
    }

    /// The latest private result for `entry`, which may be outdated.
    #[inline(always)]
    pub(super) fn find_result(&self, entry: &Entry) -> Option<&PrivateResult> {
        if self.has_private_state { self.private_results.find(entry) } else { None }
    }

    #[inline(always)]
    fn find_current_result(&self, entry: &Entry) -> Option<&PrivateResult> {
        self.private_results.find(entry).filter(|result| result.stamp == self.private_results.stamp)
    }

    fn start_at_current_epoch(&mut self, graph: &mut Graph) {
        self.epoch = get_epoch();
        self.private_results.stamp += 1;
        self.pin_key.into_iter().for_each(|pin_key| graph.pins[pin_key].epoch = self.epoch);
    }

    /// The nodes that only those reads have kept alive are dropped when the whole read has ended.
    #[inline(always)]
    pub(super) fn discard_reads(&mut self, start: ReadPosition) {
        self.reads.truncate(start.read_count);
        while self.references.len() > start.reference_count {
            self.release_last_reference();
        }
    }

    fn release_last_reference(&mut self) {
        match self.references.pop() {
            Some(Reference::Previous(nodes)) => self.release_nodes(nodes),
            Some(Reference::New(node)) => self.stale_nodes.push(node),
            None => {}
        }
    }

    /// If this is the last reference to `nodes`, they are dropped when the read has ended.
    #[inline]
    pub(super) fn release_nodes(&mut self, nodes: TrackedNodes) {
        if let Some(nodes) = Arc::into_inner(nodes) {
            cold_path();
            self.stale_nodes.extend(nodes);
        }
    }

    #[inline]
    fn has_garbage(&self) -> bool {
        self.has_private_state || self.stale_nodes.len() | self.stale_values.len() | self.marked.len() != 0
    }

    fn release_garbage(&mut self) {
        (self.deferred_panic, self.private_results) = Default::default();
        self.stale_nodes.clear();
        run_with_finalizer(
            || notify_subscribers(&mem::take(&mut self.marked)),
            || for_each_catching_panics(self.stale_values.drain(..), drop),
        );
    }
}

/// Calls `read` with a new reader, until it has no conflict. With the `private_results` of a transaction, it sees that
/// transaction's writes.
#[inline]
pub(crate) fn run_reader<R>(
    mut private_results: Option<&mut PrivateResults>,
    mut read: impl FnMut(&mut Reader) -> Result<R, Conflict>,
) -> R {
    run_outside_computation(move || {
        let mut reader = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let is_in_transaction = private_results.is_some();
        swap_private_results(&mut reader, &mut private_results);
        let (_, state) = reader.split();
        (state.is_in_transaction, state.has_private_state) = (is_in_transaction, is_in_transaction);
        state.epoch = get_epoch();
        state.stack_check = if is_evaluating() { StackCheck::default() } else { StackCheck::at_caller() };
        let mut reader = DropGuard::new(reader, move |mut reader| {
            swap_private_results(&mut reader, &mut private_results);
            reader.finish();
        });
        // Without unwinding, a conflict cannot stop a closure. So that must be as rare as possible.
        let mut restart_count = 0;
        if cfg!(not(panic = "unwind")) && !reader.is_in_transaction() {
            reader.restart(restart_count);
        }
        loop {
            match reader.catch_panic(&mut read) {
                Ok(result) => return result.unwrap_or_else(|panic| resume_unwind(panic)),
                Err(Conflict) => restart_count += 1,
            }
            reader.restart(restart_count);
        }
    })
}

#[inline(always)]
fn swap_private_results(reader: &mut Reader, results: &mut Option<&mut PrivateResults>) {
    if let Some(results) = results {
        mem::swap(*results, &mut reader.state.private_results);
    }
}
