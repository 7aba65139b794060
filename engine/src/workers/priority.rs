//! Which of a worker's segments runs next.
//!
//! The furthest downstream goes first: that empties links, and finds a batch while it is in the
//! cache. There are two exceptions.
//!
//! - A hub waits for the others, so that it has more to deal out at a time.
//! - A lane waits longer, since other lanes can do its work.
//!
//! A hub that has only state to save comes last, but has a turn now and then under any load.

use std::time::Duration;

use super::scheduled::Scheduled;
use crate::balance::place::Role;
use crate::segment::clock::TURN;

/// The longest that a hub and a lane wait for the other segments.
const HUB_DELAY: Duration = Duration::from_micros(80);
const LANE_DELAY: Duration = TURN.saturating_mul(3);
/// How often one that has state to save goes first.
const SAVING_PERIOD: Duration = TURN.saturating_mul(4);

#[derive(Default)]
pub(super) struct Priority {
    /// The time spent on other segments since a hub last ran, and since a lane did.
    since_hub: Duration,
    since_lane: Duration,
    /// The time since one that has state to save could last go first.
    since_saving: Duration,
}

impl Priority {
    /// `segments` are in pipeline order.
    #[inline]
    pub(super) fn choose(&self, segments: &[Scheduled<'_>]) -> Option<usize> {
        if let [only] = segments {
            return (only.segment.is_ready() || only.segment.can_save()).then_some(0);
        }
        let last_ready = |role: Role| {
            segments.iter().rposition(|own| own.role == role && own.segment.is_ready())
        };
        let overdue = |role, is_overdue: bool| if is_overdue { last_ready(role) } else { None };
        let saving = || segments.iter().position(|own| own.segment.can_save());
        (if self.since_saving > SAVING_PERIOD { saving() } else { None })
            .or_else(|| overdue(Role::Hub, self.since_hub > HUB_DELAY))
            .or_else(|| overdue(Role::Lane, self.since_lane > LANE_DELAY))
            .or_else(|| last_ready(Role::Stages))
            .or_else(|| last_ready(Role::Hub))
            .or_else(|| last_ready(Role::Lane))
            .or_else(saving)
    }

    /// Takes in a segment that has just come. A new lane has not waited yet, so its hub first starts the other lanes.
    pub(super) fn add(&mut self, new: &Scheduled<'_>) {
        if new.role == Role::Lane {
            self.since_lane = Duration::ZERO;
        }
    }

    /// Takes in that a segment has had a turn.
    #[inline]
    pub(super) fn count(&mut self, ran: &Scheduled<'_>, lasted: Duration) {
        let since = |role, before| if ran.role == role { Duration::ZERO } else { before + lasted };
        self.since_hub = since(Role::Hub, self.since_hub);
        self.since_lane = since(Role::Lane, self.since_lane);
        self.since_saving = if self.since_saving > SAVING_PERIOD {
            Duration::ZERO
        } else {
            self.since_saving + lasted
        };
    }
}
