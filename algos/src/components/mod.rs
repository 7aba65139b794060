//! Connected components.
//!
//! Lanes parse the input and unite its edges in one forest, so memory follows the vertices and never
//! the edges.

mod answer;
mod forest;
mod hosts;
mod labels;
mod largest;
pub mod paper;
mod sizes;

pub use answer::Components;
pub use largest::write_largest;

use self::forest::Forests;
use self::labels::Labels;
use crate::graph::Share;
use crate::{Error, Graph, Method, Phase, Runner};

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
    let bytes = graph.bytes();
    runner.job(bytes, |job| {
        if job.method() == Method::Paper {
            let (edges, naming) = graph.load(job)?;
            let labels =
                job.run_items(Phase::Labelling, paper::pipeline(), edges.into_iter(), |sets| {
                    Labels::of_sets(sets, naming.id_bound())
                })?;
            return Ok(Components::new(labels, naming));
        }
        let is_shared = job.workers > 1;
        let Share { sink, names, own_id_bound, renumberings } =
            graph.stream_share(job, || Forests::new(bytes, is_shared), |_, _, _| Ok(()))?;
        let mut forest = sink.merge(own_id_bound, job)?;
        if !job.hosts().is_alone() {
            forest = hosts::merge(forest, own_id_bound, renumberings, names.id_bound(), job)?;
        }
        Ok(Components::new(Labels::of_forest(forest, names.id_bound(), job)?, names))
    })
}
