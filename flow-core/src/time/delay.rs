//! Waiting for time to pass.

use super::driver::Timer;
use super::{Clock, ClockRef, Instant, Sleep};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// Waits for `duration`, counted from the first poll, without holding a thread.
///
/// It never ends early, and the system clock rounds it up by an eighth of a millisecond at most. A zero duration
/// does not suspend, and a huge one never ends. Dropping the future cancels its timer.
///
/// ```
/// use flowline::{prelude::*, test};
/// use std::time::Duration;
///
/// test::run_test(async {
///     delay(Duration::from_secs(90)).await;
///     assert_eq!(test::now(), Duration::from_secs(90));
/// });
/// ```
#[doc(alias = "sleep")]
#[inline]
pub fn delay(duration: Duration) -> Delay {
    Delay(if duration.is_zero() { State::Elapsed } else { State::For(duration) })
}

/// Waits until the current clock reaches `deadline`. It does not suspend if that has passed.
///
/// ```
/// use flowline::{test, time::{Instant, delay_until}};
/// use std::time::Duration;
///
/// test::run_test(async {
///     let deadline = Instant::now() + Duration::from_secs(5);
///     delay_until(deadline).await;
///     assert_eq!(Instant::now(), deadline);
/// });
/// ```
#[doc(alias = "sleep_until")]
pub fn delay_until(deadline: Instant) -> Delay {
    Delay(State::Until(deadline))
}

/// The future of [`delay`] and [`delay_until`]. Once it has ended, it stays ready.
#[must_use = "futures do nothing unless awaited"]
pub struct Delay(State);

enum State {
    For(Duration),
    Until(Instant),
    OnSystemClock(Timer),
    OnOtherClock(Sleep),
    Endless,
    Elapsed,
}

impl Delay {
    /// A wait on `clock`, or on the system's.
    pub(super) fn on(clock: Option<&dyn Clock>, now: Instant, deadline: Instant) -> Self {
        Self(match clock {
            _ if deadline == Instant::NEVER => State::Endless,
            _ if deadline <= now => State::Elapsed,
            Some(clock) => State::OnOtherClock(clock.sleep_until(deadline)),
            None => State::OnSystemClock(Timer::new(now, deadline)),
        })
    }
}

impl Future for Delay {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        match self.0 {
            State::For(duration) => *self = ClockRef::current().delay(duration),
            State::Until(deadline) => *self = ClockRef::current().delay_until(deadline),
            _ => {}
        }
        match &mut self.0 {
            State::OnSystemClock(timer) => ready!(timer.poll(cx.waker())),
            State::OnOtherClock(sleep) => ready!(sleep.as_mut().poll(cx)),
            State::Elapsed => {}
            State::Endless | State::For(_) | State::Until(_) => return Poll::Pending,
        }
        self.0 = State::Elapsed;
        Poll::Ready(())
    }
}

impl fmt::Debug for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delay").field("is_over", &matches!(self.0, State::Elapsed)).finish_non_exhaustive()
    }
}
