//! Gathers changes into chunks.

use super::Report;
use super::change::{Change, ChangeSink};
use super::chunk::Chunk;
use super::triangles::Triangles;

/// Enough to make the cost of an item vanish, and few enough to stay in the nearest cache.
const CHUNK_CHANGES: usize = 1024;

pub(super) struct Chunker {
    triangles: Option<Triangles>,
    changes: Vec<Change>,
    shares: u64,
}

impl Chunker {
    pub(super) fn new(triangles: Option<Triangles>) -> Self {
        Self { triangles, changes: Vec::new(), shares: 0 }
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.changes.len() >= CHUNK_CHANGES
    }

    pub(super) fn cut(&mut self, report: Option<Report>) -> Chunk {
        let (changes, unserved) = (self.changes.clone(), std::mem::take(&mut self.shares));
        self.changes.clear();
        Chunk { changes, report, is_flush: false, unserved, gain: 0 }
    }
}

impl ChangeSink for Chunker {
    #[inline]
    fn change(&mut self, change: Change) -> bool {
        self.shares |= self.triangles.map_or(0, |triangles| triangles.shares_of(change));
        self.changes.push(change);
        true
    }
}
