//! `flowline::test`, as users' tests meet it.

#[path = "../support/mod.rs"]
mod common;
mod diagrams;
mod failure_reports;
mod marbles;
mod real_work;
mod seeds;
mod turbine;
mod virtual_time;
use common::*;
use flowline::test::Runner;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// The message of the panic that `test` must end in.
fn failure_of<T>(test: impl FnOnce() -> T) -> String {
    let Err(panic) = catch_unwind(AssertUnwindSafe(test)) else { panic!("the test passed") };
    panic.downcast_ref::<&str>().map(|text| text.to_string()).or(panic.downcast_ref().cloned()).unwrap()
}

/// For tests that are meant to hang.
fn create_short_timeout_runner() -> Runner {
    Runner::new().wait_limit(ms(200))
}

#[track_caller]
fn assert_mentions(report: &str, parts: &[&str]) {
    for part in parts {
        assert!(report.contains(part), "{part:?} is not in:\n{report}");
    }
}
