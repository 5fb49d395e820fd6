//! The rules of a shared flow: when an emitter waits, and what each subscriber takes. All of it runs under the lock.

use super::TryEmitError;
use super::replay_buffer::{DeferredDrops, ReplayBuffer};
use crate::Snapshot;
use crate::internal::subscriber_lock::HasSubscribers;
use crate::internal::subscriber_slots::SubscriberSlots;
use crate::subscription_count::Generation;
use flow_core::BufferOverflow;
use flow_core::internal::primitives::atomic::{AtomicU64, Ordering};
use flow_core::internal::{Gauge, SmallVec, WaitQueue, WaiterId};
use std::sync::Arc;
use std::task::Waker;

/// A subscriber's position while it consumes a batch without the lock. It has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Progress(pub(super) AtomicU64);

pub(super) struct Reader {
    /// Its position in the replay buffer.
    position: u64,
    /// That of its next value if it misses none. It is kept only under a policy that drops values.
    sequence_number: u64,
    progress: Arc<Progress>,
}

/// The actions of a change that must run after the lock is released.
pub(super) struct PostUnlockActions<T> {
    pub(super) admitted: SmallVec<Waker, 1>,
    pub(super) deferred_drops: DeferredDrops<T>,
    pub(super) stale_waker: Option<Waker>,
}

/// The result of one `take`.
pub(super) enum TakeResult<T> {
    /// It has taken the value at this position, and has copies of any that follow in its batch.
    From(u64),
    /// It has taken the only value there was, and will be woken for the next.
    Last(Snapshot<T>),
    /// It will be woken for the next value.
    Nothing,
    End,
}

pub(super) struct Buffer<T> {
    pub(super) replay_buffer: ReplayBuffer<T>,
    /// The maximum backlog. With 0, the first waiting emitter's value is the rendezvous item until every subscriber has
    /// taken it.
    capacity: usize,
    overflow: BufferOverflow,
    /// `capacity` limits the backlog of the fastest reader, and that of the others is unlimited.
    follows_fastest: bool,
    readers: SubscriberSlots<Reader>,
    /// The readers that are in a batch, and so may be ahead of their position in the replay buffer.
    in_batch: Vec<usize>,
    /// There are none unless the buffer is full. The payload is `None` while it is the rendezvous item.
    emitters: WaitQueue<Option<Snapshot<T>>>,
    pub(super) is_closed: bool,
    /// A `share` has moved on to another buffer, which new subscribers must use.
    pub(super) is_superseded: bool,
    /// That of the newest subscriber.
    generation: Generation,
    /// The generation that the running upstream serves, if it must not serve a later one.
    run_generation: Option<Generation>,
    /// The run belongs to an earlier generation, so its values are discarded.
    is_run_stale: bool,
    /// Each generation starts with an empty replay cache.
    pub(super) resets_replay: bool,
    pub(super) name: Option<&'static str>,
    gauge: Gauge,
}

impl<T> HasSubscribers for Buffer<T> {
    type Record = Reader;

    fn subscribers_mut(&mut self) -> Option<&mut SubscriberSlots<Reader>> {
        Some(&mut self.readers)
    }
}

impl<T> Buffer<T> {
    pub(super) fn new(replay: usize, capacity: usize, overflow: BufferOverflow) -> Self {
        Self {
            replay_buffer: ReplayBuffer::new(replay),
            capacity,
            overflow,
            follows_fastest: false,
            readers: SubscriberSlots::new(),
            in_batch: Vec::new(),
            emitters: WaitQueue::default(),
            is_closed: false,
            is_superseded: false,
            generation: 0,
            run_generation: None,
            is_run_stale: false,
            resets_replay: false,
            name: None,
            gauge: Gauge::default(),
        }
    }

    pub(super) fn follow_fastest_reader(&mut self, capacity: usize) {
        (self.follows_fastest, self.capacity) = (true, capacity);
    }

    pub(super) fn set_name(&mut self, name: Option<&'static str>) {
        if name != self.name {
            (self.name, self.gauge) = (name, Gauge::open(name, self.capacity));
        }
    }

    /// Ends a change: releases the values that no subscriber can take, and reports the level.
    #[inline]
    pub(super) fn trim_buffer(&mut self, deferred_drops: &mut DeferredDrops<T>) {
        self.replay_buffer.trim(deferred_drops);
        self.gauge.level(self.replay_buffer.backlog(), self.emitters.len());
    }

    /// No further value will enter the replay buffer.
    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        self.is_closed && self.emitters.is_empty()
    }

    /// The position that the slowest readers must pass for a waiting emitter to continue.
    #[inline]
    pub(super) fn blocked_at(&self) -> Option<u64> {
        (!self.emitters.is_empty()).then(|| self.replay_buffer.min_collector_index())
    }

    #[inline]
    fn get_limited_backlog(&self) -> usize {
        if self.follows_fastest {
            self.replay_buffer.get_min_backlog(self.capacity)
        } else {
            self.replay_buffer.backlog()
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.get_limited_backlog() >= self.capacity && self.replay_buffer.has_readers()
    }

    /// Whether a value fits that is emitted now.
    #[inline]
    pub(super) fn has_capacity(&self) -> bool {
        !(self.is_closed | self.is_run_stale) && !self.is_full()
    }

    pub(super) fn try_emit(
        &mut self,
        value: Snapshot<T>,
        actions: &mut PostUnlockActions<T>,
    ) -> Result<(), TryEmitError<Snapshot<T>>> {
        if self.is_closed || self.is_run_stale {
            return Err(TryEmitError::Closed(value));
        }
        if self.is_full() {
            for index in 0..self.in_batch.len() {
                self.update_position(self.in_batch[index]);
            }
            self.admit(actions);
        }
        match self.overflow {
            _ if !self.is_full() => self.replay_buffer.push(value),
            BufferOverflow::Suspend => return Err(TryEmitError::Full(value)),
            BufferOverflow::DropLatest => {
                actions.deferred_drops.add(value);
                self.replay_buffer.skipped_count += 1;
                self.gauge.dropped(1);
            }
            BufferOverflow::DropOldest => {
                self.replay_buffer.push(value);
                self.replay_buffer.evict(&mut actions.deferred_drops);
                self.gauge.dropped(1);
            }
        }
        Ok(())
    }

    /// Queues an emitter, and returns its waiter ID.
    pub(super) fn enqueue(&mut self, value: Snapshot<T>, waker: &Waker) -> WaiterId {
        self.emitters.push(waker, Some(value))
    }

    pub(super) fn is_waiting(
        &mut self,
        waiter_id: WaiterId,
        waker: &Waker,
        actions: &mut PostUnlockActions<T>,
    ) -> bool {
        self.emitters.refresh(waiter_id, waker, &mut actions.stale_waker)
    }

    pub(super) fn withdraw(&mut self, waiter_id: WaiterId, actions: &mut PostUnlockActions<T>) {
        match self.emitters.remove(waiter_id, &mut actions.stale_waker) {
            Some(Some(value)) => actions.deferred_drops.add(value),
            Some(None) => self.replay_buffer.evict(&mut actions.deferred_drops),
            None => {}
        }
    }

    /// Admits waiting emitters as far as there is capacity.
    #[inline(always)]
    pub(super) fn admit(&mut self, actions: &mut PostUnlockActions<T>) {
        if !self.emitters.is_empty() {
            self.admit_waiting_emitters(actions);
        }
    }

    fn admit_waiting_emitters(&mut self, actions: &mut PostUnlockActions<T>) {
        while self.get_limited_backlog() < self.capacity.max(1)
            && let Some(first) = self.emitters.front_mut()
        {
            if let Some(value) = first.take() {
                self.replay_buffer.push(value);
            }
            if self.get_limited_backlog() <= self.capacity {
                actions.admitted.extend(self.emitters.pop().map(|(_, emitter)| emitter.waker));
            }
        }
    }

    pub(super) fn begin_run(&mut self, generation: Option<Generation>) {
        self.run_generation = generation;
        self.is_run_stale = self.is_stale(generation);
    }

    pub(super) fn is_stale(&self, run_generation: Option<Generation>) -> bool {
        run_generation.is_some_and(|run_generation| run_generation < self.generation)
    }

    pub(super) fn subscribe(&mut self, progress: Arc<Progress>, generation: Generation) -> usize {
        if generation > self.generation {
            self.generation = generation;
            self.is_run_stale = self.is_stale(self.run_generation);
            if self.resets_replay {
                self.replay_buffer.reset_replay();
            }
        }
        let has_rendezvous_item = self.emitters.front().is_some_and(Option::is_none);
        let position = if has_rendezvous_item {
            self.replay_buffer.min_collector_index()
        } else {
            self.replay_buffer.replay_index()
        };
        self.replay_buffer.enter(position);
        self.readers.add(Reader {
            position,
            sequence_number: self.replay_buffer.get_sequence_number(position),
            progress,
        })
    }

    pub(super) fn unsubscribe(&mut self, key: usize, actions: &mut PostUnlockActions<T>) {
        self.end_batch(key);
        self.replay_buffer.leave(self.replay_buffer.clamp_index(self.readers[key].position));
        actions.stale_waker = self.readers.remove(key);
    }

    #[inline]
    fn move_reader(&mut self, key: usize, to: u64) {
        let from = self.replay_buffer.clamp_index(std::mem::replace(&mut self.readers[key].position, to));
        self.replay_buffer.enter(to);
        self.replay_buffer.leave(from);
    }

    /// Updates a reader's position in the replay buffer from its progress in its batch.
    #[inline]
    pub(super) fn update_position(&mut self, key: usize) {
        let reader = &mut self.readers[key];
        let progress = reader.progress.0.load(Ordering::Relaxed);
        if progress > reader.position {
            reader.sequence_number += progress - reader.position;
            self.move_reader(key, progress);
        }
    }

    #[inline]
    pub(super) fn end_batch(&mut self, key: usize) {
        if let Some(index) = self.in_batch.iter().position(|&other| other == key) {
            self.in_batch.swap_remove(index);
            self.update_position(key);
        }
    }
}

impl<T: Clone> Buffer<T> {
    /// Takes a reader's next value. Unless that is the last, it copies up to `batch_size` values into the empty `batch`,
    /// starting with that one.
    #[inline]
    pub(super) fn take(
        &mut self,
        key: usize,
        batch_size: usize,
        batch: &mut impl Extend<Snapshot<T>>,
        missed_count: &mut u64,
        waker: &Waker,
        actions: &mut PostUnlockActions<T>,
    ) -> TakeResult<T> {
        if !self.in_batch.is_empty() {
            self.end_batch(key);
            self.admit(actions);
        }
        let position = self.replay_buffer.clamp_index(self.readers[key].position);
        let available_count = self.replay_buffer.tail() - position;
        let must_wait = available_count <= 1 && !self.has_ended();
        // Cloning may panic, so it comes before the reader moves.
        let last_value = self.replay_buffer.get_value(position).filter(|_| must_wait).cloned();
        if !must_wait {
            self.copy_batch(key, position, batch_size, batch);
        }
        if self.overflow != BufferOverflow::Suspend && (available_count > 0 || self.has_ended()) {
            let sequence_number = self.replay_buffer.get_sequence_number(position);
            *missed_count +=
                sequence_number - std::mem::replace(&mut self.readers[key].sequence_number, sequence_number + 1);
        }
        if available_count > 0 {
            self.move_reader(key, position + 1);
        }
        if must_wait {
            (_, actions.stale_waker) = self.readers.wait(key, waker);
            return last_value.map_or(TakeResult::Nothing, TakeResult::Last);
        }
        if available_count > 0 { TakeResult::From(position) } else { TakeResult::End }
    }

    fn copy_batch(&mut self, key: usize, position: u64, batch_size: usize, batch: &mut impl Extend<Snapshot<T>>) {
        // A copy could not be evicted, and a gauge would see it late.
        let batch_size =
            if self.overflow == BufferOverflow::DropOldest || self.name.is_some() { 1 } else { batch_size };
        let values = self.replay_buffer.get_consecutive_values(position).take(batch_size);
        let value_count = values.len();
        batch.extend(values.cloned());
        if value_count > 1 {
            self.in_batch.push(key);
        }
    }
}
