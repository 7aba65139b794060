//! Positions along a pipeline.

use std::ops::Range;

/// A position along a pipeline, for its [layout](crate::Pipeline::layout).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// None, the Input, comes before every pipe.
    pub(crate) pipe: Option<u32>,
    /// None, for a plain pipe or the fan-out itself, comes before every lane.
    pub(crate) lane: Option<u32>,
    pub(crate) number: u64,
}

impl Place {
    pub(crate) const INPUT: Self = Self { pipe: None, lane: None, number: 0 };

    /// The position of filter `number` in pipe `pipe`, both counted from 0. The generator stands
    /// where the next filter will be born.
    pub fn new(pipe: usize, number: u64) -> Self {
        Self { pipe: Some(pipe.try_into().unwrap_or(u32::MAX)), lane: None, number }
    }

    pub(crate) fn lane_start(pipe: usize, lane: usize) -> Self {
        Self { lane: Some(lane as u32), ..Self::new(pipe, 0) }
    }

    /// Another position in the same pipe and lane.
    pub(crate) fn at(self, number: u64) -> Self {
        Self { number, ..self }
    }

    /// The first position after every stage of this pipe or lane.
    pub(crate) fn next_pipe_or_lane(self) -> Self {
        Self { lane: Some(self.lane.map_or(0, |lane| lane + 1)), number: 0, ..self }
    }

    /// The same position once so many pipes have been put in front.
    pub(crate) fn after_pipes(self, pipes: usize) -> Self {
        Self { pipe: self.pipe.map(|pipe| pipe.saturating_add(pipes as u32)), ..self }
    }
}

/// What a segment does, as far as scheduling cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The Input, or adjacent stages of a pipe or of a partition's lane.
    Stages,
    /// Splits the stream among lanes, and merges their results.
    FanOut,
    /// A lane of a parallel map. It stays on its worker, outside the plan: the splitter balances
    /// such lanes, by giving less to those that fall behind.
    MapLane,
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
    /// Whether it holds the generator, which stands at `filters.end`, or is the Input or a fan-out.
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
