//! A union-find that knows which edges it has needed.

use std::sync::atomic::AtomicU32;

use bytemuck::zeroed_vec;

use super::VACANT;
use crate::live::Edge;
use crate::union::unite;

#[derive(Default)]
pub(super) struct GrowingSets {
    distances: Vec<AtomicU32>,
    /// By slot: whether its edge joined two sets.
    is_needed: Vec<bool>,
    unions: u64,
}

impl GrowingSets {
    pub(super) fn of(edges: &[Edge]) -> Self {
        let id_bound = edges.iter().map(|edge| edge[1] as usize + 1).max().unwrap_or(0);
        let mut sets = Self {
            distances: zeroed_vec(id_bound),
            is_needed: vec![false; edges.len()],
            unions: 0,
        };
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
    fn union(&mut self, [a, b]: Edge) -> bool {
        if b as usize >= self.distances.len() {
            self.distances.resize_with(b as usize + 1, AtomicU32::default);
        }
        unite::<false>(&self.distances, a, b)
    }
}
