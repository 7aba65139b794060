//! Merging the forests of several hosts on the first.
//!
//! A host sends each vertex with its root. Most are in one giant tree, and take a bit each.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{cast_slice, pod_collect_to_vec};
use dynpipe_formats::{Edge, Renumbering};

use super::forest::UnionFind;
use super::labels::{find, likely_giant};
use crate::bits::ones;
use crate::job::{Job, id_tasks};
use crate::{Error, Phase};

/// Gives the first host the forest of the whole graph, whose ids are below `id_bound`.
pub(super) fn merge(
    own: Arc<UnionFind>,
    own_id_bound: usize,
    renumberings: Vec<Renumbering>,
    id_bound: usize,
    job: &mut Job<'_, '_>,
) -> Result<Arc<UnionFind>, Error> {
    let stays = renumberings.first().is_some_and(Renumbering::is_identity)
        && own.distances.len() >= id_bound;
    let (all, packets) = if stays {
        (own, Vec::new())
    } else {
        let (giant, tasks) = (likely_giant(&own, own_id_bound), id_tasks(own_id_bound).collect());
        let packets =
            job.try_map(Phase::Labelling, tasks, move |ids| Ok(pack(&own, ids, giant)))?;
        (Arc::new(UnionFind::new(id_bound)), packets)
    };
    let by_host = job.hosts().gather(packets)?.into_iter().enumerate();
    let tasks = by_host.flat_map(|(host, packets)| packets.into_iter().map(move |it| (host, it)));
    let (forest, is_shared) = (Arc::clone(&all), job.workers > 1);
    job.try_map(Phase::Labelling, tasks.collect(), move |(host, packet): (usize, Vec<u8>)| {
        let mut edges = unpack(&pod_collect_to_vec(&packet));
        if !renumberings[host].is_identity() {
            edges.as_flattened_mut().iter_mut().for_each(|id| *id = renumberings[host].apply(*id));
        }
        forest.unite(&edges, is_shared);
        Ok(())
    })?;
    Ok(all)
}

/// The first id, the giant's root, a count of words, so many with a bit for each id that is in the
/// giant, and then edges for the rest.
fn pack(forest: &UnionFind, ids: Range<usize>, giant: u32) -> Vec<u8> {
    let mut words = vec![ids.start as u32, giant, ids.len().div_ceil(32) as u32];
    let mut edges = Vec::<Edge>::new();
    for first in ids.clone().step_by(32) {
        let (mut in_giant, mut children) = (0, 0u64);
        for (bit, id) in (first..ids.end.min(first + 32)).map(|id| id as u32).enumerate() {
            // Earlier ids point at their roots by now, so the walk is short.
            let root = find(forest, forest.parent(id));
            forest.distances[id as usize].store(id - root, Relaxed);
            in_giant |= u32::from((root == giant) & (root != id)) << bit;
            children |= u64::from(root != id) << bit;
        }
        let marked = u64::from((forest.marked[first / 64].load(Relaxed) >> (first % 64)) as u32);
        let others = ones((children | marked) & !u64::from(in_giant)).map(|bit| first as u32 + bit);
        edges.extend(others.map(|id| [id, forest.parent(id)]));
        words.push(in_giant);
    }
    [cast_slice::<_, u8>(&words), cast_slice(&edges)].concat()
}

fn unpack(words: &[u32]) -> Vec<Edge> {
    let Some((&[first, giant, count], rest)) = words.split_first_chunk() else { return Vec::new() };
    let (bits, others) = rest.split_at(count as usize);
    let mut edges = Vec::with_capacity(32 * bits.len());
    for (at, &word) in (0..).zip(bits) {
        edges.extend(ones(word.into()).map(|bit| [first + 32 * at + bit, giant]));
    }
    edges.extend_from_slice(others.as_chunks().0);
    edges
}
