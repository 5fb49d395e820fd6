use crate::{TimedLog, fail_after, ms};
use flowline::prelude::*;
use flowline::test::{advance_time_by, advance_until_idle, now, run_current, run_test};
use futures::FutureExt;

#[test]
fn guards_clean_up_in_drop_order_before_join_returns() {
    run_test(async {
        let log = TimedLog::default();
        let noted = log.clone();
        let job = current_scope().launch(async move {
            let _connection = noted.create_guard("connection", 10);
            noted.create_guarded_body("cursor", 20).await;
        });
        run_current().await;
        job.cancel_and_join().await;
        assert_eq!(log.take(), ["cursor@20", "connection@30"]);
    });
}

#[test]
fn cleanup_left_by_cleanup_runs_next() {
    run_test(async {
        let log = TimedLog::default();
        let body = async {
            let _last = log.create_guard("last", 1);
            let _first = finally(log.clone(), async |log| drop(log.create_guard("nested", 10)));
        };
        with_timeout(ms(100), body).await.unwrap();
        assert_eq!(log.take(), ["nested@10", "last@11"]);
    });
}

#[test]
fn a_dropped_guard_runs_concurrently_with_the_body_and_a_finished_one_in_place() {
    run_test(async {
        let log = TimedLog::default();
        let body = async {
            log.create_guard("in place", 10).finish().await;
            drop(log.create_guard("beside", 50));
            delay(ms(5)).await;
            log.record("body");
        };
        scope(async |_| body.await).await.unwrap();
        assert_eq!(log.take(), ["in place@10", "body@15", "beside@60"]);
    });
}

#[test]
fn an_owner_that_is_dropped_passes_its_cleanup_on() {
    run_test(async {
        let log = TimedLog::default();
        let inner = with_timeout(ms(10), log.create_guarded_body("closed", 100));
        assert_eq!(with_timeout(ms(20), inner).await, Err(Elapsed));
        assert_eq!((log.take(), now()), (vec!["closed@110".into()], ms(110)));
    });
}

#[test]
fn a_non_cancellable_section_runs_to_its_end_and_nothing_after_it_does() {
    run_test(async {
        let log = TimedLog::default();
        let noted = log.clone();
        let job = current_scope().launch(async move {
            let (_guard, inside) = (noted.create_guard("guard", 1), noted.clone());
            non_cancellable(async move {
                with_context(dispatchers::io(), delay(ms(50))).await;
                ensure_active().await;
                inside.record("saved");
            })
            .await;
            noted.record("went on");
        });
        advance_time_by(ms(10)).await;
        job.cancel_and_join().await;
        assert_eq!(log.take(), ["saved@50", "guard@51"]);
    });
}

#[test]
fn cleanup_can_start_jobs_and_keeps_the_original_error() {
    run_test(async {
        let log = TimedLog::default();
        let failed = try_scope(async |_| {
            let _guard = finally(log.clone(), async |log| {
                scope(async |scope| drop(scope.launch(delay(ms(10))))).await.unwrap();
                log.record("closed");
            });
            fail_after(5, "original").await
        });
        assert_eq!(failed.await.unwrap_err().to_string(), "original");
        assert_eq!(log.take(), ["closed@15"]);
    });
}

#[test]
fn a_dropped_scope_or_context_switch_is_awaited() {
    run_test(async {
        let log = TimedLog::default();
        let open = scope(async |scope| {
            scope.launch(log.create_guarded_body("child", 30));
            with_context(dispatchers::io(), log.create_guarded_body("elsewhere", 20)).await;
        });
        assert!(with_timeout(ms(10), open).await.is_err());
        assert_eq!((log.take(), now()), (vec!["elsewhere@30".into(), "child@40".into()], ms(40)));
    });
}

#[test]
fn a_panic_in_one_cleanup_does_not_skip_the_rest() {
    run_test(async {
        let log = TimedLog::default();
        let (scope, guard) = (Scope::supervisor(log.handler()), log.create_guard("closed", 5));
        scope.launch(async {
            let _guard = guard;
            let _broken = finally((), async |()| panic!("in cleanup"));
        });
        advance_until_idle().await;
        assert_eq!(log.take(), ["closed@5", "handled panicked: in cleanup@5"]);
    });
}

#[test]
fn with_no_owner_cleanup_runs_in_order_in_the_context_that_it_was_made_under() {
    let (sender, closed) = std::sync::mpsc::channel();
    let guard = move |step: u8| {
        finally(sender.clone(), async move |sender| {
            delay(ms(u64::from(3 - step))).await;
            sender.send((step, JobContext::current().name().map(str::to_owned))).unwrap();
        })
    };
    let guards = run_blocking(with_context(JobContext::new().named("maker"), async move { (guard(1), guard(2)) }));
    let holder = with_timeout(ms(1000), async {
        let _guards = guards;
        await_cancellation().await
    });
    assert!(holder.now_or_never().is_none());
    let next = || closed.recv_timeout(ms(60_000)).unwrap();
    assert_eq!([next(), next()], [(1, Some("maker".into())), (2, Some("maker".into()))]);
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn cleanup_dropped_by_tokios_select_can_use_tokio() {
    let (sender, closed) = tokio::sync::oneshot::channel();
    let loser = async {
        let _guard = finally(sender, async |sender| {
            tokio::time::sleep(ms(1)).await;
            sender.send("closed").unwrap();
        });
        await_cancellation().await
    };
    tokio::select! {
        biased;
        () = loser => unreachable!(),
        () = async {} => {}
    }
    assert_eq!(closed.await, Ok("closed"));
}
