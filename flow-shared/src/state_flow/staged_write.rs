//! The values that a transaction has written to a cell, until it publishes or discards them.

use super::cell::StateCell;
use super::edit_lock::panic_on_reentry;
use super::graph::{Epoch, Graph, MarkedNodes};
use super::slot::{ReplacedValues, Slot, Versioned};
use super::transaction::{StagedWrite, claim_source, stage_write};
use crate::Snapshot;
use crate::internal::sender_count::SenderRef;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The value of one level of nested transactions.
pub(super) struct PendingValue<T> {
    /// `None` during an edit.
    pub(super) value: Option<Snapshot<T>>,
    version: u64,
    /// Its index among the transaction's writes.
    write_index: usize,
    /// It is a change even if it equals the committed value.
    is_edited: bool,
}

impl<T: Clone> Slot<T> {
    /// The newest value of the running transaction, if it has written one.
    #[inline]
    pub(super) fn get_pending_value(&self) -> Option<Versioned<T>> {
        let pending = self.other_values.as_ref()?.pending.last()?;
        Some(Versioned { version: pending.version, value: pending.value.clone().unwrap_or_else(|| panic_on_reentry()) })
    }
}

impl<T: Clone> StateCell<T> {
    /// The value that this thread's transaction sees.
    #[cold]
    pub(super) fn read_in_transaction(&self) -> Versioned<T> {
        claim_source(&self.node);
        let slot = self.lock_value();
        slot.get_pending_value().unwrap_or_else(|| slot.get_versioned())
    }

    /// Makes `value` the transaction's, and returns the one that it replaces.
    pub(super) fn stage_value(self: &Arc<Self>, value: Option<Snapshot<T>>, is_edit: bool) -> Option<Snapshot<T>> {
        let mut slot = self.slot.lock();
        let pending = &mut slot.get_other_values().pending;
        let last = pending.last().map(|last| (last.write_index, last.is_edited));
        let (version, write_index) = stage_write(last.map(|(index, _)| index), || (self.create_write)(self.clone()));
        let replaced = pending.pop_if(|last| last.write_index == write_index);
        let is_edited = is_edit || last.is_some_and(|(_, is_edited)| is_edited);
        pending.push(PendingValue { value, version, write_index, is_edited });
        self.node.pending_version.store(version, Relaxed);
        replaced?.value
    }

    #[cold]
    pub(super) fn edit_in_transaction<R>(self: &Arc<Self>, change: impl FnOnce(&mut T) -> (bool, R)) -> R {
        let value = self.read_in_transaction().value;
        drop(self.stage_value(None, false));
        let mut edit =
            mem::DropGuard::new((value, true), |(value, is_change)| drop(self.stage_value(Some(value), is_change)));
        let result;
        (edit.1, result) = change(edit.0.make_mut());
        result
    }
}

pub(super) struct CellWrite<T> {
    /// It counts as a mutable handle, so that the state does not become final before the commit.
    cell: SenderRef<StateCell<T>>,
    /// The values that it has removed from the cell.
    pending: Vec<PendingValue<T>>,
    /// `None` if there is no change.
    new_value: Option<Snapshot<T>>,
    old_value: Option<Snapshot<T>>,
    replaced: Option<ReplacedValues<T>>,
}

impl<T: Clone + 'static> CellWrite<T> {
    pub(super) fn create(cell: Arc<StateCell<T>>) -> Box<dyn StagedWrite> {
        Box::new(Self {
            cell: SenderRef::new(cell),
            pending: Vec::new(),
            new_value: None,
            old_value: None,
            replaced: None,
        })
    }
}

impl<T: Clone> StagedWrite for CellWrite<T> {
    fn roll_back(&mut self) {
        let mut slot = self.cell.slot.lock();
        let pending = &mut slot.get_other_values().pending;
        self.pending.extend(pending.pop());
        self.cell.node.pending_version.store(pending.last().map_or(0, |last| last.version), Relaxed);
    }

    fn prepare(&mut self) {
        self.pending = mem::take(&mut self.cell.slot.lock().get_other_values().pending);
        self.cell.node.pending_version.store(0, Relaxed);
        if let Some(PendingValue { value, is_edited, .. }) = self.pending.last_mut() {
            self.new_value =
                value.take_if(|value| *is_edited || !(self.cell.is_same)(&self.cell.read_committed().value, value));
        }
    }

    fn hide_value(&mut self) {
        if self.new_value.is_some() {
            self.old_value = self.cell.slot.lock().value.take();
        }
    }

    fn publish(&mut self, graph: &mut Graph, epoch: Epoch, marked: &mut MarkedNodes) {
        if let Some(value) = self.new_value.take() {
            let mut slot = self.cell.slot.lock();
            slot.value = self.old_value.take();
            self.replaced = Some(self.cell.store_tracked(&mut slot, value, graph, epoch, marked));
        }
    }

    fn notify(self: Box<Self>) {
        if self.replaced.is_some() {
            self.cell.slot.unlock_and_wake(self.cell.slot.lock());
        }
    }
}
