//! Checks whether what a closure has read in its last run is unchanged.

use super::entries::{NO_VERSION, Read};
use super::prefetch::prefetch_dependencies;
use super::reader::ReaderState;
use super::tracking::{Reference, TrackedNode, TrackedNodes};
use super::{Conflict, Graph, NodeId, NodeRef, Reader, SourceNode, Version};
use crate::state_flow::transaction::claim_source;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The dependencies of the previous result of `id`. `None` if there is none, or if it has left `revision`.
#[inline(always)]
pub(super) fn get_previous_edges<'a>(
    graph: &'a Graph,
    state: &'a ReaderState,
    id: NodeId,
    revision: u32,
) -> Option<&'a [Read]> {
    let entry = &graph.entries[id];
    match state.find_result(entry) {
        Some(result) => Some(&result.dependencies),
        None => (entry.revision == revision && entry.version != NO_VERSION).then_some(&entry.dependencies),
    }
}

#[inline(always)]
fn clone_tracked_nodes(reader: &mut Reader, id: NodeId) -> TrackedNodes {
    let (graph, state) = reader.split();
    let entry = &graph.entries[id];
    let nodes = state.find_result(entry).map_or(&entry.tracked_nodes, |result| &result.tracked_nodes);
    nodes.clone().expect("the previous result has tracked reads")
}

/// Keeps alive what the closure has read last time, for its next run.
#[inline(never)]
pub(super) fn keep_tracked_nodes(reader: &mut Reader, id: NodeId) {
    let nodes = clone_tracked_nodes(reader, id);
    reader.state.references.push(Reference::Previous(nodes));
}

/// [`keep_tracked_nodes`], and returns whether they are all unchanged. If so, they count as read again.
#[inline(never)]
pub(super) fn check_tracked_reads(
    reader: &mut Reader,
    id: NodeId,
    revision: u32,
    input_count: usize,
) -> Result<bool, Conflict> {
    let nodes = clone_tracked_nodes(reader, id);
    let is_unchanged = check_nodes(reader, id, revision, input_count, &nodes);
    reader.state.references.push(Reference::Previous(nodes));
    is_unchanged
}

/// It does not unwind, so `nodes` is never dropped under the graph's lock.
#[inline(always)]
fn check_nodes(
    reader: &mut Reader,
    id: NodeId,
    revision: u32,
    input_count: usize,
    nodes: &[TrackedNode],
) -> Result<bool, Conflict> {
    let read_count = reader.state.reads.len();
    prefetch_dependencies(reader.graph(), id);
    for (index, node) in nodes.iter().enumerate() {
        let version = match reader.find_shared_result(node.id) {
            Some(version) => version,
            None => refresh_dependency(reader, node)?,
        };
        let (graph, state) = reader.split();
        let edges = get_previous_edges(graph, state, id, revision).unwrap_or_default();
        let read = Read { id: node.id, version };
        if version == NO_VERSION || edges.len() != input_count + nodes.len() || edges[input_count + index] != read {
            state.reads.truncate(read_count);
            return Ok(false);
        }
        graph.entries[read.id].read_index = state.reads.len() as u32;
        state.reads.push(read);
    }
    Ok(true)
}

/// The version of a node that has no shared result for `reader`, or `NO_VERSION` if only the closure's own read can
/// determine that.
#[inline(always)]
fn refresh_dependency(reader: &mut Reader, &TrackedNode { id, ref node }: &TrackedNode) -> Result<Version, Conflict> {
    let result = reader.catch_panic(|reader| match node {
        NodeRef::Derived(derived) => derived.refresh(reader).map(|()| reader.pop_read()),
        NodeRef::Source(source) if reader.is_in_transaction() => Ok(get_version_in_transaction(reader, id, source)),
        NodeRef::Source(_) => Ok(NO_VERSION),
    })?;
    // The closure may catch the panic, or no longer read the node.
    Ok(result.unwrap_or_else(|panic| {
        let state = &mut reader.state;
        (state.deferred_panic, state.has_private_state) = (Some((id, panic)), true);
        NO_VERSION
    }))
}

#[cold]
fn get_version_in_transaction(reader: &mut Reader, id: NodeId, source: &Arc<SourceNode>) -> Version {
    reader.unlock();
    claim_source(source);
    let pending_version = Some(source.pending_version.load(Relaxed)).filter(|&version| version != 0);
    pending_version.unwrap_or(reader.graph().entries[id].version)
}
