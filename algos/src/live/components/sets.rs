//! A union-find that is cheap to make and to empty.

use crate::live::Edge;

/// Rem's algorithm with splicing. It stores how far below each vertex its parent is, so that fresh
/// zeroed memory is a forest of single vertices, and pages that no edge touches cost nothing.
#[derive(Default)]
pub(super) struct Sets {
    drops: Vec<u32>,
}

impl Sets {
    pub(super) fn new(id_bound: u32) -> Self {
        Self { drops: vec![0; id_bound as usize] }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.drops[..])
    }

    /// True if the edge joins two sets.
    #[inline]
    pub(super) fn union(&mut self, [mut a, mut b]: Edge) -> bool {
        if b as usize >= self.drops.len() {
            self.drops.resize(b as usize + 1, 0);
        }
        let (mut above_a, mut above_b) = (self.parent(a), self.parent(b));
        while above_a != above_b {
            if above_a < above_b {
                (a, b, above_a, above_b) = (b, a, above_b, above_a);
            }
            self.drops[a as usize] = a - above_b;
            if a == above_a {
                return true;
            }
            (a, above_a) = (above_a, self.parent(above_a));
        }
        false
    }

    /// Parts every set again, given all the edges that joined two.
    pub(super) fn undo(&mut self, forest: &[Edge]) {
        forest.as_flattened().iter().for_each(|&id| self.drops[id as usize] = 0);
    }

    #[inline]
    fn parent(&self, id: u32) -> u32 {
        id - self.drops[id as usize]
    }
}
