//! Instants, clocks and delays.
//!
//! Everything here follows the [current clock](ClockRef::current), so the same code runs in real time in an
//! application and in virtual time in a test.

pub(crate) mod clock;
pub(crate) mod clock_ref;
mod delay;
pub(crate) mod driver;
#[cfg(feature = "tokio")]
pub(crate) mod tokio_clock;

pub use clock::{Clock, Instant, Sleep};
pub use clock_ref::ClockRef;
pub use delay::{Delay, delay, delay_until};

/// The error of a timeout.
#[doc(alias = "TimeoutCancellationException", alias = "TimeoutException")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, thiserror::Error)]
#[error("the time limit has elapsed")]
pub struct Elapsed;

impl From<Elapsed> for std::io::Error {
    fn from(elapsed: Elapsed) -> Self {
        Self::new(std::io::ErrorKind::TimedOut, elapsed)
    }
}

/// Lets a flow whose error is a `String` time out.
///
/// ```
/// assert_eq!(String::from(flowline::Elapsed), "the time limit has elapsed");
/// ```
impl From<Elapsed> for String {
    fn from(elapsed: Elapsed) -> Self {
        elapsed.to_string()
    }
}
