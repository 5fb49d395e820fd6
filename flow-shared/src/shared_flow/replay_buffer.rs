//! The values of a shared flow, and how many readers are at each position.

use crate::Snapshot;
use flow_core::internal::{SmallVec, for_each_catching_panics};
use std::collections::VecDeque;
use std::mem;

/// Values to drop once the lock is released.
pub(super) struct DeferredDrops<T>(SmallVec<Snapshot<T>, 1>);

impl<T> DeferredDrops<T> {
    #[inline]
    pub(super) fn new() -> Self {
        Self(SmallVec::new())
    }

    #[inline]
    pub(super) fn add(&mut self, value: Snapshot<T>) {
        if !Snapshot::<T>::IS_INLINE {
            self.0.push(value);
        }
    }
}

impl<T> Drop for DeferredDrops<T> {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn drop_values<T>(values: &mut SmallVec<Snapshot<T>, 1>) {
            for_each_catching_panics(values.drain(..), drop);
        }
        if !Snapshot::<T>::IS_INLINE && !self.0.is_empty() {
            drop_values(&mut self.0);
        }
    }
}

/// A buffer with capacity for more entries than this shrinks after a burst.
const MAX_RETAINED_ENTRIES: usize = 1 << 14;

/// Values have consecutive positions, and a reader is at the one that it takes next.
///
/// ```text
///   head        slowest      replay_index      tail
///    |  garbage    |              |   replayed   |
///    |             |          backlog            |
/// ```
///
/// `min_collector_index` and `replay_index` lie between `head` and `tail`, in either order. Counting the readers at
/// each position finds the slowest without reading any of them.
pub(super) struct ReplayBuffer<T> {
    entries: VecDeque<Entry<T>>,
    head: u64,
    /// The first position that has readers, or else `tail`.
    min_collector_index: u64,
    replay_index: u64,
    replay: u64,
    readers_at_tail: usize,
    /// How many values were dropped without entering the buffer.
    pub(super) skipped_count: u64,
}

struct Entry<T> {
    value: Snapshot<T>,
    readers: usize,
    /// That of the buffer when this entry was added.
    skipped_count: u64,
}

impl<T> ReplayBuffer<T> {
    pub(super) fn new(replay: usize) -> Self {
        let replay = replay as u64;
        Self {
            entries: VecDeque::new(),
            head: 0,
            min_collector_index: 0,
            replay_index: 0,
            replay,
            readers_at_tail: 0,
            skipped_count: 0,
        }
    }

    #[inline]
    pub(super) fn tail(&self) -> u64 {
        self.head + self.entries.len() as u64
    }

    pub(super) fn min_collector_index(&self) -> u64 {
        self.min_collector_index
    }

    pub(super) fn replay_index(&self) -> u64 {
        self.replay_index
    }

    /// How many values the slowest reader has yet to take.
    #[inline]
    pub(super) fn backlog(&self) -> usize {
        (self.tail() - self.min_collector_index) as usize
    }

    /// How many values the fastest reader has yet to take, up to `limit`.
    pub(super) fn get_min_backlog(&self, limit: usize) -> usize {
        let unread = self.entries.iter().rev().take(limit.min(self.backlog()));
        if self.readers_at_tail > 0 { 0 } else { unread.take_while(|entry| entry.readers == 0).count() + 1 }
            .min(self.backlog())
    }

    /// How many values were emitted before the one at `position`, including those that were skipped.
    pub(super) fn get_sequence_number(&self, position: u64) -> u64 {
        let entry = self.entries.get((position - self.head) as usize);
        position + entry.map_or(self.skipped_count, |entry| entry.skipped_count)
    }

    #[inline]
    pub(super) fn has_readers(&self) -> bool {
        self.readers_at_tail > 0 || self.backlog() > 0
    }

    /// The position of a reader that was last at `position`: evictions advance it.
    #[inline]
    pub(super) fn clamp_index(&self, position: u64) -> u64 {
        position.max(self.head)
    }

    #[inline]
    pub(super) fn get_value(&self, position: u64) -> Option<&Snapshot<T>> {
        self.entries.get((position - self.head) as usize).map(|entry| &entry.value)
    }

    /// The values from `position` up to the next one that was skipped.
    #[inline]
    pub(super) fn get_consecutive_values(&self, position: u64) -> impl ExactSizeIterator<Item = &Snapshot<T>> {
        let skipped_count = self.get_sequence_number(position) - position;
        let end = if skipped_count == self.skipped_count {
            self.entries.len()
        } else {
            self.entries.partition_point(|entry| entry.skipped_count <= skipped_count)
        };
        self.values_from(position).take(end - (position - self.head) as usize)
    }

    #[inline]
    pub(super) fn values_from(&self, position: u64) -> impl ExactSizeIterator<Item = &Snapshot<T>> {
        self.entries.range((position - self.head) as usize..).map(|entry| &entry.value)
    }

    #[inline]
    fn readers_at(&mut self, position: u64) -> &mut usize {
        let entry = self.entries.get_mut((position - self.head) as usize);
        entry.map_or(&mut self.readers_at_tail, |entry| &mut entry.readers)
    }

    #[inline]
    pub(super) fn push(&mut self, value: Snapshot<T>) {
        self.min_collector_index += u64::from(!self.has_readers());
        self.entries.push_back(Entry {
            value,
            readers: mem::take(&mut self.readers_at_tail),
            skipped_count: self.skipped_count,
        });
        self.replay_index = self.replay_index.max(self.tail().saturating_sub(self.replay));
    }

    #[inline]
    pub(super) fn enter(&mut self, position: u64) {
        *self.readers_at(position) += 1;
        self.min_collector_index = self.min_collector_index.min(position);
    }

    #[inline]
    pub(super) fn leave(&mut self, position: u64) {
        *self.readers_at(position) -= 1;
        if position == self.min_collector_index {
            while self
                .entries
                .get((self.min_collector_index - self.head) as usize)
                .is_some_and(|entry| entry.readers == 0)
            {
                self.min_collector_index += 1;
            }
        }
    }

    /// Makes the slowest readers skip a value, which must be too old for replay.
    pub(super) fn evict(&mut self, deferred_drops: &mut DeferredDrops<T>) {
        let reader_count = mem::take(self.readers_at(self.min_collector_index));
        self.min_collector_index += 1;
        *self.readers_at(self.min_collector_index) += reader_count;
        self.trim(deferred_drops);
    }

    pub(super) fn reset_replay(&mut self) {
        self.replay_index = self.tail();
    }

    /// Releases the values that no subscriber can take any more.
    #[inline]
    pub(super) fn trim(&mut self, deferred_drops: &mut DeferredDrops<T>) {
        let needed = self.min_collector_index.min(self.replay_index);
        if needed > self.head {
            for _ in self.head..needed {
                deferred_drops.add(self.entries.pop_front().expect("the head is before the tail").value);
            }
            self.head = needed;
            if self.entries.capacity() > MAX_RETAINED_ENTRIES.max(4 * self.entries.len()) {
                self.entries.shrink_to(2 * self.entries.len());
            }
        }
    }
}

impl<T> Drop for ReplayBuffer<T> {
    fn drop(&mut self) {
        for_each_catching_panics(self.entries.drain(..), drop);
    }
}
