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
use crate::bits::Bits;

/// How many edges ahead the parents are fetched. Their parents follow at half the distance.
const LOOKAHEAD: usize = 48;
/// No edge is this, since no weight is NaN.
const DROPPED: Weighted = Weighted::LEAST;

/// Each vertex's parent, exclusive-or the vertex, so that zeroed memory is all roots.
pub(crate) struct Sets(Box<[AtomicU32]>);

impl Sets {
    pub(super) fn new(vertices: usize) -> Self {
        Self(zeroed_slice_box(vertices))
    }

    /// Kruskal's algorithm: the forest of some edges that are in order.
    pub(crate) fn span(edges: &[Weighted]) -> Vec<Weighted> {
        let vertices = edges.iter().map(|edge| edge.ends()[1] as usize + 1).max();
        Self::new(vertices.unwrap_or(0)).unite(edges.to_vec(), &mut Bits::default())
    }

    /// The edges whose ends may still be apart.
    pub(super) fn sift(&self, edges: &[Weighted]) -> Vec<Weighted> {
        let mut apart = Vec::new();
        self.for_roots(
            edges,
            |edge| edge.ends(),
            |&edge, [a, b]| {
                if a != b {
                    apart.push(edge);
                }
            },
        );
        apart
    }

    /// Unites the ends of edges that are in order, and keeps those whose ends were apart. `seen` has
    /// the ends of all earlier edges.
    ///
    /// The first edge at a vertex is its lightest, and so is in the forest whatever the others do.
    /// Most edges of a forest are such, and joining a lone vertex to a tree needs no search.
    pub(super) fn unite(&self, mut edges: Vec<Weighted>, seen: &mut Bits) -> Vec<Weighted> {
        let mut others = Vec::new();
        for (at, edge) in edges.iter().enumerate() {
            for end in edges.get(at + LOOKAHEAD / 2).unwrap_or(edge).ends() {
                seen.prefetch(end);
                prefetch_index(&self.0, end as usize);
            }
            let [a, b] = edge.ends();
            let are_seen = [a, b].map(|end| seen.contains(end));
            seen.insert(a);
            seen.insert(b);
            if are_seen == [true; 2] || a == b {
                others.push(([a, b], at));
            } else {
                self.0[if are_seen[1] { a } else { b } as usize].store(a ^ b, Relaxed);
            }
        }
        self.for_roots(
            &others,
            |&(ends, _)| ends,
            |&(_, at), [a, b]| {
                if a == b {
                    edges[at] = DROPPED;
                } else {
                    // Roots in a scrambled order keep the trees shallow, and need no heights.
                    let child = if scramble(a) < scramble(b) { a } else { b };
                    self.0[child as usize].store(a ^ b, Relaxed);
                }
            },
        );
        edges.retain(|&edge| edge != DROPPED);
        if edges.len() < edges.capacity() / 2 {
            edges.shrink_to_fit();
        }
        edges
    }

    /// Visits each item with the roots of its ends.
    #[inline]
    fn for_roots<T>(
        &self,
        items: &[T],
        ends: impl Fn(&T) -> [u32; 2],
        mut visit: impl FnMut(&T, [u32; 2]),
    ) {
        for (at, item) in items.iter().enumerate() {
            if let Some(later) = items.get(at + LOOKAHEAD) {
                let (far, near) = (ends(later), ends(&items[at + LOOKAHEAD / 2]));
                for vertex in [far[0], far[1], self.parent(near[0]), self.parent(near[1])] {
                    prefetch_index(&self.0, vertex as usize);
                }
            }
            let [a, b] = ends(item);
            visit(item, [self.root(a), self.root(b)]);
        }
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
            let mut seen = Bits::default();
            thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    (0..3).for_each(|_| assert_eq!(sets.sift(late), late));
                });
                start.wait();
                assert_eq!(sets.unite(early.to_vec(), &mut seen), early);
            });
            assert_eq!(sets.unite(tree.clone(), &mut seen), late);
        }
    }
}
