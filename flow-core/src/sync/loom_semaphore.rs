//! Models of the semaphore. A lost wake-up shows as a deadlock.

use super::{Permit, Semaphore};
use crate::poll::budget;
use loom::thread;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Waker};

/// Each poll has a full budget, which keeps the real clock out of the model.
fn acquire(semaphore: &Semaphore) -> Permit {
    let mut acquiring = pin!(semaphore.acquire());
    loom::future::block_on(poll_fn(|cx| budget::run_with_new_budget(|| acquiring.as_mut().poll(cx))))
}

#[test]
fn a_waiter_that_gives_up_as_the_permit_is_released_abandons_no_other() {
    loom::model(|| {
        let semaphore = Semaphore::new(1);
        let permit = acquire(&semaphore);
        let mut cancelled = Box::pin(semaphore.acquire());
        assert!(
            budget::run_with_new_budget(|| cancelled.as_mut().poll(&mut Context::from_waker(Waker::noop())))
                .is_pending()
        );
        let theirs = semaphore.clone();
        let waiting_thread = thread::spawn(move || acquire(&theirs));
        let releasing = thread::spawn(move || drop(permit));
        drop(cancelled);
        releasing.join().unwrap();
        let permit = waiting_thread.join().unwrap();
        assert_eq!(semaphore.available_permits(), 0);
        drop(permit);
        assert_eq!(semaphore.available_permits(), 1);
    });
}
