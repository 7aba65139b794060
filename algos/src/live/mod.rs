//! Exact triangle counts, component counts and spanning forests of a graph that keeps changing.
//!
//! The graph is a set of edges. A self-loop, a repeated insert and an absent delete change nothing,
//! and a vertex leaves with its last edge. Any hashable type can name the vertices.
//!
//! ```
//! use dynpipe_algos::live::{Update::*, Watch};
//!
//! let updates = [Insert(1, 2), Insert(2, 3), Insert(3, 1), Report, Delete(2, 1)];
//! let counts: Vec<_> =
//!     Watch::triangles().run(updates, |reports| reports.map(|report| report.count).collect())?;
//! assert_eq!(counts, [1, 0]);
//! # Ok::<(), dynpipe_algos::Error>(())
//! ```
//!
//! The first pipe is the *ledger*, which numbers the vertices, runs the window and
//! passes on only what changes the graph. The second counts. For triangles, each of its filters holds a
//! *share* of the graph: it is spawned by the first change that falls in that, and dies with its last edge.

mod backlog;
mod batch;
mod change;
mod chunk;
mod chunker;
mod components;
mod follow;
mod forest;
mod ledger;
mod sequential;
mod settings;
mod triangles;
mod watch;

pub use batch::WeightedUpdate;
pub use dynpipe_formats::{Label, Update, UpdateReader};
pub use follow::{Follower, ReportSink, State, Stopper};
pub use sequential::Sequential;
pub use watch::Watch;

use crate::forest::Total;

/// The state of the graph at one point of the stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The inserts and deletes so far, those that changed nothing included.
    pub updates: u64,
    /// The vertices that have an edge, or all that are [declared](Watch::vertices).
    pub vertices: u64,
    /// The triangles or the components. A forest has a tree for each component.
    pub count: u64,
    /// If updates have times: that of the [period's end](Watch::every_span), or else that of the last
    /// update that was applied. In nanoseconds since 1970.
    pub time: Option<i64>,
    total: Option<Total>,
}

impl Report {
    /// For a forest: the sum of its weights, rounded only once. A sum beyond an `f64` is an infinity.
    pub fn weight(&self) -> Option<f64> {
        self.total.map(Total::value)
    }

    /// That sum exactly, if every weight in it is a whole number between −2⁵³ and 2⁵³.
    pub fn whole_weight(&self) -> Option<i128> {
        self.total?.whole()
    }

    /// For a forest: the number of its edges.
    pub fn forest_edges(&self) -> Option<u64> {
        self.total.map(|_| self.vertices - self.count)
    }

    fn with_forest(self, edges: u64, total: Total) -> Self {
        Self { count: self.vertices - edges, total: Some(total), ..self }
    }
}

/// The ids of two distinct vertices, the lesser first.
type Edge = [u32; 2];
