use crate::named;
use flowline::prelude::*;
use flowline::test::run_test;
use std::sync::mpsc::channel;

/// Runs `body` in the job "view" of the scope "screen", and returns the report without its launch sites.
fn report_of(body: impl Future<Output = ()> + Send + 'static) -> Vec<String> {
    let (report, reports) = channel();
    run_test(async {
        let screen =
            Scope::supervisor(named("screen").on_failure(move |error| report.send(format!("{error:#}")).unwrap()));
        screen.with(named("view")).launch(body).join().await;
    });
    let [report] = &Vec::from_iter(reports.try_iter())[..] else { panic!("there is one report") };
    assert!(report.lines().skip(1).all(|line| line.contains(file!())), "{report}");
    report.lines().map(|line| line.split(", launched").next().unwrap().trim().to_owned()).collect()
}

#[test]
fn a_panic_keeps_its_chain_across_with_context_and_flow_on() {
    let rows = from_iter([1]).map(|_| panic!("bad row")).flow_on(named("rows") + dispatchers::io());
    let report = report_of(with_context(
        named("load") + dispatchers::default().limited_parallelism(1),
        rows.collect(async |()| {}),
    ));
    let chain =
        [r#"in the job "rows""#, r#"under the job "load""#, r#"under the job "view""#, r#"under the job "screen""#];
    assert_eq!(report[0], "panicked: bad row");
    assert_eq!(report[1..], chain);
}

#[test]
fn an_error_names_the_jobs_above_a_with_context() {
    let report = report_of(with_context(named("load") + dispatchers::io(), async {
        supervisor_scope(async |scope| drop(scope.with(named("fetch")).launch(async { Err("no network") })))
            .await
            .unwrap();
    }));
    let load = r#"under the job "load""#;
    assert_eq!(
        report,
        ["no network", r#"in the job "fetch""#, load, load, r#"under the job "view""#, r#"under the job "screen""#]
    );
}

#[test]
fn a_new_panic_after_a_caught_one_is_the_jobs_own() {
    use futures::FutureExt;
    let report = report_of(async {
        let inner = with_context(named("inner") + dispatchers::io(), async { panic!("first") });
        drop(std::panic::AssertUnwindSafe(inner).catch_unwind().await.unwrap_err());
        panic!("second")
    });
    assert_eq!(report, ["panicked: second", r#"in the job "view""#, r#"under the job "screen""#]);
}
