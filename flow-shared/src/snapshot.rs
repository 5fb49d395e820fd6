//! How hot flows store a value, so that reading it is cheap and holds no lock.

use crate::internal::stored_value::{Storage, StoredValue};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// A value as it was at one moment, to be read by reference.
///
/// It holds no lock: keep it as long as you like, across an `await` or a `set`. It shares a large value with the flow
/// that it came from, and copies a small one that has no destructor.
///
/// ```
/// use flowline::prelude::*;
///
/// let names = MutableStateFlow::new(vec!["ada"]);
/// let before = names.snapshot();
/// names.edit(|names| names.push("grace"));
/// assert_eq!((before.len(), names.snapshot().len()), (1, 2));
/// ```
#[derive(Clone)]
pub struct Snapshot<T>(StoredValue<T>);

impl<T> Snapshot<T> {
    pub(crate) const IS_INLINE: bool = StoredValue::<T>::IS_INLINE;

    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(StoredValue::new(value))
    }

    /// The allocation, unless the value is inline.
    #[inline]
    pub(crate) fn into_shared(self) -> Option<Arc<T>> {
        match self.0.into_storage() {
            Storage::Inline(_) => None,
            Storage::Shared(value) => Some(value),
        }
    }
}

impl<T: Clone> Snapshot<T> {
    /// The value itself, cloned if something else still shares it.
    #[inline]
    pub fn into_value(self) -> T {
        match self.0.into_storage() {
            Storage::Inline(value) => value,
            // Checking the count saves a shared value the atomic operation of a failed unwrap.
            Storage::Shared(value) if Arc::strong_count(&value) > 1 => T::clone(&value),
            Storage::Shared(value) => Arc::unwrap_or_clone(value),
        }
    }

    pub(crate) fn make_mut(&mut self) -> &mut T {
        match self.0.get_storage_mut() {
            Storage::Inline(value) => value,
            Storage::Shared(value) => Arc::make_mut(value),
        }
    }
}

impl<T> Deref for Snapshot<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self.0.get_storage() {
            Storage::Inline(value) => value,
            Storage::Shared(value) => value,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Snapshot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Display> fmt::Display for Snapshot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
