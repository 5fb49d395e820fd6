//! Which of the ready tasks a thread runs next.

use crate::scheduler::ping_pong;
use crate::support::*;
use flowline::prelude::*;
use std::thread;

/// Launches jobs that note `'y'` and yield, three times each.
fn launch_yielders(count: usize, log: &EventLog<char>) {
    for log in vec![log.clone(); count] {
        current_scope().launch(async move {
            for _ in 0..3 {
                log.push('y');
                yield_now().await;
            }
        });
    }
}

fn launch_from_outside(body: impl Future<Output = ()> + Send + 'static) {
    let scope = current_scope();
    thread::spawn(move || scope.launch(body)).join().unwrap();
}

/// What `root` and its children note.
fn order_on<F: Future<Output = ()> + Send + 'static>(
    dispatcher: DispatcherRef,
    root: impl FnOnce(EventLog<char>) -> F,
) -> String {
    let log = EventLog::new();
    let scope = Scope::new(dispatcher);
    assert_completes(&scope.launch(root(log.clone())));
    String::from_iter(log.take())
}

#[test]
fn a_woken_task_goes_before_those_that_have_yielded() {
    let order = order_on(scheduler(1).cpu(), |log| async move {
        launch_yielders(3, &log);
        yield_now().await;
        current_scope().launch(log.create_push_job('w'));
    });
    assert_eq!(order.find('w'), Some(3), "{order}");
}

#[test]
fn a_task_from_another_thread_goes_next() {
    let order = order_on(scheduler(1).cpu(), |log| async move {
        launch_yielders(3, &log);
        launch_from_outside(log.create_push_job('o'));
    });
    assert_eq!(order, "oyyyyyyyyy");
}

#[test]
fn a_yield_lets_every_task_run_that_was_ready() {
    let order = order_on(scheduler(1).cpu(), |log| async move {
        for _ in 0..2 {
            (0..50).for_each(|_| _ = current_scope().launch(log.create_push_job('w')));
            yield_now().await;
            log.push('y');
        }
    });
    assert_eq!(order, ("w".repeat(50) + "y").repeat(2));
}

#[test]
fn a_task_that_has_yielded_gets_turns_among_tasks_that_never_stop_waking_each_other() {
    let scope = Scope::new(scheduler(1).cpu());
    ping_pong(&scope, usize::MAX);
    assert_completes(&scope.launch(async { launch_yielders(3, &EventLog::new()) }));
}

#[test]
fn a_single_thread_runs_tasks_strictly_in_the_order_that_they_became_ready() {
    let order = order_on(dispatchers::single_thread("orderly").dispatcher(), |log| async move {
        current_scope().launch(log.create_push_job('a'));
        launch_from_outside(log.create_push_job('b'));
        current_scope().launch(log.create_push_job('c'));
        launch_yielders(1, &log);
        yield_now().await;
        current_scope().launch(log.create_push_job('d'));
    });
    assert_eq!(order, "abcyydy");
}

#[test]
fn tasks_that_wake_each_other_get_a_bounded_round_before_one_that_has_yielded() {
    fn relay(log: EventLog<char>, legs: usize) {
        current_scope().launch(async move {
            log.push('w');
            if legs > 1 {
                relay(log, legs - 1);
            }
        });
    }
    let order = order_on(scheduler(1).cpu(), |log| async move {
        (0..4).for_each(|_| relay(log.clone(), 20));
        yield_now().await;
        log.push('y');
    });
    assert_eq!(order.find('y'), Some(4 + 8), "{order}");
}

#[test]
fn tasks_from_another_thread_keep_their_order_and_go_before_one_that_has_yielded() {
    let order = order_on(scheduler(1).cpu(), |log| async move {
        "abc".chars().for_each(|name| launch_from_outside(log.create_push_job(name)));
        yield_now().await;
        log.push('y');
    });
    assert_eq!(order, "abcy");
}
