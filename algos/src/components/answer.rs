//! The components of a graph, however they were found.

use std::sync::Arc;
use std::{fmt, iter, mem};

use dynpipe_formats::{Name, Report};

use super::forest::Forest;
use super::labels::Labels;
use crate::graph::{Naming, Vertices};

/// The connected components of a graph. Each is named by its least vertex.
///
/// ```
/// use dynpipe_algos::{Runner, components};
///
/// let found = components::find(&[[9, 4], [5, 5]], &mut Runner::default())?;
/// let labels: Vec<_> = found.labels().map(|(vertex, least)| format!("{vertex}:{least}")).collect();
/// assert_eq!(labels, ["4:4", "5:5", "9:4"]);
/// assert_eq!(found.members().map(Iterator::count).collect::<Vec<_>>(), [2, 1]);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub struct Components {
    vertices: Vertices,
    /// The parent of each vertex stands for its component.
    forest: Arc<Forest>,
    id_bound: usize,
    with_edges: u64,
    largest: u64,
}

impl Components {
    pub(super) fn new(labels: Labels, naming: Naming) -> Self {
        let Labels { forest, id_bound, vertices, components, largest } = labels;
        let vertices = Vertices::new(naming, vertices);
        let largest = largest.max(vertices.count.min(1));
        Self { vertices, forest, id_bound, with_edges: components, largest }
    }

    /// The number of components. An isolated vertex is one.
    pub fn count(&self) -> u64 {
        self.with_edges + self.vertices.only_declared
    }

    /// The number of vertices in the largest component.
    pub fn largest(&self) -> u64 {
        self.largest
    }

    /// The number of vertices in the graph.
    pub fn vertices(&self) -> u64 {
        self.vertices.count
    }

    /// Whether every vertex has a [side](Name::side).
    pub fn is_bipartite(&self) -> bool {
        self.vertices.is_bipartite()
    }

    /// How the input was read.
    pub fn report(&self) -> &Report {
        &self.vertices.naming.report
    }

    /// Every vertex in order, with the least vertex of its component.
    pub fn labels(&self) -> impl Iterator<Item = (Name<'_>, Name<'_>)> {
        let mut least = IdByRoot::new(self.id_bound);
        self.vertices.merge_declared(self.vertices.sorted_ids()).map(move |(name, id)| {
            let least = id.map(|id| least.get_or_insert(self.forest.parent(id), id));
            (name, least.map_or(name, |least| self.vertices.naming.name(least)))
        })
    }

    /// Every component in the order of their least vertices, as its vertices in order.
    pub fn members(&self) -> impl Iterator<Item = impl Iterator<Item = Name<'_>>> {
        // Each component becomes a linked list, whose last vertex links to itself.
        let mut ids = self.vertices.sorted_ids();
        let (mut least, mut next) = (IdByRoot::new(self.id_bound), vec![0; self.id_bound]);
        for &id in ids.iter().rev() {
            next[id as usize] = least.replace(self.forest.parent(id), id).unwrap_or(id);
        }
        ids.retain(|&id| least.get_or_insert(self.forest.parent(id), id) == id);
        let next = Arc::new(next);
        self.vertices.merge_declared(ids).map(move |(name, least)| {
            let next = Arc::clone(&next);
            let ids =
                iter::successors(least, move |&id| Some(next[id as usize]).filter(|&n| n != id));
            iter::once(name).chain(ids.skip(1).map(|id| self.vertices.naming.name(id)))
        })
    }
}

/// An id for each root. It is stored plus one, so that the untouched pages of zeros mean none.
struct IdByRoot(Vec<u32>);

impl IdByRoot {
    fn new(id_bound: usize) -> Self {
        Self(vec![0; id_bound])
    }

    fn replace(&mut self, root: u32, id: u32) -> Option<u32> {
        mem::replace(&mut self.0[root as usize], id + 1).checked_sub(1)
    }

    fn get_or_insert(&mut self, root: u32, id: u32) -> u32 {
        self.0[root as usize].checked_sub(1).or_else(|| self.replace(root, id)).unwrap_or(id)
    }
}

impl fmt::Debug for Components {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Components")
            .field("count", &self.count())
            .field("largest", &self.largest)
            .field("vertices", &self.vertices())
            .finish_non_exhaustive()
    }
}
