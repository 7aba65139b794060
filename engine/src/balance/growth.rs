//! Placing filters before they are born.
//!
//! Every new filter is born in the last segment. In a pipe that grows fast, that segment's worker
//! has twice its share before a new split of the whole pipe can be measured and carried out. So the
//! plan also covers the filters that are about to be born: it cuts them into stripes, each a small
//! part of a worker's share, and deals each stripe to the worker that will then have least to do.
//! When the pipe grows into a stripe, only the generator moves.

use super::place::Place;
use super::plan::Plan;
use super::profile::Profile;

/// Workers differ by about one stripe, so more stripes balance better, and each adds a link.
pub(super) const STRIPES_PER_WORKER: usize = 8;
/// The least that one batch should cost in a stripe, to pay for the stripe's link.
const STRIPE_BATCH_NANOS: f64 = 25_000.0;
/// Growth by less than this part of a worker's share in a round is left to ordinary splits.
const FAST_GROWTH: f64 = 0.005;
/// Stripes are dealt for this many rounds of growth, which speeds up as the pipe spreads.
const ROUNDS_AHEAD: u64 = 8;

/// How one pipe has grown during a round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Growth {
    /// Where its generator stood before.
    pub(crate) from: Place,
    /// How many filters have been born since.
    pub(crate) born: u64,
    /// How many batches reached its generator's segment meanwhile.
    pub(crate) batches: u64,
}

impl Growth {
    /// Adds a later report, if it is of the same pipe.
    pub(super) fn absorb(&mut self, later: Self) -> bool {
        let is_same = self.from.at(0) == later.from.at(0);
        if is_same {
            // Reports come from several workers, so in any order.
            let end = self.end().max(later.end());
            self.from = self.from.min(later.from);
            (self.born, self.batches) = (end - self.from.number, self.batches + later.batches);
        }
        is_same
    }

    fn end(&self) -> u64 {
        self.from.number + self.born
    }

    /// Deals the coming filters to `workers`, unless growth is slow. `loads` is scratch.
    pub(super) fn deal(
        &self,
        costs: &Profile,
        workers: &[usize],
        plan: &mut Plan,
        loads: &mut [f64],
    ) -> bool {
        // The next filters are taken to cost what the youngest ones do that saw the whole round.
        let young = self.from.at(self.from.number - self.from.number / 4)..self.from;
        let filter_cost = costs.cost(young) / (self.from.number / 4).max(1) as f64;
        let mut total = costs.total();
        if filter_cost * (self.born as f64) < FAST_GROWTH * total / workers.len() as f64 {
            return false;
        }
        // The generator has moved on since its report, so the stripes nearest to it stay as they are.
        let fixed = self.from.at(self.end() + self.born / 4)..self.from.next_pipe_or_lane();
        let next_stripe = plan.pieces.iter().find(|(start, _)| fixed.contains(start));
        let mut start = next_stripe.map_or(self.end(), |(start, _)| start.number);
        let horizon = self.end() + ROUNDS_AHEAD * self.born;
        if start > horizon {
            return false;
        }

        costs.loads(plan, loads);
        self.add_unmeasured(plan, start, filter_cost, loads);
        let stripes = STRIPES_PER_WORKER * workers.len();
        for _ in 0..2 * stripes {
            let cost = (total / stripes as f64).max(STRIPE_BATCH_NANOS * self.batches as f64);
            let filters = (cost / filter_cost).ceil();
            let load = |worker: usize| loads[worker] + costs.others_on(worker);
            let least_busy = workers.iter().copied().min_by(|&a, &b| load(a).total_cmp(&load(b)));
            let worker = least_busy.unwrap_or_default();
            plan.assign_rest(self.from.at(start), worker);
            if start > horizon {
                break;
            }
            loads[worker] += filters * filter_cost;
            total += filters * filter_cost;
            start = start.saturating_add(filters as u64);
        }
        true
    }

    /// Adds what the round's costs lack for the filters from `self.from` up to `end`: a filter was
    /// measured only for the part of the round after its birth.
    fn add_unmeasured(&self, plan: &Plan, end: u64, filter_cost: f64, loads: &mut [f64]) {
        let (from, end) = (self.from, self.from.at(end));
        let ends = plan.pieces.iter().skip(1).map(|(start, _)| *start).chain([end]);
        for (&(start, worker), next) in plan.pieces.iter().zip(ends) {
            let [first, last] = [start, next].map(|at| at.clamp(from, end).number - from.number);
            let missed = (f64::midpoint(first as f64, last as f64) / self.born as f64).min(1.0);
            loads[worker] += last.saturating_sub(first) as f64 * filter_cost * missed;
        }
    }
}
