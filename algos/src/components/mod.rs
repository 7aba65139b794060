//! Connected components.
//!
//! The tuned pipe parses in filters and feeds one union-find, so its memory follows the vertices
//! and never the edges. Edges in memory need no parsing, so there the filters share the unions.

mod answer;
mod forest;
pub mod paper;

pub use answer::Components;

use self::answer::Partition;
use self::forest::Forest;
use crate::graph::AtHand;
use crate::{Error, Graph, Method, Runner};

/// Finds the connected components of a graph.
///
/// ```
/// use dynpipe_algos::{Runner, components};
///
/// let found = components::find(&[[1, 2], [2, 3], [7, 8]], &mut Runner::default())?;
/// assert_eq!((found.count(), found.largest()), (2, 3));
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn find<'a>(graph: impl Into<Graph<'a>>, runner: &mut Runner) -> Result<Components, Error> {
    let graph = graph.into();
    if runner.method == Method::Paper {
        let (edges, id_bound, naming) = graph.load(runner)?;
        let partition = runner.run_items(paper::pipeline(), edges.into_iter(), |sets| {
            Partition::of_sets(sets, id_bound)
        })?;
        return Ok(Components::new(partition, naming));
    }
    let mut forest = Forest::default();
    let naming = match graph.for_sharing(runner)? {
        Some(AtHand { edges, id_bound, naming }) => {
            forest.add_in_shares(edges, id_bound, runner)?;
            naming
        }
        None => graph.stream(runner, |edges, id_bound| forest.add(edges, id_bound))?,
    };
    Ok(Components::new(forest.into_partition(), naming))
}
