//! [`ContextExt`], and the operators behind its methods.

pub(crate) mod buffer;
pub(crate) mod buffer_merging;
pub(crate) mod flow_on;
pub(crate) mod parallel;
#[cfg(feature = "tracing")]
pub(crate) mod traced;

use crate::internal::timed_buffer::TimedBuffer;
use crate::operators::context::buffer::Buffer;
use crate::operators::context::buffer_merging::MergingBuffer;
use crate::operators::context::flow_on::FlowOn;
use crate::operators::context::parallel::map::ParMap;
use crate::operators::context::parallel::{ParFlatMap, WorkerConfig};
#[cfg(feature = "tracing")]
use crate::operators::context::traced::Traced;
use crate::operators::flatten::flat_map_merge::FlatMapMerge;
use flow_core::{BufferOverflow, Capacity, Flow, JobContext, QueueSettings, Unify};
use std::collections::VecDeque;
use std::panic::Location;

impl<F: Flow> ContextExt for F {}

/// Operators that set where the upstream runs, how far it runs ahead, and how it is observed.
///
/// # Buffering
///
/// Operators that let the upstream run ahead of the downstream.
///
/// ## Fusion
///
/// These add no queue right after an operator that already ends in one: one of themselves, `flow_on`,
/// `channel_flow`, `merge`, `flat_map_merge` or a `*_latest`. They change that queue instead, also through
/// `impl Flow` and `BoxFlow`.
///
/// | Operator | Effect on the queue before it |
/// | --- | --- |
/// | `buffer` | Keeps the policy. A default capacity gives way to the other one; explicit ones add up |
/// | `conflate`, or `buffer_with` and a drop policy | Replaces both capacity and policy |
///
/// # Parallel operators
///
/// Operators that spread their work over a dispatcher's threads.
///
/// Only the closure and its results move, into child jobs of the collector. Upstream stays in the collecting task, so
/// it need not be `Send`, and needs a `flow_on` of its own if it blocks.
pub trait ContextExt: Flow + Sized {
    /// Lets the upstream run up to `capacity` values ahead while the downstream is pending, and then suspends it.
    ///
    /// `capacity` is a number, [`Capacity::Default`] (64) or [`Capacity::Unlimited`]. With 0 the upstream still
    /// prepares its next value, and waits to emit it.
    ///
    /// Order is kept, and an upstream error comes after the queued values. Cancellation discards them, and the two
    /// sides clean up concurrently. Both run in the collecting task: an upstream that blocks or computes needs
    /// `flow_on`. Adjacent queues [fuse](ContextExt#fusion).
    ///
    /// [Buffering](crate::ContextExt#buffering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// flow_of([1, 2, 3])
    ///     .on_each_async(async |_| delay(Duration::from_millis(100)).await)
    ///     .buffer(8)
    ///     .collect(async |_| delay(Duration::from_millis(300)).await)
    ///     .await;
    /// assert_eq!(flowline::test::now(), Duration::from_millis(1000)); // 1200 without the buffer
    /// # });
    /// ```
    #[doc(alias = "onBackpressureBuffer")]
    fn buffer(self, capacity: impl Into<Capacity>) -> Buffer<Self, Self::Item, Self::Error> {
        self.buffer_with(capacity, BufferOverflow::Suspend)
    }

    /// Like [`buffer`](Self::buffer), with a choice of what happens when the queue is full.
    ///
    /// With a drop policy the upstream is never suspended, and a capacity of 0 or [`Capacity::Default`] means 1. A
    /// value that arrives while the downstream is idle takes no slot and is never dropped. The queue accepts all input
    /// that is ready before it delivers, so it also sheds load for a downstream that never suspends.
    ///
    /// [Buffering](crate::ContextExt#buffering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=9).buffer_with(2, BufferOverflow::DropOldest).to_vec().await, [1, 8, 9]);
    /// assert_eq!(from_iter(1..=9).buffer_with(2, BufferOverflow::DropLatest).to_vec().await, [1, 2, 3]);
    /// # });
    /// ```
    #[doc(alias = "onBackpressureDrop")]
    fn buffer_with(
        mut self,
        capacity: impl Into<Capacity>,
        overflow: BufferOverflow,
    ) -> Buffer<Self, Self::Item, Self::Error> {
        let settings = QueueSettings::new(capacity.into(), overflow);
        let Some(boundary) = self.boundary() else { return Buffer::unfused(self, settings) };
        boundary.queue.fuse(settings);
        Buffer { fused: true, ..Buffer::unfused(self, QueueSettings::UNSET) }
    }

    /// Never suspends the upstream: a pending downstream gets only the newest value when it is ready again.
    ///
    /// The same as `buffer_with(0, BufferOverflow::DropOldest)`. The last value always arrives, also before an error.
    ///
    /// [Buffering](crate::ContextExt#buffering) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let shown = from_iter(1..=6)
    ///     .on_each_async(async |_| delay(Duration::from_millis(100)).await)
    ///     .conflate()
    ///     .on_each_async(async |_| delay(Duration::from_millis(270)).await);
    /// assert_eq!(shown.to_vec().await, [1, 3, 6]);
    /// # });
    /// ```
    #[doc(alias = "onBackpressureLatest")]
    fn conflate(self) -> Buffer<Self, Self::Item, Self::Error> {
        self.buffer_with(0, BufferOverflow::DropOldest)
    }

    /// Runs everything upstream in `context`, which is usually a dispatcher. Downstream stays where it is.
    ///
    /// - **Order and buffering.** Upstream runs in a child job, in parallel with downstream, and up to 64 values ahead
    ///   of it. Values keep their order.
    /// - **Errors.** The queued values are delivered first. Then comes upstream's error, or its panic resumes here.
    /// - **Cancellation.** Dropping the flow cancels the job immediately, and the code that dropped it waits for the
    ///   job to end. An error that upstream returns after that goes to the failure handler.
    /// - **Fusion.** Adjacent `flow_on`, `buffer` and `conflate` make one queue and one job, together with a
    ///   `channel_flow`, `merge` or `*_latest` right before them. The dispatcher nearest the source wins.
    ///
    /// There is no queue and no job if nothing sets a capacity and `context` names no dispatcher, or names the
    /// current one and that is serial.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::thread;
    ///
    /// let collector = thread::current().id();
    /// let elsewhere = from_iter(1..=3).map(move |n| (n, thread::current().id() != collector));
    /// let seen = run_blocking(elsewhere.flow_on(dispatchers::io()).to_vec());
    /// assert_eq!(seen, [(1, true), (2, true), (3, true)]);
    /// ```
    #[doc(alias = "flowOn", alias = "subscribeOn", alias = "observeOn")]
    #[track_caller]
    fn flow_on(self, context: impl Into<JobContext>) -> FlowOn<Self, Self::Item, Self::Error>
    where
        Self: Send + 'static,
        Self::Item: Send + 'static,
        Self::Error: Send + 'static,
    {
        FlowOn::new(self, context.into(), Location::caller())
    }

    /// Like `map`, but runs up to `parallelism` calls of `transform` concurrently in `context`, which is usually a
    /// dispatcher.
    ///
    /// - **Order and buffering.** Results keep the order of their values. At most `parallelism + 64` values and results
    ///   are buffered; then upstream is suspended. A result is delivered immediately, or within about a millisecond if
    ///   many values are waiting.
    /// - **Errors.** Upstream's error, or a panic in `transform`, comes after the results of all earlier values. For a
    ///   `transform` that can fail, follow with [`flatten_results`](crate::ErrorExt::flatten_results).
    /// - **Cancellation.** No further call starts, and the code that dropped the flow waits for those that are running.
    ///   A long one can check [`is_active`](flow_core::is_active).
    ///
    /// Moving a value to another thread costs more than a `transform` of under a microsecond: map chunks of those.
    ///
    /// [Parallel operators](crate::ContextExt#parallel-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `parallelism` is 0.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let factorials = from_iter(1..=5_u64).par_map(dispatchers::default(), 4, |n| (1..=n).product::<u64>());
    /// assert_eq!(run_blocking(factorials.to_vec()), [1, 2, 6, 24, 120]);
    /// ```
    #[doc(alias("parallel", "runOn", "ParallelFlowable", "par_bridge"))]
    #[track_caller]
    fn par_map<U, F>(
        self,
        context: impl Into<JobContext>,
        parallelism: usize,
        transform: F,
    ) -> ParMap<Self, F, Self::Item, U, Self::Error>
    where
        Self::Item: Send + 'static,
        U: Send + 'static,
        F: Fn(Self::Item) -> U + Send + Sync + 'static,
    {
        assert!(parallelism > 0, "`par_map`: `parallelism` is 0, so no value could be mapped: pass at least 1");
        ParMap::new(self, parallelism, WorkerConfig::new(context.into(), transform))
    }

    /// Like [`flat_map_merge`](crate::FlattenExt::flat_map_merge), but each call of `create_flow` and the flow that it
    /// returns run in a job of their own in `context`, which is usually a dispatcher.
    ///
    /// - **Order and buffering.** Values arrive as they come, and each inner flow keeps its order. Each of the
    ///   `concurrency` inner flows runs up to 64 values ahead of the merge's queue of 64, which a following `buffer` or
    ///   `conflate` changes.
    /// - **Errors.** An inner flow's error or panic comes after its own values. It stops the other inner flows, as
    ///   upstream's error does, and only those of their values that have reached the merge's queue still arrive.
    /// - **Cancellation.** Dropping the flow cancels all its jobs, and the code that dropped it waits for them.
    ///
    /// The collector starts each job, so for short inner flows a `concurrency` of several per thread keeps the threads
    /// busy. The dispatcher still limits how many run concurrently.
    ///
    /// [Parallel operators](crate::ContextExt#parallel-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `concurrency` is 0.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let divisors = flow_of([4, 9]).par_flat_map(dispatchers::default(), 8, |n| {
    ///     from_iter(2..=n).filter(move |divisor| n % divisor == 0)
    /// });
    /// let mut found = run_blocking(divisors.to_vec());
    /// found.sort();
    /// assert_eq!(found, [2, 3, 4, 9]);
    /// ```
    #[track_caller]
    fn par_flat_map<In, F>(
        self,
        context: impl Into<JobContext>,
        concurrency: usize,
        create_flow: F,
    ) -> ParFlatMap<Self, F, Self::Item, In, In::Item, In::Error, <Self::Error as Unify<In::Error>>::Out>
    where
        Self::Item: Send + 'static,
        Self::Error: Unify<In::Error>,
        In: Flow<Item: Send + 'static, Error: Send + 'static> + Send + 'static,
        F: Fn(Self::Item) -> In + Send + Sync + 'static,
    {
        FlatMapMerge::new(self, concurrency, WorkerConfig::new(context.into(), create_flow))
    }

    /// Names the queue that this flow ends in, so that metrics and traces report on it.
    ///
    /// It adds no stage: order, buffering, errors, cancellation and fusion stay as they are. The name follows the queue
    /// into the `buffer`, `flow_on`, `produce_in` or `share_in` that it fuses with, and the last name wins.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// let rows = from_iter(1..=3).flow_on(dispatchers::io()).named("rows").buffer(8);
    /// assert_eq!(run_blocking(rows.to_vec()), [1, 2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the flow does not end in a queue.
    #[must_use = "a flow does nothing until it is collected"]
    #[track_caller]
    fn named(mut self, name: &'static str) -> Self {
        let Some(boundary) = self.boundary() else {
            panic!("there is no queue here to call {name:?}: put `named` right after `buffer`, `conflate` or `flow_on`")
        };
        boundary.queue.name = Some(name);
        self
    }

    /// Logs this flow's start, each value and its termination as `tracing` events, with the field `flow` set to `name`.
    ///
    /// They have the target `flowline` and the level `DEBUG`, and are in the span of the collector. A cancelled flow
    /// logs that when it is dropped. Values, order and errors pass through, and nothing is buffered. Like `on_each`, it
    /// keeps the queues before and after it from fusing. It needs the feature `tracing`.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// // Logs `started`, `emitted value=1` and `cancelled`.
    /// assert_eq!(run_blocking(flow_of([1, 2]).traced("numbers").first()), Some(1));
    /// ```
    #[cfg(feature = "tracing")]
    #[doc(alias = "log")]
    fn traced(self, name: &'static str) -> Traced<Self>
    where
        Self::Item: std::fmt::Debug,
    {
        Traced::new(self, name)
    }

    /// A queue of `capacity` values that never suspends the upstream and drops nothing: when it is full, its newest
    /// value and the arriving one become `merge(newest, arriving)`.
    ///
    /// Otherwise it is like [`buffer_with`](crate::ContextExt::buffer_with) and a drop policy: 0 and the default mean
    /// 1, a value that arrives while the downstream is idle takes no slot and stays as it is, all ready input is
    /// accepted before any is delivered, and an error comes after the queued values. It does not fuse.
    ///
    /// [Batching](crate::GroupExt#batching) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # flowline::test::run_test(async {
    /// let scrolled = from_iter([1, 2, 3, 4]).buffer_merging(1, |pixels, more| pixels + more);
    /// assert_eq!(scrolled.to_vec().await, [1, 9]);
    /// # });
    /// ```
    #[doc(alias("onBackpressureReduce", "conflate_with"))]
    fn buffer_merging<F>(
        self,
        capacity: impl Into<Capacity>,
        merge: F,
    ) -> TimedBuffer<Self, MergingBuffer<Self::Item, F>, Self::Error>
    where
        F: FnMut(Self::Item, Self::Item) -> Self::Item,
    {
        let capacity = QueueSettings::new(capacity.into(), BufferOverflow::DropOldest).slots();
        TimedBuffer::new(self, MergingBuffer { values: VecDeque::new(), capacity, merge })
    }
}
