//! Parameters of the workloads that pass items between tasks.

use super::{CAPACITY, mix};

pub const SUBSCRIBERS: u64 = 8;
pub const SENDERS: u64 = 4;
pub const RECEIVERS: u64 = 4;

/// Counts the items that a consumer takes. If `YIELDS`, the consumer yields after every `CAPACITY` of them.
#[derive(Default)]
pub struct Pace<const YIELDS: bool>(usize);

impl<const YIELDS: bool> Pace<YIELDS> {
    #[inline]
    pub fn is_due(&mut self, items: usize) -> bool {
        let total = self.0 + items;
        self.0 = total % CAPACITY;
        YIELDS && total >= CAPACITY
    }
}

/// About 100 µs of work that cannot be sped up, since each round needs the last.
#[inline(never)]
pub fn grind(x: u64) -> u64 {
    (0..80_000).fold(x, |x, _| mix(x))
}
