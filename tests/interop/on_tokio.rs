use crate::support::*;
use flowline::prelude::*;
use std::thread;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

/// Waits on a tokio timer, and then sends itself a byte over loopback.
fn uses_tokio() -> impl Flow<Item = u8, Error = std::io::Error> {
    try_flow(async |mut out| {
        tokio::time::sleep(ms(1)).await;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        TcpStream::connect(listener.local_addr()?).await?.write_u8(7).await?;
        out.emit(listener.accept().await?.0.read_u8().await?).await;
        Ok(())
    })
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn tokios_io_and_timers_work_above_a_flow_on() {
    for dispatcher in [dispatchers::default(), dispatchers::io(), dispatchers::tokio()] {
        assert_eq!(uses_tokio().flow_on(dispatcher).to_vec().await.unwrap(), [7]);
    }
}

#[test]
fn a_program_with_no_runtime_gets_one_in_a_step() {
    assert_eq!(run_blocking(uses_tokio().flow_on(dispatchers::tokio()).to_vec()).unwrap(), [7]);
    let further_up = uses_tokio().flow_on(dispatchers::io()).map(|byte| byte + 1).flow_on(dispatchers::tokio());
    assert_eq!(run_blocking(further_up.to_vec()).unwrap(), [8]);
}

#[test]
fn entering_a_runtime_gives_it_to_every_job_of_the_thread() {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    assert_eq!(run_blocking(uses_tokio().flow_on(dispatchers::io()).to_vec()).unwrap(), [7]);
}

#[test]
fn a_tokio_timer_with_no_runtime_fails_its_job_immediately() {
    let scope = Scope::supervisor(dispatchers::default());
    let error = run_blocking(scope.spawn(async { tokio::time::sleep(ms(1)).await })).unwrap_err();
    assert!(error.to_string().contains("must be called from the context of a Tokio"), "{error}");
}

#[test]
fn a_runtime_is_a_dispatcher_until_it_shuts_down() {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("theirs").build().unwrap();
    let scope = Scope::supervisor(runtime.handle().clone());
    let name = scope.spawn(async { (delay(ms(1)).await, thread::current().name().map(String::from)).1 });
    assert_eq!(run_blocking(name).unwrap().as_deref(), Some("theirs"));

    let log = TextLog::default();
    let guard = log.cleanup();
    drop(runtime);
    assert!(run_blocking(scope.spawn(async move { drop(guard) })).unwrap_err().is_refused());
    assert_eq!(log.take(), ["cleaned"]);
}

#[tokio::test]
async fn a_busy_job_lets_the_runtimes_own_tasks_and_timers_run() {
    let scope = Scope::new(dispatchers::tokio());
    let busy = from_iter(0_u64..).launch_in(&scope);
    tokio::spawn(tokio::time::sleep(ms(1))).await.unwrap();
    busy.cancel_and_join().await;
    assert_eq!(busy.state(), JobState::Cancelled);
}

#[tokio::test]
async fn a_nested_run_blocking_is_free_of_the_tasks_budget() {
    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
    (0..1000).for_each(|n| sender.send(n).unwrap());
    let items = from_stream(tokio_stream::wrappers::UnboundedReceiverStream::new(receiver));
    assert_eq!(run_blocking(with_timeout(ms(30_000), items.take(1000).count())), Ok(1000));
}

#[tokio::test(start_paused = true)]
async fn time_operators_follow_a_paused_clock_on_both_sides_of_a_flow_on() {
    const HOUR: u64 = 3_600_000;
    for dispatcher in [dispatchers::default(), dispatchers::io(), dispatchers::io().limited_parallelism(1)] {
        let start = tokio::time::Instant::now();
        let typed = flow(async |mut out| {
            out.emit('a').await;
            delay(ms(HOUR)).await;
            out.emit('b').await;
            tokio::time::sleep(ms(3 * HOUR)).await;
        });
        let settled = typed.debounce(ms(2 * HOUR)).flow_on(dispatcher).timeout(ms(4 * HOUR));
        assert_eq!(settled.map(|key| (key, start.elapsed())).to_vec().await, Ok(vec![('b', ms(3 * HOUR))]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_does_not_overtake_a_blocking_call() {
    let start = tokio::time::Instant::now();
    let blocking = with_context(dispatchers::io(), async { thread::spawn(|| 7).join().unwrap() });
    assert_eq!((with_timeout(ms(1), blocking).await, start.elapsed()), (Ok(7), ms(0)));
}

#[tokio::test(start_paused = true)]
async fn a_scope_and_its_jobs_follow_a_paused_clock() {
    let start = tokio::time::Instant::now();
    let both = scope(async |scope| {
        delay(ms(100_000)).await;
        scope.launch(delay(ms(200_000)));
    });
    both.await.unwrap();
    assert_eq!(start.elapsed(), ms(300_000));
}

#[tokio::test]
async fn a_job_on_another_runtime_uses_that_one() {
    let other = Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let used = with_context(other.handle().clone(), async { tokio::runtime::Handle::current().id() }).await;
    assert_eq!(used, other.handle().id());
    other.shutdown_background();
}

#[test]
fn jobs_that_are_queued_on_a_runtime_end_when_it_shuts_down() {
    run_with_timeout(|| {
        let runtime = Builder::new_current_thread().build().unwrap();
        let scope = Scope::supervisor(runtime.handle().clone());
        // This leaves an idle task, which the next job reuses.
        runtime.block_on(scope.spawn(async {})).unwrap();
        let queued = [(); 3].map(|()| scope.spawn(async {}));
        drop(runtime);
        for job in queued.into_iter().chain([scope.spawn(async {})]) {
            assert!(run_blocking(job).unwrap_err().is_refused());
        }
    });
}
