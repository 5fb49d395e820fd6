use crate::support::*;
use flowline::prelude::*;
use std::thread;

#[test]
fn a_yield_in_the_root_goes_to_the_back_of_the_queue() {
    let log = EventLog::new();
    run_blocking(async {
        (1..=3).for_each(|entry| _ = current_scope().launch(log.create_push_job(entry)));
        yield_now().await;
        log.push(4);
    });
    assert_eq!(log.take(), [1, 2, 3, 4]);
}

#[test]
fn tasks_from_other_threads_keep_their_place_in_line() {
    let log = EventLog::new();
    run_blocking(async {
        let scope = current_scope();
        scope.launch(log.create_push_job(1));
        thread::scope(|threads| _ = threads.spawn(|| scope.launch(log.create_push_job(2))));
        scope.launch(log.create_push_job(3));
    });
    assert_eq!(log.take(), [1, 2, 3]);
}

#[test]
fn a_nested_loop_leaves_the_outer_ones_tasks_to_it() {
    let log = EventLog::new();
    run_blocking(async {
        let outer = current_scope();
        run_blocking(async {
            outer.launch(log.create_push_job(2));
            current_scope().launch(log.create_push_job(1));
        });
        assert_eq!(log.take(), [1]);
    });
    assert_eq!(log.take(), [2]);
}
