//! [`TransformExt`], and the operators behind its methods.

pub(crate) mod callbacks;
pub(crate) mod compose;
pub(crate) mod map;
pub(crate) mod scan;

use crate::internal::async_closure::clone::{CloneAdaptor, Composed};
use crate::internal::async_closure::exclusive::{
    AsyncFnMut1, AsyncFnMut2, AsyncFnMutRef1, AsyncFnOnceRef1, create_owned_call, wrap_pair_closure, wrap_ref_closure,
};
use crate::internal::item_handler::HandlerResult;
use crate::internal::item_handler::async_closure::{create_async_handler, create_map_handler, create_try_map_handler};
use crate::internal::item_handler::emitter::{create_emitter_handler, create_transform_handler};
use crate::internal::item_handler::inner_flow::InnerFlowHandler;
use crate::internal::item_handler::sync::{FlattenResultFn, SyncHandler};
use crate::internal::resume::ResumeAdaptor;
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::sync_transform::{FlushOnComplete, SyncTransform};
use crate::operators::combine::CombineExt;
use crate::operators::combine::concat::Concat;
use crate::operators::filter::take::try_continue_if;
use crate::operators::transform::callbacks::{Ending, OnCompletion, OnEmpty};
use crate::operators::transform::map::{MapFn, OnEachFn, WithIndexFn, emit_unless_failed};
use crate::operators::transform::scan::{RunningReduceFn, ScanFn, Stateful};
use compose::Compose;
use flow_core::adaptors::{Builder, FromIter};
use flow_core::operator::register_cleanup;
use flow_core::{Emitter, Failure, Flow, Never, Outcome, Unify, Widen, flow, from_iter};
use map::{Map, OnEach, TryMap, WithIndex};
use std::sync::Arc;
use std::{iter, mem};

impl<F: Flow> TransformExt for F {}

/// Operators that map values, keep state between them, or call back at the start and the end.
///
/// # Mapping
///
/// Operators that turn each value into others.
///
/// They handle one value at a time and in order: upstream waits until downstream has finished with the results of its
/// last value. Errors pass through, and an error of the closure stops upstream and fails the flow. Cancellation drops
/// an async closure's call in progress, and awaits the cleanup that it registers.
///
/// The `try_` forms take their error type from the flow, so `?` converts into it. On a flow that cannot fail, they take
/// it from the closure.
///
/// # Stateful operators
///
/// Synchronous operators that keep state between values.
///
/// They keep the order, and upstream waits until downstream has finished with each result. An error passes through
/// immediately. Like cancellation, it discards their state.
///
/// # Callbacks
///
/// Hooks for the start and the end of a collection. The upstream's values pass through in order, unbuffered.
pub trait TransformExt: Flow + Sized {
    /// Converts each value.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=3).map(|n| n * 10).to_vec().await, [10, 20, 30]);
    /// # });
    /// ```
    fn map<U, F: FnMut(Self::Item) -> U>(self, transform: F) -> Map<Self, F> {
        Map(SyncTransform::new(self, MapFn(transform)))
    }

    /// Converts one value at a time with an async closure.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn fetch(id: u32) -> String {
    ///     format!("row {id}")
    /// }
    /// let rows = from_iter(1..=2).map_async(async |id| fetch(id).await);
    /// assert_eq!(rows.to_vec().await, ["row 1", "row 2"]);
    /// # });
    /// ```
    #[doc(alias("then", "concatMapSingle"))]
    fn map_async<T, U, F, CallFuture>(
        self,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = Self::Error> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T>,
        F: AsyncFnMut1<T, U, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(self, create_map_handler(transform)))
    }

    /// Converts each value, until `transform` fails.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of(["1", "2"]).try_map(str::parse::<u8>).to_vec().await, Ok(vec![1, 2]));
    /// assert!(flow_of(["1", "two"]).try_map(str::parse::<u8>).to_vec().await.is_err());
    /// # });
    /// ```
    fn try_map<U, E: Failure, F>(self, transform: F) -> TryMap<Self, F, E>
    where
        Self::Error: Widen<E>,
        F: FnMut(Self::Item) -> Result<U, E>,
    {
        TryMap(SequentialAdaptor::new(self.map(transform), SyncHandler::new(FlattenResultFn)))
    }

    /// Converts one value at a time with an async closure, until that fails.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn fetch(id: u32) -> Result<u32, String> {
    ///     if id < 3 { Ok(id * 10) } else { Err(format!("no row {id}")) }
    /// }
    /// assert_eq!(from_iter(1..).try_map_async(fetch).to_vec().await, Err("no row 3".to_owned()));
    /// # });
    /// ```
    fn try_map_async<T, U, E: Failure, F, CallFuture>(
        self,
        transform: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMut1<T, Result<U, E>, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(self, create_try_map_handler(transform)))
    }

    /// Runs `body` for each value, with an [`Emitter`] through which it emits any number of values.
    ///
    /// The body returns `()`, or a `Result<(), E>` whose error fails the flow.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let words = flow_of(["a b", "", "c"]).transform(async |line, mut out| {
    ///     for word in line.split_whitespace() {
    ///         out.emit(word).await;
    ///     }
    /// });
    /// assert_eq!(words.to_vec().await, ["a", "b", "c"]);
    /// # });
    /// ```
    #[doc(alias("flatMapIterable", "concatMapIterable"))]
    fn transform<T, U, R, E: Failure, F, CallFuture>(
        self,
        body: F,
    ) -> Composed<
        impl Flow<Item = U, Error = <Self::Error as Unify<E>>::Out> + CloneAdaptor<Upstream = Self, Closure = F>,
    >
    where
        Self: Flow<Item = T, Error: Unify<E>>,
        F: AsyncFnMut2<T, Emitter<U>, R, CallFuture = CallFuture>,
        R: Outcome<Error = E>,
    {
        Composed::new(SequentialAdaptor::new(self, create_transform_handler(body)))
    }

    /// [`transform`](Self::transform) for a body that uses `?`, and would otherwise have to name its error type.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let lines = flow_of(["1 2", "3"]).with_error::<Box<dyn std::error::Error>>();
    /// let numbers = lines.try_transform(async |line, mut out| {
    ///     for word in line.split(' ') {
    ///         out.emit(word.parse::<u8>()?).await;
    ///     }
    ///     Ok(())
    /// });
    /// assert_eq!(numbers.to_vec().await.unwrap(), [1, 2, 3]);
    /// # });
    /// ```
    fn try_transform<T, U, E: Failure, F, CallFuture>(
        self,
        body: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMut2<T, Emitter<U>, Result<(), E>, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(self, create_transform_handler(body)))
    }

    /// Calls `action` with each value before it goes downstream.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let mut seen = 0;
    /// assert_eq!(from_iter(1..=3).on_each(|n| seen += n).last().await, Some(3));
    /// assert_eq!(seen, 6);
    /// # });
    /// ```
    #[doc(alias("onEach", "doOnNext", "inspect"))]
    fn on_each<F>(self, action: F) -> OnEach<Self, F>
    where
        F: FnMut(&Self::Item), // For an async closure, use `on_each_async`.
    {
        OnEach(SyncTransform::new(self, OnEachFn(action)))
    }

    /// Like [`on_each`](Self::on_each), but an error of `action` discards the value and fails the flow.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let checked = flow_of([1, 0]).try_on_each(|n| if *n > 0 { Ok(()) } else { Err("zero") });
    /// assert_eq!(checked.into_results().to_vec().await, [Ok(1), Err("zero")]);
    /// # });
    /// ```
    fn try_on_each<E: Failure, F>(self, action: F) -> SequentialAdaptor<Self, SyncHandler<OnEachFn<F>>, E>
    where
        Self::Error: Widen<E>,
        F: FnMut(&Self::Item) -> Result<(), E>,
    {
        SequentialAdaptor::new(self, SyncHandler::new(OnEachFn(action)))
    }

    /// Calls an async `action` with each value, and waits for that before the value goes downstream.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let mut log = Vec::new();
    /// let words = flow_of(["a", "b"]).on_each_async(async |word| {
    ///     yield_now().await;
    ///     log.push(word.to_uppercase());
    /// });
    /// assert_eq!(words.to_vec().await, ["a", "b"]);
    /// assert_eq!(log, ["A", "B"]);
    /// # });
    /// ```
    fn on_each_async<'a, T: 'a, F, CallFuture>(
        self,
        action: F,
    ) -> Composed<impl Flow<Item = T, Error = Self::Error> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T>,
        F: AsyncFnMutRef1<'a, T, (), CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(
            self,
            create_async_handler(wrap_ref_closure(action), emit_unless_failed::<T, (), Never>),
        ))
    }

    /// Like [`on_each_async`](Self::on_each_async), but an error of `action` discards the value and fails the flow.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn save(word: &str) -> Result<(), &'static str> {
    ///     if word.is_empty() { Err("nothing to save") } else { Ok(()) }
    /// }
    /// let saved = flow_of(["a", ""]).try_on_each_async(async |word| save(word).await);
    /// assert_eq!(saved.to_vec().await, Err("nothing to save"));
    /// # });
    /// ```
    fn try_on_each_async<'a, T: 'a, E: Failure, F, CallFuture>(
        self,
        action: F,
    ) -> Composed<impl Flow<Item = T, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMutRef1<'a, T, Result<(), E>, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(
            self,
            create_async_handler(wrap_ref_closure(action), emit_unless_failed::<T, Result<(), E>, E>),
        ))
    }

    /// Pairs each value with its position, counted from 0.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of(["a", "b"]).with_index().to_vec().await, [(0, "a"), (1, "b")]);
    /// # });
    /// ```
    #[doc(alias("withIndex", "enumerate", "collectIndexed", "mapIndexed"))]
    fn with_index(self) -> WithIndex<Self> {
        WithIndex(SyncTransform::new(self, WithIndexFn(0)))
    }

    /// Emits `initial` before upstream starts, and then a clone of the accumulator after each value.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=3).scan(0, |sum, n| sum + n).to_vec().await, [0, 1, 3, 6]);
    /// # });
    /// ```
    #[doc(alias("runningFold", "running_fold"))]
    fn scan<A: Clone, F: FnMut(A, Self::Item) -> A>(
        self,
        initial: A,
        accumulate: F,
    ) -> Concat<FromIter<iter::Once<A>>, SyncTransform<Self, ScanFn<A, F>>, Never, Self::Error> {
        from_iter(iter::once(initial.clone()))
            .concat(SyncTransform::new(self, ScanFn { total: Some(initial), accumulate }))
    }

    /// Like [`scan`](Self::scan), with the first value as the initial one.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([2, 5, 3]).running_reduce(i32::max).to_vec().await, [2, 5, 5]);
    /// # });
    /// ```
    #[doc(alias = "runningReduce")]
    fn running_reduce<F>(self, accumulate: F) -> SyncTransform<Self, RunningReduceFn<Self::Item, F>>
    where
        Self::Item: Clone,
        F: FnMut(Self::Item, Self::Item) -> Self::Item,
    {
        SyncTransform::new(self, RunningReduceFn { total: None, accumulate })
    }

    /// Calls `step` with each value and `state`, and emits what it returns, if anything. When upstream completes,
    /// `finish` may create a last value from the state. Nothing but the state is stored.
    ///
    /// [Stateful operators](crate::TransformExt#stateful-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let words = from_iter("to be".chars()).map_stateful(
    ///     String::new(),
    ///     |word, letter| match letter {
    ///         ' ' => Some(std::mem::take(word)),
    ///         _ => {
    ///             word.push(letter);
    ///             None
    ///         }
    ///     },
    ///     |word| (!word.is_empty()).then_some(word),
    /// );
    /// assert_eq!(words.to_vec().await, ["to", "be"]);
    /// # });
    /// ```
    #[doc(alias("statefulMap", "mapAccum"))]
    fn map_stateful<S, U, F, G>(self, state: S, step: F, finish: G) -> FlushOnComplete<Self, Stateful<S, F, G>>
    where
        F: FnMut(&mut S, Self::Item) -> Option<U>,
        G: FnOnce(S) -> Option<U>,
    {
        FlushOnComplete::new(self, Stateful { step, unfinished: Some((state, finish)) })
    }

    /// Runs `body` before upstream starts. It may emit, and if it fails, upstream never starts.
    ///
    /// [Callbacks](crate::TransformExt#callbacks) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let shown = flow_of(["ready"]).on_start(async |mut out| out.emit("loading").await);
    /// assert_eq!(shown.to_vec().await, ["loading", "ready"]);
    /// # });
    /// ```
    #[doc(alias("onStart", "doOnSubscribe", "delaySubscription"))]
    fn on_start<E, F, Fut>(self, body: F) -> Concat<Builder<Self::Item, E, F, Fut>, Self, E, Self::Error>
    where
        E: Failure + Unify<Self::Error>,
        F: FnOnce(Emitter<Self::Item>) -> Fut,
        Fut: Future<Output: Outcome<Error = E>>,
    {
        flow(body).concat(self)
    }

    /// Runs `body` if upstream completes without a value. It may emit, or fail.
    ///
    /// [Callbacks](crate::TransformExt#callbacks) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let hits = flow_of(["a", "b"]).filter(|word| word.len() > 1);
    /// assert_eq!(hits.on_empty(async |mut out| out.emit("no hits").await).to_vec().await, ["no hits"]);
    /// # });
    /// ```
    #[doc(alias("onEmpty", "defaultIfEmpty", "switchIfEmpty"))]
    fn on_empty<E, F, Fut>(
        self,
        body: F,
    ) -> ResumeAdaptor<Self, OnEmpty, InnerFlowHandler<Builder<Self::Item, E, F, Fut>, E>, Self::Error>
    where
        Self::Error: Unify<E>,
        F: FnOnce(Emitter<Self::Item>) -> Fut,
        Fut: Future<Output: Outcome<Error = E>>,
    {
        ResumeAdaptor::new(self, OnEmpty { is_empty: true }, InnerFlowHandler::new(flow(body)))
    }

    /// Calls `hook` with how upstream ended. It runs exactly once for a flow that has started, and never for another.
    ///
    /// When upstream completes or fails, `hook` runs after its cleanup, and the result then propagates. On cancellation
    /// `hook` runs immediately, like a destructor; to run after upstream's async cleanup, use
    /// [`on_completion_async`](Self::on_completion_async). To emit at the end, use
    /// [`concat`](crate::CombineExt::concat) or [`catch`](crate::ErrorExt::catch).
    ///
    /// [Callbacks](crate::TransformExt#callbacks) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let mut endings = Vec::new();
    /// from_iter(1..=3).on_completion(|ending| endings.push(*ending)).drain().await;
    /// from_iter(1..=3).on_completion(|ending| endings.push(*ending)).take(1).drain().await;
    /// assert_eq!(endings, [Ending::Done, Ending::Cancelled]);
    /// # });
    /// ```
    #[doc(alias("onCompletion", "doOnComplete", "doOnError", "doOnCancel", "doOnDispose", "doOnTerminate"))]
    fn on_completion<F: FnOnce(&Ending<Self::Error>)>(self, hook: F) -> OnCompletion<Self, F, Self::Error, ()> {
        OnCompletion::new(self, Some(hook), |hook, ending| hook(ending), |(), _| {})
    }

    /// Like [`on_completion`](Self::on_completion), with an async `hook` that nothing cancels.
    ///
    /// It always runs after upstream's cleanup, and the code that cancelled the flow waits for it. As it may outlive
    /// the flow, it is `Send + 'static`.
    ///
    /// [Callbacks](crate::TransformExt#callbacks) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let (log, logged) = std::sync::mpsc::channel();
    /// let rows = from_iter(1..).on_completion_async(async move |ending| {
    ///     yield_now().await;
    ///     log.send(*ending).unwrap();
    /// });
    /// assert_eq!(rows.first().await, Some(1));
    /// assert_eq!(logged.try_recv(), Ok(Ending::Cancelled));
    /// # });
    /// ```
    #[doc(alias = "doFinally")]
    fn on_completion_async<E, F>(self, hook: F) -> OnCompletion<Self, F, E, Arc<Ending<E>>>
    where
        Self: Flow<Error = E>,
        E: Send + Sync + 'static,
        F: AsyncFnOnceRef1<Ending<E>, CallFuture: Send> + Send + 'static,
    {
        let run = |hook, ending: &mut Ending<E>| {
            let shared_ending = Arc::new(mem::replace(ending, Ending::Cancelled));
            register_cleanup(create_owned_call(hook, shared_ending.clone()));
            shared_ending
        };
        let restore_status = |shared_ending, ending: &mut Ending<E>| {
            *ending = Arc::into_inner(shared_ending).expect("the hook has ended")
        };
        OnCompletion::new(self, Some(hook), run, restore_status)
    }

    /// Like [`transform`](crate::TransformExt::transform), but stops after the first call that returns `false`.
    ///
    /// [Taking and dropping](crate::FilterExt#taking-and-dropping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let progress = flow_of([40, 100, 100]).transform_while(async |percent, mut out| {
    ///     out.emit(percent).await;
    ///     percent < 100
    /// });
    /// assert_eq!(progress.to_vec().await, [40, 100]);
    /// # });
    /// ```
    #[doc(alias = "transformWhile")]
    fn transform_while<T, U, F, CallFuture>(
        self,
        body: F,
    ) -> Composed<impl Flow<Item = U, Error = Self::Error> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T>,
        F: AsyncFnMut2<T, Emitter<U>, bool, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(
            self,
            create_emitter_handler(wrap_pair_closure(body), HandlerResult::<Never>::continue_if),
        ))
    }

    /// Like [`transform_while`](Self::transform_while), but the first error of `body` fails the flow.
    ///
    /// [Taking and dropping](crate::FilterExt#taking-and-dropping) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let numbers = flow_of(["7", "0", "x"]).try_transform_while(async |text, mut out| {
    ///     let number = text.parse::<u8>()?;
    ///     out.emit(number).await;
    ///     Ok::<_, std::num::ParseIntError>(number != 0)
    /// });
    /// assert_eq!(numbers.to_vec().await, Ok(vec![7, 0]));
    /// # });
    /// ```
    fn try_transform_while<T, U, E: Failure, F, CallFuture>(
        self,
        body: F,
    ) -> Composed<impl Flow<Item = U, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMut2<T, Emitter<U>, Result<bool, E>, CallFuture = CallFuture>,
    {
        Composed::new(SequentialAdaptor::new(self, create_emitter_handler(wrap_pair_closure(body), try_continue_if)))
    }

    /// Applies the operators in `apply` to this flow. The result is `Clone` exactly when this flow is, also behind
    /// `impl Trait`, so it is the way to define an operator of your own.
    ///
    /// `apply` runs when a collection starts. Order, buffering, errors and cancellation are those of the flow that it
    /// returns. A following `buffer` or `flow_on` does not fuse with that flow, and adds a queue of its own.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// trait SquareExt: Flow<Item = u32> + Sized {
    ///     fn square_evens(self) -> Composed<impl Composition<Upstream = Self, Item = u32, Error = Self::Error>> {
    ///         self.compose(|numbers| numbers.filter(|n| n % 2 == 0).map(|n| n * n))
    ///     }
    /// }
    /// impl<F: Flow<Item = u32>> SquareExt for F {}
    ///
    /// # run_blocking(async {
    /// let scope = Scope::new(dispatchers::default());
    /// let policy = SharingStarted::while_subscribed(std::time::Duration::ZERO);
    /// let state = from_iter(1..=3).square_evens().state_in(&scope, policy, 0);
    /// assert_eq!(state.find(|&n| n > 0).await, Some(4));
    ///
    /// let one_shot = from_iter(1..=4).boxed_once();
    /// assert_eq!(one_shot.square_evens().to_vec().await, [4, 16]);
    /// # });
    /// ```
    fn compose<F, Out>(self, apply: F) -> Composed<Compose<Self, F, Out>>
    where
        F: FnOnce(Self) -> Out + Clone,
        Out: Flow,
    {
        Composed::new(Compose::new(self, apply))
    }
}
