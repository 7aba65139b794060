//! Which ids are vertices, and their order.

use std::iter;

use dynpipe_formats::Name;

use super::{VertexNames, order};
use crate::bits::Bits;
use crate::job::Job;
use crate::{Error, Method, Runner};

/// Sorting and writing a vertex takes about as long as reading this many bytes of edges.
const BYTES_PER_VERTEX: u64 = 64;

impl VertexNames {
    /// All ids, in the order of their names.
    pub(crate) fn all_sorted(&self, job: &mut Job<'_, '_>) -> Result<Vec<u32>, Error> {
        let ids = Vec::from_iter(0..self.id_bound() as u32);
        job.nested(ids.len() as u64 * BYTES_PER_VERTEX, |job| order::sort(self, ids, job))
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
