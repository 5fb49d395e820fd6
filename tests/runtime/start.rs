use crate::support::*;
use flowline::prelude::*;

#[test]
fn a_job_that_must_start_although_it_is_cancelled_ends_at_its_first_wait() {
    for start in [Start::Atomic, Start::Undispatched] {
        let (scope, log) = (Scope::new(dispatchers::default()), EventLog::new());
        let (handle, events) = (scope.start(start), log.clone());
        assert!(
            ending(&scope.launch(async move {
                handle.cancel();
                handle.launch(async move {
                    events.push("started");
                    await_cancellation().await
                });
            }))
            .is_some()
        );
        assert!(ending(&scope.job()).is_some());
        assert_eq!(log.take(), ["started"]);
    }
}
