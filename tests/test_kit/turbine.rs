use crate::*;
use flowline::prelude::*;
use flowline::test::{self, Event, TestExt, marbles, run_test, try_marbles};
use std::rc::Rc;

#[test]
fn waits_let_virtual_time_pass() {
    run_test(async {
        let mut letters = marbles::<char>("a 1min bc-|").map(Rc::new).test();
        assert_eq!(*letters.await_item().await, 'a');
        letters.expect_no_events();
        letters.skip_items(1).await;
        assert_eq!((letters.await_event().await, test::now()), (Event::Item('c'.into()), ms(60_002)));
        letters.await_complete().await;
    });
}

#[test]
fn it_subscribes_immediately_and_sees_each_state_of_another_dispatcher() {
    run_test(async {
        let status = MutableStateFlow::new("idle");
        let (mut shown, model) = (status.as_state_flow().test(), status.clone());
        assert_eq!(status.subscription_count().value(), 1);
        with_context(dispatchers::default(), async move { ["loading", "done"].map(|next| model.set(next)) }).await;
        assert_eq!(shown.take_event(), Some(Event::Item("idle")));
        assert_eq!(shown.await_item().await, "loading");
        assert_eq!(shown.expect_most_recent_item(), "done");
        drop(shown);
        assert_eq!(status.subscription_count().value(), 0);
    });
}

#[test]
fn cancelling_awaits_the_cleanup_and_gives_what_is_left() {
    run_test(async {
        let slow_to_stop = marbles::<u8>("(123)").on_completion_async(async |_| delay(ms(9)).await);
        let mut numbers = slow_to_stop.test();
        numbers.skip_items(1).await;
        assert_eq!((numbers.cancel().await, test::now()), (vec![Event::Item(2), Event::Item(3)], ms(9)));
    });
}

#[test]
fn dropping_a_wait_loses_no_event() {
    run_test(async {
        let mut late = marbles::<u8>("---7").test();
        assert_eq!(with_timeout(ms(1), late.await_item()).await, Err(Elapsed));
        assert_eq!(late.await_item().await, 7);
    });
}

#[test]
fn the_wrong_event_fails_with_the_timeline() {
    let report = failure_of(|| run_test(async { try_marbles::<u8, _>("1--#", "offline").test().skip_items(2).await }));
    let timeline = "\n         0ns  the item 1\n>        3ms  the error \"offline\"";
    assert_mentions(&report, &["expected an item at tests/test_kit/turbine.rs", "but got the error", timeline]);
}

#[test]
fn each_expectation_can_fail() {
    let fails = |diagram: &'static str, check: fn(test::Turbine<u8>) -> std::pin::Pin<Box<dyn Future<Output = ()>>>| {
        failure_of(|| run_test(async { check(marbles(diagram).test()).await }))
    };
    assert_mentions(&fails("1", |mut it| Box::pin(async move { it.await_complete().await })), &["expected the end"]);
    assert_mentions(&fails("|", |mut it| Box::pin(async move { _ = it.await_error().await })), &["got the end"]);
    assert_mentions(&fails("1", |it| Box::pin(async move { it.expect_no_events() })), &["expected no events"]);
    assert_mentions(&fails("-1", |mut it| Box::pin(async move { _ = it.expect_most_recent_item() })), &["none has"]);
    let past_the_end =
        fails("|", |mut it| Box::pin(async move { _ = (it.await_event().await, it.await_event().await) }));
    assert_mentions(&past_the_end, &["after the flow had ended"]);
}

#[test]
fn an_event_that_is_left_fails_the_test() {
    let report = failure_of(|| run_test(async { flow_of([1]).concat(failing("offline")).test().await_item().await }));
    assert_mentions(&report, &["dropped with events left", ">        0ns  the error \"offline\""]);
}

#[test]
fn a_wait_gives_up_in_real_time_whatever_the_virtual_clock_does() {
    for period in [ms(1), Duration::MAX] {
        let nothing_but_ticks = flow(async move |mut out| {
            out.emit(1).await;
            while is_active() {
                delay(period).await;
            }
        });
        let report =
            failure_of(|| create_short_timeout_runner().run(async { nothing_but_ticks.test().skip_items(2).await }));
        assert_mentions(
            &report,
            &["nothing came in 200ms", "expected an item at tests/test_kit/turbine.rs", "the item 1"],
        );
    }
}

#[test]
fn a_panic_in_the_flow_fails_the_wait_immediately() {
    let test = async { marbles::<u8>("-0").map(|n| 1 / n).test().await_item().await };
    assert_mentions(&failure_of(|| run_test(test)), &["the collection has stopped", "divide by zero"]);
}
