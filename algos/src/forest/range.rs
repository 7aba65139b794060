//! The steps that take one range of edges into the forest.
//!
//! The first edge at a vertex is its lightest, and so is in the forest whatever the others do. About
//! three in four of a forest's edges are such *first edges*. Lanes attach their vertices, which leaves
//! little for the stage that unites the rest in order.
//!
//! | step | runs | gives a parent to |
//! | --- | --- | --- |
//! | [`sift`](Range::sift) | in lanes | |
//! | [`attach`](Range::attach) | in lanes | vertices that no earlier range has |
//! | [`unite`](Range::unite) | in order | roots that this or an earlier range has |
//!
//! A range reaches `attach` only after it and all earlier ones have been sifted, and have noted their
//! ends. It reaches `unite` only after it and all earlier ones have been attached. So no vertex gets two
//! parents, and that step finds the true roots. A later range that is attached early only adds
//! vertices that `unite` does not visit yet.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::zeroed_vec;
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::edge::Weighted;
use super::ranks::Ranks;
use super::sets::{LOOKAHEAD, Sets};
use crate::ahead::look_ahead;

/// No edge is this, since no weight is NaN.
const DROPPED: Weighted = Weighted::LEAST;

/// For each vertex, the earliest range that is known to have it. An earlier one has a higher priority.
pub(super) struct FirstRanges(Vec<AtomicU16>);

/// Above every priority: the vertex has had its first edge.
const TAKEN: u16 = u16::MAX;

impl FirstRanges {
    pub(super) fn new(vertices: usize) -> Self {
        Self(zeroed_vec(vertices))
    }

    #[inline(always)]
    fn prefetch(&self, edge: &Weighted) {
        edge.ends().into_iter().for_each(|end| prefetch_index(&self.0, end as usize));
    }

    #[inline(always)]
    fn note(&self, vertex: u32, priority: u16) {
        let first = &self.0[vertex as usize];
        if first.load(Relaxed) < priority {
            first.fetch_max(priority, Relaxed);
        }
    }

    /// True once for each vertex, in its first range. No earlier range can note it any more.
    #[inline(always)]
    fn take(&self, vertex: u32, priority: u16) -> bool {
        let first = &self.0[vertex as usize];
        (first.load(Relaxed) == priority).then(|| first.store(TAKEN, Relaxed)).is_some()
    }
}

pub(super) struct Range {
    priority: u16,
    /// In order.
    edges: Vec<Weighted>,
    /// The edges that may yet close a cycle: ancestors of their ends, and their places.
    undecided: Vec<(Edge, usize)>,
}

impl Range {
    /// Sorts those of the edges whose ends may still be apart, and notes those ends.
    pub(super) fn sift(number: usize, all: &[Weighted], sets: &Sets, firsts: &FirstRanges) -> Self {
        let mut edges = Vec::new();
        sets.for_roots(
            all,
            |edge| edge.ends(),
            |&edge, [a, b]| {
                if a != b {
                    edges.push(edge);
                }
            },
        );
        edges.sort_unstable();
        let priority = TAKEN - 1 - number as u16;
        for edge in look_ahead(&edges, LOOKAHEAD / 2, |later| firsts.prefetch(later)) {
            edge.ends().into_iter().for_each(|end| firsts.note(end, priority));
        }
        Self { priority, edges, undecided: Vec::new() }
    }

    /// Takes the first edges, and drops the others that are now known to close a cycle.
    pub(super) fn attach(mut self, sets: &Sets, firsts: &FirstRanges) -> Self {
        let mut others = Vec::new();
        let fetch = |later: &Weighted| {
            firsts.prefetch(later);
            sets.prefetch_ends(later.ends());
        };
        for (at, edge) in look_ahead(&self.edges, LOOKAHEAD / 2, fetch).enumerate() {
            match edge.ends().map(|end| firsts.take(end, self.priority)) {
                [false, false] => others.push((edge.ends(), at)),
                [_, is_greater] => sets.attach(edge.ends()[usize::from(is_greater)], edge.ends()),
            }
        }
        sets.for_roots(
            &others,
            |&(ends, _)| ends,
            |&(_, at), [a, b]| match a == b {
                true => self.edges[at] = DROPPED,
                false => self.undecided.push(([a, b], at)),
            },
        );
        self
    }

    pub(super) fn unite(mut self, sets: &Sets) -> Self {
        sets.for_roots(
            &self.undecided,
            |&(ends, _)| ends,
            |&(_, at), roots| {
                if !sets.unite_roots(roots) {
                    self.edges[at] = DROPPED;
                }
            },
        );
        self
    }

    /// Its edges of the forest, with ids for their ends.
    pub(super) fn finish(self, ranks: &Ranks) -> Vec<Weighted> {
        self.edges
            .into_iter()
            .filter(|&edge| edge != DROPPED)
            .map(|edge| ranks.unrank(edge))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    fn random_edges(random: &mut fastrand::Rng, vertices: u32, count: u32) -> Vec<Weighted> {
        let edge = |at: u32| {
            let a = random.u32(..vertices);
            Weighted::new([a, (a + random.u32(1..vertices)) % vertices], at.into())
        };
        (0..count).map(edge).collect()
    }

    /// Takes the steps in any order that the pipeline allows.
    #[test]
    fn the_forest_is_the_same_however_far_one_step_runs_ahead_of_another() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let edges = random_edges(&mut random, 60, 120);
            let (sets, firsts, mut forest) = (Sets::new(60), FirstRanges::new(60), Vec::new());
            let (mut ranges, mut in_lanes) = (edges.chunks(5).enumerate(), VecDeque::new());
            while ranges.len() > 0 || !in_lanes.is_empty() {
                let lane = random.usize(..=in_lanes.len());
                if random.bool()
                    && let Some((number, range)) = ranges.next()
                {
                    let range = Range::sift(number, range, &sets, &firsts);
                    in_lanes.push_back((range, false));
                } else if let Some((range, is_attached)) = in_lanes.remove(lane) {
                    match (is_attached, lane) {
                        (true, 0) => forest.extend(range.unite(&sets).finish(&Ranks::default())),
                        (true, _) => in_lanes.insert(lane, (range, true)),
                        (false, _) => in_lanes.insert(lane, (range.attach(&sets, &firsts), true)),
                    }
                }
            }
            assert_eq!(forest, Sets::span(&edges));
        }
    }

    /// The later edges would be lost if a reader ever took them for united.
    #[test]
    fn racing_readers_join_and_split_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let tree = Sets::span(&random_edges(&mut random, 4000, 8000));
            let (sets, start, (early, late)) =
                (Sets::new(4000), Barrier::new(2), tree.split_at(3000));
            let (firsts, unused) = (FirstRanges::new(4000), FirstRanges::new(4000));
            let span = |number, edges| {
                let range = Range::sift(number, edges, &sets, &firsts);
                range.attach(&sets, &firsts).unite(&sets).finish(&Ranks::default())
            };
            thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    (0..3)
                        .for_each(|_| assert_eq!(Range::sift(1, late, &sets, &unused).edges, late));
                });
                start.wait();
                assert_eq!(span(0, early), early);
            });
            assert_eq!(span(1, &tree), late);
        }
    }
}
