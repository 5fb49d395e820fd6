//! The value behind a mutable state flow, and how it is read.

use super::graph::{
    Conflict, DependentPath, GraphGuard, Reader, SourceNode, Version, lock_graph, run_outside_computation,
};
use super::slot::{Slot, Versioned};
use super::staged_write::CellWrite;
use super::transaction::{StagedWrite, claim_source};
use crate::Snapshot;
use crate::internal::sender_count::HasSenderCount;
use crate::internal::subscriber_lock::SubscriberLock;
use flow_core::internal::primitives::SpinGuard;
use flow_core::internal::primitives::atomic::AtomicUsize;
use flow_core::internal::run_with_finalizer;
use std::hint::cold_path;
use std::ptr;
use std::sync::Arc;

/// Returns whether two values count as the same.
pub(crate) type Equality<T> = Box<dyn Fn(&T, &T) -> bool + Send + Sync>;

/// Locks are taken in this order: the edit lock, the graph, the slot.
pub(crate) struct StateCell<T> {
    pub(super) slot: SubscriberLock<Slot<T>>,
    pub(super) is_same: Equality<T>,
    pub(crate) node: Arc<SourceNode>,
    /// A function pointer, since only the constructor knows that `T` is `'static`.
    pub(super) create_write: fn(Arc<Self>) -> Box<dyn StagedWrite>,
    sender_count: AtomicUsize,
    pub(super) dependent_path: DependentPath,
}

/// The locks for one write. A state that no derived state has read does not lock the graph.
pub(super) struct WriteGuard<'a, T> {
    pub(super) slot: SpinGuard<'a, Slot<T>>,
    pub(super) graph: Option<GraphGuard>,
}

impl<T> StateCell<T> {
    pub(super) fn new(value: T, is_same: Equality<T>) -> Self
    where
        T: Clone + 'static,
    {
        Self {
            slot: SubscriberLock::new(Slot::new(value)),
            is_same,
            node: SourceNode::new(),
            create_write: CellWrite::create,
            sender_count: AtomicUsize::new(0),
            dependent_path: DependentPath::default(),
        }
    }

    /// Locks the slot at a time when the value is in it.
    #[inline]
    pub(super) fn lock_value(&self) -> SpinGuard<'_, Slot<T>> {
        self.lock_unseen_value(None)
    }

    /// Locks the slot at a time when the value is in it, or has the version `seen`.
    #[inline]
    pub(super) fn lock_unseen_value(&self, seen: Option<Version>) -> SpinGuard<'_, Slot<T>> {
        let slot = self.slot.lock();
        if slot.value.is_some() || seen == Some(slot.version) {
            return slot;
        }
        drop(slot);
        self.lock_after_edit().slot
    }

    #[cold]
    pub(super) fn lock_after_edit(&self) -> WriteGuard<'_, T> {
        let _no_further_edit = self.node.edit_lock.enter();
        WriteGuard { graph: Some(lock_graph()), slot: self.slot.lock() }
    }
}

impl<T: Clone> StateCell<T> {
    #[inline]
    pub(super) fn read_committed(&self) -> Versioned<T> {
        self.lock_value().get_versioned()
    }

    /// The committed value, for a caller that is in no computation and no transaction.
    #[inline]
    pub(super) fn value(&self) -> T {
        if Snapshot::<T>::IS_INLINE {
            T::clone(self.lock_value().value())
        } else {
            self.read_committed().value.into_value()
        }
    }

    /// The value as of the reader's epoch, which becomes a dependency of its innermost evaluation.
    #[inline(never)]
    pub(super) fn read_tracked(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        let is_in_transaction = reader.is_in_transaction();
        if is_in_transaction {
            cold_path();
            reader.unlock();
            claim_source(&self.node);
        }
        reader.graph();
        let mut slot = self.slot.lock();
        if slot.value.is_none() {
            cold_path();
            drop(slot);
            reader.unlock();
            let guard = self.lock_after_edit();
            slot = guard.slot;
            reader.set_graph(guard.graph);
        }
        let id = self.node.get_tracked_id().unwrap_or_else(|| {
            let id = self.node.track(reader.graph(), ptr::from_ref(self).addr(), slot.version, slot.written_at);
            self.dependent_path.record(id, reader);
            id
        });
        let result = if is_in_transaction {
            slot.get_pending_value()
        } else if slot.written_at > reader.get_epoch() && !reader.try_advance_epoch() {
            let old = slot.get_other_values().history.iter().find(|(epochs, _)| epochs.contains(&reader.get_epoch()));
            Some(old.ok_or_else(|| reader.report_conflict())?.1.clone())
        } else {
            None
        };
        let result = result.unwrap_or_else(|| slot.get_versioned());
        reader.record_read(id, result.version);
        if slot.has_history() {
            drop_unpinned_history(slot, reader);
        }
        Ok(result.value)
    }
}

/// Drops the replaced values that no reader needs, under no lock.
#[cold]
fn drop_unpinned_history<T>(mut slot: SpinGuard<'_, Slot<T>>, reader: &mut Reader) {
    let unpinned = slot.take_unpinned_history(reader.graph());
    drop(slot);
    if !unpinned.is_empty() {
        reader.unlock();
    }
}

impl<T> HasSenderCount for StateCell<T> {
    fn sender_count(&self) -> &AtomicUsize {
        &self.sender_count
    }

    fn end(&self) {
        let slot = self.slot.lock();
        self.node.set_final();
        run_outside_computation(|| {
            run_with_finalizer(|| self.slot.unlock_and_wake(slot), || self.node.wake_subscribers())
        });
    }
}

/// A derived state that has read this one may outlive it.
impl<T> Drop for StateCell<T> {
    fn drop(&mut self) {
        if !self.node.is_final() {
            self.end();
        }
    }
}
