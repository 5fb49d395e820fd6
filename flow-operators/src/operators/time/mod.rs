//! [`TimeExt`], and the operators behind its methods.

pub(crate) mod debounce;
pub(crate) mod delay;
pub(crate) mod sample;
pub(crate) mod throttle;
pub(crate) mod timeout;
pub(crate) mod timestamp;

use crate::internal::item_handler::inner_flow::InnerFlowHandler;
use crate::internal::resume::ResumeAdaptor;
use crate::internal::sync_transform::SyncTransform;
use crate::internal::timed_buffer::TimedBuffer;
use crate::operators::errors::ErrorExt;
use crate::operators::time::debounce::{Debounce, FixedTimeout, TimeoutFn};
use crate::operators::time::delay::{DelayBuffer, Delayed};
use crate::operators::time::sample::Sample;
use crate::operators::time::throttle::{ThrottleFirst, ThrottleLatest};
use crate::operators::time::timeout::{ResumeOnTimeout, Timeout, TimeoutOr, TimeoutOrError};
use crate::operators::time::timestamp::Timestamps;
use debounce::DebouncePolicy;
use flow_core::{Failure, Flow, OrElapsed, Unify};
use sample::SamplePolicy;
use std::collections::VecDeque;
use std::time::Duration;

impl<F: Flow> TimeExt for F {}

/// Operators that depend on the clock.
///
/// # Debounce, sample and timeout
///
/// Operators that read the clock. The upstream runs concurrently with the downstream, in the collecting task.
///
/// They follow the collector's clock, so a test runs them in virtual time.
///
/// # Throttle, delay and timestamps
///
/// Operators that limit the rate of a flow, delay it or add timestamps.
///
/// They keep the order, and follow the collector's clock, so a test runs them in virtual time. Cancellation discards
/// what they have buffered.
pub trait TimeExt: Flow + Sized {
    /// Emits a value once `timeout` has passed without a newer one.
    ///
    /// Completion emits the waiting value immediately; an error or cancellation discards it. While the downstream is
    /// pending the upstream runs to its next value and is suspended there, and the wait starts when the downstream is
    /// ready.
    ///
    /// It never emits early. If over a hundred values arrive within a millisecond and `timeout` is 100 ms or more, it
    /// stops reading the system clock for each, and the wait can be 1% longer.
    ///
    /// [Debounce, sample and timeout](crate::TimeExt#debounce-sample-and-timeout) has the rules for order, buffering,
    /// errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let typed = flow(async |mut out| {
    ///     for (text, pause) in [("f", 90), ("fl", 400), ("flo", 90), ("flow", 0)] {
    ///         out.emit(text).await;
    ///         delay(Duration::from_millis(pause)).await;
    ///     }
    /// });
    /// assert_eq!(typed.debounce(Duration::from_millis(150)).to_vec().await, ["fl", "flow"]);
    /// # });
    /// ```
    #[doc(alias = "throttleWithTimeout")]
    fn debounce(self, timeout: Duration) -> Debounce<Self, FixedTimeout, Self::Item, Self::Error> {
        Debounce(TimedBuffer::new(self, DebouncePolicy::new(FixedTimeout(timeout))))
    }

    /// [`debounce`](Self::debounce) with a wait that depends on the value.
    ///
    /// A value with a wait of zero replaces the waiting one, and is emitted immediately.
    ///
    /// [Debounce, sample and timeout](crate::TimeExt#debounce-sample-and-timeout) has the rules for order, buffering,
    /// errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let wait = |text: &&str| Duration::from_millis(if text.ends_with('\n') { 0 } else { 150 });
    /// assert_eq!(flow_of(["l", "ls\n", "c", "cd"]).debounce_by(wait).to_vec().await, ["ls\n", "cd"]);
    /// # });
    /// ```
    fn debounce_by<F>(self, timeout: F) -> Debounce<Self, TimeoutFn<F>, Self::Item, Self::Error>
    where
        F: FnMut(&Self::Item) -> Duration,
    {
        Debounce(TimedBuffer::new(self, DebouncePolicy::new(TimeoutFn(timeout))))
    }

    /// Emits the newest value at the end of each `period` in which there was one.
    ///
    /// The upstream is never suspended. A period that ends while the downstream is pending lasts until it is ready.
    /// Completion, an error and cancellation all discard a value whose period has not ended. A period without a value
    /// wakes nothing.
    ///
    /// [Debounce, sample and timeout](crate::TimeExt#debounce-sample-and-timeout) has the rules for order, buffering,
    /// errors and cancellation.
    ///
    /// # Panics
    ///
    /// If `period` is zero.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let readings = from_iter(1..=9).on_each_async(async |_| delay(Duration::from_millis(30)).await);
    /// assert_eq!(readings.sample(Duration::from_millis(100)).to_vec().await, [3, 6]);
    /// # });
    /// ```
    #[doc(alias = "throttleLast")]
    #[track_caller]
    fn sample(self, period: Duration) -> Sample<Self, Self::Item, Self::Error> {
        assert!(!period.is_zero(), "`sample`: `period` is {period:?}: pass a period above zero, or use `conflate`");
        Sample(TimedBuffer::new(self, SamplePolicy::new(period)))
    }

    /// Stops the upstream and fails once it has taken `limit` to produce a value or to complete.
    ///
    /// The error is [`Elapsed`](flow_core::Elapsed), converted with `From` if the flow has an error type already. It
    /// follows the upstream's cleanup. Time that the downstream takes does not count: meanwhile the upstream runs to
    /// its next value and is suspended there. For a limit on the whole collection, use `with_timeout`.
    ///
    /// [Debounce, sample and timeout](crate::TimeExt#debounce-sample-and-timeout) has the rules for order, buffering,
    /// errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let replies = flow_of([10, 80, 500, 10]).on_each_async(async |&took| delay(Duration::from_millis(took)).await);
    /// let in_time = replies.timeout(Duration::from_millis(100)).catch(|_: Elapsed| flow_of([0]));
    /// assert_eq!(in_time.to_vec().await, [10, 80, 0]);
    /// # });
    /// ```
    fn timeout(self, limit: Duration) -> Timeout<Self, Self::Item, Self::Error, <Self::Error as OrElapsed>::Out>
    where
        Self::Error: OrElapsed,
    {
        Timeout::new(self, limit)
    }

    /// Emits a value, and then skips all that arrive within `period` of it. Stores nothing, and errors pass through.
    ///
    /// The upstream waits for the downstream. To select values by when they were ready, put this before a `buffer`.
    ///
    /// [Throttle, delay and timestamps](crate::TimeExt#throttle-delay-and-timestamps) has the rules for order,
    /// buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let taps = interval(Duration::from_millis(40)).take(7);
    /// assert_eq!(taps.throttle_first(Duration::from_millis(100)).to_vec().await, [0, 3, 6]);
    /// # });
    /// ```
    #[doc(alias("throttleFirst", "throttleTime"))]
    fn throttle_first(self, period: Duration) -> SyncTransform<Self, ThrottleFirst> {
        SyncTransform::new(self, ThrottleFirst { period, next_emit_time: None, clock: Timestamps(None) })
    }

    /// Emits a value immediately, and then the newest one whenever `period` has passed since the last emission.
    ///
    /// It holds one value, and never suspends the upstream. Completion emits that value immediately, so the last one is
    /// never lost. An error discards it, unless it only waits for a pending downstream.
    ///
    /// [Throttle, delay and timestamps](crate::TimeExt#throttle-delay-and-timestamps) has the rules for order,
    /// buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let progress = interval(Duration::from_millis(30)).take(9);
    /// assert_eq!(progress.throttle_latest(Duration::from_millis(100)).to_vec().await, [0, 3, 6, 8]);
    /// # });
    /// ```
    #[doc(alias = "throttleLatest")]
    fn throttle_latest(self, period: Duration) -> TimedBuffer<Self, ThrottleLatest<Self::Item>, Self::Error> {
        TimedBuffer::new(self, ThrottleLatest { newest: None, period, next_emit_time: None })
    }

    /// Delays the whole flow by `wait`: each value, and the completion or the error, comes that much later.
    ///
    /// The upstream keeps running, so this holds all that arrives within `wait`. While a value is overdue because the
    /// downstream is pending, the upstream is suspended.
    ///
    /// [Throttle, delay and timestamps](crate::TimeExt#throttle-delay-and-timestamps) has the rules for order,
    /// buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// assert_eq!(flow_of([1, 2, 3]).delayed(Duration::from_secs(1)).to_vec().await, [1, 2, 3]);
    /// assert_eq!(flowline::test::now(), Duration::from_secs(1)); // 3 with a `delay` for each value
    /// # });
    /// ```
    #[doc(alias = "delay")]
    fn delayed<T, E: Failure>(self, wait: Duration) -> Delayed<Self, T, E>
    where
        Self: Flow<Item = T, Error = E>,
    {
        TimedBuffer::new(self.materialize(), DelayBuffer { values: VecDeque::new(), wait }).dematerialize()
    }

    /// Like [`timeout`](crate::TimeExt::timeout), but continues with `fallback` instead of failing, once the upstream
    /// has cleaned up. The upstream's own errors pass through, and `fallback` has no time limit.
    ///
    /// [Throttle, delay and timestamps](crate::TimeExt#throttle-delay-and-timestamps) has the rules for order,
    /// buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let prices = flow_of(["live"]).concat(never());
    /// let shown = prices.timeout_or(Duration::from_secs(1), flow_of(["cached"]));
    /// assert_eq!(shown.to_vec().await, ["live", "cached"]);
    /// # });
    /// ```
    fn timeout_or<T, E, In>(self, limit: Duration, fallback: In) -> TimeoutOr<Self, In, T, E, In::Error>
    where
        Self: Flow<Item = T, Error = E>,
        E: Failure + Unify<In::Error>,
        In: Flow<Item = T>,
    {
        ResumeAdaptor::new(
            self.map_err(TimeoutOrError::Failed as fn(_) -> _).timeout(limit),
            ResumeOnTimeout,
            InnerFlowHandler::new(fallback),
        )
    }

    /// Pairs each value with the time at which it arrives. Stores nothing, and errors pass through.
    ///
    /// [Throttle, delay and timestamps](crate::TimeExt#throttle-delay-and-timestamps) has the rules for order,
    /// buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let beats = interval(Duration::from_secs(2)).with_timestamp();
    /// let gaps = beats.pairwise().map(|((before, _), (after, _))| after - before);
    /// assert_eq!(gaps.first().await, Some(Duration::from_secs(2)));
    /// # });
    /// ```
    #[doc(alias("timestamp", "timeInterval"))]
    fn with_timestamp(self) -> SyncTransform<Self, Timestamps> {
        SyncTransform::new(self, Timestamps(None))
    }
}
