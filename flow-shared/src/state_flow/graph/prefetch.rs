//! Starts loading the nodes that an evaluation is about to read.
//!
//! A large graph is seldom in the cache, and following its edges would miss the cache at one node after another.
//! Prefetching overlaps those misses.

use super::cache_lines::{CACHE_LINE_BYTES, prefetch_lines};
use super::entries::Entry;
use super::{Graph, NodeId, Reader};
use std::iter;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// How many dependents of a source a write prefetches. Each has two addresses: its entry's and its state's.
const PATH_NODE_COUNT: usize = 5;

/// The addresses of a source's entry, and of the nodes through which it was first read, nearest first. Outdated ones
/// do no harm.
#[derive(Default)]
pub(crate) struct DependentPath([AtomicUsize; 1 + 2 * PATH_NODE_COUNT]);

impl DependentPath {
    /// Records the evaluations that `reader` has in progress, which is reading `source`.
    #[cold]
    pub(crate) fn record(&self, source: NodeId, reader: &mut Reader) {
        let (graph, state) = reader.split();
        let dependents =
            state.find_nearest_evaluations().flat_map(|id| [id.get_address(), graph.entries[id].state_address]);
        // Prefetching an unmapped address is slow, so no slot stays zero.
        let addresses = iter::once(source.get_address()).chain(dependents).chain(iter::repeat(source.get_address()));
        self.0.iter().zip(addresses).for_each(|(slot, address)| slot.store(address, Relaxed));
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        let [source, dependents @ ..] = &self.0;
        prefetch_lines::<1>(source.load(Relaxed));
        for [entry, state] in dependents.as_chunks().0 {
            prefetch_lines::<2>(entry.load(Relaxed));
            prefetch_lines::<1>(state.load(Relaxed));
        }
    }
}

/// Loads what the evaluation of `id` needs beyond the two lines of its entry that marking reads.
#[inline(always)]
pub(super) fn prefetch_marked_node(id: NodeId, entry: &Entry) {
    prefetch_lines::<1>(id.get_address() + 2 * CACHE_LINE_BYTES);
    prefetch_lines::<4>(entry.state_address);
}

/// Loads the previous dependencies of `id`, which are about to be read one after another.
#[inline]
pub(super) fn prefetch_dependencies(graph: &Graph, id: NodeId) {
    let dependencies = &graph.entries[id].dependencies;
    if dependencies.len() < 2 {
        return;
    }
    dependencies.iter().for_each(|edge| prefetch_lines::<2>(edge.id.get_address()));
    dependencies.iter().for_each(|edge| prefetch_lines::<2>(graph.entries[edge.id].state_address));
}
