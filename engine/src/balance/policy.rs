//! When to change the plan. Pure: it sees costs and a plan, and no clock, thread or segment.
//!
//! The policy keeps a candidate, the best split of recent costs, and tries it on each *new* round
//! of costs. What it would have gained there adds up as regret, and enough regret makes it the
//! plan. Noise cannot be predicted, so it earns no regret; a large real gain is taken after one
//! round, and a small one after several.

use super::plan::Plan;
use super::profile::Profile;

/// Gains up to this share of the bottleneck are not worth a move.
const TOLERANCE: f64 = 0.03;
/// The regret, in rounds lost, at which the plan changes.
const PATIENCE: f64 = 0.2;
/// The weight that the past keeps from one round to the next.
const MEMORY: f64 = 0.6;
/// A candidate this much worse than a round's own best split comes from a phase that is over.
const OUTDATED: f64 = 1.4;
/// If no worker is busier than this, the pipeline waits for its caller, and moves gain nothing.
const BUSY: f64 = 0.5;
const GRAINS_PER_WORKER: usize = 128;

pub(super) struct Policy {
    workers: usize,
    past: Profile,
    candidate: Plan,
    scratch: Plan,
    regret: f64,
}

impl Policy {
    pub(super) fn new(workers: usize, plan: &Plan) -> Self {
        let (candidate, scratch) = (plan.clone(), plan.clone());
        Self { workers, past: Profile::default(), candidate, scratch, regret: 0.0 }
    }

    pub(super) fn grains(&self) -> usize {
        GRAINS_PER_WORKER * self.workers
    }

    /// Takes the costs of a round that lasted `nanos`, and may give a better plan than `plan`.
    pub(super) fn review(&mut self, plan: &Plan, round: &mut Profile, nanos: f64) -> Option<&Plan> {
        round.tidy(self.grains());
        let bottleneck = round.bottleneck(plan);
        if bottleneck <= BUSY * nanos {
            self.regret = 0.0;
            return None;
        }
        let with_candidate = round.bottleneck(&self.candidate);
        self.regret = (self.regret + 1.0 - with_candidate / bottleneck - TOLERANCE).max(0.0);

        round.split(self.workers, &mut self.scratch);
        if with_candidate > OUTDATED * round.bottleneck(&self.scratch) {
            self.past.clear();
        }
        self.past.blend(MEMORY, round);
        self.past.tidy(self.grains());
        self.past.split(self.workers, &mut self.candidate);

        let gain = 1.0 - self.past.bottleneck(&self.candidate) / self.past.bottleneck(plan);
        (self.regret > PATIENCE && gain > TOLERANCE).then(|| {
            self.regret = 0.0;
            &self.candidate
        })
    }
}
