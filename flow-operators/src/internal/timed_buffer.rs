//! The driver of operators that buffer values until a deadline, or until the downstream is ready.

use crate::internal::timer::ResettableTimer;
use flow_core::operator::{CompletionState, ConcurrentInput};
use flow_core::time::{ClockRef, Instant};
use flow_core::{Collector, Failure, Flow, Pace, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// How values are buffered between their arrival and their emission. A clone is empty.
pub trait BufferPolicy<T> {
    type Out;

    /// Completion discards the items that are not ready, where otherwise it waits for their deadlines.
    const DISCARDS_ON_COMPLETION: bool = false;

    /// Called when the collection starts.
    fn start(&mut self, _context: &mut PolicyContext) {}

    fn push_item(&mut self, value: T, context: &mut PolicyContext);

    /// Called when the downstream has finished with an item.
    fn resume(&mut self, _context: &mut PolicyContext) {}

    /// Called once the upstream has nothing more in this poll.
    fn end_upstream_poll(&mut self, _waker: &Waker) {}

    /// Whether there is an item for a ready downstream.
    fn has_ready_item(&self, context: &mut PolicyContext) -> bool;

    /// Takes the item that is ready.
    fn pop_item(&mut self, context: &mut PolicyContext) -> Option<Self::Out>;

    /// Whether the upstream may continue.
    fn has_capacity(&self, context: &mut PolicyContext) -> bool {
        !self.has_ready_item(context)
    }

    /// When the next item becomes ready.
    fn deadline(&self) -> Option<Instant> {
        None
    }
}

/// What the upstream is doing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UpstreamState {
    Emitting,
    /// It has nothing more in this poll.
    Paused,
    Done,
    /// The clock is no longer read, so only the items that are already ready precede the error.
    Failed,
}

/// The state of the clock, the upstream and the downstream, for a [`BufferPolicy`].
pub struct PolicyContext {
    pub(crate) upstream_state: UpstreamState,
    /// The downstream has not finished with the last value.
    pub(crate) is_downstream_pending: bool,
    /// The last reading of the clock in this poll, or at the failure of the upstream.
    now: Option<Instant>,
    timer: ResettableTimer,
}

impl PolicyContext {
    pub(crate) fn get_clock(&mut self) -> &ClockRef {
        self.timer.clock()
    }

    pub(crate) fn read_clock(&mut self) -> Instant {
        *self.now.insert(self.timer.now())
    }

    /// The last reading of the clock, which is read at most once per poll for this.
    pub(crate) fn get_time(&mut self) -> Instant {
        self.now.unwrap_or_else(|| self.read_clock())
    }

    pub(crate) fn has_reached(&mut self, deadline: Instant) -> bool {
        deadline <= self.get_time()
    }
}

/// A flow made by [`chunked_by_time`](crate::GroupExt::chunked_by_time),
/// [`throttle_latest`](crate::TimeExt::throttle_latest) or another operator that buffers values while its upstream runs
/// concurrently with its downstream.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct TimedBuffer<Up, H, E> {
    policy: H,
    /// `None` before the first poll.
    context: Option<PolicyContext>,
    #[pin]
    upstream: ConcurrentInput<Up>,
    completion: CompletionState<E>,
}

impl<Up, H, E> TimedBuffer<Up, H, E> {
    pub(crate) fn new(upstream: Up, policy: H) -> Self {
        TimedBuffer {
            policy,
            context: None,
            upstream: ConcurrentInput::new(upstream),
            completion: CompletionState::new(),
        }
    }
}

impl<Up: Flow<Error = E>, H: BufferPolicy<Up::Item>, E: Failure> Flow for TimedBuffer<Up, H, E> {
    type Item = H::Out;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<H::Out> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let context = this.context.get_or_insert_with(|| {
            let mut context = PolicyContext {
                upstream_state: UpstreamState::Emitting,
                is_downstream_pending: false,
                now: None,
                timer: ResettableTimer::default(),
            };
            this.policy.start(&mut context);
            context
        });
        context.now.take_if(|_| context.upstream_state != UpstreamState::Failed);
        if context.upstream_state == UpstreamState::Paused {
            context.upstream_state = UpstreamState::Emitting;
        }
        let mut collector = TimedBufferCollector { policy: this.policy, context, out };
        collector.flush_to_downstream(cx);
        if !collector.out.is_closed() {
            this.completion.poll_input(this.upstream.as_mut(), |flow| flow.poll_collect(cx, &mut collector));
        }
        collector.context.upstream_state = match this.upstream.is_stopped() {
            false => UpstreamState::Paused,
            true if this.completion.has_failed() => UpstreamState::Failed,
            true => UpstreamState::Done,
        };
        collector.policy.end_upstream_poll(cx.waker());
        if this.completion.has_failed() && collector.policy.deadline().is_some() {
            collector.context.get_time();
        }
        collector.emit_queued_items(cx);
        let TimedBufferCollector { policy, context, .. } = collector;
        let is_discarding = this.completion.has_failed() || H::DISCARDS_ON_COMPLETION && this.upstream.is_stopped();
        let deadline = policy.deadline().filter(|_| !is_discarding);
        if let Some(deadline) = deadline.filter(|_| !context.is_downstream_pending) {
            let now = context.get_time();
            context.timer.set(deadline);
            if context.timer.poll(cx, now).is_ready() {
                cx.waker().wake_by_ref();
            }
        }
        this.completion.poll_completion(
            cx,
            this.upstream.is_stopped()
                && !context.is_downstream_pending
                && !policy.has_ready_item(context)
                && deadline.is_none(),
        )
    }
}

struct TimedBufferCollector<'a, H, C: ?Sized> {
    policy: &'a mut H,
    context: &'a mut PolicyContext,
    out: &'a mut C,
}

impl<H, C: ?Sized> TimedBufferCollector<'_, H, C> {
    #[inline(always)]
    fn flush_to_downstream<T>(&mut self, cx: &mut Context<'_>)
    where
        H: BufferPolicy<T>,
        C: Collector<H::Out>,
    {
        if self.context.is_downstream_pending && self.out.poll_ready(cx).is_ready() {
            self.context.is_downstream_pending = false;
            self.policy.resume(self.context);
        }
        self.emit_queued_items(cx);
    }

    #[inline(always)]
    fn emit_queued_items<T>(&mut self, cx: &mut Context<'_>)
    where
        H: BufferPolicy<T>,
        C: Collector<H::Out>,
    {
        if !self.context.is_downstream_pending && self.policy.has_ready_item(self.context) {
            emit_ready_items(self.policy, self.context, cx, self.out);
        }
    }
}

// Out of line, so that there is one copy of the downstream's code.
#[inline(never)]
fn emit_ready_items<T, H: BufferPolicy<T>, C>(
    policy: &mut H,
    context: &mut PolicyContext,
    cx: &mut Context<'_>,
    out: &mut C,
) where
    C: Collector<H::Out> + ?Sized,
{
    let mut pace = Pace::begin();
    while !context.is_downstream_pending && policy.has_ready_item(context) && pace.poll_next(cx).is_ready() {
        context.is_downstream_pending = policy.pop_item(context).is_some_and(|value| out.emit(cx, value).is_pending());
        if !context.is_downstream_pending {
            policy.resume(context);
        }
    }
}

impl<T, H: BufferPolicy<T>, C: Collector<H::Out> + ?Sized> Collector<T> for TimedBufferCollector<'_, H, C> {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.policy.push_item(value, self.context);
        self.poll_ready(cx)
    }

    #[inline(always)]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.flush_to_downstream(cx);
        if self.policy.has_capacity(self.context) && !(self.context.is_downstream_pending && self.out.is_closed()) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}

impl<Up: Clone, H: Clone, E> Clone for TimedBuffer<Up, H, E> {
    fn clone(&self) -> Self {
        TimedBuffer {
            policy: self.policy.clone(),
            context: None,
            upstream: self.upstream.clone(),
            completion: CompletionState::new(),
        }
    }
}

impl_opaque_debug!(TimedBuffer<Up, H, E>);

impl std::fmt::Debug for PolicyContext {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PolicyContext").finish_non_exhaustive()
    }
}
