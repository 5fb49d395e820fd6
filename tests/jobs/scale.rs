use crate::ms;
use flowline::Completer;
use flowline::prelude::*;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

type Body = Pin<Box<dyn Future<Output = Result<(), &'static str>> + Send>>;

/// Launches a chain of jobs, each the child of the last, that ends in `last`.
fn nest(depth: u32, last: Body) -> Body {
    Box::pin(async move {
        if depth == 0 {
            return last.await;
        }
        current_scope().launch(nest(depth - 1, last));
        Ok(())
    })
}

#[test]
fn deeply_nested_jobs_complete_and_fail_without_recursion() {
    for ending in [Ok(()), Err("deep")] {
        let ended = run_blocking(try_scope(|_| nest(100_000, Box::pin(async move { ending }))));
        assert_eq!(ended.map_err(|error| error.downcast::<&str>().unwrap()), ending);
    }
}

#[test]
fn deeply_nested_jobs_are_cancelled_without_recursion() {
    let (reached, bottom): (Completer<Job>, _) = completable();
    let last = async move {
        reached.complete(Job::current().unwrap());
        await_cancellation().await
    };
    let scope = Scope::new(dispatchers::default());
    let top = scope.launch(nest(100_000, Box::pin(last)));
    let bottom = run_blocking(bottom).unwrap();
    drop(scope);
    run_blocking(top.join());
    assert_eq!(bottom.state(), JobState::Cancelled);
}

#[test]
fn deeply_nested_context_switches_return_without_recursion() {
    fn switch(depth: u32) -> Pin<Box<dyn Future<Output = u32> + Send>> {
        let dispatcher = if depth.is_multiple_of(2) { dispatchers::io() } else { dispatchers::default() };
        Box::pin(with_context(dispatcher, async move { if depth == 0 { 0 } else { switch(depth - 1).await + 1 } }))
    }
    assert_eq!(flowline::test::run_test(async { switch(100_000).await }), 100_000);
}

#[test]
fn a_launch_that_races_the_end_of_its_scope_is_awaited_or_never_runs() {
    for round in 0..300 {
        let scope = Scope::new(dispatchers::default());
        let (handle, running) = (scope.handle(), Arc::new(AtomicUsize::new(0)));
        let counted = running.clone();
        let launcher = std::thread::spawn(move || {
            Vec::from_iter((0..20).map(|_| {
                let counted = counted.clone();
                handle.launch(async move {
                    counted.fetch_add(1, SeqCst);
                    let _guard = finally(counted, async |counted| _ = counted.fetch_add(1, SeqCst));
                    yield_now().await;
                })
            }))
        });
        while running.load(SeqCst) < round % 8 {
            std::thread::yield_now();
        }
        if round % 2 == 0 {
            scope.cancel();
        }
        let _ = run_blocking(scope.finish());
        let at_the_end = running.load(SeqCst);
        launcher.join().unwrap().iter().for_each(|job| run_blocking(job.join()));
        assert_eq!((at_the_end % 2, running.load(SeqCst)), (0, at_the_end));
    }
}

#[test]
fn a_long_lived_scope_frees_its_finished_jobs() {
    flowline::test::run_test(async {
        let (scope, held) = (Scope::new(JobContext::new()), Arc::new(()));
        let context = || JobContext::from(dispatchers::io()).with_element(held.clone());
        for _ in 0..10_000 {
            scope.with(context()).launch(delay(ms(1)));
            with_context(context(), async {}).await;
        }
        delay(ms(2)).await;
        assert_eq!(Arc::strong_count(&held), 1);
    });
}

#[test]
fn the_error_of_a_finished_job_is_freed_with_its_last_handle() {
    flowline::test::run_test(async {
        let (scope, error) = (Scope::supervisor(dispatchers::default()), Arc::new("broken"));
        let failing = || std::future::ready(Err::<(), _>(error.clone()));
        let failed = scope.try_spawn(failing());
        scope.launch(await_cancellation());
        assert!(failed.await.is_err());
        assert!(try_scope(|_| failing()).await.is_err());
        assert_eq!(Arc::strong_count(&error), 1);
    });
}

#[test]
fn a_million_jobs_sleep_immediately_and_are_all_cancelled() {
    const JOBS: usize = 1_000_000;
    let (scope, asleep) = (Scope::new(dispatchers::default()), Arc::new(AtomicUsize::new(0)));
    for _ in 0..JOBS {
        let asleep = asleep.clone();
        scope.launch(async move {
            asleep.fetch_add(1, SeqCst);
            delay(ms(3_600_000)).await;
        });
    }
    flowline::run_blocking(async {
        while asleep.load(SeqCst) < JOBS {
            yield_now().await;
        }
        assert_eq!(Arc::strong_count(&asleep), JOBS + 1);
        scope.job().cancel_and_join().await;
    });
    assert_eq!(Arc::strong_count(&asleep), 1);
}
