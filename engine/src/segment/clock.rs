//! Ending a turn on time.
//!
//! Results leave a segment at the end of a turn, so a turn must be short even if items suddenly
//! become dear. Reading the clock costs as much as ten cheap visits, so it is read after 1, 4, 16
//! and 64 visits, and then after every 64. A count alone would not do: one that suits cheap items
//! lets a thousand dear ones hold up a result that is ready.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::step::{Fault, Outcome, Step};
use crate::sync::Instant;

pub(crate) const TURN: Duration = Duration::from_micros(200);

/// The most visits between two readings.
const LONGEST_INTERVAL: usize = 64;

#[derive(Clone)]
pub(crate) struct TurnClock {
    began: Instant,
    /// As of the last reading.
    elapsed: Duration,
    interval: usize,
    until_reading: usize,
    /// Forced migration ends turns early, so that its moves fall in the middle of a batch.
    readings_left: usize,
}

impl TurnClock {
    pub(crate) fn new(began: Instant, most_readings: usize) -> Self {
        let elapsed = Duration::ZERO;
        Self { began, elapsed, interval: 1, until_reading: 1, readings_left: most_readings }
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

    /// Visits at least one item, and goes on until the turn has lasted `limit`, or `visit` gives an
    /// answer to stop with.
    #[inline]
    pub(crate) fn for_each_item<T>(
        &mut self,
        items: &mut VecDeque<T>,
        limit: Duration,
        mut visit: impl FnMut(T) -> Result<Option<Step>, Fault>,
    ) -> Outcome {
        // Kept in a register, which the calls on a stage would not allow for a field.
        let mut allowed = self.until_reading.max(1);
        while let Some(item) = items.pop_front() {
            allowed -= 1;
            if let Some(step) = visit(item)? {
                self.until_reading = allowed;
                return Ok(step);
            }
            if allowed == 0 && !items.is_empty() {
                self.until_reading = 0;
                allowed = self.allowance_until(limit);
                if allowed == 0 {
                    break;
                }
            }
        }
        self.until_reading = allowed;
        Ok(Step::Next)
    }

    #[inline]
    pub(crate) fn count(&mut self, visits: usize) {
        self.until_reading = self.until_reading.saturating_sub(visits);
    }

    #[inline]
    fn allowance_until(&mut self, limit: Duration) -> usize {
        if self.until_reading == 0 {
            self.read();
        }
        if self.elapsed < limit { self.until_reading } else { 0 }
    }

    fn read(&mut self) {
        self.readings_left = self.readings_left.saturating_sub(1);
        self.elapsed = if self.readings_left == 0 { Duration::MAX } else { self.began.elapsed() };
        self.interval = LONGEST_INTERVAL.min(4 * self.interval);
        self.until_reading = self.interval;
    }
}
