//! [`FlattenExt`], and the operators behind its methods.

pub(crate) mod flat_map_concat;
pub(crate) mod flat_map_first;
pub(crate) mod flat_map_merge;
pub(crate) mod flat_map_ordered;
pub(crate) mod latest;
pub(crate) mod restart;

use crate::internal::async_closure::clone::{CloneAdaptor, Composed};
use crate::internal::async_closure::exclusive::{AsyncFnMut1, AsyncFnMut2};
use crate::internal::async_closure::shared::{AsyncFn1, create_call_factory, create_try_call_factory};
use crate::internal::item_handler::async_closure::{
    create_collect_handler, create_map_handler, create_try_collect_handler, create_try_map_handler,
};
use crate::internal::item_handler::emitter::create_transform_handler;
use crate::internal::item_handler::inner_flow::FlatMap;
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::terminal::{Drain, Terminal};
use crate::operators::combine::concat::IdentityFn;
use crate::operators::flatten::flat_map_first::FlatMapFirst;
use crate::operators::flatten::flat_map_merge::FlatMapMerge;
use crate::operators::flatten::flat_map_ordered::FlatMapOrdered;
use crate::operators::flatten::latest::Switch;
use crate::operators::flatten::restart::{CloneFn, RestartOn, create_starts};
use flat_map_concat::FlatMapConcat;
use flow_core::{Emitter, Failure, Flow, Never, Outcome, Unify, Widen};
use std::convert::identity;

impl<F: Flow> FlattenExt for F {}

/// Operators that run a flow or a future for each value, and flatten the results.
///
/// # Concatenating
///
/// Operators that collect flows one after the other.
///
/// One flow runs at a time, and the next starts only when the last has completed and cleaned up, so order is kept and
/// nothing is buffered. The first error ends the flow. The flows fail with the same type, or one of them cannot fail.
///
/// # Merging
///
/// Operators that collect several flows concurrently, all in the collecting task.
///
/// Each input keeps its order, and inputs that are ready are polled in order. Their values pass through one queue of
/// 64, which a following `buffer` or `conflate` changes. When it is full, inputs are suspended and continue in order of
/// arrival.
///
/// The first error stops all other inputs immediately. It follows the values that are already queued, and the cleanups,
/// which run concurrently.
///
/// # Concurrent mapping
///
/// Operators for work on a value that has not completed when the next one arrives.
///
/// All the work runs in the collecting task, each piece with a waker of its own, and continues while the downstream is
/// pending. So it suits calls that wait; for those that compute or block there is `par_map`. Cancellation drops all of
/// it, and the cleanups run concurrently.
///
/// The closure of a concurrent map is shared by its calls, so it cannot change what it captures.
///
/// # Switching to the latest
///
/// Operators that drop their work on a value as soon as a newer one arrives.
///
/// The work on each value starts immediately, and runs concurrently with the upstream in the collecting task. At a
/// switch the old work is dropped and its cleanup is awaited before the new work starts, so two never overlap. Only
/// that wait suspends the upstream.
///
/// Results pass through a queue of 64, so those of an old value can still arrive after a switch. A following
/// `buffer(0)` removes that backlog.
///
/// An error on either side stops the other immediately. It follows the values that are already queued, and the
/// cleanups.
pub trait FlattenExt: Flow + Sized {
    /// Creates a flow from each value, and emits all its values before upstream continues.
    ///
    /// On cancellation the inner flow cleans up first, and then upstream.
    ///
    /// [Concatenating](crate::FlattenExt#concatenating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let counted = from_iter(1..=3).flat_map_concat(|n| from_iter(1..=n));
    /// assert_eq!(counted.to_vec().await, [1, 1, 2, 1, 2, 3]);
    /// # });
    /// ```
    #[doc(alias("flatMapConcat", "concatMap", "flat_map"))]
    fn flat_map_concat<In: Flow, F>(self, create_flow: F) -> FlatMapConcat<Self, F, In, In::Error>
    where
        F: FnMut(Self::Item) -> In,
        Self::Error: Unify<In::Error>,
    {
        FlatMapConcat(SequentialAdaptor::new(self, FlatMap::new(create_flow)))
    }

    /// Collects each flow that this one emits, in order.
    ///
    /// [Concatenating](crate::FlattenExt#concatenating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([from_iter(1..3), from_iter(7..9)]).flatten_concat().to_vec().await, [1, 2, 7, 8]);
    /// # });
    /// ```
    #[doc(alias("flattenConcat", "concatArray", "flatten"))]
    fn flatten_concat<In: Flow>(self) -> SequentialAdaptor<Self, FlatMap<IdentityFn, In, In::Error>, In::Error>
    where
        Self: Flow<Item = In, Error: Unify<In::Error>>,
    {
        SequentialAdaptor::new(self, FlatMap::new(IdentityFn))
    }

    /// Turns each value into a flow, and collects up to `concurrency` of those concurrently.
    ///
    /// While that many are running, the upstream is suspended in its next value. With 1 this is `flat_map_concat`, and
    /// has no queue. See [`FlattenExt`] for order, buffering and errors.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let replies = flow_of([50, 10, 20]).flat_map_merge(2, |millis| {
    ///     flow(async move |mut out| {
    ///         delay(Duration::from_millis(millis)).await;
    ///         out.emit(millis).await;
    ///     })
    /// });
    /// assert_eq!(replies.to_vec().await, [10, 20, 50]);
    /// # });
    /// ```
    #[doc(alias("flatMapMerge", "flatMap", "flat_map_unordered"))]
    #[track_caller]
    fn flat_map_merge<In, F>(
        self,
        concurrency: usize,
        create_flow: F,
    ) -> FlatMapMerge<Self, F, In, In::Item, <Self::Error as Unify<In::Error>>::Out>
    where
        In: Flow,
        F: FnMut(Self::Item) -> In,
        Self::Error: Unify<In::Error>,
    {
        FlatMapMerge::new(self, concurrency, create_flow)
    }

    /// [`flat_map_merge`](Self::flat_map_merge) for values that already are flows.
    ///
    /// [Merging](crate::FlattenExt#merging) has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let pages = flow_of([from_iter(0..2), from_iter(2..5)]);
    /// assert_eq!(pages.flatten_merge(DEFAULT_CONCURRENCY).count().await, 5);
    /// # });
    /// ```
    #[doc(alias = "flattenMerge")]
    #[track_caller]
    fn flatten_merge<In: Flow>(
        self,
        concurrency: usize,
    ) -> FlatMapMerge<Self, fn(In) -> In, In, In::Item, <Self::Error as Unify<In::Error>>::Out>
    where
        Self: Flow<Item = In, Error: Unify<In::Error>>,
    {
        FlatMapMerge::new(self, concurrency, identity)
    }

    /// Emits what [`map_async`](crate::TransformExt::map_async) would, but runs up to `concurrency` calls concurrently.
    ///
    /// A result occupies its slot until it is delivered, so at most `concurrency` calls and results are held, and then
    /// the upstream is suspended in its next value. Its error comes after the results of all its values.
    ///
    /// [Concurrent mapping](crate::FlattenExt#concurrent-mapping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let replies = flow_of([30, 10, 20]).map_concurrent(3, async |millis| {
    ///     delay(Duration::from_millis(millis)).await;
    ///     millis
    /// });
    /// assert_eq!(replies.to_vec().await, [30, 10, 20]);
    /// assert_eq!(flowline::test::now(), Duration::from_millis(30));
    /// # });
    /// ```
    #[doc(alias("mapEager", "buffered"))]
    #[track_caller]
    fn map_concurrent<T, U, E: Failure, F, CallFuture>(
        self,
        concurrency: usize,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error = E>,
        F: AsyncFn1<T, U, CallFuture = CallFuture>,
    {
        Composed::new(FlatMapOrdered::new(self, concurrency, create_call_factory(transform)))
    }

    /// [`map_concurrent`](Self::map_concurrent) with a closure that can fail. Its error stops the later calls and
    /// suspends the upstream immediately. The earlier calls emit their results, and then the upstream is stopped.
    ///
    /// [Concurrent mapping](crate::FlattenExt#concurrent-mapping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn fetch(id: u32) -> Result<u32, String> {
    ///     if id < 3 { Ok(id * 10) } else { Err(format!("no row {id}")) }
    /// }
    /// assert_eq!(from_iter(1..).try_map_concurrent(8, fetch).to_vec().await, Err("no row 3".to_owned()));
    /// # });
    /// ```
    #[doc(alias = "try_buffered")]
    #[track_caller]
    fn try_map_concurrent<T, U, E: Failure, F, CallFuture>(
        self,
        concurrency: usize,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFn1<T, Result<U, E>, CallFuture = CallFuture>,
    {
        Composed::new(FlatMapOrdered::new(self, concurrency, create_try_call_factory(transform)))
    }

    /// Runs up to `concurrency` calls of `transform` concurrently, and emits their results as they come.
    ///
    /// It queues and fails as [`flat_map_merge`](crate::FlattenExt::flat_map_merge) does: it holds the calls and 64
    /// results, and the upstream's error stops the calls that are running.
    ///
    /// [Concurrent mapping](crate::FlattenExt#concurrent-mapping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let replies = flow_of([30, 10, 20]).map_concurrent_unordered(3, async |millis| {
    ///     delay(Duration::from_millis(millis)).await;
    ///     millis
    /// });
    /// assert_eq!(replies.to_vec().await, [10, 20, 30]);
    /// # });
    /// ```
    #[doc(alias("flatMapSingle", "flatMapMaybe", "flatMapCompletable", "buffer_unordered", "for_each_concurrent"))]
    #[track_caller]
    fn map_concurrent_unordered<T, U, E: Failure, F, CallFuture>(
        self,
        concurrency: usize,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error = E>,
        F: AsyncFn1<T, U, CallFuture = CallFuture>,
    {
        Composed::new(FlatMapMerge::new(self, concurrency, create_call_factory(transform)))
    }

    /// [`map_concurrent_unordered`](Self::map_concurrent_unordered) with a closure that can fail. Its error stops all
    /// other calls immediately.
    ///
    /// [Concurrent mapping](crate::FlattenExt#concurrent-mapping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let sizes = flow_of(["1", "x"]).try_map_concurrent_unordered(8, async |text| text.parse::<u8>());
    /// assert!(sizes.to_vec().await.is_err());
    /// # });
    /// ```
    #[doc(alias = "try_buffer_unordered")]
    #[track_caller]
    fn try_map_concurrent_unordered<T, U, E: Failure, F, CallFuture>(
        self,
        concurrency: usize,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFn1<T, Result<U, E>, CallFuture = CallFuture>,
    {
        Composed::new(FlatMapMerge::new(self, concurrency, create_try_call_factory(transform)))
    }

    /// Emits what [`flat_map_concat`](crate::FlattenExt::flat_map_concat) would, but collects up to `concurrency` inner
    /// flows concurrently.
    ///
    /// Each runs up to 64 values ahead, and occupies its slot until they are delivered. So at most 64 times
    /// `concurrency` values are held. An error keeps its position too: it stops the later flows and suspends the
    /// upstream immediately, and comes after the values of the earlier flows.
    ///
    /// [Concurrent mapping](crate::FlattenExt#concurrent-mapping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let page = |millis| flow_of([millis, millis + 1]).delayed(Duration::from_millis(millis));
    /// assert_eq!(flow_of([30, 10]).flat_map_ordered(2, page).to_vec().await, [30, 31, 10, 11]);
    /// assert_eq!(flowline::test::now(), Duration::from_millis(30));
    /// # });
    /// ```
    #[doc(alias("concatMapEager", "concatEager", "concatArrayEager", "flatMapConcatEager", "flattenConcatEager"))]
    #[track_caller]
    fn flat_map_ordered<In, F>(
        self,
        concurrency: usize,
        create_flow: F,
    ) -> FlatMapOrdered<Self, F, In, In::Item, <Self::Error as Unify<In::Error>>::Out>
    where
        In: Flow,
        F: FnMut(Self::Item) -> In,
        Self::Error: Unify<In::Error>,
    {
        FlatMapOrdered::new(self, concurrency, create_flow)
    }

    /// Turns a value into a flow and collects that, and skips all values that arrive meanwhile.
    ///
    /// The upstream is never suspended, and nothing is held. An inner flow counts as running until it has cleaned up
    /// and the downstream has finished with its last value. An error of either flow stops the other immediately.
    ///
    /// [Concurrent mapping](crate::FlattenExt#concurrent-mapping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let clicks = interval(Duration::from_millis(40)).take(5);
    /// let sent = clicks.flat_map_first(|click| timer(Duration::from_millis(100)).map(move |()| click));
    /// assert_eq!(sent.to_vec().await, [0, 3]);
    /// # });
    /// ```
    #[doc(alias("flatMapFirst", "exhaustMap", "flattenFirst", "exhaustAll"))]
    fn flat_map_first<In, F>(
        self,
        create_flow: F,
    ) -> FlatMapFirst<Self, FlatMap<F, In, In::Error>, <Self::Error as Unify<In::Error>>::Out>
    where
        In: Flow,
        F: FnMut(Self::Item) -> In,
        Self::Error: Unify<In::Error>,
    {
        FlatMapFirst::new(self, FlatMap::new(create_flow))
    }

    /// Turns each value into a flow, and collects only the newest of those. Completes after the last one.
    ///
    /// See [`FlattenExt`] for switching, buffering and errors.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let pages = flow_of(["fl", "flow"]).flat_map_latest(|query| {
    ///     flow(async move |mut out| {
    ///         out.emit(format!("searching {query}")).await;
    ///         delay(Duration::from_millis(100)).await;
    ///         out.emit(format!("found {query}")).await;
    ///     })
    /// });
    /// assert_eq!(pages.to_vec().await, ["searching fl", "searching flow", "found flow"]);
    /// # });
    /// ```
    #[doc(alias("flatMapLatest", "switchMap", "switchOnNext"))]
    fn flat_map_latest<In, F>(
        self,
        create_flow: F,
    ) -> Switch<Self, FlatMap<F, In, In::Error>, Self::Item, In::Item, <Self::Error as Unify<In::Error>>::Out>
    where
        In: Flow,
        F: FnMut(Self::Item) -> In,
        Self::Error: Unify<In::Error>,
    {
        Switch::new(self, FlatMap::new(create_flow))
    }

    /// Collects this flow, and each time that `signal` emits, cancels it and collects a new clone. This is a retry or a
    /// refresh that the user asks for. It completes after `signal` and the last run have.
    ///
    /// An error ends the flow, so put [`into_load_state`](crate::ErrorExt::into_load_state) or `catch` before this. A state
    /// emits its current value immediately: pass `state.drop(1)` as the signal. See [`FlattenExt`] for switching and
    /// buffering.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let seconds = interval(Duration::from_secs(1)).restart_on(timer(Duration::from_millis(2500)));
    /// assert_eq!(seconds.take(4).to_vec().await, [0, 1, 0, 1]);
    /// # });
    /// ```
    #[doc(alias("refresh", "reload"))]
    fn restart_on<Signal: Flow>(
        self,
        signal: Signal,
    ) -> RestartOn<
        Self,
        Self::Item,
        Self::Error,
        Signal,
        Signal::Item,
        Signal::Error,
        <Signal::Error as Unify<Self::Error>>::Out,
    >
    where
        Self: Clone, // Each run is a clone. `defer(|| ..)` makes a one-shot flow anew.
        Signal::Error: Unify<Self::Error>,
    {
        Switch::new(create_starts(signal), FlatMap::new(CloneFn(self)))
    }

    /// Emits the result of `transform` for each value, unless a newer value arrives first.
    ///
    /// See [`FlattenExt`] for switching, buffering and errors.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let lengths = flow_of(["f", "fl", "flow"]).map_latest(async |query| {
    ///     delay(Duration::from_millis(100)).await;
    ///     query.len()
    /// });
    /// assert_eq!(lengths.to_vec().await, [4]);
    /// # });
    /// ```
    #[doc(alias("mapLatest", "switchMapSingle"))]
    fn map_latest<T, U, E: Failure, F, CallFuture>(
        self,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error = E>,
        F: AsyncFnMut1<T, U, CallFuture = CallFuture>,
    {
        Composed::new(Switch::new(self, create_map_handler(transform)))
    }

    /// [`map_latest`](Self::map_latest) with a closure that can fail, which ends the flow with that error.
    ///
    /// [Switching to the latest](crate::FlattenExt#switching-to-the-latest) has the rules for order, buffering, errors
    /// and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let parsed = flow_of(["-", "-4"]).try_map_latest(async |text| {
    ///     delay(Duration::from_millis(100)).await;
    ///     text.parse::<i32>()
    /// });
    /// assert_eq!(parsed.to_vec().await, Ok(vec![-4]));
    /// # });
    /// ```
    fn try_map_latest<T, U, E: Failure, F, CallFuture>(
        self,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMut1<T, Result<U, E>, CallFuture = CallFuture>,
    {
        Composed::new(Switch::new(self, create_try_map_handler(transform)))
    }

    /// Runs `body` for each value until a newer one arrives. It may emit any number of values, and may return an error.
    ///
    /// See [`FlattenExt`] for switching, buffering and errors.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let steps = flow_of([10, 20]).transform_latest(async |n, mut out| {
    ///     out.emit(n).await;
    ///     delay(Duration::from_millis(100)).await;
    ///     out.emit(n + 1).await;
    /// });
    /// assert_eq!(steps.to_vec().await, [10, 20, 21]);
    /// # });
    /// ```
    #[doc(alias("transformLatest", "switchMapMaybe"))]
    fn transform_latest<T, U, R, E: Failure, Joint: Failure, F, CallFuture>(
        self,
        body: F,
    ) -> Composed<impl Flow<Item = U, Error = Joint> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Unify<E, Out = Joint>>,
        F: AsyncFnMut2<T, Emitter<U>, R, CallFuture = CallFuture>,
        R: Outcome<Error = E>,
    {
        Composed::new(Switch::new(self, create_transform_handler(body)))
    }

    /// [`transform_latest`](Self::transform_latest) for a body that uses `?`: it fails with the flow's error type.
    ///
    /// [Switching to the latest](crate::FlattenExt#switching-to-the-latest) has the rules for order, buffering, errors
    /// and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::num::ParseIntError;
    /// # run_blocking(async {
    /// let numbers = flow_of(["1", "x"]).with_error::<ParseIntError>().try_transform_latest(async |text, mut out| {
    ///     out.emit(text.parse::<i32>()?).await;
    ///     Ok(())
    /// });
    /// assert_eq!(numbers.catch(|_| flow_of([0])).to_vec().await, [1, 0]);
    /// # });
    /// ```
    fn try_transform_latest<T, U, E: Failure, F, CallFuture>(
        self,
        body: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMut2<T, Emitter<U>, Result<(), E>, CallFuture = CallFuture>,
    {
        Composed::new(Switch::new(self, create_transform_handler(body)))
    }

    /// Collects the flow, and runs `action` for each value until a newer one arrives. The last call runs to completion.
    ///
    /// An upstream error drops the running call. So does dropping this future, which stops the upstream as well.
    ///
    /// [Switching to the latest](crate::FlattenExt#switching-to-the-latest) has the rules for order, buffering, errors
    /// and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let (mut started, mut drawn) = (0, vec![]);
    /// flow_of([1, 2, 3])
    ///     .collect_latest(async |frame| {
    ///         started += 1;
    ///         delay(Duration::from_millis(16)).await;
    ///         drawn.push(frame);
    ///     })
    ///     .await;
    /// assert_eq!((started, drawn), (3, vec![3]));
    /// # });
    /// ```
    #[doc(alias("collectLatest", "switchMapCompletable"))]
    fn collect_latest<T, E: Failure, F, CallFuture>(
        self,
        action: F,
    ) -> Terminal<impl Flow<Item = Never, Error = E>, Drain, E>
    where
        Self: Flow<Item = T, Error = E>,
        F: AsyncFnMut1<T, (), CallFuture = CallFuture>,
    {
        Terminal::new(Switch::new(self, create_collect_handler(action)), Drain)
    }

    /// [`collect_latest`](Self::collect_latest) with an action that can fail, which stops the upstream.
    ///
    /// [Switching to the latest](crate::FlattenExt#switching-to-the-latest) has the rules for order, buffering, errors
    /// and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let end = from_iter(1..).try_collect_latest(async |n| if n < 3 { Ok(()) } else { Err("too large") }).await;
    /// assert_eq!(end, Err("too large"));
    /// # });
    /// ```
    fn try_collect_latest<T, E: Failure, F, CallFuture>(
        self,
        action: F,
    ) -> Terminal<impl Flow<Item = Never, Error = E>, Drain, E>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMut1<T, Result<(), E>, CallFuture = CallFuture>,
    {
        Terminal::new(Switch::new(self, create_try_collect_handler(action)), Drain)
    }
}
