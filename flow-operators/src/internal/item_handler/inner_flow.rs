//! A handler that collects another flow.

use crate::internal::item_handler::{HandlerResult, ItemHandler};
use flow_core::operator::NestedCleanupScope;
use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

impl_opaque_debug!(InnerFlowHandler<In, E>, FlatMap<F, In, E>);

/// Collects one given flow, once.
#[pin_project]
pub struct InnerFlowHandler<In, E> {
    #[pin]
    flow: NestedCleanupScope<In>,
    /// Stored here until the cleanup of `flow` has completed.
    error: Option<E>,
}

impl<In, E> InnerFlowHandler<In, E> {
    pub(crate) fn new(flow: In) -> Self {
        InnerFlowHandler { flow: NestedCleanupScope::new(flow), error: None }
    }

    fn stopped() -> Self {
        InnerFlowHandler { flow: NestedCleanupScope::stopped(), error: None }
    }
}

impl<In: Clone, E> Clone for InnerFlowHandler<In, E> {
    fn clone(&self) -> Self {
        InnerFlowHandler { flow: self.flow.clone(), error: None }
    }
}

impl<In: Flow<Error = E>, E: Failure> ItemHandler<()> for InnerFlowHandler<In, E> {
    type Item = In::Item;
    type Error = E;

    #[inline]
    fn start<C: Collector<In::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        (): (),
        out: &mut C,
    ) -> Poll<HandlerResult<E>> {
        self.resume(cx, out)
    }

    // Inlined into `start`, a short inner flow never leaves the registers.
    #[inline(always)]
    fn resume<C: Collector<In::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<HandlerResult<E>> {
        let mut this = self.project();
        if let Some(flow) = this.flow.as_mut().running() {
            *this.error = ready!(flow.poll_collect(cx, out)).err();
        }
        ready!(this.flow.poll_stop(cx));
        Poll::Ready(this.error.take().map_or(HandlerResult::Continue, HandlerResult::Fail))
    }

    fn abort(mut self: Pin<&mut Self>) {
        self.set(InnerFlowHandler::stopped());
    }
}

/// Creates a flow from a value: a closure, or a named function type.
pub trait FlowFactory<T> {
    type Flow;

    fn create_flow(&mut self, value: T) -> Self::Flow;
}

impl<T, In, F: FnMut(T) -> In> FlowFactory<T> for F {
    type Flow = In;

    fn create_flow(&mut self, value: T) -> In {
        self(value)
    }
}

/// Collects a flow that is created from each value.
#[pin_project]
pub struct FlatMap<F, In, E> {
    #[pin]
    inner: InnerFlowHandler<In, E>,
    create_flow: F,
}

impl<F, In, E> FlatMap<F, In, E> {
    pub(crate) fn new(create_flow: F) -> Self {
        FlatMap { inner: InnerFlowHandler::stopped(), create_flow }
    }
}

impl<F: Clone, In, E> Clone for FlatMap<F, In, E> {
    fn clone(&self) -> Self {
        FlatMap::new(self.create_flow.clone())
    }
}

impl<T, F: FlowFactory<T, Flow = In>, In: Flow<Error = E>, E: Failure> ItemHandler<T> for FlatMap<F, In, E> {
    type Item = In::Item;
    type Error = E;

    #[inline(always)]
    fn start<C: Collector<In::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        value: T,
        out: &mut C,
    ) -> Poll<HandlerResult<E>> {
        let mut this = self.project();
        this.inner.as_mut().project().flow.restart(this.create_flow.create_flow(value));
        this.inner.resume(cx, out)
    }

    #[inline]
    fn resume<C: Collector<In::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<HandlerResult<E>> {
        self.project().inner.resume(cx, out)
    }

    #[inline(always)]
    fn abort(self: Pin<&mut Self>) {
        self.project().inner.abort();
    }
}
