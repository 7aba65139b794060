//! The size of the largest component, when the sampled one does not hold most vertices.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::zeroed_vec;

use super::forest::UnionFind;
use crate::bits::Bits;
use crate::job::{Job, id_tasks};
use crate::pages::touch_page;
use crate::{Error, Phase};

/// With fewer children than one for so many ids, most pages of counts are never needed.
const SPARSE: u64 = 256;

/// The most children of any root, in a forest whose `children` all point at their roots.
pub(super) fn most_children(
    forest: &Arc<UnionFind>,
    children: &Arc<Bits>,
    id_bound: usize,
    job: &mut Job<'_, '_>,
) -> Result<u32, Error> {
    let (forest, children) = (Arc::clone(forest), Arc::clone(children));
    let (counts, is_dense) =
        (Arc::new(zeroed_vec(id_bound)), children.len() * SPARSE > id_bound as u64);
    let count = move |(task, ids)| {
        if is_dense {
            touch_page(&counts, task);
        }
        count(&forest, &counts, children.within(ids))
    };
    let tasks = id_tasks(id_bound).enumerate();
    job.fold(Phase::Labelling, tasks, move || count.clone(), 0, |most, own| *most = own.max(*most))
}

/// Adds some children to the counts of their roots, and gives the highest count that it has seen.
///
/// Children of one root that come in a row are counted together, which spares the lanes a cache line
/// that they would all write.
fn count(forest: &UnionFind, counts: &[AtomicU32], ids: impl Iterator<Item = u32>) -> u32 {
    let add = |root: u32, children| match children {
        0 => 0,
        _ => counts[root as usize].fetch_add(children, Relaxed) + children,
    };
    let (mut latest, mut children, mut most) = (0, 0, 0);
    for root in ids.map(|id| forest.parent(id)) {
        if root != latest {
            most = most.max(add(mem::replace(&mut latest, root), mem::take(&mut children)));
        }
        children += 1;
    }
    most.max(add(latest, children))
}
