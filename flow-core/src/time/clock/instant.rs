//! A point in time. That of the standard library panics in a browser.

use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::time::Duration;

/// A reading of a [`Clock`](super::Clock), in nanoseconds. Compare only readings of the same clock.
///
/// Arithmetic saturates and never panics. An instant more than 292 years ahead is [`NEVER`](Self::NEVER).
///
/// ```
/// use flowline::time::Instant;
/// use std::time::Duration;
///
/// let start = Instant::now();
/// assert_eq!((start + Duration::from_secs(1)) - start, Duration::from_secs(1));
/// assert_eq!(start + Duration::MAX, Instant::NEVER);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(i64);

#[cfg(any(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))))]
static SYSTEM_ORIGIN: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);

impl Instant {
    /// Where a clock starts counting. A clock of your own returns `ORIGIN + elapsed`.
    pub const ORIGIN: Self = Self(0);

    /// The instant that no clock reaches.
    pub const NEVER: Self = Self(i64::MAX);

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    #[inline]
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_nanos(if self > earlier { self.0.abs_diff(earlier.0) } else { 0 })
    }

    #[inline]
    pub(crate) fn system_now() -> Self {
        cfg_select! {
            all(target_family = "wasm", target_os = "unknown") => Self::ORIGIN + crate::util::browser::uptime(),
            _ => Self::ORIGIN + SYSTEM_ORIGIN.elapsed(),
        }
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn from_std(instant: std::time::Instant) -> Self {
        Self::ORIGIN + instant.duration_since(*SYSTEM_ORIGIN) - SYSTEM_ORIGIN.duration_since(instant)
    }

    pub(crate) fn nanos(self) -> i64 {
        self.0
    }
}

#[inline]
fn saturating_nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Add<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add_unsigned(saturating_nanos(duration)))
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        if self == Self::NEVER { self } else { Self(self.0.saturating_sub_unsigned(saturating_nanos(duration))) }
    }
}

impl Sub for Instant {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        *self = *self - duration;
    }
}

impl fmt::Debug for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NEVER => f.write_str("Instant(never)"),
            instant if instant < Self::ORIGIN => write!(f, "Instant(-{:?})", Self::ORIGIN - instant),
            instant => write!(f, "Instant({:?})", instant - Self::ORIGIN),
        }
    }
}
