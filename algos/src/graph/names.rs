//! What the vertices are called.

use dynpipe_formats::{Name, Names, Naming, Numbering, Report};

use crate::Error;

/// What the ids of a graph stand for, and how its input was read.
#[derive(Debug)]
pub struct VertexNames {
    pub(super) names: Names,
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
