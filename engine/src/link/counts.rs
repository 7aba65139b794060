//! How many items have entered and left a link, for the metrics.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::model::step::NO_WATERMARK;

/// It counts nothing unless the run has metrics. Each count has one writer, and its own cache line.
#[derive(Clone, Default)]
pub(crate) struct LinkCounts(Option<Arc<[CachePadded<AtomicU64>; 3]>>);

const SENT: usize = 0;
const TAKEN: usize = 1;
/// Counted from the lowest time, so that it begins at zero.
const WATERMARK: usize = 2;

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

    /// `advance` gives the highest watermark that has been sent, from the one before.
    #[inline]
    pub(super) fn set_watermark(&self, advance: impl FnOnce(i64) -> i64) {
        if let Some(counts) = &self.0 {
            counts[WATERMARK].store(advance(self.watermark()).abs_diff(NO_WATERMARK), Relaxed);
        }
    }

    pub(crate) fn watermark(&self) -> i64 {
        let above = self.0.as_ref().map_or(0, |counts| counts[WATERMARK].load(Relaxed));
        NO_WATERMARK.wrapping_add_unsigned(above)
    }

    /// The items that have been sent, and those that have been taken.
    pub(crate) fn read(&self) -> [u64; 2] {
        [SENT, TAKEN].map(|which| self.0.as_ref().map_or(0, |counts| counts[which].load(Relaxed)))
    }
}
