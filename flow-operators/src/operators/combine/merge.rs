//! `merge` of any number of flows.

use crate::operators::flatten::flat_map_merge::FlatMapMerge;
use flow_core::adaptors::FromIter;
use flow_core::{Boundary, Collector, Failure, Flow, from_iter, impl_opaque_debug};
use pin_project::pin_project;
use std::convert::identity;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::vec;

/// How many inner flows Kotlin's `flatMapMerge` runs concurrently, unless it is given a number.
pub const DEFAULT_CONCURRENCY: usize = 16;

/// Emits the values of all `flows` as they come, and completes after the last of them.
///
/// See [`FlattenExt`](crate::FlattenExt) for order, buffering and errors. Flows of different types need `.boxed()`, or
/// [`a.merge(b)`](crate::CombineExt::merge).
///
/// ```
/// # use flowline::prelude::*;
/// # use std::time::Duration;
/// # flowline::test::run_test(async {
/// let alarm = |millis| flow_of([millis]).on_each_async(async |&millis| delay(Duration::from_millis(millis)).await);
/// assert_eq!(merge([30, 10, 20].map(alarm)).to_vec().await, [10, 20, 30]);
/// # });
/// ```
#[doc(alias = "mergeArray")]
pub fn merge<F: Flow>(flows: impl IntoIterator<Item = F>) -> Merge<F, F::Item, F::Error> {
    Merge { merged: FlatMapMerge::new(from_iter(Vec::from_iter(flows)), usize::MAX, identity) }
}

/// The flow of [`merge`].
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Merge<F, T, E> {
    #[pin]
    merged: FlatMapMerge<FromIter<vec::IntoIter<F>>, fn(F) -> F, F, T, E>,
}

impl<F: Flow<Item = T, Error = E>, T, E: Failure> Flow for Merge<F, T, E> {
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        self.project().merged.poll_collect(cx, out)
    }

    fn boundary(&mut self) -> Option<Boundary<'_, T>> {
        self.merged.boundary()
    }
}

impl<F: Clone, T, E> Clone for Merge<F, T, E> {
    fn clone(&self) -> Self {
        Merge { merged: self.merged.clone() }
    }
}

impl_opaque_debug!(Merge<F, T, E>);
