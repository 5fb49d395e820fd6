//! A blocking call completes, or panics with the cause.

use crate::support::*;
use flowline::dispatchers::{MainLoop, Scheduler};
use flowline::prelude::*;
use flowline::test::{now, run_test};
use tokio::runtime::Builder;

#[test]
fn a_blocking_call_in_a_tokio_worker_completes() {
    run_with_timeout(|| {
        let runtime = Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let task = runtime.spawn(async {
            run_blocking(tokio::task::yield_now());
            let spawned = run_blocking(async { tokio::spawn(async { 1 }).await.unwrap() });
            let polled = tokio::spawn(async {});
            run_blocking(async {
                while !polled.is_finished() {
                    yield_now().await;
                }
            });
            spawned + flow_of([1, 2]).flow_on(dispatchers::tokio()).into_blocking_iter().count()
        });
        assert_eq!(runtime.block_on(task).unwrap(), 3);
    });
}

#[test]
fn waiting_on_a_current_thread_runtime_panics_with_the_cause() {
    let message = run_with_timeout(|| {
        let runtime = Builder::new_current_thread().build().unwrap();
        get_panic_message(|| runtime.block_on(async { run_blocking(tokio::spawn(async {})) }))
    });
    assert!(message.contains("would stop a current-thread tokio runtime"), "{message}");
}

#[test]
fn a_nested_call_runs_the_jobs_of_the_outer_one() {
    let outer = async {
        let values = from_iter(0..200).produce_in(&current_scope());
        values.consume_as_flow().into_blocking_iter().count()
    };
    assert_eq!(run_with_timeout(|| run_blocking(outer)), 200);
}

#[test]
fn a_call_in_a_job_runs_the_future_of_the_outer_one() {
    let outer = async {
        let (completer, value) = completable();
        let job = current_scope().spawn(async { run_blocking(value).unwrap() });
        yield_now().await;
        completer.complete(7);
        job.await.unwrap()
    };
    assert_eq!(run_with_timeout(|| run_blocking(outer)), 7);
}

#[test]
fn jobs_that_fill_their_dispatcher_can_block_on_further_work_for_it() {
    let dispatchers = [
        Scheduler::builder().io_parallelism(2).build().io(),
        Scheduler::builder().parallelism(2).build().cpu(),
        dispatchers::single_thread("serial").dispatcher(),
        dispatchers::thread_pool("fixed", 2).dispatcher(),
        dispatchers::io().limited_parallelism(1),
    ];
    for dispatcher in dispatchers {
        let scope = Scope::new(&dispatcher);
        let jobs = [(); 8].map(|()| {
            let dispatcher = dispatcher.clone();
            scope.spawn(async { run_blocking(with_context(dispatcher, async { 1 })) })
        });
        assert_eq!(run_with_timeout(|| run_blocking(await_all(jobs))).unwrap(), [1; 8]);
    }
}

#[test]
fn a_call_on_the_ui_thread_can_wait_for_the_main_dispatcher() {
    run_with_timeout(|| {
        let _main_loop = MainLoop::new(|| {});
        assert_eq!(from_iter(0..500).flow_on(dispatchers::main()).into_blocking_iter().count(), 500);
    });
}

#[test]
fn a_call_under_run_test_keeps_virtual_time_running() {
    run_test(async {
        let ticks = interval(ms(1000)).take(3).flow_on(dispatchers::default());
        assert_eq!(ticks.into_blocking_iter().count(), 3);
        run_blocking(delay(ms(1000)));
        assert_eq!(now(), ms(4000));
    });
}

#[test]
fn send_blocking_runs_a_receiver_on_its_own_thread() {
    let outer = async {
        let (sender, receiver) = channel(0);
        let count = current_scope().spawn(receiver.consume_as_flow().count());
        (0..10).for_each(|value| sender.send_blocking(value).unwrap());
        drop(sender);
        count.await.unwrap()
    };
    assert_eq!(run_with_timeout(|| run_blocking(outer)), 10);
}
