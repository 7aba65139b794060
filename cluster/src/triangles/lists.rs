//! Lists of vertices, end to end.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// For each of a range of ranks, some or all of its better-ranked neighbours, in no order.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lists {
    pub(super) first: u32,
    /// Where each list starts, and then where the last one ends.
    pub(super) bounds: Vec<u32>,
    pub(super) members: Vec<u32>,
}

impl Lists {
    pub(super) fn empty(ranks: Range<u32>) -> Self {
        Self { first: ranks.start, bounds: vec![0; ranks.len() + 1], members: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Where the members of list `index` are.
    #[inline]
    pub(super) fn span(&self, index: usize) -> Range<usize> {
        self.bounds[index] as usize..self.bounds[index + 1] as usize
    }

    /// Adds to each list the members that it has in `rows`, which starts at rank 0.
    pub(super) fn add(&mut self, rows: &Self) {
        let first = self.first as usize;
        let added = rows.bounds[first + self.len()] - rows.bounds[first];
        let mut members = Vec::with_capacity(self.members.len() + added as usize);
        for index in 0..self.len() {
            let own = &self.members[self.span(index)];
            self.bounds[index] = members.len() as u32;
            members.extend_from_slice(own);
            members.extend_from_slice(&rows.members[rows.span(first + index)]);
        }
        self.bounds.pop();
        self.bounds.push(members.len() as u32);
        self.members = members;
    }

    pub(super) fn bytes(&self) -> usize {
        4 * (self.bounds.capacity() + self.members.capacity())
    }
}
