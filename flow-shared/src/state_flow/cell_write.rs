//! How a cell is written: `set`, `update` and `edit`.

use super::cell::{StateCell, WriteGuard};
use super::edit_lock::EditGuard;
use super::graph::{
    Epoch, Graph, GraphGuard, MarkedNodes, assert_independent, get_epoch, is_computing, lock_graph, notify_subscribers,
    run_outside_computation,
};
use super::slot::{ReplacedValues, Slot, Versioned};
use super::transaction::{is_in_transaction, wait_for_transaction};
use crate::Snapshot;
use crate::subscription_count::Generation;
use flow_core::internal::primitives::SpinGuard;
use flow_core::internal::{get_thread_id, run_with_finalizer};
use std::sync::Arc;

/// An `update` whose closure has itself changed the state this often will never finish.
const MAX_REENTRANT_RETRIES: u32 = 100;

impl<T> StateCell<T> {
    #[inline(always)]
    fn lock_slot_and_graph(&self) -> WriteGuard<'_, T> {
        loop {
            let guard = WriteGuard { graph: self.node.is_tracked().then(lock_graph), slot: self.slot.lock() };
            if guard.graph.is_some() || !self.node.is_tracked() {
                return guard;
            }
        }
    }

    #[inline]
    fn is_claimed_by_other_thread(&self) -> bool {
        self.node.is_claimed() && !is_in_transaction()
    }

    /// Waits for edits, and for the transaction of another thread that has used this state.
    #[inline(always)]
    fn lock_for_write(&self) -> WriteGuard<'_, T> {
        let guard = self.lock_slot_and_graph();
        if self.is_writable(&guard) {
            return guard;
        }
        drop(guard);
        self.wait_until_writable()
    }

    #[inline(always)]
    fn is_writable(&self, guard: &WriteGuard<'_, T>) -> bool {
        guard.slot.value.is_some() && !self.is_claimed_by_other_thread()
    }

    #[cold]
    fn wait_until_writable(&self) -> WriteGuard<'_, T> {
        loop {
            if self.is_claimed_by_other_thread() {
                wait_for_transaction();
            }
            let guard = self.lock_after_edit();
            if self.is_writable(&guard) {
                return guard;
            }
        }
    }

    /// Stores `value` as of `epoch`, and marks the dependents.
    #[inline(always)]
    pub(super) fn store_tracked(
        &self,
        slot: &mut Slot<T>,
        value: Snapshot<T>,
        graph: &mut Graph,
        epoch: Epoch,
        marked: &mut MarkedNodes,
    ) -> ReplacedValues<T> {
        let (version, epochs) = (slot.version, slot.written_at..epoch);
        let mut old_value = slot.replace_value(value, epoch);
        if let Some(value) = old_value.take_if(|_| self.node.is_tracked() && graph.is_pinned(epochs.start, epochs.end))
        {
            slot.get_other_values().history.push((epochs, Versioned { version, value }));
        }
        // A transaction wakes the subscribers of one state before those of the next.
        self.slot.invalidate_records(slot);
        self.node.record_write(graph, slot.version, epoch, marked);
        (old_value, slot.take_unpinned_history(graph))
    }

    /// Stores a change and unlocks; then wakes the subscribers and drops the old value.
    #[inline(always)]
    fn publish(&self, WriteGuard { mut slot, graph }: WriteGuard<'_, T>, value: Snapshot<T>) {
        if let Some(graph) = graph {
            return self.publish_tracked(slot, graph, value);
        }
        let replaced = slot.replace_value(value, get_epoch());
        run_outside_computation(|| {
            let _replaced = replaced;
            self.slot.unlock_and_wake(slot);
        });
    }

    #[inline(never)]
    fn publish_tracked(&self, mut slot: SpinGuard<'_, Slot<T>>, mut graph: GraphGuard, value: Snapshot<T>) {
        let (epoch, mut marked) = (graph.advance_epoch(), MarkedNodes::new());
        let replaced = self.store_tracked(&mut slot, value, &mut graph, epoch, &mut marked);
        drop(graph);
        run_outside_computation(|| {
            let _replaced = replaced;
            run_with_finalizer(|| self.slot.unlock_and_wake(slot), || notify_subscribers(&marked));
        });
    }

    /// Prefetches the dependents, and panics if the running computation is one of them.
    #[inline]
    fn prepare_write(&self) {
        if self.node.is_tracked() {
            self.dependent_path.prefetch();
        }
        if is_computing() {
            assert_independent(&self.node);
        }
    }
}

impl<T: Clone> StateCell<T> {
    /// An inline value is compared under the locks of the write, which saves the extra lock of an `update`.
    #[inline]
    pub(crate) fn set(self: &Arc<Self>, value: T) {
        if Snapshot::<T>::IS_INLINE && !(is_computing() | is_in_transaction()) {
            if self.node.is_tracked() {
                return self.set_tracked(value);
            }
            let mut slot = self.lock_value();
            // A reader may have tracked it before the lock was taken.
            if !(self.node.is_tracked() | self.node.is_claimed()) {
                if !(self.is_same)(slot.value(), &value) {
                    slot.replace_value(Snapshot::new(value), get_epoch());
                    self.slot.unlock_and_wake(slot);
                }
                return;
            }
        }
        self.set_by_update(value);
    }

    #[inline(never)]
    fn set_tracked(self: &Arc<Self>, value: T) {
        // This comes first, since loads that follow a lock wait for its atomic operation.
        self.dependent_path.prefetch();
        let guard = WriteGuard { graph: Some(lock_graph()), slot: self.slot.lock() };
        if !self.is_writable(&guard) {
            drop(guard);
            self.set_by_update(value);
        } else if !(self.is_same)(guard.slot.value(), &value) {
            self.publish(guard, Snapshot::new(value));
        }
    }

    #[inline(never)]
    fn set_by_update(self: &Arc<Self>, value: T) {
        let mut value = Some(Snapshot::new(value));
        self.update(|_, refused| (refused.or(value.take()), ()));
    }

    /// Calls `accept` with the stored generation, and in the same atomic step sets `value` if it returns true. It is no
    /// part of a transaction.
    pub(crate) fn set_if(&self, value: Option<T>, accept: impl FnOnce(&mut Generation) -> bool) {
        loop {
            let old = self.read_committed();
            let is_change = value.as_ref().is_some_and(|value| !(self.is_same)(&old.value, value));
            let mut guard = self.lock_for_write();
            if guard.slot.version == old.version {
                let is_accepted = accept(&mut guard.slot.generation);
                return match value {
                    Some(value) if is_accepted && is_change => self.publish(guard, Snapshot::new(value)),
                    _ => drop(guard),
                };
            }
        }
    }

    /// Stores what `propose` returns for the value, with no lock held, and tries again if the value changed meanwhile.
    /// `propose` is then also given its last proposal.
    #[inline]
    pub(super) fn update<R>(
        self: &Arc<Self>,
        mut propose: impl FnMut(&Snapshot<T>, Option<Snapshot<T>>) -> (Option<Snapshot<T>>, R),
    ) -> R {
        self.prepare_write();
        let (is_in_transaction, mut reentrant_retry_count, mut refused) = (is_in_transaction(), 0, None);
        loop {
            let old = if is_in_transaction { self.read_in_transaction() } else { self.read_committed() };
            let (proposal, result) = propose(&old.value, refused);
            let Some(new) = proposal.filter(|new| !(self.is_same)(&old.value, new)) else { return result };
            if is_in_transaction {
                if self.read_in_transaction().version == old.version {
                    self.stage_value(Some(new), false);
                    return result;
                }
                reentrant_retry_count += 1;
            } else {
                let guard = self.lock_for_write();
                if guard.slot.version == old.version {
                    self.publish(guard, new);
                    return result;
                }
                reentrant_retry_count += u32::from(guard.slot.last_writer == get_thread_id());
            }
            refused = Some(new);
            assert!(
                reentrant_retry_count < MAX_REENTRANT_RETRIES,
                "an `update` closure keeps changing the state that it updates: return the new value instead"
            );
        }
    }

    /// `change` returns whether it has changed the value, and a result.
    pub(crate) fn edit<R>(self: &Arc<Self>, change: impl FnOnce(&mut T) -> (bool, R)) -> R {
        self.prepare_write();
        if is_in_transaction() {
            return self.edit_in_transaction(change);
        }
        let mut edit = self.begin_edit();
        let value = edit.value.as_mut().expect("the edit lock admits one edit").make_mut();
        edit.is_change = true;
        let result;
        (edit.is_change, result) = change(value);
        result
    }

    fn begin_edit(&self) -> Edit<'_, T> {
        let mut edit_guard = self.node.edit_lock.enter();
        while self.node.is_claimed() {
            drop(edit_guard);
            wait_for_transaction();
            edit_guard = self.node.edit_lock.enter();
        }
        let WriteGuard { mut slot, graph } = self.lock_slot_and_graph();
        let old_value = graph.filter(|graph| graph.needs_copy(slot.written_at)).map(|_| slot.value().clone());
        Edit { cell: self, value: slot.value.take(), old_value, edit_guard: Some(edit_guard), is_change: false }
    }
}

/// A value that has been taken out for an edit. Dropping this restores it, also on a panic.
struct Edit<'a, T> {
    cell: &'a StateCell<T>,
    value: Option<Snapshot<T>>,
    /// The value before the edit, if a pinned reader may need it.
    old_value: Option<Snapshot<T>>,
    edit_guard: Option<EditGuard<'a>>,
    is_change: bool,
}

impl<T> Drop for Edit<'_, T> {
    fn drop(&mut self) {
        let mut guard = self.cell.lock_slot_and_graph();
        self.edit_guard = None;
        match self.value.take() {
            Some(value) if self.is_change => {
                guard.slot.value = self.old_value.take();
                self.cell.publish(guard, value);
            }
            unchanged => guard.slot.value = unchanged,
        }
    }
}
