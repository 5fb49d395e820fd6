//! `compose`: applies a user's chain of operators when the collection starts, so that a clone needs only the upstream.

use crate::internal::async_closure::clone::CloneAdaptor;
use flow_core::{Collector, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A chain of operators on an `Upstream`, as the contents of a [`Composed`](crate::Composed).
///
/// An operator of your own returns `Composed<impl Composition<Upstream = Self, Item = .., Error = ..>>`. See
/// [`compose`](crate::TransformExt::compose).
pub trait Composition: Flow + CloneAdaptor<Closure = ()> {}

impl<C: Flow + CloneAdaptor<Closure = ()>> Composition for C {}

/// The [`Composition`] that [`compose`](crate::TransformExt::compose) creates.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Compose<Up, F, Out> {
    unstarted: Option<(Up, F)>,
    #[pin]
    running: Option<Out>,
}

impl_opaque_debug!(Compose<Up, F, Out>);

impl<Up, F, Out> Compose<Up, F, Out> {
    pub(super) fn new(upstream: Up, apply: F) -> Self {
        Self { unstarted: Some((upstream, apply)), running: None }
    }
}

impl<Up, F: FnOnce(Up) -> Out, Out: Flow> Flow for Compose<Up, F, Out> {
    type Item = Out::Item;
    type Error = Out::Error;

    #[inline]
    fn poll_collect<C: Collector<Out::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Out::Error>> {
        let mut this = self.project();
        if let Some((upstream, apply)) = this.unstarted.take() {
            this.running.set(Some(apply(upstream)));
        }
        this.running.as_pin_mut().expect("clone a flow before it is collected, not during").poll_collect(cx, out)
    }
}

impl<Up, F: Clone, Out> CloneAdaptor for Compose<Up, F, Out> {
    type Upstream = Up;
    type Closure = ();

    fn restart(&self, clone_upstream: fn(&Up) -> Up, _: fn(&())) -> Self {
        let unstarted = self.unstarted.as_ref().map(|(upstream, apply)| (clone_upstream(upstream), apply.clone()));
        Self { unstarted, running: None }
    }
}
