//! A segment in a worker's hands, with the record of its recent turns.

use std::time::Duration;

use crate::balance::balancer::REPORT_EVERY;
use crate::balance::meter::Meter;
use crate::balance::place::Role;
use crate::balance::sizing::Sizer;
use crate::segment::clock::TurnClock;
use crate::segment::interface::{BoxedSegment, Turn};
use crate::sync::Instant;

/// A batch that takes longer than this is reported in parts.
const LONGEST_PERIOD: Duration = Duration::from_millis(50);

pub(super) struct Scheduled<'a> {
    pub(super) segment: BoxedSegment<'a>,
    pub(super) role: Role,
    pub(super) meter: Meter,
    sizer: Sizer,
    pub(super) period: Period,
    /// The time spent on the batch that is under way.
    on_batch: Duration,
}

/// The turns since a segment last reported.
#[derive(Default)]
pub(super) struct Period {
    pub(super) span: Option<(Instant, Instant)>,
    pub(super) busy: Duration,
    pub(super) batches: u64,
    pub(super) slowest_batch: Duration,
    pub(super) spawned: u64,
}

impl<'a> Scheduled<'a> {
    /// For a segment that has not run yet, in a run with batches of at most `batch_items`.
    pub(super) fn new(segment: BoxedSegment<'a>, batch_items: usize) -> Self {
        let meter = Meter::new(&segment.extent());
        Self::with(segment, meter, Sizer::new(batch_items))
    }

    fn with(mut segment: BoxedSegment<'a>, meter: Meter, sizer: Sizer) -> Self {
        segment.resize_input(sizer.link_size());
        let role = segment.extent().role;
        Self { segment, role, meter, sizer, period: Period::default(), on_batch: Duration::ZERO }
    }

    /// Runs one turn that begins at `began`, and gives the time at which it ended.
    #[inline]
    pub(super) fn turn(
        &mut self,
        began: Instant,
        most_readings: usize,
        is_metered: bool,
    ) -> (Turn<'a>, Instant) {
        if is_metered {
            self.meter.begin_turn(began);
        }
        let clock = TurnClock::new(began, most_readings);
        let turn = self.segment.turn(self.sizer.batch(), clock, &mut self.meter);
        let ended = Instant::now();
        let lasted = ended - began;
        self.meter.end_turn(ended, lasted);
        if self.sizer.add(turn.work, lasted, turn.completes_batch) {
            self.segment.resize_input(self.sizer.link_size());
        }

        let period = &mut self.period;
        period.span = Some((period.span.map_or(began, |(first, _)| first), ended));
        period.busy += lasted;
        period.batches += u64::from(turn.work.taken > 0);
        period.spawned += turn.counts.born;
        self.on_batch += lasted;
        period.slowest_batch = period.slowest_batch.max(self.on_batch);
        if turn.completes_batch || self.on_batch > 20 * LONGEST_PERIOD {
            self.on_batch = Duration::ZERO;
        }
        (turn, ended)
    }

    /// Whether the period is long enough to report, and ends between two batches.
    pub(super) fn is_report_due(&self) -> bool {
        let length = self.period.span.map_or(Duration::ZERO, |(first, last)| last - first);
        length >= if self.on_batch.is_zero() { REPORT_EVERY } else { LONGEST_PERIOD }
    }

    /// Gives the part from filter `number` on, unless splits are over.
    pub(super) fn split(&mut self, number: u64) -> Option<Self> {
        let later = self.segment.split(number)?;
        let meter = self.meter.successor(&later.extent());
        self.refit();
        Some(Self::with(later, meter, self.sizer))
    }

    /// After a split or a join, the meter's buckets no longer fit, and the input may be another.
    pub(super) fn refit(&mut self) {
        self.meter = self.meter.successor(&self.segment.extent());
        self.segment.resize_input(self.sizer.link_size());
    }
}
