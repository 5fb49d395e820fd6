//! Where the entries of the graph are stored. An ID is an address, so a lookup needs no bounds or vacancy check.
#![allow(unsafe_code)]

use flow_core::internal::primitives::UnsafeCell;
use std::cell::Cell;
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::{iter, mem, ptr};

/// How many slots one allocation has at most. Growing never moves a slot, so it holds the graph's lock only briefly.
const MAX_CHUNK_LENGTH: usize = 256;

/// Slots are reused and never freed, so the ID of a removed value stays valid.
///
/// There is one arena for each `T`, so a borrow of it stands for a borrow of every slot.
pub(super) struct Arena<T: 'static> {
    /// The lowest address is reused first, so that values which are inserted in sequence stay adjacent.
    vacant_ids: BinaryHeap<Reverse<SlotId<T>>>,
    slot_count: usize,
    not_sync: PhantomData<Cell<()>>,
}

struct Slot<T>(UnsafeCell<T>);

// SAFETY: only the thread that borrows the arena accesses a slot.
unsafe impl<T: Send> Sync for Slot<T> {}

pub(crate) struct SlotId<T: 'static>(&'static Slot<T>);

impl<T: Default> Arena<T> {
    pub(super) const fn new() -> Self {
        Self { vacant_ids: BinaryHeap::new(), slot_count: 0, not_sync: PhantomData }
    }

    pub(super) fn insert(&mut self, value: T) -> SlotId<T> {
        if self.vacant_ids.is_empty() {
            let chunk_length = self.slot_count.clamp(1, MAX_CHUNK_LENGTH);
            let chunk = Box::from_iter(iter::repeat_with(|| Slot(UnsafeCell::new(T::default()))).take(chunk_length));
            self.vacant_ids.extend(Box::leak(chunk).iter().map(SlotId).map(Reverse));
            self.slot_count += chunk_length;
        }
        let Reverse(id) = self.vacant_ids.pop().expect("a chunk has at least one slot");
        self[id] = value;
        id
    }

    /// Leaves the default value in the slot.
    pub(super) fn remove(&mut self, id: SlotId<T>) -> T {
        self.vacant_ids.push(Reverse(id));
        mem::take(&mut self[id])
    }
}

impl<T> Index<SlotId<T>> for Arena<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: SlotId<T>) -> &T {
        // SAFETY: a mutable reference would borrow the arena mutably.
        id.0.0.with(|value| unsafe { &*value })
    }
}

impl<T> IndexMut<SlotId<T>> for Arena<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: SlotId<T>) -> &mut T {
        // SAFETY: every other reference would borrow the arena.
        id.0.0.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> SlotId<T> {
    #[inline(always)]
    pub(super) fn get_address(self) -> usize {
        ptr::from_ref(self.0).addr()
    }
}

impl<T> Clone for SlotId<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for SlotId<T> {}

impl<T> PartialEq for SlotId<T> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for SlotId<T> {}

impl<T> Ord for SlotId<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.get_address().cmp(&other.get_address())
    }
}

impl<T> PartialOrd for SlotId<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
