//! [`RangeExt`].

use super::Layout;
use super::chunks::{LastValue, RangeChunks, collect_chunks};
use super::delimiters::{
    ByCount, BySignal, ByTime, Marked, SpanMarks, add_marks, create_span_marks, delimit_by_count, delimit_by_signal,
    delimit_by_time,
};
use super::windows::{RangeWindows, split_windows};
use crate::internal::sync_transform::SyncTransform;
use flow_core::adaptors::CloneError;
use flow_core::{Flow, Unify};
use std::time::Duration;

impl<F: Flow> RangeExt for F {}

/// Operators that divide a flow into ranges, which a signal, the clock or a count delimits.
///
/// A range is emitted as a *chunk*, which is a vector, when it closes. Or it is emitted as a *window*, which is a flow,
/// when it opens. Ranges may overlap or leave gaps: a value goes to each range that is open, and is discarded if none is.
///
/// - **Order.** Values keep their order. A signal is polled before the upstream, so a value that is ready together with
///   a signal comes after it.
/// - **Buffering.** A chunk holds its values until it closes. While the downstream is pending, the upstream and the
///   signal are suspended. Windows follow the rules for [subflows](crate::GroupExt#subflows).
/// - **Completion.** The flow completes when the upstream or the signal does, or once the openings have completed and
///   their last range has closed. The open chunks are then emitted, oldest first, and the open windows complete.
/// - **Errors.** An error of any input discards the open chunks, and fails the open windows.
/// - **Cancellation** stops all inputs, and discards the open chunks.
pub trait RangeExt: Flow + Sized {
    /// Emits the values since the last signal as a chunk, each time that `signal` emits. A chunk may be empty.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// let chunks = marbles::<char>("ab-c---d|").chunked_by_signal(marbles::<char>("--x-x-x"));
    /// run_test(chunks.map(String::from_iter).assert_marbles("--[ab]-c-[]-(d|)"));
    /// ```
    #[doc(alias("bufferBoundary", "bufferWhen"))]
    fn chunked_by_signal<T, E, Signal: Flow>(
        self,
        signal: Signal,
    ) -> RangeChunks<BySignal<Self, Signal, T, <E as Unify<Signal::Error>>::Out>, T>
    where
        Self: Flow<Item = T, Error = E>,
        E: Unify<Signal::Error>,
    {
        collect_chunks(delimit_by_signal(self, signal), Layout::ADJACENT)
    }

    /// Opens a chunk for each value of `openings`, and emits it when the flow that `create_closing` returns for that
    /// value emits or completes. A chunk may be empty.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// # use std::time::Duration;
    /// # let ms = Duration::from_millis;
    /// let chunks = marbles::<char>("-ab-cd--e|").chunked_between(marbles::<char>("x--x"), |_| timer(ms(3)));
    /// run_test(chunks.map(String::from_iter).assert_marbles("---[ab]--[cd]--|"));
    /// ```
    #[doc(alias("bufferToggle"))]
    fn chunked_between<T: Clone, E, Openings, Closing, F, MarkError, Out>(
        self,
        openings: Openings,
        create_closing: F,
    ) -> RangeChunks<Marked<Self, SpanMarks<Openings, F, Closing, Closing::Error, MarkError>, T, Out>, T>
    where
        Self: Flow<Item = T, Error = E>,
        Openings: Flow<Error: Unify<Closing::Error, Out = MarkError>>,
        F: FnMut(Openings::Item) -> Closing,
        Closing: Flow,
        E: Unify<MarkError, Out = Out>,
    {
        collect_chunks(add_marks(self, create_span_marks(openings, create_closing)), Layout::overlapping(false))
    }

    /// Opens a chunk at every `step`th value, and emits it when it has `size` values. Unlike
    /// [`sliding`](crate::GroupExt::sliding), it emits the shorter chunks at the end too.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `size` or `step` is 0.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// let chunks = from_iter(1..=4).chunked_with_step(3, 2);
    /// assert_eq!(run_test(chunks.to_vec()), [vec![1, 2, 3], vec![3, 4]]);
    /// ```
    #[doc(alias("bufferSkip"))]
    #[track_caller]
    fn chunked_with_step(self, size: usize, step: usize) -> RangeChunks<ByCount<Self>, Self::Item>
    where
        Self::Item: Clone,
    {
        collect_chunks(delimit_by_count(self, size, step), Layout::overlapping(false))
    }

    /// Opens a chunk at the start and then after each `step`, and emits it `span` later. A chunk may be empty.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `span` or `step` is zero.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// # use std::time::Duration;
    /// # let ms = Duration::from_millis;
    /// let chunks = marbles::<char>("-a-b-c-|").chunked_by_time_with_step(ms(4), ms(2));
    /// run_test(chunks.map(String::from_iter).assert_marbles("----[ab]-[bc](c[]|)"));
    /// ```
    #[doc(alias("bufferTimeSkip"))]
    #[track_caller]
    fn chunked_by_time_with_step(
        self,
        span: Duration,
        step: Duration,
    ) -> RangeChunks<ByTime<Self, Self::Item, Self::Error>, Self::Item>
    where
        Self::Item: Clone,
    {
        collect_chunks(delimit_by_time(self, span, step), Layout::overlapping(true))
    }

    /// Emits a window at the start, and replaces it with a new one each time that `signal` emits.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// let windows = marbles::<char>("ab-c---d|").window_by_signal(marbles::<char>("--x-x-x"));
    /// let texts = windows.map_concurrent(9, async |window| window.to_collection::<String>().await);
    /// run_test(texts.assert_marbles("--[ab]-c-[]-(d|)"));
    /// ```
    #[doc(alias("windowBoundary", "windowWhen"))]
    fn window_by_signal<T, E, Signal: Flow>(
        self,
        signal: Signal,
    ) -> RangeWindows<BySignal<Self, Signal, T, <E as Unify<Signal::Error>>::Out>, T, <E as Unify<Signal::Error>>::Out>
    where
        Self: Flow<Item = T, Error = E>,
        E: Unify<Signal::Error, Out: CloneError>,
    {
        split_windows(delimit_by_signal(self, signal), Layout::ADJACENT)
    }

    /// Emits a window for each value of `openings`. It ends when the flow that `create_closing` returns for that value
    /// emits or completes.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// # use std::time::Duration;
    /// # let ms = Duration::from_millis;
    /// let windows = marbles::<char>("-ab-cd--e|").window_between(marbles::<char>("x--x"), |_| timer(ms(3)));
    /// let texts = windows.map_concurrent(9, async |window| window.to_collection::<String>().await);
    /// run_test(texts.assert_marbles("---[ab]--[cd]--|"));
    /// ```
    #[doc(alias("windowToggle"))]
    fn window_between<T: Clone, E, Openings, Closing, F, MarkError, Out>(
        self,
        openings: Openings,
        create_closing: F,
    ) -> RangeWindows<Marked<Self, SpanMarks<Openings, F, Closing, Closing::Error, MarkError>, T, Out>, T, Out>
    where
        Self: Flow<Item = T, Error = E>,
        Openings: Flow<Error: Unify<Closing::Error, Out = MarkError>>,
        F: FnMut(Openings::Item) -> Closing,
        Closing: Flow,
        E: Unify<MarkError, Out = Out>,
        Out: CloneError,
    {
        split_windows(add_marks(self, create_span_marks(openings, create_closing)), Layout::overlapping(false))
    }

    /// Emits a window at every `step`th value, which ends when it has `size` values.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `size` or `step` is 0.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// let windows = marbles::<char>("abcd|").window_with_step(3, 2);
    /// let texts = windows.map_concurrent(9, async |window| window.to_collection::<String>().await);
    /// run_test(texts.assert_marbles("--[abc]-([cd]|)"));
    /// ```
    #[doc(alias("windowCount"))]
    #[track_caller]
    fn window_with_step<T: Clone, E: CloneError>(self, size: usize, step: usize) -> RangeWindows<ByCount<Self>, T, E>
    where
        Self: Flow<Item = T, Error = E>,
    {
        split_windows(delimit_by_count(self, size, step), Layout::overlapping(false))
    }

    /// Emits a window at the start, and replaces it with a new one after each `period`.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `period` is zero.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// # use std::time::Duration;
    /// # let ms = Duration::from_millis;
    /// let windows = marbles::<char>("ab-----c|").window_by_time(ms(3));
    /// let texts = windows.map_concurrent(9, async |window| window.to_collection::<String>().await);
    /// run_test(texts.assert_marbles("---[ab]--[]-(c|)"));
    /// ```
    #[doc(alias("windowTime"))]
    #[track_caller]
    fn window_by_time<T, E: CloneError>(self, period: Duration) -> RangeWindows<ByTime<Self, T, E>, T, E>
    where
        Self: Flow<Item = T, Error = E>,
    {
        split_windows(delimit_by_time(self, period, period), Layout::ADJACENT)
    }

    /// Emits a window at the start and then after each `step`, which ends `span` later.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `span` or `step` is zero.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// # use std::time::Duration;
    /// # let ms = Duration::from_millis;
    /// let windows = marbles::<char>("-a-b-c-|").window_by_time_with_step(ms(4), ms(2));
    /// let texts = windows.map_concurrent(9, async |window| window.to_collection::<String>().await);
    /// run_test(texts.assert_marbles("----[ab]-[bc](c[]|)"));
    /// ```
    #[track_caller]
    fn window_by_time_with_step<T: Clone, E: CloneError>(
        self,
        span: Duration,
        step: Duration,
    ) -> RangeWindows<ByTime<Self, T, E>, T, E>
    where
        Self: Flow<Item = T, Error = E>,
    {
        split_windows(delimit_by_time(self, span, step), Layout::overlapping(true))
    }

    /// Emits the newest value each time that `signal` emits, if there was one since the last signal. Completion discards
    /// a value that no signal has followed.
    ///
    /// [`RangeExt`] has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::{prelude::*, test::{TestExt, marbles, run_test}};
    /// let samples = marbles::<char>("ab-c---d|").sample_by_signal(marbles::<char>("--x-x-x"));
    /// run_test(samples.assert_marbles("--b-c---|"));
    /// ```
    #[doc(alias("sampleWith"))]
    fn sample_by_signal<T, E, Signal: Flow>(
        self,
        signal: Signal,
    ) -> SyncTransform<BySignal<Self, Signal, T, <E as Unify<Signal::Error>>::Out>, LastValue<T>>
    where
        Self: Flow<Item = T, Error = E>,
        E: Unify<Signal::Error>,
    {
        SyncTransform::new(delimit_by_signal(self, signal), LastValue(None))
    }
}
