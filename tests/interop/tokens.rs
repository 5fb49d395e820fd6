use flowline::prelude::*;
use flowline::test::{self, run_test};
use tokio_util::sync::CancellationToken;

#[test]
fn a_jobs_token_is_cancelled_before_its_cleanup_which_may_wait_for_that() {
    run_test(async {
        let job = current_scope().launch(async {
            let token = Job::current().unwrap().cancellation_token();
            let _task = finally(token, CancellationToken::cancelled_owned);
            await_cancellation().await
        });
        test::run_current().await;
        job.cancel_and_join().await;
        assert!(job.cancellation_token().is_cancelled());
    });
}

#[test]
fn a_jobs_token_is_cancelled_when_it_completes_and_cannot_cancel_it() {
    run_test(async {
        let job = current_scope().launch(yield_now());
        let token = job.cancellation_token();
        job.cancellation_token().cancel();
        assert!(!token.is_cancelled());
        job.join().await;
        assert_eq!((job.state(), token.is_cancelled()), (JobState::Completed, true));
        assert!(job.cancellation_token().is_cancelled());
    });
}

#[test]
fn a_token_cancels_a_job_and_one_that_is_cancelled_already_keeps_it_from_starting() {
    run_test(async {
        let (token, waiting) = (CancellationToken::new(), current_scope().launch(await_cancellation()));
        waiting.cancel_on(token.child_token());
        test::run_current().await;
        token.cancel();
        assert!(waiting.is_cancelled());

        let late = current_scope().launch(async { Err("it ran") });
        late.cancel_on(token);
        assert!(late.is_cancelled());
    });
}

#[test]
fn a_link_leaves_no_job_behind() {
    let token = CancellationToken::new();
    run_test(async {
        let job = current_scope().launch(yield_now());
        job.cancel_on(token.clone());
        job.join().await;
        job.cancel_on(token.clone());
        test::run_current().await;
        assert_eq!(Job::roots().len(), 1);
    });
}

#[test]
fn links_may_form_a_ring() {
    let scopes = [(); 2].map(|()| Scope::new(dispatchers::unconfined()));
    let [a, b] = scopes.each_ref().map(|scope| scope.job());
    a.cancel_on(b.cancellation_token());
    b.cancel_on(a.cancellation_token().child_token());
    a.cancel();
    run_blocking(b.join());
    assert!(b.is_cancelled());
}
