//! The interface of a time source.

mod instant;

pub use instant::Instant;

use std::pin::Pin;

/// A wait on a [`Clock`]. Dropping it cancels its timer.
pub type Sleep = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

/// A source of time, which a dispatcher can [supply](crate::Dispatcher::clock) to its jobs.
#[doc(alias = "TimeSource")]
pub trait Clock: Send + Sync {
    /// The current time. It never decreases.
    fn now(&self) -> Instant;

    /// Waits until [`now`](Self::now) has reached `deadline`, which is never [`Instant::NEVER`].
    fn sleep_until(&self, deadline: Instant) -> Sleep;
}
