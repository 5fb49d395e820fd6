//! Seeded properties of random pipelines, with random suspension, failure, cancellation, panics and task order.
//!
//! `PROPERTY_SEEDS=FROM..TO` runs other seeds. A failure names its seed and its pipeline.

mod concurrent;
mod growth;
mod plan;
mod seeded_rng;
mod sequential;
mod shuffler;
mod test_state;

use flowline::prelude::*;
use flowline::test::Runner;
use plan::{Kind, Pipeline, Plan};
use seeded_rng::SeededRng;
use shuffler::{Shuffler, shuffling};
use std::panic::catch_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use test_state::{INJECTED_PANIC, InjectedFault, ResourceCounters, TestState, Value, noise, with_state, work};

/// In virtual time, which no pipeline here comes near.
const HANG_GUARD: Duration = Duration::from_secs(100);

#[test]
fn a_sequential_pipeline_equals_its_iterator_model() {
    for_each_seed(Kind::Sequential, gives_its_model);
}

#[test]
fn suspending_queues_and_boxes_change_neither_the_values_nor_the_completion() {
    for_each_seed(Kind::Padded, gives_its_model);
}

#[test]
fn nothing_is_left_when_a_collection_ends() {
    for_each_seed(Kind::Any, |plan, rng| _ = run(rng, None, consume(plan)));
}

#[test]
fn nothing_is_left_after_a_cancellation_at_any_point() {
    for_each_seed(Kind::Any, |plan, rng| inject_fault(plan, rng, InjectedFault::Cancel));
}

#[test]
fn nothing_is_left_after_a_panic_at_any_point_and_it_is_reported() {
    for_each_seed(Kind::Any, |plan, rng| inject_fault(plan, rng, InjectedFault::Panic));
}

fn for_each_seed(kind: Kind, property: fn(Plan, SeededRng)) {
    let seeds = std::env::var("PROPERTY_SEEDS").unwrap_or("0..1000".to_owned());
    let (from, to) = seeds.split_once("..").expect("PROPERTY_SEEDS is FROM..TO");
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let mut rng = SeededRng(seed);
        let plan = Plan::new(rng.split(), kind);
        assert!(catch_unwind(|| property(plan, rng)).is_ok(), "seed {seed}: {plan:?}");
    }
}

fn gives_its_model(plan: Plan, rng: SeededRng) {
    let observe = async move {
        let mut values = Vec::new();
        let end = plan.flow().on_each_async(async |_| work().await).for_each(|value| values.push(value.get())).await;
        (values, end.err().map(|fault| fault.0.get()))
    };
    assert_eq!(run(rng, None, observe).0, Some(plan.model()));
}

/// Counts the calls of user code in a quiet run, and disturbs the same run at a few of them.
fn inject_fault(plan: Plan, mut rng: SeededRng, fault: InjectedFault) {
    let same = rng.split();
    let (_, quiet) = run(same, None, consume(plan));
    for _ in 0..3 {
        run(same, Some((1 + rng.below(quiet.calls.max(1)), fault)), consume(plan));
    }
}

/// Collects with a random terminal.
async fn consume(plan: Plan) {
    let (flow, mut rng): (Pipeline, _) = (plan.flow(), noise());
    let take = async |_value: Value| work().await;
    match rng.below(8) {
        0 => drop(flow.first().await),
        1 => drop(flow.to_vec().await),
        2 => drop(flow.collect_latest(take).await),
        3 => drop(with_timeout(Duration::from_millis(rng.below(30) as u64), flow.collect(take)).await),
        _ => drop(flow.collect(take).await),
    }
}

/// Runs `collection` in a job, and checks that nothing is left when it returns, nor when the job has been joined.
fn run<T: Send + 'static>(
    noise: SeededRng,
    fault: Option<(usize, InjectedFault)>,
    collection: impl Future<Output = T> + Send + 'static,
) -> (Option<T>, ResourceCounters) {
    with_state(|state| *state = TestState { noise, fault, ..TestState::default() });
    let counters = || with_state(|state| state.counters);
    let reports = Arc::new(AtomicUsize::new(0));
    let report = {
        let reports = reports.clone();
        // An abort names the panic too, and is no report of it.
        move |error: JobError| {
            reports.fetch_add(usize::from(!error.is_aborted() && error.to_string().contains(INJECTED_PANIC)), Relaxed)
        }
    };
    let handler = report.clone();
    // The shuffler runs its tasks on this thread, so the clock need not wait for it in real time.
    let (ended, at_join) = Runner::new().ignore_real_threads().run(shuffling(async {
        let scope = Scope::supervisor(JobContext::from(Shuffler).on_failure(move |error| _ = handler(error)));
        let job = scope.spawn(async move { (collection.await, counters()) });
        with_state(|state| state.collector = Some(Job::clone(&job)));
        let ended = with_timeout(HANG_GUARD, job).await.expect("the collection hangs");
        let at_join = counters();
        delay(HANG_GUARD).await;
        (ended, at_join)
    }));
    // Rust leaks a function's result if a destructor panics on the way out (rust-lang/rust#47949).
    assert!(at_join.values == 0 || at_join.is_in_drop && at_join.values > 0, "values outlive the job: {at_join:?}");
    assert_eq!(at_join.cleanups, 0, "cleanups outlive the job");
    assert_eq!(counters(), at_join, "code ran after the job was joined");
    let result = match ended {
        Ok((result, at_return)) => {
            assert_eq!(at_return, at_join, "code ran after the collection returned");
            Some(result)
        }
        Err(error) => {
            let was_injected = at_join.has_panicked && error.to_string().contains(INJECTED_PANIC)
                || error.is_cancelled() && matches!(fault, Some((_, InjectedFault::Cancel)));
            assert!(was_injected, "{error}");
            report(error);
            None
        }
    };
    assert_eq!(reports.load(Relaxed), usize::from(at_join.has_panicked), "reports of the panic");
    (result, at_join)
}
