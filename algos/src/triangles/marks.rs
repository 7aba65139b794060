//! One row as a bit for every rank, to intersect other rows with.

use super::row::{BLOCK_WORDS, Block, Row, wide_words};
use crate::bits::ones;

pub(super) struct Marks(Vec<Block>);

impl Marks {
    pub(super) fn new(ranks: usize) -> Self {
        Self(vec![[0; BLOCK_WORDS]; ranks.div_ceil(32 * BLOCK_WORDS)])
    }

    #[inline(always)]
    pub(super) fn blocks(&self) -> &[Block] {
        &self.0
    }

    /// Marks a rank, and says whether it was unmarked.
    #[inline(always)]
    pub(super) fn insert(&mut self, rank: u32) -> bool {
        let word = &mut self.0.as_flattened_mut()[rank as usize / 32];
        let was_unmarked = *word >> (rank % 32) & 1 == 0;
        *word |= 1 << (rank % 32);
        was_unmarked
    }

    /// There must be no marks.
    #[inline(always)]
    pub(super) fn set(&mut self, row: Row<'_>) {
        self.0.iter_mut().zip(row.bits).for_each(|(marks, bits)| *marks = *bits);
        row.list.iter().for_each(|&rank| _ = self.insert(rank));
    }

    /// Removes all marks, which must be those of `row`.
    #[inline(always)]
    pub(super) fn clear(&mut self, row: Row<'_>) {
        self.0.iter_mut().zip(row.bits).for_each(|(marks, _)| *marks = [0; BLOCK_WORDS]);
        self.clear_ranks(row.list.iter().copied());
    }

    /// Removes the marks of these ranks, and of those near them.
    #[inline(always)]
    pub(super) fn clear_ranks(&mut self, ranks: impl Iterator<Item = u32>) {
        let words = self.0.as_flattened_mut();
        ranks.for_each(|rank| words[rank as usize / 32] = 0);
    }

    #[inline(always)]
    fn bit(&self, rank: u32) -> u32 {
        self.0.as_flattened()[rank as usize / 32] >> (rank % 32) & 1
    }

    /// How many of the ranks are marked.
    #[inline(always)]
    pub(super) fn count(&self, ranks: &[u32]) -> u32 {
        ranks.iter().map(|&rank| self.bit(rank)).sum()
    }

    /// Visits the marked ranks of `row`.
    #[inline(always)]
    pub(super) fn for_each_in(&self, row: Row<'_>, mut visit: impl FnMut(u32)) {
        for (index, (marks, bits)) in wide_words(&self.0).zip(wide_words(row.bits)).enumerate() {
            ones(marks & bits).for_each(|bit| visit(index as u32 * 64 + bit));
        }
        row.list.iter().copied().filter(|&rank| self.bit(rank) == 1).for_each(visit);
    }
}
