//! Which ids are vertices, what they are called, and their order.

use std::iter;

use dynpipe_formats::{Name, Names, Naming, Numbering, Report};

use super::order;
use crate::bits::Bits;
use crate::job::Job;
use crate::{Error, Method, Runner};

/// Sorting and writing a vertex takes about as long as reading this many bytes of edges.
const BYTES_PER_VERTEX: u64 = 64;

/// What the ids of a graph stand for, and how its input was read.
#[derive(Debug)]
pub struct VertexNames {
    names: Names,
    /// For edges from memory: the numbers that the ids from `direct` on stand for.
    large: Vec<u32>,
    direct: usize,
    id_bound: usize,
    report: Report,
}

impl VertexNames {
    pub(super) fn of_text(numbering: Numbering) -> Result<Self, Error> {
        let id_bound = numbering.id_bound();
        let (names, report) = numbering.finish()?;
        Ok(Self { names, large: Vec::new(), direct: usize::MAX, id_bound, report })
    }

    /// For a pause in the reading.
    pub(crate) fn so_far(numbering: &Numbering) -> Self {
        let names = numbering.names_so_far().expect("a pause waits for the blocks under way");
        let (id_bound, report) = (numbering.id_bound(), Report::default());
        Self { names, large: Vec::new(), direct: usize::MAX, id_bound, report }
    }

    pub(crate) fn ids_are_ordered(&self) -> bool {
        self.large.is_empty() && self.names.ids_are_ordered()
    }

    /// All ids, in the order of their names.
    pub(crate) fn all_sorted(&self, job: &mut Job<'_, '_>) -> Result<Vec<u32>, Error> {
        let ids = Vec::from_iter(0..self.id_bound as u32);
        job.nested(ids.len() as u64 * BYTES_PER_VERTEX, |job| order::sort(self, ids, job))
    }

    pub(super) fn of_memory(direct: usize, large: Vec<u32>, edges: usize) -> Self {
        let mut report = Report::default();
        report.edges_read = edges as u64;
        Self { names: Names::identity(), id_bound: direct + large.len(), large, direct, report }
    }

    /// The name of a vertex.
    ///
    /// # Panics
    ///
    /// If the id is not below the [bound](Self::id_bound).
    #[inline]
    pub fn name(&self, id: u32) -> Name<'_> {
        self.names.name((id as usize).checked_sub(self.direct).map_or(id, |at| self.large[at]))
    }

    /// What the names have in common, which decides the columns of a table of them.
    pub fn naming(&self) -> Naming {
        self.names.naming()
    }

    /// Every id is below this. Some of those may be in no edge.
    pub fn id_bound(&self) -> usize {
        self.id_bound
    }

    /// The vertices that only a header declares, in order. `is_used` says whether an id was in an
    /// edge.
    pub fn unused(&self, is_used: impl Fn(u32) -> bool) -> impl Iterator<Item = Name<'_>> {
        self.names.unused(is_used)
    }

    pub(crate) fn unused_count(&self, is_used: impl Fn(u32) -> bool) -> u64 {
        self.names.unused_count(is_used)
    }

    /// How the input was read.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Vertex<'a> {
    InEdges(u32),
    /// It has no id.
    Declared(Name<'a>),
}

impl Vertex<'_> {
    pub(crate) fn id(self) -> Option<u32> {
        if let Self::InEdges(id) = self { Some(id) } else { None }
    }
}

/// Every vertex of a graph: those in its edges, and those that only a header declares.
#[derive(Debug)]
pub(crate) struct Vertices {
    pub(crate) naming: VertexNames,
    in_edges: Bits,
    pub(crate) only_declared: u64,
    pub(crate) count: u64,
}

impl Vertices {
    pub(crate) fn new(naming: VertexNames, in_edges: Bits) -> Self {
        let only_declared = naming.unused_count(|id| in_edges.contains(id));
        Self { count: in_edges.len() + only_declared, naming, in_edges, only_declared }
    }

    pub(crate) fn is_bipartite(&self) -> bool {
        self.naming.names.is_bipartite()
    }

    #[inline]
    pub(crate) fn name<'a>(&'a self, vertex: Vertex<'a>) -> Name<'a> {
        match vertex {
            Vertex::InEdges(id) => self.naming.name(id),
            Vertex::Declared(name) => name,
        }
    }

    /// The ids of those that are in edges.
    pub(crate) fn ids(&self) -> impl Iterator<Item = u32> {
        self.in_edges.iter()
    }

    /// Those that only a header declares, in order.
    pub(crate) fn declared(&self) -> impl Iterator<Item = Name<'_>> {
        self.naming.unused(|id| self.in_edges.contains(id))
    }

    /// The size of a job that writes a row for each.
    pub(crate) fn bytes(&self) -> Option<u64> {
        Some(self.count * BYTES_PER_VERTEX)
    }

    /// The ids of the vertices that are in edges, in the order of their names.
    pub(crate) fn sorted_ids(&self) -> Vec<u32> {
        let sorted = Runner::new(Method::Sequential).job(None, |job| self.sort_ids(job));
        sorted.expect("nobody can cancel this runner")
    }

    /// The same, sorted by the job's workers.
    pub(crate) fn sort_ids<'a>(&'a self, job: &mut Job<'_, 'a>) -> Result<Vec<u32>, Error> {
        let ids = Vec::from_iter(self.ids());
        if self.naming.ids_are_ordered() { Ok(ids) } else { order::sort(&self.naming, ids, job) }
    }

    /// Merges the vertices that are only declared into some sorted `ids`.
    pub(crate) fn merge_declared(&self, ids: Vec<u32>) -> impl Iterator<Item = Vertex<'_>> {
        let mut ids = ids.into_iter().peekable();
        let mut declared = self.declared().peekable();
        iter::from_fn(move || {
            let is_first =
                |name: &Name<'_>| ids.peek().is_none_or(|&id| *name < self.naming.name(id));
            let declared = declared.next_if(is_first).map(Vertex::Declared);
            declared.or_else(|| ids.next().map(Vertex::InEdges))
        })
    }
}
