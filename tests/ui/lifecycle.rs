use crate::support::*;
use flowline::LifecycleState::{Created, Destroyed, Resumed, Started};
use flowline::prelude::*;
use flowline::test::{self, CheckExt, run_test};

async fn set(window: &Lifecycle, state: LifecycleState) {
    window.set(state);
    test::run_current().await;
}

#[test]
fn a_hidden_window_stops_its_shared_upstream() {
    run_test(async {
        let (window, log, model) = (Lifecycle::new(), TextLog::default(), Scope::new(dispatchers::default()));
        let events = log.clone();
        let feed = flow(async move |mut out| {
            events.push_text("connected");
            let _cleanup = events.cleanup();
            out.emit(1).await;
            await_cancellation().await
        });
        let prices = feed.state_in(&model, SharingStarted::while_subscribed(ms(50)), 0);
        prices.flow_with_lifecycle(&window, Started).checked().launch_in(&current_scope());

        for (state, wait, expected) in [
            (Created, 100, None),
            (Started, 100, Some("connected")),
            (Resumed, 100, None),
            (Created, 49, None),
            (Resumed, 100, None),
            (Created, 51, Some("cleaned")),
            (Started, 100, Some("connected")),
            (Destroyed, 51, Some("cleaned")),
        ] {
            window.set(state);
            test::advance_time_by(ms(wait)).await;
            assert_eq!(log.take(), Vec::from_iter(expected), "{wait} ms after {state:?}");
        }
    });
}

#[test]
fn hiding_loses_no_event_and_delivers_none_late() {
    run_test(async {
        let (window, log, (sender, events)) = (Lifecycle::new(), TextLog::default(), channel(8));
        (1..=3).for_each(|n| sender.try_send(n).unwrap());
        let shown = log.clone();
        let show = async move |n| {
            delay(ms(10)).await;
            shown.push_text(n);
        };
        current_scope().launch(events.receive_as_flow().flow_with_lifecycle(&window, Started).checked().collect(show));

        set(&window, Started).await;
        window.set(Created);
        test::advance_until_idle().await;
        assert_eq!(log.take(), ["1"]);
        window.set(Started);
        test::advance_until_idle().await;
        assert_eq!(log.take(), ["2", "3"]);
    });
}

#[test]
fn a_run_cleans_up_before_the_next_and_before_the_end() {
    run_test(async {
        let (window, log) = (Lifecycle::new(), TextLog::default());
        let events = log.clone();
        let job = current_scope().launch(window.repeat_on_lifecycle(Resumed, async move || {
            events.push_text("started");
            let _cleanup = events.cleanup();
            await_cancellation().await
        }));
        for state in [Resumed, Started, Resumed] {
            set(&window, state).await;
        }
        assert_eq!(log.take(), ["started"]);
        test::advance_until_idle().await;
        assert_eq!(log.take(), ["cleaned", "started"]);
        drop(window);
        job.join().await;
        assert_eq!((log.take(), job.state()), (vec!["cleaned".into()], JobState::Completed));
    });
}

#[test]
fn an_error_ends_the_repetition() {
    let window = Lifecycle::new();
    window.set(Started);
    assert_eq!(run_test(window.repeat_on_lifecycle(Started, async || Err("offline"))), Err("offline"));
}

#[test]
fn a_destroyed_lifecycle_stays_so_and_starts_nothing() {
    let window = Lifecycle::new();
    window.set(Destroyed);
    window.set(Resumed);
    assert_eq!(window.state().value(), Destroyed);
    assert_eq!(run_test(flow_of([1]).flow_with_lifecycle(&window, Created).count()), 0);
}

#[test]
fn no_event_is_taken_after_the_collector_hides_the_window() {
    for uses_repeat in [false, true] {
        flowline::test::run_test(async {
            let (lifecycle, (sender, receiver)) = (std::rc::Rc::new(Lifecycle::new()), channel(Capacity::Unlimited));
            (1..=3).for_each(|event| sender.try_send(event).unwrap());
            let (scope, events) = (Scope::new(dispatchers::main_immediate()), receiver.receive_as_flow());
            let owner = lifecycle.clone();
            let hide = move |_| owner.set(LifecycleState::Created);
            if uses_repeat {
                scope.launch_local(lifecycle.repeat_on_lifecycle(LifecycleState::Started, || events.for_each(hide)));
            } else {
                scope.launch_local(events.flow_with_lifecycle(&lifecycle, LifecycleState::Started).for_each(hide));
            }
            lifecycle.set(LifecycleState::Started);
            flowline::test::run_current().await;
            assert_eq!(receiver.try_recv(), Ok(2));
        });
    }
}

#[test]
fn a_stop_and_a_start_in_one_turn_restart_the_body() {
    flowline::test::run_test(async {
        let (lifecycle, run_count) = (Lifecycle::new(), MutableStateFlow::new(0));
        let counter = run_count.clone();
        let body = async move || counter.update(|count| count + 1);
        current_scope().launch(lifecycle.repeat_on_lifecycle(LifecycleState::Started, body));
        lifecycle.set(LifecycleState::Started);
        flowline::test::run_current().await;
        lifecycle.set(LifecycleState::Created);
        lifecycle.set(LifecycleState::Started);
        flowline::test::run_current().await;
        assert_eq!(run_count.value(), 2);
    });
}
