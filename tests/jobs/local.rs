use crate::ms;
use flowline::prelude::*;
use flowline::test::run_test;
use std::cell::RefCell;
use std::rc::Rc;

#[test]
fn a_local_job_stays_on_its_thread_whatever_the_scopes_dispatcher() {
    let (scope, thread) = (Scope::new(dispatchers::default()), Rc::new(std::thread::current().id()));
    let stayed = run_blocking(async {
        let job = scope.spawn_local(async move {
            with_context(dispatchers::io(), async {}).await;
            *thread == std::thread::current().id()
        });
        job.await
    });
    assert!(stayed.unwrap());
}

#[test]
fn a_local_job_fails_like_any_other() {
    let failed = run_test(scope(async |scope| {
        let seen = Rc::new(RefCell::new("broken"));
        scope.launch_local(async move {
            delay(ms(1)).await;
            Err(*seen.borrow())
        });
    }));
    assert_eq!(failed.unwrap_err().to_string(), "broken");
}

#[test]
fn local_jobs_that_outlive_their_dispatcher_are_cancelled_on_it() {
    let (scope, held) = (Scope::new(JobContext::new()), Rc::new(()));
    let captured = held.clone();
    let job = run_blocking(async {
        scope.launch_local(async move {
            let _held = captured;
            await_cancellation().await
        })
    });
    assert_eq!((job.state(), Rc::strong_count(&held)), (JobState::Cancelled, 1));
}

#[test]
#[should_panic(expected = "a local job needs a thread with its own dispatcher")]
fn a_local_job_needs_a_dispatcher_on_its_thread() {
    Scope::new(JobContext::new()).launch_local(async {});
}
