//! The components of a graph, however they were found.

use std::io::Write;
use std::sync::Arc;
use std::{fmt, iter, mem};

use dynpipe_formats::{Name, Report};

use super::forest::Forest;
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
    vertices: Vertices,
    /// The parent of each vertex stands for its component.
    forest: Arc<Forest>,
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

    /// Writes the [labels](Self::labels), which the runner's workers sort and `render` as bytes.
    ///
    /// ```
    /// use std::io::Write;
    ///
    /// use dynpipe_algos::{Runner, components};
    ///
    /// let (mut runner, mut text) = (Runner::default(), Vec::new());
    /// let found = components::find(&[[9, 4]], &mut runner)?;
    /// found.write_labels(&mut text, &mut runner, |vertex, least, row| {
    ///     _ = writeln!(row, "{vertex},{least}");
    /// })?;
    /// assert_eq!(text, b"4,4\n9,4\n");
    /// # Ok::<(), dynpipe_algos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a write fails, or the job is cancelled.
    pub fn write_labels(
        &self,
        mut output: impl Write,
        runner: &mut Runner,
        render: impl Fn(Name<'_>, Name<'_>, &mut Vec<u8>) + Sync,
    ) -> Result<(), Error> {
        let render = |[vertex, least]: [Vertex<'_>; 2], text: &mut Vec<u8>| {
            render(self.vertices.name(vertex), self.vertices.name(least), text);
        };
        runner.job(self.vertices.bytes(), |job| {
            let labels = self.labels_of(self.vertices.sort_ids(job)?);
            job.write_rows(labels, &render, &mut output)
        })
    }

    /// Every component in the order of their least vertices, as its vertices in order.
    pub fn members(&self) -> impl Iterator<Item = impl Iterator<Item = Name<'_>>> {
        let components = self.members_of(self.vertices.sorted_ids());
        components.map(|members| members.map(|(member, _)| self.vertices.name(member)))
    }

    /// Writes the [members](Self::members) as [`write_labels`](Self::write_labels) does the labels.
    /// `render` gets one member at a time, and whether it is the last of its component.
    ///
    /// # Errors
    ///
    /// If a write fails, or the job is cancelled.
    pub fn write_members(
        &self,
        mut output: impl Write,
        runner: &mut Runner,
        render: impl Fn(Name<'_>, bool, &mut Vec<u8>) + Sync,
    ) -> Result<(), Error> {
        let render = |(member, is_last): (Vertex<'_>, bool), text: &mut Vec<u8>| {
            render(self.vertices.name(member), is_last, text);
        };
        runner.job(self.vertices.bytes(), |job| {
            let members = self.members_of(self.vertices.sort_ids(job)?).flatten();
            job.write_rows(members, &render, &mut output)
        })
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
