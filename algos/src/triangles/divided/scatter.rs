//! Sending each edge to the host and the part of its worse end, as `[row, better rank]`.

use std::mem;
use std::sync::Arc;

use bytemuck::cast_slice;
use dynpipe_formats::{Edge, Renumbering};

use super::plan::Plan;
use crate::bits::Bits;
use crate::graph::{SLAB_EDGES, key};
use crate::group::Groups;
use crate::job::Job;
use crate::spill::{Disk, Sheet, Stored, file_by_bin};
use crate::triangles::degrees::drop_loops;
use crate::{Error, Phase};

const RECENT_BITS: u32 = 10;

type Part = Vec<Stored<Edge>>;

/// Gives this host's edges by part, and the ids at which it has dropped a loop.
pub(super) fn scatter(
    slabs: Vec<Stored<Edge>>,
    renumbering: Renumbering,
    plan: &Arc<Plan>,
    disk: Option<Arc<Disk>>,
    job: &mut Job<'_, '_>,
) -> Result<(Vec<Part>, Bits), Error> {
    let (hosts, renumbering, mut in_loops) = (job.hosts(), Arc::new(renumbering), Bits::default());
    let mut parts = Vec::from_iter((0..plan.parts()).map(|_| Vec::new()));
    let most = plan.round_bytes(job.workers).max(job.workers * SLAB_EDGES * size_of::<Edge>());
    for round in hosts.rounds(slabs, most, |slab| slab.len() * size_of::<Edge>())? {
        let shared = (Arc::clone(plan), Arc::clone(&renumbering));
        let made = job.try_map(Phase::Grouping, round, move |slab: Stored<Edge>| {
            let ((plan, renumbering), mut edges) = (&shared, slab.into_vec()?);
            if !renumbering.is_identity() {
                edges.as_flattened_mut().iter_mut().for_each(|id| *id = renumbering.apply(*id));
            }
            Ok((drop_loops(&mut edges), sheets(edges, plan)))
        })?;
        let (loops, sheets): (Vec<_>, _) = made.into_iter().unzip();
        loops.into_iter().flatten().for_each(|id| in_loops.insert(id));
        file_by_bin(hosts.shuffle(sheets)?, &mut parts, disk.clone(), job)?;
    }
    Ok((parts, in_loops))
}

/// One for each host.
fn sheets(mut edges: Vec<Edge>, plan: &Plan) -> Vec<Vec<u8>> {
    drop_recent_repeats(&mut edges);
    plan.rank_all(edges.as_flattened_mut());
    let (owners, parts) = (plan.owners, plan.parts());
    let bins = Vec::from_iter(edges.iter_mut().map(|edge| {
        let (worse, better) = (edge[0].max(edge[1]), edge[0].min(edge[1]));
        let group = owners.group_of(worse);
        let part = plan.bounds[1..parts].partition_point(|&bound| bound <= group);
        *edge = [group - plan.bounds[part], better];
        owners.host_of(worse) * parts as u32 + part as u32
    }));
    let by_bin = || bins.iter().map(|&bin| bin as usize).zip(edges.iter().copied());
    let groups = Groups::new(owners.hosts as usize * parts, by_bin);
    let sheet = |first: usize| {
        let bytes = (groups.starts[first + parts] - groups.starts[first]) * size_of::<Edge>();
        Sheet::packet(parts, bytes, |part, it| it.extend(cast_slice(groups.get(first + part))))
    };
    (0..owners.hosts as usize).map(|host| sheet(host * parts)).collect()
}

/// No part can be smaller than one row, so an edge that makes up much of the input must not pile up.
fn drop_recent_repeats(edges: &mut Vec<Edge>) {
    // Zero is a loop, and those are gone.
    let (mut recent, mut kept) = ([0; 1 << RECENT_BITS], 0);
    for at in 0..edges.len() {
        let key = key(edges[at]);
        let slot = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS);
        edges[kept] = edges[at];
        kept += usize::from(mem::replace(&mut recent[slot as usize], key) != key);
    }
    edges.truncate(kept);
}
