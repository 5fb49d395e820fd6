//! A job lives exactly as long as its wakers, tasks and handles, whatever a poll does with them.

use crate::support::*;
use flowline::prelude::*;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::thread;

/// Runs a job whose first poll is `first`, with a place to leave wakers, and whose second ends it.
fn assert_freed_with_its_last_waker(first: fn(&Waker, &EventLog<Waker>)) {
    let (manual, left, marker) = (Arc::new(Manual::default()), EventLog::new(), Arc::new(()));
    let scope = Scope::new(DispatcherRef::from(manual.clone()));
    let (mut polls, place) = (0, left.clone());
    scope.with(JobContext::new().with_element(marker.clone())).launch(poll_fn(move |cx| {
        polls += 1;
        if polls == 1 {
            first(cx.waker(), &place)
        } else {
            place.push(cx.waker().clone())
        }
        if polls == 1 { Poll::Pending } else { Poll::Ready(()) }
    }));
    manual.run_all();
    let mut wakers = left.take();
    wakers.iter().for_each(Waker::wake_by_ref);
    manual.run_all();
    wakers.append(&mut left.take());
    assert!(wakers.iter().all(|waker| waker.will_wake(&wakers[0])));
    assert!(run_blocking(scope.finish()).is_ok());

    while let Some(waker) = wakers.pop() {
        assert_eq!(Arc::strong_count(&marker), 2, "the job was freed under a waker");
        waker.wake();
    }
    assert_eq!(Arc::strong_count(&marker), 1, "the job was not freed");
}

#[test]
fn a_poll_may_leave_one_waker_or_several() {
    assert_freed_with_its_last_waker(|waker, place| place.push(waker.clone()));
    assert_freed_with_its_last_waker(|waker, place| (0..3).for_each(|_| place.push(waker.clone())));
}

#[test]
fn a_poll_may_drop_its_first_waker() {
    assert_freed_with_its_last_waker(|waker, place| {
        drop(waker.clone());
        place.push(waker.clone());
    });
}

#[test]
#[expect(clippy::waker_clone_wake, reason = "the clone is what is tested")]
fn a_poll_may_use_up_its_waker_here_or_on_another_thread() {
    assert_freed_with_its_last_waker(|waker, _| waker.clone().wake());
    assert_freed_with_its_last_waker(|waker, _| {
        let sent = waker.clone();
        thread::spawn(|| sent.wake()).join().unwrap();
    });
}

#[test]
fn a_waker_may_be_cloned_in_a_nested_job() {
    assert_freed_with_its_last_waker(|waker, place| {
        let (outer, place) = (waker.clone(), place.clone());
        current_scope().with(dispatchers::unconfined()).launch(async move { place.push(outer.clone()) });
    });
}

#[test]
fn a_job_whose_poll_keeps_no_waker_is_freed_when_it_is_cancelled() {
    let (manual, marker) = (Arc::new(Manual::default()), Arc::new(()));
    let scope = Scope::new(DispatcherRef::from(manual.clone()));
    scope.with(JobContext::new().with_element(marker.clone())).launch(await_cancellation());
    manual.run_all();
    scope.cancel();
    manual.run_all();
    assert_eq!(Arc::strong_count(&marker), 1);
}

#[test]
fn a_wake_up_from_another_thread_during_a_poll_yields_exactly_one_more() {
    let manual = Arc::new(Manual::default());
    let (scope, mut is_first) = (Scope::new(DispatcherRef::from(manual.clone())), true);
    scope.launch(poll_fn(move |cx| {
        if std::mem::take(&mut is_first) {
            let sent = cx.waker().clone();
            thread::spawn(|| sent.wake()).join().unwrap();
        }
        Poll::<()>::Pending
    }));
    for queued_after in [1, 0] {
        manual.next().unwrap().run();
        assert_eq!(manual.queued(), queued_after);
    }
    scope.cancel();
    manual.run_all();
}
