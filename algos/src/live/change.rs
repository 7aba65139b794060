//! What the ledger finds that an update does to the graph.

use super::Edge;

/// An edge that comes or goes.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub edge: Edge,
    /// A small number that the edge has for as long as it lasts.
    pub slot: u32,
    pub is_insert: bool,
    /// For a forest, which alone may get an insert of an edge that it has: that changes the weight.
    pub weight: f64,
}

/// Where changes go.
pub(super) trait ChangeSink {
    /// False if the change made no difference, which only an [unchecked](Ledger::unchecked) one can.
    fn change(&mut self, change: Change) -> bool;
}
