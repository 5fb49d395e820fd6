//! The drivers of synchronous transforms, which can neither stop nor fail.

use flow_core::{Collector, Flow, Pace};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// A transform that may still have buffered values when the upstream completes.
pub trait Flush<T>: ItemTransform<T> {
    /// Takes the next buffered value.
    fn flush(&mut self) -> Option<Self::Out>;
}

/// A flow made by [`chunked`](crate::GroupExt::chunked) or another synchronous operator that buffers values.
#[derive(Clone, Debug)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct FlushOnComplete<Up, S> {
    #[pin]
    inner: SyncTransform<Up, S>,
    completed: bool,
}

impl<Up, S> FlushOnComplete<Up, S> {
    pub(crate) fn new(upstream: Up, transform: S) -> Self {
        FlushOnComplete { inner: SyncTransform::new(upstream, transform), completed: false }
    }
}

impl<Up: Flow, S: Flush<Up::Item>> Flow for FlushOnComplete<Up, S> {
    type Item = S::Out;
    type Error = Up::Error;

    #[inline]
    fn poll_collect<C: Collector<S::Out> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Up::Error>> {
        let mut this = self.project();
        if !*this.completed {
            ready!(this.inner.as_mut().poll_collect(cx, out))?;
            *this.completed = true;
        }
        ready!(out.poll_ready(cx));
        let (transform, mut pace) = (this.inner.transform_mut(), Pace::begin());
        loop {
            ready!(pace.poll_next(cx));
            let Some(value) = transform.flush() else { return Poll::Ready(Ok(())) };
            ready!(out.emit(cx, value));
        }
    }
}

/// Maps each value to at most one, synchronously.
pub trait ItemTransform<T> {
    type Out;

    fn transform_item(&mut self, value: T) -> Option<Self::Out>;
}

/// A flow made by [`map`](crate::TransformExt::map), [`filter`](crate::FilterExt::filter) or another synchronous
/// operator.
#[derive(Clone, Debug)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct SyncTransform<Up, S> {
    transform: S,
    #[pin]
    upstream: Up,
}

impl<Up, S> SyncTransform<Up, S> {
    pub(crate) fn new(upstream: Up, transform: S) -> Self {
        SyncTransform { transform, upstream }
    }

    pub(crate) fn transform_mut(self: Pin<&mut Self>) -> &mut S {
        self.project().transform
    }
}

impl<Up: Flow, S: ItemTransform<Up::Item>> Flow for SyncTransform<Up, S> {
    type Item = S::Out;
    type Error = Up::Error;

    #[inline(always)]
    fn poll_collect<C: Collector<S::Out> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Up::Error>> {
        let this = self.project();
        this.upstream.poll_collect(cx, &mut TransformCollector { transform: this.transform, out })
    }
}

pub(crate) struct TransformCollector<'a, S, C: ?Sized> {
    pub(crate) transform: &'a mut S,
    pub(crate) out: &'a mut C,
}

impl<T, S: ItemTransform<T>, C: Collector<S::Out> + ?Sized> Collector<T> for TransformCollector<'_, S, C> {
    #[inline(always)]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        match self.transform.transform_item(value) {
            Some(value) => self.out.emit(cx, value),
            None => Poll::Ready(()),
        }
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.out.poll_ready(cx)
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}
