//! Which of a node's dependencies are marked.

use std::iter;

/// A set of indices into `Entry::dependencies`. Indices that are 64 apart share a bit, so it may report too many.
#[derive(Clone, Copy, Default)]
pub(super) struct EdgeSet(u64);

impl EdgeSet {
    pub(super) const ALL: Self = Self(u64::MAX);

    #[inline(always)]
    pub(super) fn with_index(self, index: usize) -> Self {
        Self(self.0 | 1 << (index % 64))
    }

    /// Its indices below `edge_count`, in ascending order.
    #[inline(always)]
    pub(super) fn iter_indices(self, edge_count: usize) -> impl Iterator<Item = usize> + Clone {
        let mut next = 0;
        iter::from_fn(move || {
            let index = next + self.0.rotate_right(next as u32).trailing_zeros() as usize;
            next = index + 1;
            (self.0 != 0 && index < edge_count).then_some(index)
        })
    }
}
