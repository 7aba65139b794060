//! What travels from the ledger past the shares.

use super::ledger::Graph;
use super::shares::Job;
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
}

/// A report that lacks only its count.
#[derive(Clone, Copy)]
pub(super) struct Query {
    pub report: Report,
    pub id_bound: u32,
    /// Since the last report.
    pub has_lost_edges: bool,
}

/// Some changes, and perhaps a report that is due after them.
pub(super) struct Chunk<J: Job> {
    pub changes: Vec<Change>,
    pub query: Option<Query>,
    /// A bit for each share that has changes here and has not seen them yet.
    pub unserved: u64,
    pub findings: J::Findings,
}

impl<J: Job> Chunk<J> {
    pub(super) fn bytes(&self) -> usize {
        self.changes.capacity() * size_of::<Change>() + J::bytes(&self.findings)
    }
}

/// Gathers changes into chunks.
pub(super) struct Chunker<J> {
    job: J,
    changes: Vec<Change>,
    shares: u64,
}

impl<J: Job> Chunker<J> {
    pub(super) fn new(job: J) -> Self {
        Self { job, changes: Vec::new(), shares: 0 }
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.changes.len() >= CHUNK_CHANGES
    }

    pub(super) fn cut(&mut self, query: Option<Query>) -> Chunk<J> {
        let (changes, unserved) = (self.changes.clone(), std::mem::take(&mut self.shares));
        self.changes.clear();
        Chunk { changes, query, unserved, findings: J::Findings::default() }
    }
}

impl<J: Job> Graph for Chunker<J> {
    #[inline]
    fn change(&mut self, change: Change) -> bool {
        self.shares |= self.job.shares_of(change);
        self.changes.push(change);
        true
    }
}
