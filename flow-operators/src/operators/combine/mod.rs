//! [`CombineExt`], and the operators behind its methods.

pub(crate) mod combine_all;
pub(crate) mod combine_tuple;
pub(crate) mod concat;
pub(crate) mod driver;
pub(crate) mod merge;
pub(crate) mod merge_pair;
pub(crate) mod publish;
pub(crate) mod race;
pub(crate) mod repeat;
pub(crate) mod with_latest_from;
pub(crate) mod zip;
pub(crate) mod zip_tuple;

use crate::internal::async_closure::clone::{CloneAdaptor, Composed};
use crate::internal::async_closure::exclusive::{AsyncFnMut1, AsyncFnMut2, wrap_value_closure};
use crate::internal::item_handler::async_closure::create_async_handler;
use crate::internal::item_handler::inner_flow::InnerFlowHandler;
use crate::internal::item_handler::sync::{ItemAction, SyncHandler};
use crate::internal::resume::ResumeAdaptor;
use crate::internal::secondary_flow::WithSecondary;
use crate::internal::sequential::SequentialAdaptor;
use crate::operators::combine::combine_tuple::{End, Input, Pair};
use crate::operators::combine::concat::{Concat, OnDone};
use crate::operators::combine::driver::Combine;
use crate::operators::combine::merge_pair::MergePair;
use crate::operators::combine::publish::Publish;
use crate::operators::combine::publish::subscriber::Published;
use crate::operators::combine::race::{Race, race};
use crate::operators::combine::repeat::{ForwardItemFn, Repeat, RepeatCount, continue_if};
use crate::operators::combine::with_latest_from::LatestSecondaryItem;
use crate::operators::combine::zip::{PendingItems, Zip};
use crate::operators::transform::TransformExt;
use flow_core::adaptors::{CloneError, FromIter};
use flow_core::operator::{CompletionState, ConcurrentInput};
use flow_core::{Either, Emitter, Failure, Flow, Never, Outcome, Unify, from_iter};
use with_latest_from::WithLatestFrom;

impl<F: Flow> CombineExt for F {}

/// Operators that join two or more flows.
///
/// # Combining the latest values
///
/// Operators that emit a function of the latest values of several flows, which all run in the collecting task.
///
/// The first result comes once every input has a value. Inputs that are ready are polled in order, one value each, and
/// then there is one result. While the downstream is pending they keep running, and their updates yield one result when
/// it is ready. So combinations can be skipped, but the last result holds the last value of every input.
///
/// The flow completes after all inputs, even if one is empty. The first error stops the other inputs immediately,
/// discards updates that have not been emitted, and follows the cleanups, which run concurrently.
///
/// # Repeating
///
/// Operators that prepend values to a flow, or collect it again.
///
/// Values pass through in order, unbuffered. Each round collects a new clone of upstream, once the last has cleaned up.
/// Rounds share the thread and see cancellation, even if they are endless and empty.
pub trait CombineExt: Flow + Sized {
    /// Emits `transform` of each value and the latest value of `other`. Values are skipped until `other` has one.
    ///
    /// Unlike in `combine`, a value of `other` emits nothing. The latest one is stored, also after `other` completes.
    ///
    /// [With a secondary flow](crate::FilterExt#with-a-secondary-flow) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let clicks = interval(Duration::from_millis(70)).take(2);
    /// let typed = interval(Duration::from_millis(30)).map(|letters| &"flow"[..=letters as usize]);
    /// assert_eq!(clicks.with_latest_from(typed, |_, text| *text).to_vec().await, ["fl", "flow"]);
    /// # });
    /// ```
    #[doc(alias = "withLatestFrom")]
    fn with_latest_from<B, U, F>(
        self,
        other: B,
        transform: F,
    ) -> WithLatestFrom<Self, B, B::Item, F, <Self::Error as Unify<B::Error>>::Out>
    where
        B: Flow,
        F: FnMut(Self::Item, &B::Item) -> U,
        Self::Error: Unify<B::Error>,
    {
        WithLatestFrom(WithSecondary::new(self, other, LatestSecondaryItem { latest: None, transform }))
    }

    /// Collects `next` once this flow has completed.
    ///
    /// [Concatenating](crate::FlattenExt#concatenating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([1, 2]).concat(from_iter(7..9)).to_vec().await, [1, 2, 7, 8]);
    /// # });
    /// ```
    #[doc(alias("concatWith", "chain", "plus"))]
    fn concat<Next>(self, next: Next) -> Concat<Self, Next, Self::Error, Next::Error>
    where
        Next: Flow<Item = Self::Item>,
        Self::Error: Unify<Next::Error>,
    {
        Concat(ResumeAdaptor::new(self, OnDone, InnerFlowHandler::new(next)))
    }

    /// Collects this flow once, for all the uses that `selector` makes of it, and emits the values of the flow that
    /// `selector` returns. It needs no scope, and runs in the collecting task.
    ///
    /// - **Order.** Each clone of the [`Published`] flow subscribes at its first poll. The upstream starts after those
    ///   that are polled at the start have subscribed, also behind a `flow_on`. All subscribers get a value before the
    ///   next is produced, so merging them keeps the upstream's order. A later subscriber gets only the later values.
    /// - **Buffering.** The upstream runs only while a subscriber waits for a value, and is suspended while another has 64
    ///   values queued. A subscriber that waits for another, as through `zip`, queues without limit.
    /// - **Errors.** Each subscriber gets the upstream's completion or error after its values, even a later one.
    /// - **Cancellation.** The upstream is stopped when the selector's flow ends or is cancelled.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// let steps = from_iter((0..).map(|n| n * n)).publish(|shared| shared.clone().zip(shared.drop(1), |a, b| b - a));
    /// assert_eq!(run_blocking(steps.take(3).to_vec()), [1, 3, 5]);
    /// ```
    #[doc(alias = "multicast")]
    fn publish<T: Clone, E: CloneError, Selected: Flow, F>(
        self,
        selector: F,
    ) -> Publish<Self, F, Selected, T, E, Selected::Error>
    where
        Self: Flow<Item = T, Error = E>,
        F: FnOnce(Published<T, E>) -> Selected,
    {
        Publish::new(ConcurrentInput::new(self), Some(selector))
    }

    /// Emits the values of both flows as they come, and completes after both.
    ///
    /// See [`FlattenExt`](crate::FlattenExt) for order, buffering and errors, and [`merge`](crate::merge()) for a
    /// collection of flows.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let slow = flow_of(["a", "b"]).on_each_async(async |_| delay(Duration::from_millis(30)).await);
    /// let fast = flow_of(["1", "2"]).on_each_async(async |_| delay(Duration::from_millis(20)).await);
    /// assert_eq!(slow.merge(fast).to_vec().await, ["1", "a", "2", "b"]);
    /// # });
    /// ```
    #[doc(alias = "mergeWith")]
    fn merge<B>(self, other: B) -> MergePair<Self, B, Self::Item, <Self::Error as Unify<B::Error>>::Out>
    where
        B: Flow<Item = Self::Item>,
        Self::Error: Unify<B::Error>,
    {
        MergePair::new(self, other)
    }

    /// Emits `transform` of the latest values of two flows whenever either has a new one.
    ///
    /// See [`CombineExt`] for order, skipping and errors, and [`combine`](crate::combine()) and
    /// [`combine_all`](crate::combine_all()) for more flows.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let counts = flow_of([1, 2]).on_each_async(async |_| delay(Duration::from_millis(20)).await);
    /// let units = flow_of(["m", "km"]).on_each_async(async |_| delay(Duration::from_millis(30)).await);
    /// let labels = counts.combine(units, |count, unit| format!("{count} {unit}"));
    /// assert_eq!(labels.to_vec().await, ["1 m", "2 m", "2 km"]);
    /// # });
    /// ```
    #[doc(alias = "combineLatest")]
    fn combine<B, V, F>(
        self,
        other: B,
        transform: F,
    ) -> Combine<Pair<Self, Self::Item, B, B::Item>, F, <Self::Error as Unify<B::Error>>::Out>
    where
        B: Flow,
        F: FnMut(&Self::Item, &B::Item) -> V,
        Self::Error: Unify<B::Error>,
    {
        Combine::new(Input::new(self, Input::new(other, End)), transform)
    }

    /// Runs `body` with clones of the latest values of two flows. It may emit any number of values, and may fail.
    ///
    /// A running body counts as a pending downstream; see [`CombineExt`]. For more flows, follow
    /// [`combine`](crate::combine()) or [`combine_all`](crate::combine_all()) with `transform`.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let lines = flow_of(["ab"]).combine_transform(flow_of([1, 2]), async |(text, copies), mut out| {
    ///     for _ in 0..copies {
    ///         out.emit(text).await;
    ///     }
    /// });
    /// assert_eq!(lines.to_vec().await, ["ab"; 3]);
    /// # });
    /// ```
    #[doc(alias = "combineTransform")]
    fn combine_transform<B, T, U, V, Joint, R, E, F, CallFuture>(
        self,
        other: B,
        body: F,
    ) -> Composed<
        impl Flow<Item = V, Error = <Joint as Unify<E>>::Out>
        + CloneAdaptor<Upstream = Combine<Pair<Self, T, B, U>, fn(&T, &U) -> (T, U), Joint>, Closure = F>,
    >
    where
        Self: Flow<Item = T, Error: Unify<B::Error, Out = Joint>>,
        B: Flow<Item = U>,
        T: Clone,
        U: Clone,
        Joint: Failure + Unify<E>,
        F: AsyncFnMut2<(T, U), Emitter<V>, R, CallFuture = CallFuture>,
        R: Outcome<Error = E>,
        E: Failure,
    {
        let clone_both: fn(&T, &U) -> (T, U) = |a, b| (a.clone(), b.clone());
        self.combine(other, clone_both).transform(body)
    }

    /// Emits `pair(a, b)` for the first values of both flows, then for the second ones, and so on.
    ///
    /// Both flows start immediately. This one stays suspended until its value has been paired and the downstream has
    /// finished with the pair; `other` meanwhile prepares one value ahead. When either ends or fails, the other is
    /// stopped and a value that is not paired is discarded. The end follows the last pair and both cleanups.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let ranked = from_iter(1..).zip(flow_of(["gold", "silver"]), |place, medal| format!("{place}: {medal}"));
    /// assert_eq!(ranked.to_vec().await, ["1: gold", "2: silver"]);
    /// # });
    /// ```
    #[doc(alias = "zipWith")]
    fn zip<B, U, F>(
        self,
        other: B,
        pair: F,
    ) -> Zip<Self, B, F, Self::Item, B::Item, <Self::Error as Unify<B::Error>>::Out>
    where
        B: Flow,
        F: FnMut(Self::Item, B::Item) -> U,
        Self::Error: Unify<B::Error>,
    {
        Zip {
            pending: PendingItems::new(),
            pair,
            first: ConcurrentInput::new(self),
            second: ConcurrentInput::new(other),
            completion: CompletionState::new(),
        }
    }

    /// [`race`](crate::race()) for two flows of different types. This one starts first.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let network = timer(Duration::from_millis(300)).map(|()| "network");
    /// let disk = timer(Duration::from_millis(20)).map(|()| "disk");
    /// assert_eq!(network.race(disk).to_vec().await, ["disk"]);
    /// # });
    /// ```
    #[doc(alias("raceWith", "ambWith"))]
    fn race<B>(self, other: B) -> Race<Either<Self, B>, Self::Item, <Self::Error as Unify<B::Error>>::Out>
    where
        B: Flow<Item = Self::Item>,
        Self::Error: Unify<B::Error>,
    {
        race([Either::Left(self), Either::Right(other)])
    }

    /// Emits `values` before upstream starts. To start with a flow, use [`concat`](crate::CombineExt::concat) on that
    /// one.
    ///
    /// [Repeating](crate::CombineExt#repeating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of(["ready"]).start_with(["loading"]).to_vec().await, ["loading", "ready"]);
    /// # });
    /// ```
    #[doc(alias("startWith", "startWithItem", "startWithArray", "startWithIterable"))]
    fn start_with<I>(self, values: I) -> Concat<FromIter<I::IntoIter>, Self, Never, Self::Error>
    where
        I: IntoIterator<Item = Self::Item>,
    {
        from_iter(values).concat(self)
    }

    /// Collects upstream `times` times in total, unless it fails. With 0 it never starts, and `usize::MAX` is
    /// indefinitely.
    ///
    /// [Repeating](crate::CombineExt#repeating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([1, 2]).repeat(2).to_vec().await, [1, 2, 1, 2]);
    /// # });
    /// ```
    #[doc(alias = "cycle")]
    fn repeat<T, E: Failure>(self, times: usize) -> Repeat<Self, T, E>
    where
        Self: Flow<Item = T, Error = E> + Clone,
    {
        let always_repeat: fn(usize) -> ItemAction<T, Never> = |_| ItemAction::Skip;
        let rounds =
            ResumeAdaptor::new(self, RepeatCount { completed: 0, limit: times }, SyncHandler::new(always_repeat));
        SequentialAdaptor::new(rounds, SyncHandler::new(ForwardItemFn)).stopped_if(times == 0)
    }

    /// When upstream completes, calls `should_repeat` to decide whether to collect it again. An error ends the flow.
    ///
    /// It gets the number of rounds so far, which starts at 1, and may wait before it returns.
    ///
    /// [Repeating](crate::CombineExt#repeating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let polled = flow_of(["status"]).repeat_when(async |rounds| {
    ///     delay(Duration::from_secs(5)).await;
    ///     rounds < 3
    /// });
    /// assert_eq!(polled.count().await, 3);
    /// # });
    /// ```
    #[doc(alias("repeatWhen", "repeatUntil"))]
    fn repeat_when<T, E: Failure, F, CallFuture>(
        self,
        should_repeat: F,
    ) -> Composed<impl Flow<Item = T, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error = E> + Clone,
        F: AsyncFnMut1<usize, bool, CallFuture = CallFuture>,
    {
        let rounds = RepeatCount { completed: 0, limit: usize::MAX };
        Composed::new(ResumeAdaptor::new(
            self,
            rounds,
            create_async_handler(wrap_value_closure(should_repeat), continue_if::<T>),
        ))
    }
}
