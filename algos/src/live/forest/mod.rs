//! The weight of a minimum spanning forest.
//!
//! While reports are far apart, each one runs Kruskal's algorithm on all the edges. While they are close
//! together, a [`Dynamic`] forest follows every change. This keeps whichever has lately been cheaper.

mod dynamic;
mod neighbours;
pub(super) mod paper;
mod paths;

use dynpipe::layers::NoFilter;
use dynpipe::{Generator, Outcome, Spawner, Step};

use self::dynamic::Dynamic;
use super::Report;
use super::chunk::{Change, Chunk};
use super::ledger::ChangeSink;
use crate::forest::{Sets, Sum, Total, Weighted};

/// Costs, where 1 is that of one slot in Kruskal's algorithm with its sort.
const CHANGE_COST: u64 = 30;
const SEARCH_ROUND_COST: u64 = 30;
const BUILD_COST_PER_SLOT: u64 = 6;

pub(super) struct Spanning {
    /// Each weight is multiplied by this.
    sign: f64,
    /// By slot.
    edges: Vec<Option<Weighted>>,
    method: Method,
    /// How much more this method has lately cost than the other would have. Once that has paid for a
    /// build of the dynamic forest, the other takes over.
    excess: u64,
}

enum Method {
    /// With the forest's edge count and weight, unless the graph has changed since the last report.
    Kruskal(Option<(u64, Total)>),
    Dynamic(Box<Dynamic>),
}

impl Spanning {
    pub(super) fn new(sign: f64) -> Self {
        Self { sign, edges: Vec::new(), method: Method::Kruskal(None), excess: 0 }
    }

    /// Completes a report.
    pub(super) fn count(&mut self, report: Report) -> Report {
        let kruskal_cost = self.edges.len() as u64;
        let (edge_count, total) = match &self.method {
            Method::Kruskal(Some(known)) => *known,
            Method::Dynamic(forest) => {
                self.excess = self.excess.saturating_sub(kruskal_cost);
                (forest.edge_count, forest.sum.total())
            }
            Method::Kruskal(None) => {
                let (forest, mut sum) = (kruskal(&self.edges), Sum::default());
                forest.iter().for_each(|edge| sum.add(edge.weight()));
                let found = (forest.len() as u64, sum.total());
                self.method = Method::Kruskal(Some(found));
                self.excess += kruskal_cost;
                if self.is_switch_due() {
                    let dynamic = Dynamic::of(&self.edges, &forest);
                    (self.method, self.excess) = (Method::Dynamic(dynamic.into()), 0);
                }
                found
            }
        };
        report.with_forest(edge_count, total.times_sign(self.sign))
    }

    fn is_switch_due(&self) -> bool {
        self.excess > BUILD_COST_PER_SLOT * self.edges.len() as u64
    }
}

/// The forest, in order.
fn kruskal(edges: &[Option<Weighted>]) -> Vec<Weighted> {
    let mut sorted = Vec::from_iter(edges.iter().flatten().copied());
    sorted.sort_unstable();
    Sets::span(&sorted)
}

impl ChangeSink for Spanning {
    fn change(&mut self, Change { edge, slot, is_insert, weight }: Change) -> bool {
        let edge = is_insert.then(|| Weighted::new(edge, self.sign * weight));
        self.edges.resize(self.edges.len().max(slot as usize + 1), None);
        self.edges[slot as usize] = edge;
        let Method::Dynamic(forest) = &mut self.method else {
            self.method = Method::Kruskal(None);
            self.excess = self.excess.saturating_sub(CHANGE_COST);
            return true;
        };
        match edge {
            Some(edge) => forest.insert(slot, edge),
            None => forest.delete(slot),
        }
        self.excess += CHANGE_COST + SEARCH_ROUND_COST * std::mem::take(&mut forest.rounds);
        if self.is_switch_due() {
            (self.method, self.excess) = (Method::Kruskal(None), 0);
        }
        true
    }
}

impl Generator for Spanning {
    type Filter = NoFilter<Chunk, Report>;

    fn item(&mut self, chunk: Chunk, cx: &mut Spawner<Self::Filter>) -> Outcome {
        chunk.changes.iter().for_each(|&change| _ = self.change(change));
        chunk.report.into_iter().for_each(|report| cx.emit(self.count(report)));
        Ok(Step::Next)
    }
}
