//! `zip`: the first flow drives, and the second is polled for one value at a time.

use crate::operators::group::split::position::NO_INPUT;
use flow_core::internal::consumer_path::{PathSegment, SegmentKind};
use flow_core::operator::{CompletionState, ConcurrentInput, SingleItemCollector, poll_downstream_if_pending};
use flow_core::{Collector, Failure, Flow, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

/// The flow of [`zip`](crate::CombineExt::zip).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Zip<A, B, F, T, U, E> {
    pub(super) pending: PendingItems<T, U>,
    pub(super) pair: F,
    #[pin]
    pub(super) first: ConcurrentInput<A>,
    #[pin]
    pub(super) second: ConcurrentInput<B>,
    pub(super) completion: CompletionState<E>,
}

/// A flow is suspended while its value is here.
pub(crate) struct PendingItems<T, U> {
    first: Option<T>,
    second: Option<U>,
    /// The downstream has not finished with the last pair.
    is_downstream_pending: bool,
}

impl<T, U> PendingItems<T, U> {
    pub(crate) fn new() -> Self {
        PendingItems { first: None, second: None, is_downstream_pending: false }
    }
}

impl<A, B, F, T, U, V, E> Flow for Zip<A, B, F, T, U, E>
where
    A: Flow<Item = T, Error: Unify<B::Error, Out = E>>,
    B: Flow<Item = U>,
    F: FnMut(T, U) -> V,
    E: Failure,
{
    type Item = V;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<V> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let segment = PathSegment::new(SegmentKind::Zip, this.pending, NO_INPUT);
        let mut collector = ZipCollector {
            polled_input: &segment.detail,
            pending: this.pending,
            pair: this.pair,
            second: this.second.as_mut(),
            completion: this.completion,
            widen: <A::Error as Unify<B::Error>>::right,
            out,
        };
        segment.enter(|| {
            collector.poll_downstream(cx);
            collector.poll_second(cx);
            if !collector.has_stopped()
                && let Some(first) = this.first.as_mut().running()
                && let Poll::Ready(end) = first.poll_collect(cx, &mut collector)
            {
                collector.completion.record(end.map_err(Unify::<B::Error>::left));
                collector.completion.stop_input(this.first.as_mut());
            }
        });
        if collector.is_exhausted() || this.first.is_stopped() {
            this.completion.stop_input(this.first.as_mut());
            this.completion.stop_input(this.second);
            (this.pending.first, this.pending.second) = (None, None);
        }
        this.completion.poll_completion(cx, this.first.is_stopped() && !this.pending.is_downstream_pending)
    }
}

/// Collects the first flow.
struct ZipCollector<'a, T, B: Flow, F, E, W, C: ?Sized> {
    /// The `detail` of the zip's path segment.
    polled_input: &'a Cell<usize>,
    pending: &'a mut PendingItems<T, B::Item>,
    pair: &'a mut F,
    second: Pin<&'a mut ConcurrentInput<B>>,
    completion: &'a mut CompletionState<E>,
    widen: W,
    out: &'a mut C,
}

impl<T, V, B, F, E, W, C> ZipCollector<'_, T, B, F, E, W, C>
where
    B: Flow,
    F: FnMut(T, B::Item) -> V,
    W: Fn(B::Error) -> E,
    C: Collector<V> + ?Sized,
{
    #[inline]
    fn poll_downstream(&mut self, cx: &mut Context<'_>) {
        self.polled_input.set(NO_INPUT);
        poll_downstream_if_pending(&mut self.pending.is_downstream_pending, self.out, cx);
        self.polled_input.set(0);
    }

    #[inline(always)]
    fn poll_second(&mut self, cx: &mut Context<'_>) {
        if !self.out.is_closed() {
            let mut collector = SingleItemCollector::new(&mut self.pending.second);
            self.polled_input.set(1);
            self.completion
                .poll_input(self.second.as_mut(), |flow| flow.poll_collect(cx, &mut collector).map_err(&self.widen));
        }
        self.polled_input.set(0);
    }

    /// The first flow is no longer needed. Unless there is an error, it lives as long as its last value does.
    fn is_exhausted(&self) -> bool {
        self.completion.has_failed() || (self.second.is_stopped() && !self.pending.is_downstream_pending)
    }

    fn has_stopped(&self) -> bool {
        self.is_exhausted() || self.out.is_closed()
    }

    #[inline(always)]
    fn pair_value(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        let Some(second_value) = self.pending.second.take() else {
            self.pending.first = Some(value);
            return Poll::Pending;
        };
        self.polled_input.set(NO_INPUT);
        if self.out.emit(cx, (self.pair)(value, second_value)).is_pending() {
            self.pending.is_downstream_pending = true;
        }
        self.poll_second(cx);
        self.poll_capacity()
    }

    fn poll_capacity(&self) -> Poll<()> {
        if self.pending.is_downstream_pending || self.second.is_stopped() { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl<T, V, B, F, E, W, C> Collector<T> for ZipCollector<'_, T, B, F, E, W, C>
where
    B: Flow,
    F: FnMut(T, B::Item) -> V,
    W: Fn(B::Error) -> E,
    C: Collector<V> + ?Sized,
{
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.pair_value(cx, value)
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(value) = self.pending.first.take() {
            return self.pair_value(cx, value);
        }
        self.poll_downstream(cx);
        self.poll_capacity()
    }

    fn is_closed(&self) -> bool {
        self.has_stopped()
    }
}

impl<A: Clone, B: Clone, F: Clone, T, U, E> Clone for Zip<A, B, F, T, U, E> {
    fn clone(&self) -> Self {
        let (pair, first, second) = (self.pair.clone(), self.first.clone(), self.second.clone());
        Zip { pending: PendingItems::new(), pair, first, second, completion: CompletionState::new() }
    }
}

impl_opaque_debug!(Zip<A, B, F, T, U, E>);
