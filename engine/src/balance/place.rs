//! Positions along a pipeline.

use std::fmt;
use std::ops::Range;

/// A position along a pipeline, for its [layout](crate::Pipeline::layout).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(
    /// The pipe, the lane and the filter's number, from the high bits down, so that the balancer
    /// sorts plain integers. The first two count from 1. Pipe 0 is the Input, and lane 0 is a plain
    /// pipe or a hub itself.
    u128,
);

const LANE: u128 = 1 << 64;
const PIPE: u128 = 1 << 96;

impl Place {
    pub(crate) const INPUT: Self = Self(0);

    /// The position of filter `number` in pipe `pipe`, both counted from 0. The generator stands
    /// where the next filter will be born.
    pub fn new(pipe: usize, number: u64) -> Self {
        Self(PIPE).after_pipes(pipe).at(number)
    }

    pub(crate) fn lane_start(pipe: usize, lane: usize) -> Self {
        Self(Self::new(pipe, 0).0 + (lane as u128 + 1) * LANE)
    }

    pub(crate) fn pipe(self) -> Option<usize> {
        ((self.0 / PIPE) as usize).checked_sub(1)
    }

    pub(crate) fn lane(self) -> Option<usize> {
        ((self.0 % PIPE / LANE) as usize).checked_sub(1)
    }

    pub(crate) fn number(self) -> u64 {
        self.0 as u64
    }

    /// Another position in the same pipe and lane.
    pub(crate) fn at(self, number: u64) -> Self {
        Self(self.0 / LANE * LANE + u128::from(number))
    }

    /// The first position after every stage of this pipe or lane.
    pub(crate) fn next_pipe_or_lane(self) -> Self {
        Self(self.at(0).0 + LANE)
    }

    /// The same position once so many pipes have been put in front.
    pub(crate) fn after_pipes(self, pipes: usize) -> Self {
        Self(self.0.saturating_add(PIPE.saturating_mul(pipes as u128)))
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut place = f.debug_struct("Place");
        place.field("pipe", &self.pipe()).field("lane", &self.lane());
        place.field("number", &self.number()).finish()
    }
}

/// What a segment does, as far as scheduling cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The Input, or adjacent stages of a pipe.
    Stages,
    /// Deals jobs to lanes, and puts their results in order.
    Hub,
    /// It stays on its worker, outside the plan: the hub balances its lanes, by giving less to those
    /// that fall behind.
    Lane,
}

/// The part of the pipeline that a segment covers.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) role: Role,
    /// The start of its pipe or lane.
    pub(crate) origin: Place,
    /// The numbers of its filters, dead ones included.
    pub(crate) filters: Range<u64>,
    /// No living filter is numbered lower.
    pub(crate) first_alive: u64,
    /// Whether it holds the generator, which stands at `filters.end`, or is the Input or a hub.
    pub(crate) ends_pipe: bool,
}

impl Extent {
    /// For a segment that never has filters.
    pub(crate) fn single(role: Role, origin: Place) -> Self {
        Self { role, origin, filters: 0..0, first_alive: 0, ends_pipe: true }
    }

    pub(crate) fn start(&self) -> Place {
        self.origin.at(self.filters.start)
    }

    pub(crate) fn end(&self) -> Place {
        self.origin.at(self.filters.end)
    }
}
