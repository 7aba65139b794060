//! Union-find for one thread that unites, while any number ask what is united already.
//!
//! Only that thread gives a root a parent. Any thread may halve a path, which replaces the parent of
//! a vertex that is no root by one of its ancestors, and so moves nothing to another tree. Thus two
//! vertices that lead to one vertex are united, however stale the reads, and the uniting thread
//! always finds the true root.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::zeroed_slice_box;
use prefetch_index::prefetch_index;

use super::edge::Weighted;

/// How many edges ahead the parents are fetched. Their parents follow at half the distance.
const LOOKAHEAD: usize = 24;

/// Each vertex's parent, exclusive-or the vertex, so that zeroed memory is all roots.
pub(crate) struct Sets(Box<[AtomicU32]>);

impl Sets {
    pub(super) fn new(vertices: usize) -> Self {
        Self(zeroed_slice_box(vertices))
    }

    /// Kruskal's algorithm: the forest of some edges that are in order.
    pub(crate) fn span(edges: &[Weighted]) -> Vec<Weighted> {
        let vertices = edges.iter().map(|edge| edge.ends()[1] as usize + 1).max();
        Self::new(vertices.unwrap_or(0)).unite(edges)
    }

    /// Appends the edges whose ends may still be apart.
    pub(super) fn sift(&self, edges: &[Weighted], apart: &mut Vec<Weighted>) {
        let roots = self.with_roots(edges);
        apart.extend(roots.filter(|(_, [a, b])| a != b).map(|(edge, _)| edge));
    }

    /// Unites the ends of each edge in turn, and gives the edges whose ends were apart.
    pub(super) fn unite(&self, edges: &[Weighted]) -> Vec<Weighted> {
        let mut chosen = Vec::with_capacity(edges.len());
        for (edge, [a, b]) in self.with_roots(edges).filter(|(_, [a, b])| a != b) {
            // Roots in a scrambled order keep the trees shallow, and need no heights.
            let child = if scramble(a) < scramble(b) { a } else { b };
            self.0[child as usize].store(a ^ b, Relaxed);
            chosen.push(edge);
        }
        chosen.shrink_to_fit();
        chosen
    }

    #[inline]
    fn with_roots(&self, edges: &[Weighted]) -> impl Iterator<Item = (Weighted, [u32; 2])> {
        edges.iter().enumerate().map(
            #[inline(always)]
            move |(at, &edge)| {
                if let Some(later) = edges.get(at + LOOKAHEAD) {
                    let (far, near) = (later.ends(), edges[at + LOOKAHEAD / 2].ends());
                    for vertex in [far[0], far[1], self.parent(near[0]), self.parent(near[1])] {
                        prefetch_index(&self.0, vertex as usize);
                    }
                }
                let [a, b] = edge.ends();
                (edge, [self.root(a), self.root(b)])
            },
        )
    }

    #[inline(always)]
    fn parent(&self, vertex: u32) -> u32 {
        vertex ^ self.0[vertex as usize].load(Relaxed)
    }

    #[inline(always)]
    fn root(&self, mut vertex: u32) -> u32 {
        loop {
            let parent = self.parent(vertex);
            let above = self.parent(parent);
            if above == parent {
                return parent;
            }
            self.0[vertex as usize].store(vertex ^ above, Relaxed);
            vertex = above;
        }
    }
}

/// No two vertices get the same.
#[inline]
fn scramble(vertex: u32) -> u32 {
    let mixed = vertex.wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 16).wrapping_mul(0x85eb_ca6b)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    /// The second half of the edges would be lost if a reader ever took them for united.
    #[test]
    fn racing_readers_join_and_split_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut tree =
                Vec::from_iter((1..4000).map(|at| Weighted::new([at, random.u32(..at)], 0.0)));
            random.shuffle(&mut tree);
            let (sets, start, (early, late)) =
                (Sets::new(4000), Barrier::new(2), tree.split_at(3000));
            thread::scope(|scope| {
                scope.spawn(|| {
                    let mut apart = Vec::new();
                    start.wait();
                    (0..3).for_each(|_| sets.sift(late, &mut apart));
                    assert_eq!(apart, late.repeat(3));
                });
                start.wait();
                assert_eq!(sets.unite(early), early);
            });
            assert_eq!(sets.unite(&tree), late);
        }
    }
}
