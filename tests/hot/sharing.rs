//! When a shared upstream starts and stops.

use crate::support::*;
use flowline::prelude::*;
use flowline::test::{run_current, run_test};
use flowline::{NoFirstValue, SharingCommand};
use std::assert_matches;
use std::time::Duration;

/// Emits 1 and waits indefinitely. It logs its start and its stop, and takes `cleanup` ms to clean up.
fn sensor(log: &EventLog<(u64, &'static str)>, cleanup: u64) -> impl Flow<Item = u32, Error = Never> + Clone + use<> {
    let log = log.clone();
    flow(async move |mut out| {
        log.push((get_millis(), "start"));
        let _guard = finally(log, async move |log| {
            delay(ms(cleanup)).await;
            log.push((get_millis(), "stop"));
        });
        out.emit(1).await;
        std::future::pending::<()>().await;
    })
}

#[test]
fn a_subscriber_that_leaves_before_the_sharing_job_runs_still_starts_a_lazy_upstream() {
    run_test(async {
        let ((scope, _), log) = (watched_scope(), EventLog::new());
        let state = sensor(&log, 0).state_in(&scope, SharingStarted::lazily(), 0);
        assert_eq!(state.clone().first().await, Some(0));
        run_current().await;
        assert_eq!((state.value(), log.take()), (1, vec![(0, "start")]));
    });
}

#[test]
fn a_subscriber_that_leaves_immediately_restarts_the_stop_timer() {
    run_test(async {
        let ((scope, _), log) = (watched_scope(), EventLog::new());
        let state = sensor(&log, 0).state_in(&scope, SharingStarted::while_subscribed(ms(100)), 0);
        for _ in 0..3 {
            state.clone().first().await;
            delay(ms(60)).await;
        }
        delay(ms(1000)).await;
        assert_eq!(log.take(), [(0, "start"), (220, "stop")]);
    });
}

#[test]
fn reading_does_not_start_the_upstream_and_state_in_lags() {
    run_test(async {
        let ((scope, _), source) = (watched_scope(), MutableStateFlow::new(1));
        let lazy = source.as_state_flow().state_in(&scope, SharingStarted::lazily(), 0);
        let eager = source.as_state_flow().state_in(&scope, SharingStarted::eagerly(), 0);
        assert_eq!((lazy.value(), eager.value()), (0, 0));
        run_current().await;
        source.set(2);
        assert_eq!((lazy.value(), eager.value()), (0, 1));
    });
}

#[test]
fn an_eager_share_misses_nothing_of_an_upstream_that_has_subscribed() {
    run_test(async {
        let ((scope, _), source) = (watched_scope(), MutableSharedFlow::with_buffer(0, 1, BufferOverflow::Suspend));
        let late = source.as_shared_flow().state_in(&scope, SharingStarted::eagerly(), 0);
        let early = source.subscribe().state_in(&scope, StartOnce::Eagerly, 0);
        source.try_emit(1).unwrap();
        run_current().await;
        assert_eq!((late.value(), early.value()), (0, 1));
    });
}

#[test]
fn two_merged_branches_of_a_lazy_share_both_get_the_first_value() {
    run_test(async {
        let (scope, _) = watched_scope();
        let shared = flow_of([1, 2]).share(&scope, SharingStarted::lazily(), 0);
        let mut seen = shared.subscribe().merge(shared.subscribe().map(|n| n * 10)).to_vec().await;
        seen.sort();
        assert_eq!(seen, [1, 2, 10, 20]);
    });
}

#[test]
fn a_restart_waits_for_the_old_runs_cleanup() {
    run_test(async {
        let ((scope, _), log) = (watched_scope(), EventLog::new());
        let shared = sensor(&log, 50).share_in(&scope, SharingStarted::while_subscribed(Duration::ZERO), 0);
        shared.clone().first().await;
        delay(ms(10)).await;
        assert_eq!(timeline(shared.take(1)).await.0, [(50, 1)]);
        delay(ms(1000)).await;
        assert_eq!(log.take(), [(0, "start"), (50, "stop"), (50, "start"), (100, "stop")]);
    });
}

#[test]
fn cancelling_the_scope_awaits_the_upstreams_cleanup() {
    run_test(async {
        let ((scope, _), log) = (watched_scope(), EventLog::new());
        sensor(&log, 50).share_in(&scope, SharingStarted::eagerly(), 0).first().await;
        scope.job().cancel_and_join().await;
        assert_eq!(log.take(), [(0, "start"), (50, "stop")]);
    });
}

#[test]
fn a_collector_of_derived_state_keeps_a_shared_upstream_running() {
    run_test(async {
        let ((scope, _), log) = (watched_scope(), EventLog::new());
        let state = sensor(&log, 0).state_in(&scope, SharingStarted::while_subscribed(ms(5)), 0);
        let shown = state.map_state(|n| n * 10).take(2).on_each_async(async |_| delay(ms(20)).await);
        assert_eq!(shown.to_vec().await, [0, 10]);
        delay(ms(1000)).await;
        assert_eq!(log.take(), [(0, "start"), (45, "stop")]);
    });
}

#[test]
fn a_custom_policy_starts_stops_and_resets_and_its_repeats_are_ignored() {
    use SharingCommand::{Start, Stop, StopAndResetReplayCache};
    run_test(async {
        let ((scope, _), log) = (watched_scope(), EventLog::new());
        let script = flow_of([Start, Start, Stop, StopAndResetReplayCache, Start]);
        let policy = SharingStarted::custom(move |_| script.clone().on_each_async(async |_| delay(ms(10)).await));
        let state = sensor(&log, 0).state_in(&scope, policy, 0);
        assert_eq!(timeline(state.take(4)).await.0, [(0, 0), (10, 1), (40, 0), (50, 1)]);
        delay(ms(1000)).await;
        assert_eq!(log.take(), [(10, "start"), (30, "stop"), (50, "start")]);
    });
}

#[test]
fn an_endless_upstream_with_no_subscribers_shares_its_thread() {
    run_with_timeout(|| {
        run_blocking(async {
            let scope = Scope::new(JobContext::current());
            let shared = from_iter(0_u64..).share_in(&scope, SharingStarted::eagerly(), 1);
            let state = from_iter(1_u64..).state_in(&scope, SharingStarted::eagerly(), 0);
            while state.value() == 0 || shared.replay_cache().is_empty() {
                yield_now().await;
            }
            scope.job().cancel_and_join().await;
        });
    });
}

#[test]
fn a_state_with_no_initial_value_arrives_with_the_first_and_follows_the_rest() {
    run_test(async {
        let (scope, _) = watched_scope();
        let slow = flow_of([1, 2]).on_each_async(async |_| delay(ms(10)).await);
        let state = slow.state_in_when_ready(&scope).await.unwrap();
        assert_eq!(timeline(state.clone().take(2)).await.0, [(10, 1), (20, 2)]);
        assert!(with_timeout(ms(1000), state.drain()).await.is_err());
    });
}

#[test]
fn waiting_for_a_first_value_ends_if_none_can_come() {
    run_test(async {
        let (scope, failures) = watched_scope();
        assert_matches!(empty::<u8>().state_in_when_ready(&scope).await, Err(NoFirstValue::Empty));

        let failed = failing::<u8, _>("lost").state_in_when_ready(&scope).await.unwrap_err();
        assert_eq!((failed.to_string(), failures.take()), ("lost".to_owned(), vec!["lost".to_owned()]));

        let waiting = from_future(std::future::pending::<u8>()).state_in_when_ready(&scope);
        drop(scope);
        assert_matches!(waiting.await, Err(NoFirstValue::Stopped(error)) if error.is_cancelled());
    });
}
