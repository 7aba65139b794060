//! How long reports may wait for later updates, which lets a forest answer many at once.

/// A report waits for at most so many steps, plus one for every [`EDGES_PER_STEP`] edges of the graph.
/// The pass over those edges is then a small part of each step's cost.
const LEAST_STEPS: usize = if cfg!(test) { 16 } else { 1024 };
const EDGES_PER_STEP: usize = 3;

/// The steps since the oldest report that may be waiting. A step is an update or a request for a report.
#[derive(Default)]
pub(super) struct Backlog(usize);

impl Backlog {
    /// Counts a step, and tells whether the reports must now be flushed.
    #[inline]
    pub(super) fn step(&mut self, has_report: bool, edges: usize) -> bool {
        self.0 += usize::from(has_report || self.0 > 0);
        self.0 > LEAST_STEPS + edges / EDGES_PER_STEP && self.clear()
    }

    /// Tells whether a report may have been waiting.
    pub(super) fn clear(&mut self) -> bool {
        std::mem::take(&mut self.0) > 0
    }
}
