//! Components: the vertices, less the edges of a spanning forest.
//!
//! Inserts go straight into a union-find at the end of the pipe. That cannot forget, so each share
//! holds the edges of a range of slots and knows which of them span it. A delete outside those costs
//! nothing more. After any other, the next report rebuilds the forests of the shares that have
//! changed, and the union-find from the forests alone.

mod sets;
mod share;

use std::ops::Range;

use self::sets::Sets;
use self::share::Edges;
use super::Edge;
use super::chunk::{Change, Chunk};
use super::shares::Job;

/// The first four shares have this many slots each, as a power of two. After them, two shares take
/// each doubling: a forest thins out only a large share, and every chunk passes every filter.
const LEAST_SHARE_BITS: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct Components;

/// The share that holds a slot.
#[inline]
fn share_of(slot: u32) -> u32 {
    let doublings = (slot >> LEAST_SHARE_BITS | 2).ilog2() - 1;
    2 * doublings + (slot >> (LEAST_SHARE_BITS + doublings))
}

fn slots_of(share: u32) -> Range<u64> {
    let doublings = (share / 2).saturating_sub(1);
    let start = |share: u32| u64::from(share - 2 * doublings) << (LEAST_SHARE_BITS + doublings);
    start(share)..start(share + 1)
}

#[derive(Default)]
pub(super) struct Findings {
    /// The forests that were rebuilt, each with its share.
    forests: Vec<(u32, Vec<Edge>)>,
    /// Whether one of them had lost an edge.
    is_broken: bool,
    /// Made by the first share that needs it, and lent to the others.
    scratch: Option<Sets>,
}

#[derive(Default)]
pub(super) struct Total {
    /// The last forest of each share.
    forests: Vec<Vec<Edge>>,
    sets: Sets,
    unions: u64,
    /// Whether `sets` has taken an edge that was needed and is gone.
    is_broken: bool,
}

impl Job for Components {
    type Share = Edges;
    type Findings = Findings;
    type Total = Total;

    #[inline]
    fn shares_of(self, change: Change) -> u64 {
        1 << share_of(change.slot)
    }

    fn share(self, index: u32) -> Edges {
        Edges::new(index)
    }

    fn visit(share: &mut Edges, chunk: &mut Chunk<Self>, is_touched: bool) -> bool {
        let slots = slots_of(share.index);
        for &change in if is_touched { &chunk.changes[..] } else { &[] } {
            if slots.contains(&change.slot.into()) {
                share.change((u64::from(change.slot) - slots.start) as usize, change);
            }
        }
        let findings = &mut chunk.findings;
        if share.is_empty() {
            findings.is_broken = true;
            findings.forests.push((share.index, Vec::new()));
        } else if let Some(query) = chunk.query.filter(|query| query.has_lost_edges)
            && share.is_stale()
        {
            findings.is_broken |= share.is_broken;
            let scratch = findings.scratch.get_or_insert_with(|| Sets::new(query.id_bound));
            findings.forests.push((share.index, share.forest(scratch)));
        }
        !share.is_empty()
    }

    fn count(total: &mut Total, chunk: Chunk<Self>) -> Option<u64> {
        let Chunk { changes, query, findings, .. } = chunk;
        total.is_broken |= findings.is_broken;
        for (share, forest) in findings.forests {
            total.forests.resize_with(total.forests.len().max(share as usize + 1), Vec::new);
            total.forests[share as usize] = forest;
        }
        if !total.is_broken {
            let inserts = changes.iter().filter(|change| change.is_insert);
            total.unions += inserts.filter(|change| total.sets.union(change.edge)).count() as u64;
        } else if let Some(query) = query {
            // An edge was lost, so every share has just brought its forest up to date.
            total.sets = findings.scratch.unwrap_or_else(|| Sets::new(query.id_bound));
            let edges = total.forests.iter().flatten();
            total.unions = edges.filter(|&&edge| total.sets.union(edge)).count() as u64;
            total.is_broken = false;
        }
        query.map(|query| query.report.vertices - total.unions)
    }

    fn bytes(findings: &Findings) -> usize {
        let forests = findings.forests.iter().map(|(_, forest)| size_of_val(&forest[..]));
        forests.sum::<usize>() + findings.scratch.as_ref().map_or(0, Sets::bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_tile_the_slots() {
        let mut next = 0;
        for share in 0..=share_of(u32::MAX) {
            let slots = slots_of(share);
            assert_eq!(slots.start, next);
            assert_eq!([slots.start, slots.end - 1].map(|slot| share_of(slot as u32)), [share; 2]);
            next = slots.end;
        }
        assert_eq!(next, 1 << 32);
        assert!(share_of(u32::MAX) < 64);
    }
}
