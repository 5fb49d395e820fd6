//! No error and no cause is lost at a job's boundary.

use crate::support::*;
use anyhow::Context;
use flowline::prelude::*;
use std::error::Error;
use std::{fmt, io};

#[derive(Debug)]
struct ConfigError(io::Error);

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("cannot load the configuration")
    }
}

impl Error for ConfigError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

fn assert_keeps_cause(error: impl Failure + fmt::Debug + Send + Sync + 'static) {
    let (context, failures) = create_recording_context(dispatchers::default());
    let scope = Scope::supervisor(context);
    run_blocking(scope.launch(async { Err(error) }).join());
    let error = failures.lock().unwrap().pop().unwrap();
    assert!(format!("{error:#}").contains("disk full"), "{error:#}");
    assert!(error.source().unwrap().to_string().contains("disk full"));
    assert!(format!("{:#}", anyhow::Error::from(error)).contains("disk full"));
}

#[test]
fn a_job_error_keeps_the_cause_chain() {
    let create_cause = || io::Error::other("disk full");
    assert_keeps_cause(Err::<(), _>(create_cause()).context("saving bookmark 7").unwrap_err());
    assert_keeps_cause(ConfigError(create_cause()));
    assert_keeps_cause(Box::<dyn Error + Send + Sync>::from(ConfigError(create_cause())));
}

#[test]
fn an_error_that_a_flow_on_upstream_returns_after_cancellation_is_reported_once() {
    let (context, failures) = create_recording_context(dispatchers::default());
    let scope = Scope::supervisor(context);
    let collector = scope.job();
    let write_file = flow(async move |_: Emitter<()>| {
        collector.cancel();
        Err("disk write failed")
    });
    run_blocking(scope.launch(write_file.flow_on(dispatchers::io()).drain()).join());
    assert_eq!(Vec::from_iter(failures.lock().unwrap().iter().map(JobError::to_string)), ["disk write failed"]);
}
