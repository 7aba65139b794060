//! When to change the plan. Pure: it sees costs and a plan, and no clock, thread or segment.
//!
//! The policy keeps a candidate, the best contiguous split of recent costs, and tries it on each
//! *new* round of costs. What it would have gained there adds up, and it becomes the plan once the
//! sum is large enough. So one noisy round moves nothing, a large real gain is taken after a round,
//! and a small one after several.
//!
//! Links blur the measurements. A segment may wait on a full or an empty link for a whole round, and
//! then looks free. That evens out only over the time that all the links hold together, so the more
//! pieces a plan has, the longer the policy remembers and waits.

use super::growth::Growth;
use super::plan::Plan;
use super::profile::Profile;
use super::traffic::{self, Traffic};

/// Gains up to this share of the bottleneck are not worth a move.
const TOLERANCE: f64 = 0.03;
/// The plan changes once the candidate would have saved this much of a round in all.
const ENOUGH_SAVED: f64 = 0.2;
/// A gain this large, from workers that the plan leaves idle, is no noise and needs no trial.
const OBVIOUS_GAIN: f64 = 0.4;
/// The weight that the past keeps from one round to the next: for few pieces, and for many.
const LEAST_MEMORY: f64 = 0.6;
const MOST_MEMORY: f64 = 0.95;
/// The same for growth, after a round in which there was none.
const MEMORY_WITHOUT_BIRTHS: f64 = 0.2;
/// About how long a link takes to fill or to drain.
const SETTLING_NANOS_PER_LINK: f64 = 1e6;
/// A candidate this much worse than a round's own best split may come from a phase that is over.
/// The more workers there are, the worse the unluckiest one looks, so each doubling adds a little.
const OUTDATED: f64 = 1.25;
const OUTDATED_PER_DOUBLING: f64 = 0.2;
/// After a change, this many times its cost must pass before the candidate may be adopted.
const REST_PER_CHANGE: f64 = 8.0;
/// If no worker is busier than this, the pipeline waits for its caller, and moves gain nothing.
const BUSY: f64 = 0.5;
const GRAINS_PER_WORKER: usize = 64;

/// What was measured since the last review.
#[derive(Default)]
pub(super) struct Round {
    pub(super) costs: Profile,
    pub(super) growth: Vec<Growth>,
    pub(super) traffic: Vec<Traffic>,
    pub(super) nanos: f64,
    /// What one batch took in one filter, on average.
    pub(super) call_nanos: f64,
    /// The time that all workers together spent on splits and joins.
    pub(super) change_nanos: f64,
}

pub(super) struct Policy {
    /// The workers that may be used, in the order in which a chain would like them: neighbours
    /// first, since workers are numbered by NUMA node.
    preferred: Vec<usize>,
    /// The same, with those last that other pipelines keep busy.
    ranked: Vec<usize>,
    past: Profile,
    /// For how long the rounds have been unlike the past.
    unlike_nanos: f64,
    growth: Vec<Growth>,
    candidate: Plan,
    saved: f64,
    /// How much longer the plan rests after the last change.
    rest_nanos: f64,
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
            unlike_nanos: 0.0,
            growth: Vec::new(),
            candidate: plan.clone(),
            saved: 0.0,
            rest_nanos: settling_nanos(plan, workers),
            scratch: plan.clone(),
            loads: vec![0.0; workers],
        }
    }

    pub(super) fn grains(&self) -> usize {
        GRAINS_PER_WORKER * self.preferred.len()
    }

    /// Improves `plan` in the light of a round, and tells whether it has changed it.
    pub(super) fn review(&mut self, plan: &mut Plan, round: &mut Round) -> bool {
        // While filters are born, the ends of the segments do not match from report to report.
        if round.growth.is_empty() {
            traffic::correct(&mut round.costs, &mut round.traffic);
        }
        round.costs.tidy(self.grains());
        let memory = if round.growth.is_empty() { MEMORY_WITHOUT_BIRTHS } else { LEAST_MEMORY };
        self.growth.iter_mut().for_each(|growth| growth.born *= memory);
        round.growth.iter().for_each(|growth| growth.add_to(&mut self.growth));
        let rest = REST_PER_CHANGE * round.change_nanos / self.preferred.len() as f64;
        self.rest_nanos = (self.rest_nanos + rest - round.nanos).max(0.0);
        if round.costs.bottleneck(plan, &mut self.loads) <= BUSY * round.nanos {
            self.saved = 0.0;
            return false;
        }
        self.ranked.clone_from(&self.preferred);
        let quarters_taken = |worker| (4.0 * round.costs.others_on(worker) / round.nanos) as u8;
        if !round.costs.others.is_empty() {
            self.ranked.sort_by_key(|&worker| quarters_taken(worker));
        }
        self.try_candidate(plan, round);

        let mut has_changed = self.prefers_candidate(plan);
        if has_changed {
            plan.pieces.clone_from(&self.candidate.pieces);
            (self.saved, self.rest_nanos) = (0.0, settling_nanos(plan, self.ranked.len()));
        }
        let Self { ranked, past, growth, loads, .. } = self;
        for growth in growth.iter().filter(|growth| growth.needs_stripes(past, ranked.len())) {
            has_changed |= growth.deal(past, round.call_nanos, ranked, plan, loads);
        }
        has_changed
    }

    /// Scores the candidate on a round, and then renews it.
    fn try_candidate(&mut self, plan: &Plan, Round { costs, nanos, .. }: &Round) {
        let (grains, workers) = (self.grains(), self.ranked.len());
        let forgets_soon = self.grows_fast() || self.growth.iter().any(Growth::outdates_costs);
        let pieces = if forgets_soon { 1 } else { plan.pieces.len().min(workers) };
        let Self { ranked, past, unlike_nanos, candidate, saved, scratch, loads, .. } = self;
        let with_candidate = costs.bottleneck(candidate, loads);
        *saved += 1.0 - with_candidate / costs.bottleneck(plan, loads) - TOLERANCE;
        *saved = saved.max(0.0);

        costs.split(ranked, scratch);
        let outdated = OUTDATED + OUTDATED_PER_DOUBLING * (workers as f64).log2();
        let is_unlike = with_candidate > outdated * costs.bottleneck(scratch, loads);
        *unlike_nanos = if is_unlike { *unlike_nanos + nanos } else { 0.0 };
        // One such round may be a worker that lost its core for a while.
        if *unlike_nanos > nanos + 2.0 * settling_nanos(plan, workers) {
            past.clear();
            *unlike_nanos = 0.0;
        }
        past.blend((1.0 - 1.0 / pieces as f64).clamp(LEAST_MEMORY, MOST_MEMORY), costs);
        past.tidy(grains);
        past.split(ranked, candidate);
    }

    fn prefers_candidate(&mut self, plan: &Plan) -> bool {
        // A contiguous split of a pipe that grows fast is out of date as soon as it is made.
        let is_proven = self.saved > ENOUGH_SAVED && !self.grows_fast();
        let Self { past, candidate, loads, .. } = self;
        let gain = 1.0 - past.bottleneck(candidate, loads) / past.bottleneck(plan, loads);
        let is_mostly_idle =
            2 * loads.iter().filter(|load| **load > 0.0).count() <= self.ranked.len();
        self.rest_nanos == 0.0
            && ((is_proven && gain > TOLERANCE) || (is_mostly_idle && gain > OBVIOUS_GAIN))
    }

    fn grows_fast(&self) -> bool {
        self.growth.iter().any(|growth| growth.needs_stripes(&self.past, self.ranked.len()))
    }
}

fn settling_nanos(plan: &Plan, workers: usize) -> f64 {
    SETTLING_NANOS_PER_LINK * (plan.pieces.len().min(workers) - 1) as f64
}
