use crate::support::*;
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use std::sync::Arc;

fn manual() -> (Arc<Manual>, DispatcherRef) {
    let manual = Arc::new(Manual::default());
    (manual.clone(), manual.into())
}

#[test]
fn a_view_asks_for_no_more_turns_than_its_limit_and_none_when_idle() {
    let (manual, target) = manual();
    let scope = Scope::new(target.limited_parallelism(2));
    assert_eq!(manual.queued(), 0);
    let jobs = [(); 50].map(|()| scope.launch(async {}));
    assert_eq!(manual.queued(), 2);
    manual.run_all();
    assert!(jobs.iter().all(Job::is_completed));

    scope.launch(std::future::pending::<()>());
    manual.next().unwrap().run();
    assert_eq!(manual.queued(), 0);
}

#[test]
fn a_serial_view_keeps_order_and_is_no_mutex_across_awaits() {
    let log = EventLog::new();
    flowline::test::run_test(async {
        let scope = Scope::new(dispatchers::default().limited_parallelism(1));
        for name in ["a", "b"] {
            let log = log.clone();
            scope.launch(async move {
                log.push(format!("{name} begins"));
                delay(ms(10)).await;
                log.push(format!("{name} ends"));
            });
        }
        scope.finish().await.unwrap();
    });
    assert_eq!(log.take(), ["a begins", "b begins", "a ends", "b ends"]);
}

#[test]
fn a_busy_view_lets_another_view_of_the_same_thread_run() {
    let thread = dispatchers::single_thread("shared").dispatcher();
    let (waking, yielding) = (Scope::new(thread.limited_parallelism(1)), Scope::new(thread.limited_parallelism(1)));
    crate::scheduler::ping_pong(&waking, usize::MAX);
    yielding.launch(async {
        while is_active() {
            yield_now().await;
        }
    });
    assert_completes(&Scope::new(thread.limited_parallelism(1)).launch(yield_now()));
}

#[test]
fn views_of_io_have_their_own_allowance() {
    let io = Scheduler::builder().io_parallelism(2).build().io();
    let (scope, gate) = (Scope::new(&io), Gate::default());
    let mut blockers = Vec::new();
    for dispatcher in [io.clone(), io.limited_parallelism(5), io.limited_parallelism(3)] {
        blockers.extend([(); 8].map(|()| scope.with(&dispatcher).launch(gate.blocker())));
    }
    gate.entered.wait_for(2 + 5 + 3);
    assert_eq!(gate.entered.count(), 2 + 5 + 3);
    gate.open();
    blockers.iter().for_each(assert_completes);
}

#[test]
fn a_view_of_a_view_keeps_the_lower_limit() {
    let (manual, target) = manual();
    let view = target.limited_parallelism(1).limited_parallelism(4);
    let scope = Scope::new(&view);
    let jobs = [(); 9].map(|()| scope.launch(yield_now()));
    assert!(view.is_serial() && manual.queued() == 1);
    manual.run_all();
    assert!(jobs.iter().all(Job::is_completed));
}

#[test]
fn a_refused_view_passes_on_the_cause_and_gets_its_slot_back() {
    let (manual, target) = manual();
    let scope = quiet_scope(target.limited_parallelism(1));
    let refused = [(); 2].map(|()| scope.launch(async {}));
    manual.next().unwrap().refuse("not today");
    refused.iter().for_each(|job| assert_refused(job, "not today"));

    let later = scope.launch(async {});
    manual.run_all();
    assert_completes(&later);
}

#[test]
#[should_panic(expected = "at least 1")]
fn a_limit_of_zero_is_rejected() {
    dispatchers::default().limited_parallelism(0);
}

#[test]
fn only_threads_reserved_for_it_allow_blocking() {
    let allows = |dispatcher: DispatcherRef| {
        assert_eq!(dispatcher.allows_blocking(), dispatcher.limited_parallelism(1).allows_blocking());
        dispatcher.allows_blocking()
    };
    assert!(allows(dispatchers::io()) && allows(dispatchers::single_thread("own").dispatcher()));
    assert!(!allows(dispatchers::default()) && !allows(dispatchers::unconfined()));
}
