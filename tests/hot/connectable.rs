use crate::common::*;
use flowline::prelude::*;
use flowline::test::{run_current, run_test};
use std::thread;

#[test]
fn a_slow_subscriber_does_not_delay_a_fast_one() {
    run_test(async {
        let numbers = from_iter(0..1000).into_connectable(0);
        let (fast, slow) = (numbers.subscribe(), numbers.subscribe());
        let slow = current_scope().spawn(slow.on_each_async(async |_| delay(ms(1)).await).to_vec());
        numbers.connect(&current_scope());
        assert_eq!((fast.count().await, get_millis()), (1000, 0));
        assert_eq!(slow.await.unwrap(), Vec::from_iter(0..1000));
    });
}

#[test]
fn an_endless_source_waits_for_its_only_subscriber() {
    run_test(async {
        let count = Counter::default();
        let produced = count.clone();
        let numbers = from_iter(0..).on_each(move |_| _ = produced.increment()).into_connectable(0);
        let _idle = numbers.subscribe();
        let connection = numbers.connect(&current_scope());
        run_current().await;
        assert!((64..=66).contains(&count.get()), "{}", count.get());
        connection.cancel();
    });
}

#[test]
fn a_late_subscriber_gets_the_replay_and_the_error_without_a_new_run() {
    run_test(async {
        let run_count = Counter::default();
        let runs = run_count.clone();
        let numbers = defer(move || flow_of([runs.increment(), 7, 8]).concat(failing("lost"))).into_connectable(2);
        let early = numbers.subscribe();
        numbers.connect(&current_scope());
        assert_eq!(early.into_results().to_vec().await, [Ok(0), Ok(7), Ok(8), Err("lost")]);
        assert_eq!(numbers.into_results().to_vec().await, [Ok(7), Ok(8), Err("lost")]);
        assert_eq!(run_count.get(), 1);
    });
}

#[test]
fn subscribers_get_an_abort_when_no_value_can_follow() {
    run_test(async {
        let numbers = flow_of([1]).concat(never()).into_connectable(0);
        let (scope, connected) = (Scope::new(dispatchers::default()), numbers.subscribe());
        numbers.connect(&scope);
        run_current().await;
        drop(scope);
        assert_eq!(connected.catch_abort(|_| flow_of([0])).to_vec().await, [1, 0]);

        let waiting = numbers.subscribe();
        drop(numbers);
        assert_eq!(waiting.catch_abort(|_| flow_of([0])).to_vec().await, [0]);
    });
}

#[test]
fn concurrent_calls_of_connect_start_one_run() {
    run_with_timeout(|| {
        for _ in 0..100 {
            let scope = Scope::new(dispatchers::default());
            let numbers = from_iter(0..200).concat(never()).into_connectable(0);
            let subscriptions = [numbers.subscribe(), numbers.subscribe()];
            let connect_and_read = |subscription: flowline::SharedSubscription<_, _>| {
                let job = numbers.connect(&scope);
                assert_eq!(futures::executor::block_on(subscription.take(200).to_vec()), Vec::from_iter(0..200));
                job
            };
            let jobs = thread::scope(|threads| {
                subscriptions.map(|it| threads.spawn(move || connect_and_read(it))).map(|it| it.join().unwrap())
            });
            assert_eq!(jobs[0], jobs[1]);
        }
    });
}
