//! A collector sees completion only if the producer has completed.

use crate::support::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::thread;

#[test]
fn a_stopped_producer_fails_its_collector_after_the_queued_values() {
    for operator in ["produce_in", "share"] {
        for cause in ["the job was cancelled", "dropped", "disk full", "it is closed"] {
            let (values, error) = run_with_timeout(move || {
                let pool = dispatchers::single_thread("producer");
                let mut producer_scope = Some(Scope::new(JobContext::from(pool.dispatcher()).on_failure(drop)));
                let handle = producer_scope.as_ref().unwrap().handle();
                let source = flow_of([1, 2]).concat(interval(ms(1)).filter_map(|_| None));
                let values = match operator {
                    "produce_in" => source.produce_in(&handle).consume_as_flow().boxed_once(),
                    _ => source.share(&handle, SharingStarted::lazily(), 0).boxed_once(),
                };
                let mut seen = Vec::new();
                let collection = values.for_each(|value| {
                    seen.push(value);
                    match cause {
                        _ if value == 1 => {}
                        "the job was cancelled" => handle.cancel(),
                        "dropped" => producer_scope = None,
                        "disk full" => drop(handle.launch(async { Err("disk full") })),
                        _ => pool.close(),
                    }
                });
                let error = run_blocking(scope(async |_| collection.await)).unwrap_err();
                (seen, error)
            });
            let (message, cause) = (error.to_string(), cause.replace("dropped", "the job was cancelled"));
            assert!(values == [1, 2] && error.is_aborted(), "{operator}, {cause}: {values:?}, {error}");
            assert!(message.contains(operator) && message.contains(&cause), "{operator}, {cause}: {message}");
        }
    }
}

#[test]
fn an_abort_outside_any_job_panics_with_its_message() {
    let scope = Scope::new(dispatchers::default());
    let values = never::<u8>().produce_in(&scope).consume_as_flow();
    drop(scope);
    let message = run_with_timeout(|| get_panic_message(|| futures::executor::block_on(values.count())));
    assert!(message.starts_with("`produce_in` did not complete: the job was cancelled"), "{message}");
}

#[test]
fn a_panic_of_the_sending_thread_aborts_a_channel_flow() {
    let source = channel_flow(async |sender: Sender<i32>| {
        thread::spawn(move || {
            (0..3).for_each(|value| sender.send_blocking(value).unwrap());
            panic!("decoder failure");
        });
    });
    assert_eq!(run_with_timeout(|| run_blocking(source.catch_abort(|_| flow_of([-1])).to_vec())), [0, 1, 2, -1]);
}

#[test]
fn a_panic_that_drops_the_last_emitter_aborts_a_shared_flow() {
    let events = MutableSharedFlow::new(1);
    let values = events.subscribe().catch_abort(|_| flow_of([-1]));
    let emitter = thread::spawn(move || {
        events.try_emit(1).unwrap();
        panic!("decoder failure");
    });
    assert!(emitter.join().is_err());
    assert_eq!(run_blocking(values.to_vec()), [1, -1]);
}

#[test]
fn a_collector_that_is_cancelled_with_its_producer_sees_no_end() {
    run_with_timeout(|| {
        let (end_count, (context, failures)) = (Counter::default(), create_recording_context(dispatchers::default()));
        for iteration in 0..4000 {
            let scope = Scope::new(context.clone());
            let source = match iteration % 4 {
                0 => never::<u8>().share(&scope, SharingStarted::eagerly(), 0).boxed_once(),
                1 => never().share_in(&scope, SharingStarted::eagerly(), 0).boxed_once(),
                2 => never().produce_in(&scope).consume_as_flow().boxed_once(),
                _ => never().flow_on(dispatchers::io()).boxed_once(),
            };
            let end_count = end_count.clone();
            scope.launch(async move { _ = (source.first().await, end_count.increment()) });
            (0..iteration % 50 * 20).for_each(|_| std::hint::spin_loop());
            run_blocking(scope.job().cancel_and_join());
        }
        assert_eq!((end_count.get(), failures.lock().unwrap().len()), (0, 0));
    });
}

#[test]
fn closing_the_channel_cancels_a_suspended_callback_flow_body() {
    let drop_count = Counter::default();
    let source = callback_flow(async |sender: Sender<u8>| {
        let _guard = std::mem::DropGuard::new((), |()| _ = drop_count.increment());
        sender.close();
        await_cancellation().await;
        #[expect(unreachable_code, reason = "it gives the body its type")]
        sender.await_close(|| ()).await
    });
    assert_eq!((run_test(source.count()), drop_count.get()), (0, 1));
}
