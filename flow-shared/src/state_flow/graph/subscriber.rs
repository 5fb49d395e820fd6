//! A subscriber of a derived state: when it is woken, and the sources that it counts for.

use super::entries::Entry;
use super::{Graph, NodeId, SourceNode, Version, lock_graph};
use flow_core::internal::{for_each_catching_panics, wake_direct};
use rustc_hash::{FxHashMap, FxHashSet};
use slab::Slab;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::{iter, mem};

/// Wakes the subscribers of the `marked` nodes, one at a time. A listener computes its node when it is woken, and that
/// may show that later nodes are unchanged.
#[inline]
pub(crate) fn notify_subscribers(marked: &[NodeId]) {
    if !marked.is_empty() {
        wake_outdated_subscribers(marked);
    }
}

fn wake_outdated_subscribers(mut ids: &[NodeId]) {
    let mut first_key = 0;
    let take_next_waker = || {
        let mut graph = (!ids.is_empty()).then(lock_graph)?;
        loop {
            let (waker, next_key) = take_outdated_waker(&mut graph, *ids.first()?, first_key);
            first_key = next_key.unwrap_or_else(|| {
                ids = &ids[1..];
                0
            });
            if waker.is_some() {
                return waker;
            }
        }
    };
    for_each_catching_panics(iter::from_fn(take_next_waker), wake_direct);
}

/// Takes the first waker from `first_key` on that has not seen the node's result. Also returns the next key, if any.
#[inline]
fn take_outdated_waker(graph: &mut Graph, id: NodeId, first_key: usize) -> (Option<Waker>, Option<usize>) {
    // If the node has been dropped since it was marked, its entry has no waiters, or those of a newer node.
    let entry = graph.unmark_if_unchanged(id);
    let current = (!entry.is_marked()).then_some((entry.version, entry.shape.get()));
    if current.is_some() && first_key == 0 {
        // An unchanged node thus costs no load of its waiters.
        let latest = (entry.revision, entry.shape.get());
        if mem::replace(&mut entry.notified, latest) == latest {
            return (None, None);
        }
    }
    let is_outdated = |waiter: &mut Waiter| current != Some((waiter.version, waiter.shape));
    let Some(waiters) = &mut entry.waiters else { return (None, None) };
    for key in first_key..waiters.key_limit {
        if let Some(waiter) = waiters.slots.get_mut(key).and_then(|slot| slot.take_if(is_outdated)) {
            return (Some(waiter.waker), Some(key + 1).filter(|&key| key < waiters.key_limit));
        }
    }
    (None, None)
}

/// The subscribers of one node.
#[derive(Default)]
pub(super) struct Waiters {
    slots: Slab<Option<Waiter>>,
    /// Greater than every key.
    key_limit: usize,
}

impl Waiters {
    pub(super) fn take_wakers(&mut self) -> Vec<Waker> {
        self.slots.iter_mut().filter_map(|(_, slot)| Some(slot.take()?.waker)).collect()
    }
}

/// A subscriber that waits until the node differs from what it has seen.
struct Waiter {
    waker: Waker,
    version: Version,
    shape: u64,
}

/// A slot for a waker in a node, which its owner keeps alive.
struct WaiterSlot {
    id: NodeId,
    key: usize,
}

impl WaiterSlot {
    fn new(id: NodeId) -> Self {
        let mut graph = lock_graph();
        let waiters = graph.entries[id].waiters.get_or_insert_default();
        let key = waiters.slots.insert(None);
        waiters.key_limit = waiters.key_limit.max(key + 1);
        Self { id, key }
    }

    /// Returns the previous waiter, to drop after unlocking.
    #[inline]
    fn register(&self, graph: &mut Graph, waker: &Waker) -> Option<Waiter> {
        let Entry { version, shape, waiters, .. } = &mut graph.entries[self.id];
        let waiter = Waiter { waker: waker.clone(), version: *version, shape: shape.get() };
        waiters.as_mut().expect("a node keeps the slot of each subscriber").slots[self.key].replace(waiter)
    }
}

impl Drop for WaiterSlot {
    fn drop(&mut self) {
        let mut graph = lock_graph();
        let waiters = &mut graph.entries[self.id].waiters;
        let _waiter = waiters.as_mut().map(|waiters| waiters.slots.remove(self.key));
        waiters.take_if(|waiters| waiters.slots.is_empty());
        drop(graph);
    }
}

/// Counts as one subscriber of a source.
struct SourceSubscription(Arc<SourceNode>);

impl Drop for SourceSubscription {
    fn drop(&mut self) {
        self.0.subscriptions.counter.remove_subscriber();
    }
}

pub(crate) struct Subscriber {
    slot: WaiterSlot,
    /// Waits until `sources[final_count]` is final. It is before `sources`, which keeps that node alive.
    final_slot: Option<WaiterSlot>,
    /// The sources behind the node, each once, as of `shape`.
    sources: Vec<SourceSubscription>,
    final_count: usize,
    shape: u64,
}

/// What a subscriber has to do after unlocking.
#[must_use]
pub(crate) struct Registration {
    /// The node has changed since the read, so no write will wake the waker for that.
    pub(crate) is_outdated: bool,
    new_sources: Option<Vec<Arc<SourceNode>>>,
    _previous: Option<Waiter>,
}

impl Subscriber {
    /// The node `id` must outlive it.
    pub(crate) fn new(id: NodeId) -> Self {
        Self { slot: WaiterSlot::new(id), final_slot: None, sources: Vec::new(), final_count: 0, shape: 0 }
    }

    /// Registers `waker` for the next change after the read of `version`, which is `None` if the read has panicked.
    #[inline(always)]
    pub(crate) fn register(&mut self, graph: &mut Graph, version: Option<Version>, waker: &Waker) -> Registration {
        let _previous = self.slot.register(graph, waker);
        let entry = &graph.entries[self.slot.id];
        let is_outdated = entry.is_marked() || version.is_some_and(|version| version != entry.version);
        let has_new_shape = mem::replace(&mut self.shape, entry.shape.get()) != entry.shape.get();
        Registration { is_outdated, new_sources: has_new_shape.then(|| find_sources(graph, self.slot.id)), _previous }
    }

    /// Follows the sources in `registration`. Returns whether it has subscribed to any, which may have reset its value.
    #[inline]
    pub(crate) fn update_sources(&mut self, registration: Registration) -> bool {
        registration.new_sources.is_some_and(|sources| self.replace_sources(sources))
    }

    #[cold]
    fn replace_sources(&mut self, sources: Vec<Arc<SourceNode>>) -> bool {
        (self.final_slot, self.final_count) = (None, 0);
        let mut previous = FxHashMap::from_iter(self.sources.drain(..).map(|source| (Arc::as_ptr(&source.0), source)));
        let mut has_subscribed = false;
        for source in sources {
            self.sources.push(previous.remove(&Arc::as_ptr(&source)).unwrap_or_else(|| {
                has_subscribed = true;
                source.add_subscriber(|| SourceSubscription(source.clone()))
            }));
        }
        has_subscribed
    }

    /// Whether every source is final, and the node still has `version`. If not, `waker` is woken when that may be so.
    pub(crate) fn poll_final(&mut self, version: Version, waker: &Waker) -> bool {
        while let Some(SourceSubscription(source)) = self.sources.get(self.final_count) {
            if let Some(id) = source.get_id().filter(|_| !source.is_final()) {
                let _previous =
                    self.final_slot.get_or_insert_with(|| WaiterSlot::new(id)).register(&mut lock_graph(), waker);
            }
            if !source.is_final() {
                return false;
            }
            (self.final_slot, self.final_count) = (None, self.final_count + 1);
        }
        let entry = &lock_graph().entries[self.slot.id];
        !entry.is_marked() && (entry.version, entry.shape.get()) == (version, self.shape)
    }
}

#[cold]
fn find_sources(graph: &Graph, id: NodeId) -> Vec<Arc<SourceNode>> {
    let (mut sources, mut visited, mut stack) = (Vec::new(), FxHashSet::default(), vec![id]);
    while let Some(entry) = stack.pop().map(|id| &graph.entries[id]) {
        sources.extend(entry.source.as_ref().and_then(Weak::upgrade));
        stack
            .extend(entry.dependencies.iter().rev().map(|edge| edge.id).filter(|&id| visited.insert(id.get_address())));
    }
    sources
}
