//! Edges from memory, whose numbers may be too large to serve as ids.

use dynpipe_formats::Edge;
use hashbrown::HashMap;

use super::Naming;
use crate::{Error, Runner};

const BLOCK_EDGES: usize = 1 << 13;
/// Arrays of this many ids, and as many more as the edges have ends, cost little beside the input.
const FREE_IDS: usize = 1 << 16;

pub(super) fn stream(
    edges: &[Edge],
    runner: &mut Runner,
    mut take: impl FnMut(&[Edge], usize) + Send,
) -> Result<Naming, Error> {
    let mut ids = Ids { limit: limit(edges), ..Ids::default() };
    let mut renamed = Vec::new();
    let with_bound = || |block| (block, bound(block));
    runner.fold(edges.chunks(BLOCK_EDGES), with_bound, |(block, bound)| {
        if ids.large.is_empty() && bound <= ids.limit {
            ids.direct = ids.direct.max(bound);
            return take(block, ids.direct);
        }
        renamed.clear();
        renamed.extend(block.iter().map(|edge| edge.map(|number| ids.of(number))));
        take(&renamed, ids.direct + ids.large.len());
    })?;
    Ok(Naming::of_memory(ids.direct, ids.large, edges.len()))
}

/// Edges whose numbers are small enough to be their own ids.
pub(crate) struct AtHand<'a> {
    pub(crate) edges: &'a [Edge],
    pub(crate) id_bound: usize,
    pub(crate) naming: Naming,
}

pub(super) fn as_ids<'a>(
    edges: &'a [Edge],
    runner: &mut Runner,
) -> Result<Option<AtHand<'a>>, Error> {
    let mut id_bound = 0;
    runner.fold(edges.chunks(BLOCK_EDGES), || bound, |bound| id_bound = bound.max(id_bound))?;
    let naming = Naming::of_memory(id_bound, Vec::new(), edges.len());
    Ok((id_bound <= limit(edges)).then_some(AtHand { edges, id_bound, naming }))
}

fn limit(edges: &[Edge]) -> usize {
    FREE_IDS + 2 * edges.len()
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn bound(edges: &[Edge]) -> usize {
    edges.as_flattened().iter().fold(0, |most, &end| most.max(end)) as usize + 1
}

/// Numbers are their own ids until one exceeds the limit. From then on new ones get the next id.
#[derive(Default)]
struct Ids {
    limit: usize,
    direct: usize,
    large: Vec<u32>,
    by_number: HashMap<u32, u32>,
}

impl Ids {
    fn of(&mut self, number: u32) -> u32 {
        if (number as usize) < self.direct {
            return number;
        }
        *self.by_number.entry(number).or_insert_with(|| {
            self.large.push(number);
            (self.direct + self.large.len() - 1) as u32
        })
    }
}
