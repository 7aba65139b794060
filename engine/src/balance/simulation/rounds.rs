//! The policy and the buckets round by round, with no links: what each filter costs is given.

use std::ops::Range;

use super::HOSTS;
use crate::balance::buckets::{BUCKETS, Buckets};
use crate::balance::growth::Growth;
use crate::balance::place::Place;
use crate::balance::plan::Plan;
use crate::balance::policy::{Policy, Round};
use crate::balance::profile::{Profile, Sample};

const REPORTS_PER_ROUND: usize = 4;
/// The length of a round, for each core.
const ROUND_NANOS: f64 = 2e5;

struct Host {
    cores: usize,
    plan: Plan,
    policy: Policy,
    meters: Vec<Buckets>,
    changes: usize,
    filters: usize,
    random: fastrand::Rng,
}

impl Host {
    fn new(cores: usize, starts: impl IntoIterator<Item = u64>) -> Self {
        let plan =
            Plan::contiguous(starts.into_iter().map(|number| Place::new(0, number)), 0..cores);
        let policy = Policy::new((0..cores).collect(), cores, &plan);
        let random = fastrand::Rng::with_seed(cores as u64);
        Self { cores, plan, policy, meters: Vec::new(), changes: 0, filters: 0, random }
    }

    fn segments(&self, filters: usize) -> Vec<Range<u64>> {
        assert!(self.plan.pieces.iter().map(|piece| piece.1).eq(0..self.plan.pieces.len()));
        assert!(self.plan.pieces.len() <= self.cores, "a worker has one piece at most");
        let starts = self.plan.pieces.iter().map(|(place, _)| place.number());
        let ends = starts.clone().skip(1).chain([filters as u64]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }

    fn busiest(&self, costs: &[f64]) -> f64 {
        let segments = self.segments(costs.len()).into_iter();
        segments.map(|segment| sum(costs, segment)).fold(0.0, f64::max)
    }

    /// Every sample is off by up to a fifth, and every core by up to a twentieth.
    fn run_round(&mut self, costs: &[f64]) {
        let segments = self.segments(costs.len());
        if self.meters.is_empty() {
            self.meters = segments.iter().cloned().map(Buckets::even).collect();
        }
        let nanos = ROUND_NANOS * self.cores as f64;
        let mut round = Round { nanos, ..Round::default() };
        let scale = nanos / (self.busiest(costs) * REPORTS_PER_ROUND as f64);
        for (buckets, segment) in self.meters.iter_mut().zip(segments) {
            let speed = scale * (0.95 + 0.1 * self.random.f64());
            for _ in 0..REPORTS_PER_ROUND {
                let mut seen = [0.0; BUCKETS];
                for (bucket, &start) in buckets.starts().iter().enumerate() {
                    let range = start..buckets.range(bucket).end.min(segment.end);
                    seen[bucket] = sum(costs, range) * speed * (0.8 + 0.4 * self.random.f64());
                    round.costs.add(Sample { place: Place::new(0, start), nanos: seen[bucket] });
                }
                *buckets = buckets.refined(&seen, segment.clone());
            }
        }
        let born = (costs.len() - std::mem::replace(&mut self.filters, costs.len())) as f64;
        // As for items with keys, so that every plan is a contiguous split.
        let growth = Growth { end: Place::new(0, costs.len() as u64), born, has_keys: true };
        round.growth.extend((born > 0.0 && born < costs.len() as f64).then_some(growth));
        if self.policy.review(&mut self.plan, &mut round) {
            self.meters.clear();
            self.changes += 1;
        }
    }

    fn ratio_to_the_best(&self, costs: &[f64]) -> f64 {
        self.busiest(costs) / best_possible(costs, self.cores)
    }

    fn assert_near_the_best(&self, costs: &[f64], case: &str) {
        let ratio = self.ratio_to_the_best(costs);
        assert!(ratio <= 1.15, "{case} on {} cores: {ratio:.3} of the best split", self.cores);
    }
}

fn sum(costs: &[f64], range: Range<u64>) -> f64 {
    costs[range.start as usize..range.end as usize].iter().sum()
}

/// The bottleneck of the best contiguous split, from every filter's true cost.
fn best_possible(costs: &[f64], cores: usize) -> f64 {
    let pieces = |limit: f64| {
        let pack = |(pieces, load), cost: &f64| {
            if load + cost > limit { (pieces + 1, *cost) } else { (pieces, load + cost) }
        };
        costs.iter().fold((1, 0.0), pack).0
    };
    let (mut low, mut high) = (costs.iter().copied().fold(0.0, f64::max), costs.iter().sum());
    for _ in 0..40 {
        let middle = f64::midpoint(low, high);
        *(if pieces(middle) <= cores { &mut high } else { &mut low }) = middle;
    }
    high
}

#[test]
fn finds_a_good_split_of_steady_costs() {
    let mut random = fastrand::Rng::with_seed(1);
    let cases: [(&str, Vec<f64>); 5] = [
        ("even", vec![1.0; 5000]),
        ("sieve", (0..5000).map(|n| 1.0 / f64::from(n + 2).ln()).collect()),
        ("steep", (0..5000).map(|n| 1.0 / f64::from(n + 50)).collect()),
        ("ragged", (0..5000).map(|_| random.f64().powi(8)).collect()),
        ("few", (0..200).map(|_| 1.0 + random.f64()).collect()),
    ];
    for cores in HOSTS {
        for (case, costs) in &cases {
            let mut host = Host::new(cores, []);
            (0..40).for_each(|_| host.run_round(costs));
            host.assert_near_the_best(costs, case);
        }
    }
}

#[test]
fn keeps_up_while_a_pipe_grows() {
    const ROUNDS: usize = 100;
    for cores in HOSTS {
        let (mut host, mut costs) = (Host::new(cores, []), vec![1.0; cores * 100]);
        (0..20).for_each(|_| host.run_round(&costs));
        // Left alone, the last worker would end with twice its share.
        let ratios = (0..ROUNDS).map(|_| {
            costs.push(1.0);
            host.run_round(&costs);
            host.ratio_to_the_best(&costs)
        });
        let mean = ratios.sum::<f64>() / ROUNDS as f64;
        assert!(mean <= 1.15, "on {cores} cores: {mean:.3} of the best split");
    }
}

#[test]
fn catches_up_after_bursts_of_growth() {
    for cores in HOSTS {
        let (mut host, mut costs) = (Host::new(cores, []), vec![1.0; 1000]);
        for _ in 0..5 {
            for _ in 0..10 {
                costs.resize(costs.len() * 21 / 20, 1.0);
                host.run_round(&costs);
            }
            (0..10).for_each(|_| host.run_round(&costs));
            host.assert_near_the_best(&costs, "growing");
        }
    }
}

#[test]
fn follows_a_moving_hot_spot() {
    for cores in HOSTS {
        let mut host = Host::new(cores, []);
        for hot in [500, 15_000, 7_000, 7_400, 19_000] {
            let mut costs = vec![1.0; 20_000];
            costs[hot..hot + 800].fill(200.0);
            (0..25).for_each(|_| host.run_round(&costs));
            host.assert_near_the_best(&costs, "hot spot");
        }
    }
}

#[test]
fn leaves_an_even_load_alone() {
    for cores in HOSTS {
        let costs = vec![1.0; cores * 100];
        let mut host = Host::new(cores, (1..cores as u64).map(|core| core * 100));
        (0..300).for_each(|_| host.run_round(&costs));
        assert_eq!(host.changes, 0, "on {cores} cores");
    }
}

#[test]
fn uses_no_more_workers_than_help() {
    let mut costs = vec![1.0; 100];
    costs[50] = 1000.0;
    let mut profile = Profile::default();
    for (number, &nanos) in (0..).zip(&costs) {
        profile.add(Sample { place: Place::new(0, number), nanos });
    }
    profile.tidy(1 << 20);
    let mut plan = Plan::contiguous([], 0..64);
    profile.split(&Vec::from_iter(0..64), &mut plan);
    assert_eq!(plan.pieces.len(), 3);
}

#[test]
fn leaves_a_pipe_that_waits_for_its_caller_alone() {
    let mut host = Host::new(8, []);
    for _ in 0..50 {
        let mut round = Round { nanos: 1e6, ..Round::default() };
        (0..100).for_each(|at| round.costs.add(Sample { place: Place::new(0, at), nanos: 1e3 }));
        assert!(!host.policy.review(&mut host.plan, &mut round));
    }
}

#[test]
fn a_worker_that_loses_its_core_for_a_round_moves_nothing() {
    for cores in HOSTS {
        let costs = vec![1.0; cores * 100];
        let mut stalled = costs.clone();
        stalled[150] = 300.0;
        let mut host = Host::new(cores, (1..cores as u64).map(|core| core * 100));
        for round in 1..=100 {
            host.run_round(if round % 40 == 0 { &stalled } else { &costs });
        }
        assert_eq!(host.changes, 0, "on {cores} cores");
    }
}

#[test]
fn leaves_a_worker_that_another_pipeline_keeps_busy() {
    let mut host = Host::new(4, []);
    for _ in 0..5 {
        let mut round = Round { nanos: 1e6, ..Round::default() };
        round.costs.add(Sample { place: Place::new(0, 0), nanos: 5e5 });
        round.costs.others = vec![5e5, 1e6, 0.0, 0.0];
        host.policy.review(&mut host.plan, &mut round);
    }
    assert_eq!(host.plan.pieces, [(Place::INPUT, 2)]);
}
