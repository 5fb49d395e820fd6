//! The processor's prefetch instruction.
#![allow(unsafe_code)]

use std::ptr;

pub(super) const CACHE_LINE_BYTES: usize = 64;

/// Any `address` is valid. It does nothing on a target for which Rust has no stable instruction.
#[inline(always)]
pub(super) fn prefetch_lines<const LINE_COUNT: usize>(address: usize) {
    for line_index in 0..LINE_COUNT {
        let _line = ptr::without_provenance::<i8>(address.wrapping_add(line_index * CACHE_LINE_BYTES));
        // SAFETY: the target has the instruction, which never faults.
        #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
        }
    }
}
