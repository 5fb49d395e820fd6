//! `delayed`: a queue whose values wait for their deadlines.

use crate::internal::timed_buffer::{BufferPolicy, PolicyContext, TimedBuffer};
use crate::operators::errors::materialize::{Dematerialized, Materialized, Notification};
use flow_core::time::Instant;
use flow_core::{Never, impl_opaque_debug};
use std::collections::VecDeque;
use std::time::Duration;

pub(crate) type Delayed<Up, T, E> =
    Dematerialized<TimedBuffer<Materialized<Up, T, E>, DelayBuffer<Notification<T, E>>, Never>, E>;

impl_opaque_debug!(DelayBuffer<T>);

pub struct DelayBuffer<T> {
    pub(super) values: VecDeque<(Instant, T)>,
    pub(super) wait: Duration,
}

impl<T> Clone for DelayBuffer<T> {
    fn clone(&self) -> Self {
        DelayBuffer { values: VecDeque::new(), wait: self.wait }
    }
}

impl<T> BufferPolicy<T> for DelayBuffer<T> {
    type Out = T;

    fn push_item(&mut self, value: T, context: &mut PolicyContext) {
        self.values.push_back((context.read_clock() + self.wait, value));
    }

    fn has_ready_item(&self, context: &mut PolicyContext) -> bool {
        self.deadline().is_some_and(|deadline| context.has_reached(deadline))
    }

    fn pop_item(&mut self, _: &mut PolicyContext) -> Option<T> {
        self.values.pop_front().map(|(_, value)| value)
    }

    fn deadline(&self) -> Option<Instant> {
        self.values.front().map(|(deadline, _)| *deadline)
    }
}
