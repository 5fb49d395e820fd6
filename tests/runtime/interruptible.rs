use crate::support::*;
use flowline::prelude::*;
use std::io::Read;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Duration;

#[test]
fn cancelling_unblocks_a_socket_read_and_waits_for_the_call() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (scope, started, log) = (Scope::new(dispatchers::default()), Latch::default(), EventLog::new());
    let (arrival, events) = (started.clone(), log.clone());
    let job = scope.launch(run_interruptible(move |interrupt| {
        let same_socket = socket.try_clone().unwrap();
        interrupt.on_request(move || same_socket.shutdown(Shutdown::Both).unwrap());
        arrival.arrive();
        let _ = socket.read(&mut [0]);
        events.push(interrupt.is_requested());
    }));
    started.wait_for(1);

    job.cancel();

    assert!(ending(&job).unwrap().is_cancelled());
    assert_eq!(log.take(), [true]);
}

#[test]
fn the_request_needs_no_poll_on_the_callers_dispatcher() {
    let scope = Scope::new(dispatchers::single_thread("busy").dispatcher());
    let (progress, gate) = (Latch::default(), Gate::default());
    let arrival = progress.clone();
    let job = scope.launch(run_interruptible(move |interrupt| {
        arrival.arrive();
        assert!(!interrupt.sleep(Duration::MAX));
        interrupt.on_request(move || arrival.arrive());
    }));
    progress.wait_for(1);
    scope.launch(gate.blocker());
    gate.entered.wait_for(1);

    job.cancel();

    progress.wait_for(2);
    gate.open();
    assert!(ending(&job).unwrap().is_cancelled());
}

#[test]
fn a_call_that_returns_gives_its_value_and_runs_no_hook() {
    let hooks = Latch::default();
    let hook = hooks.clone();
    let slept = run_blocking(run_interruptible(|interrupt| {
        interrupt.on_request(move || hook.arrive());
        interrupt.sleep(Duration::ZERO)
    }));
    assert!(slept);
    assert_eq!(hooks.count(), 0);
}

#[test]
#[should_panic(expected = "in the call")]
fn a_panic_resumes_in_the_caller() {
    run_blocking(run_interruptible(|_| panic!("in the call")))
}

#[test]
fn an_abandoned_call_delays_no_join_and_its_panic_reaches_the_handler() {
    let (report, reports) = mpsc::channel();
    let scope = Scope::new(JobContext::new().on_failure(move |error| report.send(error.to_string()).unwrap()));
    let ((start, started), (release, released)) = (mpsc::channel(), mpsc::channel());
    let job = scope.launch(abandon_on_cancel::<(), _>(move || {
        start.send(()).unwrap();
        released.recv_timeout(HANG_GUARD).expect("the join waited for the call");
        panic!("active: {}", is_active());
    }));
    started.recv_timeout(HANG_GUARD).unwrap();
    run_blocking(job.cancel_and_join());
    release.send(()).unwrap();
    assert_eq!(reports.recv_timeout(HANG_GUARD).unwrap(), "panicked: active: false");
}

#[test]
fn a_call_that_is_not_abandoned_gives_its_value() {
    assert_eq!(run_blocking(abandon_on_cancel(|| 6 * 7)), 42);
}
