//! The operators that RxJava has and Kotlin lacks.

use std::collections::HashSet;
use std::time::Duration;

use benches::breadth::{Family, Item};
use flowline::prelude::*;
use futures::future::{pending, ready};
use futures::stream::{self, StreamExt};

benches::define_breadth_main!(cases);

const HOUR: Duration = Duration::from_secs(3600);

fn cases<T: Item>(family: &mut Family<T>) {
    family.pipeline(
        "map_concurrent",
        |flow| flow.map_concurrent(16, async |item| item),
        |stream| stream.map(async |item| item).buffered(16),
    );
    family.pipeline(
        "map_concurrent_unordered",
        |flow| flow.map_concurrent_unordered(16, async |item| item),
        |stream| stream.map(async |item| item).buffer_unordered(16),
    );
    family.pipeline(
        "flat_map_ordered",
        |flow| flow.flat_map_ordered(16, |item| flow_of([item.clone(), item])),
        |stream| {
            let inner = |item: T| stream::iter([item.clone(), item]).collect::<Vec<_>>();
            stream.map(inner).buffered(16).flat_map(stream::iter)
        },
    );
    family.pipeline("take_until", |flow| flow.take_until(never::<()>()), |stream| stream.take_until(pending::<()>()));
    family.pipeline(
        "take_until_timer",
        |flow| flow.take_until(timer(HOUR)),
        |stream| stream.take_until(tokio::time::sleep(HOUR)),
    );
    family.pipeline(
        "zip_three",
        |flow| zip((flow.clone(), flow.clone(), flow), |a, b, c| (a, (b, c))),
        |stream| stream.clone().zip(stream.clone().zip(stream)),
    );
    family.pipeline("repeat", |flow| flow.repeat(2), |stream| stream::repeat(stream).take(2).flatten());
    family.pipeline("chunked_ready", |flow| flow.chunked_ready(8), |stream| stream.ready_chunks(8)).inexact();
    family.pipeline(
        "chunked_by_size_or_time",
        |flow| flow.chunked_by_size_or_time(8, HOUR),
        |stream| tokio_stream::StreamExt::chunks_timeout(stream, 8, HOUR),
    );
    family.pipeline(
        "pairwise",
        |flow| flow.pairwise(),
        |stream| {
            let mut last = None;
            stream.filter_map(move |item| ready(last.replace(item.clone()).map(|before| (before, item))))
        },
    );
    family.pipeline(
        "distinct_by",
        |flow| flow.distinct_by(|item| item.digest() % 1000),
        |stream| {
            let mut seen = HashSet::new();
            stream.filter(move |item| ready(seen.insert(item.digest() % 1000)))
        },
    );
}
