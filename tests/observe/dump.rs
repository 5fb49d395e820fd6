use crate::{hold_thread, ms, named};
use flowline::observe::{Activity, JobDump, dump_jobs, time_jobs};
use flowline::prelude::*;
use flowline::test::{self, run_test};

/// The text without the launch sites.
fn lines(dump: &JobDump) -> Vec<String> {
    dump.to_string().lines().map(|line| line.rsplit_once(" (").unwrap().0.to_owned()).collect()
}

#[test]
fn shows_each_job_with_its_state_and_for_how_long() {
    run_test(async {
        let screen = Scope::new(named("screen"));
        screen.with(named("rows")).launch(
            flow(async |_: Emitter<u8>| delay(ms(5000)).await).flow_on(dispatchers::io()).collect(async |_| {}),
        );
        let _lazy = screen.with(named("later")).start(Start::Lazy).launch(async {});
        screen.with(named("parent")).launch(async {
            delay(ms(100)).await;
            current_scope().with(named("child")).launch(await_cancellation());
        });
        let closing = screen.with(named("closing")).launch(async {
            let _guard = finally((), async |()| delay(ms(1000)).await);
            await_cancellation().await
        });
        screen.launch(async {});
        delay(ms(300)).await;
        closing.cancel();
        delay(ms(50)).await;
        screen.with(named("fresh")).launch(async {});

        let expected = [
            r#"a job on main: active, running for 0.0ns"#,
            r#""screen": active for 350.0ms"#,
            r#"  "rows" on default: active, suspended for 350.0ms"#,
            r#"    "rows" on io: active, suspended for 350.0ms"#,
            r#"  "later" on default: new for 350.0ms"#,
            r#"  "parent" on default: completing for 250.0ms"#,
            r#"    "child" on default: active, suspended for 250.0ms"#,
            r#"  "closing" on default: cancelling, suspended for 50.0ms"#,
            r#"  "fresh" on default: active, queued for 0.0ns"#,
        ];
        assert_eq!(lines(&dump_jobs()), expected);
        assert_eq!(lines(&screen.job().dump()), expected[1..]);
        assert!(screen.job().dump().jobs().iter().all(|job| job.launch_site.file() == file!()));

        screen.job().cancel_and_join().await;
        assert!(screen.job().dump().is_empty());
        assert_eq!(Job::roots(), [Job::current().unwrap()]);
    });
}

#[test]
fn names_the_launching_line() {
    run_test(async {
        let (job, line) = (current_scope().launch(delay(ms(1))), line!());
        assert_eq!(job.dump().jobs()[0].launch_site.line(), line);
    });
}

#[test]
fn works_from_another_thread_while_every_worker_is_stuck() {
    let _timing = time_jobs();
    let worker = dispatchers::single_thread("stuck-worker");
    let scope = Scope::new(worker.dispatcher());
    let (_, release) = hold_thread(&scope.with(named("holder")));
    scope.with(named("held up")).launch(async {});

    let dump = std::thread::spawn(dump_jobs).join().unwrap();
    let ours = dump.jobs().iter().filter(|job| job.dispatcher.as_deref() == Some("stuck-worker"));
    let activities: Vec<_> = ours.map(|job| (job.name.as_deref(), job.activity)).collect();
    assert_eq!(
        activities,
        [(None, None), (Some("holder"), Some(Activity::Running)), (Some("held up"), Some(Activity::Queued))]
    );
    drop(release);
    run_blocking(scope.finish()).unwrap();
}

#[test]
fn finds_the_jobs_of_flows_under_another_executor() {
    let producer = flow(async |mut out| out.emit(dump_jobs()).await).flow_on(named("outside") + dispatchers::io());
    let dump = futures::executor::block_on(producer.first()).unwrap();
    assert!(dump.jobs().iter().any(|job| job.depth == 0 && job.name.as_deref() == Some("outside")), "{dump}");
    assert!(Job::roots().iter().all(|job| job.context().name() != Some("outside")));
}

#[test]
fn a_very_deep_tree_takes_no_stack_and_linear_text() {
    const DEPTH: usize = 20_000;
    fn nest(scope: ScopeHandle, depth: usize) {
        scope.launch(async move { if depth > 1 { nest(current_scope(), depth - 1) } else { delay(ms(1)).await } });
    }
    run_test(async {
        nest(current_scope(), DEPTH);
        test::run_current().await;
        let dump = dump_jobs();
        assert_eq!(dump.jobs().last().unwrap().depth, DEPTH);
        assert!(dump.to_string().len() < 200 * DEPTH);
    });
}
