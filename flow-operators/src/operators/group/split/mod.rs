//! The operator behind groups and windows: it sends each value to a queue, and emits a subflow for each new queue.

pub(crate) mod position;
pub(crate) mod queues;
pub(crate) mod shared;
pub(crate) mod subflow;
use crate::operators::group::split::shared::{QueueReader, Request, Source, SourceEvent, State};
use crate::operators::group::split::subflow::Subflow;
use flow_core::operator::{CleanupScope, SingleItemCollector, try_consume_budget};
use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Turns each item of the upstream into changes of queues.
pub trait Route<In> {
    /// What the queues hold.
    type Value;
    /// What identifies a queue to the user.
    type Key;
    /// What is emitted for a new queue.
    type Out<S>;

    /// A queue ends when its subflow is dropped, and a later value for it opens a new one.
    const REOPENS: bool = false;

    /// The first change for `item`. A new queue gets `spare_index`.
    fn route(&mut self, item: In, spare_index: usize) -> Option<Routed<Self::Key, Self::Value>>;

    /// The next change for the last item.
    fn route_remainder(&mut self, _spare_index: usize) -> Option<Routed<Self::Key, Self::Value>> {
        None
    }

    /// After the upstream has completed: the next queue to close, if their order matters.
    fn take_open_queue(&mut self) -> Option<usize> {
        None
    }

    /// If it [reopens](Self::REOPENS) queues: the index is no longer that of the queue that had it.
    fn forget_queue(&mut self, _queue_index: usize) {}

    /// If it [reopens](Self::REOPENS) queues: `value` came too late for its queue, and is the remainder.
    fn return_value(&mut self, _value: Self::Value) {}

    fn create_item<S>(key: Self::Key, subflow: S) -> Self::Out<S>;
}

/// One change of one queue.
#[derive(Debug)]
pub struct Routed<K, T> {
    pub(crate) queue_index: usize,
    pub(crate) new_key: Option<K>,
    pub(crate) value: Option<T>,
    /// The queue ends with this change.
    pub(crate) is_last: bool,
}

/// The upstream that the subflows of a [`Split`] share.
#[pin_project]
pub struct SplitSource<Up, R, K, E> {
    #[pin]
    upstream: CleanupScope<Up>,
    route: R,
    /// Those of the queues that have yet to be emitted.
    keys: VecDeque<K>,
    /// Stored here until the cleanup has completed.
    error: Option<E>,
}

impl<Up, R, K, T, E> Source<T, E> for SplitSource<Up, R, K, E>
where
    Up: Flow<Error = E>,
    R: Route<Up::Item, Key = K, Value = T>,
{
    fn return_value(self: Pin<&mut Self>, value: T) {
        self.project().route.return_value(value);
    }

    #[inline]
    fn poll_source(self: Pin<&mut Self>, cx: &mut Context<'_>, request: Request) -> SourceEvent<T, E> {
        let (mut this, Request { has_demand, has_outer, spare_index, abandoned }) = (self.project(), request);
        abandoned.into_iter().for_each(|queue_index| this.route.forget_queue(queue_index));
        if !has_outer {
            this.keys.clear();
        }
        let mut routed = if has_demand { this.route.route_remainder(spare_index) } else { None };
        while routed.is_none() && this.upstream.get().is_some() {
            let mut item = None;
            let mut next = SingleItemCollector::new(&mut item).with_demand(has_demand);
            let polled = this.upstream.as_mut().poll_in_scope(cx, |upstream, cx| upstream.poll_collect(cx, &mut next));
            let Some(item) = item else {
                let Poll::Ready(end) = polled else { return SourceEvent::Pending };
                *this.error = end.err();
                break;
            };
            routed = this.route.route(item, spare_index);
            if routed.is_none() && !try_consume_budget(cx) {
                return SourceEvent::Pending;
            }
        }
        if let Some(Routed { queue_index, new_key, value, is_last }) = routed {
            if let Some(key) = new_key {
                this.keys.push_back(key);
            }
            return SourceEvent::Change { value, queue_index, is_last };
        }
        if this.upstream.poll_stop(cx).is_pending() {
            return SourceEvent::Pending;
        }
        if has_demand
            && this.error.is_none()
            && let Some(queue_index) = this.route.take_open_queue()
        {
            return SourceEvent::Change { value: None, queue_index, is_last: true };
        }
        SourceEvent::Ended(this.error.take().map_or(Ok(()), Err))
    }
}

/// The flow of the operators in [`GroupExt`](super::GroupExt).
#[must_use = "a flow does nothing until it is collected"]
pub struct Split<Up, R, K, T, E> {
    unstarted: Option<(Up, R)>,
    reader: Option<QueueReader<T, E, SplitSource<Up, R, K, E>>>,
}

impl<Up, R, K, T, E> Split<Up, R, K, T, E> {
    pub(crate) fn new(upstream: Up, route: R) -> Self {
        Self { unstarted: Some((upstream, route)), reader: None }
    }
}

/// The upstream is pinned only after it has moved to the heap.
impl<Up, R, K, T, E> Unpin for Split<Up, R, K, T, E> {}

impl<Up, R, K, T, E> Flow for Split<Up, R, K, T, E>
where
    Up: Flow<Error = E>,
    R: Route<Up::Item, Key = K, Value = T>,
    E: Failure + Clone,
{
    type Item = R::Out<Subflow<T, E, SplitSource<Up, R, K, E>>>;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<Self::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let this = self.get_mut();
        let reader = this.reader.get_or_insert_with(|| {
            let (upstream, route) = this.unstarted.take().expect("clone a flow before it is collected, not during");
            QueueReader::new(
                SplitSource { upstream: CleanupScope::new(upstream), route, keys: VecDeque::new(), error: None },
                R::REOPENS,
            )
        });
        let take_queue = |state: &mut State<T, SplitSource<Up, R, K, E>>| {
            let keys = state.source.as_mut()?.as_mut().project().keys;
            state.queues.pop_unemitted().zip(keys.pop_front())
        };
        let (mut poll, mut downstream) = (reader.begin_poll(), out.poll_ready(cx));
        while downstream.is_ready() {
            match ready!(poll.poll_next(cx, take_queue)) {
                Ok((queue_index, key)) => {
                    downstream = out.emit(cx, R::create_item(key, Subflow(reader.open_queue(queue_index))))
                }
                Err(reason) => return reason.poll_result(cx),
            }
        }
        poll.suspend(cx);
        Poll::Pending
    }
}

impl<Up: Clone, R: Clone, K, T, E> Clone for Split<Up, R, K, T, E> {
    fn clone(&self) -> Self {
        Self { unstarted: self.unstarted.clone(), reader: None }
    }
}

impl_opaque_debug!(Split<Up, R, K, T, E>, SplitSource<Up, R, K, E>);
