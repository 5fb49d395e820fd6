//! The flows of range events.

use super::{RangeEvent, RangeId};
use crate::internal::item_handler::inner_flow::FlowFactory;
use crate::internal::sync_transform::{ItemTransform, SyncTransform};
use crate::operators::combine::CombineExt;
use crate::operators::combine::concat::Concat;
use crate::operators::combine::merge_pair::MergePair;
use crate::operators::filter::FilterExt;
use crate::operators::filter::take::TakeUntil;
use crate::operators::flatten::flat_map_merge::FlatMapMerge;
use crate::sources::basic::{Pending, never};
use flow_core::adaptors::FromIter;
use flow_core::time::{ClockRef, Delay, Instant};
use flow_core::{Collector, Flow, Never, Pace, from_iter, impl_opaque_debug};
use std::iter::{Once, once};
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// The ranges that open and close at one moment.
type Mark = (Option<RangeId>, Option<RangeId>);

/// The values of `Up` and the marks of `Marks`, in the order in which they come.
pub(crate) type Marked<Up, Marks, T, E> =
    MergePair<SyncTransform<Up, ValueFn>, SyncTransform<Marks, MarkFn<T>>, RangeEvent<T>, E>;
pub(crate) type BySignal<Up, Signal, T, E> = Marked<Up, SyncTransform<Signal, BoundaryFn>, T, E>;
pub(crate) type ByTime<Up, T, E> = Marked<Up, TimeMarks, T, E>;
pub(crate) type ByCount<Up> = SyncTransform<Up, CountFn>;
/// `MarkError` is the common error of `Openings` and `Closing`.
pub(crate) type SpanMarks<Openings, F, Closing, ClosingError, MarkError> =
    FlatMapMerge<Openings, SpanFn<F>, Span<Closing, ClosingError>, Mark, MarkError>;
type Span<Closing, E> = Concat<OneMark, Concat<TakeUntil<Pending<Mark>, Closing, E>, OneMark, E, Never>, Never, E>;
type OneMark = FromIter<Once<Mark>>;

pub(crate) fn add_marks<Up, Marks, T, E>(upstream: Up, marks: Marks) -> Marked<Up, Marks, T, E> {
    MergePair::with_signal(SyncTransform::new(upstream, ValueFn), SyncTransform::new(marks, MarkFn(PhantomData)))
}

pub(crate) fn delimit_by_signal<Up, Signal, T, E>(upstream: Up, signal: Signal) -> BySignal<Up, Signal, T, E> {
    add_marks(upstream, SyncTransform::new(signal, BoundaryFn(0)))
}

#[track_caller]
pub(crate) fn delimit_by_time<Up, T, E>(upstream: Up, span: Duration, step: Duration) -> ByTime<Up, T, E> {
    assert!(
        !span.is_zero() && !step.is_zero(),
        "the span is {span:?} and the step is {step:?}: pass durations above zero"
    );
    add_marks(upstream, TimeMarks { span, step, running: None })
}

#[track_caller]
pub(crate) fn delimit_by_count<Up>(upstream: Up, size: usize, step: usize) -> ByCount<Up> {
    assert!(size > 0 && step > 0, "`size` is {size} and `step` is {step}: pass at least 1 for each");
    SyncTransform::new(upstream, CountFn { size: size as u64, step: step as u64, index: 0 })
}

pub(crate) fn create_span_marks<Openings, F, Closing, ClosingError, E>(
    openings: Openings,
    create_closing: F,
) -> SpanMarks<Openings, F, Closing, ClosingError, E> {
    FlatMapMerge::new(openings, usize::MAX, SpanFn { create_closing, next_id: 0 })
}

#[derive(Clone, Debug)]
pub struct ValueFn;

impl<T> ItemTransform<T> for ValueFn {
    type Out = RangeEvent<T>;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<RangeEvent<T>> {
        Some(RangeEvent { opened: None, value: Some(value), closed: None })
    }
}

pub struct MarkFn<T>(PhantomData<fn() -> T>);

impl<T> Clone for MarkFn<T> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T> ItemTransform<Mark> for MarkFn<T> {
    type Out = RangeEvent<T>;

    fn transform_item(&mut self, (opened, closed): Mark) -> Option<RangeEvent<T>> {
        Some(RangeEvent::create_mark(opened, closed))
    }
}

/// Each signal closes the open range and opens the next.
#[derive(Clone, Debug)]
pub struct BoundaryFn(RangeId);

impl<S> ItemTransform<S> for BoundaryFn {
    type Out = Mark;

    fn transform_item(&mut self, _: S) -> Option<Mark> {
        self.0 += 1;
        Some((Some(self.0), Some(self.0 - 1)))
    }
}

/// A range of `size` values opens at every `step`th value.
#[derive(Clone, Debug)]
pub struct CountFn {
    size: u64,
    step: u64,
    index: u64,
}

impl<T> ItemTransform<T> for CountFn {
    type Out = RangeEvent<T>;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<RangeEvent<T>> {
        let find_range_at = |index: u64| index.is_multiple_of(self.step).then(|| index / self.step);
        let (opened, closed) =
            (find_range_at(self.index), (self.index + 1).checked_sub(self.size).and_then(find_range_at));
        self.index += 1;
        Some(RangeEvent { opened, value: Some(value), closed })
    }
}

/// Each opening starts a range that lasts until its closing flow emits or completes.
#[derive(Clone)]
pub struct SpanFn<F> {
    create_closing: F,
    next_id: RangeId,
}

impl<S, F: FnMut(S) -> Closing, Closing: Flow> FlowFactory<S> for SpanFn<F> {
    type Flow = Span<Closing, Closing::Error>;

    fn create_flow(&mut self, opening: S) -> Self::Flow {
        let id = Some(self.next_id);
        self.next_id += 1;
        let wait = never().take_until((self.create_closing)(opening));
        wait.concat(from_iter(once((None, id)))).start_with(once((id, None)))
    }
}

/// A range of `span` opens at each multiple of `step`. All deadlines count from one instant, so that adjacent ranges
/// meet in one mark, with no value between them.
pub struct TimeMarks {
    span: Duration,
    step: Duration,
    running: Option<Schedule>,
}

struct Schedule {
    clock: ClockRef,
    next_opening: (RangeId, Instant),
    next_closing: (RangeId, Instant),
    delay: Delay,
}

impl Flow for TimeMarks {
    type Item = Mark;
    type Error = Never;

    fn poll_collect<C: Collector<Mark> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        let Self { span, step, running } = self.get_mut();
        let Schedule { clock, next_opening, next_closing, delay } = running.get_or_insert_with(|| {
            let clock = ClockRef::current();
            let start = clock.now();
            let delay = clock.delay_until(start + (*span).min(*step));
            Schedule { clock, next_opening: (1, start + *step), next_closing: (0, start + *span), delay }
        });
        ready!(out.poll_ready(cx));
        let mut pace = Pace::begin();
        loop {
            ready!(pace.poll_next(cx));
            ready!(Pin::new(&mut *delay).poll(cx));
            let deadline = next_opening.1.min(next_closing.1);
            let [opened, closed] = [&mut *next_opening, &mut *next_closing].map(|next| {
                let (id, at) = *next;
                (at == deadline).then(|| *next = (id + 1, at + *step)).map(|()| id)
            });
            *delay = clock.delay_until(next_opening.1.min(next_closing.1));
            ready!(out.emit(cx, (opened, closed)));
        }
    }
}

impl Clone for TimeMarks {
    fn clone(&self) -> Self {
        Self { span: self.span, step: self.step, running: None }
    }
}

impl_opaque_debug!(MarkFn<T>, SpanFn<F>, TimeMarks);
