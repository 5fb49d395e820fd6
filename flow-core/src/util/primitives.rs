//! The switch between the standard primitives and loom's, so that the shipped code is the code that is checked.

#[cfg(not(flowline_loom))]
pub use super::spin_lock::SpinGuard;
#[cfg(not(flowline_loom))]
pub use super::spin_lock::SpinLock;
#[cfg(flowline_loom)]
pub use loom::cell::UnsafeCell;
#[cfg(flowline_loom)]
pub use loom::sync::atomic;
#[cfg(flowline_loom)]
pub use loom_model::Mutex;
#[cfg(flowline_loom)]
pub use loom_model::Mutex as SpinLock;
#[cfg(flowline_loom)]
pub use loom_model::MutexGuard;
#[cfg(flowline_loom)]
pub use loom_model::MutexGuard as SpinGuard;
#[cfg(not(flowline_loom))]
pub use parking_lot::Mutex;
#[cfg(not(flowline_loom))]
pub use parking_lot::MutexGuard;
#[cfg(not(flowline_loom))]
pub use std::sync::atomic;

/// The standard cell with the interface of loom's, which checks each access.
#[cfg(not(flowline_loom))]
#[derive(Debug)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(flowline_loom))]
impl<T> UnsafeCell<T> {
    /// A cell that holds `value`.
    pub const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    /// Calls `read` with the address of the value.
    #[inline(always)]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    /// Calls `write` with the address of the value.
    #[inline(always)]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

#[cfg(flowline_loom)]
mod loom_model {
    pub use loom::sync::MutexGuard;

    /// Loom's mutex with parking_lot's interface.
    #[derive(Debug, Default)]
    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        /// An unlocked mutex.
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        /// Waits for the lock.
        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
        }
    }
}
