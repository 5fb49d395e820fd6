//! When cleanup runs, and who can await it.

use crate::support::*;
use flowline::await_detached_cleanup;
use flowline::prelude::*;
use flowline::sync::Mutex;
use flowline::test::{now, run_test};

#[test]
fn guards_that_are_dropped_at_different_times_clean_up_concurrently() {
    let drop_guards = async {
        for _ in 0..100 {
            let _guard = finally((), async |()| delay(ms(10)).await);
            delay(ms(1)).await;
        }
    };
    assert_eq!(run_test(async { scope(|_| drop_guards).await.map(|()| now()) }).unwrap(), ms(110));
}

#[test]
fn a_hundred_thousand_guards_are_polled_a_linear_number_of_times() {
    let poll_count = Counter::default();
    let create_guard = |_| {
        let (poll_count, mut yielding) = (poll_count.clone(), yield_now());
        finally((), move |()| {
            std::future::poll_fn(move |cx| {
                poll_count.increment();
                std::pin::Pin::new(&mut yielding).poll(cx)
            })
        })
    };
    let guards = Vec::from_iter((0..100_000).map(create_guard));
    run_with_timeout(|| run_blocking(async { drop(guards) }));
    assert_eq!(poll_count.get(), 200_000);
}

#[test]
fn cleanup_left_under_a_nested_executor_runs_while_that_blocks_the_job() {
    let lock_twice = async {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let mutex = Mutex::new(7);
            let query = mutex.with_lock(|_guard| with_context(dispatchers::default(), await_cancellation()));
            tokio::time::timeout(ms(1), query).await.unwrap_err();
            *mutex.lock().await
        })
    };
    let scope = Scope::new(dispatchers::default());
    assert_eq!(run_with_timeout(move || run_blocking(scope.with(dispatchers::io()).spawn(lock_twice))).unwrap(), 7);
}

#[test]
fn the_cleanup_of_a_dropped_scope_can_be_awaited() {
    run_test(async {
        let scope = Scope::new(dispatchers::default());
        scope.launch(async {
            let _guard = finally((), async |()| delay(ms(50)).await);
            await_cancellation().await
        });
        delay(ms(1)).await;
        drop(scope);
        await_detached_cleanup().await;
        assert_eq!(now(), ms(51));
    });
}
