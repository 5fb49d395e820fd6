//! Sources that never wait share the thread, and many branches cost no more than their number.

use crate::fixtures::timed::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Wake, Waker};

/// Far more values than one poll may make, and far fewer than a multiplied budget would allow.
const BOUND: u64 = 40_000;

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// Polls `future` a few times. Each poll must return, and ask for another.
fn keeps_yielding(future: impl Future) {
    let (mut future, wakes) = (pin!(future), Arc::new(Wakes::default()));
    for _ in 0..3 {
        assert!(future.as_mut().poll(&mut Context::from_waker(&Waker::from(wakes.clone()))).is_pending());
        assert!(wakes.0.swap(0, Ordering::Relaxed) > 0);
    }
}

#[test]
fn every_operator_yields_over_endless_sources() {
    type Endless = LocalBoxFlow<u64>;
    let operators: [fn(Endless) -> Endless; 15] = [
        |flow| flow.buffer(Capacity::Unlimited).boxed_local(),
        |flow| flow.conflate().boxed_local(),
        |flow| flow.clone().merge(flow).boxed_local(),
        |flow| flow.clone().merge(flow).buffer(0).on_each_async(async |_| yield_now().await).boxed_local(),
        |flow| flow.flat_map_merge(16, |n| flow_of([n])).boxed_local(),
        |flow| flow.clone().flat_map_merge(16, move |_| flow.clone()).boxed_local(),
        |flow| flow.flat_map_latest(|n| flow_of([n])).boxed_local(),
        |flow| flow.clone().flat_map_latest(move |_| flow.clone()).boxed_local(),
        |flow| flow.clone().zip(flow, |a, _| a).boxed_local(),
        |flow| flow.clone().zip(flow.filter(|_| false), |a, _| a).boxed_local(),
        |flow| flow.clone().combine(flow, |a, _| *a).boxed_local(),
        |flow| combine_all(vec![flow; 10], |all| all[0]).boxed_local(),
        |flow| flow.debounce(ms(60_000)).boxed_local(),
        |flow| flow.sample(ms(60_000)).boxed_local(),
        |flow| flow.timeout(ms(60_000)).catch(|_| never_emit()).boxed_local(),
    ];
    for (index, operator) in operators.into_iter().enumerate() {
        let made = std::rc::Rc::new(Cell::new(0));
        let endless = from_iter(0..).on_each(move |_| {
            made.set(made.get() + 1);
            assert!(made.get() < 3 * BOUND, "operator {index} holds the thread");
        });
        keeps_yielding(operator(endless.boxed_local()).drain());
    }
}

#[test]
fn an_endless_input_does_not_starve_another() {
    let endless = from_iter(0..BOUND).map(|_| false).concat(fails_after(0, "starved"));
    assert_eq!(run_test(endless.clone().merge(flow_of([true])).filter(|found| *found).first()), Ok(Some(true)));
    let switched = flow_of([false, true]).flat_map_latest(|last| flow_of([last]).concat(endless.clone()));
    assert_eq!(run_test(switched.filter(|found| *found).first()), Ok(Some(true)));
}

#[test]
fn endless_inputs_get_even_shares() {
    let inputs = (0..4).map(|id| from_iter(std::iter::repeat(id)));
    let shares = run_test(merge(inputs).take(400_000).fold([0; 4], |mut shares, id: usize| {
        shares[id] += 1;
        shares
    }));
    assert!(shares.iter().all(|share| *share > 80_000), "{shares:?}");
    let [first, second] = [true, false].map(|id| from_iter(std::iter::repeat(id)));
    let of_first = run_test(first.merge(second).take(200_000).filter(|id| *id).count());
    assert!((80_000..120_000).contains(&of_first), "{of_first}");
}

#[test]
fn a_timeout_fires_over_a_source_that_never_waits_or_emits() {
    let barren = from_iter(0_u64..).filter(|_| false);
    assert_eq!(run_blocking(barren.timeout(ms(1)).to_vec()), Err(Elapsed));
}

#[test]
fn a_long_backlog_is_delivered_over_several_polls() {
    let delivered = Cell::new(0);
    let mut collecting = pin!(from_iter(0..10 * BOUND).buffer(Capacity::Unlimited).collect(async |n| {
        delivered.set(n);
        if n == 0 {
            delay(ms(1)).await;
        }
    }));
    run_test(std::future::poll_fn(|cx| {
        let before = delivered.get();
        let polled = collecting.as_mut().poll(cx);
        assert!(delivered.get() - before < BOUND);
        polled
    }));
    assert_eq!(delivered.get(), 10 * BOUND - 1);
}

#[test]
fn an_inner_flow_that_yields_makes_the_task_yield() {
    let turns = &Cell::new(0);
    let spinning = flow(async |_: Emitter<u8>| {
        loop {
            turns.set(turns.get() + 1);
            yield_now().await;
        }
    });
    keeps_yielding(merge([spinning.clone(), spinning]).drain());
    assert_eq!(turns.get(), 6);
}

#[tokio::test]
async fn many_flows_that_queue_on_a_tokio_mutex_are_polled_a_linear_number_of_times() {
    const FLOWS: u64 = 100_000;
    let (lock, polls) = (&tokio::sync::Mutex::new(()), &Cell::new(0));
    let contender = |n| {
        flow(async move |mut out| {
            let mut locking = pin!(lock.lock());
            let count_polls = |cx: &mut Context<'_>| {
                polls.set(polls.get() + 1);
                locking.as_mut().poll(cx)
            };
            let _held = std::future::poll_fn(count_polls).await;
            if n == 0 {
                tokio::task::yield_now().await;
            }
            out.emit(n).await;
        })
    };
    assert_eq!(merge((0..FLOWS).map(contender)).count().await as u64, FLOWS);
    assert!(polls.get() < 10 * FLOWS, "{} polls", polls.get());
}

#[test]
fn on_a_pool_both_sides_of_a_queue_still_run_in_the_collecting_job() {
    let jobs = flow_of([1, 2]).map(|_| Job::current()).buffer(4).flat_map_merge(2, |outer| {
        flow(async move |mut out| {
            yield_now().await;
            out.emit([outer, Job::current()]).await;
        })
    });
    let collecting = with_context(dispatchers::default(), async { (jobs.to_vec().await, Job::current()) });
    let (seen, collector) = run_blocking(collecting);
    assert!(collector.is_some());
    assert_eq!(seen.concat(), vec![collector; 4]);
}

#[test]
fn inner_flows_are_woken_from_other_threads() {
    let remote =
        |n| flow(async move |mut out| out.emit(with_context(dispatchers::default(), async move { n }).await).await);
    assert_eq!(run_blocking(from_iter(0..5000_u64).flat_map_merge(32, remote).fold(0, |a, b| a + b)), 4999 * 2500);
}
