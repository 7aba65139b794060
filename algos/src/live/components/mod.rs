//! Components: the vertices, less the edges of a spanning forest.
//!
//! A union-find takes an insert in nanoseconds, but cannot forget: after it has lost an edge that it
//! needed, the next report rebuilds it from all the edges. A dynamic [`DynamicForest`] needs no rebuilding, but
//! takes a hundred times as long for each change. So this keeps whichever has lately been cheaper: the
//! union-find while reports are far apart, and the forest while they are close together.

mod forest;
mod sets;
mod tours;

use dynpipe::layers::NoFilter;
use dynpipe::{Generator, Outcome, Spawner, Step};

use self::forest::DynamicForest;
use self::sets::GrowingSets;
use super::change::{Change, ChangeSink};
use super::chunk::Chunk;
use super::{Edge, Report};

/// Costs, where 1 is that of one slot in a rebuild of the union-find.
const FOREST_CHANGE_COST: u64 = 100;
const FOREST_BUILD_COST_PER_SLOT: u64 = 12;

/// In a slot without an edge. No edge is a loop.
const VACANT: Edge = [0, 0];

#[derive(Default)]
pub(super) struct Components {
    /// By slot.
    edges: Vec<Edge>,
    method: Strategy,
    /// How much more this method has lately cost than the other would have. Once that has paid for a
    /// build of the forest, the other takes over.
    excess: u64,
}

enum Strategy {
    GrowingSets(GrowingSets),
    /// The union-find has lost an edge, and awaits the next report.
    Broken,
    DynamicForest(Box<DynamicForest>),
}

impl Default for Strategy {
    fn default() -> Self {
        Self::GrowingSets(GrowingSets::default())
    }
}

impl Components {
    /// Completes a report.
    pub(super) fn count(&mut self, report: Report) -> Report {
        let rebuild_cost = self.edges.len() as u64;
        let forest_edges = match &mut self.method {
            Strategy::GrowingSets(sets) => sets.unions(),
            Strategy::DynamicForest(forest) => {
                self.excess = self.excess.saturating_sub(rebuild_cost);
                forest.tree_edges()
            }
            Strategy::Broken => {
                self.excess += rebuild_cost;
                if self.is_switch_due() {
                    (self.method, self.excess) =
                        (Strategy::DynamicForest(DynamicForest::of(&self.edges).into()), 0);
                } else {
                    self.method = Strategy::GrowingSets(GrowingSets::of(&self.edges));
                }
                return self.count(report);
            }
        };
        Report { count: report.vertices - forest_edges, ..report }
    }

    fn is_switch_due(&self) -> bool {
        self.excess > FOREST_BUILD_COST_PER_SLOT * self.edges.len() as u64
    }
}

impl ChangeSink for Components {
    #[inline]
    fn change(&mut self, Change { edge, slot, is_insert, .. }: Change) -> bool {
        if slot as usize >= self.edges.len() {
            self.edges.resize(slot as usize + 1, VACANT);
        }
        self.edges[slot as usize] = if is_insert { edge } else { VACANT };
        match &mut self.method {
            Strategy::GrowingSets(sets) if is_insert => sets.add(slot, edge),
            Strategy::GrowingSets(sets) if sets.needs(slot) => self.method = Strategy::Broken,
            Strategy::GrowingSets(_) | Strategy::Broken => {}
            Strategy::DynamicForest(forest) => {
                if is_insert {
                    forest.insert(slot, edge)
                } else {
                    forest.delete(slot)
                }
                self.excess += FOREST_CHANGE_COST;
                if self.is_switch_due() {
                    (self.method, self.excess) = (Strategy::Broken, 0);
                }
                return true;
            }
        }
        self.excess = self.excess.saturating_sub(FOREST_CHANGE_COST);
        true
    }
}

impl Generator for Components {
    type Filter = NoFilter<Chunk, Report>;

    fn item(&mut self, chunk: Chunk, cx: &mut Spawner<Self::Filter>) -> Outcome {
        chunk.changes.iter().for_each(|&change| _ = self.change(change));
        chunk.report.into_iter().for_each(|report| cx.emit(self.count(report)));
        Ok(Step::Next)
    }
}
