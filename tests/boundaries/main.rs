//! Where flowline meets other executors, blocking calls, real threads and shutdown.

mod aborts;
mod blocking;
mod cleanup;
#[path = "../support/mod.rs"]
mod common;
mod errors;
mod foreign_polls;
mod paused_tokio;
mod sharing;
mod support;
mod timeouts;
