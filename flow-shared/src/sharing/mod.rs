//! Turns a cold flow into a hot one, with a job that collects it once for all subscribers.

mod connectable;
mod fusion;
mod job;
mod operators;
mod sink;
mod started;

pub use connectable::ConnectableFlow;
pub use operators::{NoFirstValue, SharedValue, SharingExt};
pub use started::{SharingCommand, SharingPolicy, SharingStarted, StartOnce};
