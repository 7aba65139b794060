//! The steps that take one range of edges into the forest.
//!
//! The first edge at a vertex is its lightest, and so is in the forest whatever the others do. About
//! three in four of a forest's edges are such *first edges*. Lanes attach their vertices, which leaves
//! little for the stage that unites the rest in order.
//!
//! | step | runs | gives a parent to |
//! | --- | --- | --- |
//! | [`sift`](Range::sift) | in lanes | |
//! | [`find_first_edges`](Range::find_first_edges) | in order | |
//! | [`attach`](Range::attach) | in lanes | vertices that no earlier range has |
//! | [`unite`](Range::unite) | in order | roots that this or an earlier range has |
//!
//! A range reaches `unite` only after it and all earlier ones have been attached. So no vertex gets two
//! parents, and that step finds the true roots. A later range that is attached early only adds
//! vertices that `unite` does not visit yet.

use dynpipe_formats::Edge;

use super::edge::Weighted;
use super::ranks::Ranks;
use super::sets::{LOOKAHEAD, Sets};
use crate::bits::Bits;

/// No edge is this, since no weight is NaN.
const DROPPED: Weighted = Weighted::LEAST;

pub(super) struct Range {
    /// In order.
    edges: Vec<Weighted>,
    /// For each edge, whether it is the first at its lesser end, and at its greater.
    are_first: Vec<[bool; 2]>,
    /// The edges that may yet close a cycle: ancestors of their ends, and their places.
    undecided: Vec<(Edge, usize)>,
}

impl Range {
    /// Sorts those of the edges whose ends may still be apart.
    pub(super) fn sift(all: &[Weighted], sets: &Sets) -> Self {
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
        Self { edges, are_first: Vec::new(), undecided: Vec::new() }
    }

    /// `seen` has the ends of all earlier edges.
    pub(super) fn find_first_edges(mut self, seen: &mut Bits) -> Self {
        self.are_first.extend(self.edges.iter().enumerate().map(|(at, edge)| {
            let later = self.edges.get(at + LOOKAHEAD / 2).unwrap_or(edge);
            later.ends().into_iter().for_each(|end| seen.prefetch(end));
            edge.ends().map(|end| seen.insert_new(end))
        }));
        self
    }

    /// Takes the first edges, and drops the others that are now known to close a cycle.
    pub(super) fn attach(mut self, sets: &Sets) -> Self {
        let mut others = Vec::new();
        for (at, (edge, &are_first)) in self.edges.iter().zip(&self.are_first).enumerate() {
            let later = self.edges.get(at + LOOKAHEAD / 2).unwrap_or(edge);
            sets.prefetch_ends(later.ends());
            match are_first {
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
        let kept = || self.edges.iter().filter(|&&edge| edge != DROPPED);
        let mut forest = Vec::with_capacity(kept().count());
        forest.extend(kept().map(|&edge| ranks.unrank(edge)));
        forest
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
            let (sets, mut seen, mut forest) = (Sets::new(60), Bits::default(), Vec::new());
            let (mut ranges, mut in_lanes) = (edges.chunks(5), VecDeque::new());
            while ranges.len() > 0 || !in_lanes.is_empty() {
                let lane = random.usize(..=in_lanes.len());
                if random.bool()
                    && let Some(range) = ranges.next()
                {
                    let range = Range::sift(range, &sets).find_first_edges(&mut seen);
                    in_lanes.push_back((range, false));
                } else if let Some((range, is_attached)) = in_lanes.remove(lane) {
                    match (is_attached, lane) {
                        (true, 0) => forest.extend(range.unite(&sets).finish(&Ranks::default())),
                        (true, _) => in_lanes.insert(lane, (range, true)),
                        (false, _) => in_lanes.insert(lane, (range.attach(&sets), true)),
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
            let mut seen = Bits::default();
            let mut span = |edges| {
                let range = Range::sift(edges, &sets).find_first_edges(&mut seen);
                range.attach(&sets).unite(&sets).finish(&Ranks::default())
            };
            thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    (0..3).for_each(|_| assert_eq!(Range::sift(late, &sets).edges, late));
                });
                start.wait();
                assert_eq!(span(early), early);
            });
            assert_eq!(span(&tree), late);
        }
    }
}
