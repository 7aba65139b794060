//! Labelling each vertex with the root of its tree, in parallel.
//!
//! Each task points its own ids at their roots, and shortens the paths that it walks. All of those
//! writes only ever move a parent further up its tree, and so to a lower id: a task's own store is
//! the root itself, and any other is a `fetch_max` on the distance. So whichever order they land in,
//! every vertex ends at its root.

use std::hint::select_unpredictable;
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::zeroed_slice_box;

use super::forest::Forest;
use crate::bits::Bits;
use crate::job::{Job, id_tasks};
use crate::pages::touch_page;
use crate::{Error, Phase};

/// The vertices that are in edges, by component.
pub(super) struct Labels {
    /// The parent of each vertex is its label.
    pub(super) forest: Arc<Forest>,
    pub(super) vertices: Bits,
    pub(super) components: u64,
    pub(super) largest: u64,
}

/// What a task has found.
#[derive(Default)]
struct Part {
    /// A bit for each of its ids, which is set unless that is a root.
    children: Vec<u64>,
    /// The most children of one root that it has seen counted.
    most_children: u32,
}

impl Labels {
    pub(super) fn of_sets(sets: impl Iterator<Item = Vec<u32>>, id_bound: usize) -> Self {
        let (forest, vertices) = (Arc::new(Forest::new(id_bound)), Bits::default());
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
        forest: Arc<Forest>,
        id_bound: usize,
        job: &mut Job<'_, '_>,
    ) -> Result<Self, Error> {
        let shared = Arc::new((Arc::clone(&forest), zeroed_slice_box::<AtomicU32>(id_bound)));
        let new_worker = move || {
            let shared = Arc::clone(&shared);
            move |(task, ids)| {
                touch_page(&shared.1, task);
                label(&shared.0, &shared.1, ids)
            }
        };
        let Part { children: mut words, most_children } = job.fold(
            Phase::Labelling,
            id_tasks(id_bound).enumerate(),
            new_worker,
            Part::default(),
            |all, part| {
                all.children.extend(part.children);
                all.most_children = all.most_children.max(part.most_children);
            },
        )?;
        let mut components = 0;
        for (children, marked) in words.iter_mut().zip(&forest.marked) {
            components += u64::from((marked.load(Relaxed) & !*children).count_ones());
            *children |= marked.load(Relaxed);
        }
        let largest = if components == 0 { 0 } else { u64::from(most_children) + 1 };
        Ok(Self { forest, vertices: Bits::from_words(words), components, largest })
    }
}

/// Points the ids at their roots, marks those roots, and adds to their numbers of children.
fn label(forest: &Forest, child_counts: &[AtomicU32], ids: Range<usize>) -> Part {
    let (mut part, mut latest) = (Part::default(), Tree::default());
    for first in ids.clone().step_by(64) {
        let mut children = 0;
        for id in (first..ids.end.min(first + 64)).map(|id| id as u32) {
            let parent = forest.parent(id);
            // The task's earlier ids point at their roots already. Whether an id is a root itself
            // is hard to predict, so nothing here branches on that.
            let is_near = (parent >= ids.start as u32) | (parent == latest.root);
            let root = if is_near { forest.parent(parent) } else { find(forest, parent) };
            forest.distances[id as usize].store(id - root, Relaxed);
            children |= u64::from(root != id) << (id % 64);
            if select_unpredictable(root == id, latest.root, root) != latest.root {
                let done = mem::replace(&mut latest, Tree { root, children: 0 });
                part.most_children = part.most_children.max(done.count(forest, child_counts));
            }
            latest.children += u32::from(root != id);
        }
        part.children.push(children);
    }
    part.most_children = part.most_children.max(latest.count(forest, child_counts));
    part
}

/// A root, and its children that are yet to be counted. Most in a row are the giant component's, so
/// counting them together spares the lanes a cache line that they would all write.
#[derive(Default)]
struct Tree {
    root: u32,
    children: u32,
}

impl Tree {
    /// Gives the root's count so far.
    fn count(self, forest: &Forest, child_counts: &[AtomicU32]) -> u32 {
        if self.children == 0 {
            return 0;
        }
        forest.mark(self.root);
        child_counts[self.root as usize].fetch_add(self.children, Relaxed) + self.children
    }
}

/// The root of a tree, with the path to it halved.
#[inline]
fn find(forest: &Forest, mut id: u32) -> u32 {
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
            let (forest, counts) = (Forest::new(IDS), zeroed_slice_box::<AtomicU32>(IDS));
            forest.distances[2..].iter().for_each(|distance| distance.store(2, Relaxed));
            let start = Barrier::new(2);
            thread::scope(|scope| {
                for ids in [IDS / 2..IDS, 0..IDS / 2] {
                    scope.spawn(|| {
                        start.wait();
                        label(&forest, &counts, ids)
                    });
                }
            });
            assert!((0..IDS as u32).all(|id| forest.parent(id) == id % 2));
            assert_eq!([0, 1].map(|root| counts[root].load(Relaxed) as usize), [IDS / 2 - 1; 2]);
        }
    }
}
