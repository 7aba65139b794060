//! Union-find by Rem's algorithm, with splicing.
//!
//! A parent's id is never above its child's. A union climbs both paths at once, always on the side
//! with the higher parent, and hangs each vertex that it leaves on the other side. It can stop as
//! soon as the parents agree, which for most edges is before the first step.
//!
//! Several filters may unite in one forest at once, and only the hanging of a root needs a
//! compare-and-swap. Any other write replaces a parent that its union goes on to unite with the new
//! one, both of lower id. By induction on the id, every parent that a vertex ever had ends up in its
//! tree, whichever writes are lost and however stale a read is.

use std::mem;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::answer::Partition;
use crate::bits::{Bits, ones};
use crate::{Error, Runner};

/// How many edges ahead the parents are fetched.
const LOOKAHEAD: usize = 16;
const ROOM_TO_GROW: usize = 4;
/// Long enough that two filters seldom write to one cache line, where edges are in order.
const SHARE_EDGES: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Forest {
    parents: Vec<AtomicU32>,
    /// A loop leaves no trace in the parents, but makes its id a vertex.
    in_loops: Bits,
}

impl Forest {
    pub(super) fn add(&mut self, edges: &[Edge], id_bound: usize) {
        if id_bound > self.parents.capacity() {
            // Room costs nothing until it is used, while each move touches new pages.
            let room = id_bound.saturating_mul(ROOM_TO_GROW) - self.parents.len();
            let _ = self.parents.try_reserve_exact(room);
        }
        self.grow(id_bound);
        unite_all::<false>(&self.parents, edges, |id| self.in_loops.insert(id));
    }

    /// Has filters add a share of the edges each.
    pub(super) fn add_in_shares(
        &mut self,
        edges: &[Edge],
        id_bound: usize,
        runner: &mut Runner,
    ) -> Result<(), Error> {
        self.grow(id_bound);
        let Self { parents, in_loops } = self;
        let unite = |share| {
            let mut loops = Vec::new();
            unite_all::<true>(parents, share, |id| loops.push(id));
            loops
        };
        let keep = |loops: Vec<u32>| loops.into_iter().for_each(|id| in_loops.insert(id));
        runner.fold(edges.chunks(SHARE_EDGES), || unite, keep)
    }

    fn grow(&mut self, id_bound: usize) {
        self.parents.extend((self.parents.len()..id_bound).map(|id| AtomicU32::new(id as u32)));
    }

    /// Replaces the parents by labels. In ascending order, a parent has its label before its child.
    pub(super) fn into_partition(self) -> Partition {
        let Self { parents, in_loops } = self;
        let mut labels: Vec<_> = parents.into_iter().map(AtomicU32::into_inner).collect();
        let mut labelled = vec![0u64; labels.len().div_ceil(64)];
        let mut sizes = Vec::new();
        // The latest label and its uncounted vertices, which are mostly the giant component's.
        let (mut latest, mut uncounted) = (0, 0);
        for word in 0..labelled.len() {
            let first = 64 * word;
            let parents = labels[first..].iter().take(64).enumerate();
            let children = parents.fold(0, |children, (bit, &parent)| {
                children | u64::from(parent as usize != first + bit) << bit
            });
            labelled[word] = children;
            for id in ones(children).map(|bit| first + bit as usize) {
                let parent = labels[id] as usize;
                if labelled[parent / 64] >> (parent % 64) & 1 == 0 {
                    labelled[parent / 64] |= 1 << (parent % 64);
                    labels[parent] = sizes.len() as u32;
                    sizes.push(1);
                }
                let label = labels[parent];
                labels[id] = label;
                if label != latest {
                    sizes[mem::replace(&mut latest, label) as usize] += mem::take(&mut uncounted);
                }
                uncounted += 1;
            }
        }
        if let Some(size) = sizes.get_mut(latest as usize) {
            *size += uncounted;
        }
        let mut vertices = Bits::from_words(labelled);
        for id in in_loops.iter() {
            if !vertices.contains(id) {
                vertices.insert(id);
                labels[id as usize] = sizes.len() as u32;
                sizes.push(1);
            }
        }
        Partition { vertices, labels, sizes }
    }
}

fn unite_all<const SHARED: bool>(
    parents: &[AtomicU32],
    edges: &[Edge],
    mut on_loop: impl FnMut(u32),
) {
    for (index, &[a, b]) in edges.iter().enumerate() {
        if let Some(&[a, b]) = edges.get(index + LOOKAHEAD) {
            prefetch_index(parents, a as usize);
            prefetch_index(parents, b as usize);
        }
        if a == b {
            on_loop(a);
        }
        unite::<SHARED>(parents, a, b);
    }
}

#[inline(always)]
fn unite<const SHARED: bool>(parents: &[AtomicU32], mut a: u32, mut b: u32) {
    let above = |id: u32| parents[id as usize].load(Relaxed);
    let (mut above_a, mut above_b) = (above(a), above(b));
    while above_a != above_b {
        if above_a < above_b {
            mem::swap(&mut a, &mut b);
            mem::swap(&mut above_a, &mut above_b);
        }
        let parent = &parents[a as usize];
        if SHARED && a == above_a {
            let Err(newer) = parent.compare_exchange(a, above_b, Relaxed, Relaxed) else { return };
            above_a = newer;
            continue;
        }
        parent.store(above_b, Relaxed);
        if a == above_a {
            return;
        }
        a = above_a;
        above_a = above(a);
    }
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
            let (mut forest, start) = (Forest::default(), Barrier::new(2));
            forest.grow(ids.len());
            thread::scope(|scope| {
                for half in tree.chunks(ids.len() / 2) {
                    scope.spawn(|| {
                        start.wait();
                        unite_all::<true>(&forest.parents, half, drop);
                    });
                }
            });
            assert_eq!(forest.into_partition().sizes, [4000]);
        }
    }
}
