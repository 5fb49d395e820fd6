use crate::{TimedLog, fail_after, ms};
use flowline::prelude::*;
use flowline::test::{advance_until_idle, now, run_test};
use futures::FutureExt;
use std::io;
use std::panic::AssertUnwindSafe;

#[test]
fn a_childs_error_cancels_its_siblings_and_reaches_the_caller_after_their_cleanup() {
    run_test(async {
        let log = TimedLog::default();
        let failed = scope(async |scope| {
            scope.launch(log.create_guarded_body("sibling", 20));
            scope.with(JobContext::new().named("loader")).launch(async {
                delay(ms(5)).await;
                Err(io::Error::from(io::ErrorKind::NotFound))
            });
            log.create_guarded_body("body", 10).await;
        });
        let error = failed.await.unwrap_err();
        assert_eq!((log.take(), now()), (vec!["body@15".into(), "sibling@25".into()], ms(25)));
        assert_eq!((error.job_name(), error.launch_site().unwrap().file()), (Some("loader"), file!()));
        assert!(error.downcast_ref::<String>().is_none());
        assert_eq!(error.downcast::<io::Error>().unwrap().kind(), io::ErrorKind::NotFound);
    });
}

#[test]
fn an_error_keeps_its_type_through_nested_scopes() {
    let inner = async || scope(async |scope| drop(scope.launch(fail_after(1, "deep")))).await;
    let outer = run_test(scope(async |scope| drop(scope.launch(inner()))));
    assert_eq!(outer.unwrap_err().downcast::<&str>().unwrap(), "deep");
}

#[test]
fn a_panic_resumes_in_the_caller_after_cleanup() {
    run_test(async {
        let log = TimedLog::default();
        let panicking = scope(async |scope| {
            scope.launch(log.create_guarded_body("sibling", 10));
            drop(scope.spawn(async { std::panic::panic_any(7_u8) }));
        });
        let payload = AssertUnwindSafe(panicking).catch_unwind().await.unwrap_err();
        assert_eq!((payload.downcast_ref(), log.take()), (Some(&7_u8), vec!["sibling@10".into()]));

        let elsewhere = with_context(dispatchers::io(), async { std::panic::panic_any(8_u8) });
        assert_eq!(AssertUnwindSafe(elsewhere).catch_unwind().await.unwrap_err().downcast_ref(), Some(&8_u8));
    });
}

#[test]
fn under_a_supervisor_a_failure_reaches_the_handler_and_siblings_continue() {
    run_test(async {
        let log = TimedLog::default();
        let scope = Scope::supervisor(log.handler());
        scope.launch(fail_after(5, "first")).join().await;
        drop(scope.spawn(async { panic!("second") }));
        assert_eq!(scope.spawn(delay(ms(5))).await.ok(), Some(()));
        assert_eq!(log.take(), ["handled first@5", "handled panicked: second@5"]);
    });
}

#[test]
fn a_long_lived_scope_fails_as_a_whole_and_reports_once() {
    run_test(async {
        let log = TimedLog::default();
        let scope = Scope::new(log.handler());
        scope.launch(log.create_guarded_body("sibling", 10));
        scope.launch(fail_after(5, "broken"));
        scope.job().join().await;
        assert_eq!(log.take(), ["sibling@15", "handled broken@15"]);

        let scope = Scope::new(log.handler());
        scope.launch(fail_after(5, "returned"));
        assert_eq!(scope.finish().await.unwrap_err().to_string(), "returned");
        assert!(log.take().is_empty());
    });
}

#[test]
fn a_supervised_result_that_no_caller_awaits_reports_its_failure() {
    run_test(async {
        let log = TimedLog::default();
        let scope = Scope::supervisor(log.handler());
        assert!(scope.try_spawn(fail_after(1, "awaited")).await.is_err());
        drop(scope.try_spawn(fail_after(1, "dropped early")));
        let joined = scope.try_spawn(fail_after(2, "only joined"));
        joined.join().await;
        delay(ms(7)).await;
        drop(joined);
        assert_eq!(log.take(), ["handled dropped early@2", "handled only joined@10"]);
    });
}

#[test]
fn a_scope_whose_caller_has_gone_reports_its_failure() {
    run_test(async {
        let log = TimedLog::default();
        let failing = || {
            scope(async |scope| {
                scope.launch(fail_after(5, "broken"));
                log.create_guarded_body("body", 20).await;
            })
        };
        let outer = Scope::supervisor(log.handler());
        let (noted, body) = (log.clone(), log.create_guarded_body("body", 20));
        outer.launch(async move {
            let failing = scope(async |scope| {
                scope.launch(fail_after(5, "broken"));
                body.await;
            });
            noted.record(with_timeout(ms(10), failing).await.is_err());
        });
        advance_until_idle().await;
        assert_eq!(log.take(), ["body@25", "handled broken@25", "true@25"]);

        assert_eq!(failing().timeout(ms(10)).await.unwrap().unwrap_err().to_string(), "broken");
    });
}

#[test]
fn a_second_failure_reaches_the_handler() {
    run_test(async {
        let log = TimedLog::default();
        let failed = with_context(
            log.handler(),
            scope(async |scope| {
                scope.launch(async {
                    let _guard = finally((), async |()| panic!("in cleanup"));
                    await_cancellation().await
                });
                scope.launch(fail_after(5, "first"));
            }),
        );
        assert_eq!(failed.await.unwrap_err().to_string(), "first");
        assert_eq!(log.take(), ["handled panicked: in cleanup@5"]);
    });
}

#[test]
fn awaiting_a_cancelled_result_is_an_ordinary_error() {
    run_test(async {
        let log = TimedLog::default();
        let scope = Scope::supervisor(log.handler());
        let cancelled = scope.spawn(delay(ms(100)));
        cancelled.cancel();
        scope.launch(cancelled).join().await;
        assert_eq!(log.take(), ["handled the job was cancelled@0"]);
    });
}

#[test]
fn await_all_keeps_order_and_fails_fast() {
    run_test(async {
        let scope = Scope::supervisor(JobContext::new());
        let after = |millis| scope.start(Start::Lazy).spawn(delay(ms(millis)).map(move |()| millis));
        assert_eq!((await_all([30, 10, 20].map(after)).await.unwrap(), now()), (vec![30, 10, 20], ms(30)));

        let jobs = [scope.spawn(delay(ms(100))), scope.try_spawn(fail_after(5, "broken"))];
        assert_eq!((await_all(jobs).await.unwrap_err().to_string(), now()), ("broken".into(), ms(35)));
    });
}

#[test]
fn panics_in_destructors_and_handlers_do_not_hang_a_join() {
    struct PanicOnDrop;
    impl Drop for PanicOnDrop {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }
    run_test(async {
        let log = TimedLog::default();
        let (scope, guard) = (Scope::supervisor(log.handler()), log.create_guard("closed", 5));
        let job = scope.start(Start::Undispatched).launch(async {
            let _held = (PanicOnDrop, guard);
            await_cancellation().await
        });
        job.on_completion(|_| panic!("in a handler"));
        job.cancel_and_join().await;
        assert_eq!(log.take(), ["closed@5", "handled panicked: in drop@5", "handled panicked: in a handler@5"]);

        let scope = Scope::supervisor(JobContext::new().on_failure(|_| panic!("in the failure handler")));
        scope.launch(fail_after(1, "broken")).join().await;
    });
}

#[test]
#[should_panic(expected = "broken")]
fn a_failure_in_the_root_job_is_a_panic() {
    run_blocking(async { current_scope().launch(fail_after(0, "broken")) });
}
