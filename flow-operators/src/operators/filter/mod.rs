//! [`FilterExt`], and the operators behind its methods.

pub(crate) mod distinct;
pub(crate) mod drop;
pub(crate) mod predicate;
pub(crate) mod take;

use crate::internal::async_closure::clone::{CloneAdaptor, Composed};
use crate::internal::async_closure::exclusive::{AsyncFnMut1, AsyncFnMutRef1, wrap_ref_closure, wrap_value_closure};
use crate::internal::item_handler::async_closure::create_async_handler;
use crate::internal::item_handler::sync::SyncHandler;
use crate::internal::panic_safe_map::PanicSafeMap;
use crate::internal::secondary_flow::WithSecondary;
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::sync_transform::{FlushOnComplete, SyncTransform};
use crate::operators::filter::distinct::{
    Distinct, DistinctBy, DistinctUntilChangedByFn, DistinctUntilChangedFn, Equal,
};
use crate::operators::filter::drop::{DropFn, DropUntilPolicy, DropWhileFn, Tail};
use crate::operators::filter::predicate::{FilterFn, FilterMapFn, TryFilterFn, keep_if, keep_some};
use crate::operators::filter::take::{TakeFn, TakeLast, TakeUntilPolicy, TakeWhileFn, emit_or_stop};
use distinct::DistinctUntilChanged;
use drop::{Skip, SkipWhile};
use flow_core::{Failure, Flow, Unify, Widen};
use predicate::{Filter, FilterMap};
use std::hash::Hash;
use take::{Take, TakeUntil, TakeWhile};

impl<F: Flow> FilterExt for F {}

/// Operators that pass some values on and discard the others.
///
/// # Filtering
///
/// Operators that emit some values and skip the others.
///
/// They keep the order and buffer nothing: upstream waits until downstream has finished with each value. Errors pass
/// through. Cancellation drops an async closure's call in progress, and awaits the cleanup that it registers.
///
/// # Taking and dropping
///
/// Operators that remove the start of a flow, or its end.
///
/// They keep the order and buffer nothing, and errors pass through. To stop is to cancel upstream: it is dropped
/// without producing another value, and the flow completes once its cleanup has finished.
///
/// # With a secondary flow
///
/// Operators that a secondary flow controls.
///
/// Both run in the collecting task. The secondary flow starts first, is never suspended, and is polled between any two
/// values of the primary, so it takes effect even if that never returns `Pending`. The primary keeps its order and
/// waits for the downstream, and nothing is queued. When it ends, or either fails, the other is stopped. Completion
/// follows the last value and both cleanups, which run concurrently.
pub trait FilterExt: Flow + Sized {
    /// Skips each value that has been seen before. Stores a clone of every distinct value.
    ///
    /// [Stateful operators](crate::TransformExt#stateful-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([1, 2, 1, 3, 2]).distinct().to_vec().await, [1, 2, 3]);
    /// # });
    /// ```
    #[doc(alias = "unique")]
    fn distinct(self) -> SyncTransform<Self, Distinct<Self::Item>>
    where
        Self::Item: Clone + Eq + Hash,
    {
        SyncTransform::new(self, Distinct(PanicSafeMap::default()))
    }

    /// Skips each value whose key has been seen before. Stores every distinct key.
    ///
    /// [Stateful operators](crate::TransformExt#stateful-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of(["a", "bb", "c"]).distinct_by(|word| word.len()).to_vec().await, ["a", "bb"]);
    /// # });
    /// ```
    #[doc(alias("distinctBy", "unique_by"))]
    fn distinct_by<K: Eq + Hash, F: FnMut(&Self::Item) -> K>(self, key: F) -> SyncTransform<Self, DistinctBy<K, F>> {
        SyncTransform::new(self, DistinctBy { seen: PanicSafeMap::default(), key })
    }

    /// Emits the last `count` values once upstream has completed. Stores at most that many.
    ///
    /// [Stateful operators](crate::TransformExt#stateful-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=5).take_last(2).to_vec().await, [4, 5]);
    /// # });
    /// ```
    #[doc(alias = "takeLast")]
    fn take_last(self, count: usize) -> FlushOnComplete<Self, TakeLast<Self::Item>> {
        FlushOnComplete::new(self, TakeLast(Tail::new(count)))
    }

    /// Skips the last `count` values: each is emitted once that many have followed it. Stores at most that many.
    ///
    /// [Stateful operators](crate::TransformExt#stateful-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=5).drop_last(2).to_vec().await, [1, 2, 3]);
    /// # });
    /// ```
    #[doc(alias("dropLast", "skipLast", "skip_last"))]
    fn drop_last(self, count: usize) -> SyncTransform<Self, Tail<Self::Item>> {
        SyncTransform::new(self, Tail::new(count))
    }

    /// Keeps the values that meet `predicate`.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=6).filter(|n| n % 2 == 0).to_vec().await, [2, 4, 6]);
    /// # });
    /// ```
    #[doc(alias = "filterNot")]
    fn filter<F>(self, predicate: F) -> Filter<Self, F>
    where
        F: FnMut(&Self::Item) -> bool, // For an async closure, use `filter_async`.
    {
        Filter(SyncTransform::new(self, FilterFn(predicate)))
    }

    /// Keeps the values that meet an async `predicate`, called for one at a time.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn exists(name: &str) -> bool {
    ///     name != "gone"
    /// }
    /// let names = flow_of(["here", "gone"]).filter_async(async |name| exists(name).await);
    /// assert_eq!(names.to_vec().await, ["here"]);
    /// # });
    /// ```
    fn filter_async<'a, T: 'a, F, CallFuture>(
        self,
        predicate: F,
    ) -> Composed<impl Flow<Item = T, Error = Self::Error> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T>,
        F: AsyncFnMutRef1<'a, T, bool, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(self, create_async_handler(wrap_ref_closure(predicate), keep_if)))
    }

    /// Keeps the values that meet `predicate`. Its first error stops upstream and fails the flow.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let large = flow_of(["1", "20"]).try_filter(|text| text.parse::<u8>().map(|n| n > 9));
    /// assert_eq!(large.to_vec().await, Ok(vec!["20"]));
    /// # });
    /// ```
    fn try_filter<E: Failure, F>(self, predicate: F) -> SequentialAdaptor<Self, SyncHandler<TryFilterFn<F>>, E>
    where
        Self::Error: Widen<E>,
        F: FnMut(&Self::Item) -> Result<bool, E>,
    {
        SequentialAdaptor::new(self, SyncHandler::new(TryFilterFn(predicate)))
    }

    /// Converts each value, and skips those for which `transform` returns `None`.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let numbers = flow_of(["1", "two", "3"]).filter_map(|text| text.parse::<u8>().ok());
    /// assert_eq!(numbers.to_vec().await, [1, 3]);
    /// # });
    /// ```
    #[doc(alias("mapNotNull", "filterNotNull", "filterIsInstance", "mapOptional", "ofType"))]
    fn filter_map<U, F: FnMut(Self::Item) -> Option<U>>(self, transform: F) -> FilterMap<Self, F> {
        FilterMap(SyncTransform::new(self, FilterMapFn(transform)))
    }

    /// Like [`filter_map`](Self::filter_map), but the first error of `transform` stops upstream and fails the flow.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let numbers = flow_of(["1", "0", "3"]).try_filter_map(|text| text.parse::<u8>().map(|n| n.checked_sub(1)));
    /// assert_eq!(numbers.to_vec().await, Ok(vec![0, 2]));
    /// # });
    /// ```
    fn try_filter_map<U, E: Failure, F>(self, transform: F) -> SequentialAdaptor<Self, SyncHandler<FilterMapFn<F>>, E>
    where
        Self::Error: Widen<E>,
        F: FnMut(Self::Item) -> Result<Option<U>, E>,
    {
        SequentialAdaptor::new(self, SyncHandler::new(FilterMapFn(transform)))
    }

    /// Converts one value at a time with an async closure, and skips those for which it returns `None`.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn look_up(id: usize) -> Option<&'static str> {
    ///     ["ada", "bob"].get(id).copied()
    /// }
    /// assert_eq!(flow_of([1, 7, 0]).filter_map_async(look_up).to_vec().await, ["bob", "ada"]);
    /// # });
    /// ```
    #[doc(alias = "concatMapMaybe")]
    fn filter_map_async<T, U, F, CallFuture>(
        self,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = Self::Error> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T>,
        F: AsyncFnMut1<T, Option<U>, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(self, create_async_handler(wrap_value_closure(transform), keep_some)))
    }

    /// Skips each value that equals the one before it. Stores a clone of the last value.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([1, 1, 2, 2, 1]).distinct_until_changed().to_vec().await, [1, 2, 1]);
    /// # });
    /// ```
    #[doc(alias("distinctUntilChanged", "dedup"))]
    fn distinct_until_changed(self) -> DistinctUntilChanged<Self, Self::Item>
    where
        Self::Item: Clone + PartialEq,
    {
        DistinctUntilChanged(SyncTransform::new(self, DistinctUntilChangedFn { last: None, equality: Equal }))
    }

    /// Skips each value for which `is_same(last, value)` is true, where `last` is a clone of the last value that was
    /// emitted.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let readings = flow_of([10_u8, 11, 12, 13]).distinct_until_changed_with(|last, n| last.abs_diff(*n) < 2);
    /// assert_eq!(readings.to_vec().await, [10, 12]);
    /// # });
    /// ```
    fn distinct_until_changed_with<F>(self, is_same: F) -> SyncTransform<Self, DistinctUntilChangedFn<Self::Item, F>>
    where
        Self::Item: Clone,
        F: FnMut(&Self::Item, &Self::Item) -> bool,
    {
        SyncTransform::new(self, DistinctUntilChangedFn { last: None, equality: is_same })
    }

    /// Skips each value whose key equals that of the last value that was emitted. Stores that key.
    ///
    /// [Filtering](crate::FilterExt#filtering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let words = flow_of(["a", "b", "cc", "d"]).distinct_until_changed_by(|word| word.len());
    /// assert_eq!(words.to_vec().await, ["a", "cc", "d"]);
    /// # });
    /// ```
    #[doc(alias = "distinctUntilChangedBy")]
    fn distinct_until_changed_by<K, F>(self, key: F) -> SyncTransform<Self, DistinctUntilChangedByFn<K, F>>
    where
        K: PartialEq,
        F: FnMut(&Self::Item) -> K,
    {
        SyncTransform::new(self, DistinctUntilChangedByFn { last: None, key })
    }

    /// Emits the first `count` values, and stops as soon as downstream has finished with the last of them.
    ///
    /// With a `count` of 0, upstream never starts.
    ///
    /// [Taking and dropping](crate::FilterExt#taking-and-dropping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..).take(3).to_vec().await, [1, 2, 3]);
    /// # });
    /// ```
    fn take(self, count: usize) -> Take<Self> {
        Take(SequentialAdaptor::new(self, SyncHandler::new(TakeFn(count))).stopped_if(count == 0))
    }

    /// Stops at the first value that fails `predicate`, without emitting it.
    ///
    /// To emit that value too, see [`transform_while`](crate::TransformExt::transform_while).
    ///
    /// [Taking and dropping](crate::FilterExt#taking-and-dropping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..).take_while(|n| n * n < 10).to_vec().await, [1, 2, 3]);
    /// # });
    /// ```
    #[doc(alias = "takeWhile")]
    fn take_while<F: FnMut(&Self::Item) -> bool>(self, predicate: F) -> TakeWhile<Self, F> {
        TakeWhile(SequentialAdaptor::new(self, SyncHandler::new(TakeWhileFn(predicate))))
    }

    /// Stops at the first value that fails an async `predicate`, without emitting it.
    ///
    /// [Taking and dropping](crate::FilterExt#taking-and-dropping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn has_page(number: u32) -> bool {
    ///     number <= 2
    /// }
    /// assert_eq!(from_iter(1..).take_while_async(async |n| has_page(*n).await).to_vec().await, [1, 2]);
    /// # });
    /// ```
    fn take_while_async<'a, T: 'a, F, CallFuture>(
        self,
        predicate: F,
    ) -> Composed<impl Flow<Item = T, Error = Self::Error> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T>,
        F: AsyncFnMutRef1<'a, T, bool, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(self, create_async_handler(wrap_ref_closure(predicate), emit_or_stop)))
    }

    /// Skips the first `count` values.
    ///
    /// [Taking and dropping](crate::FilterExt#taking-and-dropping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=4).drop(2).to_vec().await, [3, 4]);
    /// # });
    /// ```
    #[doc(alias = "skip")]
    fn drop(self, count: usize) -> Skip<Self> {
        Skip(SyncTransform::new(self, DropFn(count)))
    }

    /// Skips values until one fails `predicate`, and emits that one and all the rest.
    ///
    /// [Taking and dropping](crate::FilterExt#taking-and-dropping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([0, 0, 1, 0]).drop_while(|n| *n == 0).to_vec().await, [1, 0]);
    /// # });
    /// ```
    #[doc(alias("dropWhile", "skipWhile", "skip_while"))]
    fn drop_while<F: FnMut(&Self::Item) -> bool>(self, predicate: F) -> SkipWhile<Self, F> {
        SkipWhile(SyncTransform::new(self, DropWhileFn { predicate, skipping: true }))
    }

    /// Completes as soon as `signal` emits or completes. If it does so immediately, this flow never starts.
    ///
    /// The downstream finishes with the value that it has. To stop at a value, see `take_while` and `transform_while`.
    ///
    /// [With a secondary flow](crate::FilterExt#with-a-secondary-flow) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let frames = interval(Duration::from_millis(30));
    /// assert_eq!(frames.take_until(timer(Duration::from_millis(100))).to_vec().await, [0, 1, 2]);
    /// # });
    /// ```
    #[doc(alias = "takeUntil")]
    fn take_until<B: Flow>(self, signal: B) -> TakeUntil<Self, B, <Self::Error as Unify<B::Error>>::Out>
    where
        Self::Error: Unify<B::Error>,
    {
        TakeUntil(WithSecondary::new(self, signal, TakeUntilPolicy))
    }

    /// Skips values until `signal` emits or completes, and then stops `signal`.
    ///
    /// [With a secondary flow](crate::FilterExt#with-a-secondary-flow) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let readings = interval(Duration::from_millis(30)).take(5);
    /// assert_eq!(readings.drop_until(timer(Duration::from_millis(100))).to_vec().await, [3, 4]);
    /// # });
    /// ```
    #[doc(alias("dropUntil", "skipUntil", "skip_until"))]
    fn drop_until<B: Flow>(
        self,
        signal: B,
    ) -> WithSecondary<Self, B, DropUntilPolicy, <Self::Error as Unify<B::Error>>::Out>
    where
        Self::Error: Unify<B::Error>,
    {
        WithSecondary::new(self, signal, DropUntilPolicy)
    }
}
