//! The driver of operators that a secondary flow controls.

use flow_core::operator::{CompletionState, ConcurrentInput, poll_downstream_if_pending};
use flow_core::{Collector, Failure, Flow, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// How a secondary flow of `S` controls a flow of `T`.
pub trait SecondaryPolicy<T, S> {
    type Out;

    /// The flow completes with the secondary flow. That is then polled after each value instead of before, so that no
    /// value is produced only to be discarded.
    const ENDS_FLOW: bool = false;

    /// Handles a value of the secondary flow, and returns whether to keep collecting that.
    fn handle_secondary_item(&mut self, _signal: S) -> bool {
        false
    }

    fn transform_item(&mut self, value: T, is_secondary_complete: bool) -> Option<Self::Out>;
}

/// The flow of `take_until`, `drop_until` and `with_latest_from`.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct WithSecondary<Up, B, R, E> {
    policy: R,
    /// The downstream has not finished with the last value.
    is_downstream_pending: bool,
    #[pin]
    upstream: ConcurrentInput<Up>,
    #[pin]
    secondary: ConcurrentInput<B>,
    completion: CompletionState<E>,
}

impl<Up, B, R, E> WithSecondary<Up, B, R, E> {
    pub(crate) fn new(upstream: Up, secondary: B, policy: R) -> Self {
        let (upstream, secondary) = (ConcurrentInput::new(upstream), ConcurrentInput::new(secondary));
        WithSecondary { policy, is_downstream_pending: false, upstream, secondary, completion: CompletionState::new() }
    }
}

impl<Up, B, R, E> Flow for WithSecondary<Up, B, R, E>
where
    Up: Flow<Error: Unify<B::Error, Out = E>>,
    B: Flow,
    R: SecondaryPolicy<Up::Item, B::Item>,
    E: Failure,
{
    type Item = R::Out;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<R::Out> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let mut collector = PrimaryCollector {
            policy: this.policy,
            is_downstream_pending: this.is_downstream_pending,
            secondary: this.secondary.as_mut(),
            completion: this.completion,
            widen: <Up::Error as Unify<B::Error>>::right,
            has_stopped: this.upstream.is_stopped(),
            out,
        };
        poll_downstream_if_pending(collector.is_downstream_pending, collector.out, cx);
        collector.poll_secondary::<Up::Item>(cx);
        if let Some(upstream) = this.upstream.as_mut().running().filter(|_| !collector.is_closed())
            && let Poll::Ready(end) = upstream.poll_collect(cx, &mut collector)
        {
            collector.completion.record(end.map_err(Unify::<B::Error>::left));
            collector.has_stopped = true;
        }
        if collector.has_stopped {
            this.completion.stop_input(this.upstream.as_mut());
            this.completion.stop_input(this.secondary);
        }
        this.completion.poll_completion(cx, this.upstream.is_stopped() && !*this.is_downstream_pending)
    }
}

/// Collects the upstream, and polls the secondary flow.
struct PrimaryCollector<'a, B, R, E, W, C: ?Sized> {
    policy: &'a mut R,
    is_downstream_pending: &'a mut bool,
    secondary: Pin<&'a mut ConcurrentInput<B>>,
    completion: &'a mut CompletionState<E>,
    widen: W,
    has_stopped: bool,
    out: &'a mut C,
}

impl<B: Flow, R, E, W: Fn(B::Error) -> E, C: ?Sized> PrimaryCollector<'_, B, R, E, W, C> {
    #[inline]
    fn poll_secondary<T>(&mut self, cx: &mut Context<'_>)
    where
        R: SecondaryPolicy<T, B::Item>,
        C: Collector<R::Out>,
    {
        if !self.secondary.is_stopped() && !self.has_stopped && !self.out.is_closed() {
            let mut secondary_collector = SecondaryCollector {
                handle_secondary_item: |signal| self.policy.handle_secondary_item(signal),
                is_open: true,
            };
            self.completion.poll_input(self.secondary.as_mut(), |flow| {
                match flow.poll_collect(cx, &mut secondary_collector) {
                    Poll::Pending if !secondary_collector.is_open => Poll::Ready(Ok(())),
                    polled => polled.map_err(&self.widen),
                }
            });
            self.has_stopped = self.completion.has_failed() || (R::ENDS_FLOW && self.secondary.is_stopped());
        }
    }

    /// Records the downstream's readiness, and is ready if the upstream may continue.
    #[inline(always)]
    fn record_result<T>(&mut self, cx: &mut Context<'_>, downstream: Poll<()>) -> Poll<()>
    where
        R: SecondaryPolicy<T, B::Item>,
        C: Collector<R::Out>,
    {
        *self.is_downstream_pending = downstream.is_pending();
        if R::ENDS_FLOW && !*self.is_downstream_pending {
            self.poll_secondary(cx);
        }
        if self.has_stopped { Poll::Pending } else { downstream }
    }
}

impl<T, B, R, E, W, C> Collector<T> for PrimaryCollector<'_, B, R, E, W, C>
where
    B: Flow,
    R: SecondaryPolicy<T, B::Item>,
    W: Fn(B::Error) -> E,
    C: Collector<R::Out> + ?Sized,
{
    #[inline(always)]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        if !R::ENDS_FLOW {
            self.poll_secondary(cx);
        }
        let result =
            if self.has_stopped { None } else { self.policy.transform_item(value, self.secondary.is_stopped()) };
        let downstream = result.map_or(Poll::Ready(()), |result| self.out.emit(cx, result));
        self.record_result(cx, downstream)
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if *self.is_downstream_pending {
            let downstream = self.out.poll_ready(cx);
            return self.record_result(cx, downstream);
        }
        if self.has_stopped { Poll::Pending } else { Poll::Ready(()) }
    }

    fn is_closed(&self) -> bool {
        self.has_stopped || self.out.is_closed()
    }
}

/// Collects the secondary flow until the policy stops it.
struct SecondaryCollector<F> {
    handle_secondary_item: F,
    is_open: bool,
}

impl<S, F: FnMut(S) -> bool> Collector<S> for SecondaryCollector<F> {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, signal: S) -> Poll<()> {
        self.is_open = (self.handle_secondary_item)(signal);
        self.poll_ready(cx)
    }

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        if self.is_open { Poll::Ready(()) } else { Poll::Pending }
    }

    fn is_closed(&self) -> bool {
        !self.is_open
    }
}

impl<Up: Clone, B: Clone, R: Clone, E> Clone for WithSecondary<Up, B, R, E> {
    fn clone(&self) -> Self {
        let (upstream, secondary) = (self.upstream.clone(), self.secondary.clone());
        WithSecondary {
            policy: self.policy.clone(),
            is_downstream_pending: false,
            upstream,
            secondary,
            completion: CompletionState::new(),
        }
    }
}

impl_opaque_debug!(WithSecondary<Up, B, R, E>);
