//! [`GroupExt`], and the operators behind its methods.

pub(crate) mod chunks;
pub(crate) mod group_by;
pub(crate) mod ranges;
pub(crate) mod sliding;
pub(crate) mod split;
pub(crate) mod window;

use crate::internal::sync_transform::{FlushOnComplete, SyncTransform};
use crate::internal::timed_buffer::TimedBuffer;
use crate::operators::group::chunks::{Chunk, TimedChunks};
use crate::operators::group::group_by::ByKey;
use crate::operators::group::sliding::{Pairs, Sliding};
use crate::operators::group::split::Split;
use crate::operators::group::window::{WindowSize, Windows};
use chunks::Chunked;
use flow_core::Flow;
use flow_core::adaptors::CloneError;
use std::hash::Hash;
use std::time::Duration;

impl<F: Flow> GroupExt for F {}

/// Operators that group values into chunks or subflows.
///
/// # Batching
///
/// Operators that batch values while they wait for a deadline, or for the downstream.
///
/// They keep the order, and no chunk is empty. The upstream runs concurrently with the downstream, in the collecting
/// task. Completion emits the buffered values immediately, and cancellation discards it. For chunks by count alone, see
/// [`chunked`](crate::GroupExt::chunked).
///
/// # Subflows
///
/// Operators that split a flow into flows. Each [`Subflow`](crate::Subflow) is emitted together with its first value,
/// keeps the order of its values, and can be collected once, in any task.
///
/// The upstream lives for as long as the flow of subflows or any open subflow does, and whichever of them is being
/// collected runs it. So after a `take` or `first`, the subflows that were emitted still get all their values. To tie
/// the upstream to a dispatcher, put `flow_on` before the split.
///
/// - **Order.** A subflow that waits for a value gets it before the upstream produces the next. So merging the subflows
///   restores the upstream's order, for as long as the collector keeps up.
/// - **Backpressure.** The upstream runs only while something waits for a value or a subflow, and is suspended while a
///   subflow that is being collected has 64 values queued. The exception is a subflow that waits for another of the
///   same split, through `zip`, `flat_map_ordered`, its own collector, or a task that reads both as streams: it queues
///   without limit. If they wait for each other through a channel or a lock, give them `.buffer(Capacity::Unlimited)`.
/// - **Memory.** A subflow that is not yet collected queues all its values. Dropping it discards them. A window also discards
///   those that are still to come.
/// - **Errors.** The upstream's error waits until the subflows that are being collected have taken their values. Then
///   all open subflows fail with a clone of it, and so does the flow of them. For an error that is not `Clone`,
///   put `map_err(SharedError::new)` first. A panic of the upstream unwinds in the collector that runs it, and the others get
///   their values and then an [abort](crate::ErrorExt::catch_abort).
/// - **Cancellation.** Cancelling a collector affects only what it collects. The last one drops the upstream.
pub trait GroupExt: Flow + Sized {
    /// Collects values into vectors of `size`. Completion emits a shorter last one, and an error discards it.
    ///
    /// [Mapping](crate::TransformExt#mapping) has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    /// If `size` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=5).chunked(2).to_vec().await, [vec![1, 2], vec![3, 4], vec![5]]);
    /// # });
    /// ```
    #[doc(alias("chunks", "bufferCount"))]
    #[track_caller]
    fn chunked(self, size: usize) -> Chunked<Self, Self::Item> {
        assert!(size > 0, "`size` is 0, but `chunked` needs a size of at least 1");
        Chunked(FlushOnComplete::new(self, Chunk::new(size)))
    }

    /// Emits each value after the first as a pair with the one before it. Stores a clone of the last value.
    ///
    /// [Stateful operators](crate::TransformExt#stateful-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([1, 4, 9]).pairwise().to_vec().await, [(1, 4), (4, 9)]);
    /// # });
    /// ```
    #[doc(alias("zipWithNext", "tuple_windows"))]
    fn pairwise(self) -> SyncTransform<Self, Pairs<Self::Item>>
    where
        Self::Item: Clone,
    {
        SyncTransform::new(self, Pairs(None))
    }

    /// Emits windows of `size` values, which start at every `step`th value. Stores at most `size` values.
    ///
    /// Only full windows are emitted. A value is cloned for each window that it is in but the last.
    ///
    /// [Stateful operators](crate::TransformExt#stateful-operators) has the rules for order, buffering, errors and
    /// cancellation.
    ///
    /// # Panics
    ///
    /// If `size` or `step` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(from_iter(1..=4).sliding(3, 1).to_vec().await, [[1, 2, 3], [2, 3, 4]]);
    /// assert_eq!(from_iter(1..=7).sliding(2, 3).to_vec().await, [[1, 2], [4, 5]]);
    /// # });
    /// ```
    #[doc(alias("windowed", "windows"))]
    #[track_caller]
    fn sliding(self, size: usize, step: usize) -> SyncTransform<Self, Sliding<Self::Item>>
    where
        Self::Item: Clone,
    {
        assert!(size > 0 && step > 0, "`sliding`: `size` is {size} and `step` is {step}: pass at least 1 for each");
        SyncTransform::new(self, Sliding { window: Vec::new(), size, step, to_skip: 0 })
    }

    /// Emits the values of each `period` as a chunk. Periods count from the start of the collection.
    ///
    /// It holds the values of one period: while a chunk waits for a pending downstream, the upstream is suspended. An
    /// error discards the chunk whose period has not ended. A period without values costs no wake-up.
    ///
    /// [Batching](crate::GroupExt#batching) has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `period` is zero.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let clicks = interval(Duration::from_millis(40)).take(6);
    /// let chunks = clicks.chunked_by_time(Duration::from_millis(130));
    /// assert_eq!(chunks.to_vec().await, [[0, 1, 2], [3, 4, 5]]);
    /// # });
    /// ```
    #[doc(alias("bufferTime", "bufferTimeout"))]
    #[track_caller]
    fn chunked_by_time(self, period: Duration) -> TimedBuffer<Self, TimedChunks<Self::Item>, Self::Error> {
        self.chunked_by_size_or_time(usize::MAX, period)
    }

    /// [`chunked_by_time`](Self::chunked_by_time), but a chunk is emitted as soon as it has `size` values. So at most
    /// that many are held, and none for longer than `period` unless the downstream is pending.
    ///
    /// [Batching](crate::GroupExt#batching) has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `size` or `period` is zero.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let lines = from_iter(1..=3).concat(never());
    /// let batches = lines.chunked_by_size_or_time(2, Duration::from_secs(1));
    /// assert_eq!(batches.take(2).to_vec().await, [vec![1, 2], vec![3]]);
    /// # });
    /// ```
    #[doc(alias = "groupedWithin")]
    #[track_caller]
    fn chunked_by_size_or_time(
        self,
        size: usize,
        period: Duration,
    ) -> TimedBuffer<Self, TimedChunks<Self::Item>, Self::Error> {
        TimedBuffer::new(self, TimedChunks::new(size, period, true))
    }

    /// Emits a chunk when it has `size` values, or `timeout` after its first value.
    ///
    /// It holds at most `size` values: while a chunk waits for a pending downstream, the upstream is suspended. An error
    /// discards the chunk whose timeout has not passed.
    ///
    /// [Batching](crate::GroupExt#batching) has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `size` or `timeout` is zero.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// # use std::time::Duration;
    /// let batches = marbles::<char>("---ab-----cde-|").chunked_with_timeout(3, Duration::from_millis(4));
    /// run_test(batches.map(String::from_iter).assert_marbles("-------[ab]----[cde]-|"));
    /// ```
    #[doc(alias = "chunks_timeout")]
    #[track_caller]
    fn chunked_with_timeout(
        self,
        size: usize,
        timeout: Duration,
    ) -> TimedBuffer<Self, TimedChunks<Self::Item>, Self::Error> {
        TimedBuffer::new(self, TimedChunks::new(size, timeout, false))
    }

    /// Emits whatever is ready as a chunk, as soon as the upstream has to wait and the downstream is ready.
    ///
    /// It holds at most `size` values, and then suspends the upstream. An error comes after them. A chunk also ends
    /// where the task yields to others, so its size is unspecified.
    ///
    /// [Batching](crate::GroupExt#batching) has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let rows = interval(Duration::from_millis(10)).take(5);
    /// let saved = rows.chunked_ready(100).on_each_async(async |_| delay(Duration::from_millis(35)).await);
    /// assert_eq!(saved.to_vec().await, [vec![0], vec![1, 2, 3], vec![4]]);
    /// # });
    /// ```
    #[doc(alias = "ready_chunks")]
    #[track_caller]
    fn chunked_ready(self, size: usize) -> TimedBuffer<Self, Chunk<Self::Item>, Self::Error> {
        assert!(size > 0, "`size` is 0, but a chunk needs a size of at least 1");
        TimedBuffer::new(self, Chunk::new(size))
    }

    /// Emits each key when it first appears, with a flow of the values that have it.
    ///
    /// A group ends when the upstream does, so collect them all concurrently. Dropping a group, as `take` or a timeout on
    /// it does, forgets its key: the next value with that key opens a new group. So `group.timeout_or(idle, empty())`
    /// evicts idle keys. To ignore a key after its first group, add `distinct_by` on the key.
    ///
    /// See [`GroupExt`] for backpressure, memory and errors, and [`to_groups`](crate::CollectExt::to_groups) for a map
    /// of vectors.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let by_initial = flow_of(["ant", "bee", "asp"]).group_by(|word| word.chars().next());
    /// let counts = by_initial.map_concurrent(usize::MAX, async |(initial, words)| (initial, words.count().await));
    /// assert_eq!(counts.to_vec().await, [(Some('a'), 2), (Some('b'), 1)]);
    /// # });
    /// ```
    #[doc(alias("groupBy", "GroupedFlowable", "GroupedObservable"))]
    fn group_by<K, F>(self, key: F) -> Split<Self, ByKey<K, Self::Item, F>, K, Self::Item, Self::Error>
    where
        Self::Error: CloneError,
        K: Clone + Eq + Hash,
        F: FnMut(&Self::Item) -> K,
    {
        Split::new(self, ByKey::new(key))
    }

    /// Splits the flow into flows of `size` values, the last of which may be shorter. Unlike a chunk, a window passes
    /// its values on as they come.
    ///
    /// See [`GroupExt`] for backpressure, memory and errors.
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let sums = from_iter(1..=5).window(2).map_async(async |window| window.fold(0, |sum, n| sum + n).await);
    /// assert_eq!(sums.to_vec().await, [3, 7, 5]);
    /// # });
    /// ```
    #[track_caller]
    fn window<T, E: CloneError>(self, size: usize) -> Split<Self, Windows<WindowSize>, (), T, E>
    where
        Self: Flow<Item = T, Error = E>,
    {
        assert!(size > 0, "`size` is 0, but `window` needs a size of at least 1");
        Split::new(self, Windows { queue_index: None, boundary: WindowSize { size, item_count: 0 } })
    }

    /// Like [`window`](Self::window), but a window ends after each value that meets `is_last`.
    ///
    /// [Subflows](crate::GroupExt#subflows) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let lines = from_iter("ab\nc".chars()).window_until(|letter| *letter == '\n');
    /// assert_eq!(lines.map_async(async |line| line.to_collection::<String>().await).to_vec().await, ["ab\n", "c"]);
    /// # });
    /// ```
    #[doc(alias("windowUntil", "split_inclusive"))]
    fn window_until<T, E: CloneError, F>(self, is_last: F) -> Split<Self, Windows<F>, (), T, E>
    where
        Self: Flow<Item = T, Error = E>,
        F: FnMut(&T) -> bool,
    {
        Split::new(self, Windows { queue_index: None, boundary: is_last })
    }
}
