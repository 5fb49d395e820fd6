//! The operators whose values depend on timing.

use crate::plan::{Operator, Pipeline, mix_all, mix_values, operators, slowly, twice};
use crate::shuffler::Shuffler;
use crate::test_state::{Fault, Value};
use BufferOverflow::{DropLatest, DropOldest};
use flowline::prelude::*;

pub(crate) const OPERATORS: &[Operator] = operators! { |up, args|
    buffer: up.buffer(args.capacity());
    conflate: up.conflate();
    drop_oldest: up.buffer_with(args.size(), DropOldest);
    drop_latest: up.buffer_with(args.size(), DropLatest);
    buffer_merging: up.buffer_merging(args.size(), |a, b| mix_values(&a, &b));
    flow_on: up.flow_on(Shuffler);
    flow_on_buffer: up.flow_on(Shuffler).buffer(args.capacity());
    flow_on_conflate: up.flow_on(Shuffler).conflate();

    merge: up.merge(args.other());
    merge_rendezvous: up.merge(args.other()).buffer(0);
    merge_all: merge([args.other(), up, args.inner(1).flow()]).buffer(args.capacity());
    flat_map_merge: up.flat_map_merge(1 + args.size(), move |v| args.open(v));
    flatten_merge: up.map(move |v| args.open(v)).flatten_merge(2).buffer(args.capacity());
    map_concurrent_unordered: up.map_concurrent_unordered(args.size(), async move |v| slowly(|| args.map(v)).await);
    try_map_concurrent_unordered: up.try_map_concurrent_unordered(args.size(), async move |v| slowly(|| args.try_map(v)).await);
    par_flat_map: up.par_flat_map(Shuffler, args.size(), move |v| args.open(v));
    flat_map_first: up.flat_map_first(move |v| args.open(v));
    group_by: split_in_three(up).flat_map_merge(usize::MAX, move |group| group.take(args.count()));
    groups_ordered: split_in_three(up).flat_map_ordered(args.size(), |group| group);
    groups_concatenated: split_in_three(up).take(args.count()).flatten_concat();
    groups_elsewhere: split_in_three(up).flat_map_ordered(args.size(), |group| group.flow_on(Shuffler));
    groups_from_elsewhere: split_in_three(up).flow_on(Shuffler).take(2).flatten_merge(2);
    groups_as_streams: split_in_three(up).flat_map_merge(3, |group| from_try_stream(group.into_stream()));
    windows_taken: up.window(args.size()).buffer(args.capacity()).take(args.count()).flatten_merge(2);
    windows_merged: up.window(args.size()).flatten_merge(2).buffer(args.capacity());
    latest_window: up.window(args.size()).flat_map_latest(|window| window);
    delay_errors: delay_errors(move |errors| errors.hold(up).merge(errors.hold(args.other()))).map_err(|_| Fault::new(0));

    flat_map_latest: up.flat_map_latest(move |v| args.open(v)).buffer(args.capacity());
    map_latest: up.map_latest(async move |v| slowly(|| args.map(v)).await);
    try_map_latest: up.try_map_latest(async move |v| slowly(|| args.try_map(v)).await);
    transform_latest: up.transform_latest(async |v, out| twice(v, out).await).buffer(args.capacity());

    zip_as_first: up.zip(args.other(), |a, b| mix_values(&a, &b));
    zip_as_second: args.other().zip(up, |a, b| mix_values(&a, &b));
    zip_three: zip((args.other(), up, args.inner(1).flow()), |a, b, _| mix_values(&a, &b));
    race: up.race(args.other());
    race_all: race([args.other(), up, args.inner(1).flow()]);
    with_latest_from: up.with_latest_from(args.other(), |a, b| mix_values(&a, b));
    take_until: up.take_until(args.other().drop(1));
    drop_until: up.drop_until(args.other());
    combine: up.combine(args.other(), mix_values);
    combine_three: combine((args.other(), up, args.inner(1).flow()), |a, b, _| mix_values(a, b));
    combine_all: combine_all([args.other(), up], mix_all);
    combine_transform: up.combine_transform(args.other(), async |(a, _), out| twice(a, out).await);

    debounce: up.debounce(args.period());
    debounce_by: up.debounce_by(move |v| args.period() * (v.get() % 2) as u32);
    sample: up.sample(args.period());
    timeout: up.timeout(args.period() * 2);
    timeout_or: up.timeout_or(args.period() * 2, args.other());
    throttle_first: up.throttle_first(args.period());
    throttle_latest: up.throttle_latest(args.period());
    delayed: up.delayed(args.period());
    paced: up.zip(interval(args.period()), |v, _| v);
    chunked_by_time: up.chunked_by_time(args.period()).map(|chunk| mix_all(&chunk));
    chunked_by_size_or_time: up.chunked_by_size_or_time(args.size(), args.period()).map(|chunk| mix_all(&chunk));
    chunked_ready: up.chunked_ready(args.size()).map(|chunk| mix_all(&chunk));
};

fn split_in_three(up: Pipeline) -> impl Flow<Item = OnceBoxFlow<Value, Fault>, Error = Fault> + Clone + Send {
    up.group_by(|v| Value::new(v.get() % 3)).map(|(key, group)| {
        // Rust leaks a closure's result if a destructor panics on the way out, and a group holds the upstream.
        drop(key);
        group.boxed_once()
    })
}
