//! One-shot events, by the manual's recipe: an unlimited channel, collected as a flow.

use crate::support::*;
use flowline::prelude::*;
use flowline::test::{run_current, run_test};

#[test]
fn events_wait_for_a_collector_and_are_never_replayed() {
    let (sender, receiver) = channel(Capacity::Unlimited);
    let events = receiver.receive_as_flow();
    (1..=3).for_each(|event| sender.try_send(event).unwrap());
    assert_eq!(Manual::new(events.clone()).take(1), [1]);
    assert_eq!(Manual::new(events.clone()).all(), [2, 3]);
    assert!(Manual::new(events).all().is_empty());
}

#[test]
fn each_event_goes_to_exactly_one_collector() {
    let (sender, receiver) = channel(Capacity::Unlimited);
    let mut collectors = [(); 3].map(|()| Manual::new(receiver.receive_as_flow()));
    collectors.iter_mut().for_each(|collector| _ = collector.all());
    (1..=10).for_each(|event| sender.try_send(event).unwrap());
    let mut handled = collectors.each_mut().map(Manual::all).concat();
    handled.sort();
    assert_eq!(handled, Vec::from_iter(1..=10));
}

#[test]
fn an_event_survives_the_cancellation_of_the_collector_that_it_woke() {
    run_test(async {
        let ((sender, receiver), handled) = (channel(Capacity::Unlimited), EventLog::new());
        let log = handled.clone();
        let screen = current_scope().launch(receiver.receive_as_flow().for_each(move |event| log.push(event)));
        run_current().await;
        sender.try_send("navigate").unwrap();
        screen.cancel_and_join().await;
        assert!(handled.take().is_empty());
        assert_eq!(receiver.receive_as_flow().first().await, Some("navigate"));
    });
}
