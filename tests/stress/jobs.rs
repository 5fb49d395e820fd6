//! Trees of jobs that are still growing when they are cancelled, or lose their threads.

use crate::flows::crossing;
use crate::round::Round;
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use futures::future::BoxFuture;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A job's body that grows a tree, and counts the bodies that start.
fn grow(round: Round, depth: usize, started: Arc<AtomicUsize>) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        let (_value, _guard) = (round.value(depth, started.fetch_add(1, Relaxed)), round.guard());
        for _ in 0..depth {
            let child = grow(round.clone(), depth - 1, started.clone());
            let start = round.one_of(&[Start::Default, Start::Default, Start::Atomic, Start::Undispatched]);
            match round.below(8) {
                0 => with_context(round.dispatcher(), child).await,
                1 => drop(with_timeout(Duration::from_micros(round.below(200) as u64), child).await),
                2 => drop(scope(async |_| child.await).await),
                3 => round.interrupt(&round.anywhere().start(start).launch(child)).await,
                4 => drop(crossing(&round, depth, 10).count().await),
                _ => drop(round.anywhere().start(start).launch(child)),
            }
            round.stumble().await;
        }
    })
}

/// When `join` returns, every body that started has cleaned up, even one launched from outside during the cancel.
pub(crate) async fn tree(round: Round) -> usize {
    let (scope, started) = (Scope::new(round.dispatcher()), Arc::new(AtomicUsize::new(0)));
    scope.launch(grow(round.clone(), 4, started.clone()));
    let (handle, counted) = (scope.handle(), started.clone());
    let outsider = round.spawn(async move |round| {
        let mut jobs = Vec::new();
        for _ in 0..10 {
            jobs.push(handle.launch(grow(round.clone(), 1, counted.clone())));
            round.stumble().await;
        }
        // Those that came too late have no parent to wait until their bodies are dropped.
        for job in jobs {
            job.join().await;
        }
    });
    round.interrupt(&scope.job()).await;
    let started_by_the_end = started.load(Relaxed);
    assert_eq!(round.owed_cleanups(), 0);
    outsider.await.unwrap();
    assert_eq!(started.load(Relaxed), started_by_the_end, "a body started after its scope had ended");
    started_by_the_end
}

/// A scheduler that is shut down under its jobs ends them all, and then its threads.
pub(crate) async fn shutdown(round: Round) -> usize {
    let doomed = Scheduler::builder().parallelism(round.workers).build();
    let (there, started) = (round.moved_to(&doomed), Arc::new(AtomicUsize::new(0)));
    let scope = Scope::supervisor(JobContext::from(doomed.cpu()).on_failure(|error| assert!(!error.is_panic())));
    scope.launch(grow(there.clone(), 4, started.clone()));
    // One pipeline loses its collector's threads, and the other its producer's.
    let pipelines = [(&there, &round), (&round, &there)].map(|(collector, producer)| {
        let endless = crossing(producer, 0, usize::MAX).flow_on(producer.dispatcher());
        scope.with(collector.dispatcher()).spawn(endless.count())
    });
    round.linger().await;
    with_context(round.io(), async move { doomed.shutdown(crate::HANG) }).await.unwrap();
    for pipeline in pipelines {
        assert!(format!("{:#}", pipeline.await.unwrap_err()).contains("closed"));
    }
    scope.finish().await.unwrap();
    assert_eq!(round.owed_cleanups(), 0);
    started.load(Relaxed)
}
