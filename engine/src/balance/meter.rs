//! Measuring where in a segment the time goes.
//!
//! Every turn is timed as a whole. Some are also sampled: the clock is read each time a run passes
//! from one bucket of filters to the next. Items with keys hop about too quickly for that, so their
//! time is shared out by the number of visits.

use std::ops::Range;
use std::time::Duration;

use super::buckets::{BUCKETS, Buckets};
use super::place::{Extent, Place};
use crate::sync::Instant;

/// The work that pays for one reading of the clock, which keeps sampling near 1% of the time.
const NANOS_PER_READING: i64 = 2_500;

/// Each segment looks an item's keys up anew. Only items that make this many visits, or cost this
/// much, gain from a split.
const SPLIT_KEYED_VISITS: f64 = 4.0;
const SPLIT_KEYED_NANOS: f64 = 500.0;
/// A table that grows makes cheap items look dear for a moment, but not for this many reports.
const DEAR_REPORTS: u32 = 8;

/// What the stages from `place` to the next sample's place cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub(crate) place: Place,
    pub(crate) nanos: f64,
}

#[derive(Default)]
struct Tally {
    /// One for each bucket, and last the time of the items with keys.
    nanos: [f64; BUCKETS + 1],
    keyed_visits: [f64; BUCKETS],
    keyed_items: f64,
}

const KEYED: usize = BUCKETS;

pub(crate) struct Meter {
    buckets: Buckets,
    tally: Tally,
    /// When the bucket that is being timed was entered, during a sampled turn.
    entered: Option<Instant>,
    bucket: usize,
    bucket_range: Range<u64>,
    credit: i64,
    /// The latest reports in a row in which items with keys cost much.
    dear_reports: u32,
}

impl Meter {
    pub(crate) fn new(extent: &Extent) -> Self {
        Self {
            buckets: Buckets::even(span(extent)),
            tally: Tally::default(),
            entered: None,
            bucket: 0,
            bucket_range: 0..0,
            credit: 0,
            dear_reports: 0,
        }
    }

    /// Samples the turn that begins now, if earlier turns have paid for it.
    pub(crate) fn begin_turn(&mut self, now: Instant) {
        if self.credit >= 0 {
            self.entered = Some(now);
            self.bucket = 0;
            self.bucket_range = self.buckets.range(0);
        }
    }

    pub(crate) fn end_turn(&mut self, now: Instant, lasted: Duration) {
        self.charge(now);
        self.entered = None;
        let earned = i64::try_from(lasted.as_nanos()).unwrap_or(i64::MAX);
        self.credit = self.credit.saturating_add(earned).min(256 * NANOS_PER_READING);
    }

    #[inline]
    pub(crate) fn is_sampling(&self) -> bool {
        self.entered.is_some()
    }

    /// In a sampled turn: the stage with this number is about to be called.
    pub(crate) fn enter(&mut self, number: u64) {
        if !self.bucket_range.contains(&number) {
            let bucket = self.buckets.find(number);
            self.switch_to(bucket, self.buckets.range(bucket));
        }
    }

    pub(crate) fn enter_keyed(&mut self) {
        if self.is_sampling() && self.bucket != KEYED {
            self.switch_to(KEYED, 0..0);
        }
    }

    #[inline]
    pub(crate) fn count_keyed_item(&mut self) {
        if self.is_sampling() {
            self.tally.keyed_items += 1.0;
        }
    }

    /// In a sampled turn: an item with keys visits the stage with this number.
    pub(crate) fn count_keyed_visit(&mut self, number: u64) {
        self.tally.keyed_visits[self.buckets.find(number)] += 1.0;
        // Finding the stage's number may miss the cache, which costs more than the clock.
        self.credit -= 2 * NANOS_PER_READING;
    }

    fn switch_to(&mut self, bucket: usize, range: Range<u64>) {
        self.charge(Instant::now());
        self.credit -= NANOS_PER_READING;
        (self.bucket, self.bucket_range) = (bucket, range);
    }

    fn charge(&mut self, now: Instant) {
        if let Some(entered) = &mut self.entered {
            self.tally.nanos[self.bucket] += (now - *entered).as_nanos() as f64;
            *entered = now;
        }
    }

    /// Whether a turn has been sampled since the last report.
    pub(crate) fn has_samples(&self) -> bool {
        self.tally.nanos.iter().any(|&nanos| nanos > 0.0)
    }

    /// Shares out `busy`, the time of all turns since the last report, as the sampled ones suggest.
    pub(crate) fn report(&mut self, extent: &Extent, busy: Duration, mut send: impl FnMut(Sample)) {
        let Tally { mut nanos, keyed_visits, keyed_items } = std::mem::take(&mut self.tally);
        let scale = busy.as_nanos() as f64 / nanos.iter().sum::<f64>().max(1.0);
        let (visits, keyed) = (keyed_visits.iter().sum::<f64>(), nanos[KEYED]);
        if keyed_items > 0.0 {
            let is_dear = keyed > SPLIT_KEYED_NANOS * keyed_items;
            self.dear_reports = if is_dear { self.dear_reports.saturating_add(1) } else { 0 };
        }
        if visits > SPLIT_KEYED_VISITS * keyed_items || self.dear_reports >= DEAR_REPORTS {
            for (nanos, share) in nanos.iter_mut().zip(keyed_visits) {
                *nanos += keyed * share / visits.max(1.0);
            }
        } else {
            send(Sample { place: extent.start(), nanos: keyed * scale });
        }
        for (&start, &nanos) in self.buckets.starts().iter().zip(&nanos) {
            if nanos > 0.0 {
                send(Sample { place: extent.place(start), nanos: nanos * scale });
            }
        }
        self.buckets = self.buckets.refined(&nanos, span(extent));
    }
}

/// The numbers of a segment's stages, the generator's included.
fn span(extent: &Extent) -> Range<u64> {
    let last =
        if extent.ends_pipe { extent.filters.end } else { extent.filters.end.saturating_sub(1) };
    extent.first_alive.min(last).max(extent.filters.start)..last + 1
}
