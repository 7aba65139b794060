//! Ending a turn on time.
//!
//! Results leave a segment at the end of a turn, so a turn must be short even if items suddenly
//! become costly. A count of visits would not do: one that suits cheap items lets a thousand costly ones
//! hold up a result that is ready. But reading the clock costs as much as ten cheap visits. So it is
//! read after 1, 4 and 16 visits, and so on up to a longest interval.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::step::{Fault, Outcome, Step};
use crate::sync::Instant;

pub(crate) const TURN: Duration = Duration::from_micros(200);

/// How closely the turns of a run watch the clock.
#[derive(Clone, Copy)]
pub(crate) struct ClockSettings {
    /// The most visits between two readings.
    longest_interval: usize,
    /// The reading at which a turn ends, however little time has passed.
    most_readings: usize,
}

impl ClockSettings {
    /// A run that has a sender cares more for latency, and one over an iterator for throughput.
    /// Forced migration gets short turns, so that its moves fall in the middle of a batch.
    pub(crate) fn new(has_sender: bool, is_forced: bool) -> Self {
        Self {
            longest_interval: if has_sender { 64 } else { 256 },
            most_readings: if is_forced { 3 } else { usize::MAX },
        }
    }
}

#[derive(Clone)]
pub(crate) struct TurnClock {
    began: Instant,
    /// As of the last reading.
    elapsed: Duration,
    settings: ClockSettings,
    readings: usize,
    interval: usize,
    until_reading: usize,
}

impl TurnClock {
    pub(crate) fn new(began: Instant, settings: ClockSettings) -> Self {
        Self {
            began,
            elapsed: Duration::ZERO,
            settings,
            readings: 0,
            interval: 1,
            until_reading: 1,
        }
    }

    /// How many more visits the turn may make before it asks again: none once its time is up.
    #[inline]
    pub(crate) fn allowance(&mut self) -> usize {
        self.allowance_until(TURN)
    }

    #[inline]
    pub(crate) fn has_time(&mut self) -> bool {
        self.allowance() > 0
    }

    #[inline]
    pub(crate) fn count(&mut self, visits: usize) {
        self.until_reading = self.until_reading.saturating_sub(visits);
    }

    /// Visits at least one item, and goes on until the turn has lasted `limit`, or `visit` gives an
    /// answer to stop with. So many items count as one visit.
    #[inline]
    pub(crate) fn for_each_item<T, const ITEMS_PER_VISIT: usize>(
        &mut self,
        items: &mut VecDeque<T>,
        limit: Duration,
        mut visit: impl FnMut(T) -> Result<Option<Step>, Fault>,
    ) -> Outcome {
        let mut allowed = self.until_reading.max(1);
        while allowed > 0 {
            let before = items.len();
            let (rest, mut stop) = (before.saturating_sub(allowed * ITEMS_PER_VISIT), None);
            while items.len() > rest
                && stop.is_none()
                && let Some(item) = items.pop_front()
            {
                stop = visit(item)?;
            }
            self.count((before - items.len()).div_ceil(ITEMS_PER_VISIT));
            if stop.is_some() || items.is_empty() {
                return Ok(stop.unwrap_or(Step::Next));
            }
            allowed = self.allowance_until(limit);
        }
        Ok(Step::Next)
    }

    #[inline]
    fn allowance_until(&mut self, limit: Duration) -> usize {
        if self.until_reading == 0 {
            self.read();
        }
        if self.elapsed < limit { self.until_reading } else { 0 }
    }

    fn read(&mut self) {
        self.readings += 1;
        let is_last = self.readings >= self.settings.most_readings;
        self.elapsed = if is_last { Duration::MAX } else { self.began.elapsed() };
        self.interval = self.settings.longest_interval.min(4 * self.interval);
        self.until_reading = self.interval;
    }
}
