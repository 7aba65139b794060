//! Gathers the workers' samples and consults the policy. Whichever worker is busy runs it.

use std::sync::Arc;
use std::time::Duration;

use super::meter::Sample;
use super::place::Extent;
use super::plan::Plan;
use super::policy::Policy;
use super::profile::Profile;
use crate::sync::{Consumer, Producer, RingBuffer};

/// How often a segment reports, and the balancer collects.
pub(crate) const REPORT_EVERY: Duration = Duration::from_micros(400);
/// The shortest round, for each eight workers.
const ROUND: Duration = Duration::from_micros(1600);
/// A round covers this many of the slowest batch, so that every worker has its say.
const BATCHES_PER_ROUND: u32 = 6;
/// A round is this many times longer than the last change took, which bounds what changes cost.
const ROUND_PER_CHANGE: u32 = 8;

const REPORT_SLOTS: usize = 512;

/// What a worker tells the balancer.
pub(crate) enum Report {
    Cost(Sample),
    /// A batch took this long to cross a segment.
    Batch(Duration),
    /// Splits or joins took this long.
    Change(Duration),
}

pub(crate) struct Balancer {
    reports: Vec<Consumer<Report>>,
    plan: Plan,
    policy: Policy,
    round: Profile,
    round_began: Duration,
    shortest_round: Duration,
    round_length: Duration,
    random: u64,
}

impl Balancer {
    /// Plans for the first `usable` of `workers`, each of which gets a ring to report on.
    pub(crate) fn new(
        plan: &Plan,
        workers: usize,
        usable: usize,
        seed: u64,
    ) -> (Self, Vec<Producer<Report>>) {
        let (senders, reports) = (0..workers).map(|_| RingBuffer::new(REPORT_SLOTS)).unzip();
        let shortest_round = ROUND * usable.div_ceil(8) as u32;
        let balancer = Self {
            reports,
            plan: plan.clone(),
            policy: Policy::new(usable, plan),
            round: Profile::default(),
            round_began: Duration::ZERO,
            shortest_round,
            round_length: shortest_round,
            random: seed,
        };
        (balancer, senders)
    }

    /// Collects the reports, and at the end of a round may give a new plan.
    pub(crate) fn balance(&mut self, now: Duration) -> Option<Arc<Plan>> {
        for reports in &mut self.reports {
            while let Ok(report) = reports.pop() {
                let needed = match report {
                    Report::Cost(sample) => {
                        self.round.add(sample);
                        continue;
                    }
                    Report::Batch(took) => took * BATCHES_PER_ROUND,
                    Report::Change(took) => took * ROUND_PER_CHANGE,
                };
                self.round_length = self.round_length.max(needed);
            }
        }
        let lasted = now.saturating_sub(self.round_began);
        if lasted < self.round_length || self.round.len() == 0 {
            if self.round.len() > 4 * self.policy.grains() {
                self.round.tidy(self.policy.grains());
            }
            return None;
        }
        let better = self.policy.review(&self.plan, &mut self.round, lasted.as_nanos() as f64);
        self.round.clear();
        (self.round_began, self.round_length) = (now, self.shortest_round);
        self.plan.clone_from(better?);
        Some(Arc::new(self.plan.clone()))
    }

    /// Forced migration: now and then changes the plan around a segment that has just run.
    pub(crate) fn scramble(&mut self, extent: &Extent) -> Option<Arc<Plan>> {
        let mut below = |bound: u64| {
            // Knuth's MMIX generator, whose high bits are good enough to shuffle filters.
            self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1);
            (self.random >> 33) % bound
        };
        (below(4) == 0).then(|| {
            self.plan.scramble(extent, self.reports.len(), below);
            Arc::new(self.plan.clone())
        })
    }
}
