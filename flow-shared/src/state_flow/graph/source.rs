//! The part of a mutable state that does not depend on the type of its value.

use super::{Epoch, Graph, MarkedNodes, NodeId, Version, lock_graph};
use crate::state_flow::edit_lock::EditLock;
use crate::subscription_count::{Generation, SubscriptionCounter};
use flow_core::internal::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use flow_core::internal::primitives::atomic::{AtomicBool, AtomicU64};
use flow_core::internal::{for_each_catching_panics, wake_direct};
use std::sync::{Arc, LazyLock, OnceLock};

/// Runs before a subscriber of the given generation joins.
type SubscribeHook = Box<dyn Fn(Generation) + Send + Sync>;

/// It holds no value, so any thread may keep it, even if the value is not `Send`.
pub(crate) struct SourceNode {
    /// Assigned under the graph's lock, at the first tracked read.
    id: OnceLock<NodeId>,
    /// Writes must lock the graph. It changes only while both the graph and the cell are locked.
    is_tracked: AtomicBool,
    /// The running transaction has used this state, so other writers wait for it.
    pub(crate) is_claimed: AtomicBool,
    /// The version of the value that the running transaction has written, or 0.
    pub(crate) pending_version: AtomicU64,
    is_final: AtomicBool,
    pub(crate) edit_lock: EditLock,
    /// Allocated on first use, since many states are only read.
    pub(crate) subscriptions: LazyLock<Box<Subscriptions>>,
}

pub(crate) struct Subscriptions {
    pub(crate) counter: SubscriptionCounter,
    pub(crate) on_subscribe: OnceLock<SubscribeHook>,
}

impl SourceNode {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            id: OnceLock::new(),
            is_tracked: AtomicBool::new(false),
            is_claimed: AtomicBool::new(false),
            pending_version: AtomicU64::new(0),
            is_final: AtomicBool::new(false),
            edit_lock: EditLock::new(),
            subscriptions: LazyLock::new(|| {
                Box::new(Subscriptions { counter: SubscriptionCounter::new(), on_subscribe: OnceLock::new() })
            }),
        })
    }

    #[inline]
    pub(super) fn get_id(&self) -> Option<NodeId> {
        self.id.get().copied()
    }

    #[inline]
    pub(crate) fn is_tracked(&self) -> bool {
        self.is_tracked.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_claimed(&self) -> bool {
        self.is_claimed.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_final(&self) -> bool {
        self.is_final.load(Acquire)
    }

    /// Its ID, if its writes lock the graph.
    #[inline]
    pub(crate) fn get_tracked_id(&self) -> Option<NodeId> {
        self.get_id().filter(|_| self.is_tracked())
    }

    /// Makes later writes lock the graph. The caller holds the lock of the cell, whose value has `version`.
    #[cold]
    pub(crate) fn track(
        self: &Arc<Self>,
        graph: &mut Graph,
        cell_address: usize,
        version: Version,
        written_at: Epoch,
    ) -> NodeId {
        let id = *self.id.get_or_init(|| graph.add_node(Some(Arc::downgrade(self)), cell_address));
        self.is_tracked.store(true, Relaxed);
        (graph.entries[id].version, graph.entries[id].valid_from) = (version, written_at);
        id
    }

    /// Marks the dependents. The caller holds the lock of the cell, whose value now has `version`.
    #[inline]
    pub(crate) fn record_write(&self, graph: &mut Graph, version: Version, epoch: Epoch, marked: &mut MarkedNodes) {
        if let Some(id) = self.get_tracked_id()
            && !graph.record_write(id, version, epoch, marked)
        {
            self.is_tracked.store(false, Relaxed);
        }
    }

    /// The caller holds the lock of the cell, and calls [`wake_subscribers`](Self::wake_subscribers) afterwards.
    pub(crate) fn set_final(&self) {
        self.is_final.store(true, Release);
    }

    /// Wakes the subscribers of derived states that wait for this one to be final.
    pub(crate) fn wake_subscribers(&self) {
        let wakers = self.get_id().and_then(|id| Some(lock_graph().entries[id].waiters.as_mut()?.take_wakers()));
        for_each_catching_panics(wakers.into_iter().flatten(), wake_direct);
    }

    /// Counts a subscriber, which `subscribe` creates.
    pub(crate) fn add_subscriber<R>(&self, subscribe: impl FnOnce() -> R) -> R {
        let Subscriptions { counter, on_subscribe } = &**self.subscriptions;
        counter.add_subscriber(|generation| {
            on_subscribe.get().into_iter().for_each(|hook| hook(generation));
            subscribe()
        })
    }
}

impl Drop for SourceNode {
    fn drop(&mut self) {
        let _entry = self.get_id().map(|id| lock_graph().remove_node(id));
    }
}
