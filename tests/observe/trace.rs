use crate::{ms, named};
use flowline::observe::Trace;
use flowline::prelude::*;
use flowline::test::run_test;
use serde_json::{Value, json};

fn parse(trace: &Trace) -> Value {
    let mut text = Vec::new();
    trace.write_json(&mut text).unwrap();
    serde_json::from_slice(&text).unwrap()
}

fn events<'a>(file: &'a Value, phase: &str) -> Vec<&'a Value> {
    file["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == phase).collect()
}

#[test]
fn has_polls_jobs_and_counters_at_their_times() {
    const NAME: &str = "a \"quoted\\\" name\n";
    let file = run_test(async {
        let trace = Trace::start();
        let rows = from_iter(0..3).buffer(4).named("rows").collect(async |_| delay(ms(2)).await);
        with_context(named(NAME) + dispatchers::io(), rows).await;
        parse(&trace)
    });
    let times = |phase, name: &str| {
        Vec::from_iter(
            events(&file, phase)
                .iter()
                .filter(|event| event["name"] == name)
                .map(|event| event["ts"].as_f64().unwrap().floor()),
        )
    };
    assert_eq!(times("X", NAME), [0.0, 2000.0, 4000.0, 6000.0]);
    assert_eq!((times("b", NAME), times("e", NAME)), (vec![0.0], vec![6000.0]));
    let levels = Vec::from_iter(
        events(&file, "C")
            .iter()
            .map(|event| json!([event["name"], event["ts"].as_f64().unwrap().floor(), event["args"]["held"]])),
    );
    assert_eq!(
        levels[levels.len() - 3..],
        [json!(["rows", 0.0, 2]), json!(["rows", 2000.0, 1]), json!(["rows", 4000.0, 0])]
    );
    assert_eq!(file["otherData"]["dropped_events"], 0);
}

#[test]
fn an_arrow_leads_across_flow_on_from_one_threads_poll_to_anothers() {
    let trace = Trace::start();
    let worker = dispatchers::single_thread("producer-thread");
    let rows = flow(async |mut out| {
        // The collector is suspended by the time that this continues.
        while flowline::observe::dump_jobs().jobs().iter().any(|job| {
            job.name.as_deref() == Some("collector") && job.activity != Some(flowline::observe::Activity::Suspended)
        }) {
            yield_now().await;
        }
        out.emit(1).await;
    });
    let collect = rows.flow_on(named("producer") + worker.dispatcher()).count();
    assert_eq!(run_blocking(async { current_scope().with(named("collector")).spawn(collect).await }).unwrap(), 1);

    let file = parse(&trace);
    let poll_at = |point: &Value| {
        let holds = |poll: &&Value| {
            let (began, at) = (poll["ts"].as_f64().unwrap(), point["ts"].as_f64().unwrap());
            poll["tid"] == point["tid"] && began <= at && at <= began + poll["dur"].as_f64().unwrap()
        };
        events(&file, "X").into_iter().find(holds).and_then(|poll| poll["name"].as_str())
    };
    let arrows = Vec::from_iter(events(&file, "s").into_iter().zip(events(&file, "f")).map(|(from, to)| {
        assert_eq!(from["id"], to["id"]);
        (poll_at(from), poll_at(to))
    }));
    assert!(
        arrows.contains(&(Some("collector"), Some("producer")))
            && arrows.contains(&(Some("producer"), Some("collector"))),
        "{arrows:?}"
    );
    assert!(
        events(&file, "M").iter().any(|event| event["args"]["name"].as_str().unwrap().starts_with("producer-thread"))
    );
}

#[test]
fn a_full_recording_keeps_the_latest_events_and_says_so() {
    run_test(async {
        let trace = Trace::with_capacity(10);
        for _ in 0..100 {
            delay(ms(1)).await;
        }
        let file = parse(&trace);
        // The poll that is still running comes on top.
        assert_eq!(
            Vec::from_iter(events(&file, "X").iter().map(|poll| poll["ts"].as_f64().unwrap() as u64 / 1000)),
            Vec::from_iter(90..=100)
        );
        assert_eq!((trace.dropped_events(), &file["otherData"]["dropped_events"]), (89, &json!(89)));
        assert_eq!(events(&file, "i")[0]["name"], "89 earlier events were dropped");
    });
}

#[test]
fn polls_at_one_virtual_instant_do_not_overlap() {
    let file = run_test(async {
        let trace = Trace::start();
        await_all([(); 5].map(|()| current_scope().spawn(yield_now()))).await.unwrap();
        parse(&trace)
    });
    let get_span = |poll: &&Value| (poll["ts"].as_f64().unwrap(), poll["dur"].as_f64().unwrap());
    let mut spans = Vec::from_iter(events(&file, "X").iter().map(get_span));
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert!(spans.len() >= 10, "{spans:?}");
    assert!(
        spans.array_windows().all(|[(start, length), (next, _)]| *length > 0.0 && start + length < *next),
        "{spans:?}"
    );
}
