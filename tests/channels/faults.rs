//! Users' code that panics or misbehaves, and extreme sizes.

use crate::support::{Manual, run_with_timeout};
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use flowline::sync::Semaphore;
use flowline::test::run_test;
use futures::FutureExt;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

fn explode() -> ! {
    resume_unwind(Box::new("explosion"))
}

fn explodes<R>(code: impl FnOnce() -> R) -> bool {
    catch_unwind(AssertUnwindSafe(code)).is_err_and(|panic| panic.downcast_ref() == Some(&"explosion"))
}

/// Panics when it is cloned or woken, and when it is dropped while armed.
#[derive(Debug, PartialEq)]
struct PanicOnDrop(bool);

impl Drop for PanicOnDrop {
    fn drop(&mut self) {
        if self.0 {
            explode();
        }
    }
}

impl Clone for PanicOnDrop {
    fn clone(&self) -> Self {
        explode()
    }
}

impl Wake for PanicOnDrop {
    fn wake(self: Arc<Self>) {
        explode();
    }
}

impl fmt::Display for PanicOnDrop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bomb")
    }
}

fn waiting_with_a_bomb<F: Future>(future: F) -> Pin<Box<F>> {
    let (mut future, waker) = (Box::pin(future), Waker::from(Arc::new(PanicOnDrop(false))));
    // A job's poll has a budget to spend, so this is a real wait and no yield.
    run_blocking(async { assert!(future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending()) });
    future
}

#[test]
fn a_waker_that_panics_costs_no_value_and_no_other_wake_up() {
    let (sender, receiver) = channel(0);
    let _sending = waiting_with_a_bomb(sender.send(1));
    assert_eq!(receiver.try_recv().ok(), Some(1));

    let _first = waiting_with_a_bomb(receiver.recv());
    let second = Manual::waiting(receiver.recv());
    sender.close();
    assert_eq!(second.woken(), None);

    let semaphore = Semaphore::new(1);
    let permit = semaphore.try_acquire();
    let (first, second) = (waiting_with_a_bomb(semaphore.acquire()), Manual::waiting(semaphore.acquire()));
    drop((permit, first));
    drop(second.woken());
}

#[test]
fn a_value_that_panics_as_it_is_dropped_leaves_the_channel_working() {
    let (sender, receiver) = channel_with(1, BufferOverflow::DropOldest);
    assert!(sender.try_send(PanicOnDrop(true)).is_ok());
    assert!(explodes(|| sender.try_send(PanicOnDrop(false))));
    assert_eq!(receiver.try_recv().ok(), Some(PanicOnDrop(false)));

    let (sender, receiver) = channel(1);
    assert!(sender.try_send(PanicOnDrop(true)).is_ok());
    let (withdrawn, waiting) =
        (Manual::waiting(sender.send(PanicOnDrop(true))), Manual::waiting(sender.send(PanicOnDrop(false))));
    assert!(explodes(|| drop(withdrawn)));
    assert!(explodes(|| drop(receiver)));
    assert!(waiting.woken().is_err());
}

#[test]
fn an_error_whose_clone_panics_is_not_taken_for_a_normal_end() {
    let (sender, receiver) = fallible_channel::<u8, _>(1, BufferOverflow::Suspend);
    let other = receiver.clone();
    sender.close_with(PanicOnDrop(false)).unwrap();
    assert!(explodes(|| receiver.try_recv()) && explodes(|| other.try_recv()));
}

#[test]
fn a_panic_in_a_destructor_reaches_the_collector_across_threads() {
    let bombs = || from_iter(0..200).map(|n| PanicOnDrop(n == 100));
    let evicted = || bombs().flow_on(dispatchers::io()).conflate().count();
    assert!(explodes(|| run_test(evicted())));
    assert!(explodes(|| run_blocking(bombs().par_map(dispatchers::default(), 2, drop).count())));
    assert!(explodes(|| run_blocking(bombs().par_flat_map(dispatchers::default(), 2, |_| empty::<u8>()).count())));

    let held = PanicOnDrop(true);
    let upstream = flow_of([1]).on_each(move |_| _ = &held);
    assert!(explodes(|| run_blocking(upstream.flow_on(dispatchers::default()).count())));
}

#[test]
fn a_panic_downstream_stops_the_jobs_upstream() {
    let value = Arc::new(());
    let endless = from_iter(std::iter::repeat(value.clone())).flow_on(dispatchers::io());
    let collecting = endless.par_map(dispatchers::default(), 2, |value| value).for_each(|_| explode());
    assert!(run_with_timeout(|| run_blocking(AssertUnwindSafe(collecting).catch_unwind()).is_err()));
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn a_blocking_send_on_the_only_worker_lets_its_receiver_run() {
    let received = run_with_timeout(|| {
        let (scheduler, (sender, receiver)) = (Scheduler::builder().parallelism(1).build(), channel(0));
        let scope = Scope::new(scheduler.cpu());
        scope.launch(async move { (0..100).try_for_each(|n| sender.send_blocking(n)) });
        run_blocking(scope.spawn(receiver.consume_as_flow().count())).unwrap()
    });
    assert_eq!(received, 100);
}

#[test]
fn huge_limits_allocate_nothing_in_advance() {
    let (sender, receiver) = channel(usize::MAX - 1);
    sender.try_send([0_u8; 4096]).unwrap();
    assert!(receiver.try_recv().is_ok() && Semaphore::new(usize::MAX).try_acquire().is_some());
    let mapped = flow_of([1, 2]).par_map(dispatchers::default(), usize::MAX, |n| n);
    assert_eq!(run_blocking(mapped.par_flat_map(dispatchers::default(), usize::MAX, |n| flow_of([n])).count()), 2);
}

#[test]
fn a_hundred_thousand_waiters_are_served_or_leave_in_any_order() {
    const COUNT: usize = 100_000;
    let (sender, receiver) = channel(0);
    let mut waits = Vec::from_iter((0..COUNT).map(|_| Some(Manual::waiting(receiver.recv()))));
    let scattered = |count: usize| (0..count).map(|n| n * 7919 % COUNT);
    scattered(COUNT / 2).for_each(|index| waits[index] = None);
    (0..COUNT / 2).for_each(|n| sender.try_send(n).unwrap());
    let mut received =
        Vec::from_iter(scattered(COUNT).filter_map(|index| Some((index, waits[index].take()?.woken()?))));
    received.sort_unstable();
    assert!(received.into_iter().map(|(_, value)| value).eq(0..COUNT / 2));
}

/// Polls `flow` once with a waker that panics, has `inject_fault` wake it, and then collects the rest in earnest.
fn outlives_a_panicking_waker(flow: impl Flow<Item = u8, Error = Never>, inject_fault: impl FnOnce()) {
    let mut values = std::pin::pin!(flow.to_vec());
    assert!(values.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::new(PanicOnDrop(false))))).is_pending());
    inject_fault();
    assert_eq!(run_blocking(values), [7]);
}

#[test]
fn a_collectors_waker_that_panics_does_not_fail_the_other_side_of_its_queue() {
    type Operator = fn(OnceBoxFlow<u8>) -> OnceBoxFlow<u8>;
    let operators: [Operator; 3] = [
        |flow| flow.flow_on(dispatchers::unconfined()).boxed_once(),
        |flow| merge([flow]).boxed_once(),
        |flow| flow.window(2).flow_on(dispatchers::unconfined()).flatten_merge(2).boxed_once(),
    ];
    for operator in operators {
        let state = MutableStateFlow::new(None);
        let flow = operator(state.as_state_flow().filter_map(|value| value).boxed_once());
        outlives_a_panicking_waker(flow, move || state.set(Some(7)));
    }
}
