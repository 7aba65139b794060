//! What travels from the ledger to the second pipe.

use super::Report;
use super::change::Change;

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
