//! The builders, the operators that handle one value at a time, and the terminals.

use flowline::prelude::*;
use std::collections::VecDeque;

sweep! { local |source, probe|
    builder: flow(async move |mut out| source.collect(async |x| out.emit(probe.later(x).await).await).await);
    try_builder: try_flow(async move |mut out| out.emit_all(probe.pass(source)).await);
    deferred: defer(move || probe.pass(source));
    either: if probe.pass(true) { Either::Left(source) } else { Either::Right(empty()) };
    future: once(async move || probe.later(source.count().await).await).flatten_results();

    map: source.map(move |x| probe.pass(x));
    map_async: source.map_async(async move |x| probe.later(x).await);
    try_map: source.try_map(move |x| probe.ok(x));
    try_map_async: source.try_map_async(async move |x| probe.later(Ok(x)).await);
    transform: source.transform(async move |x, mut out| out.emit(probe.later(x).await).await);
    try_transform: source.try_transform(async move |x, out| probe.emit(out, x, Ok(())).await);
    on_each: source.on_each(move |_| probe.pass(()));
    try_on_each: source.try_on_each(move |_| probe.ok(()));
    on_each_async: source.on_each_async(async move |x| _ = probe.later(x).await);
    try_on_each_async: source.try_on_each_async(async move |_| probe.later(Ok(())).await);
    with_index: source.with_index();
    scan: source.scan(None, move |old, x| probe.replace(old, Some(x)));
    running_reduce: source.running_reduce(move |old, x| probe.replace(old, x));
    chunked: source.chunked(2);

    filter: source.filter(move |_| probe.pass(true));
    filter_async: source.filter_async(async move |x| probe.later(x).await == x);
    try_filter: source.try_filter(move |_| probe.ok(false));
    filter_map: source.filter_map(move |x| probe.pass(Some(x)));
    try_filter_map: source.try_filter_map(move |x| probe.ok(Some(x)));
    filter_map_async: source.filter_map_async(async move |x| probe.later(Some(x)).await);
    distinct_until_changed: source.distinct_until_changed();
    distinct_until_changed_with: source.distinct_until_changed_with(move |last, x| probe.pass(last == x));
    distinct_until_changed_by: source.distinct_until_changed_by(move |x| probe.copy(x));

    take: source.take(3);
    take_while: source.with_index().take_while(move |(index, _)| probe.pass(*index < 3));
    take_while_async: source.with_index().take_while_async(async move |pair| probe.later(pair.0 < 3).await);
    transform_while: source.transform_while(async move |x, out| probe.emit(out, x, false).await);
    try_transform_while: source.try_transform_while(async move |x, out| probe.emit(out, x, Ok(true)).await);
    drop_first: source.drop(2);
    drop_while: source.with_index().drop_while(move |(index, _)| probe.pass(*index < 2));

    concat: source.clone().concat(source);
    flat_map_concat: source.clone().take(2).flat_map_concat(move |x| probe.pass(flow_of([x])).concat(source.clone()));
    flatten_concat: flow_of([source.clone(), source]).flatten_concat();

    on_start: source.on_start(async move |_| probe.later(()).await);
    on_empty: source.clone().drop(9).on_empty(async move |mut out| out.emit_all(probe.pass(source)).await);
    on_completion: source.on_completion(move |_| probe.pass(()));

    catch: source.clone().catch(move |_| probe.pass(source));
    retry: source.retry(1);
    retry_when: source.retry_when(async move |_, attempt| probe.later(attempt < 1).await);
    retry_with: source.retry_with(move |error, _| probe.pass(failing(error)));
    map_err: source.map_err(move |error| probe.pass(error));
    err_into: source.err_into::<AnyError>();
    with_error: source.with_error::<AnyError>();
    into_results: source.into_results();
    flatten_results: source.map(move |x| probe.ok(x)).flatten_results();

    collect: once(async move || source.collect(async |x| _ = probe.later(x).await).await);
    try_collect: once(async move || source.try_collect(async |_x| probe.later(Ok(())).await).await);
    for_each: once(async move || source.for_each(|_| probe.pass(())).await);
    try_for_each: once(async move || source.try_for_each(|_| probe.ok(())).await);
    drain: once(async move || source.drain().await);
    first: once(async move || source.first().await);
    find: once(async move || source.find(|_| probe.pass(false)).await);
    last: once(async move || source.last().await);
    single: once(async move || source.single().await);
    fold: once(async move || source.fold(None, |old, x| probe.replace(old, Some(x))).await);
    try_fold: once(async move || source.try_fold(None, |old, x| probe.replace(old, Ok(Some(x)))).await);
    reduce: once(async move || source.reduce(|old, x| probe.replace(old, x)).await);
    any: once(async move || source.any(|_| probe.pass(false)).await);
    all: once(async move || source.all(|_| probe.pass(false)).await);
    none: once(async move || source.none(|_| probe.pass(false)).await);
    to_vec: once(async move || source.to_vec().await);
    to_collection: once(async move || source.to_collection::<VecDeque<_>>().await);
    extend_into: once(async move || source.extend_into(&mut Vec::new()).await);
    to_groups: once(async move || source.to_groups(|_| probe.pass(0)).await);
}

sweep! { send |source, probe|
    boxed: source.boxed();
    boxed_once: defer(move || source.boxed_once());
    on_completion_async: source.on_completion_async(async move |ending| _ = probe.later(ending).await);
}
