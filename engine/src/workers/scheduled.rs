//! A segment in a worker's hands, with the record of its recent turns.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use crate::balance::balancer::REPORT_EVERY;
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::balance::sizing::Sizer;
use crate::config::AroundTurn;
use crate::segment::clock::{ClockSettings, TurnClock};
use crate::segment::interface::{BoxedSegment, Turn, Wait};
use crate::stats::StageTimes;
use crate::sync::Instant;

/// A batch that takes longer than this is reported in parts.
const LONGEST_PERIOD: Duration = Duration::from_millis(50);

/// After it has summed its filters' bytes, a segment waits this many times as long to do so again.
const MEASURE_SPACING: u32 = 200;

pub(super) struct Scheduled<'a> {
    pub(super) segment: BoxedSegment<'a>,
    pub(super) role: Role,
    pub(super) origin: Place,
    pub(super) meter: Meter,
    sizer: Sizer,
    pub(super) period: Period,
    is_mid_batch: bool,
    /// What it has waited for since its last turn, and since when.
    wait: Option<(Wait, Instant)>,
    next_measure: Option<Instant>,
    /// For the trace: where each of its shards last ran.
    pub(super) shard_workers: BTreeMap<usize, usize>,
}

/// The turns since a segment last reported.
#[derive(Default)]
pub(super) struct Period {
    pub(super) span: Option<(Instant, Instant)>,
    /// Kept as a time, since comparing two instants is much cheaper than subtracting them.
    report_due: Option<Instant>,
    pub(super) times: StageTimes,
    pub(super) longest_turn: Duration,
    pub(super) batches: u64,
    pub(super) calls: u64,
    pub(super) taken: u64,
    pub(super) sent: u64,
    pub(super) spawned: u64,
    /// For the trace: the run's living filters after the last turn, which may be long before the report.
    pub(super) filters_alive: u64,
}

impl<'a> Scheduled<'a> {
    /// For a segment that has not run yet, in a run with batches of at most `batch_items`.
    pub(super) fn new(segment: BoxedSegment<'a>, batch_items: usize) -> Self {
        let meter = Meter::new(&segment.extent());
        Self::with(segment, meter, Sizer::new(batch_items))
    }

    fn with(mut segment: BoxedSegment<'a>, meter: Meter, sizer: Sizer) -> Self {
        segment.resize_input(sizer.link_size());
        let Extent { role, origin, .. } = segment.extent();
        Self {
            wait: segment.wait().map(|wait| (wait, Instant::now())),
            segment,
            role,
            origin,
            meter,
            sizer,
            period: Period::default(),
            is_mid_batch: false,
            next_measure: None,
            shard_workers: BTreeMap::new(),
        }
    }

    /// Runs one turn that begins at `began`, and gives the time at which it ended and its length.
    #[inline]
    pub(super) fn turn(
        &mut self,
        began: Instant,
        clock: ClockSettings,
        is_metered: bool,
        around: Option<&AroundTurn>,
    ) -> (Turn<'a>, Instant, Duration) {
        if is_metered {
            self.meter.begin_turn(began);
        }
        let clock = TurnClock::new(began, clock);
        let turn = match around {
            None => self.segment.turn(self.sizer.batch(), clock, &mut self.meter),
            Some(around) => self.turn_within(around, clock),
        };
        let ended = Instant::now();
        let lasted = ended - began;
        if is_metered {
            self.meter.end_turn(ended, lasted, turn.completes_batch);
        }
        if self.sizer.add(turn.work, lasted, turn.completes_batch) {
            self.segment.resize_input(self.sizer.link_size());
        }

        let period = &mut self.period;
        period.span = Some((period.span.map_or(began, |(first, _)| first), ended));
        period.report_due.get_or_insert_with(|| began + REPORT_EVERY);
        period.times.busy += lasted;
        match mem::replace(&mut self.wait, self.segment.wait().map(|wait| (wait, ended))) {
            Some((Wait::Starved, since)) => period.times.starved += began.max(since) - since,
            Some((Wait::Blocked, since)) => period.times.blocked += began.max(since) - since,
            None => {}
        }
        period.longest_turn = period.longest_turn.max(lasted);
        period.batches += u64::from(turn.work.taken > 0);
        period.calls += turn.work.calls as u64;
        period.taken += turn.work.taken as u64;
        period.sent += turn.sent as u64;
        period.spawned += turn.counts.born;
        self.is_mid_batch = !turn.completes_batch;
        (turn, ended, lasted)
    }

    /// It is one turn however often the hook calls it.
    #[cold]
    fn turn_within(&mut self, around: &AroundTurn, clock: TurnClock) -> Turn<'a> {
        let (name, mut clock, mut turn) = (self.segment.name(), Some(clock), Turn::default());
        let mut take = || {
            if let Some(clock) = clock.take() {
                turn = self.segment.turn(self.sizer.batch(), clock, &mut self.meter);
            }
        };
        around(&name, &mut take);
        take();
        turn
    }

    /// By how much the bytes of its filters have grown, if it is time to look.
    pub(super) fn measure_growth(&mut self, now: Instant) -> i64 {
        if self.next_measure.is_some_and(|next| now < next) {
            return 0;
        }
        let growth = self.segment.measure_growth();
        self.next_measure = Some(now + (Instant::now() - now) * MEASURE_SPACING);
        growth
    }

    /// Whether the period is long enough to report, and ends between two batches.
    #[inline]
    pub(super) fn is_report_due(&self) -> bool {
        self.period.span.zip(self.period.report_due).is_some_and(|((first, last), due)| {
            last >= due && (!self.is_mid_batch || last - first >= LONGEST_PERIOD)
        })
    }

    /// Whether its last turn has left its output full.
    pub(super) fn is_blocked(&self) -> bool {
        matches!(self.wait, Some((Wait::Blocked, _)))
    }

    pub(super) fn has_paused(&self, now: Instant) -> bool {
        self.period.span.is_some_and(|(_, last)| now > last + REPORT_EVERY)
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
