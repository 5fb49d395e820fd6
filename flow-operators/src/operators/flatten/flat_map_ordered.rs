//! Inner flows that run concurrently, and emit in order.
//!
//! Each has a waker while it runs, and a buffer until its values are emitted. Only the first buffer feeds the
//! downstream, directly if it has no backlog.

use crate::internal::async_closure::clone::{CloneAdaptor, CloneHandler};
use crate::internal::item_handler::inner_flow::FlowFactory;
use crate::operators::group::split::position::NO_INPUT;
use flow_core::internal::consumer_path::{PathSegment, SegmentKind};
use flow_core::operator::{
    CompletionState, ConcurrentInput, InnerFlowSet, poll_downstream_if_pending, try_consume_budget,
};
use flow_core::{Collector, Failure, Flow, Pace, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::cell::Cell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// How many values an inner flow may be ahead.
const INNER_BUFFER_CAPACITY: usize = 64;

/// The flow of [`flat_map_ordered`](crate::FlattenExt::flat_map_ordered).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct FlatMapOrdered<Up, F, In, T, E> {
    buffers: ReorderBuffer<T>,
    inners: Inners<In, E>,
    create_flow: F,
    #[pin]
    outer: ConcurrentInput<Up>,
    completion: CompletionState<E>,
}

struct Inners<In, E> {
    concurrency: usize,
    /// Each with the number of its buffer.
    running: InnerFlowSet<In, usize>,
    /// Waits until fewer than `concurrency` buffers exist, and keeps the outer flow suspended.
    waiting: Option<In>,
    /// Follows the last buffer.
    error: Option<E>,
}

struct ReorderBuffer<T> {
    queue: VecDeque<InnerBuffer<T>>,
    /// The number of the first buffer. Numbers wrap around.
    first: usize,
    /// The queues of past buffers, to save later ones an allocation.
    spare: Vec<VecDeque<T>>,
    /// The downstream has not finished with the last value.
    is_downstream_pending: bool,
}

struct InnerBuffer<T> {
    values: VecDeque<T>,
    /// `None` once the flow has ended.
    inner_index: Option<usize>,
    is_suspended: bool,
}

impl<T> ReorderBuffer<T> {
    /// Polls a pending downstream, and emits the backlog of the first buffer.
    #[inline]
    fn emit_queued_items<C: Collector<T> + ?Sized>(&mut self, waker: &Waker, out: &mut C, pace: &mut Pace) {
        let cx = &mut Context::from_waker(waker);
        poll_downstream_if_pending(&mut self.is_downstream_pending, out, cx);
        let Some(InnerBuffer { values, .. }) = self.queue.front_mut() else { return };
        while !self.is_downstream_pending && !values.is_empty() && pace.poll_next(cx).is_ready() {
            self.is_downstream_pending = values.pop_front().is_some_and(|value| out.emit(cx, value).is_pending());
        }
    }

    fn has_backlog(&self) -> bool {
        self.is_downstream_pending || self.queue.front().is_some_and(|buffer| !buffer.values.is_empty())
    }

    /// Removes the first buffer if its flow has ended and it is empty.
    #[inline]
    fn pop_completed_buffer(&mut self) -> bool {
        let Some(buffer) = self.queue.pop_front_if(|buffer| buffer.inner_index.is_none() && buffer.values.is_empty())
        else {
            return false;
        };
        self.first = self.first.wrapping_add(1);
        if buffer.values.capacity() > 0 {
            self.spare.push(buffer.values);
        }
        true
    }
}

impl<Up, F, In, T, E> FlatMapOrdered<Up, F, In, T, E> {
    #[track_caller]
    pub(crate) fn new(outer: Up, concurrency: usize, create_flow: F) -> Self {
        assert!(concurrency > 0, "`concurrency` is 0, so no inner flow could run: pass at least 1");
        Self::from_parts(ConcurrentInput::new(outer), concurrency, create_flow)
    }

    fn from_parts(outer: ConcurrentInput<Up>, concurrency: usize, create_flow: F) -> Self {
        let buffers =
            ReorderBuffer { queue: VecDeque::new(), first: 0, spare: Vec::new(), is_downstream_pending: false };
        let inners = Inners { concurrency, running: InnerFlowSet::new(), waiting: None, error: None };
        FlatMapOrdered { buffers, inners, create_flow, outer, completion: CompletionState::new() }
    }
}

impl<Up, F, In, T, E> Flow for FlatMapOrdered<Up, F, In, T, E>
where
    Up: Flow<Error: Unify<In::Error, Out = E>>,
    F: FlowFactory<Up::Item, Flow = In>,
    In: Flow<Item = T>,
    E: Failure,
{
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let segment = PathSegment::new(SegmentKind::Ordered, this.buffers, NO_INPUT);
        let mut collector = OrderedCollector {
            polled_buffer_id: &segment.detail,
            buffers: this.buffers,
            inners: this.inners,
            create_flow: this.create_flow,
            completion: this.completion,
            widen: <Up::Error as Unify<In::Error>>::right,
            waker: cx.waker(),
            out,
        };
        collector.inners.running.schedule_woken(cx.waker());
        segment.enter(|| {
            collector.advance();
            loop {
                collector.poll_ready_inners(cx);
                if let Some(outer) = this.outer.as_mut().running().filter(|_| !collector.out.is_closed())
                    && let Poll::Ready(end) = outer.poll_collect(cx, &mut collector)
                {
                    collector.inners.error = collector.inners.error.take().or(end.err().map(Unify::<In::Error>::left));
                    collector.completion.stop_input(this.outer.as_mut());
                }
                if collector.inners.running.ready_count() == 0 || collector.out.is_closed() || !try_consume_budget(cx) {
                    break;
                }
            }
        });
        // Until then the outer flow is only suspended, since it may feed the earlier buffers, as `group_by` does.
        if this.inners.error.is_some() && this.buffers.queue.is_empty() {
            this.completion.stop_input(this.outer.as_mut());
        }
        let is_stopped =
            this.outer.is_stopped() && this.buffers.queue.is_empty() && !this.buffers.is_downstream_pending;
        if let Some(error) = this.inners.error.take_if(|_| is_stopped) {
            this.completion.record(Err(error));
        }
        this.completion.poll_completion(cx, is_stopped)
    }
}

/// Collects the outer flow, and runs the inner ones.
struct OrderedCollector<'a, F, In: Flow, E, W, C: ?Sized> {
    /// The `detail` of the operator's path segment.
    polled_buffer_id: &'a Cell<usize>,
    buffers: &'a mut ReorderBuffer<In::Item>,
    inners: &'a mut Inners<In, E>,
    create_flow: &'a mut F,
    completion: &'a mut CompletionState<E>,
    widen: W,
    waker: &'a Waker,
    out: &'a mut C,
}

impl<F, In: Flow, E, W: Fn(In::Error) -> E, C: Collector<In::Item> + ?Sized> OrderedCollector<'_, F, In, E, W, C> {
    fn has_stopped(&self) -> bool {
        self.inners.error.is_some() || self.out.is_closed()
    }

    /// Emits buffer after buffer as far as it can, and resumes the first inner flow if that has freed capacity for it.
    #[inline(always)]
    fn advance(&mut self) {
        while !self.buffers.has_backlog() && self.buffers.pop_completed_buffer() {}
        if self.buffers.has_backlog() {
            self.emit_backlog();
        }
    }

    #[inline(never)]
    fn emit_backlog(&mut self) {
        let mut pace = Pace::begin();
        self.buffers.emit_queued_items(self.waker, self.out, &mut pace);
        while self.buffers.pop_completed_buffer() {
            self.buffers.emit_queued_items(self.waker, self.out, &mut pace);
        }
        if let Some(InnerBuffer { values, inner_index: Some(inner_index), is_suspended }) =
            self.buffers.queue.front_mut()
            && *is_suspended
            && values.len() < INNER_BUFFER_CAPACITY
        {
            *is_suspended = false;
            self.inners.running.schedule(*inner_index);
        }
    }

    /// Polls the ready inner flows while the budget lasts, and at least one.
    #[inline]
    fn poll_ready_inners(&mut self, cx: &mut Context<'_>) {
        while !self.out.is_closed()
            && let Some(inner_index) = self.inners.running.next_ready()
        {
            self.poll_inner(inner_index, None);
            if !try_consume_budget(cx) {
                break;
            }
        }
    }

    #[inline]
    fn poll_inner(&mut self, inner_index: usize, new_buffer_id: Option<usize>) {
        let mut failure = None;
        self.inners.running.poll_inner_flow(inner_index, self.completion, |flow, cx, buffer_id| {
            *buffer_id = new_buffer_id.unwrap_or(*buffer_id);
            let position = buffer_id.wrapping_sub(self.buffers.first);
            self.polled_buffer_id.set(*buffer_id);
            let mut sender = InnerCollector { buffers: self.buffers, position, waker: self.waker, out: self.out };
            let end = std::task::ready!(flow.poll_collect(cx, &mut sender));
            self.buffers.queue[position].inner_index = None;
            failure = end.err().map(|error| (position, (self.widen)(error)));
            Poll::Ready(Ok(()))
        });
        self.polled_buffer_id.set(NO_INPUT);
        if let Some((position, error)) = failure {
            self.fail_after(position, error);
        }
        self.advance();
    }

    #[cold]
    fn fail_after(&mut self, position: usize, error: E) {
        (self.inners.error, self.inners.waiting) = (Some(error), None);
        for inner_index in self.buffers.queue.drain(position + 1..).filter_map(|buffer| buffer.inner_index) {
            self.inners.running.poll_inner_flow(inner_index, self.completion, |_, _, _| Poll::Ready(Ok(())));
        }
    }

    fn has_capacity(&self) -> bool {
        self.buffers.queue.len() < self.inners.concurrency
    }

    /// Starts an inner flow, and is ready if the outer flow may continue.
    #[inline(always)]
    fn admit(&mut self, inner: In) -> Poll<()> {
        let inner_index = self.inners.running.insert(inner);
        let buffer_id = self.buffers.first.wrapping_add(self.buffers.queue.len());
        let values = self.buffers.spare.pop().unwrap_or_default();
        self.buffers.queue.push_back(InnerBuffer { values, inner_index: Some(inner_index), is_suspended: false });
        self.poll_inner(inner_index, Some(buffer_id));
        if self.has_stopped() { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl<V, F, In, E, W, C> Collector<V> for OrderedCollector<'_, F, In, E, W, C>
where
    F: FlowFactory<V, Flow = In>,
    In: Flow,
    W: Fn(In::Error) -> E,
    C: Collector<In::Item> + ?Sized,
{
    #[inline]
    fn emit(&mut self, _: &mut Context<'_>, value: V) -> Poll<()> {
        if self.inners.error.is_some() {
            return Poll::Pending;
        }
        // The closure may start a job that collects for the new buffer.
        self.polled_buffer_id.set(self.buffers.first.wrapping_add(self.buffers.queue.len()));
        let inner = self.create_flow.create_flow(value);
        self.polled_buffer_id.set(NO_INPUT);
        if self.has_capacity() {
            return self.admit(inner);
        }
        self.inners.waiting = Some(inner);
        Poll::Pending
    }

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        if self.has_stopped() || (self.inners.waiting.is_some() && !self.has_capacity()) {
            return Poll::Pending;
        }
        self.inners.waiting.take().map_or(Poll::Ready(()), |inner| self.admit(inner))
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}

/// Collects one inner flow. It never passes that flow's waker to the downstream.
struct InnerCollector<'a, T, C: ?Sized> {
    buffers: &'a mut ReorderBuffer<T>,
    position: usize,
    waker: &'a Waker,
    out: &'a mut C,
}

impl<T, C: Collector<T> + ?Sized> InnerCollector<'_, T, C> {
    // Out of line, so that an inner flow's loop holds one copy of the downstream's code.
    #[inline(never)]
    fn flush_to_downstream(&mut self) {
        self.buffers.emit_queued_items(self.waker, self.out, &mut Pace::begin());
    }
}

impl<T, C: Collector<T> + ?Sized> Collector<T> for InnerCollector<'_, T, C> {
    #[inline(always)]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        if self.position > 0 || self.buffers.has_backlog() {
            self.buffers.queue[self.position].values.push_back(value);
            if self.position == 0 {
                self.flush_to_downstream();
            }
        } else if self.out.emit(&mut Context::from_waker(self.waker), value).is_ready() {
            return Poll::Ready(());
        } else {
            self.buffers.is_downstream_pending = true;
        }
        self.poll_ready(cx)
    }

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        let buffer = &mut self.buffers.queue[self.position];
        buffer.is_suspended = buffer.values.len() >= INNER_BUFFER_CAPACITY;
        if buffer.is_suspended || self.out.is_closed() { Poll::Pending } else { Poll::Ready(()) }
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}

impl<Up: Clone, F: Clone, In, T, E> Clone for FlatMapOrdered<Up, F, In, T, E> {
    fn clone(&self) -> Self {
        Self::from_parts(self.outer.clone(), self.inners.concurrency, self.create_flow.clone())
    }
}

impl<Up, F: CloneHandler, In, T, E> CloneAdaptor for FlatMapOrdered<Up, F, In, T, E> {
    type Upstream = Up;
    type Closure = F::Closure;

    fn restart(&self, upstream: fn(&Up) -> Up, clone_closure: fn(&F::Closure) -> F::Closure) -> Self {
        Self::from_parts(self.outer.restart(upstream), self.inners.concurrency, self.create_flow.restart(clone_closure))
    }
}

impl_opaque_debug!(FlatMapOrdered<Up, F, In, T, E>);
