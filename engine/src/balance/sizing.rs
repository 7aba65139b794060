//! Sizing a segment's batches and its input link by what its items cost.
//!
//! A fixed size suits only one cost. Cheap items need large batches, to pay for crossing a link.
//! Costly ones need small batches and a short link, or one segment would sit on seconds of work
//! while the workers after it have none. So both are sized in time.

use std::time::Duration;

use crate::link::ring::LinkSize;

/// The time that a batch should take.
const BATCH_NANOS: f64 = 160_000.0;
/// The least that one batch should take in one filter. Going from a filter to the next costs as much
/// as several cheap visits, so a segment of many filters needs a longer batch than `BATCH_NANOS`.
const CALL_NANOS: f64 = 400.0;
/// The work that a link should hold.
const LINK_NANOS: f64 = 2_000_000.0;
/// Even for the most costly items, so that the two ends of a link can work at once.
const FEWEST_SLOTS: usize = 2;
/// How much work is measured for each new size, once the start is over.
const WINDOW: Duration = Duration::from_micros(400);
/// Batches start with one item, and grow by at most this factor at a time.
const GROWTH: usize = 8;

/// What a segment has done.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    /// The items and events that it took from its input.
    pub(crate) taken: usize,
    /// How often it handed a filter a run of items.
    pub(crate) calls: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Sizer {
    batch: usize,
    slots: usize,
    most: usize,
    /// The most items that one window has covered.
    proven: usize,
    busy: Duration,
    work: Work,
    batches: usize,
}

impl Sizer {
    /// For batches of at most `most` items, whose cost is not known yet.
    pub(crate) fn new(most: usize) -> Self {
        let (busy, work) = (Duration::ZERO, Work::default());
        Self { batch: 1, slots: FEWEST_SLOTS, most, proven: 0, busy, work, batches: 0 }
    }

    /// How many items the segment should take at a time.
    pub(crate) fn batch(&self) -> usize {
        self.batch
    }

    /// The producer may send twice the batch, so that batches of about that size are not cut up.
    pub(crate) fn link_size(&self) -> LinkSize {
        LinkSize { items: 2 * self.batch - 1, slots: self.slots }
    }

    /// Counts a turn, which may have completed a batch. True if the sizes have changed.
    #[inline]
    pub(crate) fn add(&mut self, work: Work, lasted: Duration, completes_batch: bool) -> bool {
        self.busy += lasted;
        self.work.taken += work.taken;
        self.work.calls += work.calls;
        if !completes_batch || self.work.taken == 0 {
            return false;
        }
        self.batches += 1;
        let is_starting = self.proven < self.most && self.work.taken >= self.batch;
        (self.busy >= WINDOW || (is_starting && self.work.taken > self.proven)) && self.resize()
    }

    fn resize(&mut self) -> bool {
        let item_nanos = (self.busy.as_nanos() as f64 / self.work.taken as f64).max(0.1);
        let calls_per_batch = self.work.calls as f64 / self.batches as f64;
        let batch_nanos = BATCH_NANOS.max(CALL_NANOS * calls_per_batch);
        self.proven = self.proven.max(self.work.taken);
        let before = (self.batch, self.slots);
        let wanted = (batch_nanos / item_nanos) as usize;
        self.batch = wanted.min(self.proven.saturating_mul(GROWTH)).clamp(1, self.most);
        // Long batches mean many filters, and so many links. What they hold together at the end of
        // the input is left to the last workers alone, so each of them holds less.
        let link_nanos = LINK_NANOS * BATCH_NANOS / batch_nanos;
        self.slots = FEWEST_SLOTS.max((link_nanos / (item_nanos * self.batch as f64)) as usize);
        (self.busy, self.work, self.batches) = (Duration::ZERO, Work::default(), 0);
        (self.batch, self.slots) != before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settle(sizer: &mut Sizer, item_nanos: u64, calls: usize) -> (usize, usize) {
        for _ in 0..5000 {
            let taken = sizer.batch();
            let lasted = Duration::from_nanos(100 + taken as u64 * item_nanos);
            sizer.add(Work { taken, calls }, lasted, true);
        }
        (sizer.batch(), sizer.link_size().slots.min(16))
    }

    #[test]
    fn sizes_follow_the_cost_up_and_down() {
        let mut sizer = Sizer::new(1024);
        assert_eq!(settle(&mut sizer, 2, 1), (1024, 16));
        assert_eq!(settle(&mut sizer, 5_000, 1), (31, 12));
        assert_eq!(settle(&mut sizer, 3_000_000, 1), (1, 2));
        assert_eq!(settle(&mut sizer, 2, 1), (1024, 16));
    }

    #[test]
    fn many_cheap_filters_keep_their_runs_long() {
        let filters = 100_000;
        assert_eq!(settle(&mut Sizer::new(1024), 2 * filters as u64, filters).0, 199);
    }
}
