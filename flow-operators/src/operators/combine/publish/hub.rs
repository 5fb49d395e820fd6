//! What `publish` shares with its subscribers: a queue for each, and the rule for when the upstream may continue.

use crate::operators::group::split::position::Position;
use crate::operators::group::split::queues::{CAPACITY, Wakers, create_segment};
use flow_core::internal::consumer_path::PathReader;
use flow_core::internal::primitives::{Mutex, MutexGuard, SpinLock};
use flow_core::internal::{CloseReason, SmallVec, wake};
use slab::Slab;
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

pub(super) struct Hub<T, E> {
    pub(super) state: Mutex<HubState<T, E>>,
    /// The publisher, while it waits for demand. It is apart, so that it is `'static` whatever the values are.
    pub(super) publisher: Arc<SpinLock<Option<Waker>>>,
}

pub(super) struct HubState<T, E> {
    pub(super) queues: Slab<SubscriberQueue<T>>,
    /// How many handles have yet to subscribe.
    pub(super) idle_handle_count: usize,
    pub(super) close_reason: Option<CloseReason<E>>,
    pub(super) paths: PathReader,
}

pub(super) struct SubscriberQueue<T> {
    pub(super) values: VecDeque<T>,
    /// Present while the subscriber has finished with all its values.
    pub(super) waker: Option<Waker>,
    pub(super) position: Position,
}

impl<T, E> Hub<T, E> {
    pub(super) fn new() -> Arc<Self> {
        let (queues, paths) = (Slab::new(), PathReader::register());
        let state = Mutex::new(HubState { queues, idle_handle_count: 0, close_reason: None, paths });
        Arc::new(Self { state, publisher: Arc::default() })
    }

    /// Identifies it in path segments.
    pub(super) fn get_id(&self) -> usize {
        Arc::as_ptr(&self.publisher).addr()
    }

    /// Whether a subscriber waits for a value, and each full queue belongs to one that cannot continue before that.
    pub(super) fn has_demand(&self) -> bool {
        let queues = &self.state.lock().queues;
        let list_waiting =
            || queues.iter().filter(|(_, queue)| queue.waker.is_some()).map(|(_, queue)| &queue.position);
        let is_dependent = |key: usize, full: &Position| {
            list_waiting().any(|other| full.depends_on(&create_segment(self.get_id(), key), other))
        };
        list_waiting().next().is_some()
            && queues.iter().all(|(key, queue)| queue.values.len() < CAPACITY || is_dependent(key, &queue.position))
    }

    /// Ends the subscribers after their values, unless they have an ending.
    pub(super) fn close(&self, create_reason: impl FnOnce() -> CloseReason<E>) {
        let mut state = self.state.lock();
        state.close_reason.get_or_insert_with(create_reason);
        wake_subscribers(state);
    }

    pub(super) fn broadcast(&self, value: T)
    where
        T: Clone,
    {
        let mut copies = SmallVec::<T, 4>::from([value]);
        let mut state = self.state.lock();
        // `Clone` may use the published flow, so it runs under no lock.
        while let subscriber_count = state.queues.len()
            && copies.len() < subscriber_count
        {
            drop(state);
            (copies.len()..subscriber_count).for_each(|_| copies.push(copies[0].clone()));
            state = self.state.lock();
        }
        state.queues.iter_mut().for_each(|(_, queue)| queue.values.extend(copies.pop()));
        wake_subscribers(state);
    }
}

pub(super) fn wake_publisher(publisher: &SpinLock<Option<Waker>>) {
    let waker = publisher.lock().take();
    wake(waker);
}

fn wake_subscribers<T, E>(mut state: MutexGuard<'_, HubState<T, E>>) {
    let wakers = Wakers::from_iter(state.queues.iter_mut().filter_map(|(_, queue)| queue.waker.take()));
    drop(state);
    wakers.into_iter().for_each(|waker| wake(Some(waker)));
}
