//! Cold flows that cross threads.

use crate::round::{Round, Seen, Value, indices};
use flowline::prelude::*;

type Values = BoxFlow<Value, Never>;

/// A source behind some stages that keep every value, in order.
pub(crate) fn crossing(round: &Round, source: usize, length: usize) -> Values {
    (0..=round.below(3)).fold(round.source(source, length), |values, _| match round.below(6) {
        0 | 1 => values.flow_on(round.dispatcher()).boxed(),
        2 => values.buffer(round.capacity()).flow_on(round.dispatcher()).boxed(),
        3 => values.par_map(round.dispatcher(), 1 + round.below(4), |value| value).boxed(),
        4 => values.transform(async |value, mut out| out.emit(value).await).boxed(),
        _ => channel_flow(async |sender| values.collect(async |value| drop(sender.send(value).await)).await)
            .flow_on(round.dispatcher())
            .boxed(),
    })
}

/// Collects `values` to the end, or up to a `take` or a cancellation. Tells what came, and whether that was all.
async fn collect_somehow(round: &Round, values: Values) -> (Vec<(usize, usize)>, bool) {
    let (seen, ending) = (Seen::default(), round.below(3));
    let (theirs, values) = (seen.clone(), values.take(if ending == 0 { round.below(100) } else { usize::MAX }));
    let job = round.spawn(async move |round| {
        let slow = values.on_each(|value| theirs.add(value));
        slow.collect(async |_| round.stumble().await).await;
        assert_eq!(round.owed_cleanups(), 0, "`collect` returned before the cleanup");
    });
    if ending == 1 {
        round.interrupt(&job).await;
    }
    job.join().await;
    assert_eq!(round.owed_cleanups(), 0, "`join` returned before the cleanup");
    (seen.take(), ending == 2)
}

pub(crate) async fn pipeline(round: Round) -> usize {
    const LENGTH: usize = 300;
    let (seen, is_all) = collect_somehow(&round, crossing(&round, 0, LENGTH)).await;
    assert!(indices(&seen, 0).eq(0..if is_all { LENGTH } else { seen.len() }), "{seen:?}");
    seen.len()
}

/// Operators whose inputs are woken from other threads.
pub(crate) async fn branches(round: Round) -> usize {
    const SOURCES: usize = 4;
    const LENGTH: usize = 50;
    let theirs = round.clone();
    let open = move |source| crossing(&theirs, source, LENGTH);
    let (sources, kind) = (from_iter(0..SOURCES), round.below(5));
    let values = match kind {
        0 => sources.flat_map_merge(3, open).boxed(),
        1 => sources.par_flat_map(round.dispatcher(), 3, open).boxed(),
        2 => sources.flow_on(round.dispatcher()).flat_map_latest(open).boxed(),
        3 => open(0).combine(open(SOURCES - 1), |_, last| last.clone()).boxed(),
        _ => open(SOURCES - 1).conflate().flow_on(round.dispatcher()).boxed(),
    };
    let (seen, is_all) = collect_somehow(&round, values).await;
    for source in 0..SOURCES {
        let count = if is_all && kind < 2 { LENGTH } else { indices(&seen, source).count() };
        assert!(if kind < 3 { indices(&seen, source).eq(0..count) } else { indices(&seen, source).is_sorted() });
    }
    assert!(!is_all || kind < 2 || seen.last() == Some(&(SOURCES - 1, LENGTH - 1)), "the last value was lost");
    seen.len()
}
