//! The sequential baselines of the DP_Kruskal experiments.

use dynpipe_formats::Edge;
use serde::{Deserialize, Serialize};

/// Filter-Kruskal sorts a part that has no more edges than this, or than there are vertices.
const LEAST_SPLIT: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Weighted {
    pub(super) weight: u32,
    pub(super) ends: Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Solver {
    Kruskal,
    /// Osipov, Sanders and Singler (2009): span the lighter half first, and then drop the heavier
    /// edges that close a cycle before sorting them.
    FilterKruskal,
}

impl Solver {
    /// The number of edges in the minimum forest, and its weight. Ids are below `bound`.
    pub(super) fn span(self, edges: &mut [Weighted], bound: usize) -> (u64, u64) {
        let mut forest =
            KruskalForest { parents: (0..bound as u32).collect(), edges: 0, weight: 0 };
        match self {
            Self::Kruskal => forest.add_sorted(edges),
            Self::FilterKruskal => forest.add_by_halves(edges),
        }
        (forest.edges, forest.weight)
    }
}

struct KruskalForest {
    parents: Vec<u32>,
    edges: u64,
    weight: u64,
}

impl KruskalForest {
    fn root(&mut self, mut vertex: u32) -> u32 {
        while self.parents[vertex as usize] != vertex {
            let grandparent = self.parents[self.parents[vertex as usize] as usize];
            self.parents[vertex as usize] = grandparent;
            vertex = grandparent;
        }
        vertex
    }

    fn add_sorted(&mut self, edges: &mut [Weighted]) {
        edges.sort_unstable_by_key(|edge| edge.weight);
        for edge in edges {
            let [a, b] = edge.ends.map(|end| self.root(end));
            if a != b {
                self.parents[a.max(b) as usize] = a.min(b);
                self.edges += 1;
                self.weight += u64::from(edge.weight);
            }
        }
    }

    fn add_by_halves(&mut self, edges: &mut [Weighted]) {
        if edges.len() <= LEAST_SPLIT.max(self.parents.len()) {
            return self.add_sorted(edges);
        }
        let middle = edges.len() / 2;
        edges.select_nth_unstable_by_key(middle, |edge| edge.weight);
        let (light, heavy) = edges.split_at_mut(middle);
        self.add_by_halves(light);
        let mut kept = 0;
        for index in 0..heavy.len() {
            let [a, b] = heavy[index].ends.map(|end| self.root(end));
            heavy[kept] = heavy[index];
            kept += usize::from(a != b);
        }
        self.add_by_halves(&mut heavy[..kept]);
    }
}
