//! Labelling each vertex with the root of its tree, in parallel.
//!
//! Each task points its own ids at their roots, and shortens the paths that it walks. All of those
//! writes only ever move a parent further up its tree, and so to a lower id: a task's own store is
//! the root itself, and any other is a `fetch_max` on the distance. So whichever order they land in,
//! every vertex ends at its root.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::forest::UnionFind;
use super::sizes::most_children;
use crate::bits::{Bits, ones};
use crate::job::{Job, id_tasks};
use crate::{Error, Phase};

const SAMPLES: usize = 64;

/// The vertices that are in edges, by component.
pub(super) struct Labels {
    /// The parent of each vertex is its label.
    pub(super) forest: Arc<UnionFind>,
    pub(super) vertices: Bits,
    pub(super) components: u64,
    pub(super) largest: u64,
}

/// What a task has found.
#[derive(Default)]
struct Labelled {
    /// A bit for each of its ids, which is set unless that is a root.
    children: Vec<u64>,
    /// How many of them are children of the likely giant.
    in_giant: u32,
}

impl Labels {
    pub(super) fn of_sets(sets: impl Iterator<Item = Vec<u32>>, id_bound: usize) -> Self {
        let (forest, vertices) = (Arc::new(UnionFind::new(id_bound)), Bits::default());
        let mut labels = Self { forest, vertices, components: 0, largest: 0 };
        for set in sets {
            let root = set.iter().copied().min().unwrap_or_default();
            for &id in &set {
                labels.vertices.insert(id);
                labels.forest.distances[id as usize].store(id - root, Relaxed);
            }
            labels.components += 1;
            labels.largest = labels.largest.max(set.len() as u64);
        }
        labels
    }

    pub(super) fn of_forest(
        forest: Arc<UnionFind>,
        id_bound: usize,
        job: &mut Job<'_, '_>,
    ) -> Result<Self, Error> {
        let (shared, giant) = (Arc::clone(&forest), likely_giant(&forest, id_bound));
        let label = move |ids| label(&shared, ids, giant);
        let Labelled { children, in_giant } = job.fold(
            Phase::Labelling,
            id_tasks(id_bound),
            move || label.clone(),
            Labelled::default(),
            |all, part| {
                all.children.extend(part.children);
                all.in_giant += part.in_giant;
            },
        )?;
        if in_giant > 0 {
            forest.mark(giant);
        }
        let children = Arc::new(Bits::from_words(children));
        let (all_children, is_giant) = (children.len(), 2 * u64::from(in_giant) >= children.len());
        let most =
            if is_giant { in_giant } else { most_children(&forest, &children, id_bound, job)? };
        let mut vertices = Arc::into_inner(children).expect("the lanes have been dropped");
        let marked = forest.marked[..id_bound.div_ceil(64)].iter().map(|word| word.load(Relaxed));
        vertices.insert_all(&Bits::from_words(marked.collect()));
        let components = vertices.len() - all_children;
        let largest = if components == 0 { 0 } else { u64::from(most) + 1 };
        Ok(Self { forest, vertices, components, largest })
    }
}

/// The root that is most common in a sample. If its tree has most vertices, no other need be counted.
pub(super) fn likely_giant(forest: &UnionFind, id_bound: usize) -> u32 {
    let samples = (0..id_bound).step_by((id_bound / SAMPLES) | 1);
    let mut roots = Vec::from_iter(samples.map(|id| find(forest, id as u32)));
    roots.sort_unstable();
    roots.chunk_by(u32::eq).max_by_key(|same| same.len()).map_or(0, |same| same[0])
}

/// Points the ids at their roots, and marks those roots but for the giant.
fn label(forest: &UnionFind, ids: Range<usize>, giant: u32) -> Labelled {
    let mut part = Labelled::default();
    for (first, distances) in (ids.start..).step_by(64).zip(forest.distances[ids].chunks(64)) {
        // Gaps among the ids are only read, and so need no memory.
        if distances.iter().all(|distance| distance.load(Relaxed) == 0) {
            part.children.push(0);
            continue;
        }
        let (mut children, mut in_giant) = (0u64, 0u64);
        for (bit, distance) in distances.iter().enumerate() {
            // Earlier ids point at their roots already, so there is seldom more to do.
            let id = (first + bit) as u32;
            let root = find(forest, id - distance.load(Relaxed));
            distance.store(id - root, Relaxed);
            children |= u64::from(root != id) << bit;
            in_giant |= u64::from(root == giant) << bit;
        }
        ones(children & !in_giant).for_each(|bit| forest.mark(forest.parent(first as u32 + bit)));
        part.in_giant += (children & in_giant).count_ones();
        part.children.push(children);
    }
    part
}

/// The root of a tree, with the path to it halved.
#[inline]
pub(super) fn find(forest: &UnionFind, mut id: u32) -> u32 {
    loop {
        let parent = forest.parent(id);
        let grandparent = forest.parent(parent);
        if parent == grandparent {
            return parent;
        }
        forest.distances[id as usize].fetch_max(id - grandparent, Relaxed);
        id = grandparent;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    /// Two long paths run through both halves, so each thread walks ids that the other is labelling.
    #[test]
    fn racing_tasks_leave_every_vertex_at_its_root() {
        const IDS: usize = 1 << 12;
        for _ in 0..300 {
            let (forest, start) = (UnionFind::new(IDS), Barrier::new(2));
            forest.distances[2..].iter().for_each(|distance| distance.store(2, Relaxed));
            let label = |ids| {
                start.wait();
                label(&forest, ids, 1).in_giant as usize
            };
            let in_giant = thread::scope(|scope| {
                let later = scope.spawn(|| label(IDS / 2..IDS));
                label(0..IDS / 2) + later.join().unwrap()
            });
            assert!((0..IDS as u32).all(|id| forest.parent(id) == id % 2));
            assert_eq!((in_giant, forest.marked[0].load(Relaxed)), (IDS / 2 - 1, 1));
        }
    }
}
