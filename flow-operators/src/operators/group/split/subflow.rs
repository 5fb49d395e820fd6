//! One group or window.

use crate::operators::group::split::shared::{QueueReader, Source};
use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// One group of [`group_by`](crate::GroupExt::group_by), or one [`window`](crate::GroupExt::window).
///
/// It can be collected once. Dropping it discards its queued values. It shares the
/// upstream, which is part of `S`, so it is `Send` and `'static` if that is. In a signature, write
/// `impl Flow<Item = T, Error = E>`, or [box](flow_core::BoxExt::boxed_once) it.
#[must_use = "dropping a subflow discards its values"]
pub struct Subflow<T, E, S>(pub(crate) QueueReader<T, E, S>);

impl<T, E: Failure + Clone, S: Source<T, E>> Flow for Subflow<T, E, S> {
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let (mut poll, segment, queue_index) = (self.0.begin_poll(), self.0.create_segment(), self.0.queue_index);
        let mut downstream = segment.enter(|| out.poll_ready(cx));
        while downstream.is_ready() {
            match ready!(poll.poll_next(cx, |state| state.queues.pop_value(queue_index))) {
                Ok(value) => downstream = segment.enter(|| out.emit(cx, value)),
                Err(reason) => return reason.poll_result(cx),
            }
        }
        poll.suspend(cx);
        Poll::Pending
    }
}

impl_opaque_debug!(Subflow<T, E, S>);
