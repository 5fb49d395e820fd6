//! The workloads of `benches/README.md`: their sizes, checksums, and the parts that every implementation shares.

pub mod channels;
pub mod operators;
pub mod rx;
pub mod scrabble;
pub mod state;
pub mod tasks;

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
/// Drives one future on the calling thread, with no runtime.
pub use futures_lite::future::block_on;

use crate::suite::Definition;

pub const DEFINITIONS: &[Definition] = &[
    Definition::new("chain", 1_000_000, 0xc705_92e5_2674_62cd),
    Definition::new("chain_async", 1_000_000, 0xc705_92e5_2674_62cd),
    Definition::new("generator", 1_000_000, 0xc705_92e5_2674_62cd),
    Definition::new("nested_generators", 1_000_000, 0x8c4b_07b8_6f8f_a60a),
    Definition::new("boxed_chain", 1_000_000, 0x8c4b_07b8_6f8f_a60a),
    Definition::new("short_flows", 200_000, 0xa4fc_c0a3_4048_7c63),
    Definition::new("flat_map_concat", 1_000_000, 0xa46d_1d07_612a_7826),
    Definition::new("flat_map_merge", 200_000, 0x9959_810a_173d_dce0),
    Definition::new("flat_map_latest", 100_000, 0x9c35_9b5a_0f8a_62b2),
    Definition::new("zip", 200_000, 0x3419_393a_5d10_6b8a),
    Definition::new("combine", 200_000, 0xc7e5_3221_8848_0234),
    Definition::new("merge", 1_000_000, 0xf3fb_0718_dcb9_7060),
    Definition::new("debounce", 100_000, 0xc7e5_3221_884b_0f0b),
    Definition::new("map_concurrent", 200_000, 0xe6a6_bd8f_62eb_8676),
    Definition::new("map_concurrent_ready", 200_000, 0xe6a6_bd8f_62eb_8676),
    Definition::new("group_by_1k", 1_000 * rx::VALUES_PER_KEY, 0x447e_38cc_a94c_4058),
    Definition::new("group_by_100k", 100_000 * rx::VALUES_PER_KEY, 0xf3fb_0718_dcb9_7060),
    Definition::new("buffer", 1_000_000, 0xa46d_1d07_612a_7826),
    Definition::new("flow_on", 1_000_000, 0xa46d_1d07_612a_7826),
    Definition::new("shared_fanout", 100_000 * channels::SUBSCRIBERS, 0xe1ac_dad0_7c53_1590),
    Definition::new("channel_mpmc", 400_000, 0x319f_5bde_6c22_89c0),
    Definition::new("channel_rendezvous", 50_000, 0xed04_4b4b_8f72_6b5d),
    Definition::new("par_map", 1_000, 0x3aee_542b_8f2c_1b33),
    Definition::new("par_map_tiny", 200_000, 0x9959_810a_173d_dce0),
    Definition::new("state_set", 1_000_000, 0xfd1e_b68e_4bd7_6f40),
    Definition::new("state_read", 2_000_000, 0x0000_0000_001e_8480),
    Definition::new("state_fanout", 2_000 * state::SUBSCRIBERS, 0x6026_f54c_a62e_0bb4),
    Definition::new("spawn_join", 100_000, 0x0ccf_354b_c3ea_1470),
    Definition::new("yield_now", tasks::YIELDERS * 10_000, 0xbb53_f8c2_99db_e4b2),
    Definition::new("with_context", 5_000, 0xc916_8f59_26ac_bf73),
    Definition::new("cancel_tree", 100_000, 0x0ccf_354b_c3ea_1470),
    Definition::new("million_sleepers", 1_000_000, 0xf3fb_0718_dcb9_7060).with_footprint(),
    Definition::new("scrabble", scrabble::WORDS, 0xfd3e_d48e_9a5b_ebc8),
];

pub const THREADS: usize = 2;
pub const CAPACITY: usize = 64;

#[inline]
pub fn mix(x: u64) -> u64 {
    (x ^ (x >> 31)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[inline]
pub fn keep(x: &u64) -> bool {
    x & 3 != 0
}

/// The step of the order-sensitive checksum.
#[inline]
pub fn step(acc: u64, x: u64) -> u64 {
    acc.rotate_left(5).wrapping_add(x)
}

/// The step of the order-insensitive checksum.
#[inline]
pub fn add(acc: u64, x: u64) -> u64 {
    acc.wrapping_add(x)
}

/// The items of `range`, with a yield to the scheduler after every `period` of them.
pub fn yielding(range: Range<u64>, period: u64) -> Yielding {
    Yielding { range, period, left: period }
}

pub struct Yielding {
    range: Range<u64>,
    period: u64,
    left: u64,
}

impl Stream for Yielding {
    type Item = u64;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<u64>> {
        if self.left == 0 {
            self.left = self.period;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        self.left -= 1;
        Poll::Ready(self.range.next())
    }
}
