//! `sample`: keeps the newest value, and emits it at each tick.

use crate::internal::named_adaptor::define_adaptor;
use crate::internal::timed_buffer::{BufferPolicy, PolicyContext, TimedBuffer, UpstreamState};
use crate::internal::timer::compute_next_tick;
use flow_core::impl_opaque_debug;
use flow_core::time::Instant;
use std::time::Duration;

define_adaptor!(Sample<Up, T, E> for TimeExt::sample = TimedBuffer<Up, SamplePolicy<T>, E>);

pub struct SamplePolicy<T> {
    newest: Option<T>,
    period: Duration,
    /// The end of the period of `newest`. It does not advance without a value, so an idle upstream costs no wake-ups.
    tick: Instant,
}

impl<T> SamplePolicy<T> {
    pub(super) fn new(period: Duration) -> Self {
        Self { newest: None, period, tick: Instant::NEVER }
    }
}

impl<T> Clone for SamplePolicy<T> {
    fn clone(&self) -> Self {
        Self::new(self.period)
    }
}

impl<T> BufferPolicy<T> for SamplePolicy<T> {
    type Out = T;

    const DISCARDS_ON_COMPLETION: bool = true;

    fn start(&mut self, context: &mut PolicyContext) {
        self.tick = context.read_clock() + self.period;
    }

    #[inline]
    fn push_item(&mut self, value: T, context: &mut PolicyContext) {
        if self.newest.replace(value).is_none() && !context.is_downstream_pending && self.tick < context.get_time() {
            // A value that arrives exactly at a tick belongs to the period that ends there.
            self.tick = compute_next_tick(self.tick, self.period, context.get_time() - Duration::from_nanos(1));
        }
    }

    /// A late timer does not shift later ticks. A pending downstream does, as in Kotlin.
    fn resume(&mut self, context: &mut PolicyContext) {
        if context.has_reached(self.tick) {
            self.tick = context.get_time() + if self.newest.is_some() { Duration::ZERO } else { self.period };
        }
    }

    fn has_ready_item(&self, context: &mut PolicyContext) -> bool {
        context.upstream_state == UpstreamState::Paused && self.newest.is_some() && context.has_reached(self.tick)
    }

    fn pop_item(&mut self, context: &mut PolicyContext) -> Option<T> {
        self.tick = compute_next_tick(self.tick, self.period, context.get_time());
        self.newest.take()
    }

    fn has_capacity(&self, _: &mut PolicyContext) -> bool {
        true
    }

    fn deadline(&self) -> Option<Instant> {
        self.newest.as_ref().map(|_| self.tick)
    }
}

impl_opaque_debug!(SamplePolicy<T>);
