//! The operators that RxJava has and Kotlin lacks.

use super::{HOUR, check, later};
use flowline::prelude::*;

async fn out_of_order(number: u32) -> u32 {
    if number.is_multiple_of(3) { later(number).await } else { number }
}

allocates_nothing_per_item! { |source|
    map_concurrent: source.map_concurrent(4, out_of_order);
    map_concurrent_unordered: source.map_concurrent_unordered(4, out_of_order);
    flat_map_ordered: source.flat_map_ordered(4, |n| flow_of([n, n + 1]).map_async(out_of_order));
    flat_map_first: source.map_async(later).flat_map_first(|n| flow_of([n]));
    group_by: source.group_by(|n| n % 2).flat_map_merge(2, |(_, group)| group);
    companions: source.take_until(timer(HOUR)).with_latest_from(flow_of([1]).concat(never()), |a, b| a + b);
    race: never().race(source);
    throttle_latest: source.map_async(later).throttle_latest(HOUR);
    buffer_merging: source.map_async(later).buffer_merging(2, u32::max);
    tails: source.drop_last(4).pairwise().take_last(4);
}
