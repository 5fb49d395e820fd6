//! Small futures that suspend a job.

use crate::cleanup::CleanupScope;
use crate::poll::budget::BudgetCheck;
use crate::poll::{budget, get_poll_state};
use crate::time::{Delay, Elapsed, Instant, delay_until};
use pin_project::pin_project;

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// Lets the dispatcher's other jobs run before this one continues.
///
/// ```
/// use flowline::prelude::*;
///
/// run_blocking(async {
///     let job = current_scope().launch(async {});
///     while !job.is_completed() {
///         yield_now().await;
///     }
/// });
/// ```
#[doc(alias = "yield")]
#[inline]
pub fn yield_now() -> impl Future<Output = ()> + Send + Sync + Unpin {
    let mut has_yielded = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        get_poll_state().yield_count.update(|count| count.wrapping_add(1));
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// How often [`yield_now`] has suspended on this thread. An operator compares two readings to detect that an input
/// yielded.
#[inline]
pub fn get_yield_count() -> usize {
    get_poll_state().yield_count.get()
}

/// Stops here if the job is cancelled, and yields if it has spent its budget. Call it in long loops that have no other
/// `await`; it costs about a nanosecond.
///
/// ```
/// use flowline::prelude::*;
/// use std::time::Duration;
///
/// let endless = async {
///     loop {
///         ensure_active().await;
///     }
/// };
/// assert!(run_blocking(with_timeout(Duration::from_millis(1), endless)).is_err());
/// ```
#[doc(alias = "ensureActive")]
#[inline]
pub fn ensure_active() -> impl Future<Output = ()> + Send + Sync + Unpin {
    let mut budget_check = BudgetCheck::default();
    poll_fn(move |cx| budget_check.poll(cx))
}

/// Waits until the job is cancelled, so it never returns.
///
/// ```
/// use flowline::prelude::*;
///
/// let silent = flow(async |mut out| {
///     out.emit(1).await;
///     await_cancellation().await
/// });
/// assert_eq!(run_blocking(silent.first()), Some(1));
/// ```
#[doc(alias = "awaitCancellation")]
pub fn await_cancellation() -> std::future::Pending<!> {
    std::future::pending()
}

/// Returns the output of `future`, or drops it after `limit` and returns [`Elapsed`]. Either way it first awaits the
/// cleanup that `future` registers.
///
/// The time counts from the first poll. A timeout is an ordinary error, and cancels nothing outside `future`.
///
/// ```
/// use flowline::prelude::*;
/// use std::time::Duration;
///
/// flowline::test::run_test(async {
///     let second = Duration::from_secs(1);
///     assert_eq!(with_timeout(2 * second, delay(second)).await, Ok(()));
///     assert_eq!(with_timeout(2 * second, delay(3 * second)).await, Err(Elapsed));
/// });
/// ```
#[doc(alias = "withTimeout", alias = "withTimeoutOrNull")]
pub fn with_timeout<T, F: Future<Output = T>>(limit: Duration, future: F) -> WithTimeout<F, T> {
    WithTimeout { future: CleanupScope::new(future), limit, timer: None, result: None }
}

/// The future that [`with_timeout`] returns.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
#[pin_project]
pub struct WithTimeout<F, T> {
    #[pin]
    future: CleanupScope<F>,
    limit: Duration,
    timer: Option<Delay>,
    result: Option<Result<T, Elapsed>>,
}

impl<T, F: Future<Output = T>> Future for WithTimeout<F, T> {
    type Output = Result<T, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if this.result.is_none() {
            let _budget = budget::enter_terminal(cx.waker(), this.timer.is_none());
            let timer = this.timer.get_or_insert_with(|| delay_until(Instant::now() + *this.limit));
            *this.result = Some(match this.future.as_mut().poll_in_scope(cx, Future::poll) {
                Poll::Ready(output) => Ok(output),
                Poll::Pending => ready!(Pin::new(timer).poll(cx).map(|()| Err(Elapsed))),
            });
            *this.timer = None;
        }
        this.future.poll_stop(cx).map(|()| this.result.take().expect("set above"))
    }
}
