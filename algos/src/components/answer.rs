//! The components of a graph, however they were found.

use std::sync::Arc;
use std::{fmt, iter};

use dynpipe_formats::{Name, Report};

use crate::bits::Bits;
use crate::graph::{Naming, Vertices};

/// The vertices that are in edges, by component.
#[derive(Default)]
pub(super) struct Partition {
    pub(super) vertices: Bits,
    /// By id, an index into `sizes`. It means nothing for an id that is no vertex.
    pub(super) labels: Vec<u32>,
    pub(super) sizes: Vec<u32>,
}

impl Partition {
    pub(super) fn of_sets(sets: impl Iterator<Item = Vec<u32>>, id_bound: usize) -> Self {
        let mut partition = Self { labels: vec![0; id_bound], ..Self::default() };
        for set in sets {
            for &id in &set {
                partition.vertices.insert(id);
                partition.labels[id as usize] = partition.sizes.len() as u32;
            }
            partition.sizes.push(set.len() as u32);
        }
        partition
    }
}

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
    labels: Vec<u32>,
    with_edges: usize,
    largest: u64,
}

impl Components {
    pub(super) fn new(Partition { vertices, labels, sizes }: Partition, naming: Naming) -> Self {
        let vertices = Vertices::new(naming, vertices);
        let largest = sizes.iter().max().map_or(vertices.count.min(1), |&size| size.into());
        Self { vertices, labels, with_edges: sizes.len(), largest }
    }

    /// The number of components. An isolated vertex is one.
    pub fn count(&self) -> u64 {
        self.with_edges as u64 + self.vertices.only_declared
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
        let mut least = vec![None; self.with_edges];
        self.vertices.merge_declared(self.vertices.sorted_ids()).map(move |(name, id)| {
            let least = id.map(|id| *least[self.labels[id as usize] as usize].get_or_insert(id));
            (name, least.map_or(name, |least| self.vertices.naming.name(least)))
        })
    }

    /// Every component in the order of their least vertices, as its vertices in order.
    pub fn members(&self) -> impl Iterator<Item = impl Iterator<Item = Name<'_>>> {
        // Each component becomes a linked list, whose last vertex links to itself.
        let mut ids = self.vertices.sorted_ids();
        let mut least = vec![None; self.with_edges];
        let mut next = vec![0; self.labels.len()];
        for &id in ids.iter().rev() {
            next[id as usize] = least[self.labels[id as usize] as usize].replace(id).unwrap_or(id);
        }
        ids.retain(|&id| least[self.labels[id as usize] as usize] == Some(id));
        let next = Arc::new(next);
        self.vertices.merge_declared(ids).map(move |(name, least)| {
            let next = Arc::clone(&next);
            let ids =
                iter::successors(least, move |&id| Some(next[id as usize]).filter(|&n| n != id));
            iter::once(name).chain(ids.skip(1).map(|id| self.vertices.naming.name(id)))
        })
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
