//! The mutex and the semaphore.

use crate::support::{Manual, TimedLog, get_millis, ms, run_with_timeout};
use flowline::prelude::*;
use flowline::sync::{Mutex, Semaphore};
use flowline::test::run_test;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn the_lock_goes_to_waiters_in_order_and_a_newcomer_cannot_overtake() {
    let mutex = Mutex::new(Vec::new());
    let guard = mutex.try_lock().unwrap();
    let [first, second] = [(); 2].map(|()| Manual::waiting(mutex.lock()));
    drop(guard);
    assert!(mutex.try_lock().is_none() && mutex.is_locked() && !second.is_woken());
    first.woken().push(1);
    second.woken().push(2);
    assert!(!mutex.is_locked());
    assert_eq!(*mutex.try_lock().unwrap(), [1, 2]);
}

#[test]
fn a_waiter_that_is_dropped_passes_its_permit_on() {
    for is_woken in [false, true] {
        let semaphore = Semaphore::new(1);
        let permit = semaphore.try_acquire().unwrap();
        let [first, second] = [(); 2].map(|()| Manual::waiting(semaphore.acquire()));
        if is_woken {
            drop((permit, first));
        } else {
            drop((first, permit));
        }
        let permit = second.woken();
        assert_eq!(semaphore.available_permits(), 0);
        drop(permit);
        assert_eq!(semaphore.available_permits(), 1);
    }
}

#[test]
#[should_panic(expected = "at least one permit")]
fn a_semaphore_needs_a_permit() {
    Semaphore::new(0);
}

#[test]
fn a_panic_releases_the_lock_and_keeps_the_value() {
    let mutex = Mutex::new(1);
    let body = mutex.with_lock(async |mut value| {
        *value = 2;
        std::panic::resume_unwind(Box::new(()))
    });
    assert!(catch_unwind(AssertUnwindSafe(|| run_blocking(body))).is_err());
    assert_eq!(mutex.try_lock().as_deref(), Some(&2));
}

/// When the next waiter gets the lock, if its holder is cancelled 10 ms into `body`.
fn handover_after_cancelling<Fut: Future<Output = ()> + Send + 'static>(body: fn(TimedLog) -> Fut) -> String {
    run_test(async {
        let (mutex, log) = (Mutex::new(()), TimedLog::default());
        let body = body(log.clone());
        let holder = current_scope().launch(mutex.with_lock(|_| body));
        delay(ms(10)).await;
        holder.cancel();
        mutex.with_lock(async |_| log.record("next")).await;
        log.get_text()
    })
}

#[test]
fn with_lock_is_held_through_a_non_cancellable_section() {
    let log = handover_after_cancelling(|log| {
        non_cancellable(async move {
            delay(ms(100)).await;
            log.record("saved");
        })
    });
    assert_eq!(log, "saved@100 next@100");
}

#[test]
fn with_lock_is_held_until_a_cancelled_with_context_has_stopped() {
    let log = handover_after_cancelling(|log| {
        with_context(dispatchers::io(), async move {
            let _guard = log.create_guard("stopped", 50);
            await_cancellation().await
        })
    });
    assert_eq!(log, "stopped@60 next@60");
}

#[test]
fn with_permit_awaits_the_cleanup_of_a_body_that_returns() {
    run_test(async {
        let (semaphore, log) = (Semaphore::new(1), TimedLog::default());
        let first = semaphore.with_permit(async {
            let _guard = log.create_guard("cleaned", 50);
            7
        });
        let (result, ()) = futures::join!(first, semaphore.with_permit(async { log.record("next") }));
        assert_eq!((result, log.get_text().as_str()), (7, "cleaned@50 next@50"));
    });
}

#[test]
fn a_plain_guard_unlocks_at_its_drop() {
    run_test(async {
        let (mutex, log) = (Mutex::new(()), TimedLog::default());
        let holding = async {
            let _lock = mutex.lock().await;
            let _guard = log.create_guard("cleaned", 50);
            await_cancellation().await
        };
        let next = async {
            let _lock = mutex.lock().await;
            log.record("next");
        };
        assert!(futures::join!(with_timeout(ms(10), holding), next).0.is_err());
        assert_eq!(log.get_text(), "next@10 cleaned@60");
    });
}

#[test]
fn earlier_cleanup_that_needs_the_lock_does_not_block_its_release() {
    run_test(async {
        let (mutex, log) = (Mutex::new(()), TimedLog::default());
        let needs_lock = async {
            let _guard = finally(mutex.clone(), async |mutex| drop(mutex.lock().await));
            await_cancellation().await
        };
        let has_lock = mutex.with_lock(async |_| {
            let _guard = log.create_guard("cleaned", 50);
            await_cancellation().await
        });
        assert!(with_timeout(ms(10), futures::future::join(needs_lock, has_lock)).await.is_err());
        assert_eq!((get_millis(), mutex.is_locked()), (60, false));
    });
}

#[test]
fn a_hundred_thousand_unconfined_waiters_pass_the_lock_without_recursion() {
    let count = run_with_timeout(|| {
        let (mutex, scope) = (Mutex::new(0), Scope::new(dispatchers::unconfined()));
        let guard = mutex.try_lock().unwrap();
        for _ in 0..100_000 {
            scope.launch(mutex.with_lock(async |mut count| *count += 1));
        }
        drop(guard);
        run_blocking(scope.finish()).unwrap();
        *mutex.try_lock().unwrap()
    });
    assert_eq!(count, 100_000);
}
