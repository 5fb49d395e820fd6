pub(crate) use crate::common::*;
use flowline::prelude::*;
use std::sync::{Arc, Mutex};

/// A context whose failure handler appends each error to the returned list.
pub(crate) fn create_recording_context(dispatcher: DispatcherRef) -> (JobContext, Arc<Mutex<Vec<JobError>>>) {
    let failures = Arc::new(Mutex::new(Vec::new()));
    let recorded = failures.clone();
    (JobContext::from(dispatcher).on_failure(move |error| recorded.lock().unwrap().push(error)), failures)
}

/// Cancels the calling job, which keeps running until its poll returns.
pub(crate) fn cancel_current_job() {
    Job::current().unwrap().cancel();
}
