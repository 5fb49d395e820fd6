use crate::{HANG_GUARD, hold_thread, ms, named};
use flowline::observe::{Stall, Watchdog};
use flowline::prelude::*;
use std::sync::mpsc::{Receiver, channel};

/// Reports only the jobs whose name starts with `prefix`, as other tests run beside this one.
fn watch(prefix: &'static str) -> (Watchdog, Receiver<Stall>) {
    let (report, reports) = channel();
    let handler = move |stall: Stall| {
        if stall.job_name().is_some_and(|name| name.starts_with(prefix)) {
            report.send(stall).unwrap();
        }
    };
    (Watchdog::with_handler(ms(5), handler), reports)
}

#[test]
fn names_a_job_while_it_holds_a_worker_once_and_leaves_blocking_threads_alone() {
    let (watchdog, reports) = watch("watched");
    let scope = Scope::new(dispatchers::default());
    let (_, release_io) = hold_thread(&scope.with(named("watched io") + dispatchers::io().limited_parallelism(1)));
    let (job, release) = hold_thread(&scope.with(named("watched cpu")));

    let stall = reports.recv_timeout(HANG_GUARD).unwrap();
    assert_eq!((stall.job_name(), stall.dispatcher()), (Some("watched cpu"), Some("default")));
    assert_eq!(stall.launch_site(), job.launch_site());
    assert!(stall.duration() >= ms(5));
    assert!(stall.to_string().starts_with(r#"the job "watched cpu" on default has held the thread "#), "{stall}");

    drop((release, release_io));
    run_blocking(scope.finish()).unwrap();
    drop(watchdog);
    assert_eq!(reports.iter().count(), 0);
}

#[test]
fn names_a_job_that_holds_the_thread_of_an_event_loop() {
    let (_watchdog, reports) = watch("render");
    let body = async move { reports.recv_timeout(HANG_GUARD).unwrap() };
    let stall = run_blocking(async { current_scope().with(named("render")).spawn(body).await }).unwrap();
    assert_eq!(stall.thread().id(), std::thread::current().id());
}
