use crate::common::EventLog;
use crate::ms;
use flowline::{prelude::*, test};
use futures::channel::oneshot;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

fn log_after(scope: &Scope, log: &EventLog<Duration>, duration: Duration) -> Job {
    let log = log.clone();
    scope.launch(async move {
        delay(duration).await;
        log.push(test::now());
    })
}

fn dispatcher_name() -> String {
    JobContext::current().dispatcher().unwrap().name().into()
}

#[test]
fn a_test_may_borrow_and_need_not_be_send() {
    let local = Rc::new(7);
    let (value, name) = test::run_test(async {
        delay(ms(1)).await;
        (*local, dispatcher_name())
    });
    assert_eq!((value, name.as_str()), (7, "main"));
}

#[test]
fn every_dispatcher_shares_the_thread_and_the_clock() {
    test::run_test(async {
        let here = thread::current().id();
        let named = [
            ("main", dispatchers::main()),
            ("default", dispatchers::default()),
            ("io", dispatchers::io()),
            ("db", test::dispatcher("db")),
        ];
        for (name, dispatcher) in named {
            let seen = with_context(dispatcher, async {
                delay(Duration::from_secs(100)).await;
                (dispatcher_name(), thread::current().id())
            });
            assert_eq!(seen.await, (name.into(), here));
        }
        assert_eq!(test::now(), Duration::from_secs(400));
    });
}

#[test]
fn other_threads_and_later_code_keep_the_real_dispatchers() {
    let real = dispatchers::default();
    test::run_test(async {
        assert_ne!(dispatchers::default(), real);
        assert_eq!(thread::spawn(dispatchers::default).join().unwrap(), real);
    });
    assert!(std::panic::catch_unwind(|| test::run_test(async { panic!("a failing test") })).is_err());
    assert_eq!(dispatchers::default(), real);
}

#[test]
fn time_stands_still_while_anything_can_run() {
    test::run_test(async {
        let (scope, log) = (Scope::new(dispatchers::default()), EventLog::default());
        log_after(&scope, &log, Duration::from_nanos(1));
        for _ in 0..1000 {
            yield_now().await;
        }
        test::run_current().await;
        assert_eq!((test::now(), log.take()), (Duration::ZERO, vec![]));
    });
}

#[test]
fn advancing_fires_timers_in_order_each_at_its_own_time() {
    test::run_test(async {
        let (scope, log) = (Scope::new(dispatchers::default()), EventLog::default());
        for millis in [30, 10, 31, 20, 500] {
            log_after(&scope, &log, ms(millis));
        }
        test::advance_time_by(ms(30)).await;
        assert_eq!((test::now(), log.take()), (ms(30), vec![ms(10), ms(20), ms(30)]));
        test::advance_until_idle().await;
        assert_eq!((test::now(), log.take()), (ms(500), vec![ms(31), ms(500)]));
    });
}

#[test]
fn a_cancelled_timer_does_not_move_the_clock() {
    test::run_test(async {
        assert_eq!(with_timeout(ms(5), delay(ms(900))).await, Err(Elapsed));
        test::advance_until_idle().await;
        assert_eq!(test::now(), ms(5));
    });
}

#[test]
fn huge_durations_mean_never_and_tiny_ones_count() {
    test::run_test(async {
        let (scope, log) = (Scope::new(dispatchers::default()), EventLog::default());
        for duration in [Duration::MAX, Duration::MAX / 10, Duration::from_nanos(1)] {
            log_after(&scope, &log, duration);
        }
        test::advance_time_by(Duration::MAX / 10).await;
        test::advance_time_by(Duration::MAX).await;
        assert_eq!(log.take(), [Duration::from_nanos(1)]);
        assert_eq!(with_timeout(Duration::MAX, delay(ms(1))).await, Ok(()));
    });
}

#[test]
fn cleanup_that_is_left_runs_before_the_test_returns() {
    let log = EventLog::default();
    test::run_test(async {
        let (scope, log) = (Scope::new(dispatchers::default()), log.clone());
        scope.launch(async move {
            let _cleanup = finally(log, async |log| {
                delay(ms(40)).await;
                log.push(test::now());
            });
            delay(Duration::MAX).await;
        });
        test::run_current().await;
    });
    assert_eq!(log.take(), [ms(40)]);
}

#[test]
fn the_main_dispatcher_of_a_test_that_has_ended_refuses_jobs() {
    let scope = test::run_test(async { Scope::new(JobContext::from(dispatchers::main()).on_failure(drop)) });
    let late = scope.launch(async {});
    run_blocking(late.join());
    assert!(late.error().unwrap().to_string().contains("its test has ended"));
}

#[test]
fn a_yield_lets_every_ready_job_run() {
    test::run_test(async {
        let jobs = [(); 3].map(|()| current_scope().launch(async {}));
        yield_now().await;
        assert!(jobs.iter().all(Job::is_completed));
    });
}

#[test]
fn the_background_ticks_on_and_never_keeps_the_test_from_being_idle() {
    let log = EventLog::default();
    test::run_test(async {
        let ticks = log.clone();
        test::background_scope().launch(async move {
            let _cleanup = finally(ticks.clone(), async |ticks| ticks.push(Duration::MAX));
            while is_active() {
                delay(ms(10)).await;
                ticks.push(test::now());
            }
        });
        current_scope().launch(delay(ms(25)));
        test::advance_until_idle().await;
        assert_eq!(test::now(), ms(25));
    });
    assert_eq!(log.take(), [ms(10), ms(20), Duration::MAX]);
}

#[test]
fn another_thread_can_wake_a_test() {
    let (sender, receiver) = oneshot::channel();
    let value = test::run_test(async {
        let mut receiver = receiver;
        assert!(futures::poll!(&mut receiver).is_pending());
        thread::spawn(|| sender.send(7));
        receiver.await
    });
    assert_eq!(value, Ok(7));
}

#[test]
#[should_panic(expected = "inside `run_test`")]
fn virtual_time_outside_a_test_is_rejected() {
    test::now();
}
