//! Which of a worker's segments runs next.
//!
//! The furthest downstream goes first: that empties links, and finds a batch while it is in the
//! cache. There are three exceptions.
//!
//! - A fan-out waits for the others, so that it has more to deal out at a time.
//! - A map's lane waits longer, since other lanes can do its work.
//! - The lanes of a partition take turns, since the merger needs them all.

use std::time::Duration;

use super::scheduled::Scheduled;
use crate::balance::place::{Place, Role};
use crate::segment::clock::TURN;

/// The longest that a fan-out and a map's lane wait for the other segments.
const FAN_OUT_DELAY: Duration = Duration::from_micros(80);
const MAP_LANE_DELAY: Duration = TURN.saturating_mul(3);

#[derive(Default)]
pub(super) struct Priority {
    /// The time spent on other segments since a fan-out last ran, and since a map's lane did.
    since_fan_out: Duration,
    since_map_lane: Duration,
    /// The start of the partition's lane that ran last.
    last_lane: Option<Place>,
}

impl Priority {
    /// `segments` are in pipeline order.
    #[inline]
    pub(super) fn choose(&self, segments: &[Scheduled<'_>]) -> Option<usize> {
        if let [only] = segments {
            return only.segment.is_ready().then_some(0);
        }
        let last_ready = |role: Role, before: Option<Place>| {
            segments.iter().rposition(|own| {
                own.role == role
                    && before.is_none_or(|end| own.origin < end)
                    && own.segment.is_ready()
            })
        };
        let overdue =
            |role, is_overdue: bool| if is_overdue { last_ready(role, None) } else { None };
        let chosen = overdue(Role::FanOut, self.since_fan_out > FAN_OUT_DELAY)
            .or_else(|| overdue(Role::MapLane, self.since_map_lane > MAP_LANE_DELAY))
            .or_else(|| last_ready(Role::Stages, None))
            .or_else(|| last_ready(Role::FanOut, None))
            .or_else(|| last_ready(Role::MapLane, None))?;
        if !segments[chosen].is_partition_lane() {
            return Some(chosen);
        }
        let is_sibling =
            |next: &usize| segments[*next].origin.pipe() == segments[chosen].origin.pipe();
        Some(last_ready(Role::Stages, self.last_lane).filter(is_sibling).unwrap_or(chosen))
    }

    /// Takes in that a segment has had a turn.
    #[inline]
    pub(super) fn count(&mut self, ran: &Scheduled<'_>, lasted: Duration) {
        let since = |role, before| if ran.role == role { Duration::ZERO } else { before + lasted };
        self.since_fan_out = since(Role::FanOut, self.since_fan_out);
        self.since_map_lane = since(Role::MapLane, self.since_map_lane);
        if ran.is_partition_lane() {
            self.last_lane = Some(ran.origin);
        }
    }
}
