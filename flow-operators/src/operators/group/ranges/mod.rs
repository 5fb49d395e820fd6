//! Ranges of a flow that signals, times or counts delimit, and which may overlap.
//!
//! Each way to delimit them gives a flow of [`RangeEvent`]s. `chunks.rs` turns that into vectors, and `windows.rs` into
//! subflows.

pub(crate) mod chunks;
pub(crate) mod delimiters;
pub(crate) mod operators;
pub(crate) mod windows;

/// Ranges are numbered in the order in which they open.
pub(crate) type RangeId = u64;

/// What happens at one moment: a range opens, a value goes to all open ranges, and a range closes.
#[derive(Clone, Debug)]
pub struct RangeEvent<T> {
    opened: Option<RangeId>,
    value: Option<T>,
    closed: Option<RangeId>,
}

impl<T> RangeEvent<T> {
    fn create_mark(opened: Option<RangeId>, closed: Option<RangeId>) -> Self {
        Self { opened, value: None, closed }
    }
}

/// How the ranges of an operator lie.
pub(crate) struct Layout<T> {
    /// Range 0 is open from the start.
    starts_open: bool,
    /// Copies a value for each further range that it is in.
    clone_value: fn(&T) -> T,
}

impl<T> Layout<T> {
    /// Each range opens as the last one closes, so values need not be `Clone`.
    pub(crate) const ADJACENT: Self = Self { starts_open: true, clone_value: |_| unreachable!("one range is open") };

    pub(crate) fn overlapping(starts_open: bool) -> Self
    where
        T: Clone,
    {
        Self { starts_open, clone_value: T::clone }
    }
}

impl<T> Clone for Layout<T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}
