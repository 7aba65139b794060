//! Merging the forests of several hosts on the first. The forest of some forests is that of all their edges.

use std::mem;

use dynpipe_formats::Renumbering;

use super::buffer::Buffer;
use super::edge::Weighted;
use crate::graph::VertexNames;
use crate::job::Job;
use crate::{Error, Phase};

/// The forests of so many hosts are merged at a time, which bounds the first host's memory.
const HOSTS_AT_ONCE: usize = 3;

/// `own` has been reduced. The first host gets the forest of the whole graph, and the others none.
pub(super) fn merge(
    mut own: Buffer,
    sign: f64,
    renumberings: &[Renumbering],
    names: &VertexNames,
    job: &mut Job<'_, '_>,
) -> Result<Buffer, Error> {
    let (hosts, mut all) = (job.hosts(), Buffer::new(sign, false));
    let loops = hosts.deal::<_, Vec<u32>>([Vec::from_iter(own.in_edges.iter())])?;
    for (ids, renumbering) in loops.into_iter().zip(renumberings) {
        ids.into_iter().for_each(|id| all.in_edges.insert(renumbering.apply(id)));
    }
    for turn in 0..hosts.count().div_ceil(HOSTS_AT_ONCE) {
        let is_ours = hosts.index() / HOSTS_AT_ONCE == turn;
        let slabs = if is_ours { mem::take(&mut own.forest) } else { Vec::new() };
        let packets = job.try_map(Phase::Spanning, slabs, |slab: Vec<Weighted>| {
            Ok(Vec::from_iter(slab.into_iter().map(Weighted::to_bytes)).into_flattened())
        })?;
        for (packets, renumbering) in hosts.gather(packets)?.into_iter().zip(renumberings) {
            let renumbering = if packets.is_empty() { continue } else { renumbering.clone() };
            all.add(job.try_map(Phase::Spanning, packets, move |packet: Vec<u8>| {
                let edges = packet.as_chunks().0.iter().copied().map(Weighted::from_bytes);
                Ok(edges
                    .map(|it| it.with_ends(it.ends().map(|id| renumbering.apply(id))))
                    .collect())
            })?);
        }
        all.reduce(names, job)?;
    }
    Ok(all)
}
