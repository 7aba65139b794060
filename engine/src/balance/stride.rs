//! How much a segment does in one turn.
//!
//! Quick items go a whole batch at a time. Slow ones go a few at a time, so that the next worker
//! gets something to do and results leave when they are known.

use std::time::Duration;

const TARGET: Duration = Duration::from_micros(200);

#[derive(Clone, Copy)]
pub(crate) struct Stride {
    visits: usize,
    most: usize,
}

impl Stride {
    pub(crate) fn new(most: usize) -> Self {
        Self { visits: 1, most }
    }

    pub(crate) fn visits(self) -> usize {
        self.visits
    }

    /// Takes in that a turn made `visits` and `lasted` so long.
    pub(crate) fn adapt(&mut self, visits: usize, lasted: Duration) {
        if lasted > 2 * TARGET && visits > 0 {
            self.visits = (visits as f64 * TARGET.div_duration_f64(lasted)) as usize;
        } else if lasted < TARGET && visits >= self.visits {
            self.visits = self.visits.saturating_mul(2);
        }
        self.visits = self.visits.clamp(1, self.most);
    }
}
