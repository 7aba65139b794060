//! Union-find that any number of threads may search while it changes.
//!
//! Callers see to it that no two threads give one root a parent. Any thread may halve a path, which
//! replaces the parent of a vertex that is no root by one of its ancestors, and so moves nothing to
//! another tree. Thus two vertices that lead to one vertex are united, however stale the reads.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::zeroed_vec;
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::edge::Weighted;

/// How many edges ahead the parents are fetched. Their parents follow at half the distance.
pub(super) const LOOKAHEAD: usize = 48;

/// Each vertex's parent, exclusive-or the vertex, so that zeroed memory is all roots.
#[derive(Default)]
pub(crate) struct Sets(Vec<AtomicU32>);

impl Sets {
    pub(crate) fn new(vertices: usize) -> Self {
        Self(zeroed_vec(vertices))
    }

    /// Starts again with a set for each vertex, in the same memory.
    #[inline]
    pub(crate) fn reset(&mut self, vertices: usize) {
        self.0.clear();
        self.0.resize_with(vertices, AtomicU32::default);
    }

    /// Kruskal's algorithm: the forest of some edges that are in order.
    pub(crate) fn span(edges: &[Weighted]) -> Vec<Weighted> {
        let vertices = edges.iter().map(|edge| edge.ends()[1] as usize + 1).max();
        let sets = Self::new(vertices.unwrap_or(0));
        edges.iter().copied().filter(|edge| sets.unite(edge.ends())).collect()
    }

    /// Tells whether the ends were apart.
    #[inline(always)]
    pub(crate) fn unite(&self, ends: Edge) -> bool {
        self.unite_roots(self.roots(ends))
    }

    #[inline(always)]
    pub(crate) fn unite_roots(&self, [a, b]: Edge) -> bool {
        // Roots in a scrambled order keep the trees shallow, and need no heights. If the two are
        // one, it becomes its own parent, which spares a branch.
        self.attach(if scramble(a) < scramble(b) { a } else { b }, [a, b]);
        a != b
    }

    /// Makes one end of an edge, which is a root, the child of the other.
    #[inline(always)]
    pub(super) fn attach(&self, child: u32, [a, b]: Edge) {
        self.0[child as usize].store(a ^ b, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn roots(&self, [a, b]: Edge) -> Edge {
        [self.root(a), self.root(b)]
    }

    /// Visits each item with the roots of its ends.
    #[inline]
    pub(super) fn for_roots<T>(
        &self,
        items: &[T],
        ends: impl Fn(&T) -> Edge,
        mut visit: impl FnMut(&T, Edge),
    ) {
        for (at, item) in items.iter().enumerate() {
            if let Some(later) = items.get(at + LOOKAHEAD) {
                let (far, near) = (ends(later), ends(&items[at + LOOKAHEAD / 2]));
                self.prefetch_ends(far);
                self.prefetch_ends(near.map(|end| self.parent(end)));
            }
            visit(item, self.roots(ends(item)));
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch_ends(&self, ends: Edge) {
        ends.into_iter().for_each(|end| prefetch_index(&self.0, end as usize));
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
