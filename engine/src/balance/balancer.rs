//! Gathers the workers' samples and consults the policy. Whichever worker is busy runs it.

use std::sync::Arc;
use std::time::Duration;

use super::growth::Growth;
use super::place::Extent;
use super::plan::Plan;
use super::policy::{Policy, Round};
use super::profile::Sample;
use super::random::Random;
use super::traffic::Traffic;
use crate::sync::{Consumer, Producer, RingBuffer};

/// How often a segment reports, and the balancer collects.
pub(crate) const REPORT_EVERY: Duration = Duration::from_micros(400);
/// The shortest round, and how much longer it is for each worker in use.
const ROUND: Duration = Duration::from_micros(800);
const ROUND_PER_WORKER: Duration = Duration::from_micros(150);
/// A round covers this many typical batches, so that every worker has its say.
const BATCHES_PER_ROUND: f64 = 6.0;
/// A batch that takes longer, such as the end of the stream in a long pipe, is measured in parts.
const LONGEST_BATCH: Duration = Duration::from_millis(100);
/// The workers together have this many times the longest recent turn in a round. On a host that is
/// shared with other programs, a shorter round would show only who has just lost a core.
const WORK_PER_LONG_TURN: u32 = 16;
/// What that turn counts for in the next round.
const LONG_TURN_MEMORY: f64 = 0.7;

const REPORT_SLOTS: usize = 512;

/// What a worker tells the balancer.
pub(crate) enum WorkerReport {
    Cost(Sample),
    Growth(Growth),
    Traffic(Traffic),
    /// A segment took this long over so many batches, and so many calls on filters.
    Busy {
        time: Duration,
        batches: u64,
        calls: u64,
    },
    /// A turn took this long, for a slow call or because the worker lost its core.
    LongTurn(Duration),
    /// Splits or joins took this long.
    Change(Duration),
}

/// The ring on which one worker reports. A report that finds it full only costs some accuracy.
pub(crate) fn report_ring() -> (Producer<WorkerReport>, Consumer<WorkerReport>) {
    RingBuffer::new(REPORT_SLOTS)
}

pub(crate) struct Balancer {
    pub(crate) reports: Vec<Consumer<WorkerReport>>,
    workers: usize,
    plan: Plan,
    policy: Policy,
    round: Round,
    round_began: Duration,
    /// The time of all segments in this round, and their batches and calls.
    busy: Duration,
    batches: u64,
    calls: u64,
    longest_turn: Duration,
    /// By worker, the time that had gone to other pipelines when the round began.
    others_before: Vec<u64>,
    random: Random,
}

impl Balancer {
    /// Plans for the `preferred` among so many workers.
    pub(crate) fn new(plan: &Plan, preferred: Vec<usize>, workers: usize, seed: u64) -> Self {
        Self {
            reports: Vec::new(),
            workers,
            plan: plan.clone(),
            policy: Policy::new(preferred, workers, plan),
            round: Round::default(),
            round_began: Duration::ZERO,
            busy: Duration::ZERO,
            batches: 0,
            calls: 0,
            longest_turn: Duration::ZERO,
            others_before: Vec::new(),
            random: Random(seed),
        }
    }

    /// Collects the reports, and at the end of a round may give a new plan. `others` tells, for each
    /// worker of a shared pool, how many nanoseconds it has spent on other pipelines so far.
    pub(crate) fn balance(
        &mut self,
        now: Duration,
        others: impl Iterator<Item = u64>,
    ) -> Option<Arc<Plan>> {
        self.collect();
        let Self { plan, policy, round, .. } = self;
        let lasted = now.saturating_sub(self.round_began);
        let shortest = ROUND + ROUND_PER_WORKER * plan.pieces.len().min(self.workers) as u32;
        let shortest = shortest
            .max(self.longest_turn.min(LONGEST_BATCH) * WORK_PER_LONG_TURN / self.workers as u32);
        let batch = self.busy.div_f64(self.batches.max(1) as f64).min(LONGEST_BATCH);
        if lasted < shortest.max(batch.mul_f64(BATCHES_PER_ROUND)) || round.costs.len() == 0 {
            if round.costs.len() > 8 * policy.grains() {
                round.costs.tidy(policy.grains());
            }
            return None;
        }
        round.nanos = lasted.as_nanos() as f64;
        round.call_nanos = self.busy.as_nanos() as f64 / self.calls.max(1) as f64;
        for (worker, nanos) in others.enumerate() {
            match self.others_before.get_mut(worker) {
                Some(before) => {
                    round.costs.others.push(nanos.saturating_sub(*before) as f64);
                    *before = nanos;
                }
                None => self.others_before.push(nanos),
            }
        }
        let has_changed = policy.review(plan, round);
        round.costs.clear();
        round.growth.clear();
        round.traffic.clear();
        (round.change_nanos, self.busy, self.batches, self.calls) = (0.0, Duration::ZERO, 0, 0);
        (self.round_began, self.longest_turn) = (now, self.longest_turn.mul_f64(LONG_TURN_MEMORY));
        has_changed.then(|| self.next_epoch())
    }

    fn collect(&mut self) {
        let Round { costs, growth, traffic, change_nanos, .. } = &mut self.round;
        for reports in &mut self.reports {
            while let Ok(report) = reports.pop() {
                match report {
                    WorkerReport::Cost(sample) => costs.add(sample),
                    WorkerReport::Growth(more) => more.add_to(growth),
                    WorkerReport::Traffic(more) => traffic.push(more),
                    WorkerReport::Busy { time, batches, calls } => {
                        self.busy += time;
                        (self.batches, self.calls) = (self.batches + batches, self.calls + calls);
                    }
                    WorkerReport::LongTurn(took) => self.longest_turn = self.longest_turn.max(took),
                    WorkerReport::Change(took) => *change_nanos += took.as_nanos() as f64,
                }
            }
        }
    }

    /// Forced migration: now and then changes the plan around a segment that has just run.
    pub(crate) fn scramble(&mut self, extent: &Extent) -> Option<Arc<Plan>> {
        let mut below = |bound| self.random.below(bound);
        if below(4) != 0 {
            return None;
        }
        self.plan.scramble(extent, self.workers, below);
        Some(self.next_epoch())
    }

    fn next_epoch(&mut self) -> Arc<Plan> {
        self.plan.epoch += 1;
        Arc::new(self.plan.clone())
    }
}
