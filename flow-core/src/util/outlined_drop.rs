//! A pinned value whose destructor is compiled once.
//!
//! rustc copies drop glue into each codegen unit that uses it, and that of an operator includes that of all its
//! upstream. In a long pipeline those copies were two fifths of the code.
#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, needs_drop};
use std::ops::{Deref, DerefMut};
use std::pin::Pin;

/// A smaller value is dropped inline, since a call would keep it out of registers.
const MIN_OUTLINED_SIZE: usize = 128;

#[derive(Clone, Debug)]
pub(crate) struct OutlinedDrop<T>(ManuallyDrop<T>);

impl<T> OutlinedDrop<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }

    #[inline]
    pub(crate) fn project(self: Pin<&mut Self>) -> Pin<&mut T> {
        // SAFETY: `Self` is `Unpin` only if `T` is, and it never moves the value, but drops it in place.
        unsafe { self.map_unchecked_mut(|this| &mut *this.0) }
    }
}

impl<T> Drop for OutlinedDrop<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the value is not used again.
        unsafe {
            if const { needs_drop::<T>() && size_of::<T>() >= MIN_OUTLINED_SIZE } {
                drop_outlined(&mut self.0)
            } else {
                ManuallyDrop::drop(&mut self.0)
            }
        }
    }
}

/// # Safety
///
/// As for `ManuallyDrop::drop`.
#[inline(never)]
unsafe fn drop_outlined<T>(value: &mut ManuallyDrop<T>) {
    // SAFETY: the caller's.
    unsafe { ManuallyDrop::drop(value) }
}

impl<T> Deref for OutlinedDrop<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for OutlinedDrop<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
