use crate::{HANG_GUARD, hold_thread, ms, named};
use flowline::observe::Metrics;
use flowline::prelude::*;
use flowline::test::run_test;
use std::time::{Duration, Instant};

#[test]
fn suspended_times_are_exact_by_name_and_by_dispatcher() {
    run_test(async {
        let metrics = Metrics::start();
        let scope = Scope::new(dispatchers::io());
        scope.with(named("ticker")).launch(async {
            for wait in 1..=100 {
                delay(ms(wait)).await;
            }
        });
        let unnamed = scope.launch(async {
            yield_now().await;
            delay(ms(7)).await;
        });
        scope.finish().await.unwrap();

        let report = metrics.report();
        let ticker = report.jobs["ticker"];
        assert_eq!((ticker.suspended.count, ticker.suspended.total, ticker.suspended.max), (100, ms(5050), ms(100)));
        for (measured, exact) in [(ticker.suspended.p50, 50), (ticker.suspended.p95, 95), (ticker.suspended.p99, 99)] {
            assert!((ms(exact)..=ms(exact).mul_f64(1.01)).contains(&measured), "{measured:?} for {exact} ms");
        }
        assert_eq!((ticker.queued.count, ticker.queued.total), (101, Duration::ZERO));
        assert_eq!((ticker.running.count, ticker.running.total), (101, Duration::ZERO));

        let unnamed = report.jobs[&unnamed.launch_site().to_string()];
        assert_eq!((unnamed.suspended.count, unnamed.queued.count, unnamed.running.count), (1, 3, 3));
        assert_eq!(report.dispatchers["io"].suspended.total, ms(5057));
        assert_eq!(report.dispatchers["main"].suspended.total, ms(5050));
    });
}

#[test]
fn jobs_that_already_run_count_from_the_start_to_the_drop() {
    run_test(async {
        current_scope().with(named("early")).launch(async {
            for _ in 0..3 {
                delay(ms(10)).await;
            }
        });
        delay(ms(5)).await;
        let metrics = Metrics::start();
        delay(ms(100)).await;
        assert_eq!(metrics.report().jobs["early"].running.count, 3);
    });
}

#[test]
fn a_job_behind_a_busy_one_is_queued_and_not_running() {
    let metrics = Metrics::start();
    let worker = dispatchers::single_thread("one-worker");
    let scope = Scope::new(worker.dispatcher());
    let (_, release) = hold_thread(&scope.with(named("busy")));
    let behind = scope.with(named("behind")).launch(async {});
    let launched = Instant::now();
    std::hint::black_box((0..100_000).map(std::hint::black_box).sum::<u64>());
    let held_up = launched.elapsed();
    let released = Instant::now();
    drop(release);
    // The thread's next job begins only after the last poll of `behind` is on record.
    run_blocking(with_timeout(HANG_GUARD, async {
        behind.join().await;
        scope.spawn(async {}).await
    }))
    .unwrap()
    .unwrap();
    let since_release = released.elapsed();

    let report = metrics.report();
    let (busy, behind) = (report.jobs["busy"], report.jobs["behind"]);
    assert!(behind.queued.total >= held_up && busy.running.total >= held_up, "{report}");
    assert!(behind.running.total <= since_release, "{report}");
    assert_eq!((behind.queued.count, behind.running.count, behind.suspended.count), (1, 1, 0));
}

#[test]
fn endless_names_share_one_row() {
    run_test(async {
        let metrics = Metrics::start();
        for request in 0..300 {
            current_scope().with(named(&format!("request {request}"))).launch(async {}).join().await;
        }
        let jobs = metrics.report().jobs;
        assert_eq!(jobs.keys().filter(|name| name.starts_with("request")).count(), 256);
        assert_eq!(jobs["(other)"].running.count, 44);
    });
}

#[test]
fn the_report_displays_as_tables() {
    run_test(async {
        let metrics = Metrics::start();
        with_context(
            named("sleep") + dispatchers::io(),
            flow_of([1]).buffer(2).named("rows").collect(async |_| delay(ms(20)).await),
        )
        .await;
        let text = metrics.report().to_string();
        let has_row = |row: &str| text.lines().any(|line| line.split_whitespace().eq(row.split_whitespace()));
        assert!(
            has_row("sleep suspended 1 20.0ms 20.0ms 20.0ms 20.0ms 20.0ms") && has_row("rows 2 0 0 0.0ns"),
            "{text}"
        );
    });
}
