//! Measuring where in a segment the time goes.
//!
//! Every turn is timed as a whole. Some batches are also sampled: the clock is read each time a run
//! passes from one bucket of filters to the next. Items that travel singly, as those with keys do, hop
//! about too quickly for that, so their time is shared out by the number of visits.
//!
//! An interrupt or a page fault lands in one bucket, and can outweigh the whole batch. So a few
//! batches are sampled before the shares change, and each bucket's slowest is left out.

use std::mem;
use std::ops::Range;
use std::time::Duration;

use super::buckets::{BUCKETS, Buckets};
use super::place::Extent;
use super::profile::Sample;
use crate::sync::Instant;

/// The work that pays for one reading of the clock, which keeps sampling near 1% of the time.
const NANOS_PER_READING: i64 = 2_500;
const BATCHES_PER_ESTIMATE: u32 = 4;
/// Once this much time has been sampled, an interrupt no longer matters.
const AMPLE_NANOS: f64 = 4e6;
/// Buckets that cost less than this are reported together, so that a worker with many segments
/// sends no more samples than a worker with one.
const LEAST_SAMPLE_NANOS: f64 = 8_000.0;

/// Each segment looks an item's keys up anew. Only items that make this many visits, or whose
/// visits cost this much, gain from a split.
const SPLIT_VISITS: u64 = 4;
const SPLIT_NANOS: f64 = 500.0;
/// The cost of those visits is judged after each so much work.
const VISIT_WINDOW: Duration = Duration::from_micros(400);
/// A table that grows makes cheap visits look costly for a window, but not for this many.
const COSTLY_WINDOWS: u32 = 3;

/// After the buckets of filters come two accounts of another kind.
const GENERATOR: usize = BUCKETS;
const SINGLE: usize = BUCKETS + 1;
type Accounts = [f64; SINGLE + 1];

/// What the batches that were sampled since the last estimate have shown.
#[derive(Default)]
struct Sampled {
    batches: u32,
    /// The nanoseconds of the batch that is under way, of the earlier ones, and of their slowest.
    current: Accounts,
    total: Accounts,
    slowest: Accounts,
    single_visits: Accounts,
}

/// Whether single items are costly, by many visits or slow ones. It is judged on all turns, because
/// sampling such items costs so much that an estimate takes long to follow a change.
#[derive(Clone, Copy, Default)]
struct VisitCost {
    items: u64,
    visits: u64,
    busy: Duration,
    /// Rises with each costly window and falls with each cheap one, up to twice [`COSTLY_WINDOWS`].
    score: u32,
}

pub(crate) struct Meter {
    /// The estimate: what part of the time goes to each of these buckets, and to the generator.
    /// Before the first, every filter is taken to cost the same.
    estimate: Option<(Buckets, Accounts)>,
    buckets: Buckets,
    sampled: Sampled,
    is_batch_sampled: bool,
    /// When the account that is being timed was entered, during a sampled turn.
    entered: Option<Instant>,
    account: usize,
    /// The filters whose time goes to that account.
    filters: Range<u64>,
    credit: i64,
    visit_cost: VisitCost,
    saw_keys: bool,
}

impl Meter {
    pub(crate) fn new(extent: &Extent) -> Self {
        Self {
            estimate: None,
            buckets: Buckets::even(span(extent)),
            sampled: Sampled::default(),
            is_batch_sampled: true,
            entered: None,
            account: 0,
            filters: 0..0,
            credit: 0,
            visit_cost: VisitCost::default(),
            saw_keys: false,
        }
    }

    /// The meter for what a split or a join has made of this one's segment.
    pub(crate) fn successor(&self, extent: &Extent) -> Self {
        Self { visit_cost: self.visit_cost, ..Self::new(extent) }
    }

    pub(crate) fn begin_turn(&mut self, now: Instant) {
        if self.is_batch_sampled {
            self.entered = Some(now);
            (self.account, self.filters) = (0, self.buckets.range(0));
        }
    }

    pub(crate) fn end_turn(&mut self, now: Instant, lasted: Duration, completes_batch: bool) {
        self.charge(now);
        self.entered = None;
        self.visit_cost.busy += lasted;
        let earned = i64::try_from(lasted.as_nanos()).unwrap_or(i64::MAX);
        self.credit = self.credit.saturating_add(earned).min(256 * NANOS_PER_READING);
        // A batch may go on for very long, as when a filter floods the pipe.
        if completes_batch || self.credit.abs() >= 256 * NANOS_PER_READING {
            if self.is_batch_sampled {
                self.sampled.end_batch(completes_batch);
            }
            self.is_batch_sampled = self.credit >= 0;
        }
    }

    #[inline]
    pub(crate) fn is_sampling(&self) -> bool {
        self.entered.is_some()
    }

    /// In a sampled turn: the filter with this number is about to be called.
    #[inline]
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

    pub(crate) fn enter_single(&mut self) {
        if self.is_sampling() && self.account != SINGLE {
            self.switch_to(SINGLE, 0..0);
        }
    }

    #[inline]
    pub(crate) fn count_single_item(&mut self) {
        self.saw_keys = true;
        self.visit_cost.items += 1;
    }

    /// A single item visits the filter whose number `filter` gives, or else the generator.
    #[inline]
    pub(crate) fn count_single_visit(&mut self, filter: impl FnOnce() -> Option<u64>) {
        self.visit_cost.visits += 1;
        if self.is_sampling() {
            let account = filter().map_or(GENERATOR, |number| self.buckets.find(number));
            self.sampled.single_visits[account] += 1.0;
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
            self.sampled.current[self.account] += (now - *entered).as_nanos() as f64;
            *entered = now;
        }
    }

    /// Whether items with keys have come by since the last report.
    pub(crate) fn saw_keys(&self) -> bool {
        self.saw_keys
    }

    /// Shares out `busy`, the time of all turns since the last report, as the estimate suggests.
    pub(crate) fn report(&mut self, extent: &Extent, busy: Duration, mut send: impl FnMut(Sample)) {
        let was_costly = self.visit_cost.is_costly();
        self.visit_cost.judge();
        if self.visit_cost.is_costly() && !was_costly {
            self.estimate = None;
        }
        self.renew_estimate(extent);
        let (buckets, shares) = match &self.estimate {
            Some(estimate) => *estimate,
            None => self.first_estimate(extent),
        };
        self.saw_keys = false;
        let busy = busy.as_nanos() as f64;
        let mut sample = Sample { place: extent.start(), nanos: 0.0 };
        for (&start, share) in buckets.starts().iter().zip(shares).filter(|(_, share)| *share > 0.0)
        {
            if sample.nanos + share * busy > LEAST_SAMPLE_NANOS {
                if sample.has_cost() {
                    send(sample);
                }
                sample = Sample { place: extent.origin.at(start), nanos: 0.0 };
            }
            sample.nanos += share * busy;
        }
        let generator = Sample { place: extent.end(), nanos: shares[GENERATOR] * busy };
        [sample, generator].into_iter().filter(Sample::has_cost).for_each(send);
    }

    fn first_estimate(&self, extent: &Extent) -> (Buckets, Accounts) {
        let is_divisible = !self.saw_keys || self.visit_cost.is_costly();
        let buckets =
            Buckets::even(if is_divisible { span(extent) } else { extent.filters.start..0 });
        let mut shares = Accounts::default();
        shares[..buckets.starts().len()].fill(1.0 / buckets.starts().len() as f64);
        (buckets, shares)
    }

    fn renew_estimate(&mut self, extent: &Extent) {
        let Sampled { batches, total, slowest, single_visits, .. } = self.sampled;
        let mut nanos = total;
        if total.iter().sum::<f64>() < AMPLE_NANOS {
            if batches < BATCHES_PER_ESTIMATE {
                return;
            }
            nanos.iter_mut().zip(slowest).for_each(|(nanos, slowest)| *nanos -= slowest);
        }
        let (visits, single) = (single_visits.iter().sum::<f64>(), mem::take(&mut nanos[SINGLE]));
        if visits > 0.0 && self.visit_cost.is_costly() {
            nanos
                .iter_mut()
                .zip(single_visits)
                .for_each(|(sum, own)| *sum += single * own / visits);
        } else {
            nanos[0] += single;
        }
        let sum = nanos.iter().sum::<f64>();
        if sum > 0.0 {
            self.estimate = Some((self.buckets, nanos.map(|nanos| nanos / sum)));
        }
        self.buckets = self.buckets.refined(&nanos, span(extent));
        self.sampled = Sampled::default();
    }
}

impl Sampled {
    fn end_batch(&mut self, is_whole: bool) {
        self.batches += u32::from(is_whole);
        for (account, nanos) in mem::take(&mut self.current).into_iter().enumerate() {
            self.total[account] += nanos;
            // The parts of one batch cover different filters, so none of them stands out.
            if is_whole {
                self.slowest[account] = self.slowest[account].max(nanos);
            }
        }
    }
}

impl VisitCost {
    fn judge(&mut self) {
        if self.busy >= VISIT_WINDOW {
            let is_costly = self.busy.as_nanos() as f64 > SPLIT_NANOS * self.visits as f64
                || self.visits > SPLIT_VISITS * self.items;
            let score = match self.visits {
                0 => self.score,
                _ if is_costly => self.score + 1,
                _ => self.score.saturating_sub(1),
            };
            *self = Self { score: score.min(2 * COSTLY_WINDOWS), ..Self::default() };
        }
    }

    fn is_costly(&self) -> bool {
        self.score >= COSTLY_WINDOWS
    }
}

/// The numbers of a segment's filters, from the first that is alive.
fn span(extent: &Extent) -> Range<u64> {
    let Range { start, end } = extent.filters;
    extent.first_alive.min(end.saturating_sub(1)).max(start)..end
}
