use crate::support::*;
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use futures::channel::oneshot;
use std::time::Duration;

#[test]
fn a_scheduler_can_be_shut_down_from_its_own_thread() {
    let scheduler = scheduler(2);
    let scope = quiet_scope(scheduler.cpu());
    assert_completes(&scope.launch(async move { assert_eq!(scheduler.shutdown(Duration::MAX), Ok(())) }));
}

#[test]
fn threads_end_when_the_last_user_is_dropped_even_on_one_of_them() {
    let (freed, gate) = (Latch::default(), Gate::default());
    let arrival = freed.clone();
    // The hook is freed with the pool, which each thread holds.
    let witness = OnDrop(move || arrival.arrive());
    let scheduler = Scheduler::builder().on_thread_start(move || _ = &witness).build();
    let scope = quiet_scope(scheduler.cpu());
    scope.launch(gate.blocker());
    gate.entered.wait_for(1);

    drop((scope, scheduler));
    assert_eq!(freed.count(), 0);
    gate.open();

    freed.wait_for(1);
}

#[test]
fn shutdown_gives_up_on_a_stuck_task_and_refuses_the_queued_ones() {
    let (scheduler, gate) = (Scheduler::builder().io_parallelism(1).build(), Gate::default());
    let scope = quiet_scope(scheduler.io());
    let stuck = scope.launch(gate.blocker());
    gate.entered.wait_for(1);
    let queued = scope.launch(async {});

    assert_eq!(scheduler.shutdown(ms(5)), Err(Elapsed));
    assert_refused(&queued, "closed");

    gate.open();
    assert_eq!(scheduler.shutdown(HANG_GUARD), Ok(()));
    assert_eq!(scheduler.counters().threads, 0);
    assert_completes(&stuck);
}

#[test]
fn destructors_may_wake_other_jobs_of_a_closed_scheduler() {
    let scheduler = scheduler(2);
    let (scope, started) = (quiet_scope(scheduler.cpu()), Latch::default());
    let (first, mut woken) = oneshot::channel::<()>();
    let chain = Vec::from_iter((0..2000).map(|_| {
        let (wakes_next_on_drop, next) = oneshot::channel();
        let (woken, arrival) = (std::mem::replace(&mut woken, next), started.arrival());
        scope.launch(async move {
            let _wakes_next_on_drop = wakes_next_on_drop;
            arrival.await;
            let _ = woken.await;
        })
    }));
    started.wait_for(chain.len());
    scheduler.shutdown(HANG_GUARD).unwrap();

    drop(first);

    chain.iter().for_each(|job| assert_refused(job, "closed"));
}

#[test]
fn closing_ends_jobs_that_never_rest() {
    let scheduler = scheduler(2);
    let (scope, started) = (quiet_scope(scheduler.cpu()), Latch::default());
    let jobs = [scheduler.cpu(), scheduler.cpu(), scheduler.cpu(), scheduler.io()].map(|dispatcher| {
        let arrival = started.arrival();
        scope.with(dispatcher).launch(async {
            arrival.await;
            while is_active() {
                yield_now().await;
            }
        })
    });
    started.wait_for(jobs.len());
    assert_eq!(scheduler.shutdown(HANG_GUARD), Ok(()));
    jobs.iter().for_each(|job| assert_refused(job, "closed"));
}
