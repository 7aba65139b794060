//! Union-find by Rem's algorithm, with splicing, for many lanes at once.
//!
//! A parent's id is never above its child's. A union climbs both paths at once, always on the side
//! with the higher parent, and hangs each vertex that it leaves on the other side. It can stop as
//! soon as the parents agree, which for most edges is before the first step, and so writes nothing.
//!
//! Only the hanging of a root needs a compare-and-swap. Any other write replaces a parent that its
//! union goes on to unite with the new one, both of lower id. By induction on the id, every parent
//! that a vertex ever had ends up in its tree, whichever writes are lost and however stale a read is.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{try_zeroed_slice_box, zeroed_slice_box};
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use crate::bits::ones;
use crate::graph::EdgeSink;
use crate::job::Job;
use crate::{Error, Phase};

/// How many edges ahead the parents are fetched.
const LOOKAHEAD: usize = 16;
const ROOM_TO_GROW: usize = 4;
/// The first forest has room for an id for every so many bytes of input, up to a limit.
const BYTES_PER_ID: u64 = 16;
const MOST_FIRST_IDS: u64 = 1 << 23;
/// The ids in one task. A multiple of 64, so that a task has whole words of a bit set.
const TASK_IDS: usize = 1 << 15;

pub(super) struct Forest {
    /// How far below each id its parent is. Zeroed memory is thus a forest of roots, and room that is
    /// never used is never touched.
    pub(super) distances: Box<[AtomicU32]>,
    /// A bit for each id. It is set for ids that must count as vertices even if they are roots.
    pub(super) marked: Box<[AtomicU64]>,
}

impl Forest {
    /// With room for `ids`, or for `least` if the system has no more address space to give.
    pub(super) fn new(ids: usize, least: usize) -> Self {
        let distances = try_zeroed_slice_box(ids).unwrap_or_else(|()| zeroed_slice_box(least));
        Self { marked: zeroed_slice_box(distances.len().div_ceil(64)), distances }
    }

    #[inline(always)]
    pub(super) fn parent(&self, id: u32) -> u32 {
        id - self.distances[id as usize].load(Relaxed)
    }

    #[inline]
    pub(super) fn mark(&self, id: u32) {
        let (word, bit) = (&self.marked[id as usize / 64], 1 << (id % 64));
        if word.load(Relaxed) & bit == 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    fn unite_all<const SHARED: bool>(&self, edges: &[Edge]) {
        for (index, &[a, b]) in edges.iter().enumerate() {
            if let Some(&[a, b]) = edges.get(index + LOOKAHEAD) {
                prefetch_index(&self.distances, a as usize);
                prefetch_index(&self.distances, b as usize);
            }
            // A loop leaves no trace in the parents, but makes its id a vertex.
            if a == b {
                self.mark(a);
            }
            unite::<SHARED>(&self.distances, a, b);
        }
    }

    /// Adds what `smaller` knows of these ids.
    fn absorb(&self, smaller: &Self, ids: Range<usize>) {
        for word in ids.start / 64..ids.end.div_ceil(64) {
            ones(smaller.marked[word].load(Relaxed))
                .for_each(|bit| self.mark(64 * word as u32 + bit));
        }
        for id in ids.map(|id| id as u32).filter(|&id| smaller.parent(id) != id) {
            unite::<true>(&self.distances, id, smaller.parent(id));
        }
    }
}

#[inline(always)]
fn unite<const SHARED: bool>(distances: &[AtomicU32], mut a: u32, mut b: u32) {
    let above = |id: u32| id - distances[id as usize].load(Relaxed);
    let (mut above_a, mut above_b) = (above(a), above(b));
    while above_a != above_b {
        if above_a < above_b {
            mem::swap(&mut a, &mut b);
            mem::swap(&mut above_a, &mut above_b);
        }
        let distance = &distances[a as usize];
        if SHARED && a == above_a {
            let Err(newer) = distance.compare_exchange(0, a - above_b, Relaxed, Relaxed) else {
                return;
            };
            above_a = a - newer;
            continue;
        }
        distance.store(a - above_b, Relaxed);
        if a == above_a {
            return;
        }
        a = above_a;
        above_a = above(a);
    }
}

/// A forest cannot grow while lanes use it. So when the ids outgrow it, later edges go to a larger
/// one, and the forests are merged at the end.
pub(super) struct Forests {
    /// Each with the bound on its ids. The last is the largest.
    all: Vec<(Arc<Forest>, usize)>,
    is_shared: bool,
}

impl Forests {
    pub(super) fn new(input_bytes: Option<u64>, is_shared: bool) -> Self {
        let ids = MOST_FIRST_IDS.min(input_bytes.unwrap_or(0) / BYTES_PER_ID) as usize;
        Self { all: vec![(Arc::new(Forest::new(ids, 0)), 0)], is_shared }
    }

    /// Gives one forest with every edge, and the bound on its ids.
    pub(super) fn merge(mut self, job: &mut Job<'_, '_>) -> Result<(Arc<Forest>, usize), Error> {
        let (largest, id_bound) = self.all.pop().expect("there is always a forest");
        let parts = self.all.iter().flat_map(|(forest, bound)| {
            id_tasks(*bound).map(|ids| (Arc::clone(&largest), Arc::clone(forest), ids))
        });
        let parts: Vec<_> = parts.collect();
        drop(self);
        if !parts.is_empty() {
            let absorb = |(all, part, ids): (Arc<Forest>, Arc<Forest>, _)| all.absorb(&part, ids);
            job.fold(Phase::Labelling, parts.into_iter(), move || absorb, (), |(), ()| {})?;
        }
        Ok((largest, id_bound))
    }
}

impl EdgeSink for Forests {
    type Shared = (Arc<Forest>, bool);

    fn in_order(&mut self, _: &[Edge], id_bound: usize) -> Self::Shared {
        if self.all.last().is_none_or(|(forest, _)| forest.distances.len() < id_bound) {
            let forest =
                Forest::new(id_bound.saturating_mul(ROOM_TO_GROW), id_bound + id_bound / 4);
            self.all.push((Arc::new(forest), 0));
        }
        let (forest, bound) = self.all.last_mut().expect("there is always a forest");
        *bound = id_bound;
        (Arc::clone(forest), self.is_shared)
    }

    fn in_parallel((forest, is_shared): Self::Shared, edges: &[Edge]) {
        if is_shared { forest.unite_all::<true>(edges) } else { forest.unite_all::<false>(edges) }
    }
}

/// The ids below `bound`, in tasks.
pub(super) fn id_tasks(bound: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    (0..bound).step_by(TASK_IDS).map(move |first| first..bound.min(first + TASK_IDS))
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    /// Threads race through the two halves of a tree, so one lost union would split it.
    #[test]
    fn racing_unions_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut ids: Vec<u32> = (0..4000).collect();
            random.shuffle(&mut ids);
            let tree: Vec<_> =
                (1..ids.len()).map(|at| [ids[at], ids[random.usize(..at)]]).collect();
            let (forest, start) = (Forest::new(ids.len(), 0), Barrier::new(2));
            thread::scope(|scope| {
                for half in tree.chunks(ids.len() / 2) {
                    scope.spawn(|| {
                        start.wait();
                        forest.unite_all::<true>(half);
                    });
                }
            });
            assert_eq!(ids.iter().filter(|&&id| forest.parent(id) == id).count(), 1);
        }
    }
}
