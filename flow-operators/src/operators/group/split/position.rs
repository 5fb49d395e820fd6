//! Which readers of a split wait for each other, as far as the operators around them show.

use flow_core::internal::consumer_path::{PathReader, PathSegment, SegmentKind, get_task_id};
use flow_core::internal::{InnerWakerId, get_thread_id};
use std::task::Waker;

/// The `detail` of an operator's segment while it polls none of the inputs that wait for each other.
pub(crate) const NO_INPUT: usize = usize::MAX;

/// Where a reader was last polled.
#[derive(Default)]
pub(crate) struct Position {
    /// Nearest segment first.
    path: Vec<PathSegment>,
    waker_data: usize,
    pub(crate) inner_waker_id: Option<InnerWakerId>,
    pub(crate) task_id: usize,
    thread_id: usize,
}

impl Position {
    #[inline]
    pub(crate) fn record(&mut self, paths: &PathReader, waker: &Waker) {
        paths.read_path(&mut self.path);
        self.inner_waker_id = InnerWakerId::of(waker);
        (self.waker_data, self.task_id, self.thread_id) = (waker.data().addr(), get_task_id(waker), get_thread_id());
    }

    fn find_segment(&self, segment: &PathSegment) -> Option<&PathSegment> {
        self.path.iter().find(|own| (own.kind, own.id) == (segment.kind, segment.id))
    }

    /// Whether it is inside a stream that `other` is not in. A stream's consumer may stop polling it at any time.
    #[inline]
    pub(crate) fn is_in_own_stream(&self, other: &Self) -> bool {
        let mut in_own_job = self.path.iter().take_while(|segment| segment.kind != SegmentKind::Producer);
        in_own_job.any(|segment| segment.kind == SegmentKind::Stream && other.find_segment(segment).is_none())
    }

    /// Whether it runs in the producer job of a `flow_on` that `other` is downstream of.
    #[inline]
    pub(crate) fn is_in_own_producer(&self, other: &Self) -> bool {
        let producer = self.path.iter().find(|segment| segment.kind == SegmentKind::Producer);
        producer.is_some_and(|segment| other.find_segment(segment).is_none())
    }

    /// Whether it was polled by code that now polls `other`, and that may have abandoned it.
    pub(crate) fn shares_waker(&self, other: &Self) -> bool {
        self.waker_data == other.waker_data || self.waker_data == other.task_id
    }

    /// Whether it is polled by the downstream of the subflow that has `segment`.
    pub(crate) fn is_downstream_of(&self, segment: &PathSegment) -> bool {
        self.path.contains(segment)
    }

    /// Whether the reader at this position, which adds `own_segment` to the path, cannot continue before `other` does.
    pub(crate) fn depends_on(&self, own_segment: &PathSegment, other: &Self) -> bool {
        self.waits_for(other) || other.is_downstream_of(own_segment)
    }

    /// Whether this reader cannot continue before `other` has a value.
    fn waits_for(&self, other: &Self) -> bool {
        self.path.iter().any(|segment| {
            let detail = segment.detail.get();
            match (segment.kind, other.find_segment(segment).map(|shared| shared.detail.get())) {
                (SegmentKind::Zip, Some(input)) => input != detail && input.max(detail) != NO_INPUT,
                (SegmentKind::Ordered, Some(index)) => index < detail && detail != NO_INPUT,
                (SegmentKind::Stream, None) => other.is_consumed_by(detail),
                _ => false,
            }
        })
    }

    fn is_consumed_by(&self, consumer: usize) -> bool {
        let names_consumer = |segment: &PathSegment| {
            matches!(segment.kind, SegmentKind::Stream | SegmentKind::Producer) && segment.detail.get() == consumer
        };
        [self.waker_data, self.task_id, self.thread_id].contains(&consumer) || self.path.iter().any(names_consumer)
    }
}
