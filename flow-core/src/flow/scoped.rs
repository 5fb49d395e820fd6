//! A flow that runs in a scope of its own, while its downstream stays outside.

use super::emitter::EmitterRef;
use super::{Collector, Flow, GeneratorDriver};
use crate::job::ScopeFuture;
use crate::{JobError, Never, ScopeHandle, impl_opaque_debug};
use pin_project::pin_project;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

/// How the flow has ended, or why its scope has stopped it.
type ScopeResult<E> = Result<Result<(), E>, JobError>;
type InlineScope<Body, E> = ScopeFuture<fn(ScopeHandle) -> Body, Body, Result<(), E>>;

/// Collects `Up` as the body of a [`scope`](crate::scope). So its job can fail or be cancelled, and the collector's
/// continues.
#[pin_project]
pub struct ScopedCollection<Up, T, E> {
    driver: GeneratorDriver<T, ScopeResult<E>>,
    #[pin]
    scope: InlineScope<ScopeBody<Up, T>, E>,
}

impl<Up: Flow<Item = T, Error = E>, T, E> ScopedCollection<Up, T, E> {
    /// `site` is the launch site of the scope.
    pub fn new(upstream: Up, site: &'static Location<'static>) -> Self {
        let mut driver = GeneratorDriver::default();
        let body = ScopeBody { upstream, out: driver.emitter().into_emitter_ref() };
        Self { driver, scope: ScopeFuture::from_body(body, site) }
    }

    /// As [`Flow::poll_collect`].
    pub fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<ScopeResult<E>> {
        let mut this = self.project();
        this.driver.poll(cx, out, |cx| this.scope.as_mut().poll(cx))
    }
}

impl_opaque_debug!(ScopedCollection<Up, T, E>);

#[pin_project]
struct ScopeBody<Up, T> {
    #[pin]
    upstream: Up,
    out: EmitterRef<'static, T>,
}

impl<Up: Flow<Item = T>, T> Future for ScopeBody<Up, T> {
    type Output = Result<Result<(), Up::Error>, Never>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.upstream.poll_collect(cx, this.out).map(Ok)
    }
}
