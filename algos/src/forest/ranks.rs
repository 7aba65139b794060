//! Numbers for the vertices that have the order of their names.

use super::edge::Weighted;
use crate::Error;
use crate::graph::VertexNames;
use crate::job::Job;

/// Both lists are empty if the ids have that order already.
#[derive(Default)]
pub(super) struct Ranks {
    of_id: Vec<u32>,
    ids: Vec<u32>,
}

impl Ranks {
    pub(super) fn new(names: &VertexNames, job: &mut Job<'_, '_>) -> Result<Self, Error> {
        if names.ids_are_ordered() {
            return Ok(Self::default());
        }
        let ids = names.all_sorted(job)?;
        let mut of_id = vec![0; ids.len()];
        ids.iter().zip(0..).for_each(|(&id, rank)| of_id[id as usize] = rank);
        Ok(Self { of_id, ids })
    }

    #[inline]
    pub(super) fn rank(&self, edge: Weighted) -> Weighted {
        renumber(edge, &self.of_id)
    }

    #[inline]
    pub(super) fn unrank(&self, edge: Weighted) -> Weighted {
        renumber(edge, &self.ids)
    }
}

#[inline]
fn renumber(edge: Weighted, numbers: &[u32]) -> Weighted {
    if numbers.is_empty() {
        return edge;
    }
    edge.with_ends(edge.ends().map(|end| numbers[end as usize]))
}
