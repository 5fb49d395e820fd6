use crate::support::*;
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

/// Two jobs that wake each other `rounds` times. The first of them is returned.
pub(crate) fn ping_pong(scope: &ScopeHandle, rounds: usize) -> Job {
    let ((mut ping, mut pings), (mut pong, mut pongs)) = (mpsc::unbounded(), mpsc::unbounded());
    scope.launch(async move { while pings.next().await.is_some() && pong.send(()).await.is_ok() {} });
    scope.launch(async move {
        for _ in 0..rounds {
            if ping.send(()).await.is_err() || pongs.next().await.is_none() {
                break;
            }
        }
    })
}

#[test]
fn a_task_woken_by_a_long_computation_goes_to_an_idle_thread() {
    let scope = Scope::new(scheduler(2).cpu());
    let handle = scope.handle();
    assert_completes(&scope.launch(async move {
        let ran = Latch::default();
        // Repeated, so that it meets the other thread searching, parked with a timeout, and parked.
        for round in 1..=300 {
            handle.launch(ran.arrival());
            ran.wait_for(round);
        }
    }));
}

#[test]
fn a_short_queue_goes_to_an_idle_thread_once_its_holder_stops_keeping_up() {
    let scope = Scope::new(scheduler(2).cpu());
    let handle = scope.handle();
    assert_completes(&scope.launch(async move {
        let ran = Latch::default();
        for round in 1..=20 {
            // The idle thread is notified for these, finds nothing to steal, and stops being notified.
            for _ in 0..200 {
                await_all((0..3).map(|_| handle.spawn(async {}))).await.unwrap();
            }
            (0..3).for_each(|_| drop(handle.launch(ran.arrival())));
            ran.wait_for(3 * round);
        }
    }));
}

#[test]
fn two_tasks_that_wake_each_other_let_others_run() {
    let scope = Scope::new(scheduler(1).cpu());
    let handle = scope.handle();
    ping_pong(&scope, usize::MAX);
    assert_completes(&scope.launch(async move { handle.launch(async {}).join().await }));
}

#[test]
fn a_task_behind_a_long_computation_runs_when_no_thread_is_idle() {
    let scope = Scope::new(scheduler(2).cpu());
    let (handle, is_other_busy) = (scope.handle(), Latch::default());
    let other = is_other_busy.clone();
    let computation = scope.launch(async move {
        other.wait_for(1);
        let ran = Latch::default();
        handle.launch(ran.arrival());
        ran.wait_for(1);
    });
    scope.launch(async move {
        is_other_busy.arrive();
        while is_active() {
            yield_now().await;
        }
    });
    assert_completes(&computation);
}

#[test]
fn cpu_work_starts_while_every_io_slot_is_blocked() {
    let (scheduler, gate) = (scheduler(2), Gate::default());
    let scope = Scope::new(scheduler.io());
    let slots = thread::available_parallelism().unwrap().get().max(64);
    let blockers = Vec::from_iter((0..slots + 10).map(|_| scope.launch(gate.blocker())));
    gate.entered.wait_for(slots);

    assert_completes(&scope.with(scheduler.cpu()).launch(async {}));

    assert_eq!(gate.entered.count(), slots);
    gate.open();
    blockers.iter().for_each(assert_completes);
}

#[test]
fn io_work_starts_while_every_cpu_permit_is_held() {
    let (scheduler, gate) = (scheduler(2), Gate::default());
    let scope = Scope::new(scheduler.cpu());
    let blockers = [(); 5].map(|()| scope.launch(gate.blocker()));
    gate.entered.wait_for(2);

    assert_completes(&scope.with(scheduler.io()).launch(async {}));

    assert_eq!(gate.entered.count(), 2);
    gate.open();
    blockers.iter().for_each(assert_completes);
}

#[test]
fn a_job_that_yields_on_io_lets_the_backlog_have_its_slot() {
    let scope = Scope::new(Scheduler::builder().io_parallelism(1).build().io());
    let ran = Latch::default();
    let seen = ran.clone();
    let yielder = scope.launch(async move {
        while seen.count() == 0 {
            yield_now().await;
        }
    });
    scope.launch(ran.arrival());
    assert_completes(&yielder);
}

#[test]
fn a_round_trip_to_io_needs_no_thread_switch() {
    let scheduler = scheduler(2);
    let io = scheduler.io();
    let stayed = run_blocking(with_context(scheduler.cpu(), async move {
        for _ in 0..10_000 {
            let before = thread::current().id();
            let during = with_context(&io, async { thread::current().id() }).await;
            if before == during && during == thread::current().id() {
                return true;
            }
        }
        false
    }));
    assert!(stayed);
}

#[test]
fn limits_hold_and_no_job_is_lost_while_jobs_hop_between_dispatchers() {
    #[derive(Default)]
    struct Gauge(AtomicUsize);

    impl Gauge {
        fn visit(&self, limit: usize) {
            assert!(self.0.fetch_add(1, SeqCst) < limit);
            thread::yield_now();
            self.0.fetch_sub(1, SeqCst);
        }
    }

    let scheduler = Scheduler::builder().parallelism(3).io_parallelism(4).keep_alive(ms(1)).build();
    let (cpu, io) = (scheduler.cpu(), scheduler.io());
    let (cpu_view, io_view) = (cpu.limited_parallelism(2), io.limited_parallelism(1));
    let stops =
        [(cpu, 3), (io, 4), (cpu_view, 2), (io_view, 1)].map(|(at, limit)| (at, limit, Arc::<Gauge>::default()));
    let scope = Scope::new(scheduler.cpu());
    let jobs = Vec::from_iter((0..40).map(|job| {
        let stops = stops.clone();
        scope.launch(async move {
            for hop in 0..50 {
                let (dispatcher, limit, gauge) = stops[(job + hop * (job % 3 + 1)) % 4].clone();
                with_context(dispatcher, async move { gauge.visit(limit) }).await;
            }
        })
    }));
    jobs.iter().for_each(assert_completes);
}

#[test]
fn run_blocking_in_a_job_lets_another_thread_use_its_permit() {
    let cpu = scheduler(1).cpu();
    let scope = Scope::new(&cpu);
    assert_completes(&scope.launch(async move { assert_eq!(run_blocking(with_context(cpu, async { 7 })), 7) }));
}

#[test]
fn extra_threads_go_away() {
    let scheduler = Scheduler::builder().parallelism(2).keep_alive(ms(10)).build();
    let (scope, gate) = (Scope::new(scheduler.io()), Gate::default());
    assert_eq!(scheduler.counters().threads, 0);
    let blockers = [(); 12].map(|()| scope.launch(gate.blocker()));
    gate.entered.wait_for(12);
    assert!(scheduler.counters().threads >= 12);

    gate.open();
    blockers.iter().for_each(assert_completes);

    wait_until(|| scheduler.counters().threads == 2);
    assert_completes(&scope.launch(async {}));
}

#[test]
fn the_start_hook_runs_on_each_thread_before_its_tasks() {
    let log = EventLog::new();
    let hook_log = log.clone();
    let scheduler = Scheduler::builder().name("hooked").on_thread_start(move || hook_log.push(thread_name())).build();
    let name = run_blocking(with_context(scheduler.cpu(), async { thread_name() }));
    assert!(name.starts_with("hooked-") && log.take().contains(&name));
    assert_eq!((scheduler.cpu().name(), scheduler.io().name()), ("hooked", "hooked.io"));
}

#[test]
fn a_single_thread_stays_the_same_even_while_it_is_blocked() {
    let pool = dispatchers::single_thread("only");
    let (scope, threads) = (Scope::new(pool.dispatcher()), EventLog::new());
    let jobs = [(); 20].map(|()| {
        let threads = threads.clone();
        scope.launch(async move {
            run_blocking(delay(ms(1)));
            threads.push(thread::current().id());
            delay(ms(1)).await;
            threads.push(thread::current().id());
        })
    });
    jobs.iter().for_each(assert_completes);
    assert_eq!(HashSet::<_>::from_iter(threads.take()).len(), 1);
    assert!(pool.dispatcher().is_serial());
}

#[test]
fn a_thread_pool_runs_as_many_jobs_immediately_as_it_has_threads() {
    let (scope, gate) = (Scope::new(dispatchers::thread_pool("three", 3).dispatcher()), Gate::default());
    let blockers = [(); 6].map(|()| scope.launch(gate.blocker()));
    gate.entered.wait_for(3);
    assert_eq!(gate.entered.count(), 3);
    gate.open();
    blockers.iter().for_each(assert_completes);
}

#[test]
#[should_panic(expected = "pass at least 1")]
fn a_pool_without_threads_is_rejected() {
    dispatchers::thread_pool("none", 0);
}

#[test]
#[should_panic(expected = "over the limit of 4096")]
fn a_pool_of_more_threads_than_the_limit_is_rejected() {
    dispatchers::thread_pool("huge", usize::MAX);
}
