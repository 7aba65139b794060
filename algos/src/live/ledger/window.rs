//! Which edge falls out as each insert comes in.

use std::collections::VecDeque;
use std::num::NonZeroU64;

use super::pool::place;
use crate::live::Edge;

/// Stands for an insert that named no edge.
const LOOP: u32 = u32::MAX;

pub(super) struct Window {
    size: u64,
    /// The slots that the last inserts named, the oldest first.
    recent: VecDeque<u32>,
    inserts: u64,
    /// For each slot, its edge and the last insert that named it, counted from 1; 0 if it is free.
    by_slot: Vec<(Edge, u64)>,
}

impl Window {
    pub(super) fn new(size: NonZeroU64) -> Self {
        Self { size: size.get(), recent: VecDeque::new(), inserts: 0, by_slot: Vec::new() }
    }

    /// Takes an insert, and gives the edge that none of the last inserts names any more.
    #[inline]
    pub(super) fn slide(&mut self, named: Option<(Edge, u32)>) -> Option<Edge> {
        self.inserts += 1;
        if let Some((edge, slot)) = named {
            place(&mut self.by_slot, slot, (edge, self.inserts));
        }
        let oldest = if self.inserts > self.size { self.recent.pop_front() } else { None };
        self.recent.push_back(named.map_or(LOOP, |(_, slot)| slot));
        let &(edge, last) = self.by_slot.get(oldest? as usize)?;
        (last == self.inserts - self.size).then_some(edge)
    }

    #[inline]
    pub(super) fn forget(&mut self, slot: u32) {
        self.by_slot[slot as usize].1 = 0;
    }
}
