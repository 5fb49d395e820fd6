//! Retry delays that grow with each failure.

use crate::internal::item_handler::{HandlerResult, ItemHandler};
use crate::internal::resume::{ResumeAdaptor, ResumePolicy};
use crate::internal::sync_transform::ItemTransform;
use flow_core::operator::CleanupScope;
use flow_core::time::Delay;
use flow_core::{Collector, Flow, Never, delay, ensure_active, impl_opaque_debug};
use std::future::poll_fn;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

/// How long to wait before each retry: a delay that grows by a factor up to a maximum, less a random part.
///
/// ```
/// # use flowline::prelude::*;
/// # use std::time::Duration;
/// let backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(20)).factor(3.0);
/// assert_eq!([0, 1, 2, 3].map(|attempt| backoff.wait(attempt).as_secs()), [1, 3, 9, 20]);
/// assert!((10..=20).contains(&backoff.jitter(0.5).wait(3).as_secs()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Backoff {
    initial_delay: Duration,
    max_delay: Duration,
    factor: f64,
    jitter: f64,
    resets_on_value: bool,
}

impl Backoff {
    /// Delays that start at `initial_delay` and double until they reach `max_delay`, with no jitter.
    pub const fn new(initial_delay: Duration, max_delay: Duration) -> Self {
        Backoff { initial_delay, max_delay, factor: 2.0, jitter: 0.0, resets_on_value: false }
    }

    /// Sets how many times longer each delay is than the last.
    ///
    /// # Panics
    ///
    /// Unless `factor` is at least 1.
    #[track_caller]
    pub const fn factor(self, factor: f64) -> Self {
        assert!(factor >= 1.0, "`Backoff::factor`: `factor` is less than 1 or NaN: pass at least 1");
        Backoff { factor, ..self }
    }

    /// Shortens each delay by a random fraction of it, up to `ratio`, so that clients which failed together spread out.
    ///
    /// # Panics
    ///
    /// Unless `ratio` is between 0 and 1.
    #[track_caller]
    pub const fn jitter(self, ratio: f64) -> Self {
        assert!(ratio >= 0.0 && ratio <= 1.0, "`Backoff::jitter`: `ratio` is out of range: pass a number from 0 to 1");
        Backoff { jitter: ratio, ..self }
    }

    /// Treats any value as a recovery of the flow: the delay and the retry count are reset.
    ///
    /// With this a connection that is lost once a day never runs out of retries. Nor does a flow that always emits
    /// before it fails.
    pub const fn reset_on_value(self) -> Self {
        Backoff { resets_on_value: true, ..self }
    }

    /// The delay after `attempt` earlier retries. It never exceeds the maximum.
    pub fn wait(&self, attempt: usize) -> Duration {
        let full = scale_duration(self.initial_delay, self.factor.powf(attempt as f64)).min(self.max_delay);
        full.saturating_sub(scale_duration(full, self.jitter * fastrand::f64()))
    }

    /// Calls `operation` until its future succeeds, with these delays between the attempts. Dropping the future cancels
    /// the attempt or the delay.
    ///
    /// # Errors
    ///
    /// The error of the last attempt, after `retries` retries.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// async fn fetch(path: &str) -> Result<String, String> {
    ///     Err(format!("{path} is unavailable"))
    /// }
    /// let backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
    /// assert_eq!(backoff.retry(3, || fetch("/news")).await, Err("/news is unavailable".to_owned()));
    /// assert_eq!(flowline::test::now(), Duration::from_secs(1 + 2 + 4));
    /// # });
    /// ```
    pub async fn retry<T, E, Fut>(self, retries: usize, operation: impl FnMut() -> Fut) -> Result<T, E>
    where
        Fut: Future<Output = Result<T, E>>,
    {
        self.retry_if(retries, |_| true, operation).await
    }

    /// [`retry`](Self::retry) for the errors that meet `is_transient`.
    ///
    /// # Errors
    ///
    /// The first error that is not transient, or that of the last attempt.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let mut statuses = [503, 404, 200].into_iter();
    /// let request = || std::future::ready(Err::<(), _>(statuses.next().unwrap()));
    /// let backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
    /// assert_eq!(backoff.retry_if(5, |status| *status >= 500, request).await, Err(404));
    /// # });
    /// ```
    pub async fn retry_if<T, E, Fut>(
        self,
        retries: usize,
        is_transient: impl FnMut(&E) -> bool,
        mut operation: impl FnMut() -> Fut,
    ) -> Result<T, E>
    where
        Fut: Future<Output = Result<T, E>>,
    {
        let mut policy = BackoffPolicy::new(retries, self, is_transient);
        loop {
            let mut attempt = pin!(CleanupScope::<Fut>::new(operation()));
            let result = poll_fn(|cx| attempt.as_mut().poll_in_scope(cx, Future::poll)).await;
            poll_fn(|cx| attempt.as_mut().poll_stop(cx)).await;
            let Some(wait) = policy.get_next_delay(&result) else { return result };
            drop(result);
            delay(wait).await;
            ensure_active().await;
        }
    }
}

/// Saturates, and keeps zero at zero whatever the factor.
fn scale_duration(duration: Duration, factor: f64) -> Duration {
    let nanos = (duration.as_nanos() as f64 * factor).round() as u128;
    Duration::from_nanos_u128(nanos.min(Duration::MAX.as_nanos()))
}

#[derive(Clone)]
pub struct BackoffPolicy<F> {
    backoff: Backoff,
    retries: usize,
    attempt: usize,
    is_transient: F,
}

impl<F> BackoffPolicy<F> {
    pub(crate) fn new(retries: usize, backoff: Backoff, is_transient: F) -> Self {
        BackoffPolicy { backoff, retries, attempt: 0, is_transient }
    }

    /// The delay before the next attempt, or `None` if `result` is final.
    fn get_next_delay<T, E>(&mut self, result: &Result<T, E>) -> Option<Duration>
    where
        F: FnMut(&E) -> bool,
    {
        (self.attempt < self.retries && result.as_ref().is_err_and(&mut self.is_transient)).then(|| {
            self.attempt += 1;
            self.backoff.wait(self.attempt - 1)
        })
    }
}

impl<T, F> ItemTransform<T> for BackoffPolicy<F> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        if self.backoff.resets_on_value {
            self.attempt = 0;
        }
        Some(value)
    }
}

impl<Up: Flow + Clone, F: FnMut(&Up::Error) -> bool> ResumePolicy<Up> for BackoffPolicy<F> {
    type Input = Duration;
    type PropagatedError = Up::Error;

    fn handle_completion(&mut self, end: Result<(), Up::Error>) -> ControlFlow<Result<(), Up::Error>, Duration> {
        self.get_next_delay(&end).map_or(ControlFlow::Break(end), ControlFlow::Continue)
    }

    fn clone_upstream(upstream: &Up) -> Option<Up> {
        Some(upstream.clone())
    }
}

/// Waits for the duration that it is given, and emits no `T`.
pub struct DelayHandler<T>(Delay, PhantomData<fn() -> T>);

impl<T> DelayHandler<T> {
    pub(crate) fn new() -> Self {
        DelayHandler(delay(Duration::ZERO), PhantomData)
    }
}

impl<T> Clone for DelayHandler<T> {
    fn clone(&self) -> Self {
        DelayHandler::new()
    }
}

impl<T> ItemHandler<Duration> for DelayHandler<T> {
    type Item = T;
    type Error = Never;

    fn start<C: Collector<T> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        wait: Duration,
        out: &mut C,
    ) -> Poll<HandlerResult<Never>> {
        self.0 = delay(wait);
        self.resume(cx, out)
    }

    fn resume<C: Collector<T> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        _: &mut C,
    ) -> Poll<HandlerResult<Never>> {
        Pin::new(&mut self.0).poll(cx).map(|()| HandlerResult::Continue)
    }

    fn abort(mut self: Pin<&mut Self>) {
        *self = DelayHandler::new();
    }
}

impl_opaque_debug!(BackoffPolicy<F>, DelayHandler<T>);

pub(crate) type RetryBackoff<Up, F, T, E> = ResumeAdaptor<Up, BackoffPolicy<F>, DelayHandler<T>, E>;
