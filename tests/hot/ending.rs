//! Hot flows that end.

use crate::support::*;
use flowline::TryEmitError;
use flowline::prelude::*;
use flowline::test::{run_checked, run_test};
use std::time::Duration;

/// Each run takes 20 ms, emits its number in the middle, and fails if that is below `failures`.
fn connection(failures: usize) -> impl Flow<Item = usize, Error = &'static str> + Clone {
    let runs = Counter::default();
    flow(async move |mut out| {
        let run = runs.increment();
        delay(ms(10)).await;
        out.emit(run).await;
        delay(ms(10)).await;
        if run < failures { Err("lost") } else { Ok(()) }
    })
}

#[test]
fn subscribers_get_what_is_queued_and_what_waits_and_then_the_completion() {
    let (shared, emitter) = (MutableSharedFlow::fallible(0, 2, BufferOverflow::Suspend), MockWaker::new());
    let mut collector = Manual::new(shared.subscribe());
    (1..=2).for_each(|n| shared.try_emit(n).unwrap());
    let mut waiting = shared.emit(3);
    assert!(emitter.poll(&mut waiting).is_pending());

    assert!(shared.close_with("lost").is_ok() && !shared.close() && shared.is_closed());
    assert_eq!(shared.close_with("again"), Err("again"));
    assert_eq!(shared.try_emit(4), Err(TryEmitError::Closed(4)));
    assert!(emitter.poll(&mut shared.emit(5)).is_ready());
    assert_eq!((collector.take(3), collector.ending), (vec![1, 2, 3], None));
    assert_eq!((collector.all(), collector.ending), (vec![], Some(Err("lost"))));
    assert_eq!(shared.subscription_count().value(), 0);
}

#[test]
fn a_subscriber_after_the_close_gets_the_replay_and_the_completion() {
    let shared = MutableSharedFlow::fallible(2, 0, BufferOverflow::Suspend);
    (1..=3).for_each(|n| shared.try_emit(n).unwrap());
    shared.close_with("lost").unwrap();
    assert_eq!(run_test(run_checked(shared.as_shared_flow())), (vec![2, 3], Err("lost")));
}

#[test]
fn withdrawing_the_last_waiting_value_lets_the_completion_through() {
    let shared = MutableSharedFlow::new(0);
    let (mut idle, _slow, mut emit) = (Manual::new(shared.subscribe()), shared.subscribe(), shared.emit(1));
    assert!(MockWaker::new().poll(&mut emit).is_pending());
    shared.close();
    assert_eq!(idle.all(), [1]);
    assert!(idle.ending.is_none());
    drop(emit);
    assert!(idle.mock_waker.was_woken() && idle.all().is_empty() && idle.ending.is_some());
}

#[test]
fn dropping_the_last_mutable_handle_completes_collectors_after_the_final_value() {
    let (state, shared) = (MutableStateFlow::new(0), MutableSharedFlow::new(1));
    let (view, spare) = (state.as_state_flow(), (state.clone(), shared.clone()));
    let mut collectors = [Manual::new(view.clone()), Manual::new(shared.as_shared_flow())];
    drop((state, shared));
    collectors.iter_mut().for_each(|collector| _ = collector.all());
    assert!(collectors.iter().all(|collector| collector.ending.is_none()));

    spare.0.set(1);
    spare.1.try_emit(1).unwrap();
    drop(spare);
    for mut collector in collectors {
        assert!(collector.mock_waker.was_woken());
        assert_eq!(collector.all(), [1]);
        assert!(collector.ending.is_some());
    }
    assert_eq!(run_test(run_checked(view)).0, [1]);
}

#[test]
fn a_mutable_handle_that_is_being_collected_does_not_wait_for_itself() {
    let (state, shared) = (MutableStateFlow::new(0), MutableSharedFlow::new(1));
    let mut collectors = [Manual::new(state.clone()), Manual::new(shared.clone())];
    assert_eq!(collectors.each_mut().map(Manual::all), [vec![0], vec![]]);
    assert!(collectors.iter().all(|collector| collector.ending.is_none()));
    drop((state, shared));
    assert!(
        collectors.iter_mut().all(|one| one.mock_waker.was_woken() && one.all().is_empty() && one.ending.is_some())
    );
}

#[test]
fn share_in_and_state_in_stay_open_after_their_upstream_completes() {
    run_test(async {
        let share = async |scope: ScopeHandle| {
            let eagerly = SharingStarted::eagerly;
            (flow_of([1]).share_in(&scope, eagerly(), 1), flow_of([1]).state_in(&scope, eagerly(), 0))
        };
        let (shared, state) = scope(share).await.unwrap();
        assert_eq!((shared.replay_cache(), state.value()), (vec![1], 1));
        assert!(with_timeout(ms(1000), shared.drain()).await.is_err());
        assert!(with_timeout(ms(1000), state.drain()).await.is_err());
    });
}

#[test]
fn the_failure_of_a_plainly_shared_upstream_reaches_the_sharing_scope() {
    run_test(async {
        let (scope, failures) = watched_scope();
        let shared = connection(1).share_in(&scope, SharingStarted::lazily(), 1);
        let state = connection(1).map(Some).state_in(&scope, SharingStarted::while_subscribed(ms(0)), None);
        assert!(with_timeout(ms(1000), shared.clone().combine(state.clone(), |_, _| ()).drain()).await.is_ok());
        assert_eq!(failures.take(), ["lost", "lost"]);
        assert_eq!((shared.replay_cache(), state.value()), (vec![0], Some(0)));
    });
}

#[test]
fn share_gives_every_subscriber_the_completion_and_does_not_fail_the_scope() {
    run_test(async {
        let (scope, failures) = watched_scope();
        let shared = connection(1).share(&scope, SharingStarted::lazily(), 1);
        let both = futures::join!(timeline(shared.clone()), timeline(shared.clone()));
        assert_eq!([both.0, both.1], [(vec![(10, 0)], Err("lost")), (vec![(10, 0)], Err("lost"))]);
        assert_eq!(timeline(shared).await, (vec![(20, 0)], Err("lost")));
        assert!(scope.finish().await.is_ok() && failures.take().is_empty());
    });
}

#[test]
fn retrying_a_share_while_subscribed_reconnects() {
    run_test(async {
        let (scope, failures) = watched_scope();
        let shared = connection(2).share(&scope, SharingStarted::while_subscribed(ms(5000)), 1);
        assert_eq!(timeline(shared.retry(5)).await, (vec![(10, 0), (30, 1), (50, 2)], Ok(())));
        assert!(failures.take().is_empty());
    });
}

#[test]
fn a_new_run_is_not_disturbed_by_a_subscriber_of_the_old_one() {
    run_test(async {
        let (scope, _) = watched_scope();
        let shared = connection(1).share(&scope, SharingStarted::while_subscribed(Duration::ZERO), 0);
        let straggler = shared.subscribe();
        delay(ms(100)).await;
        let late = async {
            delay(ms(5)).await;
            timeline(straggler).await
        };
        let (new, old) = futures::join!(timeline(shared), late);
        assert_eq!((new, old), ((vec![(110, 1)], Ok(())), (vec![(105, 0)], Err("lost"))));
    });
}

#[test]
fn an_error_that_finds_no_subscriber_is_reported_and_sharing_continues() {
    run_test(async {
        let failures = EventLog::new();
        let log = failures.clone();
        let scope = Scope::new(JobContext::new().on_failure(move |error| log.push(error.to_string())));
        let shared = connection(1).share(&scope, SharingStarted::while_subscribed(ms(5000)), 0);
        assert_eq!(shared.clone().first().await, Ok(Some(0)));
        delay(ms(100)).await;
        assert_eq!(failures.take(), ["lost"]);
        assert_eq!(shared.to_vec().await, Ok(vec![1]));
    });
}

#[test]
fn an_error_that_is_kept_for_later_subscribers_is_reported_only_if_none_comes() {
    run_test(async {
        let (scope, failures) = watched_scope();
        let [observed, unobserved] = [(); 2].map(|()| connection(1).share(&scope, SharingStarted::eagerly(), 0));
        delay(ms(100)).await;
        assert_eq!(observed.to_vec().await, Err("lost"));
        assert!(failures.take().is_empty());
        drop(unobserved);
        assert_eq!(failures.take(), ["lost"]);
    });
}

#[test]
fn a_policy_that_always_starts_runs_again_only_for_a_subscriber() {
    run_test(async {
        let (scope, _) = watched_scope();
        let shared =
            connection(0).share(&scope, SharingStarted::custom(|_| flow_of([flowline::SharingCommand::Start])), 0);
        delay(ms(1000)).await;
        assert_eq!(timeline(shared).await, (vec![(1010, 1)], Ok(())));
    });
}

#[test]
fn cancelling_the_scope_aborts_the_subscribers_of_share() {
    run_test(async {
        let (scope, _) = watched_scope();
        let shared = connection(0).share(&scope, SharingStarted::eagerly(), 0);
        let cancel = async {
            delay(ms(15)).await;
            scope.cancel();
        };
        let values = timeline(shared.catch_abort(|_| flow_of([99])));
        assert_eq!((futures::join!(values, cancel).0, get_millis()), ((vec![(10, 0), (15, 99)], Ok(())), 15));
        let unstarted = connection(0).share(&scope, SharingStarted::lazily(), 0);
        let error = flowline::scope(async |_| unstarted.to_vec().await).await.unwrap_err();
        assert_eq!(error.to_string(), "`share` did not complete: the job was cancelled");
    });
}

#[test]
fn a_shared_flow_says_whether_it_is_closed() {
    let shared = MutableSharedFlow::<u8>::new(0);
    let view = shared.as_shared_flow();
    assert!(!view.is_closed());
    drop(shared);
    assert!(view.is_closed());
}
