//! Flowline's futures under the wakers of other libraries.

use crate::support::*;
use flowline::dispatchers::MainLoop;
use flowline::prelude::*;
use futures::executor::block_on;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use std::sync::{Arc, mpsc};

#[test]
fn a_nested_executor_in_a_cancelled_job_runs_to_its_end() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (handle, (sender, counts)) = (runtime.handle().clone(), mpsc::channel());
    let scope = Scope::new(dispatchers::io());
    scope.launch(async move {
        cancel_current_job();
        let count = || from_iter(0..20_000).flow_on(dispatchers::default()).count();
        sender.send([block_on(count()), handle.block_on(count())]).unwrap();
    });
    assert_eq!(counts.recv_timeout(HANG_TIMEOUT), Ok([20_000; 2]));
}

#[test]
fn cancelling_one_job_that_awaits_a_shared_future_leaves_it_to_the_other() {
    let (started, has_started) = completable();
    let load = async move {
        cancel_current_job();
        started.complete(());
        flow_of([1, 2, 3]).flow_on(dispatchers::io()).count().await
    };
    let (shared, scope) = (load.shared(), Scope::supervisor(dispatchers::default()));
    let count = run_with_timeout(move || {
        run_blocking(async {
            let first = scope.spawn(shared.clone());
            has_started.await.unwrap();
            assert!(first.await.unwrap_err().is_cancelled());
            scope.spawn(shared).await.unwrap()
        })
    });
    assert_eq!(count, 3);
}

#[test]
fn cleanup_can_await_futures_that_a_cancelled_job_has_polled() {
    let ((sender, receiver), scope) = (channel(Capacity::Unlimited), Scope::new(dispatchers::default()));
    scope.launch(async move {
        let mut sends = finally(FuturesUnordered::new(), async |sends| sends.for_each(async |()| ()).await);
        sends.extend(vec![sender; 10].into_iter().map(async |sender| sender.send(1).await.unwrap()));
        cancel_current_job();
        while sends.next().await.is_some() {}
    });
    assert_eq!(run_with_timeout(|| run_blocking(receiver.consume_as_flow().count())), 10);
}

#[test]
fn a_stream_survives_the_cancellation_of_its_first_reader() {
    let stream =
        Arc::new(futures::lock::Mutex::new(Box::pin(from_iter(0..1000).flow_on(dispatchers::io()).into_stream())));
    let (scope, first_stream) = (Scope::supervisor(dispatchers::default()), stream.clone());
    let first_reader = scope.launch(async move {
        first_stream.lock().await.next().await;
        cancel_current_job();
    });
    let count = run_with_timeout(move || {
        run_blocking(first_reader.join());
        run_blocking(scope.spawn(async move { stream.lock().await.as_mut().count().await })).unwrap()
    });
    assert_eq!(count, 999);
}

#[test]
fn a_foreign_wake_up_never_resumes_a_job_inline() {
    run_with_timeout(|| {
        let _main_loop = MainLoop::new(|| {});
        let (scope, received) = (Scope::new(dispatchers::main_immediate()), Counter::default());
        let ((sender, receiver), counter) = (futures::channel::mpsc::unbounded(), received.clone());
        scope.launch(from_stream(receiver).for_each(move |()| _ = counter.increment()));
        sender.unbounded_send(()).unwrap();
        assert_eq!(received.get(), 0);
        MainLoop::drain(HANG_TIMEOUT);
        assert_eq!(received.get(), 1);
    });
}

#[test]
fn emit_under_a_nested_executor_panics() {
    let source = flow(async |mut out| block_on(out.emit(1)));
    let message = run_with_timeout(|| get_panic_message(|| run_blocking(source.count())));
    assert!(message.contains("`emit` was called inside a blocking call"), "{message}");
}
