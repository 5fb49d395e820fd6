//! Cold pipelines on one thread. Each library has its own module, because their
//! extension traits use the same method names.

use std::hint::black_box;
use std::ops::Range;

use benches::suite::Suite;
use benches::workloads::operators::*;

use crate::common::*;

pub fn register(suite: &mut Suite) {
    suite
        .workload("chain")
        .peer("ref:iterator", iterator::chain)
        .peer("futures", futures_rs::chain)
        .peer("futures-lite", lite::chain)
        .peer("tokio-stream", tokio_rs::chain)
        .peer("rxrust", rx::chain)
        .peer("coroflow", coro::chain);
    suite
        .workload("chain_async")
        .peer("futures", futures_rs::chain_async)
        .peer("futures-lite", lite::chain_async)
        .peer("coroflow", coro::chain_async);
    suite
        .workload("generator")
        .peer("async-stream", |n| lite::process(generators::async_stream(n)))
        .peer("asynk-strim", |n| lite::process(generators::asynk_strim(n)))
        .peer("coroflow", coro::generator)
        .peer("ref:unfold", |n| lite::process(generators::unfold(n)))
        .peer("ref:rxrust-create", rx::generator);
    suite
        .workload("nested_generators")
        .peer("async-stream", generators::nested_async_stream)
        .peer("asynk-strim", generators::nested_asynk_strim);
    suite
        .workload("boxed_chain")
        .peer("ref:iterator", iterator::boxed_chain)
        .peer("futures", futures_rs::boxed_chain)
        .peer("rxrust", rx::boxed_chain)
        .peer("coroflow", coro::boxed_chain);
    suite
        .workload("short_flows")
        .peer("ref:iterator", iterator::short_flows)
        .peer("futures", futures_rs::short_flows)
        .peer("futures-lite", lite::short_flows)
        .peer("rxrust", rx::short_flows);
    suite
        .workload("flat_map_concat")
        .peer("ref:iterator", iterator::flat_map_concat)
        .peer("futures", futures_rs::flat_map_concat)
        .peer("futures-lite", lite::flat_map_concat)
        .peer("rxrust", rx::flat_map_concat)
        .peer("coroflow", coro::flat_map_concat);
    suite
        .workload("flat_map_merge")
        .peer("futures", futures_rs::flat_map_merge)
        .peer("futures-buffered", buffered::flat_map_merge)
        .peer("tokio-StreamMap", tokio_rs::flat_map_merge)
        .peer("coroflow", coro::flat_map_merge)
        .peer("ref:for_each_concurrent", buffered::for_each_concurrent);
    suite
        .workload("flat_map_latest")
        .peer("futures-rx", futures_rs::flat_map_latest)
        .peer("rxrust", rx::flat_map_latest)
        .peer("coroflow", coro::flat_map_latest);
    suite
        .workload("zip")
        .peer("ref:iterator", iterator::zip)
        .peer("futures", futures_rs::zip)
        .peer("futures-lite", lite::zip)
        .peer("coroflow", coro::zip)
        .peer("ref:rxrust", rx::zip);
    suite
        .workload("combine")
        .peer("futures-rx", futures_rs::combine_latest)
        .peer("futures-select", futures_rs::combine_by_select)
        .peer("coroflow", coro::combine);
    suite
        .workload("merge")
        .peer("futures-select", futures_rs::merge)
        .peer("futures-select_all", futures_rs::merge_all)
        .peer("futures-concurrency", futures_rs::merge_array)
        .peer("tokio-stream", tokio_rs::merge)
        .peer("rxrust", rx::merge)
        .peer("coroflow", coro::merge);
    suite
        .workload("debounce")
        .peer("futures-rx", futures_rs::debounce)
        .peer("tokio-reset", tokio_rs::debounce::<false>)
        .peer("tokio-lazy-reset", tokio_rs::debounce::<true>);
}

mod iterator {
    use super::*;

    pub fn chain(n: u64) -> u64 {
        (0..n).map(mix).filter(keep).map(mix).fold(0, step)
    }

    pub fn boxed_chain(n: u64) -> u64 {
        let mut items: Box<dyn Iterator<Item = u64>> = Box::new(0..n);
        for _ in 0..STAGES {
            items = Box::new(black_box(items).map(mix));
        }
        black_box(items).fold(0, step)
    }

    pub fn short_flows(n: u64) -> u64 {
        (0..n).fold(0, |acc, i| three_items(i).into_iter().map(mix).filter(keep).map(mix).fold(acc, step))
    }

    pub fn flat_map_concat(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 10);
        outer.flat_map(inner).map(mix).fold(0, step)
    }

    pub fn zip(n: u64) -> u64 {
        (0..n).zip(black_box(n..2 * n)).map(pair).fold(0, step)
    }
}

mod futures_rs {
    use std::future::ready;

    use futures::stream::{self, Stream, StreamExt, iter};
    use futures_concurrency::stream::Merge;
    use futures_rx::{CombineLatest2, RxExt};

    use super::*;

    fn fold(items: impl Stream<Item = u64>, f: impl Fn(u64, u64) -> u64) -> u64 {
        block_on(items.fold(0, |acc, x| ready(f(acc, x))))
    }

    /// Consumes every item and returns the last.
    fn last(items: impl Stream<Item = u64>) -> u64 {
        fold(items, |_, x| black_box(x))
    }

    pub fn chain(n: u64) -> u64 {
        fold(iter(0..n).map(mix).filter(|x| ready(keep(x))).map(mix), step)
    }

    pub fn chain_async(n: u64) -> u64 {
        fold(iter(0..n).then(mix_async).filter(|x| ready(keep(x))).then(mix_async), step)
    }

    pub fn boxed_chain(n: u64) -> u64 {
        let mut items = iter(0..n).boxed();
        for _ in 0..STAGES {
            items = black_box(items).map(mix).boxed();
        }
        fold(black_box(items), step)
    }

    pub fn short_flows(n: u64) -> u64 {
        block_on(async {
            let mut acc = 0;
            for i in 0..n {
                let items = iter(three_items(i)).map(mix).filter(|x| ready(keep(x))).map(mix);
                acc = items.fold(acc, |acc, x| ready(step(acc, x))).await;
            }
            acc
        })
    }

    pub fn flat_map_concat(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 10);
        fold(iter(outer).flat_map(|i| iter(inner(i))).map(mix), step)
    }

    pub fn flat_map_merge(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 100);
        fold(iter(outer).flat_map_unordered(CONCURRENCY, |i| yielding(inner(i), 10)).map(mix), add)
    }

    pub fn flat_map_latest(n: u64) -> u64 {
        let items = iter(0..n).switch_map(|i| iter([mix(i)]).chain(stream::pending()));
        fold(items.take(n as usize), step)
    }

    pub fn zip(n: u64) -> u64 {
        fold(iter(0..n).zip(iter(black_box(n..2 * n))).map(pair), step)
    }

    pub fn combine_latest(n: u64) -> u64 {
        last(CombineLatest2::new(yielding(0..n / 2, 1), yielding(n / 2..n, 1)).map(pair))
    }

    pub fn combine_by_select(n: u64) -> u64 {
        let left = yielding(0..n / 2, 1).map(|x| (0, x));
        let right = yielding(n / 2..n, 1).map(|x| (1, x));
        let mut latest = [None; 2];
        last(stream::select(left, right).filter_map(|(side, x)| {
            latest[side] = Some(x);
            ready(latest[0].zip(latest[1]).map(pair))
        }))
    }

    pub fn merge(n: u64) -> u64 {
        let [a, b, c, d] = quarters(n).map(iter);
        fold(stream::select(stream::select(a, b), stream::select(c, d)).map(mix), add)
    }

    pub fn merge_all(n: u64) -> u64 {
        fold(stream::select_all(quarters(n).map(iter)).map(mix), add)
    }

    pub fn merge_array(n: u64) -> u64 {
        fold(quarters(n).map(iter).merge().map(mix), add)
    }

    pub fn debounce(n: u64) -> u64 {
        let items = yielding(0..n, 1).map(mix).debounce(|_| tokio::time::sleep(QUIET_PERIOD));
        with_tokio_timers(items.fold(0, |acc, x| ready(step(acc, x))))
    }
}

mod lite {
    use futures_lite::stream::{Stream, StreamExt, iter};

    use super::*;

    pub fn process(source: impl Stream<Item = u64>) -> u64 {
        block_on(source.map(mix).filter(keep).map(mix).fold(0, step))
    }

    pub fn chain(n: u64) -> u64 {
        process(iter(0..n))
    }

    pub fn chain_async(n: u64) -> u64 {
        block_on(iter(0..n).then(mix_async).filter(keep).then(mix_async).fold(0, step))
    }

    pub fn short_flows(n: u64) -> u64 {
        block_on(async {
            let mut acc = 0;
            for i in 0..n {
                acc = iter(three_items(i)).map(mix).filter(keep).map(mix).fold(acc, step).await;
            }
            acc
        })
    }

    pub fn flat_map_concat(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 10);
        block_on(iter(outer).flat_map(|i| iter(inner(i))).map(mix).fold(0, step))
    }

    pub fn zip(n: u64) -> u64 {
        block_on(iter(0..n).zip(iter(black_box(n..2 * n))).map(pair).fold(0, step))
    }
}

mod generators {
    use std::pin::pin;

    use futures_lite::stream::{self, Stream, StreamExt};

    use super::*;

    pub fn async_stream(n: u64) -> impl Stream<Item = u64> {
        async_stream::stream! {
            for i in 0..n {
                yield i;
            }
        }
    }

    pub fn asynk_strim(n: u64) -> impl Stream<Item = u64> {
        asynk_strim::stream_fn(move |mut out| async move {
            for i in 0..n {
                out.yield_item(i).await;
            }
        })
    }

    pub fn unfold(n: u64) -> impl Stream<Item = u64> {
        stream::unfold(0, move |i| async move { (i < n).then_some((i, i + 1)) })
    }

    pub fn nested_async_stream(n: u64) -> u64 {
        fn stage(upstream: impl Stream<Item = u64>) -> impl Stream<Item = u64> {
            async_stream::stream! {
                for await x in upstream {
                    yield mix(x);
                }
            }
        }
        block_on(stage(stage(stage(stage(stage(async_stream(n)))))).fold(0, step))
    }

    pub fn nested_asynk_strim(n: u64) -> u64 {
        fn stage(upstream: impl Stream<Item = u64>) -> impl Stream<Item = u64> {
            asynk_strim::stream_fn(move |mut out| async move {
                let mut upstream = pin!(upstream);
                while let Some(x) = upstream.next().await {
                    out.yield_item(mix(x)).await;
                }
            })
        }
        block_on(stage(stage(stage(stage(stage(asynk_strim(n)))))).fold(0, step))
    }
}

mod buffered {
    use std::cell::Cell;
    use std::future::ready;

    use futures::stream::{StreamExt, iter};
    use futures_buffered::{BufferedStreamExt, MergeBounded};

    use super::*;

    pub fn flat_map_merge(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 100);
        let mut inners = outer.map(|i| yielding(inner(i), 10));
        block_on(async {
            let mut merged: MergeBounded<_> = inners.by_ref().take(CONCURRENCY).collect();
            let mut waiting = inners.next();
            let mut sum = 0;
            loop {
                while let Some(inner) = waiting.take() {
                    if let Err(inner) = merged.try_push(inner) {
                        waiting = Some(inner);
                        break;
                    }
                    waiting = inners.next();
                }
                match merged.next().await {
                    Some(x) => sum = add(sum, mix(x)),
                    None if waiting.is_none() => return sum,
                    None => {}
                }
            }
        })
    }

    pub fn for_each_concurrent(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 100);
        let sum = Cell::new(0);
        block_on(BufferedStreamExt::for_each_concurrent(iter(outer), CONCURRENCY, |i| {
            yielding(inner(i), 10).for_each(|x| {
                sum.set(add(sum.get(), mix(x)));
                ready(())
            })
        }));
        sum.get()
    }
}

mod tokio_rs {
    use std::pin::pin;

    // `tokio_stream::iter` adds yields of its own, which these workloads do not ask for.
    use futures::stream::iter;
    use tokio::time::{Instant, sleep};
    use tokio_stream::{StreamExt, StreamMap};

    use super::*;

    pub fn chain(n: u64) -> u64 {
        block_on(iter(0..n).map(mix).filter(keep).map(mix).fold(0, step))
    }

    pub fn flat_map_merge(n: u64) -> u64 {
        let (mut outer, inner) = pieces(n, 100);
        block_on(async {
            let mut active = StreamMap::with_capacity(CONCURRENCY);
            let mut sum = 0;
            loop {
                while active.len() < CONCURRENCY
                    && let Some(i) = outer.next()
                {
                    active.insert(i, yielding(inner(i), 10));
                }
                match active.next().await {
                    Some((_, x)) => sum = add(sum, mix(x)),
                    None if outer.is_empty() => return sum,
                    None => {}
                }
            }
        })
    }

    pub fn merge(n: u64) -> u64 {
        let [a, b, c, d] = quarters(n).map(iter);
        block_on(a.merge(b).merge(c.merge(d)).map(mix).fold(0, add))
    }

    /// With `LAZY`, an item only moves a deadline, and the timer catches up when it fires.
    pub fn debounce<const LAZY: bool>(n: u64) -> u64 {
        with_tokio_timers(async move {
            let mut source = yielding(0..n, 1).map(mix);
            let mut timer = pin!(sleep(QUIET_PERIOD));
            let mut deadline = timer.deadline();
            let mut held = None;
            let mut acc = 0;
            loop {
                tokio::select! {
                    biased;
                    item = source.next() => {
                        let Some(x) = item else { return held.into_iter().fold(acc, step) };
                        deadline = Instant::now() + QUIET_PERIOD;
                        if held.replace(x).is_none() || !LAZY {
                            timer.as_mut().reset(deadline);
                        }
                    }
                    () = &mut timer, if held.is_some() => {
                        if timer.deadline() < deadline {
                            timer.as_mut().reset(deadline);
                        } else {
                            acc = held.take().into_iter().fold(acc, step);
                        }
                    }
                }
            }
        })
    }
}

mod rx {
    use std::cell::Cell;
    use std::convert::Infallible;
    use std::rc::Rc;

    use rxrust::prelude::*;

    use super::{STAGES, add, black_box, keep, mix, pair, pieces, quarters, step, three_items};

    /// Folds an observable that completes while it is being subscribed to.
    macro_rules! fold {
        ($items:expr, $initial:expr, $f:expr) => {{
            let mut result = 0;
            $items.reduce_initial($initial, $f).subscribe(|x| result = x);
            result
        }};
    }

    /// The same, for operators that need a `'static` observer.
    macro_rules! fold_static {
        ($items:expr, $initial:expr, $f:expr) => {{
            let result = Rc::new(Cell::new(0));
            let slot = result.clone();
            $items.reduce_initial($initial, $f).subscribe(move |x| slot.set(x));
            result.get()
        }};
    }

    pub fn chain(n: u64) -> u64 {
        fold!(Local::from_iter(0..n).map(mix).filter(keep).map(mix), 0, step)
    }

    pub fn generator(n: u64) -> u64 {
        let source = Local::create::<u64, Infallible, _, _>(move |out| {
            for i in 0..n {
                out.next(i);
            }
            out.complete();
        });
        fold!(source.map(mix).filter(keep).map(mix), 0, step)
    }

    pub fn boxed_chain(n: u64) -> u64 {
        let mut items: LocalBoxedObservable<'static, u64, Infallible> = Local::from_iter(0..n).box_it();
        for _ in 0..STAGES {
            items = black_box(items).map(mix).box_it();
        }
        fold_static!(black_box(items), 0, step)
    }

    pub fn short_flows(n: u64) -> u64 {
        (0..n).fold(0, |acc, i| fold!(Local::from_iter(three_items(i)).map(mix).filter(keep).map(mix), acc, step))
    }

    pub fn flat_map_concat(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 10);
        fold_static!(Local::from_iter(outer).concat_map(move |i| Local::from_iter(inner(i))).map(mix), 0, step)
    }

    pub fn flat_map_latest(n: u64) -> u64 {
        let inner = |i| Local::never().map(|_| 0).start_with(vec![mix(i)]);
        let result = Rc::new(Cell::new(0));
        let acc = result.clone();
        Local::from_iter(0..n).switch_map(inner).subscribe(move |x| acc.set(step(acc.get(), x))).unsubscribe();
        result.get()
    }

    pub fn zip(n: u64) -> u64 {
        fold_static!(Local::from_iter(0..n).zip(Local::from_iter(black_box(n..2 * n))).map(pair), 0, step)
    }

    pub fn merge(n: u64) -> u64 {
        let [a, b, c, d] = quarters(n).map(Local::from_iter);
        fold_static!(a.merge(b).merge(c.merge(d)).map(mix), 0, add)
    }
}

mod coro {
    use coroflow::{Flow, FlowExt, flow};
    use futures::stream;

    use super::*;

    fn items(range: Range<u64>) -> impl coroflow::SendFlow<Item = u64> {
        coroflow_of(move || stream::iter(range.clone()))
    }

    fn process(source: impl Flow<Item = u64>) -> u64 {
        block_on(source.map(mix).filter(keep).map(mix).fold(0, step))
    }

    pub fn chain(n: u64) -> u64 {
        process(items(0..n))
    }

    pub fn chain_async(n: u64) -> u64 {
        block_on(items(0..n).map_async(mix_async).filter(keep).map_async(mix_async).fold(0, step))
    }

    pub fn generator(n: u64) -> u64 {
        process(flow(async move |out| {
            for i in 0..n {
                out.emit(i).await;
            }
        }))
    }

    pub fn boxed_chain(n: u64) -> u64 {
        let mut items = items(0..n).boxed();
        for _ in 0..STAGES {
            items = black_box(items).map(mix).boxed();
        }
        block_on(black_box(items).fold(0, step))
    }

    pub fn flat_map_concat(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 10);
        block_on(items(outer).flat_map_concat(move |i| items(inner(i))).map(mix).fold(0, step))
    }

    pub fn flat_map_merge(n: u64) -> u64 {
        let (outer, inner) = pieces(n, 100);
        let inner = move |i| coroflow_of(move || yielding(inner(i), 10));
        block_on(items(outer).flat_map_merge(CONCURRENCY, inner).map(mix).fold(0, add))
    }

    /// The outer flow yields, or no inner flow but the last would get to emit.
    pub fn flat_map_latest(n: u64) -> u64 {
        let inner = |i| coroflow_of(move || futures::StreamExt::chain(stream::iter([mix(i)]), stream::pending()));
        block_on(coroflow_of(move || yielding(0..n, 1)).flat_map_latest(inner).take(n as usize).fold(0, step))
    }

    pub fn zip(n: u64) -> u64 {
        block_on(items(0..n).zip(items(black_box(n..2 * n)), |a, b| pair((a, b))).fold(0, step))
    }

    pub fn combine(n: u64) -> u64 {
        let input = |range: Range<u64>| coroflow_of(move || yielding(range.clone(), 1));
        block_on(input(0..n / 2).combine(input(n / 2..n), |a, b| pair((*a, *b))).fold(0, |_, last| last))
    }

    pub fn merge(n: u64) -> u64 {
        block_on(coroflow::merge(quarters(n).map(items).into()).map(mix).fold(0, add))
    }
}
