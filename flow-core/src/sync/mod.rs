//! A lock and a semaphore whose waits suspend instead of blocking. Both serve in order of arrival.

#[cfg(all(test, flowline_loom))]
mod loom_semaphore;
mod mutex;
mod semaphore;
mod with_permit;

pub use mutex::{Lock, Mutex, MutexGuard, WithLock};
pub use semaphore::{Acquire, Permit, Semaphore};
pub use with_permit::WithPermit;
