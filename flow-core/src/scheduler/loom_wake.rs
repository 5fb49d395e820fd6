//! Models of the sleep and wake protocol. A lost wake-up shows as a deadlock.

use super::loom_fixtures::{TaskOutcome, model, task};
use super::{Config, Pool, Workload, release_capacity};
use crate::dispatchers::contract::Task;
use std::sync::Arc;
use std::time::Duration;

fn with_pool(permits: usize, body: impl Fn(&Arc<Pool>) + Send + Sync + 'static) {
    model(2, move || {
        let pool = Pool::new(Config { permits, io_limit: 1, keep_alive: Duration::MAX, ..Config::default() });
        body(&pool);
        pool.close();
    });
}

fn run(pool: &Arc<Pool>, workload: Workload, body: impl FnOnce() + Send + 'static) {
    let (task, probe) = task(body);
    pool.dispatch(task, workload);
    assert_eq!(probe.outcome(), TaskOutcome::Ran);
}

fn idle_task() -> Task {
    task(|| ()).0
}

#[test]
fn a_task_from_outside_wakes_a_thread_that_is_falling_asleep() {
    with_pool(1, |pool| {
        run(pool, Workload::Cpu, || ());
        run(pool, Workload::Cpu, || ());
    });
}

#[test]
fn a_single_task_behind_a_stuck_one_is_stolen() {
    with_pool(2, |pool| {
        pool.dispatch(idle_task(), Workload::Cpu);
        let inner = pool.clone();
        run(pool, Workload::Cpu, move || run(&inner, Workload::Cpu, || ()));
    });
}

#[test]
fn a_blocking_task_can_wait_for_a_cpu_task() {
    with_pool(1, |pool| {
        let inner = pool.clone();
        run(pool, Workload::Io, move || run(&inner, Workload::Cpu, || ()));
    });
}

#[test]
fn a_cpu_task_can_wait_for_a_blocking_task() {
    with_pool(1, |pool| {
        let inner = pool.clone();
        run(pool, Workload::Cpu, move || run(&inner, Workload::Io, || ()));
    });
}

#[test]
fn a_permit_that_is_given_up_passes_on_with_its_queue() {
    with_pool(1, |pool| {
        let inner = pool.clone();
        run(pool, Workload::Cpu, move || {
            let (queued, probe) = task(|| ());
            inner.dispatch(queued, Workload::Cpu);
            release_capacity(|| {});
            assert_eq!(probe.outcome(), TaskOutcome::Ran);
        });
    });
}

#[test]
fn a_freed_io_slot_passes_to_the_backlog() {
    with_pool(1, |pool| {
        pool.dispatch(idle_task(), Workload::Io);
        run(pool, Workload::Io, || ());
    });
}

#[test]
fn a_task_that_races_the_closing_runs_or_is_refused() {
    with_pool(1, |pool| {
        let (inner, (queued, probe)) = (pool.clone(), task(|| ()));
        pool.dispatch(task(move || inner.dispatch(queued, Workload::Cpu)).0, Workload::Cpu);
        pool.close();
        probe.outcome();
    });
}
