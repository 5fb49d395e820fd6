use crate::*;
use flowline::prelude::*;
use flowline::test::{self, run_test};

fn named(name: &str) -> JobContext {
    JobContext::new().named(name)
}

#[test]
fn a_test_that_hangs_names_the_job_that_waits() {
    let test = async {
        current_scope().with(named("listener")).launch(await_cancellation());
        delay(ms(5)).await;
    };
    let report = failure_of(|| create_short_timeout_runner().run(test));
    assert_mentions(
        &report,
        &["hangs at 5ms of virtual time", "\"listener\" on main", "tests/test_kit/failure_reports.rs"],
    );
    assert!(!report.contains("flow-test/"), "{report}");
}

#[test]
fn the_hang_guard_runs_on_real_time() {
    let ticks_for_ever = async {
        while is_active() {
            delay(Duration::from_nanos(1)).await;
        }
    };
    assert_mentions(&failure_of(|| Runner::new().time_limit(ms(50)).run(ticks_for_ever)), &["still busy after 50ms"]);
    run_test(delay(Duration::from_secs(1 << 30)));
}

#[test]
fn a_leaked_job_fails_the_test_and_is_cleaned_up() {
    for period in [ms(1), Duration::MAX] {
        let mut leaked = None;
        let report = failure_of(|| {
            run_test(async {
                let scope = Scope::new(dispatchers::default());
                let job = scope.with(named("poller")).launch(async move {
                    while is_active() {
                        delay(period).await;
                    }
                });
                leaked = Some((scope, job));
            })
        });
        assert_mentions(
            &report,
            &["these jobs have not", "\"poller\" on default", "tests/test_kit/failure_reports.rs"],
        );
        assert_eq!(leaked.unwrap().1.state(), JobState::Cancelled);
    }
}

#[test]
fn a_scope_with_no_jobs_is_no_leak() {
    let (scope, (_completer, result)) = run_test(async { (Scope::new(dispatchers::default()), completable::<u8>()) });
    assert!(scope.job().is_active() && result.is_active());
}

#[test]
fn cleanup_that_never_ends_fails_the_test() {
    let test = async {
        test::background_scope().with(named("saver")).launch(non_cancellable(std::future::pending::<()>()));
        test::run_current().await;
    };
    assert_mentions(
        &failure_of(|| create_short_timeout_runner().run(test)),
        &["the cleanup of these jobs does not", "\"saver\""],
    );
}

#[test]
fn a_failure_that_nothing_observes_fails_the_test() {
    let report = failure_of(|| {
        run_test(async {
            let model = Scope::supervisor(dispatchers::default());
            model.with(named("loader")).launch(async { Err("no network") });
            test::run_current().await;
        })
    });
    assert_mentions(&report, &["nothing observed it", "no network", "loader"]);
}

#[test]
fn a_failure_that_is_awaited_or_handled_does_not() {
    run_test(async {
        let model = Scope::supervisor(dispatchers::default());
        assert!(model.try_spawn(async { Err::<(), _>("awaited") }).await.is_err());
        model.with(JobContext::new().on_failure(drop)).launch(async { Err("handled") }).join().await;
    });
}

#[test]
fn the_tests_own_panic_comes_first() {
    let report = failure_of(|| {
        run_test(async {
            test::background_scope().launch(async { Err("no network") }).join().await;
            panic!("its own");
        })
    });
    assert_eq!(report, "its own");
}

#[test]
fn a_tokio_timer_fails_with_the_alternative() {
    let sleep = || async { tokio::time::sleep(ms(1)).await };
    let expected = ["no runtime inside `run_test`", "`delay`", "start_paused"];
    assert_mentions(&failure_of(|| run_test(sleep())), &expected);
    let in_supervised_job = async { Scope::supervisor(dispatchers::default()).launch(sleep()).join().await };
    assert_mentions(&failure_of(|| run_test(in_supervised_job)), &expected);
}
