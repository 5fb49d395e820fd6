//! One evaluation of a derived state: it checks the dependencies, may run the closure, and stores the new edges.

use super::commit::{record_failure, store_private_result, update_node};
use super::context::lend_closure_run;
use super::entries::NO_VERSION;
use super::prefetch::prefetch_dependencies;
use super::reader::ReadPosition;
use super::recursion::CycleGuard;
use super::tracking::ClosureRun;
use super::validation::{check_tracked_reads, get_previous_edges, keep_tracked_nodes};
use super::{Conflict, Graph, NodeId, Reader, Version};
use std::any::Any;
use std::hint::cold_path;
use std::mem;
use std::panic::{Location, resume_unwind};
use std::thread;

/// How often a reader yields to another that is updating a value in place, before it computes its own from the start.
const MAX_YIELDS_FOR_TAKEN_VALUE: u32 = 10_000;

/// How the previous result relates to the reader's epoch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Validity {
    Unchanged,
    /// Declared inputs have changed, and no other dependency has.
    InputsChanged,
    Changed,
}

/// Its methods are inlined, and pass only scalars to the rare paths, so that it can stay in registers.
pub(crate) struct Evaluation<'a> {
    pub(crate) reader: &'a mut Reader,
    id: NodeId,
    /// Where its reads begin in those of the reader. The read before them is that of the node itself.
    start: ReadPosition,
    /// Usually a constant, which unrolls the loops over the edges.
    input_count: usize,
    /// The revision of the node whose edges it checks.
    revision: u32,
    has_taken_value: bool,
    /// [`read_marked_inputs`](Self::read_marked_inputs) has found a change, so the edges need no comparison.
    has_changed_input: bool,
}

impl Evaluation<'_> {
    /// The caller then reads the declared inputs, and ends with [`try_commit`](Self::try_commit) and
    /// [`finish`](Self::finish).
    #[inline(always)]
    pub(crate) fn begin(reader: &mut Reader, id: NodeId, input_count: usize) -> Evaluation<'_> {
        reader.record_read(id, NO_VERSION);
        if reader.state.has_private_state {
            resume_deferred_panic(reader, id);
        }
        let start = reader.state.get_position();
        Evaluation { reader, id, start, input_count, revision: 0, has_taken_value: false, has_changed_input: false }
    }

    /// Whether the unmarked edges of the node have the right versions for this reader. It returns with the graph locked.
    #[inline(always)]
    pub(crate) fn can_reuse_inputs(&mut self) -> bool {
        let (graph, state) = self.reader.split();
        state.is_current() && graph.entries[self.id].version != NO_VERSION
    }

    /// Calls `read` with the index of each marked input, and then records all inputs as read. If a write has intervened,
    /// it records none and returns false. The graph has stayed locked since [`can_reuse_inputs`](Self::can_reuse_inputs).
    #[inline(always)]
    pub(crate) fn read_marked_inputs(
        &mut self,
        mut read: impl FnMut(usize, &mut Reader) -> Result<(), Conflict>,
    ) -> Result<bool, Conflict> {
        let (graph, state) = self.reader.split();
        let (epoch, indices) = (state.epoch, graph.entries[self.id].marked_edges.get().iter_indices(self.input_count));
        for index in indices.clone() {
            read(index, self.reader)?;
        }
        self.reader.state.reads.truncate(self.start.read_count);
        if !self.can_reuse_inputs() || self.reader.get_epoch() != epoch {
            return Ok(false);
        }
        let (graph, state) = self.reader.split();
        state.reads.extend_from_slice(&graph.entries[self.id].dependencies[..self.input_count]);
        for index in indices {
            let read = &mut state.reads[self.start.read_count + index];
            let version = graph.entries[read.id].version;
            self.has_changed_input |= mem::replace(&mut read.version, version) != version;
        }
        Ok(true)
    }

    #[inline(always)]
    pub(crate) fn prefetch_dependencies(&mut self) {
        prefetch_dependencies(self.reader.graph(), self.id);
    }

    /// Completes the read of the node.
    #[inline(always)]
    pub(crate) fn finish(self, version: Version) {
        self.reader.state.reads[self.start.read_count - 1].version = version;
        mem::forget(self);
    }

    /// Compares the previous dependencies with the reader's epoch, once the declared inputs have been read. It stops at
    /// the first change, since the closure may no longer read the rest. It returns with the graph locked.
    #[inline(always)]
    pub(crate) fn check_dependencies(&mut self, is_incremental: bool) -> Result<Validity, Conflict> {
        if is_incremental {
            wait_for_taken_value(self.reader, self.id);
        }
        let (graph, state) = self.reader.split();
        self.revision = graph.entries[self.id].revision;
        let Some(edges) = get_previous_edges(graph, state, self.id, self.revision) else {
            cold_path();
            return Ok(Validity::Changed);
        };
        let has_tracked_reads = edges.len() != self.input_count;
        let is_changed = self.has_changed_input || {
            let inputs = &state.reads[self.start.read_count..][..self.input_count];
            inputs.iter().zip(&edges[..self.input_count]).any(|(input, edge)| input.version != edge.version)
        };
        if is_changed && !is_incremental {
            if has_tracked_reads {
                keep_tracked_nodes(self.reader, self.id);
            }
            return Ok(Validity::Changed);
        }
        if has_tracked_reads && !check_tracked_reads(self.reader, self.id, self.revision, self.input_count)? {
            return Ok(Validity::Changed);
        }
        Ok(if is_changed { Validity::InputsChanged } else { Validity::Unchanged })
    }

    /// The previous result if it is private, and otherwise the graph, for reading it from the node.
    #[inline(always)]
    pub(crate) fn get_private_result(&mut self) -> Result<(Version, &dyn Any), &Graph> {
        let (graph, state) = self.reader.split();
        let result = state.find_result(&graph.entries[self.id]);
        result.map(|result| (result.version, &*result.value)).ok_or(graph)
    }

    /// Returns whether another reader has stored a result since the last call. It returns with the graph locked.
    #[inline(always)]
    pub(crate) fn update_revision(&mut self) -> bool {
        let revision = self.reader.graph().entries[self.id].revision;
        mem::replace(&mut self.revision, revision) != revision
    }

    /// Whether the caller may move the previous value out of the node. If so, the node has none until the commit.
    #[inline]
    pub(crate) fn try_take_value(&mut self) -> bool {
        let (graph, state) = self.reader.split();
        let entry = &mut graph.entries[self.id];
        self.has_taken_value = !state.has_private_state && entry.is_older_than(state.epoch);
        if self.has_taken_value {
            (entry.version, entry.is_taken) = (NO_VERSION, true);
        }
        self.has_taken_value
    }

    pub(crate) fn discard_tracked_reads(&mut self) {
        let read_count = self.start.read_count + self.input_count;
        self.reader.state.discard_reads(ReadPosition { read_count, ..self.start });
    }

    /// How many dependencies it has so far, besides the declared inputs.
    #[inline]
    pub(crate) fn get_tracked_read_count(&mut self) -> usize {
        self.reader.state.reads.len() - self.start.read_count - self.input_count
    }

    /// Runs the user's closure, under no lock, and adds what it reads to the dependencies.
    #[inline(always)]
    pub(crate) fn run_closure<R>(&mut self, closure: impl FnOnce() -> R) -> Result<R, Conflict> {
        self.reader.unlock();
        let run = ClosureRun { reader: self.reader, start: self.start, input_count: self.input_count };
        let result = lend_closure_run(run, closure);
        if self.reader.state.has_conflict { Err(Conflict) } else { Ok(result) }
    }

    /// Gives the node its new dependencies, and `version` or else a new one. The caller then stores the value before it
    /// unlocks. If the result is not for other readers to see, the caller passes it to
    /// [`store_private_result`](Self::store_private_result) instead.
    #[inline(always)]
    pub(crate) fn try_commit(&mut self, version: Option<Version>) -> Result<(Version, &mut Graph), Version> {
        let (graph, state) = self.reader.split();
        let version = version.unwrap_or_else(|| graph.create_serial_number());
        let is_shared = update_node(graph, state, self.id, self.start, self.input_count, version);
        if self.has_taken_value {
            graph.entries[self.id].is_taken = false;
        }
        if is_shared { Ok((version, graph)) } else { Err(version) }
    }

    #[inline(always)]
    pub(crate) fn store_private_result(&mut self, version: Version, value: Box<dyn Any>) {
        store_private_result(self.reader, self.id, self.start, self.input_count, version, value);
    }
}

impl Drop for Evaluation<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        record_failure(self.reader, self.id, self.start, self.input_count, self.has_taken_value);
    }
}

#[inline]
fn wait_for_taken_value(reader: &mut Reader, id: NodeId) {
    for _ in 0..MAX_YIELDS_FOR_TAKEN_VALUE {
        let entry = &reader.graph().entries[id];
        if entry.version != NO_VERSION || !entry.is_taken {
            return;
        }
        reader.unlock();
        thread::yield_now();
    }
}

#[cold]
fn resume_deferred_panic(reader: &mut Reader, id: NodeId) {
    if let Some((_, panic)) = reader.state.deferred_panic.take_if(|(failed_id, _)| *failed_id == id) {
        reader.unlock();
        resume_unwind(panic);
    }
}

/// Guards the evaluation of `id`, which was created at `site`, and panics if that is part of a cycle.
#[inline(always)]
pub(crate) fn check_for_cycle(reader: &mut Reader, id: NodeId, site: &Location<'_>) -> impl Sized + use<> {
    CycleGuard::enter(id).unwrap_or_else(|| panic_on_cycle(reader, id, site))
}

#[cold]
fn panic_on_cycle(reader: &mut Reader, id: NodeId, site: &Location<'_>) -> ! {
    reader.record_read(id, NO_VERSION);
    reader.unlock();
    panic!("the derived state created at {site} depends on itself: remove the read that closes the cycle")
}
