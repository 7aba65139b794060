//! Counts how often each rank is set in many blocks of bits, without a look at single bits.
//!
//! The counts of a block's 512 ranks are kept in *planes*: plane `k` holds bit `k` of every count.
//! Adding a block is then a binary addition with carry, on 512 counts at once.

use super::row::BLOCK_WORDS;
use crate::bits::ones;

/// More planes make each addition more costly, and the emptying rarer.
const PLANES: usize = 11;

pub(super) type WideBlock = [u64; BLOCK_WORDS / 2];

#[derive(Default)]
pub(super) struct Columns(Vec<Counts>);

#[derive(Clone, Default)]
struct Counts {
    planes: [WideBlock; PLANES],
    added: u32,
}

impl Columns {
    /// Adds the bits of block `index`. Counts that could overflow go to `take`, each with its rank.
    #[inline(always)]
    pub(super) fn add(&mut self, index: usize, mut carry: WideBlock, take: impl FnMut(u32, u64)) {
        if index >= self.0.len() {
            self.0.resize(index + 1, Counts::default());
        }
        let counts = &mut self.0[index];
        for plane in &mut counts.planes {
            for (sum, carry) in plane.iter_mut().zip(&mut carry) {
                (*sum, *carry) = (*sum ^ *carry, *sum & *carry);
            }
        }
        counts.added += 1;
        if counts.added == (1 << PLANES) - 1 {
            counts.drain(index, take);
        }
    }

    /// Hands `take` all the counts, in parts.
    pub(super) fn drain(&mut self, mut take: impl FnMut(u32, u64)) {
        let used = self.0.iter_mut().enumerate().filter(|(_, counts)| counts.added > 0);
        used.for_each(|(index, counts)| counts.drain(index, &mut take));
    }
}

impl Counts {
    fn drain(&mut self, index: usize, mut take: impl FnMut(u32, u64)) {
        for (power, plane) in std::mem::take(self).planes.into_iter().enumerate() {
            for_each_rank(index, plane, |rank| take(rank, 1 << power));
        }
    }
}

/// Visits the ranks that are set in block `index`.
#[inline(always)]
pub(super) fn for_each_rank(index: usize, block: WideBlock, mut visit: impl FnMut(u32)) {
    for (word, bits) in (index * block.len()..).zip(block) {
        ones(bits).for_each(|bit| visit(64 * word as u32 + bit));
    }
}
