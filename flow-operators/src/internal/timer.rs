//! The timer of a time operator, and the arithmetic of periods.

use flow_core::time::{ClockRef, Delay, Instant};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// A deadline that is cheap to postpone: the registered timer stays as it is, and is registered again if it fires too
/// early.
#[derive(Default)]
pub(crate) struct ResettableTimer {
    /// Looked up at first use, in the collecting task.
    clock: Option<ClockRef>,
    deadline: Option<Instant>,
    registered: Option<RegisteredTimer>,
}

struct RegisteredTimer {
    timer_deadline: Instant,
    waker: Waker,
    _delay: Delay,
}

impl ResettableTimer {
    pub(crate) fn now(&mut self) -> Instant {
        self.clock().now()
    }

    /// Looks the clock up now. From then on, a source in this task yields in time for a deadline.
    pub(crate) fn bind_clock(&mut self) {
        self.clock();
    }

    pub(crate) fn clock(&mut self) -> &ClockRef {
        self.clock.get_or_insert_with(ClockRef::current)
    }

    pub(crate) fn set(&mut self, deadline: Instant) {
        self.deadline = Some(deadline);
    }

    /// Clears the deadline. A timer that is still registered costs at most one idle poll.
    pub(crate) fn unset(&mut self) {
        self.deadline = None;
    }

    pub(crate) fn is_set(&self) -> bool {
        self.deadline.is_some()
    }

    /// Ready if the deadline has passed. `now` must have been read during this poll of the task.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>, now: Instant) -> Poll<()> {
        let Some(deadline) = self.deadline else { return Poll::Pending };
        match &self.registered {
            _ if deadline <= now => Poll::Ready(()),
            Some(registered)
                if now < registered.timer_deadline
                    && registered.timer_deadline <= deadline
                    && registered.waker.will_wake(cx.waker()) =>
            {
                Poll::Pending
            }
            _ => self.register_timer(cx, deadline),
        }
    }

    fn register_timer(&mut self, cx: &mut Context<'_>, timer_deadline: Instant) -> Poll<()> {
        let mut delay = self.clock().delay_until(timer_deadline);
        let polled = Pin::new(&mut delay).poll(cx);
        self.registered =
            polled.is_pending().then(|| RegisteredTimer { timer_deadline, waker: cx.waker().clone(), _delay: delay });
        polled
    }
}

/// The first instant after `now` that lies a whole number of periods after `origin`.
pub(crate) fn compute_next_tick(origin: Instant, period: Duration, now: Instant) -> Instant {
    now + (period - Duration::from_nanos_u128((now - origin).as_nanos() % period.as_nanos()))
}
