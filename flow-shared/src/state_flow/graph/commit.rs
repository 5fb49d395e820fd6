//! Stores the version and the edges with which an evaluation has ended.

use super::entries::{NO_VERSION, Read};
use super::reader::{PrivateResult, ReadPosition, ReaderState};
use super::tracking::collect_tracked_nodes;
use super::{Graph, NodeId, Reader, Version};
use std::any::Any;
use std::mem;

/// Gives `id` the reads from `start` on as its edges, and `version`. Returns false if that result must stay private.
#[inline(always)]
pub(super) fn update_node(
    graph: &mut Graph,
    state: &mut ReaderState,
    id: NodeId,
    start: ReadPosition,
    input_count: usize,
    version: Version,
) -> bool {
    if !(state.is_current() && graph.entries[id].is_marked()) {
        return update_node_in_any_epoch(graph, state, id, start, input_count, version);
    }
    graph.entries[id].set_valid_from(state.epoch);
    store_version_and_edges(graph, state, id, start, input_count, version);
    true
}

#[cold]
#[inline(never)]
fn update_node_in_any_epoch(
    graph: &mut Graph,
    state: &mut ReaderState,
    id: NodeId,
    start: ReadPosition,
    input_count: usize,
    version: Version,
) -> bool {
    if state.is_in_transaction || !graph.entries[id].is_older_than(state.epoch) {
        return false;
    }
    store_version_and_edges(graph, state, id, start, input_count, version);
    if state.is_current() {
        graph.entries[id].set_valid_from(state.epoch);
    } else {
        graph.update_validity(id, state.epoch, &mut state.marked);
    }
    true
}

#[inline(always)]
fn store_version_and_edges(
    graph: &mut Graph,
    state: &mut ReaderState,
    id: NodeId,
    start: ReadPosition,
    input_count: usize,
    version: Version,
) {
    let entry = &mut graph.entries[id];
    (entry.version, entry.revision) = (version, entry.revision.wrapping_add(1));
    let reads = &state.reads[start.read_count..];
    if state.references.len() == start.reference_count
        && reads.len() == input_count
        && entry.dependencies.len() == input_count
    {
        entry.dependencies.copy_from_slice(reads);
        state.reads.truncate(start.read_count);
    } else {
        update_edges(graph, state, id, start, input_count);
    }
}

/// The edges of `id` may now lead to other nodes.
#[inline(never)]
fn update_edges(graph: &mut Graph, state: &mut ReaderState, id: NodeId, start: ReadPosition, input_count: usize) {
    let (edges, reads) = (&mut graph.entries[id].dependencies, &state.reads[start.read_count..]);
    let update_edge = |(edge, read): (&mut Read, &Read)| {
        edge.version = read.version;
        edge.id == read.id
    };
    if edges.len() != reads.len() || !edges.iter_mut().zip(reads).all(update_edge) {
        replace_edges(graph, state, id, start, input_count);
    }
    state.discard_reads(start);
}

#[cold]
fn replace_edges(graph: &mut Graph, state: &mut ReaderState, id: NodeId, start: ReadPosition, input_count: usize) {
    graph.replace_dependencies(id, &state.reads[start.read_count..]);
    let nodes = collect_tracked_nodes(state, start, input_count);
    if let Some(replaced_nodes) = mem::replace(&mut graph.entries[id].tracked_nodes, nodes) {
        state.release_nodes(replaced_nodes);
    }
}

#[cold]
pub(super) fn store_private_result(
    reader: &mut Reader,
    id: NodeId,
    start: ReadPosition,
    input_count: usize,
    version: Version,
    value: Box<dyn Any>,
) {
    let (graph, state) = reader.split();
    let tracked_nodes = collect_tracked_nodes(state, start, input_count);
    let dependencies = state.reads.split_off(start.read_count);
    let result = PrivateResult { version, value, dependencies, tracked_nodes, stamp: state.private_results.stamp };
    state.discard_reads(start);
    state.has_private_state = true;
    let _replaced = state.private_results.results.insert(graph.entries[id].serial_number, result);
    reader.unlock();
}

/// Ends an evaluation that has no result. A node that has panicked keeps its edges, so that a write still marks it.
#[cold]
pub(super) fn record_failure(
    reader: &mut Reader,
    id: NodeId,
    start: ReadPosition,
    input_count: usize,
    has_taken_value: bool,
) {
    let (graph, state) = reader.split();
    graph.entries[id].is_taken &= !has_taken_value;
    let has_read_inputs =
        state.reads[start.read_count..].iter().take_while(|read| read.version != NO_VERSION).count() >= input_count;
    if !has_read_inputs && graph.entries[id].dependencies.len() >= input_count {
        repeat_previous_reads(graph, state, id, start);
    }
    if state.has_conflict || !update_node_in_any_epoch(graph, state, id, start, input_count, NO_VERSION) {
        state.discard_reads(start);
    }
    reader.unlock();
}

/// Replaces the reads from `start` on with the edges of `id`. Its closure has not run, so its dependencies, and the
/// subscriptions behind them, stay the same.
fn repeat_previous_reads(graph: &Graph, state: &mut ReaderState, id: NodeId, start: ReadPosition) {
    state.reads.truncate(start.read_count);
    for &Read { id, .. } in &graph.entries[id].dependencies {
        let dependency = &graph.entries[id];
        let version = if dependency.is_valid_at(state.epoch) { dependency.version } else { NO_VERSION };
        state.reads.push(Read { id, version });
    }
}
