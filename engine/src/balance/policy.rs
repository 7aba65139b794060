//! When to change the plan. Pure: it sees costs and a plan, and no clock, thread or segment.
//!
//! The policy keeps a candidate, the best contiguous split of recent costs, and tries it on each
//! *new* round of costs. What it would have gained there adds up, and it becomes the plan once the
//! sum is large enough. So one noisy round moves nothing, a large real gain is taken after a round,
//! and a small one after several.

use super::growth::{Growth, STRIPES_PER_WORKER};
use super::plan::Plan;
use super::profile::Profile;

/// Gains up to this share of the bottleneck are not worth a move.
const TOLERANCE: f64 = 0.03;
/// The plan changes once the candidate would have saved this much of a round in all.
const ENOUGH_SAVED: f64 = 0.2;
/// A gain this large, from workers that the plan leaves idle, is no noise and needs no trial.
const OBVIOUS_GAIN: f64 = 0.4;
/// The weight that the past keeps from one round to the next.
const MEMORY: f64 = 0.6;
/// A candidate this much worse than a round's own best split comes from a phase that is over.
const OUTDATED: f64 = 1.4;
/// If no worker is busier than this, the pipeline waits for its caller, and moves gain nothing.
const BUSY: f64 = 0.5;
const GRAINS_PER_WORKER: usize = 64;

/// What was measured since the last review.
#[derive(Default)]
pub(super) struct Round {
    pub(super) costs: Profile,
    pub(super) growth: Vec<Growth>,
    pub(super) nanos: f64,
}

pub(super) struct Policy {
    /// The workers that may be used, in the order in which a chain would like them: neighbours
    /// first, since workers are numbered by NUMA node.
    preferred: Vec<usize>,
    /// The same, with those last that other pipelines keep busy.
    ranked: Vec<usize>,
    past: Profile,
    candidate: Plan,
    saved: f64,
    scratch: Plan,
    loads: Vec<f64>,
}

impl Policy {
    /// For a run on `workers`, of which it may use the `preferred`.
    pub(super) fn new(preferred: Vec<usize>, workers: usize, plan: &Plan) -> Self {
        Self {
            preferred,
            ranked: Vec::new(),
            past: Profile::default(),
            candidate: plan.clone(),
            saved: 0.0,
            scratch: plan.clone(),
            loads: vec![0.0; workers],
        }
    }

    pub(super) fn grains(&self) -> usize {
        GRAINS_PER_WORKER * self.preferred.len()
    }

    /// How many workers had more than a little to do in the last round.
    pub(super) fn active_workers(&mut self, plan: &Plan, costs: &Profile) -> usize {
        costs.loads(plan, &mut self.loads);
        let most = self.loads.iter().copied().fold(0.0, f64::max);
        self.loads.iter().filter(|&&load| load > most / 16.0).count()
    }

    /// Improves `plan` in the light of a round, and tells whether it has changed it.
    pub(super) fn review(&mut self, plan: &mut Plan, round: &mut Round) -> bool {
        round.costs.tidy(self.grains());
        if round.costs.bottleneck(plan, &mut self.loads) <= BUSY * round.nanos {
            self.saved = 0.0;
            return false;
        }
        self.ranked.clone_from(&self.preferred);
        let quarters_taken = |worker| (4.0 * round.costs.others_on(worker) / round.nanos) as u8;
        if !round.costs.others.is_empty() {
            self.ranked.sort_by_key(|&worker| quarters_taken(worker));
        }

        let mut has_changed = self.try_candidate(plan, &round.costs);
        if has_changed {
            plan.pieces.clone_from(&self.candidate.pieces);
            self.saved = 0.0;
        }
        for growth in &round.growth {
            has_changed |= growth.deal(&round.costs, &self.ranked, plan, &mut self.loads);
        }
        has_changed
    }

    /// Scores the candidate on a round and renews it. True if it should now replace `plan`.
    fn try_candidate(&mut self, plan: &Plan, costs: &Profile) -> bool {
        let is_mostly_idle = 2 * self.active_workers(plan, costs) <= self.ranked.len();
        let grains = self.grains();
        let Self { ranked, past, candidate, saved, scratch, loads, .. } = self;
        let with_candidate = costs.bottleneck(candidate, loads);
        *saved += 1.0 - with_candidate / costs.bottleneck(plan, loads) - TOLERANCE;
        *saved = saved.max(0.0);

        costs.split(ranked, scratch);
        if with_candidate > OUTDATED * costs.bottleneck(scratch, loads) {
            past.clear();
        }
        past.blend(MEMORY, costs);
        past.tidy(grains);
        past.split(ranked, candidate);

        let gain = 1.0 - past.bottleneck(candidate, loads) / past.bottleneck(plan, loads);
        // Stripes pile up in a pipe that keeps growing, and each costs a link even once it is empty.
        let has_too_many_pieces = plan.pieces.len() > 6 * STRIPES_PER_WORKER * loads.len();
        (*saved > ENOUGH_SAVED && gain > TOLERANCE)
            || (is_mostly_idle && gain > OBVIOUS_GAIN)
            || has_too_many_pieces
    }
}
