//! The operators that run several sides in the collecting task.

use flowline::prelude::*;

sweep! { local |source, probe|
    buffer: source.buffer(1);
    rendezvous: source.buffer(0);
    conflate: source.conflate();
    drop_latest: source.buffer_with(1, BufferOverflow::DropLatest);

    merge_two: source.clone().merge(source);
    merge_many: merge([source.clone(), source.clone(), source]);
    flat_map_merge: source.flat_map_merge(2, move |x| flow_of([probe.copy(&x), x]));
    flatten_merge: flow_of([source.clone(), source]).flatten_merge(1);

    flat_map_latest: source.clone().flat_map_latest(move |_| probe.pass(source.clone())).buffer(0);
    map_latest: source.map_latest(async move |x| probe.later(x).await);
    try_map_latest: source.try_map_latest(async move |x| probe.later(Ok(x)).await);
    transform_latest: source.transform_latest(async move |x, mut out| out.emit(probe.later(x).await).await);
    try_transform_latest: source.try_transform_latest(async move |x, out| probe.emit(out, x, Ok(())).await);
    collect_latest: once(async move || source.collect_latest(async |x| _ = probe.later(x).await).await);
    try_collect_latest: once(async move || source.try_collect_latest(async |_x| probe.later(Ok(())).await).await);

    zip: source.clone().zip(source.drop(1), move |a, b| probe.pass((a, b)));
    combine_two: source.clone().combine(source, move |a, _| probe.copy(a));
    combine_tuple: combine((source.clone(), source.clone(), source), move |_, b, _| probe.copy(b));
    combine_many: combine_all([source.clone(), source], move |both| probe.pass(both.to_vec()));
    combine_transform: source.clone().combine_transform(source, async move |x, mut out| out.emit(probe.pass(x)).await);

    debounce: source.debounce(ms(2));
    debounce_by: source.debounce_by(move |_| probe.pass(ms(1)));
    sample: source.sample(ms(2));
    timeout: source.timeout(ms(4));
}
