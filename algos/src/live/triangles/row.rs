//! A set of neighbours that meets another in about the time of the smaller.
//!
//! Ids are given out in order of arrival, so hubs tend to have low ones, and most common neighbours
//! are hubs. A row therefore keeps its low members as bits, as far as its size pays for, and the
//! rest in a sorted list. As the bits reach further with each member, the list stays short: it
//! holds at most one id in 64.

use prefetch_index::prefetch_index;

use crate::bits::ones;

/// A row this small keeps no bits, which saves it an allocation.
const FEW: u32 = 8;
const WORDS_PER_MEMBER: u32 = 2;
/// A list this many times longer than another is searched, not merged with it.
const LOPSIDED: usize = 8;
/// How many cache lines of each part are fetched ahead. The processor follows on by itself.
const LINES_AHEAD: usize = 4;

#[derive(Default)]
#[repr(align(64))]
pub(super) struct NeighbourSet {
    /// The members below `64 * reach`. It ends at the last word that was ever needed.
    low: Vec<u64>,
    high: Vec<u32>,
    reach: u32,
    len: u32,
}

impl NeighbourSet {
    /// The members are in order.
    pub(super) fn of(members: &[u32]) -> Self {
        let mut row = Self { high: members.to_vec(), len: members.len() as u32, ..Self::default() };
        row.rebuild();
        row
    }

    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    /// In ascending order.
    pub(super) fn members(&self) -> impl Iterator<Item = u32> {
        let words = (0..).zip(&self.low);
        let low = words.flat_map(|(index, &word)| ones(word).map(move |bit| 64 * index + bit));
        low.chain(self.high.iter().copied())
    }

    #[inline]
    pub(super) fn contains(&self, id: u32) -> bool {
        if id / 64 < self.reach { self.has_bit(id) } else { self.high.binary_search(&id).is_ok() }
    }

    /// False if it was there already.
    #[inline]
    pub(super) fn insert(&mut self, id: u32) -> bool {
        if id / 64 < self.reach {
            if self.has_bit(id) {
                return false;
            }
            self.set_bit(id);
        } else {
            let Err(place) = self.high.binary_search(&id) else { return false };
            self.high.insert(place, id);
        }
        self.len += 1;
        if self.len.is_power_of_two() && self.due_reach() > self.reach {
            self.rebuild();
        }
        true
    }

    /// False if it was not there.
    #[inline]
    pub(super) fn remove(&mut self, id: u32) -> bool {
        if self.has_bit(id) {
            self.low[id as usize / 64] &= !(1 << (id % 64));
        } else {
            let Ok(place) = self.high.binary_search(&id) else { return false };
            self.high.remove(place);
        }
        self.len -= 1;
        // Waiting until it is a quarter of its size keeps the cost of rebuilding constant a change.
        if self.len < self.reach / (4 * WORDS_PER_MEMBER) {
            self.rebuild();
        }
        true
    }

    /// The number of members that both have.
    #[inline]
    pub(super) fn common(&self, other: &Self) -> u64 {
        let (near, far) = if self.reach < other.reach { (self, other) } else { (other, self) };
        let within = near.high.partition_point(|id| id / 64 < far.reach);
        let (within, beyond) = near.high.split_at(within);
        let in_bits = if near.low.is_empty() { 0 } else { common_bits(&near.low, &far.low) };
        let across = within.iter().map(|&id| u64::from(far.has_bit(id))).sum::<u64>();
        in_bits + across + common_in_lists(beyond, &far.high)
    }

    /// Fetches what a change of `id`, and then an intersection, will read first.
    #[inline]
    pub(super) fn prefetch(&self, id: u32) {
        if let Some(word) = self.low.get(id as usize / 64..) {
            prefetch_index(word, 0);
        }
        for line in 0..self.low.len().div_ceil(8).min(LINES_AHEAD) {
            prefetch_index(&self.low, 8 * line);
        }
        for line in 0..self.high.len().div_ceil(16).min(LINES_AHEAD) {
            prefetch_index(&self.high, 16 * line);
        }
    }

    #[inline]
    fn has_bit(&self, id: u32) -> bool {
        self.low.get(id as usize / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
    }

    #[inline]
    fn set_bit(&mut self, id: u32) {
        let word = id as usize / 64;
        if word >= self.low.len() {
            self.low.resize(word + 1, 0);
        }
        self.low[word] |= 1 << (id % 64);
    }

    fn due_reach(&self) -> u32 {
        if self.len < FEW { 0 } else { WORDS_PER_MEMBER.saturating_mul(1 << self.len.ilog2()) }
    }

    #[cold]
    fn rebuild(&mut self) {
        self.reach = self.due_reach();
        let kept = self.low.len().min(self.reach as usize);
        let beyond = (kept as u32..).zip(self.low.split_off(kept));
        let mut ids: Vec<_> =
            beyond.flat_map(|(index, word)| ones(word).map(move |bit| 64 * index + bit)).collect();
        ids.append(&mut self.high);
        let (low, high) = ids.split_at(ids.partition_point(|id| id / 64 < self.reach));
        low.iter().rev().for_each(|&id| self.set_bit(id));
        self.low.shrink_to_fit();
        self.high = high.to_vec();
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

#[inline]
pub(super) fn common_in_lists(a: &[u32], b: &[u32]) -> u64 {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    if LOPSIDED * short.len() <= long.len() {
        return short.iter().filter(|id| long.binary_search(id).is_ok()).count() as u64;
    }
    let (mut i, mut j, mut count) = (0, 0, 0);
    while let (Some(x), Some(y)) = (short.get(i), long.get(j)) {
        count += u64::from(x == y);
        (i, j) = (i + usize::from(x <= y), j + usize::from(y <= x));
    }
    count
}
