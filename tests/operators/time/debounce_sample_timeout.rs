use crate::fixtures::timed::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::io;
use std::task::{Context, Waker};
use std::time::Duration;

#[test]
fn debounce_emits_after_a_timeout_and_flushes_at_completion() {
    let typed = create_timed_flow([(0, 1), (90, 2), (90, 3), (150, 4), (10, 5)]);
    assert_eq!(collect_trace(typed.debounce(ms(100)), 0), (vec![(280, 3), (340, 5)], 340, Ok(())));
}

#[test]
fn debounce_suspends_the_upstream_and_its_timer_while_the_downstream_is_pending() {
    let log = TimedLog::default();
    let typed = log.record_values(create_timed_flow([(0, 1), (20, 2), (20, 3)])).concat(ends_after(500));
    assert_eq!(collect_trace(typed.debounce(ms(10)), 100), (vec![(10, 1), (120, 2), (230, 3)], 720, Ok(())));
    assert_eq!(log.get_times(), [0, 20, 130]);
}

#[test]
fn an_error_discards_what_debounce_and_sample_hold() {
    let source = create_timed_flow([(0, 1), (150, 2)]).concat(fails_after(10, "broken"));
    assert_eq!(collect_trace(source.clone().debounce(ms(100)), 0), (vec![(100, 1)], 160, Err("broken")));
    assert_eq!(collect_trace(source.clone().debounce(ms(100)), 20), (vec![(100, 1)], 160, Err("broken")));
    assert_eq!(collect_trace(source.sample(ms(100)), 500), (vec![(100, 1)], 600, Err("broken")));
}

#[test]
fn each_value_can_have_its_own_timeout() {
    let waits = create_timed_flow([(0, 500), (10, 20), (100, 300), (10, 0), (10, 40)]).concat(ends_after(100));
    assert_eq!(collect_trace(waits.clone().debounce_by(|&wait| ms(wait)), 0).0, [(30, 20), (120, 0), (170, 40)]);
    assert_eq!(collect_trace(waits.debounce_by(|&wait| ms(wait)), 15).0, [(30, 20), (120, 0), (175, 40)]);
}

#[test]
fn a_timeout_of_zero_keeps_every_value() {
    assert_eq!(collect_values(from_iter(0..100).debounce(Duration::ZERO)).0, Vec::from_iter(0..100));
}

#[tokio::test(start_paused = true)]
async fn debounce_emits_a_value_whose_time_passed_before_the_next_poll() {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let source = flow(async move |mut out| {
        while let Some(value) = receiver.recv().await {
            out.emit(value).await;
        }
    });
    let mut collecting = std::pin::pin!(source.debounce(ms(100)).to_vec());
    sender.send(1).unwrap();
    assert!(futures::poll!(&mut collecting).is_pending());
    tokio::time::advance(ms(200)).await;
    sender.send(2).unwrap();
    drop(sender);
    assert_eq!(collecting.await, [1, 2]);
}

#[test]
fn sample_emits_the_newest_value_of_each_period_that_has_one() {
    let source = create_timed_flow([(30, 1), (30, 2), (200, 3), (60, 4)]);
    assert_eq!(collect_trace(source.sample(ms(100)), 0), (vec![(100, 2), (300, 3)], 320, Ok(())));
}

#[test]
fn a_tick_waits_for_a_pending_downstream_and_the_next_period_starts_there() {
    let source = create_timed_flow([(30, 1), (100, 2), (300, 3)]).concat(ends_after(500));
    assert_eq!(collect_trace(source.sample(ms(100)), 130), (vec![(100, 1), (230, 2), (460, 3)], 930, Ok(())));
}

#[test]
fn sample_sets_no_timer_while_it_has_no_value_and_still_does_not_drift() {
    run_test(async {
        let scope = Scope::new(dispatchers::default());
        let sampled = create_timed_flow([(30, 1), (1000, 2)]).concat(never_emit()).sample(ms(100)).launch_in(&scope);
        flowline::test::advance_until_idle().await;
        assert_eq!((get_millis(), sampled.is_completed()), (1100, false));
    });
}

#[test]
#[should_panic = "a period above zero"]
fn a_period_of_zero_is_refused() {
    let _ = flow_of([1]).sample(Duration::ZERO);
}

#[test]
fn a_timeout_is_an_ordinary_error_that_follows_the_cleanup() {
    let log = TimedLog::default();
    let source = log.add_guard("upstream", 5, create_timed_flow([(80, 1), (80, 2), (500, 3)]));
    assert_eq!(collect_trace(source.timeout(ms(100)), 0), (vec![(80, 1), (160, 2)], 265, Err(Elapsed)));
    assert_eq!(collect_trace(never_emit::<u8>().timeout(ms(100)), 0), (vec![], 100, Err(Elapsed)));
}

#[test]
fn time_spent_downstream_does_not_count_towards_a_timeout() {
    let source = create_timed_flow([(10, 1), (350, 2), (500, 3)]);
    assert_eq!(collect_trace(source.timeout(ms(100)), 300), (vec![(10, 1), (360, 2)], 760, Err(Elapsed)));
}

#[test]
fn a_timeout_converts_into_the_error_of_the_flow() {
    let limited = never_emit::<u8>().with_error::<io::Error>().timeout(ms(100));
    assert_eq!(run_test(limited.to_vec()).unwrap_err().kind(), io::ErrorKind::TimedOut);
}

#[test]
fn an_inner_timeout_does_not_absorb_the_outer_one() {
    let recovering = never_emit::<u8>().timeout(ms(500)).catch(|_| flow_of([0]));
    assert_eq!(collect_trace(recovering.timeout(ms(100)), 0), (vec![], 100, Err(Elapsed)));
}

#[test]
fn huge_durations_mean_never() {
    let source = create_timed_flow([(10, 1), (10, 2)]);
    for never in [Duration::MAX, Duration::MAX / 10] {
        assert_eq!(collect_values(source.clone().debounce(never)).0, [2]);
        assert_eq!(collect_values(source.clone().sample(never)).0, [0; 0]);
        assert_eq!(collect_values(source.clone().timeout(never)), (vec![1, 2], Ok(())));
    }
}

#[test]
fn the_operators_fire_on_the_system_clock() {
    let once = flow_of([1]).concat(never_emit());
    run_blocking(async {
        assert_eq!(once.clone().debounce(ms(1)).first().await, Some(1));
        assert_eq!(once.clone().sample(Duration::from_nanos(1)).first().await, Some(1));
        assert_eq!(once.timeout(ms(1)).to_vec().await, Err(Elapsed));
    });
}

#[test]
fn an_upstream_error_does_not_overtake_the_value_that_waits_in_a_timeout() {
    let source = flow_of([1, 2]).concat(failing(io::ErrorKind::Other)).map_err(io::Error::from);
    let (seen, ended, end) = collect_trace(source.timeout(ms(50)), 100);
    assert_eq!((seen, ended, end.unwrap_err().kind()), (vec![(0, 1), (100, 2)], 200, io::ErrorKind::Other));
}

#[tokio::test(start_paused = true)]
async fn an_alarm_moves_to_an_earlier_deadline_and_to_a_new_waker() {
    let began = tokio::time::Instant::now();
    let waits = flow(async |mut out| {
        out.emit(500).await;
        tokio::time::sleep(ms(10)).await;
        out.emit(20).await;
    });
    assert_eq!(tokio::spawn(waits.concat(never_emit()).debounce_by(|&wait| ms(wait)).first()).await.unwrap(), Some(20));
    assert_eq!(began.elapsed(), ms(30));

    let mut moved = std::pin::pin!(flow_of([1]).concat(never_emit()).debounce(ms(20)).first());
    assert!(moved.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert_eq!(tokio::time::timeout(ms(500), moved).await, Ok(Some(1)));
    assert_eq!(began.elapsed(), ms(50));
}
