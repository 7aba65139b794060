//! A segment in a worker's hands, with the record of its recent turns.

use std::time::Duration;

use crate::balance::balancer::REPORT_EVERY;
use crate::balance::meter::Meter;
use crate::balance::stride::Stride;
use crate::segment::{BoxedSegment, Turn};
use crate::sync::Instant;

/// A batch that takes longer than this is reported in parts.
const LONGEST_SHIFT: Duration = Duration::from_millis(50);

pub(super) struct Held<'a> {
    pub(super) segment: BoxedSegment<'a>,
    pub(super) meter: Meter,
    pub(super) stride: Stride,
    pub(super) shift: Shift,
    /// The time spent on the batch that is under way.
    on_batch: Duration,
}

/// The turns since a segment last reported.
#[derive(Default)]
pub(super) struct Shift {
    pub(super) span: Option<(Instant, Instant)>,
    pub(super) busy: Duration,
    pub(super) slowest_batch: Duration,
    pub(super) spawned: u64,
}

impl<'a> Held<'a> {
    pub(super) fn new(segment: BoxedSegment<'a>, stride: Stride) -> Self {
        let meter = Meter::new(&segment.extent());
        Self { segment, meter, stride, shift: Shift::default(), on_batch: Duration::ZERO }
    }

    /// Runs one turn that begins at `began`, and gives the time at which it ended.
    pub(super) fn turn(&mut self, began: Instant, is_metered: bool) -> (Turn, Instant) {
        if is_metered {
            self.meter.begin_turn(began);
        }
        let turn = self.segment.turn(self.stride.visits(), &mut self.meter);
        let ended = Instant::now();
        let lasted = ended - began;
        self.meter.end_turn(ended, lasted);
        self.stride.adapt(turn.visits, lasted);

        let shift = &mut self.shift;
        shift.span = Some((shift.span.map_or(began, |(first, _)| first), ended));
        shift.busy += lasted;
        shift.spawned += turn.census.born;
        self.on_batch += lasted;
        shift.slowest_batch = shift.slowest_batch.max(self.on_batch);
        if turn.is_whole || self.on_batch > 20 * LONGEST_SHIFT {
            self.on_batch = Duration::ZERO;
        }
        (turn, ended)
    }

    /// Whether the shift is long enough to report, and ends between two batches.
    pub(super) fn is_shift_over(&self) -> bool {
        let length = self.shift.span.map_or(Duration::ZERO, |(first, last)| last - first);
        length >= if self.on_batch.is_zero() { REPORT_EVERY } else { LONGEST_SHIFT }
    }

    /// After a split or a join, the buckets no longer fit.
    pub(super) fn reset_meter(&mut self) {
        self.meter = Meter::new(&self.segment.extent());
    }
}
