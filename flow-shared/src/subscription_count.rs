//! The number of subscribers of a hot flow, with every change to it.

use crate::internal::subscriber_lock::{HasSubscribers, SubscriberLock, WaitRecord};
use crate::internal::subscriber_slots::SubscriberSlots;
use flow_core::internal::poll_active;
use flow_core::{Collector, CompletionHandle, Flow, Never, Pace};
use std::collections::VecDeque;
use std::fmt;
use std::mem::DropGuard;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

/// An observer that is this many changes behind gets only the lowest, the highest and the last of them.
const MAX_PENDING_COUNTS: usize = 1024;

/// The number of times that the count has risen from 0.
pub(crate) type Generation = u64;

struct CounterState {
    count: usize,
    /// Subscribers that have their generation, and are not counted yet.
    joining_count: usize,
    generation: Generation,
    /// That of the last subscriber that was counted.
    counted_generation: Generation,
    /// The hot flow has been dropped.
    is_final: bool,
    /// For each observer, the counts that it has yet to see. A [`DemandWatcher`] has `None`.
    observers: SubscriberSlots<Option<VecDeque<usize>>>,
}

impl CounterState {
    fn set_count(&mut self, count: usize) {
        self.count = count;
        for pending_counts in self.observers.records().flatten() {
            if pending_counts.len() == MAX_PENDING_COUNTS {
                let (min, max) = pending_counts
                    .drain(..)
                    .fold((usize::MAX, 0), |(min, max), count| (min.min(count), max.max(count)));
                pending_counts.extend([min, max]);
            }
            pending_counts.push_back(count);
        }
    }
}

impl HasSubscribers for CounterState {
    type Record = Option<VecDeque<usize>>;

    fn subscribers_mut(&mut self) -> Option<&mut SubscriberSlots<Self::Record>> {
        Some(&mut self.observers)
    }
}

/// The hot flow's side of a [`SubscriptionCount`].
pub(crate) struct SubscriptionCounter {
    counter_state: Arc<SubscriberLock<CounterState>>,
    /// The handler that closes a shared upstream's hot flow with its scope. It is removed when the hot flow is dropped.
    pub(crate) scope_handler: OnceLock<CompletionHandle>,
}

impl SubscriptionCounter {
    pub(crate) fn new() -> Self {
        let observers = SubscriberSlots::new();
        let counter_state = CounterState {
            count: 0,
            joining_count: 0,
            generation: 0,
            counted_generation: 0,
            is_final: false,
            observers,
        };
        Self { counter_state: Arc::new(SubscriberLock::new(counter_state)), scope_handler: OnceLock::new() }
    }

    /// Calls `subscribe` with the subscriber's generation, and then counts it. So an upstream that the count starts
    /// finds it subscribed.
    pub(crate) fn add_subscriber<R>(&self, subscribe: impl FnOnce(Generation) -> R) -> R {
        let mut counter_state = self.counter_state.lock();
        counter_state.generation += Generation::from(counter_state.count + counter_state.joining_count == 0);
        counter_state.joining_count += 1;
        let generation = counter_state.generation;
        drop(counter_state);
        let on_panic = DropGuard::new((), |()| self.update(|counter_state| counter_state.joining_count -= 1));
        let subscription = subscribe(generation);
        std::mem::forget(on_panic);
        self.update(|counter_state| {
            counter_state.joining_count -= 1;
            counter_state.counted_generation = generation;
            counter_state.set_count(counter_state.count + 1);
        });
        subscription
    }

    pub(crate) fn remove_subscriber(&self) {
        self.update(|counter_state| counter_state.set_count(counter_state.count - 1));
    }

    fn update(&self, change: impl FnOnce(&mut CounterState)) {
        let mut counter_state = self.counter_state.lock();
        change(&mut counter_state);
        self.counter_state.unlock_and_wake(counter_state);
    }

    pub(crate) fn count(&self) -> SubscriptionCount {
        SubscriptionCount { counter_state: self.counter_state.clone(), key: None }
    }
}

impl Drop for SubscriptionCounter {
    fn drop(&mut self) {
        self.scope_handler.take().into_iter().for_each(CompletionHandle::dispose);
        self.update(|counter_state| counter_state.is_final = true);
    }
}

/// Whether a hot flow has subscribers.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub(crate) is_subscribed: bool,
    /// It reveals a subscriber that has already left again.
    pub(crate) generation: Generation,
}

/// Waits for a [`Demand`]. Unlike a [`SubscriptionCount`], it queues no changes.
pub(crate) struct DemandWatcher(SubscriptionCount);

impl DemandWatcher {
    pub(crate) fn new(count: &SubscriptionCount) -> Self {
        Self(SubscriptionCount {
            counter_state: count.counter_state.clone(),
            key: Some(count.counter_state.lock().observers.add(None)),
        })
    }

    /// `None` if the hot flow is dropped before the demand meets `condition`.
    pub(crate) async fn wait_until(&mut self, condition: impl Fn(Demand) -> bool) -> Option<Demand> {
        let (key, mut wait_record) = (self.0.key(), WaitRecord::default());
        std::future::poll_fn(|cx| {
            if self.0.counter_state.is_waiting(&wait_record, cx.waker()) {
                return Poll::Pending;
            }
            let mut counter_state = self.0.counter_state.lock();
            let is_subscribed = counter_state.count + counter_state.joining_count > 0
                && counter_state.generation == counter_state.counted_generation;
            let demand = Some(Demand { is_subscribed, generation: counter_state.counted_generation })
                .filter(|&it| condition(it));
            if demand.is_some() || counter_state.is_final {
                return Poll::Ready(demand);
            }
            let (waker_id, _replaced) = counter_state.observers.wait(key, cx.waker());
            wait_record = self.0.counter_state.create_record(waker_id);
            drop(counter_state);
            Poll::Pending
        })
        .await
    }
}

/// How many subscribers a hot flow has.
///
/// As a flow it emits the current count and then every change. Unlike a state flow it never conflates, so a subscriber
/// that leaves immediately is still seen. Only a collector that falls 1,024 changes behind gets just the lowest and the
/// highest of those. It completes when the hot flow has been dropped.
///
/// ```
/// use flowline::prelude::*;
///
/// let state = MutableStateFlow::new("idle");
/// let counts = state.subscription_count().subscribe();
/// run_blocking(state.as_state_flow().first());
/// assert_eq!(state.subscription_count().value(), 0);
/// assert_eq!(run_blocking(counts.take(3).to_vec()), [0, 1, 0]);
/// ```
#[must_use = "a count does nothing unless it is read or collected"]
pub struct SubscriptionCount {
    counter_state: Arc<SubscriberLock<CounterState>>,
    key: Option<usize>,
}

impl SubscriptionCount {
    /// The count right now.
    pub fn value(&self) -> usize {
        self.counter_state.lock().count
    }

    /// Starts recording changes now, and not at the first poll. A clone starts from the start.
    pub fn subscribe(&self) -> Self {
        let mut subscribed = self.clone();
        subscribed.key();
        subscribed
    }

    fn key(&mut self) -> usize {
        *self.key.get_or_insert_with(|| {
            let mut counter_state = self.counter_state.lock();
            let pending_counts = VecDeque::from([counter_state.count]);
            counter_state.observers.add(Some(pending_counts))
        })
    }

    fn poll_next(&mut self, cx: &Context<'_>) -> Poll<Option<usize>> {
        let key = self.key();
        let mut counter_state = self.counter_state.lock();
        let next = counter_state.observers[key].as_mut().and_then(VecDeque::pop_front);
        if next.is_some() || counter_state.is_final {
            return Poll::Ready(next);
        }
        let _replaced = counter_state.observers.wait(key, cx.waker());
        drop(counter_state);
        Poll::Pending
    }
}

impl Flow for SubscriptionCount {
    type Item = usize;
    type Error = Never;

    fn poll_collect<C: Collector<usize> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        ready!(out.poll_ready(cx));
        let mut pace = Pace::begin();
        loop {
            ready!(pace.poll_next(cx));
            let Some(count) = ready!(self.poll_next(cx)) else { return poll_active(cx).map(Ok) };
            ready!(out.emit(cx, count));
        }
    }
}

impl Clone for SubscriptionCount {
    fn clone(&self) -> Self {
        Self { counter_state: self.counter_state.clone(), key: None }
    }
}

impl Drop for SubscriptionCount {
    fn drop(&mut self) {
        let _waker = self.key.and_then(|key| self.counter_state.lock().observers.remove(key));
    }
}

impl fmt::Debug for SubscriptionCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SubscriptionCount").field(&self.value()).finish()
    }
}
