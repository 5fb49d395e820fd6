//! Operators that handle one value at a time.

use benches::breadth::{Family, Item};
use flowline::prelude::*;
use futures::future::ready;
use futures::stream::StreamExt;

benches::define_breadth_main!(cases);

fn keep<T: Item>(item: &T) -> bool {
    item.digest() & 3 != 0
}

fn is_small<T: Item>(item: &T) -> bool {
    item.digest() < u64::from(u32::MAX)
}

fn cases<T: Item>(family: &mut Family<T>) {
    family.pipeline("map", |flow| flow.map(Some), |stream| stream.map(Some));
    family.pipeline("filter", |flow| flow.filter(keep), |stream| stream.filter(|item| ready(keep(item))));
    family.pipeline(
        "map_async",
        |flow| flow.map_async(async |item| Some(item)),
        |stream| stream.then(async |item| Some(item)),
    );
    family.pipeline(
        "take_while",
        |flow| flow.take_while(is_small),
        |stream| stream.take_while(|item| ready(is_small(item))),
    );
    family.pipeline(
        "scan",
        |flow| flow.scan(0, |sum, item| sum + item.digest()),
        |stream| {
            let sums = stream.scan(0, |sum, item| {
                *sum += item.digest();
                ready(Some(*sum))
            });
            futures::stream::iter([0]).chain(sums)
        },
    );
    family.pipeline("chunked", |flow| flow.chunked(8), |stream| stream.chunks(8));
}
