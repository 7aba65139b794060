//! The order of the vertices and the bounds of the parts, which the first host chooses from a sample.
//!
//! Exact degrees would take a pass over the edges and memory for every id. Any order gives the right
//! count, and most of the gain is in putting the hubs first.

use std::cmp::Reverse;
use std::io;

use bytemuck::{cast_slice, pod_collect_to_vec};
use dynpipe_formats::{Edge, Renumbering};

use crate::Error;
use crate::hosts::Hosts;
use crate::job::Job;
use crate::spill::{Stored, round_bytes};
use crate::triangles::edges::{EDGE_BYTES, SAMPLE_STEP};
use crate::triangles::place::{Owners, Place};

/// A sample has so many edges, or this fraction of them if that is more.
const SAMPLE_EDGES: usize = 1 << 18;
const SAMPLE_FRACTION: usize = 256;
/// The room that a sampled edge may take.
const SAMPLE_BYTES: usize = 128;
/// A hub is in the sample at least so often.
const HUB_COUNT: usize = 3;
/// A row's header and its degree.
const ROW_BYTES: usize = 12;

pub(super) struct Plan {
    /// Their ids, by rank.
    pub(super) hubs: Vec<u32>,
    ranks: HubRanks,
    pub(super) owners: Owners,
    /// The first group of each part, and last where they end.
    pub(super) bounds: Vec<u32>,
    /// That of the host which has least.
    room: usize,
}

impl Plan {
    /// `samples` stand for the slabs that are on disk. `room` gives this host's, for so much data.
    pub(super) fn agree(
        [slabs, samples]: [&[Stored<Edge>]; 2],
        renumbering: &Renumbering,
        id_bound: usize,
        room: impl Fn(u64) -> usize,
        job: &Job<'_, '_>,
    ) -> Result<Self, Error> {
        let hosts = job.hosts();
        let edges: usize =
            hosts.of_all(&slabs.iter().map(Stored::len).sum::<usize>())?.iter().sum();
        let own_room = room(((edges * EDGE_BYTES + id_bound * ROW_BYTES) / hosts.count()) as u64);
        let room = hosts.of_all(&own_room)?.into_iter().fold(own_room, usize::min);
        let wanted = (edges / SAMPLE_FRACTION).min(room / SAMPLE_BYTES).max(SAMPLE_EDGES);
        let step = edges.div_ceil(wanted).max(1).next_multiple_of(SAMPLE_STEP);
        let mut sample = sample(slabs, samples, step)?;
        sample.as_flattened_mut().iter_mut().for_each(|id| *id = renumbering.apply(*id));
        let sample = hosts.gather(vec![cast_slice(&sample).to_vec()])?.concat().concat();

        let owners = Owners::new(hosts.count());
        let (hubs, bounds) = hosts.of_first(|| {
            let sample = pod_collect_to_vec::<u8, Edge>(&sample);
            let hubs = hubs(&sample, id_bound);
            let ranks = HubRanks::new(&hubs);
            let group = |&[a, b]: &Edge| owners.of(ranks.of(a).max(ranks.of(b))).0;
            let groups = (hubs.len() + id_bound).div_ceil(hosts.count()).max(1);
            let weight = step * EDGE_BYTES / hosts.count();
            // The rest is for the rounds, and for the error of the sample.
            (hubs, bounds(sample.iter().map(group).collect(), weight, groups, room / 4 * 3))
        })?;
        Ok(Self { ranks: HubRanks::new(&hubs), hubs, owners, bounds, room })
    }

    pub(super) fn parts(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(super) fn place(&self, part: usize, hosts: &Hosts) -> Place {
        Place::new(self.owners, hosts.index(), self.bounds[part]..self.bounds[part + 1])
    }

    pub(super) fn rank_bound(&self) -> usize {
        self.bounds[self.parts()] as usize * self.owners.hosts as usize
    }

    /// Each round makes new marks, so it grows with those.
    pub(super) fn round_bytes(&self, workers: usize) -> usize {
        round_bytes(self.room, workers.max((workers * self.rank_bound()) >> 24))
    }

    #[inline(always)]
    pub(super) fn rank_all(&self, ids: &mut [u32]) {
        if !self.hubs.is_empty() {
            ids.iter_mut().for_each(|id| *id = self.ranks.of(*id));
        }
    }
}

/// One in every `step` edges.
fn sample(slabs: &[Stored<Edge>], samples: &[Stored<Edge>], step: usize) -> io::Result<Vec<Edge>> {
    let (mut sample, mut skipped) = (Vec::new(), 0);
    let mut take = |edges: &[Edge], spacing: usize| {
        sample.extend(edges.iter().skip(skipped * spacing).step_by(step / SAMPLE_STEP * spacing));
        let (period, seen) = (step / SAMPLE_STEP, edges.len().div_ceil(spacing));
        skipped = (skipped + period - seen % period) % period;
    };
    for slab in slabs {
        if let Stored::Memory(edges) = slab {
            take(edges, SAMPLE_STEP);
        }
    }
    for stored in samples {
        take(&stored.load()?, 1);
    }
    Ok(sample)
}

/// The ids that a sample has at least twice as often as the mean, the most frequent first.
fn hubs(sample: &[Edge], id_bound: usize) -> Vec<u32> {
    let mut ends = sample.as_flattened().to_vec();
    ends.sort_unstable();
    let least = HUB_COUNT.max(2 * ends.len() / id_bound.max(1));
    let runs = ends.chunk_by(u32::eq).filter(|run| run.len() >= least);
    let mut hubs = Vec::from_iter(runs.map(|run| (Reverse(run.len()), run[0])));
    hubs.sort_unstable();
    // In an even graph chance makes a few, and ranking those would only take time.
    if hubs.iter().map(|(count, _)| count.0).sum::<usize>() < ends.len() / 10 {
        hubs.retain(|(count, _)| count.0 >= 4 * least);
    }
    // A hub leaves its own place among the ids empty, and ranks must not run out.
    hubs.into_iter().map(|(_, id)| id).take(u32::MAX as usize - id_bound).collect()
}

/// Cuts the groups into parts of about one size, within the room. Each `sampled` group stands for
/// edges of this `weight`.
fn bounds(mut sampled: Vec<u32>, weight: usize, groups: usize, room: usize) -> Vec<u32> {
    let total = sampled.len() * weight + groups * ROW_BYTES;
    let (parts, mut bounds) = (total.div_ceil(room), vec![0]);
    if parts > 1 {
        sampled.sort_unstable();
    }
    let below = |group: usize| {
        sampled.partition_point(|&it| (it as usize) < group) * weight + group * ROW_BYTES
    };
    for part in 1..parts {
        let (mut low, mut high) = (0, groups);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if below(middle) < total / parts * part {
                (middle + 1, high)
            } else {
                (low, middle)
            };
        }
        bounds.push(low as u32);
    }
    bounds.push(groups as u32);
    bounds.dedup();
    bounds
}

/// The rank of any id, in two bits for each.
struct HubRanks {
    /// For each 64 ids up to the last hub: which are hubs, and how many hubs come before them.
    words: Vec<(u64, u32)>,
    /// The ranks of the hubs in the order of their ids, and one more.
    ranks: Vec<u32>,
}

impl HubRanks {
    fn new(hubs: &[u32]) -> Self {
        let mut by_id = Vec::from_iter(hubs.iter().copied().zip(0..));
        by_id.sort_unstable();
        let mut words = vec![(0, 0); by_id.last().map_or(0, |&(id, _)| id as usize / 64 + 1)];
        for (before, &(id, _)) in by_id.iter().enumerate().rev() {
            let word = &mut words[id as usize / 64];
            *word = (word.0 | 1 << (id % 64), before as u32);
        }
        Self { words, ranks: by_id.into_iter().map(|(_, rank)| rank).chain([0]).collect() }
    }

    #[inline(always)]
    fn of(&self, id: u32) -> u32 {
        let (bits, before) = self.words.get(id as usize / 64).copied().unwrap_or_default();
        let as_hub =
            self.ranks[(before + (bits & ((1u64 << (id % 64)) - 1)).count_ones()) as usize];
        let as_other = id + (self.ranks.len() - 1) as u32;
        std::hint::select_unpredictable(bits >> (id % 64) & 1 == 1, as_hub, as_other)
    }
}
