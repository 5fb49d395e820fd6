//! Programs recorded on RxJava, spelled as `docs/from-rxjava.md` says: "RxJava cases" in `README.md`.

use std::convert::identity;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use flowline::prelude::*;
use flowline::time::Instant;
use flowline::{DelayedErrors, test};
use serde_json::{Value, json};

use crate::cases::Case;
use crate::node::Node;
use crate::pipeline::Pipeline;
use crate::probes::{Probe, Probes, ending};
use crate::rx_recipes::*;
use crate::vocabulary::{Fault, mix};

const TIMED_OUT: Fault = Fault(99);

pub(crate) fn run(case: &Case) -> Value {
    let (program, probes) = (case.program, Probes::new(case));
    test::run_test(async {
        let scope = Scope::new(test::dispatcher("main"));
        let mut flow = build(program.at("flow"), 0, probes);
        if program.at("share").flag() {
            flow = flow.share(&scope, SharingStarted::while_subscribed(Duration::ZERO), 0).boxed();
        }
        if let Some(connect) = program.at("connect").non_null() {
            flow = schedule_connections(flow, connect, &scope);
        }
        for (index, span) in program.at("subscribers").items().into_iter().enumerate() {
            let probe = probes.get(index);
            let subscriber = watched(flow.clone().on_each(move |value| probe.record(json!([value]))).boxed(), probe);
            let subscriptions = ScopeHandle::clone(&scope);
            scope.launch(async move {
                delay(span.at(0).millis()).await;
                let subscription = subscriber.catch(|_| empty()).launch_in(&subscriptions);
                delay(span.at(1).millis()).await;
                subscription.cancel();
            });
        }
        test::advance_until_idle().await;
        json!({ "probes": probes.to_json() })
    })
}

fn schedule_connections(flow: Pipeline, connect: Node, scope: &ScopeHandle) -> Pipeline {
    let flow = flow.into_connectable(connect.at(0).size());
    for span in connect.at(1).items() {
        let (flow, connections) = (flow.clone(), scope.clone());
        scope.launch(async move {
            delay(span.at(0).millis()).await;
            let connection = flow.connect(&connections.with(JobContext::new().on_failure(drop)));
            delay(span.at(1).millis()).await;
            connection.cancel();
            flow.reset();
        });
    }
    // In RxJava a disconnected subscriber gets no ending.
    flow.catch_abort(|_| never()).boxed()
}

fn watched(flow: Pipeline, probe: Probe) -> Pipeline {
    let flow = flow.on_completion(move |end| probe.record(ending(end)));
    flow.on_start(async move |_| probe.record(json!(["start"]))).boxed()
}

fn build(flow: Node, x: u64, probes: Probes) -> Pipeline {
    let nodes = flow.items();
    nodes[1..].iter().fold(source(nodes[0], x, probes), |upstream, &node| stage(upstream, node, x, probes))
}

fn source(node: Node, x: u64, probes: Probes) -> Pipeline {
    let (a, b, c) = (node.at(1), node.at(2), node.at(3));
    let input = move |flow| build(flow, x, probes);
    let inputs = move || a.items().into_iter().map(input);
    match node.name() {
        "marbles" => {
            let played = flow(move |out| b.play(x, out));
            watched(if c.flag() { played.concat(never()).boxed() } else { played.boxed() }, probes.get(a.size()))
        }
        "interval" => interval_after(a.millis(), b.millis()).with_error().boxed(),
        "timer" => timer(a.millis()).map(|()| 0).with_error().boxed(),
        "never" => never().with_error().boxed(),
        "range" => from_iter(0..a.number()).with_error().boxed(),
        "error" => failing(Fault(a.number())).boxed(),
        "defer" => {
            let (subscriptions, flows) = (Arc::new(AtomicUsize::new(0)), Vec::from_iter(inputs()));
            defer(move || flows[subscriptions.fetch_add(1, Relaxed) % flows.len()].clone()).repeat(3).boxed()
        }
        "fromSingle" => defer(move || from_future(call(a, 5))).flatten_results().boxed(),
        "amb" => race(inputs()).boxed(),
        "combineLatest" => ended_by(move |end| {
            let [a, b] = [a, b].map(|flow| or_end_if_empty(input(flow), &end));
            a.combine(b, |&a, &b| mix(a, b)).boxed()
        }),
        "zip" => ended_by(move |end| unpaused(input(a), &end).zip(unpaused(input(b), &end), mix).boxed()),
        "zip3" => ended_by(move |end| {
            let [a, b, c] = [a, b, c].map(|flow| unpaused(input(flow), &end));
            zip((a, b, c), |a, b, c| mix(mix(a, b), c)).boxed()
        }),
        "mergeDelayError" => {
            delay_errors(move |errors| merge(inputs().map(|flow| errors.hold(flow)))).map_err(one_fault).boxed()
        }
        "concatDelayError" => {
            let held = delay_errors(move |errors| from_iter(inputs()).flat_map_concat(move |flow| errors.hold(flow)));
            held.map_err(one_fault).boxed()
        }
        _ => node.unexpected(),
    }
}

fn stage(up: Pipeline, node: Node, x: u64, probes: Probes) -> Pipeline {
    let (a, b, c) = (node.at(1), node.at(2), node.at(3));
    let input = move |flow| build(flow, x, probes);
    let inner = move |value| build(node.at(node.items().len() - 1), value, probes);
    let single = move |value| call(b, value);
    match node.name() {
        "concatWith" => up.concat(input(a)).boxed(),
        "startWith" => up.start_with(a.items().into_iter().map(Node::number)).boxed(),
        "repeat" => up.repeat(a.size()).boxed(),
        "repeatWhen" => {
            let should_repeat = async move |rounds| {
                delay(b.millis()).await;
                rounds < a.size()
            };
            up.repeat_when(should_repeat).boxed()
        }
        "retryBackoff" => {
            let backoff = Backoff::new(b.millis(), c.millis());
            up.retry_backoff(a.size(), if node.at(4).flag() { backoff.reset_on_value() } else { backoff }).boxed()
        }
        "ambWith" => up.race(input(a)).boxed(),
        "withLatestFrom" => up.with_latest_from(input(a), |value, &latest| mix(value, latest)).boxed(),
        "takeUntil" => up.take_until(input(a)).boxed(),
        "skipUntil" => up.drop_until(input(a)).boxed(),
        "throttleFirst" => up.throttle_first(a.millis()).boxed(),
        "throttleLatest" if b.flag() => up.throttle_latest(a.millis()).boxed(),
        "throttleLatest" => mark_end(up).throttle_latest(a.millis()).filter_map(identity).boxed(),
        "debounce" => up.debounce(a.millis()).boxed(),
        "sample" if b.flag() => up.chunked_by_time(a.millis()).filter_map(|mut chunk| chunk.pop()).boxed(),
        "sample" => up.sample(a.millis()).boxed(),
        "delay" if b.flag() => up.delayed(a.millis()).boxed(),
        "delay" => ended_by(move |end| with_error_first(up, &end).delayed(a.millis()).boxed()),
        "timeout" => up.timeout_or(a.millis(), failing(TIMED_OUT)).boxed(),
        "timeoutFallback" => up.timeout_or(a.millis(), input(b)).boxed(),
        "timestamp" => {
            let origin = Instant::now() - test::now();
            up.with_timestamp().map(move |(at, value)| mix(millis(at - origin), value)).boxed()
        }
        "timeInterval" => {
            let marks = up.map(Some).start_with([None]).with_timestamp().pairwise();
            marks.filter_map(|((before, _), (at, value))| Some(mix(millis(at - before), value?))).boxed()
        }
        "buffer" => up.chunked(a.size()).map(digest).boxed(),
        "bufferSkip" if c.flag() => up.sliding(a.size(), b.size()).map(digest).boxed(),
        "bufferSkip" | "bufferStep" => up.chunked_with_step(a.size(), b.size()).map(digest).boxed(),
        "pairs" => up.pairwise().map(|(before, value)| digest(vec![before, value])).boxed(),
        "bufferTime" if b.flag() => up.chunked_by_time(a.millis()).map(digest).boxed(),
        "bufferTime" => up.chunked_by_signal(interval(a.millis())).map(digest).boxed(),
        "bufferTimeOrCount" if c.flag() => up.chunked_by_size_or_time(b.size(), a.millis()).map(digest).boxed(),
        "bufferTimeOrCount" => buffer_by_time_or_size(up, a.millis(), b.size()).map(digest).boxed(),
        "onBackpressureReduce" => up.buffer_merging(1, mix).boxed(),
        "window" if b.flag() => {
            up.window(a.size()).try_map_async(async |window| window.reduce(mix).await).filter_map(identity).boxed()
        }
        "window" => up.window(a.size()).flat_map_concat(|window| window.running_reduce(mix)).boxed(),
        "groupBy" => {
            let size = if b.size() > 0 { b.size() } else { usize::MAX };
            let totals =
                up.group_by(move |value| value % a.number()).flat_map_merge(usize::MAX, move |(key, group)| {
                    group.take(size).running_reduce(mix).map(move |total| mix(total, key))
                });
            totals.boxed()
        }
        "flatMap" => ended_by(move |end| unpaused(up, &end).flat_map_merge(a.size(), inner).boxed()),
        "switchMap" => up.flat_map_latest(inner).boxed(),
        "exhaustMap" => up.flat_map_first(inner).boxed(),
        "concatMapEager" => ended_by(move |end| {
            unpaused(up, &end).flat_map_ordered(a.size(), move |value| with_error_first(inner(value), &end)).boxed()
        }),
        "flatMapSingle" => {
            ended_by(move |end| unpaused(up, &end).try_map_concurrent_unordered(a.size(), single).boxed())
        }
        "concatMapEagerSingle" => ended_by(move |end| {
            let up = unpaused(up, &end);
            let call = async move |value| single(value).await.inspect_err(|&fault| _ = end.try_send(Err(fault)));
            up.try_map_concurrent(a.size(), call).boxed()
        }),
        "parallel" => up.par_map(test::dispatcher("cpu"), 2, |value| mix(value, 1)).boxed(),
        "concatMapDelayError" => {
            let held = delay_errors(move |errors| {
                errors.hold(up).buffer(Capacity::Unlimited).flat_map_concat(move |value| errors.hold(inner(value)))
            });
            held.map_err(one_fault).boxed()
        }
        "switchMapDelayError" => {
            let held =
                delay_errors(move |errors| errors.hold(up).flat_map_latest(move |value| errors.hold(inner(value))));
            held.map_err(one_fault).boxed()
        }
        "materialize" => {
            let number = |told| match told {
                Notification::Value(value) => value,
                Notification::Done => 500,
                Notification::Failed(Fault(code)) => mix(20, code),
            };
            up.materialize().map(number).with_error().boxed()
        }
        "dematerialize" => {
            let notification = move |value| match value {
                _ if value == a.number() => Notification::Done,
                _ if value == b.number() => Notification::Failed(Fault(value)),
                _ => Notification::Value(value),
            };
            up.map(notification).dematerialize().boxed()
        }
        "distinct" => up.distinct().boxed(),
        "takeLast" => up.take_last(a.size()).boxed(),
        "skipLast" => up.drop_last(a.size()).boxed(),
        "take" => up.take(a.size()).boxed(),
        "elementAt" => up.drop(a.size()).take(1).boxed(),
        "sorted" => sort_values(up),
        "sequenceEqual" => compare_sequences(up, input(a)).map(u64::from).boxed(),
        "join" => join_by_time(up, input(a), [b.millis(), c.millis()]).map(|(left, right)| mix(left, right)).boxed(),
        "takeTime" => up.take_until(timer(a.millis())).boxed(),
        "skipTime" => up.drop_until(timer(a.millis())).boxed(),
        "takeLastTime" => take_last_by_time(up, a.millis()),
        "skipLastTime" => skip_last_by_time(up, a.millis()),
        "delaySubscription" => emit_after(input(a), up),
        "delaySelector" => delay_by_signal(up, inner),
        "debounceSelector" => debounce_by_signal(up, inner),
        "timeoutSelector" => time_out_by_signal(up, inner, TIMED_OUT),
        "bufferSignal" => up.chunked_by_signal(input(a)).map(digest).boxed(),
        "bufferBetween" => up.chunked_between(input(a), inner).map(digest).boxed(),
        "bufferTimeStep" => up.chunked_by_time_with_step(a.millis(), b.millis()).map(digest).boxed(),
        "windowSignal" => digest_windows(up.window_by_signal(input(a)).map(BoxExt::boxed_once).boxed()),
        "windowBetween" => digest_windows(up.window_between(input(a), inner).map(BoxExt::boxed_once).boxed()),
        "windowStep" => digest_windows(up.window_with_step(a.size(), b.size()).map(BoxExt::boxed_once).boxed()),
        "windowTime" => digest_windows(up.window_by_time(a.millis()).map(BoxExt::boxed_once).boxed()),
        "windowTimeStep" => {
            digest_windows(up.window_by_time_with_step(a.millis(), b.millis()).map(BoxExt::boxed_once).boxed())
        }
        "sampleSignal" => up.sample_by_signal(input(a)).boxed(),
        "groupByTake" | "groupByIdle" => {
            let limit = move |group: OnceBoxFlow<u64, Fault>| match node.name() {
                "groupByTake" => group.take(b.size()).boxed_once(),
                _ => group.timeout_or(b.millis(), empty()).boxed_once(),
            };
            let groups = up.group_by(move |value| value % a.number());
            groups.flat_map_merge(usize::MAX, move |(_, group)| limit(group.boxed_once()).running_reduce(mix)).boxed()
        }
        _ => up.publish(move |shared| select_published(shared.boxed(), node)).boxed(),
    }
}

fn select_published(shared: Pipeline, node: Node) -> Pipeline {
    let (a, other) = (node.at(1), shared.clone());
    let mark = |flow: Pipeline| flow.map(|value| mix(7, value));
    match node.name() {
        "publishPairs" => shared.zip(other.drop(1), mix).boxed(),
        "publishPartition" => {
            shared.filter(|value| value % 2 == 0).merge(mark(other.filter(|value| value % 3 != 0).boxed())).boxed()
        }
        "publishLatest" => shared.with_latest_from(other, |value, &latest| mix(value, latest)).boxed(),
        "publishHeadTail" => shared.take(a.size()).concat(mark(other)).boxed(),
        "publishTake" => shared.take(a.size()).merge(mark(other.drop(1).take(a.size()).boxed())).boxed(),
        "publishLate" => shared.merge(timer(a.millis()).flat_map_concat(move |()| mark(other.clone()))).boxed(),
        "publishBursts" => {
            shared.chunked_by_signal(other.debounce(a.millis())).filter(|chunk| !chunk.is_empty()).map(digest).boxed()
        }
        _ => node.unexpected(),
    }
}

/// Shows when each window opens, and what it holds when it closes.
fn digest_windows(windows: BoxFlow<OnceBoxFlow<u64, Fault>, Fault>) -> Pipeline {
    const OPENED: u64 = 1000;
    let summarize =
        |window: OnceBoxFlow<_, _>| from_future(window.to_vec()).flatten_results().map(digest).start_with([OPENED]);
    windows.flat_map_merge(usize::MAX, summarize).boxed()
}

async fn call(work: Node, value: u64) -> Result<u64, Fault> {
    delay(work.at(0).at(value as usize % 3).millis()).await;
    if value == work.at(1).number() { Err(Fault(value)) } else { Ok(mix(value, 7)) }
}

fn digest(values: Vec<u64>) -> u64 {
    values.iter().copied().fold(values.len() as u64, mix)
}

fn one_fault(errors: DelayedErrors<Fault>) -> Fault {
    errors.into_vec().into_iter().reduce(|Fault(a), Fault(b)| Fault(mix(a, b))).expect("one error or more")
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().expect("programs are short")
}
