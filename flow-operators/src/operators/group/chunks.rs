//! `chunked` and the chunks that end at a deadline or on demand.

use crate::internal::named_adaptor::define_adaptor;
use crate::internal::sync_transform::{Flush, FlushOnComplete, ItemTransform};
use crate::internal::timed_buffer::{BufferPolicy, PolicyContext, UpstreamState};
use crate::internal::timer::compute_next_tick;
use flow_core::impl_opaque_debug;
use flow_core::time::Instant;
use std::mem;
use std::time::Duration;

define_adaptor!(Chunked<Up, T> for GroupExt::chunked = FlushOnComplete<Up, Chunk<T>>);

impl_opaque_debug!(Chunk<T>, TimedChunks<T>);

/// As a [`BufferPolicy`], it has an item ready whenever the upstream pauses.
pub struct Chunk<T> {
    values: Vec<T>,
    size: usize,
}

impl<T> Chunk<T> {
    pub(crate) fn new(size: usize) -> Self {
        Chunk { values: Vec::new(), size }
    }

    #[inline]
    fn take_values(&mut self) -> Vec<T> {
        // Capacity is reserved only after a full chunk, as `size` may far exceed the number of values.
        let capacity = if self.values.len() == self.size { self.size } else { 0 };
        mem::replace(&mut self.values, Vec::with_capacity(capacity))
    }

    fn is_full_or(&self, is_stopped: bool) -> bool {
        self.values.len() == self.size || (is_stopped && !self.values.is_empty())
    }
}

impl<T> Clone for Chunk<T> {
    fn clone(&self) -> Self {
        Chunk::new(self.size)
    }
}

impl<T> BufferPolicy<T> for Chunk<T> {
    type Out = Vec<T>;

    fn push_item(&mut self, value: T, _: &mut PolicyContext) {
        self.values.push(value);
    }

    fn has_ready_item(&self, context: &mut PolicyContext) -> bool {
        self.is_full_or(context.upstream_state != UpstreamState::Emitting)
    }

    fn pop_item(&mut self, _: &mut PolicyContext) -> Option<Vec<T>> {
        Some(self.take_values())
    }
}

pub struct TimedChunks<T> {
    chunk: Chunk<T>,
    period: Duration,
    /// Periods count from here. Without it, each starts with the first value of its chunk.
    origin: Option<Instant>,
    /// The end of the period in which the last chunk began.
    deadline: Instant,
}

impl<T> TimedChunks<T> {
    #[track_caller]
    pub(super) fn new(size: usize, period: Duration, is_periodic: bool) -> Self {
        assert!(size > 0, "`size` is 0, but a chunk needs a size of at least 1");
        assert!(!period.is_zero(), "`period` is {period:?}: pass a period above zero, or use `chunked_ready`");
        Self {
            chunk: Chunk::new(size),
            period,
            origin: is_periodic.then_some(Instant::ORIGIN),
            deadline: Instant::NEVER,
        }
    }
}

impl<T> Clone for TimedChunks<T> {
    fn clone(&self) -> Self {
        TimedChunks { chunk: self.chunk.clone(), ..*self }
    }
}

impl<T> BufferPolicy<T> for TimedChunks<T> {
    type Out = Vec<T>;

    fn start(&mut self, context: &mut PolicyContext) {
        self.origin = self.origin.map(|_| context.read_clock());
    }

    #[inline]
    fn push_item(&mut self, value: T, context: &mut PolicyContext) {
        if self.chunk.values.is_empty() {
            let now = context.read_clock();
            self.deadline = compute_next_tick(self.origin.unwrap_or(now), self.period, now);
        }
        self.chunk.push_item(value, context);
    }

    #[inline]
    fn has_ready_item(&self, context: &mut PolicyContext) -> bool {
        !self.chunk.values.is_empty()
            && self
                .chunk
                .is_full_or(context.upstream_state == UpstreamState::Done || context.has_reached(self.deadline))
    }

    fn pop_item(&mut self, context: &mut PolicyContext) -> Option<Vec<T>> {
        self.chunk.pop_item(context)
    }

    fn deadline(&self) -> Option<Instant> {
        (!self.chunk.values.is_empty()).then_some(self.deadline)
    }
}

impl<T> ItemTransform<T> for Chunk<T> {
    type Out = Vec<T>;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<Vec<T>> {
        self.values.push(value);
        self.is_full_or(false).then(|| self.take_values())
    }
}

impl<T> Flush<T> for Chunk<T> {
    fn flush(&mut self) -> Option<Vec<T>> {
        self.is_full_or(true).then(|| self.take_values())
    }
}
