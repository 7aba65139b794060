//! The components of a graph, however they were found.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, iter, mem};

use dynpipe_formats::write::{Field, Table};
use dynpipe_formats::{Name, Report};

use super::forest::UnionFind;
use super::labels::Labels;
use crate::graph::{Vertex, VertexNames, Vertices};
use crate::{Error, Runner};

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
    pub(super) vertices: Vertices,
    /// The parent of each vertex stands for its component.
    pub(super) forest: Arc<UnionFind>,
    with_edges: u64,
    largest: u64,
}

impl Components {
    pub(super) fn new(labels: Labels, naming: VertexNames) -> Self {
        let Labels { forest, vertices, components, largest } = labels;
        let vertices = Vertices::new(naming, vertices);
        let largest = largest.max(vertices.count.min(1));
        Self { vertices, forest, with_edges: components, largest }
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
        self.vertices.naming.report()
    }

    /// Every vertex in order, with the least vertex of its component.
    pub fn labels(&self) -> impl Iterator<Item = (Name<'_>, Name<'_>)> {
        let labels = self.labels_of(self.vertices.sorted_ids());
        labels.map(|[vertex, least]| (self.vertices.name(vertex), self.vertices.name(least)))
    }

    /// Writes the [labels](Self::labels) as the columns `vertex` and `component`, and their sides if
    /// they have any. The runner's workers sort and format the rows.
    ///
    /// ```
    /// use dynpipe_algos::{Runner, components};
    /// use dynpipe_formats::write::{Table, TableFormat};
    ///
    /// let (mut runner, mut text) = (Runner::default(), Vec::new());
    /// let found = components::find(&[[9, 4]], &mut runner)?;
    /// found.write_labels(&mut Table::new(&mut text, TableFormat::of_name("a.csv")?), &mut runner)?;
    /// assert_eq!(text, b"vertex,component\n4,4\n9,4\n");
    /// # Ok::<(), dynpipe_algos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a write fails, or the job is cancelled.
    pub fn write_labels(&self, table: &mut Table<'_>, runner: &mut Runner) -> Result<(), Error> {
        use Field::{Name, Side};
        let fields = [Name("vertex"), Name("component"), Side("side"), Side("component_side")];
        let format = table.begin(&fields, self.vertices.naming.naming())?;
        let render = |label: [Vertex<'_>; 2], text: &mut Vec<u8>| {
            let [vertex, least] = label.map(|vertex| self.vertices.name(vertex));
            format.row(text).name(vertex).name(least).side(vertex).side(least).end();
        };
        runner.job(self.vertices.bytes(), |job| {
            let labels = self.labels_of(self.vertices.sort_ids(job)?);
            job.write_rows(labels, &render, table)
        })
    }

    /// Every component in the order of their least vertices, as its vertices in order.
    pub fn members(&self) -> impl Iterator<Item = impl Iterator<Item = Name<'_>>> {
        let components = self.members_of(self.vertices.sorted_ids());
        components.map(|members| members.map(|(member, _)| self.vertices.name(member)))
    }

    /// Writes a row of [members](Self::members) for each component.
    ///
    /// # Errors
    ///
    /// If a write fails, the table cannot hold lists, or the job is cancelled.
    pub fn write_members(&self, table: &mut Table<'_>, runner: &mut Runner) -> Result<(), Error> {
        let format = table.begin_lists(self.vertices.naming.naming())?;
        let render = |(index, (member, is_last)): (usize, (Vertex<'_>, bool)),
                      text: &mut Vec<u8>| {
            format.member(text, self.vertices.name(member), index == 0, is_last);
        };
        runner.job(self.vertices.bytes(), |job| {
            let members =
                self.members_of(self.vertices.sort_ids(job)?).flat_map(Iterator::enumerate);
            job.write_rows(members, &render, table)
        })
    }

    /// Each size that a component has, largest first, with how many have it.
    ///
    /// ```
    /// use dynpipe_algos::{Runner, components};
    ///
    /// let found = components::find(&[[1, 2], [3, 4], [4, 5], [6, 7]], &mut Runner::default())?;
    /// assert_eq!(found.sizes(), [(3, 1), (2, 2)]);
    /// # Ok::<(), dynpipe_algos::Error>(())
    /// ```
    pub fn sizes(&self) -> Vec<(u64, u64)> {
        let mut counts = BTreeMap::from([(1, self.vertices.only_declared)]);
        for size in self.sizes_by_root().into_iter().filter(|&size| size > 0) {
            *counts.entry(size.into()).or_default() += 1;
        }
        counts.into_iter().rev().filter(|&(_, count)| count > 0).collect()
    }

    /// Writes the [sizes](Self::sizes) as the columns `size` and `components`.
    ///
    /// # Errors
    ///
    /// If a write fails.
    pub fn write_sizes(&self, table: &mut Table<'_>) -> Result<(), Error> {
        let fields = [Field::Count("size"), Field::Count("components")];
        let (format, mut text) = (table.begin(&fields, self.vertices.naming.naming())?, Vec::new());
        for (size, count) in self.sizes() {
            format.row(&mut text).count(size).count(count).end();
        }
        table.write(&text)?;
        Ok(table.end()?)
    }

    /// The root of the largest component. Among equals it is the one with the least vertex.
    pub(super) fn largest_root(&self) -> Option<u32> {
        let sizes = self.sizes_by_root();
        let is_in_largest =
            |&id: &u32| u64::from(sizes[self.forest.parent(id) as usize]) == self.largest;
        let least = self
            .vertices
            .ids()
            .filter(is_in_largest)
            .min_by_key(|&id| self.vertices.naming.name(id));
        least.map(|id| self.forest.parent(id))
    }

    fn sizes_by_root(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.vertices.naming.id_bound()];
        self.vertices.ids().for_each(|id| sizes[self.forest.parent(id) as usize] += 1);
        sizes
    }

    fn labels_of(&self, sorted_ids: Vec<u32>) -> impl Iterator<Item = [Vertex<'_>; 2]> {
        let mut least = IdByRoot::new(self.vertices.naming.id_bound());
        self.vertices.merge_declared(sorted_ids).map(move |vertex| {
            let least = vertex.id().map(|id| least.get_or_insert(self.forest.parent(id), id));
            [vertex, least.map_or(vertex, Vertex::InEdges)]
        })
    }

    /// Each member comes with whether it is the last.
    fn members_of(
        &self,
        mut ids: Vec<u32>,
    ) -> impl Iterator<Item = impl Iterator<Item = (Vertex<'_>, bool)>> {
        // Each component becomes a linked list, whose last vertex links to itself.
        let id_bound = self.vertices.naming.id_bound();
        let (mut least, mut next) = (IdByRoot::new(id_bound), vec![0; id_bound]);
        for &id in ids.iter().rev() {
            next[id as usize] = least.replace(self.forest.parent(id), id).unwrap_or(id);
        }
        ids.retain(|&id| least.get_or_insert(self.forest.parent(id), id) == id);
        let next = Arc::new(next);
        self.vertices.merge_declared(ids).map(move |first| {
            let (next, mut coming) = (Arc::clone(&next), Some(first));
            iter::from_fn(move || {
                let member = coming?;
                let after = member.id().and_then(|id| Some(next[id as usize]).filter(|&n| n != id));
                coming = after.map(Vertex::InEdges);
                Some((member, after.is_none()))
            })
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
