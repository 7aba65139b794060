//! Sending each edge to the host and the part of its worse end, as `[row, better rank]`.

use std::mem;
use std::sync::Arc;

use bytemuck::cast_slice;
use dynpipe_formats::{Edge, Renumbering};
use multiversion::multiversion;

use super::plan::Plan;
use crate::bits::Bits;
use crate::graph::{SLAB_EDGES, key};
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
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn sheets(mut edges: Vec<Edge>, plan: &Plan) -> Vec<Vec<u8>> {
    plan.rank_all(edges.as_flattened_mut());
    let (owners, parts, bounds) = (plan.owners, plan.parts(), &plan.bounds[..]);
    let count = owners.hosts as usize * parts;
    let mut bins =
        Vec::from_iter((0..count).map(|_| Vec::with_capacity(edges.len() / count * 9 / 8)));
    // No part can be smaller than one row, so an edge that makes up much of the input must not pile up.
    // Zero is a loop, and those are gone.
    let mut recent = [0; 1 << RECENT_BITS];
    for key in edges.into_iter().map(key) {
        let slot = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS);
        if mem::replace(&mut recent[slot as usize], key) != key {
            let (group, host) = owners.of((key >> 32) as u32);
            let part = bounds[1..parts].partition_point(|&bound| bound <= group);
            bins[host as usize * parts + part].push([group - bounds[part], key as u32]);
        }
    }
    let sheet = |bins: &[Vec<Edge>]| {
        let bytes = bins.iter().map(|bin| size_of_val(&bin[..])).sum();
        Sheet::packet(parts, bytes, |part, sheet| sheet.extend(cast_slice(&bins[part])))
    };
    bins.chunks(parts).map(sheet).collect()
}
