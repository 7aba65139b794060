//! How many items have entered and left a link, for the metrics.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

/// It counts nothing unless the run has metrics. Each count has one writer, and its own cache line.
#[derive(Clone, Default)]
pub(crate) struct LinkCounts(Option<Arc<[CachePadded<AtomicU64>; 2]>>);

const SENT: usize = 0;
const TAKEN: usize = 1;

impl LinkCounts {
    pub(super) fn new(is_wanted: bool) -> Self {
        Self(is_wanted.then(Arc::default))
    }

    #[inline]
    pub(super) fn add_sent(&self, items: usize) {
        self.add(SENT, items);
    }

    #[inline]
    pub(super) fn add_taken(&self, items: usize) {
        self.add(TAKEN, items);
    }

    #[inline]
    fn add(&self, which: usize, items: usize) {
        if let Some(counts) = &self.0 {
            counts[which].store(counts[which].load(Relaxed) + items as u64, Relaxed);
        }
    }

    /// The items that have been sent, and those that have been taken.
    pub(crate) fn read(&self) -> [u64; 2] {
        [SENT, TAKEN].map(|which| self.0.as_ref().map_or(0, |counts| counts[which].load(Relaxed)))
    }
}
