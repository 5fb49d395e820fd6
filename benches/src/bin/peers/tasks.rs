//! Scheduler workloads. The parent is always a task of the pool.

use async_io::Timer;
use futures::future::join_all;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use benches::suite::{Suite, Timing};
use benches::workloads::tasks::*;

use crate::common::*;

pub fn register(suite: &mut Suite) {
    suite
        .workload("spawn_join")
        .peer("tokio-JoinSet", |n| with_join_set(n, trivial))
        .peer("tokio-TaskTracker", |n| with_tracker(n, trivial))
        .peer("tokio-spawn", |n| with_handles(n, trivial))
        .peer("async-executor", |n| with_executor(n, trivial))
        .peer("coroflow", |n| with_coroflow(n, trivial));
    suite
        .workload("yield_now")
        .peer("tokio", |n| with_handles(YIELDERS, move |i| yielder(i, n, tokio::task::yield_now)))
        .peer("tokio-self-wake", |n| with_handles(YIELDERS, move |i| yielder(i, n, futures_lite::future::yield_now)))
        .peer("async-executor", |n| with_executor(YIELDERS, move |i| yielder(i, n, futures_lite::future::yield_now)))
        .peer("coroflow", |n| with_coroflow(YIELDERS, move |i| yielder(i, n, coroflow::yield_now)));
    suite
        .workload("with_context")
        .peer("tokio", |n| on_tokio_pool(round_trips(n, tokio_blocking)))
        .peer("blocking", |n| on_executor_pool(round_trips(n, |i| blocking::unblock(move || mix(i)))))
        .peer("tokio-block_in_place", |n| on_tokio_pool(round_trips(n, tokio_in_place)))
        .peer("coroflow", |n| on_coroflow_pool(round_trips(n, coroflow_blocking)));
    suite
        .workload("cancel_tree")
        .self_timed("tokio-JoinSet", cancel_join_set)
        .self_timed("tokio-TaskTracker", cancel_tracker)
        .self_timed("tokio-spawn", cancel_handles)
        .self_timed("async-executor", cancel_executor);
    suite
        .workload("million_sleepers")
        .self_timed("tokio-JoinSet", |n| time_beyond_sleep(|| with_join_set(n, tokio_sleeper)))
        .self_timed("tokio-TaskTracker", |n| time_beyond_sleep(|| with_tracker(n, tokio_sleeper)))
        .self_timed("tokio-spawn", |n| time_beyond_sleep(|| with_handles(n, tokio_sleeper)))
        .self_timed("async-executor", |n| time_beyond_sleep(|| with_executor(n, async_io_sleeper)));
}

fn with_join_set(n: u64, child: impl Children) -> u64 {
    on_tokio_pool(async move {
        let mut set: JoinSet<()> = (0..n).map(child).collect();
        while let Some(result) = set.join_next().await {
            result.unwrap();
        }
        harvest(n)
    })
}

fn with_tracker(n: u64, child: impl Children) -> u64 {
    on_tokio_pool(async move {
        let (tracker, _token) = tracked(n, child);
        tracker.wait().await;
        harvest(n)
    })
}

fn tracked(n: u64, child: impl Children) -> (TaskTracker, CancellationToken) {
    let (tracker, token) = (TaskTracker::new(), CancellationToken::new());
    for i in 0..n {
        tracker.spawn(token.clone().run_until_cancelled_owned(child(i)));
    }
    tracker.close();
    (tracker, token)
}

fn with_handles(n: u64, child: impl Children) -> u64 {
    on_tokio_pool(async move {
        let handles: Vec<_> = (0..n).map(child).map(tokio::spawn).collect();
        for handle in handles {
            handle.await.unwrap();
        }
        harvest(n)
    })
}

fn with_executor(n: u64, child: impl Children) -> u64 {
    on_executor_pool(async move {
        let tasks: Vec<_> = (0..n).map(child).map(|body| EXECUTOR.spawn(body)).collect();
        for task in tasks {
            task.await;
        }
        harvest(n)
    })
}

async fn tokio_blocking(i: u64) -> u64 {
    tokio::task::spawn_blocking(move || mix(i)).await.unwrap()
}

/// The yield takes the task back to a worker, which completes the round trip.
async fn tokio_in_place(i: u64) -> u64 {
    let result = tokio::task::block_in_place(|| mix(i));
    futures_lite::future::yield_now().await;
    result
}

async fn tokio_sleeper(i: u64) {
    sleep(SLEEP_DURATION).await;
    record(i, mix(i));
}

async fn async_io_sleeper(i: u64) {
    Timer::after(SLEEP_DURATION).await;
    record(i, mix(i));
}

fn cancel_join_set(n: u64) -> Timing {
    on_tokio_pool(async move {
        let mut set: JoinSet<()> = (0..n).map(|i| victim(i, sleep)).collect();
        time_cancel(n, sleep, set.shutdown()).await
    })
}

fn cancel_tracker(n: u64) -> Timing {
    on_tokio_pool(async move {
        let (tracker, token) = tracked(n, |i| victim(i, sleep));
        let cancel = async {
            token.cancel();
            tracker.wait().await;
        };
        time_cancel(n, sleep, cancel).await
    })
}

fn cancel_handles(n: u64) -> Timing {
    on_tokio_pool(async move {
        let handles: Vec<_> = (0..n).map(|i| tokio::spawn(victim(i, sleep))).collect();
        let cancel = async {
            handles.iter().for_each(|handle| handle.abort());
            for handle in handles {
                assert!(handle.await.is_err());
            }
        };
        time_cancel(n, sleep, cancel).await
    })
}

fn cancel_executor(n: u64) -> Timing {
    on_executor_pool(async move {
        let tasks: Vec<_> = (0..n).map(|i| EXECUTOR.spawn(victim(i, Timer::after))).collect();
        let cancel = async { join_all(tasks.into_iter().map(|task| task.cancel())).await };
        time_cancel(n, Timer::after, cancel).await
    })
}

fn with_coroflow(n: u64, child: impl Children) -> u64 {
    on_coroflow_pool(async move {
        let launch_all = async move |scope: coroflow::ScopeHandle| (0..n).for_each(|i| drop(scope.launch(child(i))));
        coroflow::coroutine_scope(launch_all).await.unwrap();
        harvest(n)
    })
}

async fn coroflow_blocking(i: u64) -> u64 {
    coroflow::with_context(&COROFLOW_POOL.io(), async move { mix(i) }).await.unwrap()
}
