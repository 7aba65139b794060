//! Puts timed updates in order, and the periodic reports among them.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU64;

use crate::live::Update;
use crate::live::settings::Settings;

/// A gap of more periods than this, in which nothing changes, gets only its first and its last report.
const MOST_EQUAL_REPORTS: i128 = 10_000;

pub(super) struct Timeline<V> {
    lateness: u64,
    period: Option<NonZeroU64>,
    /// By time, and then in the order of their arrival. Each has its weight.
    pub waiting: BTreeMap<(i64, u64), (Update<V>, f64)>,
    arrivals: u64,
    /// No update that is still to come is earlier than this.
    pub watermark: i64,
    /// Known once the earliest update is.
    pub next_report: Option<i64>,
    has_ended: bool,
}

/// What comes next, with its time.
pub(super) enum Tick<V> {
    Update(i64, Update<V>, f64),
    Report(i64),
}

impl<V> Timeline<V> {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            lateness: settings.lateness,
            period: settings.every_nanos(),
            waiting: BTreeMap::new(),
            arrivals: 0,
            watermark: i64::MIN,
            next_report: None,
            has_ended: false,
        }
    }

    pub(super) fn push(&mut self, time: i64, update: Update<V>, weight: f64) -> io::Result<()> {
        if time < self.watermark {
            let cause = format!(
                "the update at time {time} is further out of order than the lateness allows"
            );
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        self.watermark = self.watermark.max(time.saturating_sub_unsigned(self.lateness));
        self.arrivals += 1;
        self.waiting.insert((time, self.arrivals), (update, weight));
        Ok(())
    }

    /// Lets out all that waits, and then one last periodic report.
    pub(super) fn end(&mut self) {
        self.has_ended = true;
    }

    /// The next thing that nothing still to come can precede.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<Tick<V>> {
        let Some((&(earliest, _), _)) = self.waiting.first_key_value() else {
            return self.next_report.take_if(|_| self.has_ended).map(Tick::Report);
        };
        let known_until = if self.has_ended { earliest } else { earliest.min(self.watermark) };
        if let Some(due) = self.next_report.filter(|&due| due <= known_until) {
            self.next_report = self.report_after(due);
            return Some(Tick::Report(due));
        }
        let ((time, _), (update, weight)) =
            (earliest <= known_until).then(|| self.waiting.pop_first())??;
        self.next_report = self.next_report.or_else(|| self.report_after(time));
        Some(Tick::Update(time, update, weight))
    }

    /// After a report: leaves out those of a long gap. `expiry` is when the window next loses an insert.
    pub(super) fn skip_gap(&mut self, expiry: Option<i64>) {
        let (Some(period), Some(next), Some((&(earliest, _), _))) =
            (self.period, self.next_report, self.waiting.first_key_value())
        else {
            return;
        };
        let known_until = if self.has_ended { earliest } else { earliest.min(self.watermark) };
        let period = i128::from(period.get());
        let last =
            i128::from(known_until.min(expiry.unwrap_or(i64::MAX))).div_euclid(period) * period;
        if (last - i128::from(next)) / period > MOST_EQUAL_REPORTS {
            self.next_report = last.try_into().ok();
        }
    }

    /// The first multiple of the period after `time`.
    fn report_after(&self, time: i64) -> Option<i64> {
        let period = i128::from(self.period?.get());
        ((i128::from(time).div_euclid(period) + 1) * period).try_into().ok()
    }
}
