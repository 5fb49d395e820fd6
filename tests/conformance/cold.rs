//! One collection of a cold flow: "Cold cases" in `README.md`.

use std::time::Duration;

use flowline::prelude::*;
use flowline::test;
use serde_json::{Value, json};

use crate::cases::Case;
use crate::node::Node;
use crate::pipeline::{self, Pipeline};
use crate::probes::{Probe, Probes, ending, event};
use crate::vocabulary::{Fault, mix};

const COLLECTOR_PROBE: usize = 0;

/// Longer than any program runs.
const POST_RUN_DELAY: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn run(case: &Case) -> Value {
    test::run_test(async { trace(case, test::dispatcher("main")).await })
}

pub(crate) async fn trace(case: &Case, main: DispatcherRef) -> Value {
    let (program, probes, scope) = (case.program, Probes::new(case), Scope::new(main));
    let flow = pipeline::build(program.at("flow"), 0, probes);
    let collection = scope.spawn(consume(flow, program.at("terminal"), probes.get(COLLECTOR_PROBE)));
    let job = Job::clone(&collection);
    scope.launch(async move {
        delay(program.at("cancelAt").millis()).await;
        job.cancel();
    });
    let outcome = event(match collection.await {
        Ok(Ok(None)) => ending(&Ending::Done),
        Ok(Ok(Some(result))) => json!(["done", result]),
        Ok(Err(fault)) => ending(&Ending::Failed(fault)),
        Err(error) if error.is_cancelled() => ending(&Ending::Cancelled),
        Err(error) => panic!("{error}"),
    });
    // Anything that outlives the terminal shows in the probes.
    delay(POST_RUN_DELAY).await;
    json!({ "probes": probes.to_json(), "outcome": outcome })
}

/// Returns the result, for a terminal that has one.
async fn consume(flow: Pipeline, terminal: Node, probe: Probe) -> Result<Option<Value>, Fault> {
    let argument = terminal.at(1);
    let take = async move |value: u64| {
        probe.record(json!([value]));
        argument.work_on(value).await
    };
    match terminal.name() {
        "collect" => flow.try_collect(take).await.map(|()| None),
        "collectLatest" => {
            let take_to_end = async move |value| take(value).await.map(|()| probe.record(json!(["done"])));
            flow.try_collect_latest(take_to_end).await.map(|()| None)
        }
        "first" => Ok(Some(json!(flow.first().await?))),
        "toList" => Ok(Some(json!(flow.to_vec().await?))),
        "count" => Ok(Some(json!(flow.count().await?))),
        "fold" => Ok(Some(json!(flow.fold(argument.number(), mix).await?))),
        _ => terminal.unexpected(),
    }
}
