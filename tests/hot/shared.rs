use crate::support::*;
use flowline::TryEmitError;
use flowline::prelude::*;
use flowline::test::{run_checked, run_test};
use std::sync::Arc;

fn buffered<T>(replay: usize, extra: usize) -> MutableSharedFlow<T> {
    MutableSharedFlow::with_buffer(replay, extra, BufferOverflow::Suspend)
}

#[test]
fn a_slow_subscriber_that_unblocks_the_emitter_also_wakes_the_fast_one() {
    let (shared, emitter) = (MutableSharedFlow::new(1), MockWaker::new());
    let (mut fast, mut slow) = (Manual::new(shared.subscribe()), Manual::new(shared.subscribe()));
    shared.try_emit(1).unwrap();
    let mut emit = shared.emit(2);
    assert!(emitter.poll(&mut emit).is_pending());
    assert_eq!(fast.all(), [1]);
    assert!(!emitter.was_woken());

    assert_eq!(slow.take(1), [1]);
    assert!(emitter.was_woken() && fast.mock_waker.was_woken());
    assert!(emitter.poll(&mut emit).is_ready());
    assert_eq!((fast.all(), slow.all()), (vec![2], vec![2]));
}

#[test]
fn an_unbuffered_flow_works_after_a_subscriber_and_a_waiting_emitter_are_cancelled_together() {
    for emitter_goes_first in [true, false] {
        let (shared, emitter) = (MutableSharedFlow::new(0), MockWaker::new());
        let (subscription, mut emit) = (shared.subscribe(), shared.emit(1));
        assert!(emitter.poll(&mut emit).is_pending());
        if emitter_goes_first {
            drop((emit, subscription))
        } else {
            drop((subscription, emit))
        }

        let (mut fresh, mut emit) = (Manual::new(shared.subscribe()), shared.emit(2));
        assert!(emitter.poll(&mut emit).is_pending());
        assert_eq!(fresh.all(), [2]);
        assert!(emitter.was_woken() && emitter.poll(&mut emit).is_ready());
    }
}

#[test]
fn an_unbuffered_flow_loses_no_value_after_a_waiting_emitter_is_cancelled() {
    let (shared, emitter) = (MutableSharedFlow::new(0), MockWaker::new());
    let (mut fast, mut slow) = (Manual::new(shared.subscribe()), Manual::new(shared.subscribe()));
    let [mut half_taken, mut untaken, mut kept] = [1, 2, 3].map(|n| shared.emit(n));
    assert!([&mut half_taken, &mut untaken, &mut kept].into_iter().all(|emit| emitter.poll(emit).is_pending()));
    assert_eq!(fast.all(), [1]);

    drop((untaken, half_taken));
    assert!(fast.mock_waker.was_woken());
    assert_eq!((fast.all(), slow.all()), (vec![3], vec![3]));
    assert!(emitter.was_woken() && emitter.poll(&mut kept).is_ready());
}

#[test]
fn try_emit_on_an_unbuffered_flow_gives_the_value_back_even_if_a_subscriber_waits() {
    let shared = MutableSharedFlow::new(0);
    let mut waiting = Manual::new(shared.as_shared_flow());
    waiting.all();
    assert_eq!(shared.try_emit("event".to_owned()).unwrap_err().into_inner(), "event");
    assert!(waiting.all().is_empty());
}

#[test]
fn with_no_subscribers_only_the_replay_values_are_kept_whatever_the_extra_capacity() {
    for (replay, kept) in [(0, vec![]), (2, vec![4, 5])] {
        let shared = buffered(replay, 100);
        (1..=5).for_each(|n| shared.try_emit(n).unwrap());
        assert_eq!(shared.replay_cache(), kept);
        assert_eq!(Manual::new(shared.subscribe()).all(), kept);
    }
}

#[test]
fn each_value_that_a_collector_starts_on_frees_a_slot_immediately() {
    let shared = buffered(0, 8);
    let subscription = shared.subscribe();
    (0..8).for_each(|n| shared.try_emit(n).unwrap());
    let refilling = subscription.on_each(|n| {
        assert_eq!(shared.try_emit(n + 8), Ok(()));
        assert_eq!(shared.try_emit(0), Err(TryEmitError::Full(0)));
    });
    assert_eq!(Manual::new(refilling).take(100), Vec::from_iter(0..100));
}

#[test]
fn an_emitter_that_starts_waiting_amid_a_batch_is_woken_by_the_next_take() {
    let (shared, emitter) = (buffered(0, 4), MockWaker::new());
    let subscription = shared.subscribe();
    (0..4).for_each(|n| shared.try_emit(n).unwrap());
    let mut emit = shared.emit(5);
    let woken = subscription.map(|n| {
        if n == 0 {
            shared.try_emit(4).unwrap();
            assert!(emitter.poll(&mut emit).is_pending());
        }
        emitter.was_woken()
    });
    assert_eq!(Manual::new(woken).take(3), [false, true, false]);
}

#[test]
fn drop_oldest_also_sheds_load_for_a_collector_that_never_suspends() {
    let shared = MutableSharedFlow::with_buffer(0, 2, BufferOverflow::DropOldest);
    let subscription = shared.subscribe();
    (1..=2).for_each(|n| shared.try_emit(n).unwrap());
    let overrun = subscription.on_each(|&n| (3..=9).filter(|_| n == 1).for_each(|n| shared.try_emit(n).unwrap()));
    assert_eq!(Manual::new(overrun).all(), [1, 8, 9]);
}

#[test]
fn a_value_is_dropped_when_the_last_subscriber_has_taken_it() {
    let (shared, value) = (buffered(0, usize::MAX), Arc::new(()));
    let (mut first, mut second) = (Manual::new(shared.subscribe()), Manual::new(shared.subscribe()));
    (0..10).for_each(|_| shared.try_emit(value.clone()).unwrap());
    first.all();
    second.take(4);
    assert_eq!(Arc::strong_count(&value), 1 + 6);
    drop(second);
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn a_collector_that_panics_amid_a_batch_frees_the_flow() {
    let shared = buffered(0, 3);
    let mut collector = Manual::new(shared.subscribe().on_each(|&n| assert_ne!(n, 2)));
    (1..=3).for_each(|n| shared.try_emit(n).unwrap());
    assert!(panic_message(move || collector.all()).is_some());
    assert_eq!(shared.subscription_count().value(), 0);
    assert!((1..=9).all(|n| shared.try_emit(n).is_ok()));
}

#[test]
fn a_dropping_policy_with_no_buffer_is_refused() {
    let message = panic_message(|| MutableSharedFlow::<u8>::with_buffer(0, 0, BufferOverflow::DropLatest));
    assert!(message.unwrap().contains("give it replay or extra capacity"));
}

#[test]
fn a_launched_collector_misses_what_is_emitted_before_it_runs_unless_it_has_subscribed() {
    run_test(async {
        let (scope, shared) = (current_scope(), buffered(0, 8));
        let (late, early) = (scope.spawn(shared.as_shared_flow().first()), scope.spawn(shared.subscribe().first()));
        shared.try_emit(1).unwrap();
        delay(ms(1)).await;
        shared.try_emit(2).unwrap();
        assert_eq!((early.await.unwrap(), late.await.unwrap()), (Some(1), Some(2)));
    });
}

#[test]
fn on_subscription_misses_nothing_that_its_action_sets_off() {
    let shared = buffered(0, 8);
    let flow = shared.on_subscription(async |mut out| {
        shared.emit("reply").await;
        out.emit("mine").await;
    });
    assert_eq!(run_test(run_checked(flow.take(2))).0, ["mine", "reply"]);
}

#[test]
fn a_failing_on_subscription_action_fails_the_collector_and_unsubscribes() {
    let shared = MutableSharedFlow::<u8>::new(0);
    assert_eq!(run_test(shared.on_subscription(async |_| Err("refused")).to_vec()), Err("refused"));
    assert_eq!(shared.subscription_count().value(), 0);
}

#[test]
fn an_emitter_that_never_waits_lets_a_timeout_fire() {
    run_with_timeout(|| {
        let shared = MutableSharedFlow::new(0);
        let endless = async {
            loop {
                shared.emit(()).await;
            }
        };
        assert!(run_blocking(with_timeout(ms(1), endless)).is_err());
    });
}

#[test]
fn a_long_backlog_yields_and_sees_cancellation_before_each_value() {
    let shared = MutableSharedFlow::new(100_000);
    (0..100_000).for_each(|n| shared.try_emit(n).unwrap());
    let (taken, mock_waker) = (Counter::default(), MockWaker::new());
    assert!(
        mock_waker.poll_once(&mut Box::pin(shared.as_shared_flow().for_each(|_| _ = taken.increment()))).is_pending()
    );
    assert!(mock_waker.was_woken() && taken.take() < 100_000);

    let counter = taken.clone();
    let cancel_at_five = move |n| {
        counter.increment();
        Job::current().filter(|_| n == 5).inspect(Job::cancel);
    };
    run_test(async { current_scope().launch(shared.as_shared_flow().for_each(cancel_at_five)).join().await });
    assert_eq!(taken.get(), 6);
}
