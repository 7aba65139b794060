//! Triangles: an edge that comes or goes changes the count by the common neighbours of its ends.
//!
//! A share owns some vertices, and keeps for every vertex its neighbours among them. It finds the
//! triangles whose third corner it owns, so the shares divide each intersection between them.

mod pipe;
mod row;
mod rows;

pub(super) use self::pipe::TriangleCount;
use self::rows::Adjacency;
use super::change::{Change, ChangeSink};

/// Ids are dealt to the shares in stripes of this many, so a small graph has a single filter.
const STRIPE: u32 = 64;
/// The stripes that a share gets in each round of the deal. The first gets only one, since its
/// worker also keeps the ledger.
const STRIPES_PER_ROUND: u32 = 3;
/// How many changes ahead the members of a row are fetched. The row itself comes twice as early,
/// and its handle twice as early again.
const LOOKAHEAD: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Triangles {
    pub shares: u32,
}

impl Triangles {
    /// A bit for each share that stores something of this change.
    #[inline]
    pub(super) fn shares_of(self, Change { edge: [a, b], .. }: Change) -> u64 {
        1 << self.owner(a).0 | 1 << self.owner(b).0
    }

    /// An empty share.
    pub(super) fn share(self, index: u32) -> GraphShare {
        GraphShare { job: self, index, rows: Adjacency::default(), entries: 0, balance: 0 }
    }

    /// The share that owns a vertex, and the vertex's number among those of that share.
    #[inline]
    fn owner(self, id: u32) -> (u32, u32) {
        if self.shares == 1 {
            return (0, id);
        }
        let (stripe, per_round) = (id / STRIPE, 1 + STRIPES_PER_ROUND * (self.shares - 1));
        let (round, turn) = (stripe / per_round, stripe % per_round);
        let share = turn.div_ceil(STRIPES_PER_ROUND);
        let own_stripe =
            if share == 0 { round } else { round * STRIPES_PER_ROUND + turn % STRIPES_PER_ROUND };
        (share, own_stripe * STRIPE + id % STRIPE)
    }
}

pub(super) struct GraphShare {
    job: Triangles,
    index: u32,
    rows: Adjacency,
    entries: u64,
    /// The triangles gained less those lost, modulo 2⁶⁴: one share's sum can be below zero.
    pub balance: u64,
}

impl GraphShare {
    #[inline]
    fn prefetch(&self, coming: &[Change]) {
        if let Some(Change { edge, .. }) = coming.get(4 * LOOKAHEAD) {
            edge.iter().for_each(|&end| self.rows.prefetch_handle(end));
        }
        if let Some(Change { edge, .. }) = coming.get(2 * LOOKAHEAD) {
            edge.iter().for_each(|&end| self.rows.prefetch_set(end));
        }
        if let Some(&Change { edge: [a, b], .. }) = coming.get(LOOKAHEAD) {
            self.rows.prefetch_members(a, self.job.owner(b).1);
            self.rows.prefetch_members(b, self.job.owner(a).1);
        }
    }
}

impl ChangeSink for GraphShare {
    /// Only a share that owns an end can tell that a change makes no difference.
    #[inline]
    fn change(&mut self, Change { edge: [a, b], is_insert, .. }: Change) -> bool {
        for (vertex, neighbour) in [(a, b), (b, a)] {
            let (owner, id) = self.job.owner(neighbour);
            if owner != self.index {
                continue;
            }
            if is_insert && self.rows.insert(vertex, id) {
                self.entries += 1;
            } else if !is_insert && self.rows.remove(vertex, id) {
                self.entries -= 1;
            } else {
                return false;
            }
        }
        let common = self.rows.common(a, b);
        let gain = if is_insert { common } else { common.wrapping_neg() };
        self.balance = self.balance.wrapping_add(gain);
        true
    }
}
