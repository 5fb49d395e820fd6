use crate::support::*;
use flowline::prelude::*;

#[test]
fn a_handler_is_notified_of_a_cancellation_while_the_body_is_stuck() {
    let (scope, gate) = (Scope::new(dispatchers::io()), Gate::default());
    let job = scope.launch(gate.blocker());
    gate.entered.wait_for(1);
    let removed = Latch::default();
    let called = removed.clone();
    job.on_cancel(move || called.arrive()).dispose();
    job.on_cancel(move || gate.open());
    scope.cancel();
    assert!(ending(&job).unwrap().is_cancelled());

    let late = Latch::default();
    let observed = late.clone();
    job.on_cancel(move || observed.arrive());
    assert_eq!((late.count(), removed.count()), (1, 0));
}

#[test]
fn a_handler_of_a_job_that_completes_is_dropped_uncalled() {
    let (log, (completer, job)) = (EventLog::new(), completable());
    let (called, dropped) = (log.clone(), log.clone());
    let guard = OnDrop(move || dropped.push("dropped"));
    job.on_cancel(move || {
        let _guard = guard;
        called.push("called");
    });
    completer.complete(());
    job.cancel();
    assert_eq!(log.take(), ["dropped"]);
}
