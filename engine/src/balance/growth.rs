//! Placing filters before they are born.
//!
//! Every new filter is born in the last segment. In a pipe that grows fast, that segment's worker
//! has twice its share before a new split of the whole pipe can be measured and carried out. So the
//! plan also covers the filters that are about to be born: it cuts them into stripes, each a small
//! part of a worker's share, and deals each stripe to the worker that will then have least to do.
//! When the pipe grows into a stripe, only the generator moves.
//!
//! Each stripe adds a link, and so adds to the time that an item takes through the pipe. Once there
//! are a few for each worker, the whole pipe is split anew, and the dealing goes on from there.

use super::place::Place;
use super::plan::Plan;
use super::profile::{Profile, Sample};

/// Workers differ by about one stripe, so more stripes balance better, and each adds a link.
const STRIPES_PER_WORKER: usize = 8;
/// With more pieces than this for each worker, the pipe is split anew.
const MOST_PIECES_PER_WORKER: usize = 3;
/// The least that one batch should cost in a stripe, to pay for the stripe's link.
const STRIPE_BATCH_NANOS: f64 = 60_000.0;
/// Growth by less than this part of a worker's share is left to ordinary splits.
const FAST_GROWTH: f64 = 0.015;
/// Stripes are dealt for this many times the recent growth, which speeds up as the pipe spreads.
const AHEAD: f64 = 6.0;

/// How one pipe has grown.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Growth {
    /// Where its generator stands.
    pub(crate) end: Place,
    /// How many filters were born lately. Those of earlier rounds count for less.
    pub(crate) born: f64,
    /// Each stripe would look an item's keys up anew, so a pipe whose items have keys gets none.
    pub(crate) has_keys: bool,
}

impl Growth {
    /// Adds this to the entry for its pipe.
    pub(super) fn add_to(self, pipes: &mut Vec<Self>) {
        match pipes.iter_mut().find(|known| known.end.at(0) == self.end.at(0)) {
            // Reports come from several workers, so in any order.
            Some(known) => {
                *known = Self { end: known.end.max(self.end), born: known.born + self.born, ..self }
            }
            None => pipes.push(self),
        }
    }

    /// The cost of one filter. The youngest have not been measured for long, so this leaves them out.
    fn filter_cost(&self, costs: &Profile) -> f64 {
        let [from, to] = [self.end.number() / 4, self.end.number() * 3 / 4];
        costs.cost(self.end.at(from)..self.end.at(to)) / (to - from).max(1) as f64
    }

    /// Whether costs from more than a few rounds ago would miss much of the pipe.
    pub(super) fn outdates_costs(&self) -> bool {
        self.born > FAST_GROWTH * self.end.number() as f64
    }

    /// Whether the pipe needs stripes: it grows fast, and its filters are much of the work.
    pub(super) fn needs_stripes(&self, costs: &Profile, workers: usize) -> bool {
        let share = self.filter_cost(costs) / costs.total();
        !self.has_keys
            && share * self.end.number() as f64 > 0.5
            && share * self.born > FAST_GROWTH / workers as f64
    }

    /// Deals the coming filters to `workers`, unless enough have been dealt. One batch takes
    /// `call_nanos` in one filter. `loads` is scratch.
    pub(super) fn deal(
        &self,
        costs: &Profile,
        call_nanos: f64,
        workers: &[usize],
        plan: &mut Plan,
        loads: &mut [f64],
    ) -> bool {
        let (end, stripes) = (self.end, STRIPES_PER_WORKER * workers.len());
        let most_pieces = MOST_PIECES_PER_WORKER * workers.len();
        let splits_anew = plan.pieces_within(end.at(0)..end).count() > most_pieces;
        let length = |start: u64| {
            (start as f64 / stripes as f64).max(STRIPE_BATCH_NANOS / call_nanos.max(1.0)).ceil()
        };
        // The last stripe in the plan has no end yet, so dealing goes on from its start. A piece
        // that starts much further on is no stripe, but comes from the user's layout.
        let reach = 2.0 * (end.number() as f64 + self.born * AHEAD + length(0));
        let dealt = plan.pieces_within(end..end.at(reach as u64)).last().filter(|_| !splits_anew);
        let mut start = dealt.map_or(end, |(last, _)| last.start).number();
        if start as f64 > end.number() as f64 + self.born * AHEAD / 2.0 {
            return false;
        }

        let (filter_cost, expected) =
            (self.filter_cost(costs), self.expected_costs(costs, start, stripes));
        if splits_anew {
            expected.split(workers, plan);
        }
        expected.loads(plan, loads);
        for _ in 0..2 * stripes {
            let load = |worker: usize| loads[worker] + costs.others_on(worker);
            let least_busy = workers.iter().copied().min_by(|&a, &b| load(a).total_cmp(&load(b)));
            let worker = least_busy.unwrap_or_default();
            plan.assign_rest(end.at(start), worker);
            if start as f64 > end.number() as f64 + self.born * AHEAD {
                break;
            }
            let filters = length(start);
            loads[worker] += filters * filter_cost;
            start = start.saturating_add(filters as u64);
        }
        true
    }

    /// The costs once the pipe has grown to `end` filters, told apart in about so many `parts`.
    ///
    /// Batches pass a long pipe in waves, so what a stripe took lately says little. Counting its
    /// filters says more, except at the front, where filters may see many more items.
    fn expected_costs(&self, costs: &Profile, end: u64, parts: usize) -> Profile {
        let (front, filter_cost) = (self.end.number() / 16, self.filter_cost(costs));
        let mut expected = costs.without(self.end.at(front)..self.end.next_pipe_or_lane());
        let step = (end - front).div_ceil(4 * parts as u64).max(1);
        for first in (front..end).step_by(step as usize) {
            let nanos = step.min(end - first) as f64 * filter_cost;
            expected.add(Sample { place: self.end.at(first), nanos });
        }
        expected.tidy(usize::MAX);
        expected
    }
}
