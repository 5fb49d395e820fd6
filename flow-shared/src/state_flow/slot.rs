//! What a cell keeps under its lock.

use super::graph::{Epoch, Graph, Version};
use super::staged_write::PendingValue;
use crate::Snapshot;
use crate::internal::subscriber_lock::HasSubscribers;
use crate::internal::subscriber_slots::SubscriberSlots;
use crate::subscription_count::Generation;
use flow_core::internal::{NO_THREAD, get_thread_id};
use std::hint::cold_path;
use std::ops::Range;

/// A value, and a number that differs whenever the value does.
#[derive(Clone)]
pub(crate) struct Versioned<T> {
    pub(crate) version: Version,
    pub(crate) value: Snapshot<T>,
}

/// A replaced value, with the epochs in which it was current.
pub(super) type HistoryEntry<T> = (Range<Epoch>, Versioned<T>);
/// What a write drops after unlocking.
pub(super) type ReplacedValues<T> = (Option<Snapshot<T>>, Vec<HistoryEntry<T>>);

pub(super) struct Slot<T> {
    /// `None` during an edit, whose thread holds the edit lock, and during a commit, whose thread holds the graph's.
    pub(super) value: Option<Snapshot<T>>,
    pub(super) version: Version,
    pub(super) written_at: Epoch,
    pub(super) last_writer: usize,
    /// That of the newest subscriber, if the state has an `on_subscribe` that records it.
    pub(super) generation: Generation,
    // These are allocated on first use. A graph of small cells has fewer cache misses.
    subscribers: Option<Box<SubscriberSlots<()>>>,
    pub(super) other_values: Option<Box<OtherValues<T>>>,
}

/// The values of a cell besides the committed one.
pub(super) struct OtherValues<T> {
    /// The replaced values that a pinned reader may need.
    pub(super) history: Vec<HistoryEntry<T>>,
    /// The values of the running transaction, innermost last.
    pub(super) pending: Vec<PendingValue<T>>,
}

impl<T> Slot<T> {
    pub(super) fn new(value: T) -> Self {
        Self {
            value: Some(Snapshot::new(value)),
            version: 0,
            written_at: 0,
            last_writer: NO_THREAD,
            generation: 0,
            subscribers: None,
            other_values: None,
        }
    }

    #[inline]
    pub(super) fn get_subscribers(&mut self) -> &mut SubscriberSlots<()> {
        self.subscribers.get_or_insert_with(|| Box::new(SubscriberSlots::new()))
    }

    pub(super) fn get_other_values(&mut self) -> &mut OtherValues<T> {
        self.other_values.get_or_insert_with(|| Box::new(OtherValues { history: Vec::new(), pending: Vec::new() }))
    }

    #[inline]
    pub(super) fn value(&self) -> &Snapshot<T> {
        self.value.as_ref().expect("no edit is running")
    }

    #[inline]
    pub(super) fn get_versioned(&self) -> Versioned<T>
    where
        T: Clone,
    {
        Versioned { version: self.version, value: self.value().clone() }
    }

    #[inline]
    pub(super) fn replace_value(&mut self, value: Snapshot<T>, epoch: Epoch) -> Option<Snapshot<T>> {
        (self.version, self.written_at, self.last_writer) = (self.version + 1, epoch, get_thread_id());
        self.value.replace(value)
    }

    #[inline]
    pub(super) fn has_history(&self) -> bool {
        self.other_values.as_ref().is_some_and(|other_values| !other_values.history.is_empty())
    }

    #[inline]
    pub(super) fn take_unpinned_history(&mut self, graph: &Graph) -> Vec<HistoryEntry<T>> {
        if !self.has_history() {
            return Vec::new();
        }
        cold_path();
        self.get_other_values()
            .history
            .extract_if(.., |(epochs, _)| !graph.is_pinned(epochs.start, epochs.end))
            .collect()
    }
}

impl<T> HasSubscribers for Slot<T> {
    type Record = ();

    fn subscribers_mut(&mut self) -> Option<&mut SubscriberSlots<()>> {
        self.subscribers.as_deref_mut()
    }
}
