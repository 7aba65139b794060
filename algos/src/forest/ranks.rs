//! Numbers for the vertices that have the order of their names.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::zeroed_vec;

use super::edge::Weighted;
use crate::graph::VertexNames;
use crate::job::{Job, id_tasks};
use crate::{Error, Phase};

/// Both lists are empty if the ids have that order already.
#[derive(Default)]
pub(super) struct Ranks {
    of_id: Vec<AtomicU32>,
    ids: Vec<u32>,
}

impl Ranks {
    pub(super) fn new(names: &VertexNames, job: &mut Job<'_, '_>) -> Result<Self, Error> {
        if names.ids_are_ordered() {
            return Ok(Self::default());
        }
        let ids = names.all_sorted(job)?;
        let (tasks, ranks) =
            (id_tasks(ids.len()), Arc::new(Self { of_id: zeroed_vec(ids.len()), ids }));
        let shared = Arc::clone(&ranks);
        let fill = move |task: Range<usize>| {
            task.for_each(|rank| {
                shared.of_id[shared.ids[rank] as usize].store(rank as u32, Relaxed)
            });
        };
        job.fold(Phase::Ranking, tasks, move || fill.clone(), (), |(), ()| {})?;
        Ok(Arc::into_inner(ranks).expect("the lanes have been dropped"))
    }

    #[inline]
    pub(super) fn rank(&self, edge: Weighted) -> Weighted {
        self.renumber(edge, |id| self.of_id[id as usize].load(Relaxed))
    }

    #[inline]
    pub(super) fn unrank(&self, edge: Weighted) -> Weighted {
        self.renumber(edge, |rank| self.ids[rank as usize])
    }

    #[inline]
    fn renumber(&self, edge: Weighted, number: impl Fn(u32) -> u32) -> Weighted {
        if self.ids.is_empty() { edge } else { edge.with_ends(edge.ends().map(number)) }
    }
}
