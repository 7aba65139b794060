//! A union-find that knows which edges it has needed.

use super::VACANT;
use crate::live::Edge;

/// Rem's algorithm with splicing. It stores how far below each vertex its parent is, so that zeroed
/// memory is a forest of single vertices.
#[derive(Default)]
pub(super) struct Sets {
    drops: Vec<u32>,
    /// By slot: whether its edge joined two sets.
    is_needed: Vec<bool>,
    unions: u64,
}

impl Sets {
    pub(super) fn of(edges: &[Edge]) -> Self {
        let id_bound = edges.iter().map(|edge| edge[1] as usize + 1).max().unwrap_or(0);
        let mut sets =
            Self { drops: vec![0; id_bound], is_needed: vec![false; edges.len()], unions: 0 };
        edges
            .iter()
            .zip(0..)
            .filter(|(edge, _)| **edge != VACANT)
            .for_each(|(&edge, slot)| sets.add(slot, edge));
        sets
    }

    pub(super) fn unions(&self) -> u64 {
        self.unions
    }

    #[inline]
    pub(super) fn needs(&self, slot: u32) -> bool {
        self.is_needed[slot as usize]
    }

    #[inline]
    pub(super) fn add(&mut self, slot: u32, edge: Edge) {
        if slot as usize >= self.is_needed.len() {
            self.is_needed.resize(slot as usize + 1, false);
        }
        self.is_needed[slot as usize] = self.union(edge);
        self.unions += u64::from(self.needs(slot));
    }

    /// True if the edge joins two sets.
    #[inline]
    fn union(&mut self, [mut a, mut b]: Edge) -> bool {
        if b as usize >= self.drops.len() {
            self.drops.resize(b as usize + 1, 0);
        }
        let (mut above_a, mut above_b) = (self.parent(a), self.parent(b));
        while above_a != above_b {
            if above_a < above_b {
                (a, b, above_a, above_b) = (b, a, above_b, above_a);
            }
            self.drops[a as usize] = a - above_b;
            if a == above_a {
                return true;
            }
            (a, above_a) = (above_a, self.parent(above_a));
        }
        false
    }

    #[inline]
    fn parent(&self, id: u32) -> u32 {
        id - self.drops[id as usize]
    }
}
