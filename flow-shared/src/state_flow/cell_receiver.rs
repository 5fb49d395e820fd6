//! One subscriber's slot in a cell.

use super::cell::StateCell;
use super::graph::Version;
use super::slot::Versioned;
use crate::internal::subscriber_lock::WaitRecord;
use std::sync::Arc;
use std::task::Waker;

/// The result of one poll of a state.
pub(super) struct StateUpdate<T> {
    /// `None` if it has seen this version.
    pub(super) latest: Option<Versioned<T>>,
    pub(super) is_final: bool,
}

pub(super) struct CellReceiver<T> {
    pub(super) cell: Arc<StateCell<T>>,
    key: usize,
    wait_record: WaitRecord,
}

impl<T> CellReceiver<T> {
    pub(super) fn new(cell: &Arc<StateCell<T>>) -> Self {
        cell.node.add_subscriber(|| {
            let key = cell.slot.lock().get_subscribers().add(());
            Self { cell: cell.clone(), key, wait_record: WaitRecord::default() }
        })
    }

    /// Whether [`poll_update`](Self::poll_update) would do nothing.
    #[inline]
    pub(super) fn is_waiting(&self, waker: &Waker) -> bool {
        self.cell.slot.is_waiting(&self.wait_record, waker)
    }

    /// Whether the cell has changed since the last [`poll_update`](Self::poll_update).
    #[inline]
    pub(super) fn has_changed(&self) -> bool {
        self.cell.slot.has_changed(&self.wait_record)
    }

    /// Reads the value unless it has the version `seen`, and registers `waker` for the next change.
    #[inline]
    pub(super) fn poll_update(&mut self, seen: Option<Version>, waker: &Waker) -> StateUpdate<T>
    where
        T: Clone,
    {
        let mut slot = self.cell.lock_unseen_value(seen);
        let latest = (seen != Some(slot.version)).then(|| slot.get_versioned());
        let (is_final, (waker_id, _replaced)) =
            (self.cell.node.is_final(), slot.get_subscribers().wait(self.key, waker));
        self.wait_record = if is_final { WaitRecord::default() } else { self.cell.slot.create_record(waker_id) };
        drop(slot);
        StateUpdate { latest, is_final }
    }
}

impl<T> Drop for CellReceiver<T> {
    fn drop(&mut self) {
        let _waker = self.cell.slot.lock().get_subscribers().remove(self.key);
        self.cell.node.subscriptions.counter.remove_subscriber();
    }
}
