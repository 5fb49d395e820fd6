//! [`CollectExt`], and the operators behind its methods.

pub(crate) mod blocking_iter;
pub(crate) mod collections;
pub(crate) mod produce;
pub(crate) mod reduce;
pub(crate) mod sink;
pub(crate) mod stream;

use crate::internal::async_closure::exclusive::AsyncFnMut1;
use crate::internal::item_handler::async_closure::{create_collect_handler, create_try_collect_handler};
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::terminal::{Drain, Terminal};
use crate::operators::context::flow_on::producer::{FusedBufferKind, ProducerFuture};
use crate::operators::filter::FilterExt;
use crate::operators::filter::predicate::Filter;
use crate::operators::transform::TransformExt;
use crate::operators::transform::map::{Map, TryMap};
use crate::terminal::blocking_iter::BlockingIter;
use crate::terminal::collections::{Append, Collect, Groups};
use crate::terminal::reduce::{AnyAll, CountFn, First, Fold, LastFn, NotSingle, ReduceFn, Single, TryFold};
use crate::terminal::sink::Forward;
use crate::terminal::stream::IntoStream;
use flow_core::channel::{Receiver, channel_for};
use flow_core::internal::{ProducerGuard, create_abort_error};
use flow_core::operator::fuse_upstream_buffer;
use flow_core::{Failure, Flow, Job, Never, ScopeHandle, Widen};
use futures_sink::Sink;
use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;

impl<F: Flow> CollectExt for F {}

/// Terminals, which run a flow, and conversions to channels, streams, sinks and iterators.
///
/// # Actions
///
/// Terminals that run an action for each value.
///
/// The action gets one value at a time, in order, and upstream waits for it. They return `()` if the flow cannot fail
/// and a `Result<(), E>` if it can, once nothing upstream is running any more. Dropping the future cancels the flow.
///
/// The `try_` forms take their error type from the flow, so `?` converts into it. On a flow that cannot fail, they take
/// it from the action.
///
/// # Collections
///
/// Terminals that put the values into collections, in order.
///
/// They return the collection as it is if the flow cannot fail, and in a `Result` if it can, once nothing upstream is
/// running any more. Dropping the future cancels the flow.
///
/// # Single results
///
/// Terminals that return one result.
///
/// They return it as it is if the flow cannot fail, and in a `Result` if it can. One that knows its result early stops
/// upstream, and so sees no later error. All wait for upstream's cleanup. Dropping the future cancels the flow.
pub trait CollectExt: Flow + Sized {
    /// Runs an async `action` for each value.
    ///
    /// [Actions](crate::CollectExt#actions) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let mut shown = Vec::new();
    /// from_iter(1..=3)
    ///     .collect(async |n| {
    ///         yield_now().await;
    ///         shown.push(n);
    ///     })
    ///     .await;
    /// assert_eq!(shown, [1, 2, 3]);
    /// # });
    /// ```
    #[doc(alias("subscribe", "concatMapCompletable"))]
    fn collect<T, F, CallFuture>(
        self,
        action: F,
    ) -> Terminal<impl Flow<Item = Never, Error = Self::Error>, Drain, Self::Error>
    where
        Self: Flow<Item = T>,
        F: AsyncFnMut1<T, (), CallFuture = CallFuture>,
    {
        SequentialAdaptor::new(self, create_collect_handler(action)).drain()
    }

    /// Runs an async `action` for each value. Its first error stops upstream, and is the result.
    ///
    /// [Actions](crate::CollectExt#actions) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// async fn save(n: u32) -> Result<(), &'static str> {
    ///     if n < 3 { Ok(()) } else { Err("disk full") }
    /// }
    /// assert_eq!(from_iter(1..).try_collect(save).await, Err("disk full"));
    /// # });
    /// ```
    fn try_collect<T, E: Failure, F, CallFuture>(
        self,
        action: F,
    ) -> Terminal<impl Flow<Item = Never, Error = E>, Drain, E>
    where
        Self: Flow<Item = T, Error: Widen<E>>,
        F: AsyncFnMut1<T, Result<(), E>, CallFuture = CallFuture>,
    {
        SequentialAdaptor::new(self, create_try_collect_handler(action)).drain()
    }

    /// Runs a synchronous `action` for each value.
    ///
    /// [Actions](crate::CollectExt#actions) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let mut text = String::new();
    /// flow_of(["a", "b"]).for_each(|word| text += word).await;
    /// assert_eq!(text, "ab");
    /// # });
    /// ```
    #[doc(alias = "forEach")]
    fn for_each<F>(self, action: F) -> Terminal<Map<Self, F>, Drain, Self::Error>
    where
        F: FnMut(Self::Item), // For an async closure, use `collect`.
    {
        self.map(action).drain()
    }

    /// Runs a synchronous `action` for each value. Its first error stops upstream, and is the result.
    ///
    /// [Actions](crate::CollectExt#actions) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::fmt::Write;
    /// # run_blocking(async {
    /// let mut text = String::new();
    /// assert!(from_iter(1..=3).try_for_each(|n| write!(text, "{n};")).await.is_ok());
    /// assert_eq!(text, "1;2;3;");
    /// # });
    /// ```
    fn try_for_each<E: Failure, F>(self, action: F) -> Terminal<TryMap<Self, F, E>, Drain, E>
    where
        Self::Error: Widen<E>,
        F: FnMut(Self::Item) -> Result<(), E>,
    {
        self.try_map(action).drain()
    }

    /// Runs the flow for its effects, and drops its values.
    ///
    /// [Actions](crate::CollectExt#actions) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let mut sum = 0;
    /// from_iter(1..=3).on_each(|n| sum += n).drain().await;
    /// assert_eq!(sum, 6);
    /// # });
    /// ```
    fn drain(self) -> Terminal<Self, Drain, Self::Error> {
        Terminal::new(self, Drain)
    }

    /// Runs the flow for its effects in a new job of `scope`.
    ///
    /// An error of the flow is the job's failure, and cancelling the job cancels the flow.
    ///
    /// [Actions](crate::CollectExt#actions) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// let (log, logged) = std::sync::mpsc::channel();
    /// let scope = Scope::new(dispatchers::default());
    /// let job = from_iter(1..=3).on_each(move |n| log.send(*n).unwrap()).launch_in(&scope);
    /// run_blocking(job.join());
    /// assert_eq!(Vec::from_iter(logged), [1, 2, 3]);
    /// ```
    #[doc(alias = "launchIn")]
    #[track_caller]
    fn launch_in(self, scope: &ScopeHandle) -> Job
    where
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
    {
        scope.launch(self.drain())
    }

    /// All the values.
    ///
    /// [Collections](crate::CollectExt#collections) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert_eq!(run_blocking(from_iter(1..=3).to_vec()), [1, 2, 3]);
    /// ```
    #[doc(alias = "toList")]
    fn to_vec(self) -> Terminal<Self, Collect<Vec<Self::Item>>, Self::Error> {
        self.to_collection()
    }

    /// All the values, in a new collection of any kind. A map takes pairs.
    ///
    /// [Collections](crate::CollectExt#collections) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::collections::BTreeMap;
    /// let lengths = flow_of(["a", "bb"]).map(|word| (word, word.len())).to_collection::<BTreeMap<_, _>>();
    /// assert_eq!(run_blocking(lengths), BTreeMap::from([("a", 1), ("bb", 2)]));
    /// ```
    #[doc(alias("toSet", "toMap", "associate", "associateBy", "associateWith"))]
    fn to_collection<C: Default + Extend<Self::Item>>(self) -> Terminal<Self, Collect<C>, Self::Error> {
        Terminal::new(self, Collect(C::default()))
    }

    /// Adds the values to `collection`, which keeps those that came before an error or a cancellation.
    ///
    /// [Collections](crate::CollectExt#collections) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// let mut rows = vec![0];
    /// assert_eq!(run_blocking(flow_of([1]).concat(failing("offline")).extend_into(&mut rows)), Err("offline"));
    /// assert_eq!(rows, [0, 1]);
    /// ```
    #[doc(alias("toCollection", "associateTo", "associateByTo", "associateWithTo", "collectInto"))]
    fn extend_into<C: Extend<Self::Item>>(self, collection: &mut C) -> Terminal<Self, Append<&mut C>, Self::Error> {
        Terminal::new(self, Append(collection))
    }

    /// All the values, grouped by `key`.
    ///
    /// [Collections](crate::CollectExt#collections) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// let by_length = run_blocking(flow_of(["a", "bb", "c"]).to_groups(|word| word.len()));
    /// assert_eq!((&by_length[&1], &by_length[&2]), (&vec!["a", "c"], &vec!["bb"]));
    /// ```
    #[doc(alias("groupBy", "groupByTo", "toMultimap"))]
    fn to_groups<K, F>(self, key: F) -> Terminal<Self, Groups<K, Self::Item, F>, Self::Error>
    where
        K: Eq + Hash,
        F: FnMut(&Self::Item) -> K,
    {
        Terminal::new(self, Groups { groups: HashMap::new(), key })
    }

    /// The first value, if there is one. Stops upstream there.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert_eq!(run_blocking(from_iter(7..).first()), Some(7));
    /// ```
    #[doc(alias("firstOrNull", "firstElement", "firstOrError"))]
    fn first(self) -> Terminal<Self, First<Self::Item>, Self::Error> {
        Terminal::new(self, First(None))
    }

    /// The first value that meets `predicate`, if there is one. Stops upstream there.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert_eq!(run_blocking(from_iter(1..).find(|n| n % 7 == 0)), Some(7));
    /// ```
    fn find<F>(self, predicate: F) -> Terminal<Filter<Self, F>, First<Self::Item>, Self::Error>
    where
        F: FnMut(&Self::Item) -> bool,
    {
        self.filter(predicate).first()
    }

    /// The last value, if there is one.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert_eq!(run_blocking(from_iter(1..=3).last()), Some(3));
    /// ```
    #[doc(alias("lastOrNull", "lastElement", "lastOrError"))]
    fn last(self) -> Terminal<Self, Fold<Option<Self::Item>, LastFn>, Self::Error> {
        Terminal::new(self, Fold { total: Some(None), accumulate: LastFn })
    }

    /// The only value, or a [`NotSingle`] error. Stops upstream at a second value.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::{NotSingle, prelude::*};
    /// assert_eq!(run_blocking(flow_of([7]).single()), Ok(7));
    /// assert_eq!(run_blocking(from_iter(1..).single()), Err(NotSingle::Several));
    /// ```
    #[doc(alias("singleOrNull", "singleElement", "singleOrError"))]
    fn single(self) -> Terminal<Self, Single<Self::Item>, Self::Error> {
        Terminal::new(self, Single(Err(NotSingle::Empty)))
    }

    /// Accumulates the values, from `initial`.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert_eq!(run_blocking(from_iter(1..=4).fold(0, |sum, n| sum + n)), 10);
    /// ```
    #[doc(alias = "reduceWith")]
    fn fold<A, F: FnMut(A, Self::Item) -> A>(
        self,
        initial: A,
        accumulate: F,
    ) -> Terminal<Self, Fold<A, F>, Self::Error> {
        Terminal::new(self, Fold { total: Some(initial), accumulate })
    }

    /// Accumulates the values, from `initial`. The first error of `accumulate` stops upstream, and is the result.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// let sum = from_iter(1..).try_fold(0_u8, |sum, n| sum.checked_add(n).ok_or("overflow"));
    /// assert_eq!(run_blocking(sum), Err("overflow"));
    /// ```
    fn try_fold<A, E: Failure, F>(self, initial: A, accumulate: F) -> Terminal<Self, TryFold<A, E, F>, Self::Error>
    where
        Self::Error: Widen<E>,
        F: FnMut(A, Self::Item) -> Result<A, E>,
    {
        Terminal::new(self, TryFold { total: Some(Ok(initial)), accumulate })
    }

    /// Accumulates the values, from the first. `None` if there are none.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert_eq!(run_blocking(flow_of([2, 5, 3]).reduce(i32::max)), Some(5));
    /// ```
    fn reduce<F>(self, accumulate: F) -> Terminal<Self, Fold<Option<Self::Item>, ReduceFn<F>>, Self::Error>
    where
        F: FnMut(Self::Item, Self::Item) -> Self::Item,
    {
        Terminal::new(self, Fold { total: Some(None), accumulate: ReduceFn(accumulate) })
    }

    /// The number of values.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert_eq!(run_blocking(flow_of(["a", "b"]).count()), 2);
    /// ```
    fn count(self) -> Terminal<Self, Fold<usize, CountFn>, Self::Error> {
        Terminal::new(self, Fold { total: Some(0), accumulate: CountFn })
    }

    /// Whether some value meets `predicate`. Stops upstream at the first that does.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert!(run_blocking(from_iter(1..).any(|n| n > 2)));
    /// ```
    #[doc(alias = "contains")]
    fn any<F: FnMut(Self::Item) -> bool>(self, predicate: F) -> Terminal<Self, AnyAll<F>, Self::Error> {
        Terminal::new(self, AnyAll { predicate, short_circuit_value: true, output: false })
    }

    /// Whether every value meets `predicate`. Stops upstream at the first that does not.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert!(!run_blocking(from_iter(1..).all(|n| n < 3)));
    /// ```
    fn all<F: FnMut(Self::Item) -> bool>(self, predicate: F) -> Terminal<Self, AnyAll<F>, Self::Error> {
        Terminal::new(self, AnyAll { predicate, short_circuit_value: false, output: true })
    }

    /// Whether no value meets `predicate`. Stops upstream at the first that does.
    ///
    /// [Single results](crate::CollectExt#single-results) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// assert!(run_blocking(from_iter(1..=3).none(|n| n > 3)));
    /// ```
    #[doc(alias = "isEmpty")]
    fn none<F: FnMut(Self::Item) -> bool>(self, predicate: F) -> Terminal<Self, AnyAll<F>, Self::Error> {
        Terminal::new(self, AnyAll { predicate, short_circuit_value: true, output: true })
    }

    /// Collects the flow in a job of `scope`, from now on, and returns the channel that its values go to.
    ///
    /// - **Order and buffering.** Values keep their order, and the job runs up to 64 ahead of the receivers.
    /// - **Errors.** The flow's error goes to the receivers after its last value, and does not fail `scope`.
    ///   A panic does, and so does the failure of a job that the flow has launched.
    /// - **Cancellation.** Cancelling the channel, as dropping its last receiver does, cancels the job. Receivers see
    ///   the end only once the job has ended. If it did not complete, for any reason, they get the values that the
    ///   channel holds, and then their jobs fail with an [abort](crate::ErrorExt::catch_abort).
    /// - **Fusion.** A `buffer`, `conflate`, `flow_on` or `channel_flow` right before it sets up this channel and
    ///   this job, and adds no others.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let scope = Scope::new(dispatchers::default());
    /// let words = flow_of(["to", "be"]).produce_in(&scope);
    /// run_blocking(async {
    ///     assert_eq!([words.recv().await, words.recv().await, words.recv().await], [Some("to"), Some("be"), None]);
    /// });
    /// ```
    #[doc(alias = "produceIn")]
    #[track_caller]
    fn produce_in(mut self, scope: &ScopeHandle) -> Receiver<Self::Item, Self::Error>
    where
        Self: Flow<Item: Send + 'static, Error: Send + 'static> + Send + 'static,
    {
        let (context, queue) = fuse_upstream_buffer(&mut self);
        FusedBufferKind::complete(&mut self, queue.name);
        let (sender, receiver) = channel_for(queue);
        let (result_guard, completion_guard) = (ProducerGuard::new(&sender), ProducerGuard::new(&sender));
        let producer_future = ProducerFuture::into_channel(self, sender.with_own_cause(), 0);
        let job = scope
            .with(context)
            .launch(async move { producer_future.await.unwrap_or_else(|error| result_guard.fail(error)) });
        let [producer, completed_job] = [job.clone(), job.clone()];
        completion_guard.on_cancel(move || producer.cancel());
        job.on_completion(move |error| {
            if error.is_some() {
                completion_guard.abort(create_abort_error("`produce_in`", &completed_job));
            }
        });
        receiver
    }

    /// A `Stream` of this flow's values: bare ones if it cannot fail, or else `Result`s, with the error last.
    ///
    /// It has a [`next`](IntoStream::next) method of its own, for a `while let` loop, and needs no pinning.
    ///
    /// - **Order and buffering.** Values keep their order. The flow runs only while the stream is polled, so between
    ///   two calls of `next` even a `buffer` or a `merge` in it makes no progress. Put a
    ///   [`flow_on`](crate::ContextExt::flow_on) before this to keep it running.
    /// - **Errors.** The error and the end come once the flow has cleaned up. After them it returns `None`
    ///   indefinitely.
    /// - **Cancellation.** Dropping a `next` loses no value. Dropping the stream cancels the flow, and leaves its
    ///   cleanup to the code that dropped it.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use futures::StreamExt;
    ///
    /// run_blocking(async {
    ///     assert_eq!(flow_of([1, 2]).into_stream().collect::<Vec<_>>().await, [1, 2]);
    ///
    ///     let mut rows = flow_of([1]).concat(failing("offline")).into_stream();
    ///     assert_eq!([rows.next().await, rows.next().await, rows.next().await], [Some(Ok(1)), Some(Err("offline")), None]);
    /// });
    /// ```
    #[doc(alias("asPublisher", "to_stream"))]
    fn into_stream(self) -> IntoStream<Self, Self::Error> {
        IntoStream::new(self)
    }

    /// An `Iterator` that blocks its thread until the next value. It is for code that is not async.
    ///
    /// It returns the same items as [`into_stream`](Self::into_stream), and the flow likewise runs only during `next`.
    /// Dropping it cancels the flow, and blocks until that has cleaned up.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let squares = from_iter(1..).map(|n| n * n).flow_on(dispatchers::default());
    /// assert_eq!(Vec::from_iter(squares.into_blocking_iter().take(3)), [1, 4, 9]);
    /// ```
    #[doc(alias = "blockingIterable")]
    fn into_blocking_iter(self) -> BlockingIter<Self, Self::Error> {
        BlockingIter::new(self.into_stream())
    }

    /// Sends every value into `sink`, and closes it when the flow completes.
    ///
    /// - **Order and buffering.** Values keep their order, and upstream waits while the sink is full. The sink is
    ///   flushed whenever the flow waits, so values that arrive together are flushed together and none is delayed.
    /// - **Errors.** The sink's error stops the flow. The flow's error comes once the values before it are flushed, and
    ///   the sink is then not closed. Both have one type: convert the flow's with
    ///   [`err_into`](crate::ErrorExt::err_into).
    /// - **Cancellation.** Dropping the future cancels the flow, and drops the sink as it is.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use futures::{StreamExt, channel::mpsc};
    ///
    /// run_blocking(async {
    ///     let (sender, receiver) = mpsc::unbounded();
    ///     flow_of([1, 2]).forward(sender).await.unwrap();
    ///     assert_eq!(receiver.collect::<Vec<_>>().await, [1, 2]);
    /// });
    /// ```
    #[doc(alias("send_all", "into_sink"))]
    fn forward<E: Failure, S>(self, sink: S) -> Terminal<Forward<Self, S, Self::Item, E>, Drain, E>
    where
        Self::Error: Widen<E>,
        S: Sink<Self::Item, Error = E>,
    {
        Forward::new(self, sink).drain()
    }
}
