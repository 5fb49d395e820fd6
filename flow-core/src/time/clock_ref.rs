//! Which clock is the current one.

use super::driver::heartbeat;
use super::{Clock, Delay, Instant};
use crate::{JobContext, overrides};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A handle to a clock, for code that looks the clock up once and reads it often.
///
/// ```
/// use flowline::time::ClockRef;
/// use std::time::Duration;
///
/// flowline::test::run_test(async {
///     let clock = ClockRef::current();
///     let start = clock.now();
///     clock.delay_until(start + Duration::from_secs(60)).await;
///     assert_eq!(clock.now() - start, Duration::from_secs(60));
/// });
/// ```
#[derive(Clone)]
pub struct ClockRef(Option<Arc<dyn Clock>>);

impl ClockRef {
    pub(crate) const SYSTEM: Self = Self(None);

    /// The first of these that exists:
    ///
    /// 1. the virtual clock of the test on this thread;
    /// 2. inside a job that has a dispatcher, the clock of that;
    /// 3. anywhere else, with the feature `tokio`, the clock of a tokio runtime that is or has been paused;
    /// 4. the system's monotonic clock.
    #[inline]
    pub fn current() -> Self {
        heartbeat::require_heartbeat();
        let get_job_clock = |job: Option<&JobContext>| {
            job.and_then(JobContext::dispatcher).map_or_else(get_executor_clock, |own| own.clock())
        };
        Self(overrides::read(|overrides| overrides.clock.clone()).or_else(|| JobContext::with_current(get_job_clock)))
    }

    /// The current time on this clock.
    #[inline]
    pub fn now(&self) -> Instant {
        self.0.as_ref().map_or_else(Instant::system_now, |clock| clock.now())
    }

    /// Waits until `duration` from now, on this clock.
    pub fn delay(&self, duration: Duration) -> Delay {
        let now = self.now();
        Delay::on(self.0.as_deref(), now, now + duration)
    }

    /// Waits until `deadline` on this clock.
    pub fn delay_until(&self, deadline: Instant) -> Delay {
        Delay::on(self.0.as_deref(), self.now(), deadline)
    }
}

/// Whether `clock` is neither virtual nor a dispatcher's own.
pub fn is_system_clock(clock: &ClockRef) -> bool {
    clock.0.is_none()
}

impl Instant {
    /// Reads the [current clock](ClockRef::current).
    pub fn now() -> Self {
        ClockRef::current().now()
    }

    /// The time since this instant on the current clock, or zero if it is in the future.
    pub fn elapsed(self) -> Duration {
        Self::now() - self
    }
}

fn get_executor_clock() -> Option<Arc<dyn Clock>> {
    #[cfg(feature = "tokio")]
    return super::tokio_clock::get_paused_clock(&tokio::runtime::Handle::try_current().ok()?);
    #[cfg(not(feature = "tokio"))]
    None
}

impl fmt::Debug for ClockRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClockRef").field("now", &self.now()).finish()
    }
}
