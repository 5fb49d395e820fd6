use crate::{TimedLog, ms};
use flowline::prelude::*;
use flowline::test::{now, run_test};
use std::cell::Cell;

#[test]
fn a_timeout_in_a_job_is_a_failure_that_is_seen() {
    run_test(async {
        let log = TimedLog::default();
        let scope = Scope::supervisor(log.handler());
        scope.launch(with_timeout(ms(5), delay(ms(10)))).join().await;
        assert_eq!(log.take(), [format!("handled {Elapsed}@5")]);
    });
}

#[test]
fn nested_timeouts_keep_apart() {
    run_test(async {
        assert_eq!(with_timeout(ms(50), with_timeout(ms(5), delay(ms(100)))).await, Ok(Err(Elapsed)));
        let retrying = async { while with_timeout(ms(7), delay(ms(100))).await.is_err() {} };
        assert_eq!((with_timeout(ms(50), retrying).await, now()), (Err(Elapsed), ms(55)));
    });
}

#[test]
fn ensure_active_stops_immediately_when_cancelled() {
    let rounds = Cell::new(0);
    let cancelled = run_test(scope(async |scope| {
        loop {
            ensure_active().await;
            rounds.set(rounds.get() + 1);
            if rounds.get() == 3 {
                scope.cancel();
            }
        }
    }));
    assert!(cancelled.is_err_and(|error| error.is_cancelled()));
    assert_eq!(rounds.get(), 3);
}

#[test]
fn busy_loops_in_one_task_all_make_progress() {
    let rounds = [Cell::new(0), Cell::new(0)];
    let busy = async |index: usize| {
        while rounds[1].get() < 3 {
            ensure_active().await;
            rounds[index].update(|rounds| rounds + 1);
        }
    };
    run_test(futures::future::join(busy(0), busy(1)));
    assert!(rounds[0].get() < 100_000);
}

#[test]
fn a_callback_is_called_off_only_if_it_has_not_answered() {
    run_test(async {
        let called_off = Cell::new(0);
        let answered = await_callback(|completer| {
            completer.complete(1);
            || called_off.set(1)
        });
        assert_eq!((answered.await.unwrap(), called_off.get()), (1, 0));

        let kept = Cell::new(None);
        let silent = await_callback(|completer| {
            kept.set(Some(completer));
            || called_off.set(2)
        });
        assert!(with_timeout(ms(5), silent).await.is_err());
        assert_eq!((kept.take().unwrap().complete(1), called_off.get()), (false, 2));

        assert!(await_callback::<u8, _, _>(|_dropped| || ()).await.unwrap_err().is_cancelled());
    });
}
