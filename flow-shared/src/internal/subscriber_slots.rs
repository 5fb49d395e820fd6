//! The subscribers of a hot flow, and the wakers of those that wait.

use slab::Slab;
use std::ops::{Index, IndexMut};
use std::task::Waker;
use std::{mem, ptr};

/// Subscribers by key, each with a record `R`.
pub(crate) struct SubscriberSlots<R> {
    entries: Slab<Entry<R>>,
    /// The subscribers that wait for the next change, with their keys.
    waiting: Vec<(usize, Waker)>,
    /// Empty. It is swapped with `waiting`, so that waking allocates nothing.
    pub(super) spare: Vec<(usize, Waker)>,
}

struct Entry<R> {
    record: R,
    /// Its index in `waiting`, if its key is there.
    waiter_index: usize,
}

impl<R> SubscriberSlots<R> {
    pub(crate) fn new() -> Self {
        Self { entries: Slab::new(), waiting: Vec::new(), spare: Vec::new() }
    }

    pub(crate) fn add(&mut self, record: R) -> usize {
        self.entries.insert(Entry { record, waiter_index: 0 })
    }

    #[must_use = "drop the waker after unlocking"]
    pub(crate) fn remove(&mut self, key: usize) -> Option<Waker> {
        let waiter_index = self.entries.remove(key).waiter_index;
        self.waiting.get(waiter_index).filter(|(waiter, _)| *waiter == key)?;
        let (_, waker) = self.waiting.swap_remove(waiter_index);
        if let Some(&(moved, _)) = self.waiting.get(waiter_index) {
            self.entries[moved].waiter_index = waiter_index;
        }
        Some(waker)
    }

    pub(crate) fn records(&mut self) -> impl Iterator<Item = &mut R> {
        self.entries.iter_mut().map(|(_, entry)| &mut entry.record)
    }

    /// Registers `waker` for the next change. Returns the stored waker's ID, and the waker that it replaces.
    #[inline]
    #[must_use = "drop the waker after unlocking"]
    pub(crate) fn wait(&mut self, key: usize, waker: &Waker) -> (WakerId, Option<Waker>) {
        let waiter_index = &mut self.entries[key].waiter_index;
        if let Some((_, known)) = self.waiting.get_mut(*waiter_index).filter(|(waiter, _)| *waiter == key) {
            let replaced = (!known.will_wake(waker)).then(|| mem::replace(known, waker.clone()));
            return (WakerId::new(known), replaced);
        }
        *waiter_index = self.waiting.len();
        (WakerId::new(&self.waiting.push_mut((key, waker.clone())).1), None)
    }

    /// Takes the waiting subscribers, if there are any.
    #[inline]
    pub(super) fn take_waiting(&mut self) -> Option<WakeList> {
        match self.waiting.len() {
            0 | 1 => self.waiting.pop().map(|(_, waker)| WakeList::One(waker)),
            _ => Some(WakeList::Many(mem::replace(&mut self.waiting, mem::take(&mut self.spare)))),
        }
    }
}

impl<R> Index<usize> for SubscriberSlots<R> {
    type Output = R;

    fn index(&self, key: usize) -> &R {
        &self.entries[key].record
    }
}

impl<R> IndexMut<usize> for SubscriberSlots<R> {
    fn index_mut(&mut self, key: usize) -> &mut R {
        &mut self.entries[key].record
    }
}

/// The wakers to call after unlocking.
#[must_use]
pub(crate) enum WakeList {
    /// This saves the second lock, which returns the allocation.
    One(Waker),
    Many(Vec<(usize, Waker)>),
}

/// The addresses that `Waker::will_wake` compares. A stored waker keeps them from being reused.
#[derive(Default, PartialEq)]
pub(crate) struct WakerId(usize, usize);

impl WakerId {
    #[inline]
    pub(super) fn new(waker: &Waker) -> Self {
        Self(waker.data().addr(), ptr::from_ref(waker.vtable()).addr())
    }
}
