//! The vector with inline capacity that all crates use.

/// Stores up to `N` items without an allocation.
#[cfg(not(flowline_no_smallvec))]
pub type SmallVec<T, const N: usize> = smallvec::SmallVec<T, N>;

/// For the browser and sanitizer checks, when they run on a compiler that is too old for `smallvec`.
#[cfg(flowline_no_smallvec)]
pub type SmallVec<T, const N: usize> = Vec<T>;
