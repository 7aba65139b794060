//! What one kind of job has cost lately.

/// The weight that the past keeps at each measurement.
const MEMORY: f64 = 0.75;
/// Jobs start with one unit, and grow by at most this factor at a time.
const GROWTH: usize = 8;

/// An amount for each unit of work, such as nanoseconds for each item.
#[derive(Default)]
pub(crate) struct Cost {
    amount: f64,
    units: f64,
    /// The most units that one measurement has covered.
    proven: usize,
}

impl Cost {
    pub(crate) fn add(&mut self, amount: u64, units: usize) {
        self.amount = MEMORY * self.amount + amount as f64;
        self.units = MEMORY * self.units + units as f64;
        self.proven = self.proven.max(units);
    }

    pub(crate) fn each(&self) -> Option<f64> {
        (self.proven > 0).then(|| self.amount / self.units.max(1e-3))
    }

    /// What a job of so many units will cost, once anything is known.
    pub(crate) fn of(&self, units: usize) -> Option<u64> {
        self.each().map(|each| (each * units.max(1) as f64) as u64)
    }

    /// How many units a job that should cost `amount` may have.
    pub(crate) fn fitting(&self, amount: u64) -> usize {
        let fitting = self.each().map_or(0, |each| (amount as f64 / each.max(1e-3)) as usize);
        fitting.min(self.proven.saturating_mul(GROWTH)).max(1)
    }
}
