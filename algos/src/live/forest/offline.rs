//! A minimum spanning forest at many moments at once, in O(log k) steps for each of k changes and one
//! pass over the edges: the offline method of Eppstein.
//!
//! Over a stretch of moments, an edge is *fixed* if it is there at all of them. Two passes of Kruskal's
//! algorithm leave a graph whose size is at most twice the changes in the stretch:
//!
//! - An edge that closes a cycle of lighter fixed edges is in none of the forests, and is dropped.
//! - A fixed edge that is needed even beside all the changing ones is in every forest. Its weight is
//!   counted, and its ends become one vertex.
//!
//! The same is then done for each part of the stretch, down to single moments.

use std::ops::Range;

use crate::ahead::look_ahead;
use crate::forest::{Sets, Sum, Total, Weighted};

const NO_NUMBER: u32 = u32::MAX;
/// How many edges ahead the sets of their ends are fetched.
const LOOKAHEAD: usize = 12;

/// An edge for as long as it has one weight.
#[derive(Clone, Copy)]
pub(super) struct Version {
    pub edge: Weighted,
    /// The first moment with it, and the first without.
    pub from: u32,
    pub until: u32,
    pub slot: u32,
}

impl Version {
    #[inline]
    fn is_fixed(&self, moments: &Range<u32>) -> bool {
        (self.from <= moments.start) & (self.until >= moments.end)
    }
}

/// What is left of a graph for a stretch of moments.
pub(super) struct Reduced {
    /// In order.
    edges: Vec<Version>,
    vertices: usize,
    /// The edges that are in every forest, and their weight.
    certain: u64,
    sum: Sum,
}

impl Reduced {
    /// The edges are in order.
    pub(super) fn new(edges: &[Version], moments: Range<u32>) -> Self {
        let vertices = edges.iter().map(|version| version.edge.ends()[1] as usize + 1).max();
        let (mut solver, mut kept) = (Solver::default(), Vec::new());
        let vertices = solver.reduce(edges, vertices.unwrap_or(0), &moments, &mut kept);
        kept.shrink_to_fit();
        Self { edges: kept, vertices, certain: solver.certain.len() as u64, sum: solver.sum }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.edges[..])
    }

    /// Gives the number of edges in the forest, and their weight, for each moment of a part of its stretch.
    pub(super) fn solve(&self, moments: Range<u32>, mut give: impl FnMut(u64, Total)) {
        let mut solver = Solver { sum: self.sum.clone(), ..Solver::default() };
        let mut give = |edges, total| give(self.certain + edges, total);
        solver.solve(&self.edges, self.vertices, moments, &mut give);
    }
}

#[derive(Default)]
struct Solver {
    /// The weights of the edges that are in every forest of the current stretch, and their sum.
    certain: Vec<f64>,
    sum: Sum,
    sets: Sets,
    merged: Sets,
    numbers: Vec<u32>,
    unused_lists: Vec<Vec<Version>>,
}

impl Solver {
    fn solve(
        &mut self,
        edges: &[Version],
        vertices: usize,
        moments: Range<u32>,
        give: &mut impl FnMut(u64, Total),
    ) {
        let (mut kept, certain_before) =
            (self.unused_lists.pop().unwrap_or_default(), self.certain.len());
        let vertices = self.reduce(edges, vertices, &moments, &mut kept);
        if kept.is_empty() {
            let total = self.sum.total();
            moments.for_each(|_| give(self.certain.len() as u64, total));
        } else {
            let middle = moments.start.midpoint(moments.end);
            self.solve(&kept, vertices, moments.start..middle, give);
            self.solve(&kept, vertices, middle..moments.end, give);
        }
        self.certain.drain(certain_before..).for_each(|weight| self.sum.remove(weight));
        self.unused_lists.push(kept);
    }

    /// Puts the edges that are in doubt in `kept`, and gives the number of their vertices.
    fn reduce(
        &mut self,
        edges: &[Version],
        vertices: usize,
        moments: &Range<u32>,
        kept: &mut Vec<Version>,
    ) -> usize {
        self.drop_needless(edges, vertices, moments, kept);
        if kept.iter().all(|version| version.is_fixed(moments)) {
            kept.drain(..).for_each(|version| self.count(&version));
            return 0;
        }
        self.merge_certain(kept, vertices, moments)
    }

    fn drop_needless(
        &mut self,
        edges: &[Version],
        vertices: usize,
        moments: &Range<u32>,
        kept: &mut Vec<Version>,
    ) {
        self.sets.reset(vertices);
        kept.clear();
        for version in
            look_ahead(edges, LOOKAHEAD, |later| self.sets.prefetch_ends(later.edge.ends()))
        {
            if version.from.max(moments.start) >= version.until.min(moments.end) {
                continue;
            }
            let [a, b] = self.sets.roots(version.edge.ends());
            if a != b {
                self.sets.unite_roots([a, if version.is_fixed(moments) { b } else { a }]);
                kept.push(*version);
            }
        }
    }

    /// Takes the certain edges out, numbers the vertices that are left, and gives their count.
    fn merge_certain(
        &mut self,
        edges: &mut Vec<Version>,
        vertices: usize,
        moments: &Range<u32>,
    ) -> usize {
        self.sets.reset(vertices);
        self.merged.reset(vertices);
        for version in edges.iter().filter(|version| !version.is_fixed(moments)) {
            self.sets.unite(version.edge.ends());
        }
        let mut in_doubt = 0;
        for at in 0..edges.len() {
            let (version, later) = (edges[at], edges.get(at + LOOKAHEAD).unwrap_or(&edges[at]));
            self.sets.prefetch_ends(later.edge.ends());
            self.merged.prefetch_ends(later.edge.ends());
            if version.is_fixed(moments) && self.sets.unite(version.edge.ends()) {
                self.merged.unite(version.edge.ends());
                self.count(&version);
            } else {
                (edges[in_doubt], in_doubt) = (version, in_doubt + 1);
            }
        }
        edges.truncate(in_doubt);

        self.numbers.clear();
        self.numbers.resize(vertices, NO_NUMBER);
        let mut count = 0;
        for Version { edge, .. } in edges {
            *edge = edge.with_ends(self.merged.roots(edge.ends()).map(|root| {
                let number = &mut self.numbers[root as usize];
                *number = count.min(*number);
                count += u32::from(*number == count);
                *number
            }));
        }
        count as usize
    }

    #[inline]
    fn count(&mut self, version: &Version) {
        self.certain.push(version.edge.weight());
        self.sum.add(version.edge.weight());
    }
}
