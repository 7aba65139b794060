//! Positions along a pipeline.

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
