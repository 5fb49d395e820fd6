//! Random operations on a shared flow, against a model in which each subscriber has a queue of its own.

use crate::support::*;
use flowline::adaptors::SharedEmit;
use flowline::prelude::*;
use std::collections::VecDeque;

struct Model {
    replay: usize,
    capacity: usize,
    overflow: BufferOverflow,
    cache: VecDeque<u32>,
    queues: Vec<VecDeque<u32>>,
    waiting: VecDeque<u32>,
    /// With no capacity: the first waiting value is in the queues.
    is_on_offer: bool,
}

impl Model {
    fn backlog(&self) -> Option<usize> {
        self.queues.iter().map(VecDeque::len).max()
    }

    fn push(&mut self, value: u32) {
        let queues = self.queues.iter_mut().map(|queue| (queue, self.capacity.max(1)));
        for (queue, limit) in queues.chain([(&mut self.cache, self.replay)]) {
            queue.push_back(value);
            queue.drain(..queue.len().saturating_sub(limit));
        }
    }

    fn try_emit(&mut self, value: u32) -> bool {
        let is_full = self.backlog() >= Some(self.capacity);
        if !is_full || self.overflow == BufferOverflow::DropOldest {
            self.push(value);
        }
        !is_full || self.overflow != BufferOverflow::Suspend
    }

    fn admit(&mut self) {
        while let Some(&first) = self.waiting.front() {
            if self.capacity == 0 && !std::mem::replace(&mut self.is_on_offer, true) {
                self.push(first);
            }
            let is_through = if self.is_on_offer { self.backlog() <= Some(0) } else { self.try_emit(first) };
            if !is_through {
                return;
            }
            self.is_on_offer = false;
            self.waiting.pop_front();
        }
    }

    fn subscribe(&mut self) {
        let on_offer = self.waiting.front().filter(|_| self.is_on_offer);
        self.queues.push(self.cache.iter().chain(on_offer).copied().collect());
    }

    fn withdraw(&mut self, place: usize) {
        self.waiting.remove(place);
        if place == 0 && std::mem::take(&mut self.is_on_offer) {
            self.queues.iter_mut().for_each(VecDeque::clear);
        }
    }

    fn take(&mut self, subscriber: usize, item_limit: usize) -> Vec<u32> {
        let next = || self.queues[subscriber].pop_front().inspect(|_| self.admit());
        std::iter::from_fn(next).take(item_limit).collect()
    }
}

/// Runs one seed, with values stored as `T`.
fn check<T: Clone + From<u32> + PartialEq + std::fmt::Debug>(seed: u64) {
    let mut random = Random(seed);
    let (replay, extra) = ([0, 0, 1, 3][random.below(4)], [0, 0, 1, 5][random.below(4)]);
    let overflow = match random.below(4) {
        0 if replay + extra > 0 => BufferOverflow::DropOldest,
        1 if replay + extra > 0 => BufferOverflow::DropLatest,
        _ => BufferOverflow::Suspend,
    };
    let (cache, queues, waiting) = Default::default();
    let mut model = Model { replay, capacity: replay + extra, overflow, cache, queues, waiting, is_on_offer: false };
    let shared = MutableSharedFlow::<T>::with_buffer(replay, extra, overflow);
    let stored = |values: Vec<u32>| Vec::from_iter(values.into_iter().map(T::from));
    // Each with whether it is idle, and so is owed a wake-up for the next value.
    let mut subscribers: Vec<(Manual<T, Never>, bool)> = Vec::new();
    let mut emitters: VecDeque<(SharedEmit<T, Never>, MockWaker)> = VecDeque::new();

    for value in 0..150 {
        match random.below(16) {
            0 | 1 if subscribers.len() < 4 => {
                subscribers.push((Manual::new(shared.subscribe()), false));
                model.subscribe();
            }
            2 if !subscribers.is_empty() => {
                let leaving = random.below(subscribers.len());
                drop((subscribers.remove(leaving), model.queues.remove(leaving)));
            }
            3 if !emitters.is_empty() => {
                let place = random.below(emitters.len());
                emitters.remove(place);
                model.withdraw(place);
            }
            4 => {
                shared.reset_replay_cache();
                model.cache.clear();
            }
            5..=8 if !subscribers.is_empty() => {
                let (index, item_limit) = (random.below(subscribers.len()), 1 + random.below(5));
                let taken = subscribers[index].0.take(item_limit);
                subscribers[index].1 = taken.len() < item_limit;
                assert_eq!(taken, stored(model.take(index, item_limit)), "seed {seed}");
            }
            9..=11 => assert_eq!(shared.try_emit(value.into()).is_ok(), model.try_emit(value), "seed {seed}"),
            _ => {
                let (mut emit, mock_waker) = (shared.emit(value.into()), MockWaker::new());
                let is_done = mock_waker.poll(&mut emit).is_ready();
                assert_eq!(is_done, model.try_emit(value), "seed {seed}");
                if !is_done {
                    emitters.push_back((emit, mock_waker));
                    model.waiting.push_back(value);
                }
            }
        }
        model.admit();
        for (mut emit, mock_waker) in emitters.drain(..emitters.len() - model.waiting.len()) {
            assert!(mock_waker.was_woken() && mock_waker.poll(&mut emit).is_ready(), "seed {seed}");
        }
        assert!(emitters.iter_mut().all(|(emit, mock_waker)| mock_waker.poll(emit).is_pending()), "seed {seed}");
        for ((subscriber, is_idle), queue) in subscribers.iter_mut().zip(&model.queues) {
            if !queue.is_empty() && std::mem::take(is_idle) {
                assert!(subscriber.mock_waker.was_woken(), "seed {seed}");
            }
        }
        assert_eq!(shared.replay_cache(), stored(model.cache.clone().into()), "seed {seed}");
    }
}

#[test]
fn a_shared_flow_behaves_like_a_queue_for_each_subscriber() {
    (0..600).for_each(check::<u32>);
    (600..800).for_each(check::<Box<u32>>);
}
