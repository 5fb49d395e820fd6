//! Sources that never wait still see cancellation and share their thread.

use crate::fixtures::sequential::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

/// The most steps in one poll: the budget, and an interval that an outer source may have in hand.
const BOUND: usize = 8192 + 2048;

/// Every kind of endless flow that never waits. Each calls `step` once per round.
fn endless(step: impl Fn() + Clone + 'static) -> Vec<LocalBoxFlow<(), &'static str>> {
    let [a, b, c, d, e] = [(); 5].map(|()| step.clone());
    let iterator = from_iter(0_u64..).map(move |_| a()).with_error().boxed_local();
    let builder = flow(async move |mut out| {
        loop {
            out.emit(()).await;
        }
    });
    let builder = builder.on_each(move |()| b()).with_error().boxed_local();
    let relayed = |inner: LocalBoxFlow<(), _>| flow(async |mut out| out.emit_all(inner).await).boxed_local();
    let nested = (0..4)
        .fold(iterator.clone(), |inner, _| from_iter(0..).flat_map_concat(move |_: u64| inner.clone()).boxed_local());
    vec![
        iterator.clone().filter(|()| false).boxed_local(),
        iterator.clone().flat_map_concat(|()| empty()).boxed_local(),
        iterator.clone().map_async(async |()| ()).boxed_local(),
        iterator.clone().transform(async |(), _| ()).boxed_local(),
        iterator.clone().chunked(usize::MAX).map(drop).boxed_local(),
        from_iter(0_u64..).flat_map_concat(|_| flow_of([(); 3])).on_each(move |()| c()).with_error().boxed_local(),
        defer(move || (d(), failing("failure")).1).retry(usize::MAX).boxed_local(),
        defer(move || from_future(async move { e() })).concat(failing("failure")).retry(usize::MAX).boxed_local(),
        relayed(relayed(builder.clone())),
        nested,
        builder,
        iterator,
    ]
}

struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

#[test]
fn under_any_executor_each_poll_does_some_work_and_asks_for_the_next() {
    let steps = Rc::new(Cell::new(0));
    let counted = steps.clone();
    for (index, flow) in endless(move || counted.set(counted.get() + 1)).into_iter().enumerate() {
        let wakes = Arc::new(Wakes(AtomicUsize::new(0)));
        let mut draining = pin!(flow.drain());
        for _ in 0..3 {
            assert!(draining.as_mut().poll(&mut Context::from_waker(&Waker::from(wakes.clone()))).is_pending());
            assert!((1..=BOUND).contains(&steps.take()), "flow {index}");
            assert_ne!(wakes.0.swap(0, Ordering::Relaxed), 0, "flow {index}");
        }
    }
}

#[test]
fn nesting_does_not_multiply_the_budget() {
    let steps = Rc::new(Cell::new(0));
    let counted = steps.clone();
    for (index, flow) in endless(move || counted.set(counted.get() + 1)).into_iter().enumerate() {
        // Virtual time has no clock to end a poll, so only the count does.
        run_test(async { assert!(futures::poll!(pin!(flow.drain())).is_pending()) });
        assert!((1000..=BOUND).contains(&steps.take()), "flow {index}");
    }
}

#[test]
fn a_cancellation_takes_effect_before_the_next_value() {
    let steps = Rc::new(Cell::new(0));
    let counted = steps.clone();
    let cancel_at_the_fifth = move || {
        counted.set(counted.get() + 1);
        if counted.get() == 5 {
            Job::current().unwrap().cancel();
        }
    };
    for (index, flow) in endless(cancel_at_the_fifth).into_iter().enumerate() {
        assert!(run_test(scope(async |_| flow.drain().await)).is_err());
        assert_eq!(steps.take(), 5, "flow {index}");
    }
}

#[test]
fn a_timeout_on_the_same_thread_fires() {
    for flow in endless(|| ()) {
        assert_eq!(run_blocking(with_timeout(ms(2), flow.drain())), Err(Elapsed));
    }
}

#[test]
fn slow_values_make_a_poll_end_long_before_its_count() {
    // A thread of its own has not learnt a long interval from earlier flows.
    let poll_once = || {
        let mut made = 0;
        let slow = from_iter(0..).for_each(|_: u32| (made += 1, std::thread::sleep(Duration::from_millis(1))).1);
        assert!(pin!(slow).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        made
    };
    assert!(std::thread::spawn(poll_once).join().unwrap() <= 3);
}

#[test]
fn a_source_concurrent_with_one_that_spends_every_budget_still_progresses() {
    let (greedy, modest) = (pin!(from_iter(0_u64..).drain()), pin!(from_iter(0..5).count()));
    let race = futures::future::select(greedy, modest);
    assert!(matches!(run_test(race), futures::future::Either::Right((5, _))));
}

#[test]
fn a_loop_over_flows_of_one_value_lets_other_jobs_run() {
    flowline::test::run_test(async {
        let other = current_scope().launch(async {});
        let mut rounds = 0;
        while !other.is_completed() {
            rounds += flow_of([1]).count().await;
            assert!(rounds < 10_000, "it never yields");
        }
    });
}
