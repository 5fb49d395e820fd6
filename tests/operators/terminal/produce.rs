//! Flows as channels, and channels as flows.

use crate::support::{TimedLog, dispatcher_name, get_millis, ms};
use flowline::prelude::*;
use flowline::test::{CheckExt, Downstream, collect_checked, dispatcher, run_test};

#[test]
fn the_job_starts_immediately_on_the_fused_dispatcher() {
    run_test(async {
        let places = flow_of([()]).map(|()| (dispatcher_name(), get_millis())).flow_on(dispatcher("db"));
        let receiver = places.produce_in(&current_scope());
        delay(ms(10)).await;
        assert_eq!(receiver.consume_as_flow().to_vec().await, [("db".to_owned(), 0)]);
    });
}

#[test]
fn an_error_goes_to_the_receiver_after_the_values_and_does_not_fail_the_scope() {
    for downstream in [Downstream::Prompt, Downstream::Suspending] {
        run_test(async {
            let scope = Scope::new(dispatchers::default());
            let from_flow = flow_of([1]).concat(failing("broken")).produce_in(&scope);
            let from_body = scope.produce(4, async |sender| {
                sender.send(1).await.unwrap();
                drop(sender);
                delay(ms(1)).await;
                Err("broken")
            });
            for receiver in [from_flow, from_body] {
                assert_eq!(collect_checked(receiver.consume_as_flow(), downstream).await, (vec![1], Err("broken")));
            }
            assert!(scope.job().is_active());
        });
    }
}

#[test]
fn dropping_the_receiver_cancels_the_producer_before_a_send_can_fail() {
    run_test(async {
        let log = TimedLog::default();
        let theirs = log.clone();
        let ended = scope(async |scope| {
            let receiver = scope.produce(0, async move |sender| {
                let _guard = theirs.create_guard("producer", 50);
                loop {
                    sender.send(1).await.unwrap();
                }
            });
            receiver.recv().await
        });
        assert_eq!((ended.await.unwrap(), log.get_text().as_str()), (Some(1), "producer@50"));
    });
}

#[test]
fn a_cancelled_scope_aborts_the_channel_after_the_producer_has_cleaned_up() {
    run_test(async {
        let (scope, log) = (Scope::new(dispatchers::default()), TimedLog::default());
        let theirs = log.clone();
        let receiver = scope.produce(1, async move |sender| {
            let _guard = theirs.create_guard("producer", 50);
            sender.send(1).await.unwrap();
            await_cancellation().await
        });
        delay(ms(10)).await;
        scope.cancel();
        assert_eq!(
            (receiver.consume_as_flow().catch_abort(|_| flow_of([-1])).to_vec().await, get_millis()),
            (vec![1, -1], 60)
        );
        let unstarted = flow_of([1]).produce_in(&scope);
        assert!(flowline::scope(async |_| unstarted.recv().await).await.unwrap_err().is_aborted());
    });
}

#[test]
fn a_panic_fails_the_scope_before_a_receiver_in_it_sees_the_end() {
    run_test(async {
        let log = TimedLog::default();
        let failed = scope(async |scope| {
            let receiver = scope.produce::<u8, _, (), _, _>(0, async |_| std::panic::resume_unwind(Box::new(())));
            receiver.recv().await;
            log.record("took the panic for the end");
        });
        let failed = futures::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(failed)).await;
        assert!(!matches!(failed, Ok(Ok(()))));
        assert_eq!(log.get_text(), "");
    });
}

#[test]
fn a_receiver_that_outlives_a_panicking_producer_does_not_take_its_values_for_all() {
    run_test(async {
        let scope = Scope::supervisor(JobContext::new().on_failure(|error| assert!(error.is_panic())));
        let receiver = from_iter(1..).on_each(|n| assert!(*n < 2, "bad row")).produce_in(&scope);
        assert_eq!(receiver.recv().await, Some(1));
        let end = scope.spawn(async move { receiver.recv().await }).await.unwrap_err();
        assert_eq!(end.to_string(), "`produce_in` did not complete: panicked: bad row");
    });
}

#[test]
fn collectors_share_the_values_and_take_one_only_when_they_are_free() {
    run_test(async {
        let receiver = from_iter(1..=5).produce_in(&current_scope());
        let worker = |millis| {
            receiver.receive_as_flow().checked().on_each_async(async move |_| delay(ms(millis)).await).to_vec()
        };
        assert_eq!(futures::join!(worker(100), worker(30)), (vec![1], vec![2, 3, 4, 5]));
    });
}

#[test]
fn consuming_cancels_the_channel_for_other_receivers_too() {
    let (sender, receiver) = channel(2);
    let other = receiver.clone();
    (1..=2).for_each(|n| sender.try_send(n).unwrap());
    assert_eq!(run_blocking(receiver.consume_as_flow().checked().first()), Some(1));
    assert!(other.is_finished() && sender.is_closed());
}
