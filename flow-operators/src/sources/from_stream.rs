//! A stream as a flow.

use crate::internal::item_handler::sync::{FlattenResultFn, SyncHandler};
use crate::internal::sequential::SequentialAdaptor;
use flow_core::operator::CleanupQueue;
use flow_core::{Collector, Failure, Flow, Never, Pace, impl_opaque_debug};
use futures_core::Stream;
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// A flow of the items of a `Stream`, in order.
///
/// It polls for the next item only when downstream has finished with the last, and never fails. Even if the stream is
/// always ready, it sees cancellation before each item and lets other tasks run. Cancelling drops the stream. Most
/// streams are one-shot, and so is their flow: [`defer`](crate::defer) makes it cold.
///
/// ```
/// use flowline::prelude::*;
///
/// let numbers = from_stream(futures::stream::iter(1..));
/// assert_eq!(run_blocking(numbers.take(3).to_vec()), [1, 2, 3]);
/// ```
#[doc(alias("fromPublisher", "asFlow"))]
pub fn from_stream<S: Stream>(stream: S) -> FromStream<S> {
    FromStream { cleanups: CleanupQueue::default(), stream: Some(stream) }
}

/// [`from_stream`] for a stream of `Result`s. Its first `Err` drops the stream and fails the flow.
///
/// ```
/// use flowline::prelude::*;
///
/// let rows = from_try_stream(futures::stream::iter([Ok(1), Err("torn"), Ok(2)]));
/// assert_eq!(run_blocking(rows.to_vec()), Err("torn"));
/// ```
pub fn from_try_stream<T, E, S>(stream: S) -> SequentialAdaptor<FromStream<S>, SyncHandler<FlattenResultFn>, E>
where
    E: Failure,
    S: Stream<Item = Result<T, E>>,
{
    SequentialAdaptor::new(from_stream(stream), SyncHandler::new(FlattenResultFn))
}

/// The flow that [`from_stream`] returns.
#[derive(Clone)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct FromStream<S> {
    /// Before `stream`, so that cleanup which it registered earlier stays ahead when both are dropped.
    cleanups: CleanupQueue,
    #[pin]
    stream: Option<S>,
}

impl_opaque_debug!(FromStream<S>);

impl<S: Stream> Flow for FromStream<S> {
    type Item = S::Item;
    type Error = Never;

    #[inline(always)]
    fn poll_collect<C: Collector<S::Item> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        let polled = self.as_mut().emit_items(cx, out);
        ready!(self.project().cleanups.poll(cx));
        polled.map(Ok)
    }
}

impl<S: Stream> FromStream<S> {
    #[inline(always)]
    fn emit_items<C: Collector<S::Item> + ?Sized>(self: Pin<&mut Self>, cx: &mut Context<'_>, out: &mut C) -> Poll<()> {
        let mut this = self.project();
        ready!(out.poll_ready(cx));
        let Some(mut stream) = this.stream.as_mut().as_pin_mut() else { return Poll::Ready(()) };
        let mut pace = Pace::begin();
        loop {
            ready!(pace.poll_next(cx));
            let Some(item) = ready!(this.cleanups.capture_cleanups(|| stream.as_mut().poll_next(cx))) else { break };
            ready!(out.emit(cx, item));
        }
        this.cleanups.capture_cleanups(|| this.stream.set(None));
        Poll::Ready(())
    }
}
