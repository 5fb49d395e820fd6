//! The operators that RxJava has and Kotlin lacks.

use flowline::prelude::*;
use std::sync::Arc;

/// Drops `discarded` first, as Rust leaks the result of a closure if dropping an argument panics.
fn without<A, B>(discarded: A, kept: B) -> B {
    drop(discarded);
    kept
}

sweep! { local |source, probe|
    ticks: source.take_until(interval(ms(9)).merge(timer(ms(8)).map(|()| 0)).merge(never()));
    start_with: source.map(Some).start_with([None]);
    repeat: source.repeat(2);
    repeat_when: source.repeat_when(async move |rounds| probe.later(rounds < 2).await);
    retry_backoff: source.retry_backoff(1, Backoff::new(ms(1), ms(2)));
    retry_backoff_if: source.retry_backoff_if(1, Backoff::new(ms(1), ms(2)), move |_| probe.pass(true));
    restart_on: source.restart_on(timer(ms(3)));
    into_load_state: source.into_load_state();
    from_try_async_fn_call: from_try_async_fn(async move || probe.later(Ok::<_, AnyError>(1)).await);
    materialize: source.materialize().dematerialize();
    held_errors: delay_errors(move |errors| probe.pass(errors.hold(source.clone()).merge(errors.hold(source))));

    map_stateful: source.map_stateful(probe, |probe, x| probe.pass(Some(x)), |probe| probe.pass(None));
    distinct: source.distinct();
    distinct_by: source.distinct_by(move |x| probe.pass(x).to_owned());
    take_last: source.take_last(2);
    drop_last: source.drop_last(2);
    pairwise: source.pairwise();
    sliding: source.sliding(2, 1);

    throttle_first: source.throttle_first(ms(2));
    throttle_latest: source.throttle_latest(ms(2));
    delayed: source.delayed(ms(2));
    timeout_or: source.clone().timeout_or(ms(4), source);
    with_timestamp: source.with_timestamp();
    chunked_by_time: source.chunked_by_time(ms(2));
    chunked_by_size_or_time: source.chunked_by_size_or_time(2, ms(4));
    chunked_with_timeout: source.chunked_with_timeout(2, ms(2));
    chunked_by_signal: source.clone().chunked_by_signal(source.drop(2));
    chunked_between: source.clone().chunked_between(source, move |_| probe.pass(timer(ms(3))));
    chunked_with_step: source.chunked_with_step(3, 2);
    chunked_by_time_with_step: source.chunked_by_time_with_step(ms(5), ms(3));
    sample_by_signal: source.clone().sample_by_signal(source.delayed(ms(1)));
    chunked_ready: source.chunked_ready(2);
    buffer_merging: source.buffer_merging(1, move |held, new| probe.pass(without(new, held)));

    race_two: source.clone().delayed(ms(1)).race(source);
    race_many: race([2, 1, 3].map(|wait| source.clone().delayed(ms(wait))));
    with_latest_from: source.clone().with_latest_from(source, move |a, b| probe.pass((a, b.to_owned())));
    take_until: source.clone().take_until(source.drop(3));
    drop_until: source.clone().drop_until(source.drop(1));
    zip_tuple: zip((source.clone(), source.clone().drop(1), source), move |a, b, c| probe.pass((a, b, c)));

    map_concurrent: source.map_concurrent(2, async move |x| probe.later(x).await);
    try_map_concurrent: source.try_map_concurrent(2, async move |x| probe.later(Ok(x)).await);
    map_concurrent_unordered: source.map_concurrent_unordered(2, async move |x| probe.later(x).await);
    try_map_concurrent_unordered: source.try_map_concurrent_unordered(2, async move |x| probe.later(Ok(x)).await);
    flat_map_ordered: source.clone().take(3).flat_map_ordered(2, move |_| probe.pass(source.clone()));
    flat_map_first: source.clone().flat_map_first(move |_| probe.pass(source.clone()));

    group_by: source
        .map_err(Arc::new)
        .group_by(move |x| probe.pass(x).to_owned())
        .flat_map_merge(2, |(key, group)| without(key, group));
    window: source.map_err(Arc::new).window(2).flatten_concat();
    window_by_signal: source.clone().map_err(Arc::new).window_by_signal(interval(ms(3))).flatten_concat();
    window_between: source.map_err(Arc::new).window_between(interval(ms(2)).take(3), move |_| probe.pass(timer(ms(3)))).flatten_merge(3);
    window_with_step: source.map_err(Arc::new).window_with_step(3, 2).flatten_merge(2);
    window_by_time: source.map_err(Arc::new).window_by_time(ms(3)).flatten_concat();
    window_by_time_with_step: source.map_err(Arc::new).window_by_time_with_step(ms(5), ms(3)).flatten_merge(2);
    publish: source.map_err(Arc::new).publish(move |shared| probe.pass(shared.clone().merge(shared.drop(1))));
    window_until: source.map_err(Arc::new).window_until(move |_| probe.pass(true)).flatten_merge(2);
}
