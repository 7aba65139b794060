//! One vertex's neighbours of better rank.
//!
//! Hubs have the lowest ranks, so a long row is dense at its start. That part is kept as bits, for
//! as far as they take no more room than a list.

use crate::bits::ones;

/// The bits come in blocks of this many words: one cache line, and the widest vector.
pub(super) const BLOCK_WORDS: usize = 16;

pub(super) type Block = [u32; BLOCK_WORDS];

#[derive(Clone, Copy, Default)]
pub(super) struct Row<'a> {
    /// One bit for each of the first ranks.
    pub(super) bits: &'a [Block],
    /// The neighbours beyond them, in no order.
    pub(super) list: &'a [u32],
}

impl Row<'_> {
    pub(super) fn len(self) -> usize {
        let words = self.bits.as_flattened().iter();
        words.map(|word| word.count_ones() as usize).sum::<usize>() + self.list.len()
    }

    #[inline(always)]
    pub(super) fn contains(self, rank: u32) -> bool {
        let word = self.bits.as_flattened().get(rank as usize / 32);
        word.map_or_else(|| self.list.contains(&rank), |word| word >> (rank % 32) & 1 == 1)
    }

    #[inline(always)]
    pub(super) fn append_to(self, neighbours: &mut Vec<u32>) {
        for (index, word) in wide_words(self.bits).enumerate() {
            neighbours.extend(ones(word).map(|bit| index as u32 * 64 + bit));
        }
        neighbours.extend_from_slice(self.list);
    }
}

/// The same bits, 64 at a time.
#[inline(always)]
pub(super) fn wide_words(blocks: &[Block]) -> impl Iterator<Item = u64> {
    let pairs = blocks.as_flattened().as_chunks().0.iter();
    pairs.map(|&[low, high]| u64::from(low) | u64::from(high) << 32)
}
