//! The shared flow inside `publish`.

use super::hub::{Hub, SubscriberQueue, wake_publisher};
use crate::operators::group::split::position::Position;
use crate::operators::group::split::queues::create_segment;
use flow_core::{Collector, Failure, Flow, Never, Pace, impl_opaque_debug};
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// The upstream of [`publish`](crate::CombineExt::publish), as a flow that its selector can collect many times.
///
/// Each clone subscribes at its first poll, and gets the values from then on.
#[must_use = "a flow does nothing until it is collected"]
pub struct Published<T, E = Never> {
    hub: Arc<Hub<T, E>>,
    /// That of its queue, once it has subscribed.
    key: Option<usize>,
}

impl<T, E> Published<T, E> {
    pub(super) fn new(hub: &Arc<Hub<T, E>>) -> Self {
        hub.state.lock().idle_handle_count += 1;
        Self { hub: hub.clone(), key: None }
    }

    /// A clone that subscribes now, for an input that an operator polls only later, such as the flow after `start_with`.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// let steps = flow_of([1, 4, 9]).publish(|shared| shared.subscribe().start_with([0]).zip(shared, |a, b| b - a));
    /// assert_eq!(run_blocking(steps.to_vec()), [1, 3, 5]);
    /// ```
    pub fn subscribe(&self) -> Self {
        let mut subscriber = self.clone();
        subscriber.get_or_add_queue();
        subscriber
    }

    fn get_or_add_queue(&mut self) -> usize {
        *self.key.get_or_insert_with(|| {
            let mut state = self.hub.state.lock();
            state.idle_handle_count -= 1;
            state.queues.insert(SubscriberQueue { values: VecDeque::new(), waker: None, position: Position::default() })
        })
    }
}

impl<T, E: Failure + Clone> Flow for Published<T, E> {
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let (key, hub) = (self.get_or_add_queue(), &*self.hub);
        let segment = create_segment(hub.get_id(), key);
        {
            let state = &mut *hub.state.lock();
            state.queues[key].position.record(&state.paths, cx.waker());
        }
        ready!(segment.enter(|| out.poll_ready(cx)));
        let mut pace = Pace::begin();
        loop {
            ready!(pace.poll_next(cx));
            let mut state = hub.state.lock();
            let Some(value) = state.queues[key].values.pop_front() else {
                let close_reason = state.close_reason.clone();
                let _previous = state.queues[key].waker.replace(cx.waker().clone());
                drop(state);
                wake_publisher(&hub.publisher);
                return close_reason.map_or(Poll::Pending, |reason| reason.poll_result(cx));
            };
            drop(state);
            // The queue may have been the one that was full.
            wake_publisher(&hub.publisher);
            ready!(segment.enter(|| out.emit(cx, value)));
        }
    }
}

impl<T, E> Clone for Published<T, E> {
    fn clone(&self) -> Self {
        Self::new(&self.hub)
    }
}

impl<T, E> Drop for Published<T, E> {
    fn drop(&mut self) {
        let mut state = self.hub.state.lock();
        state.idle_handle_count -= usize::from(self.key.is_none());
        let _queue = self.key.map(|key| state.queues.remove(key));
        drop(state);
        wake_publisher(&self.hub.publisher);
    }
}

impl_opaque_debug!(Published<T, E>);
