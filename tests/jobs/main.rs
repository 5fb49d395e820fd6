//! Jobs, scopes, contexts and cleanup, through the public API.

mod cleanup;
#[path = "../support/mod.rs"]
mod common;
mod context;
mod failures;
mod lifecycle;
mod local;
mod scale;
mod suspension;
use common::*;
use flowline::prelude::*;

impl TimedLog {
    /// A body that waits until it is cancelled, and then cleans up as `create_guard` does.
    fn create_guarded_body(&self, name: &'static str, millis: u64) -> impl Future<Output = ()> + Send + use<> {
        let log = self.clone();
        async move {
            let _guard = log.create_guard(name, millis);
            await_cancellation().await
        }
    }

    /// A context whose handler notes failures.
    fn handler(&self) -> JobContext {
        let log = self.clone();
        JobContext::new().on_failure(move |error| log.record(format!("handled {error}")))
    }
}

async fn fail_after(millis: u64, error: &'static str) -> Result<(), &'static str> {
    delay(ms(millis)).await;
    Err(error)
}
