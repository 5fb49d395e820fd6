//! Translates `[source, stages...]` into a flow. `x` is the argument that its scripts and literals depend on.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use flowline::prelude::*;
use serde_json::json;

use crate::node::Node;
use crate::probes::{Probes, current_dispatcher, ending};
use crate::vocabulary::{Fault, literal, mix};

pub(crate) type Pipeline = BoxFlow<u64, Fault>;

pub(crate) fn build(pipeline: Node, x: u64, probes: Probes) -> Pipeline {
    let nodes = pipeline.items();
    nodes[1..].iter().fold(source(nodes[0], x, probes), |upstream, &node| stage(upstream, node, x, probes))
}

fn scripted(script: Node, x: u64) -> Pipeline {
    flow(move |out| script.play(x, out)).boxed()
}

fn source(node: Node, x: u64, probes: Probes) -> Pipeline {
    let (a, b) = (node.at(1), node.at(2));
    let input = |pipeline| build(pipeline, x, probes);
    match node.name() {
        "flow" => scripted(a, x),
        "attempts" => {
            let attempts = Arc::new(AtomicUsize::new(0));
            defer(move || scripted(a.at(attempts.fetch_add(1, Relaxed).min(a.items().len() - 1)), x)).boxed()
        }
        "flowOf" => from_iter(a.items().into_iter().map(move |n| literal(n.number(), x))).with_error().boxed(),
        "range" => from_iter((a.number()..=b.number()).map(move |n| literal(n, x))).with_error().boxed(),
        "empty" => empty().with_error().boxed(),
        "never" => flow(async |_| await_cancellation().await).with_error().boxed(),
        "channelFlow" => channel_flow(move |sender| send_concurrently(a, x, sender)).boxed(),
        "merge" if a.items().len() == 2 => input(a.at(0)).merge(input(a.at(1))).boxed(),
        "merge" => merge(a.items().into_iter().map(input)).boxed(),
        "zip" => input(a).zip(input(b), mix).boxed(),
        "combine" => input(a).combine(input(b), |&a, &b| mix(a, b)).boxed(),
        "combineAll" => {
            let mix_all = |latest: &[u64]| latest.iter().copied().reduce(mix).expect("one input or more");
            combine_all(a.items().into_iter().map(input), mix_all).boxed()
        }
        _ => node.unexpected(),
    }
}

async fn send_concurrently(scripts: Node, x: u64, sender: Sender<u64, Fault>) -> Result<(), Fault> {
    let senders = scope(async move |scope| {
        for script in scripts.items() {
            scope.launch(send(script, x, sender.clone()));
        }
    });
    senders.await.map_err(|error| error.downcast().expect("only scripts fail"))
}

async fn send(script: Node, x: u64, sender: Sender<u64, Fault>) -> Result<(), Fault> {
    for step in script.items() {
        if let Some(value) = step.step(x).await? {
            sender.send(value).await.expect("the channel is open until the senders are cancelled");
        }
    }
    Ok(())
}

fn stage(upstream: Pipeline, node: Node, x: u64, probes: Probes) -> Pipeline {
    let (a, b, c) = (node.at(1), node.at(2), node.at(3));
    match node.name() {
        "tap" => {
            let probe = probes.get(a.size());
            upstream
                .on_each(move |value| probe.record(json!([value])))
                .on_completion(move |end| probe.record(ending(end)))
                .on_start(async move |_| probe.record(json!(["start", current_dispatcher()])))
                .boxed()
        }
        "onCompletion" => upstream.on_completion(move |end| probes.get(a.size()).record(ending(end))).boxed(),
        "cleanup" => {
            let probe = probes.get(a.size());
            let clean_up = async move |end: &Ending<Fault>| {
                probe.record(ending(end));
                delay(b.millis()).await;
                probe.record(json!(["cleaned"]));
            };
            upstream.on_completion_async(clean_up).boxed()
        }

        "map" => upstream.try_map_async(async move |v| b.work_on(v).await.map(|()| a.apply(v))).boxed(),
        "filter" => {
            upstream.try_on_each_async(async move |&v| b.work_on(v).await).filter(move |&v| a.holds_for(v)).boxed()
        }
        "mapNotNull" => upstream.filter_map(move |v| a.holds_for(v).then(|| b.apply(v))).boxed(),
        "onEach" => upstream.try_on_each_async(async move |&v| a.work_on(v).await).boxed(),
        "transform" => upstream.transform(async move |v, out| a.play(v, out).await).boxed(),
        "transformWhile" => {
            upstream.try_transform_while(async move |v, out| a.play(v, out).await.map(|()| b.holds_for(v))).boxed()
        }
        "take" => upstream.take(a.size()).boxed(),
        "takeWhile" => upstream.take_while(move |&v| a.holds_for(v)).boxed(),
        "drop" => upstream.drop(a.size()).boxed(),
        "dropWhile" => upstream.drop_while(move |&v| a.holds_for(v)).boxed(),
        "distinctUntilChanged" => upstream.distinct_until_changed().boxed(),
        "distinctUntilChangedBy" => upstream.distinct_until_changed_by(move |&v| a.apply(v)).boxed(),
        "scan" => upstream.scan(a.number(), mix).boxed(),
        "runningReduce" => upstream.running_reduce(mix).boxed(),
        "withIndex" => upstream.with_index().map(|(index, v)| mix(index as u64, v)).boxed(),
        "onStart" => upstream.on_start(move |out| a.play(x, out)).boxed(),
        "onEmpty" => upstream.on_empty(move |out| a.play(x, out)).boxed(),

        "catch" => upstream.catch(move |Fault(code)| scripted(a, code)).boxed(),
        "retry" => upstream.retry(a.size()).boxed(),
        "retryWhen" => {
            let between_attempts = move |Fault(code), attempt: usize| {
                flow(async move |mut out| {
                    if attempt >= a.size() {
                        return Err(Fault(code));
                    }
                    if c.flag() {
                        out.emit(mix(code, attempt as u64)).await;
                    }
                    delay(b.millis() * (attempt as u32 + 1)).await;
                    Ok(())
                })
            };
            upstream.retry_with(between_attempts).boxed()
        }

        "buffer" => upstream.buffer_with(a.capacity(), b.overflow()).boxed(),
        "conflate" => upstream.conflate().boxed(),
        "flowOn" => upstream.flow_on(a.dispatcher()).boxed(),

        "flatMapConcat" => upstream.flat_map_concat(move |v| build(a, v, probes)).boxed(),
        "flatMapMerge" => upstream.flat_map_merge(a.size(), move |v| build(b, v, probes)).boxed(),
        "flatMapLatest" => upstream.flat_map_latest(move |v| build(a, v, probes)).boxed(),
        "mapLatest" => upstream.try_map_latest(async move |v| b.work_on(v).await.map(|()| a.apply(v))).boxed(),
        "transformLatest" => upstream.transform_latest(async move |v, out| a.play(v, out).await).boxed(),

        "debounce" => upstream.debounce(a.millis()).boxed(),
        "debounceBy" => {
            upstream.debounce_by(move |&v| if b.holds_for(v) { Duration::ZERO } else { a.millis() }).boxed()
        }
        "sample" => upstream.sample(a.millis()).boxed(),
        "timeout" => {
            let to_fault = move |TimeoutError(fault)| fault.unwrap_or(Fault(b.number()));
            upstream.map_err(|fault| TimeoutError(Some(fault))).timeout(a.millis()).map_err(to_fault).boxed()
        }
        _ => node.unexpected(),
    }
}

/// The error of a `timeout` stage, which has none of its upstream when it has elapsed.
struct TimeoutError(Option<Fault>);

impl From<Elapsed> for TimeoutError {
    fn from(_: Elapsed) -> Self {
        Self(None)
    }
}

impl fmt::Display for TimeoutError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.0)
    }
}
