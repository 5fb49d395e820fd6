//! Seeded random numbers.

/// SplitMix64. A copy repeats the same numbers, which is how a flow and its model agree on their parameters.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SeededRng(pub(crate) u64);

impl SeededRng {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub(crate) fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    /// An independent generator.
    pub(crate) fn split(&mut self) -> Self {
        Self(self.next())
    }

    /// An independent generator that is the same for the same `key`.
    pub(crate) fn keyed(mut self, key: u64) -> Self {
        Self(self.next() ^ key).split()
    }
}
