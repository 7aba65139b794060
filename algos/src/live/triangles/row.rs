//! A set of neighbours that changes in constant time, and meets another in the time of the smaller.
//!
//! Ids are given out in order of arrival, so hubs tend to have low ones, and most common neighbours
//! are hubs. A row therefore keeps its low members as bits, as far as its size pays for, and the
//! rest in a hash table.

use std::hash::BuildHasher;
use std::mem;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::bits::ones;

/// A row this small keeps no bits, which saves it an allocation.
const FEW: u32 = 8;
const WORDS_PER_MEMBER: u32 = 2;

/// The rows of a share hash alike, so the hasher is kept once, outside them.
pub(super) type Hasher = DefaultHashBuilder;

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Row {
    /// The members below `64 * reach`. It ends at the last word that was ever needed.
    low: Vec<u64>,
    high: HashTable<u32>,
    reach: u32,
    len: u32,
}

impl Row {
    /// False if it was there already.
    #[inline]
    pub(super) fn insert(&mut self, id: u32, hasher: &Hasher) -> bool {
        if self.contains(id, hasher) {
            return false;
        }
        self.put(id, hasher);
        self.len += 1;
        if self.len.is_power_of_two() && self.due_reach() > self.reach {
            self.rebuild(hasher);
        }
        true
    }

    /// False if it was not there.
    #[inline]
    pub(super) fn remove(&mut self, id: u32, hasher: &Hasher) -> bool {
        if !self.contains(id, hasher) {
            return false;
        }
        if id / 64 < self.reach {
            self.low[id as usize / 64] &= !(1 << (id % 64));
        } else if let Ok(entry) = self.high.find_entry(hasher.hash_one(id), |&other| other == id) {
            entry.remove();
        }
        self.len -= 1;
        // Waiting until it is a quarter of its size keeps the cost of rebuilding constant a change.
        if self.len == 0 || self.len < self.reach / (4 * WORDS_PER_MEMBER) {
            self.rebuild(hasher);
        }
        true
    }

    /// The number of members that both have.
    #[inline]
    pub(super) fn common(&self, other: &Self, hasher: &Hasher) -> u64 {
        let order = |row: &Self| (row.reach, row.high.len());
        let (small, large) = if order(self) < order(other) { (self, other) } else { (other, self) };
        let low = if small.low.is_empty() { 0 } else { common_bits(&small.low, &large.low) };
        low + small.high.iter().map(|&id| u64::from(large.contains(id, hasher))).sum::<u64>()
    }

    #[inline]
    fn contains(&self, id: u32, hasher: &Hasher) -> bool {
        if id / 64 < self.reach {
            self.low.get(id as usize / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
        } else {
            self.high.find(hasher.hash_one(id), |&other| other == id).is_some()
        }
    }

    #[inline]
    fn put(&mut self, id: u32, hasher: &Hasher) {
        if id / 64 < self.reach {
            let word = id as usize / 64;
            if word >= self.low.len() {
                self.low.resize(word + 1, 0);
            }
            self.low[word] |= 1 << (id % 64);
        } else {
            self.high.insert_unique(hasher.hash_one(id), id, |id| hasher.hash_one(id));
        }
    }

    fn due_reach(&self) -> u32 {
        if self.len < FEW { 0 } else { WORDS_PER_MEMBER.saturating_mul(1 << self.len.ilog2()) }
    }

    #[cold]
    fn rebuild(&mut self, hasher: &Hasher) {
        self.reach = self.due_reach();
        let kept = self.low.len().min(self.reach as usize);
        let beyond = self.low.split_off(kept);
        self.low.shrink_to_fit();
        for id in mem::take(&mut self.high) {
            self.put(id, hasher);
        }
        for (index, word) in (kept as u32..).zip(beyond) {
            ones(word).for_each(|bit| self.put(64 * index + bit, hasher));
        }
    }
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vpopcntdq",
    "x86_64+avx2+popcnt",
    "x86_64+popcnt"
))]
fn common_bits(a: &[u64], b: &[u64]) -> u64 {
    a.iter().zip(b).map(|(a, b)| u64::from((a & b).count_ones())).sum()
}
