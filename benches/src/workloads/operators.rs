//! Parameters and sources of the cold pipelines.

use std::hint::black_box;
use std::ops::Range;
use std::time::Duration;

use super::mix;

pub const STAGES: usize = 5;
pub const CONCURRENCY: usize = 16;
pub const QUIET_PERIOD: Duration = Duration::from_secs(10);

/// `0..n` cut into consecutive ranges of `size`, which the optimizer cannot see.
pub fn pieces(n: u64, size: u64) -> (Range<u64>, impl Fn(u64) -> Range<u64> + Copy) {
    let size = black_box(size);
    (0..n / size, move |i| i * size..(i + 1) * size)
}

pub fn quarters(n: u64) -> [Range<u64>; 4] {
    [0, 1, 2, 3].map(pieces(n, n / 4).1)
}

pub fn three_items(i: u64) -> [u64; 3] {
    let i = black_box(i);
    [i, i + 1, i + 2]
}

pub fn pair((a, b): (u64, u64)) -> u64 {
    mix(a) ^ b
}

pub async fn mix_async(x: u64) -> u64 {
    mix(x)
}
