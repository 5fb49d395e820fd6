use crate::{TimedLog, ms};
use flowline::prelude::*;
use flowline::test::{advance_time_by, now, run_current, run_test};

#[test]
fn a_job_passes_through_kotlins_states() {
    run_test(async {
        let log = TimedLog::default();
        let child = log.create_guarded_body("child", 10);
        let job = current_scope().start(Start::Lazy).launch(async {
            current_scope().launch(child);
            delay(ms(10)).await;
        });
        let mut states = vec![job.state()];
        assert!(job.start() && !job.start());
        states.push(job.state());
        advance_time_by(ms(10)).await;
        states.push(job.state());
        job.cancel();
        states.push(job.state());
        job.join().await;
        states.push(job.state());
        use JobState::*;
        assert_eq!(states, [New, Active, Completing, Cancelling, Cancelled]);
        assert_eq!(log.take(), ["child@20"]);
    });
}

#[test]
fn cancelling_a_completed_job_changes_nothing() {
    run_test(async {
        let answer = current_scope().spawn(async { 42 });
        answer.join().await;
        answer.cancel();
        assert_eq!(answer.state(), JobState::Completed);
        assert_eq!(answer.completed().unwrap().unwrap(), 42);
        assert_eq!((answer.clone().await.unwrap(), answer.await.unwrap()), (42, 42));
    });
}

#[test]
fn start_modes_differ_when_the_job_is_cancelled_immediately() {
    use Start::*;
    for (start, ran_in_launch, ran) in
        [(Default, false, false), (Lazy, false, false), (Atomic, false, true), (Undispatched, true, true)]
    {
        run_test(async {
            let log = TimedLog::default();
            let noted = log.clone();
            let job = current_scope().start(start).launch(async move {
                noted.record("began");
                yield_now().await;
                noted.record("went on");
            });
            assert_eq!(!log.get_text().is_empty(), ran_in_launch, "{start:?}");
            job.cancel_and_join().await;
            assert_eq!(log.take(), &["began@0"][..usize::from(ran)], "{start:?}");
        });
    }
}

#[test]
fn a_lazy_job_that_no_caller_can_start_does_not_hold_its_parent_open() {
    run_test(async {
        let log = TimedLog::default();
        let opened = scope(async |scope| {
            let noted = log.clone();
            let lazy = scope.start(Start::Lazy).launch(async move { noted.record("ran") });
            let kept = lazy.clone();
            drop(lazy);
            assert_eq!(kept.state(), JobState::New);
        });
        opened.await.unwrap();
        assert!(log.take().is_empty());
    });
}

#[test]
fn a_job_in_a_finished_or_cancelled_scope_never_runs() {
    run_test(async {
        let finished = scope(async |scope| scope).await.unwrap();
        let cancelled = Scope::new(dispatchers::default()).handle();
        for scope in [finished, cancelled] {
            for start in [Start::Default, Start::Lazy, Start::Atomic, Start::Undispatched] {
                let error = scope.start(start).spawn(async { panic!("it ran") }).await.unwrap_err();
                assert!(error.is_cancelled());
            }
        }
    });
}

#[test]
fn children_and_parent_are_visible_until_they_end() {
    run_test(async {
        let scope = Scope::new(JobContext::new());
        let (short, long) = (scope.launch(delay(ms(1))), scope.launch(await_cancellation()));
        assert_eq!(scope.job().children(), [short.clone(), long.clone()]);
        assert_eq!(long.parent(), Some(scope.job()));
        short.join().await;
        assert_eq!(scope.job().children(), std::slice::from_ref(&long));
        scope.job().cancel_children();
        long.join().await;
        assert_eq!(scope.spawn(async { "still open" }).await.unwrap(), "still open");
    });
}

#[test]
fn completion_handlers_run_before_join_returns_unless_disposed() {
    run_test(async {
        let log = TimedLog::default();
        let noting = |name: &'static str| {
            let log = log.clone();
            move |error: Option<&JobError>| log.record(format!("{name} {}", error.is_some()))
        };
        let job = current_scope().launch(delay(ms(5)));
        job.on_completion(noting("kept"));
        job.on_completion(noting("disposed")).dispose();
        job.join().await;
        job.on_completion(noting("late"));
        assert_eq!(log.take(), ["kept false@5", "late false@5"]);
    });
}

#[test]
fn finishing_a_scope_waits_for_its_jobs_and_dropping_one_cancels_them() {
    run_test(async {
        let scope = Scope::new(JobContext::new());
        scope.launch(delay(ms(30)));
        scope.finish().await.unwrap();
        assert_eq!(now(), ms(30));

        let (scope, log) = (Scope::new(JobContext::new()), TimedLog::default());
        let job = scope.launch(log.create_guarded_body("closed", 5));
        run_current().await;
        drop(scope);
        job.join().await;
        assert_eq!(log.take(), ["closed@35"]);
    });
}

#[test]
fn cancel_marks_the_whole_subtree_before_it_wakes_anything() {
    run_test(async {
        let (sender, jobs) = std::sync::mpsc::channel();
        let (log, outer) = (TimedLog::default(), Scope::new(JobContext::new()));
        // This job is woken first, and runs inside `cancel`.
        let noted = log.clone();
        outer.with(dispatchers::unconfined()).launch(async move {
            let _check = finally(jobs, async move |jobs| {
                jobs.try_iter().for_each(|job: Job| noted.record(job.is_cancelled()));
            });
            await_cancellation().await
        });
        outer.launch(scope(async move |inner| {
            sender.send(inner.job()).unwrap();
            with_context(dispatchers::io(), async move {
                sender.send(Job::current().unwrap()).unwrap();
                await_cancellation().await
            })
            .await
        }));
        run_current().await;
        outer.cancel();
        assert_eq!(log.take(), ["true@0", "true@0"]);
    });
}

#[test]
fn a_completable_takes_its_first_result() {
    run_test(async {
        let (completer, value) = completable();
        assert!(completer.complete(1) && !completer.complete(2) && !completer.fail("late"));
        assert_eq!(value.await.unwrap(), 1);

        let (completer, failed) = completable::<u8>();
        assert!(completer.fail("broken"));
        assert_eq!(failed.await.unwrap_err().downcast::<&str>().unwrap(), "broken");

        let (completer, cancelled) = completable();
        cancelled.cancel();
        assert!(!completer.complete(1));

        let (_, abandoned) = completable::<u8>();
        assert!(abandoned.await.unwrap_err().is_cancelled());
    });
}

#[test]
fn a_result_that_no_caller_can_await_is_dropped_when_its_job_ends() {
    run_test(async {
        let (scope, value) = (Scope::new(JobContext::new()), std::sync::Arc::new(()));
        drop(scope.spawn(std::future::ready(value.clone())));
        let awaited_by_nobody = scope.spawn(std::future::ready(value.clone()));
        run_current().await;
        assert_eq!(std::sync::Arc::strong_count(&value), 2);
        drop(awaited_by_nobody);
        assert_eq!(std::sync::Arc::strong_count(&value), 1);
    });
}

#[test]
fn a_dump_without_timing_does_not_call_a_running_job_suspended() {
    let dump = run_blocking(with_context(dispatchers::io(), async { Job::current().unwrap().dump() }));
    assert!(dump.to_string().contains("active, queued or running"), "{dump}");
}
