//! Positions along a pipeline.

use std::ops::Range;

/// A position along a pipeline, for its [layout](crate::Pipeline::layout).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// None, the Input, comes before every pipe.
    pub(crate) pipe: Option<usize>,
    pub(crate) number: u64,
}

impl Place {
    pub(crate) const INPUT: Self = Self { pipe: None, number: 0 };

    /// The position of filter `number` in pipe `pipe`, both counted from 0. The generator stands
    /// where the next filter will be born.
    pub fn new(pipe: usize, number: u64) -> Self {
        Self { pipe: Some(pipe), number }
    }
}

/// The part of the pipeline that a segment covers.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) pipe: Option<usize>,
    /// The numbers of its filters, dead ones included.
    pub(crate) filters: Range<u64>,
    /// No living filter is numbered lower.
    pub(crate) first_alive: u64,
    /// Whether it holds the generator, which stands at `filters.end`, or is the Input.
    pub(crate) ends_pipe: bool,
}

impl Extent {
    pub(crate) fn place(&self, number: u64) -> Place {
        self.pipe.map_or(Place::INPUT, |pipe| Place::new(pipe, number))
    }

    pub(crate) fn start(&self) -> Place {
        self.place(self.filters.start)
    }

    pub(crate) fn end(&self) -> Place {
        self.place(self.filters.end)
    }
}
