//! `channel_flow`, in the collecting task and behind a `flow_on`.

use crate::support::{TimedLog, get_millis, ms};
use flowline::prelude::*;
use flowline::sync::Mutex;
use flowline::test::{CheckExt, run_checked, run_test};
use std::cell::Cell;
use std::rc::Rc;

/// Runs `check` on the flow as it is, and on the flow fused with a `flow_on`.
fn here_and_elsewhere<T: Send + 'static, E: Failure + Send + 'static, F>(
    make: impl Fn() -> F,
    check: impl AsyncFn(BoxFlow<T, E>),
) where
    F: Flow<Item = T, Error = E> + Clone + Send + Sync + 'static,
{
    run_test(async { check(make().boxed()).await });
    run_test(async { check(make().flow_on(dispatchers::io()).boxed()).await });
}

#[test]
fn joined_futures_send_concurrently_and_need_not_be_send() {
    run_test(async {
        let sends = Rc::new(Cell::new(0));
        let both = channel_flow(async |sender| {
            let tick = async |period| {
                for _ in 0..2 {
                    delay(ms(period)).await;
                    sends.set(sends.get() + 1);
                    sender.send(Rc::new(period)).await.unwrap();
                }
            };
            futures::join!(tick(20), tick(30));
        });
        assert_eq!(run_checked(both.checked().map(|period| *period)).await.0, [20, 30, 20, 30]);
        assert_eq!(sends.get(), 8);
    });
}

#[test]
fn the_body_works_while_the_collector_waits() {
    let make = || {
        channel_flow(async |sender| {
            for n in 1..=3 {
                delay(ms(100)).await;
                sender.send(n).await.unwrap();
            }
        })
    };
    here_and_elsewhere(make, async |made| {
        made.checked().collect(async |_| delay(ms(300)).await).await;
        assert_eq!(get_millis(), 1000);
    });
}

#[test]
fn the_collector_can_wait_for_a_lock_that_the_body_holds() {
    run_test(async {
        let mutex = Mutex::new(());
        let locking = channel_flow(async |sender| {
            let _lock = mutex.lock().await;
            sender.send(1).await.unwrap();
            delay(ms(100)).await;
        });
        locking.checked().collect(async |_| drop(mutex.lock().await)).await;
        assert_eq!(get_millis(), 100);
    });
}

#[test]
fn queued_values_come_before_the_error_of_the_body() {
    let make = || {
        channel_flow(async |sender| {
            sender.send(1).await.unwrap();
            sender.send(2).await.unwrap();
            drop(sender);
            delay(ms(1)).await;
            Err("broken")
        })
    };
    here_and_elsewhere(make, async |failing| {
        assert_eq!(run_checked(failing.clone()).await, (vec![1, 2], Err("broken")));
        let slow = failing.checked().on_each_async(async |_| delay(ms(100)).await);
        assert_eq!(slow.catch(|_| flow_of([9])).to_vec().await, [1, 2, 9]);
    });
}

#[test]
fn queued_values_come_before_a_panic_behind_flow_on() {
    run_test(async {
        let log = TimedLog::default();
        let panicking = channel_flow(async |sender| {
            sender.send(1).await.unwrap();
            sender.send(2).await.unwrap();
            std::panic::resume_unwind(Box::new(()))
        });
        let theirs = log.clone();
        let collecting = panicking.flow_on(dispatchers::io()).collect(async move |n| {
            delay(ms(100)).await;
            theirs.record(n);
        });
        assert!(Scope::supervisor(dispatchers::default()).spawn(collecting).await.is_err());
        assert_eq!(log.get_text(), "1@100 2@200");
    });
}

#[test]
fn closing_with_an_error_stops_the_body_immediately_and_the_error_waits_for_the_values() {
    let make = || {
        channel_flow(async |sender| {
            let log = TimedLog::default();
            let _guard = log.create_guard("body", 50);
            sender.send(log.clone()).await.unwrap();
            sender.send(log).await.unwrap();
            sender.close_with("unplugged").unwrap();
            delay(ms(10_000)).await;
            Ok(())
        })
    };
    here_and_elsewhere(make, async |failing| {
        let mut text = String::new();
        let collecting = failing.checked().collect(async |log| {
            delay(ms(100)).await;
            log.record("value");
            text = log.get_text();
        });
        assert_eq!(collecting.await, Err("unplugged"));
        assert_eq!((text.as_str(), get_millis()), ("body@50 value@100 value@200", 200));
    });
}

#[test]
fn it_ends_once_the_body_has_returned_and_every_sender_is_gone() {
    let outliving = || {
        channel_flow(async |sender| {
            current_scope().launch(async move {
                delay(ms(100)).await;
                sender.send(1).await.unwrap();
            });
        })
    };
    let closing_early = || {
        channel_flow(async |sender| {
            sender.send(1).await.unwrap();
            sender.close();
            delay(ms(100)).await;
        })
    };
    let check =
        async |one: BoxFlow<u8, Never>| assert_eq!((one.checked().to_vec().await, get_millis()), (vec![1], 100));
    here_and_elsewhere(outliving, check);
    here_and_elsewhere(closing_early, check);
}

#[test]
fn a_stop_cancels_the_jobs_of_the_body_and_waits_for_them() {
    let make = || {
        channel_flow(async |sender| {
            let log = TimedLog::default();
            scope(async |scope| {
                for (millis, name) in [(30, "a"), (50, "b")] {
                    let (sender, log) = (sender.clone(), log.clone());
                    scope.launch(async move {
                        let _guard = log.create_guard(name, millis);
                        delay(ms(10)).await;
                        loop {
                            sender.send(log.clone()).await.unwrap();
                        }
                    });
                }
            })
            .await
        })
    };
    here_and_elsewhere(make, async |logs| {
        let log = logs.checked().first().await.unwrap().unwrap();
        assert_eq!((log.get_text().as_str(), get_millis()), ("a@40 b@60", 60));
    });
}

#[test]
fn an_endless_body_shares_its_thread_even_if_it_never_waits() {
    run_test(async {
        let endless = channel_flow(async |sender| while sender.send(()).await.is_ok() {});
        assert_eq!(endless.conflate().checked().take(5).count().await, 5);
    });
}
