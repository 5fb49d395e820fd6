//! A value that is stored inline or in an `Arc`, as its type decides.
//!
//! An enum would have a tag to store, copy and check, and a destructor even for an inline value.
#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, needs_drop};
use std::sync::Arc;

/// The field in use is `inline` if `IS_INLINE`, and otherwise `shared`.
pub(crate) union StoredValue<T> {
    inline: ManuallyDrop<T>,
    shared: ManuallyDrop<Arc<T>>,
}

/// The field in use, or a reference to it.
pub(crate) enum Storage<Inline, Shared> {
    Inline(Inline),
    Shared(Shared),
}

impl<T> StoredValue<T> {
    /// Copying such a value costs less than counting references to it, and dropping it runs no code.
    pub(crate) const IS_INLINE: bool = !needs_drop::<T>() && size_of::<T>() <= 256;

    #[inline(always)]
    pub(crate) fn new(value: T) -> Self {
        if Self::IS_INLINE {
            Self { inline: ManuallyDrop::new(value) }
        } else {
            Self { shared: ManuallyDrop::new(Arc::new(value)) }
        }
    }

    #[inline(always)]
    pub(crate) fn get_storage(&self) -> Storage<&T, &Arc<T>> {
        // SAFETY: it reads the field in use.
        unsafe { if Self::IS_INLINE { Storage::Inline(&self.inline) } else { Storage::Shared(&self.shared) } }
    }

    #[inline(always)]
    pub(crate) fn get_storage_mut(&mut self) -> Storage<&mut T, &mut Arc<T>> {
        // SAFETY: it reads the field in use.
        unsafe { if Self::IS_INLINE { Storage::Inline(&mut self.inline) } else { Storage::Shared(&mut self.shared) } }
    }

    #[inline(always)]
    pub(crate) fn into_storage(self) -> Storage<T, Arc<T>> {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: it takes the field in use, and the destructor does not run.
        unsafe {
            if Self::IS_INLINE {
                Storage::Inline(ManuallyDrop::take(&mut this.inline))
            } else {
                Storage::Shared(ManuallyDrop::take(&mut this.shared))
            }
        }
    }
}

impl<T: Clone> Clone for StoredValue<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self.get_storage() {
            Storage::Inline(value) => Self { inline: ManuallyDrop::new(value.clone()) },
            Storage::Shared(value) => Self { shared: ManuallyDrop::new(value.clone()) },
        }
    }
}

impl<T> Drop for StoredValue<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !Self::IS_INLINE {
            // SAFETY: it drops the field in use, which is not used again.
            unsafe { ManuallyDrop::drop(&mut self.shared) }
        }
    }
}
