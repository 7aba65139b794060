//! Which names are their own id.
//!
//! Small integers are, for as long as that wastes little. The first name that is anything else
//! freezes the direct range at what is in use, and from then on every name outside it gets the next
//! id above it. No id that was handed out ever changes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Side;
use crate::parse::Parsed;

/// Arrays with this many entries are cheap, however few are used.
const FREE_RANGE: u64 = 1 << 23;
/// Beside a large input so are more: one for each so many bytes, up to a limit. Its first block may
/// already have the largest id, long before enough vertices have been seen to pay for that.
const BYTES_AN_ID: u64 = 64;
const WIDEST_FREE_RANGE: u64 = 1 << 27;
/// Beyond the free range, each distinct vertex pays for this many ids.
const IDS_A_VERTEX: u64 = 4;
/// Up to this many edges of a file, it costs nothing to know exactly which direct ids occur.
const WATCHED_EDGES: u64 = 1 << 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ids {
    /// Ids below this are direct.
    pub direct: u32,
    is_frozen: bool,
    /// Of the whole input, or 0.
    pub expected_bytes: u64,
    /// The direct ids that have been noticed.
    seen: Vec<u64>,
    seen_count: u64,
    /// The range in which ids have occurred unnoticed.
    unwatched: Option<Range<u32>>,
}

impl Ids {
    /// Widens the direct range for a block, or freezes it. True if the block has names outside it.
    /// Its file has had `edges_above` before it.
    pub(super) fn admit(&mut self, parsed: &Parsed, edges_above: u64) -> bool {
        let (bound, edges) = (parsed.bound, parsed.edges().len() as u64);
        let (ends, frozen) = (parsed.edges().as_flattened(), self.is_frozen);
        // Within the free range this follows from the block alone, so that the order in which files
        // are interleaved cannot change a refusal.
        let is_large = u64::from(bound) > self.free_range();
        // Distinct ids are counted only while more may be needed: not once twice this bound is allowed.
        let must_count = is_large && 2 * u64::from(bound) > self.allowance();
        if must_count || (frozen && is_large) || parsed.has_names() || edges_above < WATCHED_EDGES {
            let paid_for = self.allowance() + 2 * IDS_A_VERTEX * edges;
            let reach = if frozen { self.direct.into() } else { paid_for };
            self.notice(ends, u64::from(bound).min(reach) as u32);
        } else {
            let Range { start, end } = self.unwatched.take().unwrap_or(parsed.least..bound);
            self.unwatched = Some(start.min(parsed.least)..end.max(bound));
        }
        if !frozen && u64::from(bound) <= self.allowance() {
            self.direct = self.direct.max(bound);
        }
        let has_names = bound > self.direct || parsed.has_names();
        self.is_frozen |= has_names;
        has_names
    }

    /// Whether a plain integer is a vertex. Deep in a large file of small integers, the answer is
    /// yes for any that is within their range. None unless its id would be direct.
    pub(super) fn may_contain(&self, id: u32) -> Option<bool> {
        let is_unwatched = self.unwatched.as_ref().is_some_and(|range| range.contains(&id));
        let is_seen = self.seen.get(id as usize / 64).is_some_and(|it| it >> (id % 64) & 1 != 0);
        (is_unwatched || id < self.direct).then_some(is_unwatched || is_seen)
    }

    /// Takes in the direct ids of another share.
    pub(super) fn merge(&mut self, other: &Self) {
        self.direct = self.direct.max(other.direct);
        self.seen.resize(self.seen.len().max(other.seen.len()), 0);
        self.seen.iter_mut().zip(&other.seen).for_each(|(word, more)| *word |= more);
        let ranges = self.unwatched.take().into_iter().chain(other.unwatched.clone());
        self.unwatched = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    }

    fn free_range(&self) -> u64 {
        (self.expected_bytes / BYTES_AN_ID).clamp(FREE_RANGE, WIDEST_FREE_RANGE)
    }

    fn allowance(&self) -> u64 {
        self.free_range() + IDS_A_VERTEX * self.seen_count
    }

    pub(super) fn notice(&mut self, ends: &[u32], below: u32) {
        if below == 0 {
            return;
        }
        self.seen.resize(self.seen.len().max(below.div_ceil(64) as usize), 0);
        for &id in ends.iter().filter(|&&id| id < below) {
            let word = &mut self.seen[id as usize / 64];
            self.seen_count += !*word >> (id % 64) & 1;
            *word |= 1 << (id % 64);
        }
    }
}

/// The integer and the side that a direct id stands for.
#[inline]
pub(super) fn split(id: u32, bipartite: bool) -> (u64, Side) {
    if bipartite { (u64::from(id / 2), Side::from_bit(id)) } else { (id.into(), Side::Left) }
}

/// The id that an integer has if it is direct.
pub(super) fn join(number: u64, side: Side, bipartite: bool) -> Option<u32> {
    u32::try_from(if bipartite { number.checked_mul(2)? + side as u64 } else { number }).ok()
}
