//! Random stacks of operators that should change nothing, under random suspension, failure and cancellation.

use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::{CheckExt, Downstream, collect_checked, run_test};
use std::sync::Arc;

/// Each value holds a share of one `Arc`, so a value that outlives its flow shows in the count.
type Value = (usize, Arc<()>);
type Pipeline = Marbles<Value>;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// Does not suspend, yields, or waits a little, as `salt` and `number` have it.
async fn dawdle(salt: usize, number: usize) {
    match (number * number + salt) % (2 + salt % 9) {
        0 => yield_now().await,
        1 => delay(ms((number % 4) as u64)).await,
        _ => {}
    }
}

fn transparent(up: Pipeline, random: &mut Random) -> Pipeline {
    let (salt, size) = (random.below(100), [1, 2, 3, 70, 200][random.below(5)]);
    let slowly = async move |value: Value| {
        dawdle(salt, value.0).await;
        value
    };
    let stage = match random.below(17) {
        0 => up.map_async(slowly).boxed(),
        1 => up.buffer(size - 1).boxed(),
        2 => up.map_concurrent(size, slowly).boxed(),
        3 => up.chunked_ready(size).checked().flat_map_concat(from_iter).boxed(),
        4 => up.chunked_ready(size).flat_map_ordered(3, move |chunk| from_iter(chunk).map_async(slowly)).boxed(),
        5 => up.window(size).checked().flat_map_concat(CheckExt::checked).boxed(),
        6 => up.window(size).flat_map_ordered(2, move |window| window.map_async(slowly)).boxed(),
        7 => up.group_by(|_| ()).checked().flat_map_merge(2, |((), group)| group.checked()).boxed(),
        8 => up.group_by(move |value| value.0 / size).flat_map_concat(move |(_, group)| group.take(size)).boxed(),
        9 => up.delayed(ms(salt as u64 % 3)).boxed(),
        10 => up.take_until(interval(ms(2)).take(50).filter(|_| false).concat(never())).boxed(),
        11 => up.with_latest_from(interval_after(ms(0), ms(3)).take(50), |value, _| value).boxed(),
        12 => never().race(up).boxed(),
        13 => flow_of([up]).flat_map_first(|inner| inner).boxed(),
        14 => up.timeout_or(ms(1 << 30), empty()).boxed(),
        15 => {
            let merged = up.map(|value| vec![value]).buffer_merging(size, |held, new| [held, new].concat());
            merged.checked().flat_map_concat(from_iter).boxed()
        }
        _ => {
            let chunks = up.into_results().chunked_by_size_or_time(size, ms(2));
            chunks.checked().flat_map_concat(from_iter).flatten_results().boxed()
        }
    };
    stage.checked().boxed()
}

#[test]
fn a_stack_of_transparent_operators_keeps_the_values_the_completion_and_the_cleanup() {
    for seed in 0..400 {
        let mut random = Random(seed);
        let (count, expected, salt) = (random.below(260), random.below(400), random.below(100));
        let end = [Ok(()), Err("broken")][random.below(2)];
        let (shares, log) = (Arc::new(()), TimedLog::default());
        let share = shares.clone();
        let source = flow(async move |mut out| {
            for number in 0..count {
                dawdle(salt, number).await;
                out.emit((number, share.clone())).await;
            }
            end
        });
        let cleanup = log.clone();
        let source = source.on_completion_async(async move |_| {
            delay(ms(1)).await;
            cleanup.record('x');
        });
        let stack = (0..=random.below(4)).fold(source.checked().boxed(), |up, _| transparent(up, &mut random));
        let downstream = [Downstream::Prompt, Downstream::Suspending][random.below(2)];

        let collecting = collect_checked(stack.map(|value| value.0).take(expected + 1), downstream);
        let seen = run_test(with_timeout(ms(1 << 20), collecting)).unwrap_or_else(|_| panic!("seed {seed} hangs"));
        let expected = (Vec::from_iter(0..count.min(expected + 1)), if expected < count { Ok(()) } else { end });
        assert_eq!(seen, expected, "seed {seed}");
        assert_eq!((Arc::strong_count(&shares), log.get_text().matches('x').count()), (1, 1), "seed {seed}");
    }
}
