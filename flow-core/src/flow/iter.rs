//! Flows of values that are ready.

use super::{Collector, Flow};
use crate::Never;
use crate::poll::budget::Reservation;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// A flow of the items of a collection or an iterator, in order.
///
/// It takes the next item only when downstream has finished with the last, and never fails. Even if endless, it sees
/// cancellation before each item and lets other tasks run.
///
/// ```
/// use flowline::prelude::*;
///
/// assert_eq!(run_blocking(from_iter(1..).take(3).to_vec()), [1, 2, 3]);
/// ```
#[doc(alias("asFlow", "cancellable", "fromIterable", "range"))]
#[inline]
pub fn from_iter<I: IntoIterator>(items: I) -> FromIter<I::IntoIter> {
    FromIter(items.into_iter())
}

/// A flow of the given values: [`from_iter`] for an array.
///
/// ```
/// use flowline::prelude::*;
///
/// assert_eq!(run_blocking(flow_of(["a", "b"]).to_vec()), ["a", "b"]);
/// ```
#[doc(alias = "flowOf", alias = "just", alias = "fromArray")]
#[inline]
pub fn flow_of<T, const N: usize>(values: [T; N]) -> FromIter<std::array::IntoIter<T, N>> {
    from_iter(values)
}

/// The flow that [`from_iter`] and [`flow_of`] return.
#[derive(Debug, Clone)]
#[must_use = "a flow does nothing until it is collected"]
pub struct FromIter<I>(I);

impl<I> Unpin for FromIter<I> {}

impl<I: Iterator> Flow for FromIter<I> {
    type Item = I::Item;
    type Error = Never;

    #[inline(always)]
    fn poll_collect<C: Collector<I::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        let items = &mut self.get_mut().0;
        ready!(out.poll_ready(cx));
        let mut reservation = ready!(Reservation::poll_begin(cx));
        loop {
            let reserved_count = ready!(reservation.poll_reserve(cx));
            // For the others, the compiler makes a copy of the loop with no counter in it.
            let is_long = items.size_hint().1.is_none_or(|max_count| max_count >= reserved_count);
            loop {
                ready!(reservation.poll_active(cx));
                let Some(value) = items.next() else { return Poll::Ready(Ok(())) };
                let emitted = out.emit(cx, value);
                let has_more = reservation.consume_item();
                ready!(emitted);
                if is_long && !has_more || reservation.is_overdue() {
                    break reservation.release_rest();
                }
            }
        }
    }
}
