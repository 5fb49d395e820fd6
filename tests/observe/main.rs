//! Dumps, failure reports, metrics, the watchdog, traces and spans.

#[path = "../support/mod.rs"]
mod common;
mod dump;
mod metrics;
mod origins;
mod queues;
mod spans;
mod trace;
mod watchdog;
use common::*;
use flowline::prelude::*;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

const HANG_GUARD: Duration = Duration::from_secs(60);

fn named(name: &str) -> JobContext {
    JobContext::new().named(name)
}

/// Launches a job that holds its thread, and returns once it does. Dropping the sender lets it go.
fn hold_thread(scope: &ScopeHandle) -> (Job, Sender<()>) {
    let ((holds, held), (release, released)): (_, (_, Receiver<()>)) = (channel(), channel());
    let job = scope.launch(async move {
        holds.send(()).unwrap();
        let _ = released.recv_timeout(HANG_GUARD);
    });
    held.recv_timeout(HANG_GUARD).unwrap();
    (job, release)
}
