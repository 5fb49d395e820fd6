//! `timer`, `interval` and `interval_after`.

use crate::internal::timer::compute_next_tick;
use crate::sources::basic::{defer, from_future};
use flow_core::time::ClockRef;
use flow_core::{Flow, Never, delay, flow};
use std::fmt::Debug;
use std::time::Duration;

/// A flow that emits once, `wait` after its collection has begun, and completes.
///
/// ```
/// # use flowline::prelude::*;
/// # use std::time::Duration;
/// # flowline::test::run_test(async {
/// assert_eq!(timer(Duration::from_secs(3)).map(|()| "tea").to_vec().await, ["tea"]);
/// assert_eq!(flowline::test::now(), Duration::from_secs(3));
/// # });
/// ```
pub fn timer(wait: Duration) -> impl Flow<Item = (), Error = Never> + Clone + Debug + Send + Sync {
    defer(move || from_future(delay(wait)))
}

/// A flow that counts from 0, with one value at the end of each `period`, indefinitely.
///
/// It does not drift. Ticks that pass while the downstream is pending become one, which is emitted as soon as that is
/// ready, so there is no backlog and no burst. The count has no gaps.
///
/// # Panics
///
/// If `period` is zero.
///
/// ```
/// # use flowline::prelude::*;
/// # use std::time::Duration;
/// # flowline::test::run_test(async {
/// assert_eq!(interval(Duration::from_secs(1)).take(3).to_vec().await, [0, 1, 2]);
/// assert_eq!(flowline::test::now(), Duration::from_secs(3));
/// # });
/// ```
#[doc(alias("ticker", "intervalRange"))]
#[track_caller]
pub fn interval(period: Duration) -> impl Flow<Item = u64, Error = Never> + Clone + Debug + Send + Sync {
    interval_after(period, period)
}

/// [`interval`] with its first value after `wait`, which may be zero.
///
/// # Panics
///
/// If `period` is zero.
///
/// ```
/// # use flowline::prelude::*;
/// # use std::time::Duration;
/// # flowline::test::run_test(async {
/// assert_eq!(interval_after(Duration::ZERO, Duration::from_secs(1)).take(3).to_vec().await, [0, 1, 2]);
/// assert_eq!(flowline::test::now(), Duration::from_secs(2));
/// # });
/// ```
#[track_caller]
pub fn interval_after(
    wait: Duration,
    period: Duration,
) -> impl Flow<Item = u64, Error = Never> + Clone + Debug + Send + Sync {
    assert!(!period.is_zero(), "`interval`: `period` is {period:?}: pass a period above zero, or use `from_iter`");
    flow(async move |mut out| {
        let clock = ClockRef::current();
        let mut tick = clock.now() + wait;
        for count in 0..=u64::MAX {
            clock.delay_until(tick).await;
            tick = compute_next_tick(tick, period, clock.now());
            out.emit(count).await;
        }
    })
}
