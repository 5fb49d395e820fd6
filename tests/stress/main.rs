//! Real threads, racing: rounds of emits, subscriptions, cancellations and shutdowns at 1, 2 and 16 workers.
//!
//! It runs for three seconds, or for `FLOWLINE_STRESS_SECONDS`. `FLOWLINE_STRESS_ONLY` picks one scenario by name, and
//! `FLOWLINE_STRESS_SEED` is the seed of the first round.

mod channels;
mod flows;
mod heap;
mod hot;
mod jobs;
mod round;

use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use futures::future::BoxFuture;
use round::Round;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, iter, thread};

/// Ends once all that it has started is over, and tells how many values it has checked.
type Scenario = fn(Round) -> BoxFuture<'static, usize>;

const SCENARIOS: [(&str, Scenario); 10] = [
    ("channel", |round| Box::pin(channels::senders_and_receivers(round))),
    ("locks", |round| Box::pin(channels::locks(round))),
    ("pipeline", |round| Box::pin(flows::pipeline(round))),
    ("branches", |round| Box::pin(flows::branches(round))),
    ("shared", |round| Box::pin(hot::shared(round))),
    ("state", |round| Box::pin(hot::state(round))),
    ("transactions", |round| Box::pin(hot::transactions(round))),
    ("sharing", |round| Box::pin(hot::sharing(round))),
    ("tree", |round| Box::pin(jobs::tree(round))),
    ("shutdown", |round| Box::pin(jobs::shutdown(round))),
];
const WORKERS: [usize; 3] = [1, 2, 16];
const HANG: Duration = Duration::from_secs(120);
/// Queues keep the room of their busiest moment, and crossbeam frees what ended threads leave only now and then, which
/// levels off at about a megabyte.
const HEAP_SLACK: usize = 2 << 20;

#[test]
fn every_value_is_accounted_for_and_memory_stays_flat() {
    let seconds = setting("FLOWLINE_STRESS_SECONDS").unwrap_or(3);
    let (announce, announced) = mpsc::sync_channel(0);
    let rounds = thread::spawn(move || run(Duration::from_secs(seconds), |round| announce.send(round).unwrap()));
    let mut current = String::new();
    loop {
        match announced.recv_timeout(HANG) {
            Ok(round) => current = round,
            Err(RecvTimeoutError::Timeout) => panic!("{current} hangs:\n{}", flowline::observe::dump_jobs()),
            Err(RecvTimeoutError::Disconnected) => return rounds.join().unwrap_or_else(|_| panic!("{current} failed")),
        }
    }
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn run(duration: Duration, announce: impl Fn(String)) {
    let only = env::var("FLOWLINE_STRESS_ONLY").ok();
    let scenarios = Vec::from_iter(SCENARIOS.iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name)));
    assert!(!scenarios.is_empty(), "no scenario is called {only:?}");
    // These last through all rounds, as an application's do, so that whatever they keep of a round shows as growth.
    let schedulers = WORKERS.map(|workers| Scheduler::builder().parallelism(workers).build());
    let scopes = schedulers.each_ref().map(|scheduler| Scope::supervisor(scheduler.cpu()));

    let first_seed = setting("FLOWLINE_STRESS_SEED").unwrap_or(0);
    let (began, mut seed, mut values) = (Instant::now(), first_seed, 0);
    // Runs every scenario at every size, and tells how much of the heap is in use afterwards.
    let mut lap = || {
        for (name, scenario) in &scenarios {
            for ((workers, scheduler), scope) in WORKERS.into_iter().zip(&schedulers).zip(&scopes) {
                announce(format!("`{name}` with {workers} workers and seed {seed}"));
                let round = Round::new(scheduler, workers, seed);
                values += run_blocking(scope.spawn(scenario(round.clone()))).unwrap();
                assert_eq!(round.live_values(), 0, "values outlive their round");
                seed += 1;
            }
        }
        heap::in_use()
    };
    // The least in each tenth of the run, since garbage that is about to be freed only adds to it.
    let floors = Vec::from_iter((1..=10).map(|tenth| {
        let first = lap();
        iter::from_fn(|| (began.elapsed() < duration * tenth / 10).then(&mut lap)).fold(first, usize::min)
    }));
    println!("{} rounds, {values} values; bytes of heap in each tenth: {floors:?}", seed - first_seed);
    assert!(floors[9] <= floors[1] + HEAP_SLACK, "memory has grown");
}
