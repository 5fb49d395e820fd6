//! `debounce`: emits a value once no newer one has arrived within a timeout.

mod burst;

use crate::internal::named_adaptor::define_adaptor;
use crate::internal::timed_buffer::{BufferPolicy, PolicyContext, TimedBuffer, UpstreamState};
use burst::{Burst, BurstDetector};
use flow_core::impl_opaque_debug;
use flow_core::time::Instant;
use std::task::Waker;
use std::time::Duration;

define_adaptor!(Debounce<Up, Q, T, E> for TimeExt::debounce = TimedBuffer<Up, DebouncePolicy<Q, T>, E>);

/// How long a value has to be the newest.
pub trait DebounceTimeout<T> {
    fn get_timeout(&mut self, value: &T) -> Duration;

    /// The timeout, if it is the same for all values.
    fn get_fixed_timeout(&self) -> Option<Duration> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct FixedTimeout(pub(crate) Duration);

impl<T> DebounceTimeout<T> for FixedTimeout {
    fn get_timeout(&mut self, _: &T) -> Duration {
        self.0
    }

    fn get_fixed_timeout(&self) -> Option<Duration> {
        Some(self.0)
    }
}

#[derive(Clone)]
pub struct TimeoutFn<F>(pub(crate) F);

impl<T, F: FnMut(&T) -> Duration> DebounceTimeout<T> for TimeoutFn<F> {
    fn get_timeout(&mut self, value: &T) -> Duration {
        (self.0)(value)
    }
}

pub struct DebouncePolicy<Q, T> {
    timeout: Q,
    /// Waits for `deadline`. There is none while the downstream is pending.
    waiting: Option<T>,
    deadline: Instant,
    /// A newer value has found that `deadline` has passed.
    is_overdue: bool,
    /// Waits for the downstream, and keeps the upstream suspended.
    next: Option<T>,
    burst_detector: BurstDetector,
    /// While there is one, `waiting` may have arrived after `deadline` was set.
    burst: Option<Burst>,
}

impl<Q, T> DebouncePolicy<Q, T> {
    pub(super) fn new(timeout: Q) -> Self {
        Self {
            timeout,
            waiting: None,
            deadline: Instant::NEVER,
            is_overdue: false,
            next: None,
            burst_detector: BurstDetector::new(),
            burst: None,
        }
    }
}

impl<Q: DebounceTimeout<T>, T> DebouncePolicy<Q, T> {
    /// Sets the deadline if the burst has ended.
    #[inline(always)]
    fn check_burst(&mut self) {
        if let Some(end_time) = self.burst.as_ref().and_then(Burst::get_end_time)
            && let Some(timeout) = self.timeout.get_fixed_timeout()
        {
            (self.deadline, self.burst) = (end_time + timeout, None);
        }
    }
}

impl<Q: Clone, T> Clone for DebouncePolicy<Q, T> {
    fn clone(&self) -> Self {
        Self::new(self.timeout.clone())
    }
}

impl<Q: DebounceTimeout<T>, T> BufferPolicy<T> for DebouncePolicy<Q, T> {
    type Out = T;

    #[inline]
    fn push_item(&mut self, value: T, context: &mut PolicyContext) {
        self.next = Some(value);
        if !context.is_downstream_pending {
            self.resume(context);
        }
    }

    #[inline(always)]
    fn resume(&mut self, context: &mut PolicyContext) {
        self.check_burst();
        let Some(next) = &self.next else { return };
        if self.burst.is_some() {
            self.waiting = self.next.take();
            return;
        }
        let now = context.read_clock();
        // The deadline can have passed before the task has polled the timer.
        if self.waiting.is_none() || now < self.deadline {
            self.deadline = now + self.timeout.get_timeout(next);
            self.waiting = self.next.take();
            let fixed_timeout = self.timeout.get_fixed_timeout();
            self.burst =
                fixed_timeout.and_then(|timeout| self.burst_detector.record_value(now, timeout, context.get_clock()));
        }
        self.is_overdue = self.deadline <= now;
    }

    #[inline]
    fn end_upstream_poll(&mut self, waker: &Waker) {
        if let Some(burst) = &mut self.burst {
            burst.register_task(waker);
            self.check_burst();
        }
    }

    #[inline]
    fn has_ready_item(&self, context: &mut PolicyContext) -> bool {
        match context.upstream_state {
            UpstreamState::Emitting | UpstreamState::Failed => self.is_overdue,
            UpstreamState::Paused => self.deadline().is_some_and(|deadline| context.has_reached(deadline)),
            UpstreamState::Done => self.waiting.is_some(),
        }
    }

    fn pop_item(&mut self, _: &mut PolicyContext) -> Option<T> {
        self.is_overdue = false;
        self.waiting.take()
    }

    fn has_capacity(&self, _: &mut PolicyContext) -> bool {
        self.next.is_none()
    }

    fn deadline(&self) -> Option<Instant> {
        (self.waiting.is_some() && self.burst.is_none()).then_some(self.deadline)
    }
}

impl_opaque_debug!(DebouncePolicy<Q, T>, TimeoutFn<F>);
