//! The return type of operators that take an async closure.
//!
//! Their state has no name, so it is an `impl Trait`, which captures the type of the upstream. Naming the upstream
//! beside it would double the type at every step, and a bare `impl Flow` could not be `Clone` only when its parts are.

use flow_core::{Boundary, Collector, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A flow made by [`compose`](crate::TransformExt::compose), or by an operator that takes an async closure. It is
/// `Clone` when the upstream and the closure are.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Composed<S> {
    #[pin]
    flow: S,
}

impl<S> Composed<S> {
    pub(crate) fn new(flow: S) -> Self {
        Composed { flow }
    }
}

impl_opaque_debug!(Composed<S>);

/// Names the two parts of a [`Composed`] that decide whether it is `Clone`.
pub trait CloneAdaptor {
    /// The flow that the operator was applied to.
    type Upstream;
    /// The closure that the operator was given.
    type Closure;

    /// Creates a copy that has not started, with the given functions to clone the two parts.
    fn restart(
        &self,
        upstream: fn(&Self::Upstream) -> Self::Upstream,
        clone_closure: fn(&Self::Closure) -> Self::Closure,
    ) -> Self;
}

/// `Clone` for a handler around an async closure: the part of [`CloneAdaptor`] other than the upstream.
pub trait CloneHandler {
    type Closure;

    fn restart(&self, clone_closure: fn(&Self::Closure) -> Self::Closure) -> Self;
}

impl<S: CloneAdaptor<Upstream: Clone, Closure: Clone>> Clone for Composed<S> {
    fn clone(&self) -> Self {
        Composed::new(self.flow.restart(Clone::clone, Clone::clone))
    }
}

impl<S: Flow> Flow for Composed<S> {
    type Item = S::Item;
    type Error = S::Error;

    #[inline]
    fn poll_collect<C: Collector<S::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), S::Error>> {
        self.project().flow.poll_collect(cx, out)
    }

    fn boundary(&mut self) -> Option<Boundary<'_, S::Item>> {
        self.flow.boundary()
    }
}
