//! The weight of a minimum spanning forest.
//!
//! While more updates are at hand, reports wait in a [`History`], and the [offline] method answers many
//! with one pass over the edges. When updates come a few at a time, those passes cost too much, and a
//! [`Dynamic`] forest follows every change. This keeps whichever has lately been cheaper.

mod dynamic;
mod history;
mod neighbours;
mod offline;
pub(super) mod paper;
mod paths;
mod pipe;

use std::collections::VecDeque;
use std::{iter, mem};

use self::dynamic::Dynamic;
use self::history::{History, Task};
pub(super) use self::pipe::pipeline;
use super::Report;
use super::change::{Change, ChangeSink};
use crate::forest::Weighted;

/// What the dynamic forest costs beyond the offline method, where 1 is an edge's part of a pass.
const CHANGE_COST: u64 = 40;
const SEARCH_ROUND_COST: u64 = 60;
const BUILD_COST_PER_EDGE: u64 = 10;

pub(super) struct Spanning {
    /// Each weight is multiplied by this.
    sign: f64,
    method: Strategy,
    /// How much more this method has lately cost than the other would have. Once that has paid for a
    /// build of the dynamic forest, the other takes over.
    excess: u64,
    released: VecDeque<Reports>,
}

enum Strategy {
    Offline(History),
    Dynamic(Box<Dynamic>),
}

/// Some reports that wait no longer.
pub(super) enum Reports {
    Done(Report),
    /// With the sign of the weights.
    Left(Task, f64),
}

impl Reports {
    pub(super) fn complete(self) -> Vec<Report> {
        match self {
            Self::Done(report) => vec![report],
            Self::Left(task, sign) => task.complete(sign),
        }
    }

    fn bytes(&self) -> usize {
        if let Self::Left(task, _) = self { task.bytes() } else { 0 }
    }
}

impl Spanning {
    pub(super) fn new(sign: f64) -> Self {
        let method = Strategy::Offline(History::default());
        Self { sign, method, excess: 0, released: VecDeque::new() }
    }

    /// Takes a report of the graph as it is now, to be released by the next flush at the latest.
    pub(super) fn ask(&mut self, report: Report) {
        match &mut self.method {
            Strategy::Offline(history) => history.ask(report),
            Strategy::Dynamic(forest) => {
                let (edges, total) = forest.edges_and_weight();
                let report = report.with_forest(edges, total.times_sign(self.sign));
                self.released.push_back(Reports::Done(report));
            }
        }
    }

    /// Releases all reports.
    pub(super) fn flush(&mut self) {
        let (pass_cost, build_cost) = (self.edges() as u64, self.build_cost());
        match &mut self.method {
            Strategy::Offline(history) if history.has_reports() => {
                self.excess += if history.needs_a_pass() { pass_cost } else { 0 };
                let tasks = history.cut().into_iter();
                self.released.extend(tasks.map(|task| Reports::Left(task, self.sign)));
                if self.excess > build_cost {
                    self.method = Strategy::Dynamic(Dynamic::of(history.edges()).into());
                    self.excess = 0;
                }
            }
            Strategy::Offline(_) => {}
            Strategy::Dynamic(_) => self.excess = self.excess.saturating_sub(pass_cost),
        }
    }

    /// Takes the reports that have been released, in order.
    pub(super) fn released(&mut self) -> impl Iterator<Item = Reports> {
        iter::from_fn(|| self.released.pop_front())
    }

    fn edges(&self) -> usize {
        match &self.method {
            Strategy::Offline(history) => history.len(),
            Strategy::Dynamic(forest) => forest.len(),
        }
    }

    fn build_cost(&self) -> u64 {
        BUILD_COST_PER_EDGE * self.edges() as u64
    }
}

impl ChangeSink for Spanning {
    fn change(&mut self, Change { edge, slot, is_insert, weight }: Change) -> bool {
        let edge = is_insert.then(|| Weighted::new(edge, self.sign * weight));
        let build_cost = self.build_cost();
        match &mut self.method {
            Strategy::Offline(history) => {
                history.set(slot, edge);
                self.excess = self.excess.saturating_sub(CHANGE_COST);
            }
            Strategy::Dynamic(forest) => {
                forest.set(slot, edge);
                self.excess += CHANGE_COST + SEARCH_ROUND_COST * mem::take(&mut forest.rounds);
                if self.excess > build_cost {
                    let mut history = History::default();
                    forest.edges().for_each(|(edge, slot)| history.set(slot, Some(edge)));
                    (self.method, self.excess) = (Strategy::Offline(history), 0);
                }
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forest::{Sets, Sum, Total};

    /// Edges between near ids, which make long trees.
    pub(super) struct RandomGraph {
        /// By slot.
        pub edges: Vec<Option<Weighted>>,
        reach: u32,
        weights: i32,
    }

    impl RandomGraph {
        pub(super) fn new(random: &mut fastrand::Rng, most_vertices: u32) -> Self {
            let (reach, weights) = (random.u32(1..6), random.choice([1, 5, 999]).unwrap());
            let edges = vec![None; (random.u32(2..most_vertices) * reach) as usize];
            Self { edges, reach, weights }
        }

        /// A slot and what it now has, unless it was empty and stays so.
        pub(super) fn change(
            &mut self,
            random: &mut fastrand::Rng,
        ) -> Option<(u32, Option<Weighted>)> {
            let (slot, reach) = (random.u32(..self.edges.len() as u32), self.reach);
            let ends = [slot / reach, slot / reach + 1 + slot % reach];
            let weight = f64::from(random.i32(-self.weights..self.weights)) / 2.0;
            let edge = (random.u8(..4) > 0).then(|| Weighted::new(ends, weight));
            mem::replace(&mut self.edges[slot as usize], edge).or(edge).map(|_| (slot, edge))
        }
    }

    pub(super) fn blank_report() -> Report {
        Report { vertices: 1000, ..Report::default() }
    }

    pub(super) fn answer(report: Report) -> (u64, Total) {
        report.forest_edges().zip(report.total).unwrap()
    }

    pub(super) fn by_kruskal(edges: &[Option<Weighted>]) -> (u64, Total) {
        let (mut sorted, mut sum) =
            (Vec::from_iter(edges.iter().flatten().copied()), Sum::default());
        sorted.sort_unstable();
        let forest = Sets::span(&sorted);
        forest.iter().for_each(|edge| sum.add(edge.weight()));
        (forest.len() as u64, sum.total())
    }

    #[test]
    fn the_method_follows_how_often_it_is_flushed_and_no_report_changes() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut graph, mut forest) = (RandomGraph::new(&mut random, 3), Spanning::new(1.0));
        graph.edges = vec![None; 600];
        let mut expected = VecDeque::new();
        for is_flushed in [false, true, false, true] {
            for step in 0..1000 {
                let Some((slot, edge)) = graph.change(&mut random) else { continue };
                let (is_insert, weight) = (edge.is_some(), edge.map_or(0.0, Weighted::weight));
                let edge = edge.unwrap_or_default().ends();
                forest.change(Change { edge, slot, is_insert, weight });
                forest.ask(blank_report());
                expected.push_back(by_kruskal(&graph.edges));
                if is_flushed || step % 150 == 0 {
                    forest.flush();
                }
                for report in forest.released().flat_map(Reports::complete) {
                    assert_eq!(Some(answer(report)), expected.pop_front());
                }
                assert!(expected.is_empty() || !is_flushed);
            }
            assert_eq!(matches!(forest.method, Strategy::Dynamic(_)), is_flushed);
        }
    }
}
