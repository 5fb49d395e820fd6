use crate::support::*;
use flowline::dispatchers::Scheduler;
use flowline::{Task, prelude::*};
use futures::channel::oneshot;
use std::sync::{Arc, Mutex};

/// Launches a job that suspends, has `spoil` break its dispatcher and wake it, and checks how it ends.
fn assert_suspended_job_is_refused(
    dispatcher: DispatcherRef,
    cause: &str,
    spoil: impl FnOnce(&Latch, oneshot::Sender<()>),
) {
    let (scope, log, started) = (quiet_scope(dispatcher), EventLog::new(), Latch::default());
    let (wake, woken) = oneshot::channel();
    let (events, arrival) = (log.clone(), started.arrival());
    let job = scope.launch(async move {
        let _destructor = OnDrop(|| events.push("dropped"));
        let _cleanup = finally(events.clone(), async |events| {
            delay(ms(1)).await;
            events.push("cleaned up");
        });
        arrival.await;
        let _ = woken.await;
        events.push("carried on");
    });
    spoil(&started, wake);
    assert_refused(&job, cause);
    assert_eq!(log.take(), ["dropped", "cleaned up"]);
}

#[test]
fn a_job_on_a_closed_dispatcher_ends_with_that_cause() {
    let pool = dispatchers::single_thread("closing");
    assert_suspended_job_is_refused(pool.dispatcher(), "\"closing\" refused the job: it is closed", |started, wake| {
        started.wait_for(1);
        pool.shutdown(HANG_GUARD).unwrap();
        wake.send(()).unwrap();
    });
}

#[test]
fn a_job_whose_task_is_dropped_ends_with_that_cause() {
    let manual = Arc::new(Manual::default());
    assert_suspended_job_is_refused(manual.clone().into(), "dropped the task", |_, wake| {
        manual.run_all();
        wake.send(()).unwrap();
        drop(manual.next());
    });
}

struct Panicking;

impl Dispatcher for Panicking {
    fn dispatch(&self, _: Task) {
        panic!("a faulty dispatcher");
    }
}

#[test]
fn a_dispatcher_that_panics_ends_the_job_and_does_not_fail_the_waker() {
    for dispatcher in [DispatcherRef::new(Panicking), DispatcherRef::new(Panicking).limited_parallelism(1)] {
        let scope = quiet_scope(dispatcher);
        assert_refused(&scope.launch(async {}), "dropped the task");
        assert_refused(&scope.launch(async {}), "dropped the task");
    }
}

#[test]
fn a_task_that_no_thread_can_run_fails_visibly() {
    let scheduler = Scheduler::builder().stack_size(usize::MAX / 4).build();
    for dispatcher in [scheduler.cpu(), scheduler.io(), scheduler.io().limited_parallelism(1), scheduler.io()] {
        assert_refused(&quiet_scope(dispatcher).launch(async {}), "could not start a thread");
    }
    assert_eq!(scheduler.counters().threads, 0);
}

#[test]
fn no_job_runs_on_a_thread_whose_start_hook_panicked() {
    let scheduler = Scheduler::builder().on_thread_start(|| panic!("no real-time priority")).build();
    assert_refused(&quiet_scope(scheduler.cpu()).launch(async {}), "closed");
}

#[test]
fn a_job_left_on_a_finished_run_blocking_is_refused() {
    let dispatcher = run_blocking(async { JobContext::current().dispatcher().cloned().unwrap() });
    assert_refused(&quiet_scope(dispatcher).launch(async {}), "`run_blocking` has returned");
}

#[test]
fn a_refused_wake_up_does_not_drop_the_job_under_the_wakers_lock() {
    let pool = dispatchers::single_thread("closing");
    let (scope, lock, started) = (quiet_scope(pool.dispatcher()), Arc::new(Mutex::new(())), Latch::default());
    let (wake, woken) = oneshot::channel();
    let (needed, arrival) = (lock.clone(), started.arrival());
    let job = scope.launch(async move {
        let _destructor = OnDrop(|| drop(needed.lock()));
        arrival.await;
        let _ = woken.await;
    });
    started.wait_for(1);
    pool.shutdown(HANG_GUARD).unwrap();

    let held = lock.lock();
    wake.send(()).unwrap();
    drop(held);

    assert_refused(&job, "closed");
}

#[test]
fn a_task_that_no_thread_can_run_gives_its_io_slot_back() {
    let scheduler = Scheduler::builder().stack_size(usize::MAX / 4).io_parallelism(1).build();
    for _ in 0..3 {
        assert_refused(&quiet_scope(scheduler.io()).launch(async {}), "could not start a thread");
    }
}
