//! `timeout`: a rendezvous with the upstream, and a timer that runs while the downstream is idle.

use crate::internal::item_handler::inner_flow::InnerFlowHandler;
use crate::internal::resume::{ResumeAdaptor, ResumePolicy, impl_identity_transform};
use crate::internal::timer::ResettableTimer;
use crate::operators::context::buffer::Buffer;
use crate::operators::errors::map_err::MapErr;
use flow_core::operator::{CompletionState, ConcurrentInput};
use flow_core::{Collector, Elapsed, Failure, Flow, OrElapsed, QueueSettings, impl_opaque_debug};
use pin_project::pin_project;
use std::fmt;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

pub(crate) type TimeoutOr<Up, In, T, E, InError> = ResumeAdaptor<
    Timeout<MapErr<Up, fn(E) -> TimeoutOrError<E>>, T, TimeoutOrError<E>, TimeoutOrError<E>>,
    ResumeOnTimeout,
    InnerFlowHandler<In, InError>,
    TimeoutOrError<E>,
>;

impl_opaque_debug!(TimeoutOrError<E>);

/// Distinguishes the timeout of one `timeout_or` from the upstream's errors, which may be timeouts too.
pub enum TimeoutOrError<E> {
    Elapsed,
    Failed(E),
}

impl<E> From<Elapsed> for TimeoutOrError<E> {
    fn from(_: Elapsed) -> Self {
        TimeoutOrError::Elapsed
    }
}

impl<E: Failure> fmt::Display for TimeoutOrError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TimeoutOrError::Elapsed => Elapsed.fmt(f),
            TimeoutOrError::Failed(error) => error.as_display().fmt(f),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ResumeOnTimeout;

impl_identity_transform!(ResumeOnTimeout);

impl<Up: Flow<Error = TimeoutOrError<E>>, E: Failure> ResumePolicy<Up> for ResumeOnTimeout {
    type Input = ();
    type PropagatedError = E;

    fn handle_completion(&mut self, end: Result<(), TimeoutOrError<E>>) -> ControlFlow<Result<(), E>> {
        match end {
            Ok(()) => ControlFlow::Break(Ok(())),
            Err(TimeoutOrError::Failed(error)) => ControlFlow::Break(Err(error)),
            Err(TimeoutOrError::Elapsed) => ControlFlow::Continue(()),
        }
    }
}

/// The flow of [`timeout`](crate::TimeExt::timeout).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Timeout<Up, T, UpError, E> {
    limit: Duration,
    timer: ResettableTimer,
    is_downstream_pending: bool,
    #[pin]
    upstream: ConcurrentInput<Buffer<Up, T, UpError>>,
    completion: CompletionState<E>,
}

impl<Up, T, UpError, E> Timeout<Up, T, UpError, E> {
    pub(crate) fn new(upstream: Up, limit: Duration) -> Self {
        Self::from_parts(ConcurrentInput::new(Buffer::unfused(upstream, QueueSettings::RENDEZVOUS)), limit)
    }

    fn from_parts(upstream: ConcurrentInput<Buffer<Up, T, UpError>>, limit: Duration) -> Self {
        Timeout {
            limit,
            timer: ResettableTimer::default(),
            is_downstream_pending: false,
            upstream,
            completion: CompletionState::new(),
        }
    }
}

impl<Up, T, UpError, E> Flow for Timeout<Up, T, UpError, E>
where
    Up: Flow<Item = T, Error = UpError>,
    UpError: Failure + OrElapsed<Out = E>,
    E: Failure + From<Elapsed>,
{
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        this.timer.bind_clock();
        // The upstream is polled first, so that a task which is polled late does not time out on a value that is there.
        let mut collector =
            TimeoutCollector { timer: this.timer, is_downstream_pending: this.is_downstream_pending, out };
        this.completion
            .poll_input(this.upstream.as_mut(), |flow| flow.poll_collect(cx, &mut collector).map_err(OrElapsed::widen));
        if !this.upstream.is_stopped() && !*this.is_downstream_pending {
            let now = this.timer.now();
            if !this.timer.is_set() {
                this.timer.set(now + *this.limit);
            }
            if this.timer.poll(cx, now).is_ready() {
                this.completion.record(Err(Elapsed.into()));
                this.completion.stop_input(this.upstream.as_mut());
            }
        }
        this.completion.poll_completion(cx, this.upstream.is_stopped())
    }
}

/// Stops the timer at each value, and records whether the downstream is pending.
struct TimeoutCollector<'a, C: ?Sized> {
    timer: &'a mut ResettableTimer,
    is_downstream_pending: &'a mut bool,
    out: &'a mut C,
}

impl<T, C: Collector<T> + ?Sized> Collector<T> for TimeoutCollector<'_, C> {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.timer.unset();
        let finished = self.out.emit(cx, value);
        *self.is_downstream_pending = finished.is_pending();
        finished
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let finished = self.out.poll_ready(cx);
        *self.is_downstream_pending = finished.is_pending();
        finished
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}

impl<Up: Clone, T, UpError, E> Clone for Timeout<Up, T, UpError, E> {
    fn clone(&self) -> Self {
        Self::from_parts(self.upstream.clone(), self.limit)
    }
}

impl_opaque_debug!(Timeout<Up, T, UpError, E>);
