//! The nodes and edges, and how a write marks them. All of it runs under the graph's lock, and calls no user code.

use super::SourceNode;
use super::arena::{Arena, SlotId};
use super::edge_set::EdgeSet;
use super::prefetch::prefetch_marked_node;
use super::subscriber::Waiters;
use super::tracking::TrackedNodes;
use crate::internal::statics::define_static;
use crossbeam_utils::CachePadded;
use flow_core::internal::SmallVec;
use flow_core::internal::primitives::atomic::{AtomicU64, Ordering};
use flow_core::internal::primitives::{SpinGuard, SpinLock};
use rustc_hash::FxHashSet;
use slab::Slab;
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem;
use std::sync::Weak;

pub(crate) type NodeId = SlotId<Entry>;
/// The number of writes and transactions that have changed a tracked source.
pub(crate) type Epoch = u64;
/// Identifies one value of a node.
pub(crate) type Version = u64;
/// The marked nodes that have subscribers.
pub(crate) type MarkedNodes = SmallVec<NodeId, 8>;
pub(crate) type GraphGuard = SpinGuard<'static, Graph>;

/// The version of a node that has no value: it has not been computed, or has panicked.
pub(super) const NO_VERSION: Version = Version::MAX;
const UNMARKED: Epoch = Epoch::MAX;

define_static!(GRAPH: CachePadded<SpinLock<Graph>> = CachePadded::new(SpinLock::new(Graph::new())));
// Written under the graph's lock.
define_static!(EPOCH: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0)));

#[inline]
pub(crate) fn lock_graph() -> GraphGuard {
    GRAPH.lock()
}

#[inline]
pub(crate) fn get_epoch() -> Epoch {
    EPOCH.load(Ordering::Acquire)
}

pub(crate) struct Graph {
    pub(super) entries: Arena<Entry>,
    /// The readers for which sources retain replaced values.
    pub(super) pins: Slab<EpochPin>,
    last_serial_number: u64,
    /// Empty between calls. It keeps its allocation.
    queue: VecDeque<NodeId>,
}

pub(super) struct EpochPin {
    pub(super) epoch: Epoch,
    /// The reader has restarted repeatedly, so every edit must leave the old value intact.
    pub(super) is_starving: bool,
}

/// A node's value is that of each epoch in `valid_from..marked_at`. The dependents of a marked node are marked too,
/// unless they have panicked.
///
/// The first cache line has all that a read needs, and the first two all that marking does.
#[derive(Default)]
#[repr(C, align(128))]
pub(crate) struct Entry {
    pub(super) version: Version,
    pub(super) valid_from: Epoch,
    /// A cell, so that marking can borrow a node and its dependents at once.
    pub(super) marked_at: Cell<Epoch>,
    dependents: SmallVec<Dependent, 1>,
    /// A slot for each subscriber.
    pub(super) waiters: Option<Box<Waiters>>,
    /// Where the state has its value and its inputs. It is only prefetched.
    pub(super) state_address: usize,
    /// The dependencies that may have changed since `valid_from`.
    pub(super) marked_edges: Cell<EdgeSet>,
    /// Changes whenever `dependencies` or their versions do.
    pub(super) revision: u32,
    /// Where a reader has last recorded a read of this node. It finds repeated reads in constant time.
    pub(super) read_index: u32,
    /// Keeps alive the dependencies after the declared inputs, which the state itself owns.
    pub(super) tracked_nodes: Option<TrackedNodes>,
    /// The declared inputs, and then the states that the closure has read, in order.
    pub(super) dependencies: SmallVec<Read, 4>,
    /// Changes whenever the set of sources behind this node may have.
    pub(super) shape: Cell<u64>,
    /// The `revision` and `shape` of which its subscribers were last notified.
    pub(super) notified: (u32, u64),
    /// For each dependency, the index of this node in its `dependents`.
    dependent_indices: SmallVec<u32, 4>,
    /// Unlike its ID, this is never reused.
    pub(super) serial_number: u64,
    /// `None` for a derived state.
    pub(super) source: Option<Weak<SourceNode>>,
    /// A reader has taken the value, to update it in place.
    pub(super) is_taken: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Read {
    pub(super) id: NodeId,
    pub(super) version: Version,
}

#[derive(Clone, Copy)]
struct Dependent {
    id: NodeId,
    /// The index of this edge in the `dependencies` of `id`.
    edge_index: usize,
}

impl Entry {
    #[inline]
    pub(super) fn is_marked(&self) -> bool {
        self.marked_at.get() != UNMARKED
    }

    #[inline]
    pub(super) fn is_valid_at(&self, epoch: Epoch) -> bool {
        epoch < self.marked_at.get() && self.valid_from <= epoch && self.version != NO_VERSION
    }

    #[inline]
    pub(super) fn set_valid_from(&mut self, epoch: Epoch) {
        (self.valid_from, self.marked_at, self.marked_edges) = (epoch, Cell::new(UNMARKED), Cell::default());
    }

    /// Whether a result for `epoch` is newer than the one that it has.
    #[inline]
    pub(super) fn is_older_than(&self, epoch: Epoch) -> bool {
        self.valid_from <= epoch && (self.marked_at.get() <= epoch || self.version == NO_VERSION)
    }
}

impl Graph {
    const fn new() -> Self {
        Self { entries: Arena::new(), pins: Slab::new(), last_serial_number: 0, queue: VecDeque::new() }
    }

    /// A number that is greater than every earlier one.
    #[inline]
    pub(super) fn create_serial_number(&mut self) -> u64 {
        self.last_serial_number += 1;
        self.last_serial_number
    }

    pub(crate) fn add_node(&mut self, source: Option<Weak<SourceNode>>, state_address: usize) -> NodeId {
        let serial_number = self.create_serial_number();
        self.entries.insert(Entry {
            version: NO_VERSION,
            marked_at: Cell::new(if source.is_some() { UNMARKED } else { 0 }),
            shape: Cell::new(serial_number),
            serial_number,
            source,
            state_address,
            ..Entry::default()
        })
    }

    /// Removes a node that has no dependents. Returns what to drop after unlocking.
    pub(crate) fn remove_node(&mut self, id: NodeId) -> impl Sized + use<> {
        self.unlink_dependencies(id);
        self.entries.remove(id)
    }

    #[inline]
    pub(crate) fn advance_epoch(&mut self) -> Epoch {
        let epoch = EPOCH.load(Ordering::Relaxed) + 1;
        EPOCH.store(epoch, Ordering::Release);
        epoch
    }

    /// Whether a reader may need a value that was current in `valid_from..valid_until`.
    #[inline]
    pub(crate) fn is_pinned(&self, valid_from: Epoch, valid_until: Epoch) -> bool {
        !self.pins.is_empty() && self.pins.iter().any(|(_, pin)| (valid_from..valid_until).contains(&pin.epoch))
    }

    /// Whether an edit of a value that has been current since `valid_from` must work on a copy.
    #[inline]
    pub(crate) fn needs_copy(&self, valid_from: Epoch) -> bool {
        !self.pins.is_empty() && self.pins.iter().any(|(_, pin)| pin.is_starving || pin.epoch >= valid_from)
    }

    /// Records a write to the source `id`, and returns whether the graph needs to see its next write.
    #[inline]
    pub(super) fn record_write(
        &mut self,
        id: NodeId,
        version: Version,
        epoch: Epoch,
        marked: &mut MarkedNodes,
    ) -> bool {
        let entry = &mut self.entries[id];
        (entry.version, entry.valid_from) = (version, epoch);
        let is_needed = !entry.dependents.is_empty() || !self.pins.is_empty();
        self.mark_dependents(id, epoch, marked);
        is_needed
    }

    /// Marks all that depends on `id`, breadth first, so that subscribers are notified in the order of their depth.
    fn mark_dependents(&mut self, id: NodeId, epoch: Epoch, marked: &mut MarkedNodes) {
        self.visit_dependents(id, |Dependent { id, edge_index }, entry| {
            entry.marked_edges.update(|edges| edges.with_index(edge_index));
            let was_unmarked = !entry.is_marked();
            if was_unmarked {
                entry.marked_at.set(epoch);
                // A subscriber reads its node much later, or never.
                if entry.waiters.is_some() {
                    marked.push(id);
                } else {
                    prefetch_marked_node(id, entry);
                }
            }
            was_unmarked
        });
    }

    /// Calls `visit` for the dependents of `id`, and for those of each node for which it returns true.
    #[inline]
    fn visit_dependents(&mut self, mut id: NodeId, mut visit: impl FnMut(Dependent, &Entry) -> bool) {
        let Self { entries, queue, .. } = self;
        loop {
            // A chain bypasses the queue.
            while queue.is_empty()
                && let [dependent] = entries[id].dependents[..]
            {
                id = dependent.id;
                if !visit(dependent, &entries[id]) {
                    return;
                }
            }
            for &dependent in &entries[id].dependents {
                let entry = &entries[dependent.id];
                if visit(dependent, entry) && !entry.dependents.is_empty() {
                    queue.push_back(dependent.id);
                }
            }
            let Some(next) = queue.pop_front() else { return };
            id = next;
        }
    }

    /// The addresses of `id` and of all that depends on it.
    pub(super) fn find_dependents(&mut self, id: NodeId) -> FxHashSet<usize> {
        let mut found = FxHashSet::from_iter([id.get_address()]);
        self.visit_dependents(id, |dependent, _| found.insert(dependent.id.get_address()));
        found
    }

    /// Replaces the edges from `id` to its dependencies.
    #[cold]
    pub(super) fn replace_dependencies(&mut self, id: NodeId, dependencies: &[Read]) {
        self.unlink_dependencies(id);
        for (edge_index, dependency) in dependencies.iter().enumerate() {
            let dependents = &mut self.entries[dependency.id].dependents;
            let dependent_index = dependents.len() as u32;
            dependents.push(Dependent { id, edge_index });
            self.entries[id].dependent_indices.push(dependent_index);
        }
        let shape = self.create_serial_number();
        let entry = &mut self.entries[id];
        (entry.dependencies, entry.shape) = (dependencies.into(), Cell::new(shape));
        self.visit_dependents(id, |_, entry| entry.shape.replace(shape) != shape);
    }

    fn unlink_dependencies(&mut self, id: NodeId) {
        for (index, dependency) in mem::take(&mut self.entries[id].dependencies).into_iter().enumerate() {
            let dependent_index = self.entries[id].dependent_indices[index];
            let dependents = &mut self.entries[dependency.id].dependents;
            dependents.swap_remove(dependent_index as usize);
            if let Some(&moved) = dependents.get(dependent_index as usize) {
                self.entries[moved.id].dependent_indices[moved.edge_index] = dependent_index;
            }
        }
        self.entries[id].dependent_indices.clear();
    }

    /// Sets the epochs for which `id` is valid, once it has been evaluated for `epoch`, which may be a past one.
    #[cold]
    pub(super) fn update_validity(&mut self, id: NodeId, epoch: Epoch, marked: &mut MarkedNodes) {
        let (mut valid_from, mut marked_at) = (0, UNMARKED);
        for edge in &self.entries[id].dependencies {
            let dependency = &self.entries[edge.id];
            // That edge has closed a cycle, or follows an input that has panicked.
            if edge.version == NO_VERSION && dependency.marked_at.get() <= epoch {
                continue;
            }
            if dependency.version != edge.version {
                (valid_from, marked_at) = (epoch, get_epoch().min(epoch + 1));
                break;
            }
            (valid_from, marked_at) =
                (valid_from.max(dependency.valid_from), marked_at.min(dependency.marked_at.get()));
        }
        let entry = &mut self.entries[id];
        let was_marked = entry.is_marked();
        (entry.valid_from, entry.marked_at, entry.marked_edges) =
            (valid_from, Cell::new(marked_at), Cell::new(EdgeSet::ALL));
        if marked_at != UNMARKED {
            marked.extend((!was_marked).then_some(id));
            self.mark_dependents(id, marked_at, marked);
        }
    }

    /// Unmarks `id` if its dependencies are known to be unchanged, which needs no computation.
    #[inline]
    pub(super) fn unmark_if_unchanged(&mut self, id: NodeId) -> &mut Entry {
        let entry = &self.entries[id];
        let is_unchanged = entry.is_marked()
            && entry.version != NO_VERSION
            && entry.dependencies.iter().all(|edge| self.is_current(edge));
        let entry = &mut self.entries[id];
        if is_unchanged {
            entry.set_valid_from(get_epoch());
        }
        entry
    }

    #[inline]
    pub(super) fn is_current(&self, edge: &Read) -> bool {
        let dependency = &self.entries[edge.id];
        dependency.version == edge.version && !dependency.is_marked()
    }
}
