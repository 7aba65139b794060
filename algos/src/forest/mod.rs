//! Minimum and maximum spanning forests.
//!
//! Edges are ordered by weight, and then by the names of their ends. That leaves no ties, so
//! the forest is the same for any order of the input, method and workers.

mod answer;
mod bottlenecks;
mod buffer;
mod edge;
mod hosts;
mod kruskal;
pub mod paper;
mod range;
mod ranks;
mod sets;
mod sum;

pub use answer::{Forest, ForestEdge};
pub(crate) use edge::Weighted;
pub(crate) use sets::Sets;
pub(crate) use sum::{Sum, Total};

use self::buffer::Buffer;
use crate::graph::Share;
use crate::{Error, Graph, Method, Runner};

/// A byte of input takes at least this many times as long as in a job that only reads it.
const WORK_PER_BYTE: u64 = 2;

/// Finds the spanning forest of least weight. Of repeated edges, the lightest counts.
///
/// ```
/// use dynpipe_algos::{Graph, Runner, forest};
///
/// let graph = Graph::weighted(&[[1, 2], [2, 3], [3, 1], [8, 9]], &[5.0, -1.0, 2.0, 0.0])?;
/// let found = forest::minimum(graph, &mut Runner::default())?;
/// assert_eq!((found.weight(), found.edge_count(), found.components()), (1.0, 3, 2));
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
///
/// # Errors
///
/// Beside those of any job, [`Error::Query`] if the edges have no
/// [weights](dynpipe_formats::Options::weighted), or their sum is too large for an `f64`.
pub fn minimum(graph: Graph<'_>, runner: &mut Runner) -> Result<Forest, Error> {
    find(graph, 1.0, runner)
}

/// Like [`minimum`], for the greatest weight.
///
/// # Errors
///
/// The same.
///
/// ```
/// use dynpipe_algos::{Graph, Runner, forest};
///
/// let graph = Graph::weighted(&[[1, 2], [2, 3], [3, 1]], &[1.0, 2.0, 9.0])?;
/// assert_eq!(forest::maximum(graph, &mut Runner::default())?.weight(), 11.0);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn maximum(graph: Graph<'_>, runner: &mut Runner) -> Result<Forest, Error> {
    find(graph, -1.0, runner)
}

/// The weight that such a forest would never choose, and that tables give to a pair without an edge. It is for
/// [`Options::absent_weight`](dynpipe_formats::Options::absent_weight).
pub fn absent_weight(is_maximum: bool) -> f64 {
    if is_maximum { f64::NEG_INFINITY } else { f64::INFINITY }
}

/// Each weight is multiplied by `sign`.
fn find(graph: Graph<'_>, sign: f64, runner: &mut Runner) -> Result<Forest, Error> {
    runner.job(graph.bytes().map(|bytes| bytes.saturating_mul(WORK_PER_BYTE)), |job| {
        let is_paper = job.method() == Method::Paper;
        let Share { sink: mut buffer, names, renumberings, .. } = graph.stream_share(
            job,
            || Buffer::new(sign, !is_paper),
            |buffer, names, job| buffer.reduce(&names(), job),
        )?;
        buffer.reduce(&names, job)?;
        if !job.hosts().is_alone() {
            buffer = hosts::merge(buffer, sign, &renumberings, &names, job)?;
        }
        Forest::new(buffer.forest, buffer.in_edges, names, sign, job)
    })
}
