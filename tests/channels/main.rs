//! Channels, the mutex and the semaphore.

mod channel;
mod faults;
mod model;
mod stress;
#[path = "../support/mod.rs"]
mod support;
mod sync;
