//! Sharing under subscribers that come and go, and at shutdown.

use crate::support::*;
use flowline::SharingCommand;
use flowline::prelude::*;
use flowline::test::{advance_until_idle, run_current, run_test};
use std::sync::{Arc, Barrier};
use std::time::Duration;

fn create_ref_count_policy() -> SharingStarted {
    SharingStarted::while_subscribed_with_expiry(Duration::ZERO, Duration::ZERO)
}

#[test]
fn a_subscriber_after_the_count_was_zero_gets_nothing_of_the_old_run() {
    run_with_timeout(|| {
        let (scope, run_count, barrier) =
            (Scope::new(dispatchers::io()), Counter::default(), Arc::new(Barrier::new(2)));
        let source_barrier = barrier.clone();
        let source = flow(async move |mut out| {
            let run_index = run_count.increment();
            out.emit((run_index, "header")).await;
            if run_index == 0 {
                source_barrier.wait();
            }
            out.emit((run_index, "body")).await;
        });
        let shared = source.share(&scope, SharingStarted::while_subscribed(Duration::ZERO), 0);
        assert_eq!(run_blocking(shared.clone().first()), Some((0, "header")));
        let subscription = shared.subscribe();
        barrier.wait();
        assert_eq!(run_blocking(subscription.to_vec()), [(1, "header"), (1, "body")]);
    });
}

#[test]
fn sequential_subscribers_on_a_pool_each_get_a_new_run() {
    run_with_timeout(|| {
        let scope = Scope::new(dispatchers::default());
        let shared = from_iter(0..).share_in(&scope, create_ref_count_policy(), 0);
        let finite = from_iter(0..3).share(&scope, create_ref_count_policy(), 0);
        let state = from_iter(1..).state_in(&scope, create_ref_count_policy(), 0_u64);
        for _ in 0..2000 {
            assert_eq!(run_blocking(shared.clone().first()), Some(0));
            assert_eq!(run_blocking(finite.clone().first()), Some(0));
            assert_eq!(run_blocking(finite.clone().to_vec()), [0, 1, 2]);
            assert!(run_blocking(state.clone().any(|value| value > 0)));
        }
    });
}

#[test]
fn a_state_that_expires_immediately_is_reset_for_the_next_subscriber() {
    run_test(async {
        let state = flow_of([1]).state_in(&flowline::test::background_scope(), create_ref_count_policy(), 0);
        for _ in 0..3 {
            assert_eq!(state.clone().take(2).to_vec().await, [0, 1]);
        }
    });
}

#[test]
fn a_slow_cleanup_leaves_no_backlog_of_restarts() {
    let custom = SharingStarted::custom(|count| {
        count.map(|count| if count > 0 { SharingCommand::Start } else { SharingCommand::Stop })
    });
    for started in [create_ref_count_policy(), custom] {
        run_test(async {
            let start_count = Counter::default();
            let counter = start_count.clone();
            let connection = flow(async move |_: Emitter<u8>| {
                counter.increment();
                let _guard = finally((), async |()| delay(ms(20)).await);
                await_cancellation().await
            });
            let scope = Scope::new(dispatchers::default());
            let state = connection.state_in(&scope, started, 0);
            for _ in 0..200 {
                _ = with_timeout(ms(1), state.clone().drain()).await;
                delay(ms(1)).await;
            }
            let count_at_last_unsubscribe = start_count.get();
            advance_until_idle().await;
            assert!(start_count.get() <= count_at_last_unsubscribe + 1);
        });
    }
}

#[test]
fn an_observer_of_the_count_that_falls_behind_keeps_the_extremes_and_the_last() {
    let state = MutableStateFlow::new(0);
    let counts = state.subscription_count().subscribe();
    drop([(); 5].map(|()| state.subscribe()));
    (0..100_000).for_each(|_| drop(state.subscribe()));
    drop(state);
    let counts = run_blocking(counts.to_vec());
    assert!(counts.len() <= 1024 && counts.contains(&5) && counts.ends_with(&[1, 0]), "{counts:?}");
}

#[test]
fn sharing_jobs_end_when_nothing_can_subscribe_any_more() {
    run_test(async {
        let (scope, source) = (Scope::new(dispatchers::default()), flow_of([1]).concat(never()));
        let started = SharingStarted::while_subscribed(ms(5000));
        source.clone().share_in(&scope, started.clone(), 1).first().await;
        source.clone().share(&scope, started.clone(), 1).first().await;
        source.clone().state_in(&scope, started, 0).first().await;
        drop(source.state_in(&scope, SharingStarted::lazily(), 0));
        advance_until_idle().await;
        assert_eq!(scope.job().children(), []);
    });
}

#[test]
fn collectors_of_state_in_and_share_in_complete_when_the_scope_is_cancelled() {
    run_test(async {
        let scope = Scope::new(dispatchers::default());
        let running = interval(ms(5)).state_in(&scope, SharingStarted::eagerly(), 7);
        let completed = flow_of([1]).share_in(&scope, SharingStarted::eagerly(), 1);
        let ready = flow_of([2]).state_in_when_ready(&scope).await.unwrap();
        run_current().await;
        drop(scope);
        assert_eq!(
            (running.to_vec().await, completed.to_vec().await, ready.to_vec().await),
            (vec![7], vec![1], vec![2])
        );
    });
}
