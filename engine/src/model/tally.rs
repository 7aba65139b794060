//! How far a run has got, for the run that goes on from its cut.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::saved::{Checkpoint, Position};

/// Everything is written before the cut is sent on, so the links order it.
pub(crate) struct Tally {
    /// Where each sender has ended.
    pub(crate) inputs: Box<[OnceLock<Position>]>,
    results: AtomicU64,
    /// The results up to this count were delivered by an earlier run.
    delivered: u64,
}

impl Tally {
    pub(crate) fn new(start: &Checkpoint, repeated: u64) -> Self {
        let inputs = start.inputs.iter().map(|_| OnceLock::new()).collect();
        Self { inputs, results: start.results.into(), delivered: start.results + repeated }
    }

    /// Only the last link calls this, so it needs no read-modify-write.
    #[inline]
    pub(crate) fn add_results(&self, count: usize) {
        self.results.store(self.results.load(Relaxed) + count as u64, Relaxed);
    }

    /// Has a new run count on from here. Senders are told apart by their index. Gives how many results it
    /// still has to skip.
    pub(crate) fn carry_into(&self, start: &mut Checkpoint) -> u64 {
        start.results = self.results.load(Relaxed);
        for (start, end) in start.inputs.iter_mut().zip(&self.inputs) {
            end.get()
                .into_iter()
                .for_each(|end| (start.items, start.marks) = (end.items, end.marks));
        }
        self.delivered.saturating_sub(start.results)
    }
}
