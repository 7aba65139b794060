//! Measuring where in a segment the time goes.
//!
//! Every turn is timed as a whole. Some are also sampled: the clock is read each time a run passes
//! from one bucket of filters to the next. Items with keys hop about too quickly for that, so their
//! time is shared out by the number of visits.

use std::ops::Range;
use std::time::Duration;

use super::buckets::{BUCKETS, Buckets};
use super::place::Extent;
use super::profile::Sample;
use crate::sync::Instant;

/// The work that pays for one reading of the clock, which keeps sampling near 1% of the time.
const NANOS_PER_READING: i64 = 2_500;
/// Buckets that cost less than this are reported together, so that a worker with many segments
/// sends no more samples than a worker with one.
const LEAST_SAMPLE_NANOS: f64 = 8_000.0;

/// Each segment looks an item's keys up anew. Only items that make this many visits, or whose
/// visits cost this much, gain from a split.
const SPLIT_KEYED_VISITS: f64 = 4.0;
const SPLIT_KEYED_NANOS: f64 = 500.0;
/// A table that grows makes cheap visits look dear for a moment, but not for this many reports.
const DEAR_REPORTS: u32 = 4;

/// After the buckets of filters come two accounts of another kind.
const GENERATOR: usize = BUCKETS;
const KEYED: usize = BUCKETS + 1;

/// What the sampled turns since the last report have shown.
#[derive(Default)]
struct Sampled {
    nanos: [f64; KEYED + 1],
    keyed_visits: [f64; GENERATOR + 1],
    keyed_items: f64,
}

pub(crate) struct Meter {
    buckets: Buckets,
    sampled: Sampled,
    /// When the account that is being timed was entered, during a sampled turn.
    entered: Option<Instant>,
    account: usize,
    /// The filters whose time goes to that account.
    filters: Range<u64>,
    credit: i64,
    /// In all turns since the last report, sampled or not.
    keyed_visits: u64,
    /// The latest reports in a row in which the visits of items with keys cost much.
    dear_reports: u32,
}

impl Meter {
    pub(crate) fn new(extent: &Extent) -> Self {
        Self {
            buckets: Buckets::even(span(extent)),
            sampled: Sampled::default(),
            entered: None,
            account: 0,
            filters: 0..0,
            credit: 0,
            keyed_visits: 0,
            dear_reports: 0,
        }
    }

    /// The meter for what a split or a join has made of this one's segment.
    pub(crate) fn successor(&self, extent: &Extent) -> Self {
        Self { dear_reports: self.dear_reports, ..Self::new(extent) }
    }

    /// Samples the turn that begins now, if earlier turns have paid for it.
    pub(crate) fn begin_turn(&mut self, now: Instant) {
        if self.credit >= 0 {
            self.entered = Some(now);
            (self.account, self.filters) = (0, self.buckets.range(0));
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

    /// In a sampled turn: the filter with this number is about to be called.
    pub(crate) fn enter_filter(&mut self, number: u64) {
        if !self.filters.contains(&number) {
            let bucket = self.buckets.find(number);
            self.switch_to(bucket, self.buckets.range(bucket));
        }
    }

    /// In a sampled turn: the generator is about to be called.
    pub(crate) fn enter_generator(&mut self) {
        if self.account != GENERATOR {
            self.switch_to(GENERATOR, 0..0);
        }
    }

    pub(crate) fn enter_keyed(&mut self) {
        if self.is_sampling() && self.account != KEYED {
            self.switch_to(KEYED, 0..0);
        }
    }

    #[inline]
    pub(crate) fn count_keyed_item(&mut self) {
        if self.is_sampling() {
            self.sampled.keyed_items += 1.0;
        }
    }

    /// An item with keys visits the filter whose number `filter` gives, or else the generator.
    #[inline]
    pub(crate) fn count_keyed_visit(&mut self, filter: impl FnOnce() -> Option<u64>) {
        self.keyed_visits += 1;
        if self.is_sampling() {
            let account = filter().map_or(GENERATOR, |number| self.buckets.find(number));
            self.sampled.keyed_visits[account] += 1.0;
            // Finding the filter's number may miss the cache, which costs more than the clock.
            self.credit -= 2 * NANOS_PER_READING;
        }
    }

    fn switch_to(&mut self, account: usize, filters: Range<u64>) {
        self.charge(Instant::now());
        self.credit -= NANOS_PER_READING;
        (self.account, self.filters) = (account, filters);
    }

    fn charge(&mut self, now: Instant) {
        if let Some(entered) = &mut self.entered {
            self.sampled.nanos[self.account] += (now - *entered).as_nanos() as f64;
            *entered = now;
        }
    }

    /// Whether a turn has been sampled since the last report.
    pub(crate) fn has_samples(&self) -> bool {
        self.sampled.nanos.iter().any(|&nanos| nanos > 0.0)
    }

    /// Whether items with keys have come by since the last report.
    pub(crate) fn saw_keys(&self) -> bool {
        self.keyed_visits > 0
    }

    /// Shares out `busy`, the time of all turns since the last report, as the sampled ones suggest.
    pub(crate) fn report(&mut self, extent: &Extent, busy: Duration, mut send: impl FnMut(Sample)) {
        let busy = busy.as_nanos() as f64;
        let Sampled { mut nanos, keyed_visits, keyed_items } = std::mem::take(&mut self.sampled);
        let scale = busy / nanos.iter().sum::<f64>().max(1.0);
        nanos.iter_mut().for_each(|nanos| *nanos *= scale);

        let (visits, keyed) = (keyed_visits.iter().sum::<f64>(), nanos[KEYED]);
        if self.saw_keys() {
            let is_dear = keyed > SPLIT_KEYED_NANOS * std::mem::take(&mut self.keyed_visits) as f64;
            self.dear_reports = if is_dear { self.dear_reports.saturating_add(1) } else { 0 };
        }
        let is_worth_splitting =
            visits > SPLIT_KEYED_VISITS * keyed_items || self.dear_reports >= DEAR_REPORTS;
        if is_worth_splitting && visits > 0.0 {
            nanos.iter_mut().zip(keyed_visits).for_each(|(sum, own)| *sum += keyed * own / visits);
        } else {
            nanos[0] += keyed;
        }

        let mut sample = Sample { place: extent.start(), nanos: 0.0 };
        let accounts = self.buckets.starts().iter().zip(&nanos);
        for (&start, &cost) in accounts.filter(|(_, cost)| **cost > 0.0) {
            if sample.nanos + cost > LEAST_SAMPLE_NANOS {
                if sample.has_cost() {
                    send(sample);
                }
                sample = Sample { place: extent.origin.at(start), nanos: 0.0 };
            }
            sample.nanos += cost;
        }
        let generator = Sample { place: extent.end(), nanos: nanos[GENERATOR] };
        [sample, generator].into_iter().filter(Sample::has_cost).for_each(send);
        self.buckets = self.buckets.refined(&nanos, span(extent));
    }
}

/// The numbers of a segment's filters, from the first that is alive.
fn span(extent: &Extent) -> Range<u64> {
    let Range { start, end } = extent.filters;
    extent.first_alive.min(end.saturating_sub(1)).max(start)..end
}
