//! Flows among streams, sinks and tokio.

#[path = "../support/mod.rs"]
mod common;
#[cfg(feature = "tokio")]
mod on_tokio;
mod prelude;
mod sinks;
mod streams;
mod support;
#[cfg(feature = "tokio")]
mod tokens;

use flowline::prelude::*;

impl support::TextLog {
    /// Counts up from 1, and holds a cleanup.
    fn counter(&self) -> impl Flow<Item = u32, Error = Never> + Send + use<> {
        let log = self.clone();
        flow(async move |mut out| {
            let _cleanup = log.cleanup();
            out.emit_all(from_iter(1..)).await;
        })
    }
}
