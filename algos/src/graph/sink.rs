//! What a job does with the edges as they are read.

use dynpipe_formats::Edge;

use super::VertexNames;
use crate::Error;
use crate::job::Job;

/// Some edges that follow one another in the input.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EdgeBlock<'a> {
    /// The ids of their ends. A vertex that a row names without an edge is a loop here.
    pub edges: &'a [Edge],
    /// One for each edge, or none unless the options [ask](dynpipe_formats::Options::weighted).
    pub weights: &'a [f64],
    /// In nanoseconds since 1970: one for each edge, or none unless the options
    /// [ask](dynpipe_formats::Options::time_column).
    pub times: &'a [i64],
    /// Every id in the block is below this.
    pub id_bound: usize,
}

/// Takes each block of edges in two steps: a first in the order of the input, before the ids are
/// known, and a second in any order and on any worker.
pub(crate) trait EdgeSink: Send {
    /// What the first step hands to the second.
    type Shared: Send;
    type Output: Send;

    /// Whether it is worth asking [`is_full`](Self::is_full) even of edges that are in memory.
    const PAUSES_IN_MEMORY: bool = false;

    /// The names so far take so many bytes.
    fn note_names(&mut self, _: usize) {}

    /// The next block has so many edges.
    fn in_order(&mut self, edges: usize) -> Self::Shared;

    fn in_parallel(shared: Self::Shared, block: EdgeBlock<'_>) -> Self::Output;

    /// Both steps at once.
    fn take(&mut self, block: EdgeBlock<'_>) -> Self::Output {
        Self::in_parallel(self.in_order(block.edges.len()), block)
    }

    /// Whether the reading should pause, once the blocks under way have been taken.
    fn is_full(&self) -> bool {
        false
    }

    /// What the job does during such a pause. It may ask for the names so far.
    fn make_room(
        &mut self,
        _: impl FnOnce() -> VertexNames,
        _: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        Ok(())
    }
}
