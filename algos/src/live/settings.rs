//! When reports are due, and how long edges last.

use std::num::NonZeroU64;

/// An amount of the stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Length {
    Count(NonZeroU64),
    Nanos(NonZeroU64),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Settings {
    pub every: Option<Length>,
    pub window: Option<Length>,
    /// In nanoseconds.
    pub lateness: u64,
    /// The vertices that count even without an edge.
    pub declared: u64,
    pub has_weights: bool,
    /// Whether each period of a long gap gets its report.
    pub reports_all_periods: bool,
}

impl Settings {
    pub(super) fn every_count(&self) -> Option<NonZeroU64> {
        if let Some(Length::Count(count)) = self.every { Some(count) } else { None }
    }

    pub(super) fn every_nanos(&self) -> Option<NonZeroU64> {
        if let Some(Length::Nanos(nanos)) = self.every { Some(nanos) } else { None }
    }

    pub(super) fn needs_times(&self) -> bool {
        [self.every, self.window].iter().any(|length| matches!(length, Some(Length::Nanos(_))))
    }

    /// What a saved state must have in common with these. It is part of the stored format.
    pub(super) fn describe(&self) -> String {
        let [every, window] = [self.every, self.window].map(|length| match length {
            None => "none".into(),
            Some(Length::Count(count)) => count.to_string(),
            Some(Length::Nanos(nanos)) => format!("{nanos}ns"),
        });
        format!("every {every}, window {window}, lateness {}ns", self.lateness)
    }
}
