//! Parameters of the concurrent map and of groups.

use futures_lite::future::yield_now;

use super::mix;

pub const VALUES_PER_KEY: u64 = 10;

/// Calls that start together end out of order.
pub async fn mix_after_yields(x: u64) -> u64 {
    for _ in 0..x % 3 {
        yield_now().await;
    }
    mix(x)
}
