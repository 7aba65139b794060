//! What travels from the ledger to the second pipe.

use super::ledger::ChangeSink;
use super::triangles::Triangles;
use super::{Edge, Report};

/// Enough to make the cost of an item vanish, and few enough to stay in the nearest cache.
const CHUNK_CHANGES: usize = 1024;

/// An edge that comes or goes.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub edge: Edge,
    /// A small number that the edge has for as long as it lasts.
    pub slot: u32,
    pub is_insert: bool,
    /// For a forest, which alone may get an insert of an edge that it has: that changes the weight.
    pub weight: f64,
}

/// Some changes, and perhaps a report that is due after them and lacks only its count.
pub(super) struct Chunk {
    pub changes: Vec<Change>,
    pub report: Option<Report>,
    /// Whether no report up to here may wait for later chunks, since those may be long in coming.
    pub is_flush: bool,
    /// For triangles: a bit for each share that has changes here and has not seen them yet, and what the
    /// others have added to the count.
    pub unserved: u64,
    pub gain: u64,
}

/// An item that knows the heap that it owns.
pub(super) trait HeapSize: Send {
    fn bytes(&self) -> usize;
}

impl HeapSize for Chunk {
    fn bytes(&self) -> usize {
        self.changes.capacity() * size_of::<Change>()
    }
}

/// Gathers changes into chunks.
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
