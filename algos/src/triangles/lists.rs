//! Rows as they travel between hosts.

use std::ops::Range;

/// For each of a range of ranks, some or all of its row, in no order.
#[derive(Debug)]
pub struct Lists {
    /// The rank of the first.
    pub first: u32,
    /// Where each list starts, and then where the last one ends.
    pub bounds: Vec<u32>,
    /// The lists, end to end.
    pub members: Vec<u32>,
}

impl Lists {
    /// An empty list for each rank.
    pub fn empty(ranks: Range<u32>) -> Self {
        Self { first: ranks.start, bounds: vec![0; ranks.len() + 1], members: Vec::new() }
    }

    /// Each rank, and where its members are.
    pub(super) fn spans(&self) -> impl Iterator<Item = (u32, Range<usize>)> {
        let spans = self.bounds.windows(2).map(|span| span[0] as usize..span[1] as usize);
        spans.zip(self.first..).map(|(span, rank)| (rank, span))
    }
}
