//! Operators with many inputs, each of which yields before every value.

use flowline::prelude::*;

use crate::{SIZES, measure};

const VALUES: usize = 2_000_000;

pub fn report() {
    for size in SIZES {
        let input = move |_| from_iter(0..VALUES / size).on_each_async(async |_| yield_now().await);
        measure("merge/inputs", size, || run_blocking(merge((0..size).map(input)).count()));
        measure("combine/inputs", size, || {
            let last = run_blocking(combine_all((0..size).map(input), |latest| latest[size - 1]).last());
            last.map_or(0, |last| (last + 1) * size)
        });
        measure("flat_map_merge/inner flows", size, || {
            run_blocking(from_iter(0..size).flat_map_merge(size, input).count())
        });
        measure("map_concurrent/calls", size, || {
            run_blocking(from_iter(0..VALUES).map_concurrent(size, async |_| yield_now().await).count())
        });
    }
}
