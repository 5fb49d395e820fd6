//! `throttle_first` and `throttle_latest`.

use crate::internal::sync_transform::ItemTransform;
use crate::internal::timed_buffer::{BufferPolicy, PolicyContext, UpstreamState};
use crate::operators::time::timestamp::Timestamps;
use flow_core::impl_opaque_debug;
use flow_core::time::Instant;
use std::time::Duration;

impl_opaque_debug!(ThrottleLatest<T>);

#[derive(Clone, Debug)]
pub struct ThrottleFirst {
    pub(super) period: Duration,
    pub(super) next_emit_time: Option<Instant>,
    pub(super) clock: Timestamps,
}

impl<T> ItemTransform<T> for ThrottleFirst {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        let (now, value) = self.clock.transform_item(value)?;
        if self.next_emit_time > Some(now) {
            return None;
        }
        self.next_emit_time = Some(now + self.period);
        Some(value)
    }
}

pub struct ThrottleLatest<T> {
    pub(super) newest: Option<T>,
    pub(super) period: Duration,
    /// `None` before the first emission.
    pub(super) next_emit_time: Option<Instant>,
}

impl<T> Clone for ThrottleLatest<T> {
    fn clone(&self) -> Self {
        ThrottleLatest { newest: None, period: self.period, next_emit_time: None }
    }
}

impl<T> BufferPolicy<T> for ThrottleLatest<T> {
    type Out = T;

    #[inline]
    fn push_item(&mut self, value: T, context: &mut PolicyContext) {
        if self.newest.replace(value).is_none() {
            context.read_clock();
        }
    }

    #[inline]
    fn has_ready_item(&self, context: &mut PolicyContext) -> bool {
        self.newest.is_some()
            && (self.next_emit_time.is_none_or(|next_emit_time| context.has_reached(next_emit_time))
                || context.upstream_state == UpstreamState::Done)
    }

    fn pop_item(&mut self, context: &mut PolicyContext) -> Option<T> {
        self.next_emit_time = Some(context.read_clock() + self.period);
        self.newest.take()
    }

    fn has_capacity(&self, _: &mut PolicyContext) -> bool {
        true
    }

    fn deadline(&self) -> Option<Instant> {
        self.newest.as_ref().and(self.next_emit_time)
    }
}
