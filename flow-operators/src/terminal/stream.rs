//! A flow as a stream.

use flow_core::internal::budget;
use flow_core::internal::consumer_path::poll_as_stream;
use flow_core::operator::{CleanupScope, SingleItemCollector};
use flow_core::{Failure, Flow, impl_opaque_debug};
use futures_core::{FusedFuture, FusedStream, Stream};
use std::future::poll_fn;
use std::pin::Pin;
use std::ptr;
use std::task::{Context, Poll, ready};

/// The most values without a `Pending`. A source may always emit one value per poll, so it would never yield here.
const MAX_CONSECUTIVE_ITEMS: u8 = 128;

/// The stream that [`into_stream`](crate::CollectExt::into_stream) returns.
#[must_use = "streams do nothing unless polled"]
pub struct IntoStream<Up, E> {
    /// Boxed, so that the stream needs no `pin!`.
    upstream: Pin<Box<CleanupScope<Up>>>,
    /// Stored here until the cleanup has completed.
    error: Option<E>,
    consecutive_item_count: u8,
    has_ended: bool,
}

impl_opaque_debug!(IntoStream<Up, E>);

impl<Up, E> IntoStream<Up, E> {
    pub(crate) fn new(upstream: Up) -> Self {
        Self {
            upstream: Box::pin(CleanupScope::new(upstream)),
            error: None,
            consecutive_item_count: 0,
            has_ended: false,
        }
    }
}

impl<Up, E> Unpin for IntoStream<Up, E> {}

impl<Up: Flow<Error = E>, E: Failure> IntoStream<Up, E> {
    /// The next value, in a `Result` if the flow can fail. `None` once the flow has ended.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no value.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// run_blocking(async {
    ///     let (mut numbers, mut sum) = (from_iter(1..=3).into_stream(), 0);
    ///     while let Some(number) = numbers.next().await {
    ///         sum += number;
    ///     }
    ///     assert_eq!(sum, 6);
    /// });
    /// ```
    #[allow(clippy::should_implement_trait, reason = "it is async")]
    pub fn next(&mut self) -> Next<'_, Self> {
        Next(self)
    }

    /// The next value as a `Result`, even if the flow cannot fail. Dropping the future loses no value.
    ///
    /// # Errors
    ///
    /// The flow's error, once.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// async fn sum_values<F: Flow<Item = u32>>(source: F) -> Result<u32, F::Error> {
    ///     let (mut values, mut sum) = (source.into_stream(), 0);
    ///     while let Some(value) = values.try_next().await? {
    ///         sum += value;
    ///     }
    ///     Ok(sum)
    /// }
    /// assert_eq!(run_blocking(sum_values(flow_of([1, 2]))), Ok(3));
    /// ```
    pub fn try_next(&mut self) -> impl Future<Output = Result<Option<Up::Item>, E>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx).map(|item| item.map(E::convert_to_result).transpose()))
    }
}

/// The future that [`IntoStream::next`] returns.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Next<'a, S>(&'a mut S);

impl<S: Stream + Unpin> Future for Next<'_, S> {
    type Output = Option<S::Item>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut *self.0).poll_next(cx)
    }
}

impl<S: FusedStream + Unpin> FusedFuture for Next<'_, S> {
    fn is_terminated(&self) -> bool {
        self.0.is_terminated()
    }
}

impl<Up: Flow<Error = E>, E: Failure> Stream for IntoStream<Up, E> {
    type Item = E::Output<Up::Item>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        let consecutive_item_count = std::mem::take(&mut this.consecutive_item_count);
        if consecutive_item_count == MAX_CONSECUTIVE_ITEMS {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        if this.upstream.get().is_some() {
            let mut item = None;
            let mut next = SingleItemCollector::new(&mut item);
            let _budget = budget::enter_terminal(cx.waker(), false);
            let polled = poll_as_stream(ptr::from_ref(&*this.upstream).addr(), cx.waker().data().addr(), || {
                this.upstream.as_mut().poll_in_scope(cx, |upstream, cx| upstream.poll_collect(cx, &mut next))
            });
            if let Some(value) = item {
                this.consecutive_item_count = consecutive_item_count + 1;
                return Poll::Ready(Some(E::output(Ok(value))));
            }
            this.error = ready!(polled).err();
        }
        ready!(this.upstream.as_mut().poll_stop(cx));
        this.has_ended = true;
        Poll::Ready(this.error.take().map(|error| E::output(Err(error))))
    }
}

impl<Up: Flow<Error = E>, E: Failure> FusedStream for IntoStream<Up, E> {
    fn is_terminated(&self) -> bool {
        self.has_ended
    }
}
