//! The operators whose values do not depend on timing, each beside its `Iterator` model.

use crate::plan::{Args, Model, Operator, mix, mix_all, mix_values, operators, slowly, twice};
use crate::shuffler::Shuffler;
use crate::test_state::{Fault, PendingCleanup, Value, user_code, work};
use flowline::prelude::*;
use std::collections::HashSet;
use std::iter::{once, repeat_n};
use std::vec::IntoIter;

pub(crate) const OPERATORS: &[Operator] = operators! { |up, args|
    map: up.map(move |v| args.map(v)) => each(up, |all| all.map(|n| args.convert(n)));
    map_async: up.map_async(async move |v| slowly(|| args.map(v)).await) => each(up, |all| all.map(|n| args.convert(n)));
    try_map: up.try_map(move |v| args.try_map(v)) => try_map(up, args);
    try_map_async: up.try_map_async(async move |v| slowly(|| args.try_map(v)).await) => try_map(up, args);
    flatten_results: up.map(move |v| args.try_map(v)).flatten_results() => try_map(up, args);
    filter: up.filter(move |v| args.holds(v.get())) => filter(up, args);
    filter_async: up.filter_async(async move |v| slowly(|| args.holds(v.get())).await) => filter(up, args);
    try_filter: up.try_filter(move |v| Ok(args.holds(v.get()))) => filter(up, args);
    filter_map: up.filter_map(move |v| args.holds(v.get()).then_some(v)) => filter(up, args);
    filter_map_async: up.filter_map_async(async move |v| slowly(|| args.holds(v.get()).then_some(v)).await)
        => filter(up, args);
    on_each: up.on_each(|_| user_code()) => up;
    on_each_async: up.on_each_async(async |_| work().await) => up;
    try_on_each_async: up.try_on_each_async(async |_| slowly(|| Ok(())).await) => up;
    transform: up.transform(async |v, out| twice(v, out).await) => each(up, |all| all.flat_map(|n| [n, n]));
    try_transform: up.try_transform(async move |v, out| {
        twice(args.try_map(v)?, out).await;
        Ok(())
    }) => each(try_map(up, args), |all| all.flat_map(|n| [n, n]));
    with_index: up.with_index().map(|(index, v)| Value::new(mix(index as u64, v.get())))
        => each(up, |all| (0..).zip(all).map(|(index, n)| mix(index, n)));
    scan: up.scan(Value::new(1), |a, b| mix_values(&a, &b)) => each(up, |all| running(once(1).chain(all)));
    running_reduce: up.running_reduce(|a, b| mix_values(&a, &b)) => each(up, running);
    chunked: up.chunked(args.size()).map(|chunk| mix_all(&chunk)) => chunked(up, args.size());
    distinct_until_changed: up.distinct_until_changed() => deduplicated(up, |n| n);
    distinct_until_changed_by: up.distinct_until_changed_by(|v| v.get() % 2) => deduplicated(up, |n| n % 2);
    distinct: up.distinct() => each(up, |all| unique(all, |n| n));
    distinct_by: up.distinct_by(|v| v.get() % 4) => each(up, |all| unique(all, |n| n % 4));
    pairwise: up.pairwise().map(|(a, b)| mix_values(&a, &b)) => (up.0.windows(2).map(|w| mix(w[0], w[1])).collect(), up.1);
    sliding: up.sliding(args.size(), 2).map(|window| mix_all(&window))
        => (up.0.windows(args.size()).step_by(2).map(|w| w.iter().copied().fold(0, mix)).collect(), up.1);
    map_stateful: up.map_stateful(None, Option::replace, |last| last) => all_but_last(up.1.map_or(0, |_| 1), up);
    with_timestamp: up.with_timestamp().map(|(_, v)| v) => up;

    take: up.take(args.count()) => stopped_at(Some(args.count()).filter(|count| *count <= up.0.len()), up);
    take_while: up.take_while(move |v| args.holds(v.get())) => stopped_at(first_unfit(&up, args), up);
    take_while_async: up.take_while_async(async move |v| slowly(|| args.holds(v.get())).await)
        => stopped_at(first_unfit(&up, args), up);
    transform_while: up.transform_while(async move |v: Value, mut out| {
        let goes_on = args.holds(v.get());
        out.emit(v).await;
        slowly(|| goes_on).await
    }) => stopped_at(first_unfit(&up, args).map(|index| index + 1), up);
    drop: up.drop(args.size()) => each(up, |all| all.skip(args.size()));
    drop_while: up.drop_while(move |v| args.holds(v.get())) => each(up, |all| all.skip_while(|n| args.holds(*n)));
    drop_last: up.drop_last(args.size()) => all_but_last(args.size(), up);
    take_last: up.take_last(args.size())
        => each(up.clone(), |all| all.rev().take(if up.1.is_some() { 0 } else { args.size() }).rev());

    concat: up.concat(args.other()) => in_a_row([up, args.inner(0).model()]);
    flat_map_concat: up.flat_map_concat(move |v| args.open(v)) => flat_map(up, args);
    flatten_concat: up.map(move |v| args.open(v)).flatten_concat() => flat_map(up, args);
    flat_map_merge_of_one: up.flat_map_merge(1, move |v| args.open(v)) => flat_map(up, args);
    nested_collect: flow(async move |mut out| up.collect(async |v| out.emit(v).await).await) => up;
    emit_all: flow(async move |mut out| out.emit_all(up).await) => up;
    defer: defer(move || up) => up;
    start_with: defer(move || up.start_with([Value::new(5)])) => in_a_row([(vec![5], None), up]);
    repeat: up.repeat(args.count() % 3) => in_a_row(repeat_n(up, args.count() % 3));
    repeat_when: up.repeat_when(async |rounds| slowly(|| rounds < 2).await) => in_a_row(repeat_n(up, 2));
    through_a_stream: defer(move || from_try_stream(up.into_stream())) => up;

    map_concurrent: up.map_concurrent(args.size(), async move |v| slowly(|| args.map(v)).await)
        => each(up, |all| all.map(|n| args.convert(n)));
    try_map_concurrent: up.try_map_concurrent(args.size(), async move |v| slowly(|| args.try_map(v)).await)
        => try_map(up, args);
    flat_map_ordered: up.flat_map_ordered(args.size(), move |v| args.open(v)) => flat_map(up, args);
    par_map: up.par_map(Shuffler, args.size(), move |v| args.map(v)) => each(up, |all| all.map(|n| args.convert(n)));
    window: up.window(args.size()).flatten_concat() => up;
    window_until: up.window_until(move |v| !args.holds(v.get())).flatten_concat() => up;
    race_with_nothing: up.race(never()) => up;
    take_until_never: up.take_until(never::<()>()) => up;

    on_start: up.on_start(async |out| twice(Value::new(5), out).await) => in_a_row([(vec![5, 5], None), up]);
    on_empty: up.on_empty(async |out| twice(Value::new(5), out).await)
        => if up == (vec![], None) { (vec![5, 5], None) } else { up };
    on_completion: defer(move || {
        let debt = PendingCleanup::new();
        up.on_completion(|_| debt.mark_complete())
    }) => up;
    on_completion_async: defer(move || {
        let debt = PendingCleanup::new();
        up.on_completion_async(async |_| debt.complete_slowly().await)
    }) => up;

    catch: up.catch(move |Fault(code)| args.open(code))
        => in_a_row(once((up.0, None)).chain(up.1.map(|code| args.inner(code).model())));
    retry: up.retry(1) => retried(up, None);
    retry_when: up.retry_when(async |_, attempt| slowly(|| attempt == 0).await) => retried(up, None);
    retry_with: up.retry_with(|fault, attempt| {
        flow_of([if attempt == 0 { Ok(fault.0) } else { Err(fault) }]).flatten_results()
    }) => retried(up.clone(), up.1);
    // A value would reset the count of retries.
    retry_backoff: up.take_last(usize::MAX).retry_backoff(1, Backoff::new(args.period(), args.period()))
        => if up.1.is_some() { (vec![], up.1) } else { up };
    materialize: up.materialize().dematerialize() => up;
    map_err: up.map_err(move |Fault(code)| Fault(args.map(code))) => (up.0, up.1.map(|code| args.convert(code)));
    into_results: up.into_results().map(|result| result.unwrap_or_else(|Fault(code)| code)).with_error()
        => (up.0.into_iter().chain(up.1).collect(), None);
};

fn each<I: Iterator<Item = u64>>((values, error): Model, adapt: impl FnOnce(IntoIter<u64>) -> I) -> Model {
    (adapt(values.into_iter()).collect(), error)
}

/// One after the other, up to the first error.
fn in_a_row(parts: impl IntoIterator<Item = Model>) -> Model {
    let mut values = Vec::new();
    let error = parts.into_iter().find_map(|(more, error)| {
        values.extend(more);
        error
    });
    (values, error)
}

fn then((values, error): Model, part: impl FnMut(u64) -> Model) -> Model {
    in_a_row(values.into_iter().map(part).chain([(vec![], error)]))
}

fn try_map(up: Model, args: Args) -> Model {
    then(up, |n| (args.try_convert(n).into_iter().collect(), args.try_convert(n).err()))
}

fn flat_map(up: Model, args: Args) -> Model {
    then(up, |n| args.inner(n).model())
}

fn filter(up: Model, args: Args) -> Model {
    each(up, |all| all.filter(|n| args.holds(*n)))
}

fn running(values: impl Iterator<Item = u64>) -> impl Iterator<Item = u64> {
    values.scan(None, |last, n| Some(*last.insert(last.map_or(n, |last| mix(last, n)))))
}

fn chunked((values, error): Model, size: usize) -> Model {
    let chunks = values.chunks(size).filter(|chunk| chunk.len() == size || error.is_none());
    (chunks.map(|chunk| chunk.iter().copied().fold(0, mix)).collect(), error)
}

fn deduplicated((mut values, error): Model, key: fn(u64) -> u64) -> Model {
    values.dedup_by_key(|n| key(*n));
    (values, error)
}

fn unique(values: impl Iterator<Item = u64>, key: fn(u64) -> u64) -> impl Iterator<Item = u64> {
    let mut seen = HashSet::new();
    values.filter(move |n| seen.insert(key(*n)))
}

fn all_but_last(count: usize, up: Model) -> Model {
    each(up, |all| all.rev().skip(count).rev())
}

fn first_unfit((values, _): &Model, args: Args) -> Option<usize> {
    values.iter().position(|n| !args.holds(*n))
}

fn stopped_at(length: Option<usize>, up: Model) -> Model {
    length.map_or_else(|| up.clone(), |length| (up.0[..length].to_vec(), None))
}

fn retried(up: Model, between: Option<u64>) -> Model {
    if up.1.is_none() { up } else { in_a_row([(up.0.clone(), None), (Vec::from_iter(between), None), up]) }
}
