//! Which ids are vertices, what they are called, and their order.

use std::iter;

use dynpipe_formats::{Name, Names, Report};

use crate::bits::Bits;

/// What reading a graph leaves, beside its edges.
#[derive(Debug)]
pub(crate) struct Naming {
    names: Names,
    /// For edges from memory: the numbers that the ids from `direct` on stand for.
    large: Vec<u32>,
    direct: usize,
    pub(crate) report: Report,
}

impl Naming {
    pub(super) fn of_text(names: Names, report: Report) -> Self {
        Self { names, large: Vec::new(), direct: usize::MAX, report }
    }

    pub(super) fn of_memory(direct: usize, large: Vec<u32>, edges: usize) -> Self {
        let mut report = Report::default();
        report.edges_read = edges as u64;
        Self { names: Names::identity(), large, direct, report }
    }

    #[inline]
    pub(crate) fn name(&self, id: u32) -> Name<'_> {
        self.names.name((id as usize).checked_sub(self.direct).map_or(id, |at| self.large[at]))
    }
}

/// Every vertex of a graph: those in its edges, and those that only a header declares.
#[derive(Debug)]
pub(crate) struct Vertices {
    pub(crate) naming: Naming,
    in_edges: Bits,
    pub(crate) only_declared: u64,
    pub(crate) count: u64,
}

impl Vertices {
    pub(crate) fn new(naming: Naming, in_edges: Bits) -> Self {
        let only_declared = naming.names.unused_count(|id| in_edges.contains(id));
        Self { count: in_edges.len() + only_declared, naming, in_edges, only_declared }
    }

    pub(crate) fn is_bipartite(&self) -> bool {
        self.naming.names.is_bipartite()
    }

    /// The ids of the vertices that are in edges, in the order of their names.
    pub(crate) fn sorted_ids(&self) -> Vec<u32> {
        let mut ids: Vec<_> = self.in_edges.iter().collect();
        if !ids.is_sorted_by_key(|&id| self.naming.name(id)) {
            ids.sort_by_cached_key(|&id| self.naming.name(id));
        }
        ids
    }

    /// Merges the vertices that are only declared, which have no id, into some sorted `ids`.
    pub(crate) fn merge_declared(
        &self,
        ids: Vec<u32>,
    ) -> impl Iterator<Item = (Name<'_>, Option<u32>)> {
        let mut named = ids.into_iter().map(|id| (self.naming.name(id), Some(id))).peekable();
        let mut declared = self.naming.names.unused(|id| self.in_edges.contains(id)).peekable();
        iter::from_fn(move || {
            let is_first = |name: &Name<'_>| named.peek().is_none_or(|(other, _)| name < other);
            declared.next_if(is_first).map(|name| (name, None)).or_else(|| named.next())
        })
    }
}
