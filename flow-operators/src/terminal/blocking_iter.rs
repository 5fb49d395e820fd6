//! A flow as an iterator.

use crate::terminal::stream::IntoStream;
use flow_core::internal::consumer_path::{PathSegment, SegmentKind};
use flow_core::internal::{get_thread_id, run_outside_job};
use flow_core::operator::CleanupQueue;
use flow_core::{Failure, Flow, impl_opaque_debug, run_blocking};
use futures_core::Stream;
use std::future::poll_fn;
use std::iter::FusedIterator;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// The iterator that [`into_blocking_iter`](crate::CollectExt::into_blocking_iter) returns.
#[must_use = "a flow does nothing until it is collected"]
pub struct BlockingIter<Up, E>(Option<Pin<Box<IntoStream<Up, E>>>>);

impl_opaque_debug!(BlockingIter<Up, E>);

impl<Up, E> BlockingIter<Up, E> {
    pub(crate) fn new(stream: IntoStream<Up, E>) -> Self {
        Self(Some(Box::pin(stream)))
    }
}

impl<Up: Flow<Error = E>, E: Failure> Iterator for BlockingIter<Up, E> {
    type Item = E::Output<Up::Item>;

    fn next(&mut self) -> Option<Self::Item> {
        let stream = self.0.as_mut()?;
        let segment = PathSegment::new(SegmentKind::Stream, &**stream, get_thread_id());
        // The jobs that the flow starts outlive this call, so they must belong to no job that is running now.
        let mut poll = |cx: &mut Context<'_>| run_outside_job(|| segment.enter(|| stream.as_mut().poll_next(cx)));
        match poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(next) => next,
            Poll::Pending => run_blocking(poll_fn(poll)),
        }
    }
}

impl<Up: Flow<Error = E>, E: Failure> FusedIterator for BlockingIter<Up, E> {}

impl<Up, E> Drop for BlockingIter<Up, E> {
    fn drop(&mut self) {
        let mut cleanups = CleanupQueue::default();
        cleanups.capture_cleanups(|| self.0 = None);
        // A thread that cannot block would panic a second time.
        if !cleanups.is_empty() && !std::thread::panicking() {
            run_blocking(cleanups);
        }
    }
}
