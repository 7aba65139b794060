//! Triangles of short rows, as in roads and meshes.
//!
//! Marking a row of two or three costs far more than comparing each of its members with all of another
//! row at once, which also needs no branch on that row's length.

use std::ops::Range;

use super::rows::{Rows, SHORT};
use crate::bits::ones;

/// The rows within so many ranks stay in the cache, and need not be fetched ahead.
const NEAR_RANKS: u32 = 1 << 16;
const SAMPLES: usize = 16;

impl Rows {
    /// Whether a sample of these rows are mostly short, with their neighbours near.
    #[inline(always)]
    pub(super) fn are_short(&self, ranks: Range<usize>) -> bool {
        let is_odd = |&rank: &usize| {
            let row = self.get(rank as u32);
            !row.bits.is_empty()
                || row.list.len() > SHORT
                || row.list.iter().any(|&other| rank as u32 - other > NEAR_RANKS)
        };
        let samples = ranks.clone().step_by(ranks.len().div_ceil(SAMPLES).max(1));
        4 * samples.clone().filter(is_odd).count() <= samples.count()
    }

    /// Visits the ranks whose rows have at least two words, each with its triangles if it is short.
    #[inline(always)]
    pub(super) fn count_short(&self, ranks: Range<usize>, mut visit: impl FnMut(u32, Option<u32>)) {
        for first in ranks.clone().step_by(64) {
            let lengths = self.lengths(first..ranks.end.min(first + 64)).enumerate();
            let have_pairs =
                lengths.fold(0, |bits, (at, length)| bits | u64::from(length >= 2) << at);
            for a in ones(have_pairs).map(|at| first as u32 + at) {
                let words = self.words_of(a);
                let mut triangles = Some(0).filter(|_| words.len() <= SHORT);
                if let Some(triangles) = &mut triangles {
                    for &b in words {
                        *triangles += self.count_among(b, words);
                    }
                }
                visit(a, triangles);
            }
        }
    }

    /// How many of a few ranks are in the row of `b`.
    #[inline(always)]
    fn count_among(&self, b: u32, ranks: &[u32]) -> u32 {
        let Some((words, length)) = self.padded(b) else {
            let row = self.get(b);
            return ranks.iter().filter(|&&rank| row.contains(rank)).count() as u32;
        };
        let mut are_found = [0; SHORT];
        for &rank in ranks {
            for (is_found, &word) in are_found.iter_mut().zip(words) {
                *is_found |= u32::from(word == rank);
            }
        }
        (0..).zip(are_found).map(|(at, is_found)| is_found & u32::from(at < length as u32)).sum()
    }
}
