//! The driver of every merge: each inner flow has its own waker, and all send into one queue.

use crate::internal::async_closure::clone::{CloneAdaptor, CloneHandler};
use crate::internal::item_handler::inner_flow::FlowFactory;
use crate::internal::local_buffer::{BufferOutput, LocalBuffer, SenderSequence};
use flow_core::internal::budget;
use flow_core::operator::{CompletionState, ConcurrentInput, InnerFlowSet, try_consume_budget};
use flow_core::{Boundary, Collector, Failure, Flow, QueueSettings, Unify, impl_opaque_debug};
use pin_project::{pin_project, pinned_drop};
use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

/// The flow of [`flat_map_merge`](crate::FlattenExt::flat_map_merge) and
/// [`flatten_merge`](crate::FlattenExt::flatten_merge).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project(PinnedDrop)]
pub struct FlatMapMerge<Up, F, In, T, E> {
    queue: LocalBuffer<T>,
    inners: Inners<In>,
    create_flow: F,
    #[pin]
    outer: ConcurrentInput<Up>,
    completion: CompletionState<E>,
}

#[pinned_drop]
impl<Up, F, In, T, E> PinnedDrop for FlatMapMerge<Up, F, In, T, E> {
    fn drop(self: Pin<&mut Self>) {
        let this = self.project();
        if this.inners.are_sequential() {
            this.inners.running.drop_in_order();
            this.outer.drop_in_order();
        }
    }
}

struct Inners<In> {
    concurrency: usize,
    running: InnerFlowSet<In, SenderSequence>,
    /// Waits until fewer than `concurrency` flows run, and keeps the outer flow suspended.
    waiting: Option<In>,
    /// The inner flows that wait for capacity in the queue, in order of arrival.
    suspended: VecDeque<(SenderSequence, usize)>,
    /// The side that is polled first can spend the budget, so the outer flow and the inner flows swap whenever it is
    /// spent.
    polls_outer_first: bool,
}

impl<In> Inners<In> {
    fn new(concurrency: usize) -> Self {
        Inners {
            concurrency,
            running: InnerFlowSet::new(),
            waiting: None,
            suspended: VecDeque::new(),
            polls_outer_first: false,
        }
    }

    /// One at a time is `flat_map_concat`: no queue, and the outer flow waits for each inner one.
    fn are_sequential(&self) -> bool {
        self.concurrency == 1
    }
}

impl<Up, F, In, T, E> FlatMapMerge<Up, F, In, T, E> {
    #[track_caller]
    pub(crate) fn new(outer: Up, concurrency: usize, create_flow: F) -> Self {
        assert!(concurrency > 0, "`concurrency` is 0, so no inner flow could run: pass at least 1");
        let inners = Inners::new(concurrency);
        let settings = if inners.are_sequential() { QueueSettings::UNSET } else { QueueSettings::DEFAULT };
        FlatMapMerge {
            queue: LocalBuffer::new(settings),
            inners,
            create_flow,
            outer: ConcurrentInput::new(outer),
            completion: CompletionState::new(),
        }
    }

    fn clone_unstarted(&self, outer: ConcurrentInput<Up>, create_flow: F) -> Self {
        let (queue, inners) = (self.queue.restart(), Inners::new(self.inners.concurrency));
        FlatMapMerge { queue, inners, create_flow, outer, completion: CompletionState::new() }
    }
}

impl<Up, F, In, T, E> Flow for FlatMapMerge<Up, F, In, T, E>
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
        let output = this.queue.open(cx.waker(), out);
        let widen = <Up::Error as Unify<In::Error>>::right;
        let mut collector = MergeCollector {
            output,
            inners: this.inners,
            create_flow: this.create_flow,
            completion: this.completion,
            widen,
        };
        collector.inners.running.schedule_woken(cx.waker());
        collector.schedule_released();
        let mut polls_outer_first = collector.inners.polls_outer_first && !this.outer.is_stopped();
        loop {
            if !mem::take(&mut polls_outer_first) {
                collector.poll_ready_inners(cx);
            }
            if let Some(outer) = this.outer.as_mut().running().filter(|_| !collector.has_stopped())
                && let Poll::Ready(end) = outer.poll_collect(cx, &mut collector)
            {
                collector.completion.record(end.map_err(Unify::<In::Error>::left));
                collector.completion.stop_input(this.outer.as_mut());
            }
            if collector.inners.running.ready_count() == 0 || collector.has_stopped() || !try_consume_budget(cx) {
                break;
            }
        }
        let MergeCollector { mut output, inners, completion, .. } = collector;
        inners.polls_outer_first ^= budget::is_exhausted();
        if completion.has_failed() {
            output.withdraw_suspended();
            inners.waiting = None;
            completion.stop_with(|| inners.running.stop());
            completion.stop_input(this.outer.as_mut());
        }
        let delivered = output.flush();
        completion.poll_completion(cx, delivered && this.outer.is_stopped() && inners.running.is_empty())
    }

    fn boundary(&mut self) -> Option<Boundary<'_, T>> {
        (!self.inners.are_sequential()).then(|| self.queue.boundary())
    }
}

/// Collects the outer flow, and runs the inner ones.
struct MergeCollector<'a, F, In: Flow, E, W, C: ?Sized> {
    output: BufferOutput<'a, In::Item, C>,
    inners: &'a mut Inners<In>,
    create_flow: &'a mut F,
    completion: &'a mut CompletionState<E>,
    widen: W,
}

impl<F, In: Flow, E, W: Fn(In::Error) -> E, C: Collector<In::Item> + ?Sized> MergeCollector<'_, F, In, E, W, C> {
    fn has_stopped(&self) -> bool {
        self.completion.has_failed() || self.output.is_closed()
    }

    /// Polls the ready inner flows while the budget lasts, and at least one.
    #[inline]
    fn poll_ready_inners(&mut self, cx: &mut Context<'_>) {
        while !self.has_stopped()
            && let Some(index) = self.inners.running.next_ready()
        {
            self.poll_inner(index);
            if !try_consume_budget(cx) {
                break;
            }
        }
    }

    #[inline(always)]
    fn poll_inner(&mut self, index: usize) {
        self.inners.running.poll_inner_flow(index, self.completion, |flow, cx, sequence| {
            let before = *sequence;
            let polled = self.output.collect(flow, cx, sequence);
            if *sequence != before {
                self.inners.suspended.push_back((*sequence, index));
            }
            polled.map_err(&self.widen)
        });
        self.schedule_released();
    }

    #[inline]
    fn schedule_released(&mut self) {
        while let Some((_, index)) =
            self.inners.suspended.pop_front_if(|(sequence, _)| self.output.has_released(*sequence))
        {
            self.inners.running.schedule(index);
        }
    }

    /// Starts the waiting inner flow if the concurrency limit allows, and is ready when the outer flow may continue.
    #[inline]
    fn poll_admit(&mut self) -> Poll<()> {
        if !self.has_stopped()
            && self.inners.running.len() < self.inners.concurrency
            && let Some(inner) = self.inners.waiting.take()
        {
            let index = self.inners.running.insert(inner);
            self.poll_inner(index);
        }
        let is_suspended =
            self.inners.waiting.is_some() || (self.inners.are_sequential() && !self.inners.running.is_empty());
        if is_suspended || self.has_stopped() { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl<V, F, In, E, W, C> Collector<V> for MergeCollector<'_, F, In, E, W, C>
where
    F: FlowFactory<V, Flow = In>,
    In: Flow,
    W: Fn(In::Error) -> E,
    C: Collector<In::Item> + ?Sized,
{
    #[inline]
    fn emit(&mut self, _: &mut Context<'_>, value: V) -> Poll<()> {
        self.inners.waiting = Some(self.create_flow.create_flow(value));
        self.poll_admit()
    }

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        self.poll_admit()
    }

    fn is_closed(&self) -> bool {
        self.has_stopped()
    }
}

impl<Up: Clone, F: Clone, In, T, E> Clone for FlatMapMerge<Up, F, In, T, E> {
    fn clone(&self) -> Self {
        self.clone_unstarted(self.outer.clone(), self.create_flow.clone())
    }
}

impl<Up, F: CloneHandler, In, T, E> CloneAdaptor for FlatMapMerge<Up, F, In, T, E> {
    type Upstream = Up;
    type Closure = F::Closure;

    fn restart(&self, upstream: fn(&Up) -> Up, clone_closure: fn(&F::Closure) -> F::Closure) -> Self {
        self.clone_unstarted(self.outer.restart(upstream), self.create_flow.restart(clone_closure))
    }
}

impl_opaque_debug!(FlatMapMerge<Up, F, In, T, E>);
