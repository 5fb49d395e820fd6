//! The flag that every instrumentation point reads first.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// How many observations there are, in all registries.
pub(crate) static OBSERVATIONS: AtomicUsize = AtomicUsize::new(0);

/// Whether anything may be observing.
#[inline]
pub(crate) fn is_observer_enabled() -> bool {
    OBSERVATIONS.load(Relaxed) != 0
}
