//! The cost of a pipeline along its length.

use std::ops::Range;

use super::place::Place;
use super::plan::Plan;

/// A split may be this much worse than the best, if it then needs fewer workers.
const SLACK: f64 = 1.005;

/// What the stages from `place` to the next sample's place cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub(crate) place: Place,
    pub(crate) nanos: f64,
}

impl Sample {
    pub(super) fn has_cost(&self) -> bool {
        self.nanos > 0.0
    }
}

#[derive(Default)]
pub(super) struct Profile {
    /// By worker, the time that went to other pipelines of the pool. Empty if there are none.
    pub(super) others: Vec<f64>,
    /// In pipeline order, after `tidy`.
    samples: Vec<Sample>,
    /// The total up to and including each sample, after `tidy`.
    sums: Vec<f64>,
}

impl Profile {
    pub(super) fn len(&self) -> usize {
        self.samples.len()
    }

    pub(super) fn add(&mut self, sample: Sample) {
        self.samples.push(sample);
    }

    pub(super) fn clear(&mut self) {
        self.samples.clear();
        self.sums.clear();
        self.others.clear();
    }

    /// A copy without the costs of these places.
    pub(super) fn without(&self, places: Range<Place>) -> Self {
        let samples = self.samples.iter().filter(|sample| !places.contains(&sample.place));
        Self { others: self.others.clone(), samples: samples.copied().collect(), sums: Vec::new() }
    }

    /// Scales the costs so far by `decay`, and adds those of `newer`.
    pub(super) fn blend(&mut self, decay: f64, newer: &Self) {
        self.samples.iter_mut().for_each(|sample| sample.nanos *= decay);
        self.samples.extend_from_slice(&newer.samples);
        self.others.resize(newer.others.len(), 0.0);
        self.others.iter_mut().zip(&newer.others).for_each(|(old, new)| *old = *old * decay + new);
    }

    /// Sorts the samples, and merges neighbours that together cost under a `grains`th of the whole.
    pub(super) fn tidy(&mut self, grains: usize) {
        let grain = self.samples.iter().map(|sample| sample.nanos).sum::<f64>() / grains as f64;
        self.samples.sort_unstable_by_key(|sample| sample.place);
        self.samples.dedup_by(|later, kept| {
            let merges = later.place == kept.place || later.nanos + kept.nanos <= grain;
            if merges {
                kept.nanos += later.nanos;
            }
            merges
        });
        self.sums.clear();
        self.sums.extend(self.samples.iter().scan(0.0, |sum, sample| {
            *sum += sample.nanos;
            Some(*sum)
        }));
    }

    fn samples_before(&self, place: Place) -> usize {
        self.samples.partition_point(|sample| sample.place < place)
    }

    fn cost_before(&self, sample: usize) -> f64 {
        sample.checked_sub(1).map_or(0.0, |last| self.sums[last])
    }

    pub(super) fn total(&self) -> f64 {
        self.cost_before(self.len())
    }

    pub(super) fn cost(&self, places: Range<Place>) -> f64 {
        let before = |place| self.cost_before(self.samples_before(place));
        before(places.end) - before(places.start)
    }

    /// Multiplies the costs of these places. The totals change with the next `tidy`.
    pub(super) fn scale(&mut self, places: Range<Place>, factor: f64) {
        let [first, end] = [places.start, places.end].map(|place| self.samples_before(place));
        self.samples[first..end].iter_mut().for_each(|sample| sample.nanos *= factor);
    }

    pub(super) fn others_on(&self, worker: usize) -> f64 {
        self.others.get(worker).copied().unwrap_or(0.0)
    }

    /// Sets `loads` to what each worker has to do for this pipeline under `plan`.
    pub(super) fn loads(&self, plan: &Plan, loads: &mut [f64]) {
        loads.fill(0.0);
        let ends = plan.pieces.iter().skip(1);
        let ends = ends.map(|(end, _)| self.samples_before(*end));
        let mut before = 0.0;
        for ((_, worker), end) in plan.pieces.iter().zip(ends.chain([self.len()])) {
            loads[*worker] += self.cost_before(end) - before;
            before = self.cost_before(end);
        }
    }

    /// The whole load of the busiest worker that `plan` gives something to do. `loads` is scratch.
    pub(super) fn bottleneck(&self, plan: &Plan, loads: &mut [f64]) -> f64 {
        self.loads(plan, loads);
        let used = loads.iter().enumerate().filter(|(_, load)| **load > 0.0);
        used.map(|(worker, load)| load + self.others_on(worker)).fold(0.0, f64::max)
    }

    /// The first sample of each piece, when each takes as many as fit in `limit`, and at least one.
    fn pack(&self, limit: f64) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(0), move |&first| {
            let reach = self.cost_before(first) + limit;
            let next = self.sums.partition_point(|&sum| sum <= reach).max(first + 1);
            (next < self.len()).then_some(next)
        })
    }

    /// Writes the contiguous split with the lowest bottleneck, in the fewest pieces, into `plan`.
    /// The pieces go to `workers` in turn.
    pub(super) fn split(&self, workers: &[usize], plan: &mut Plan) {
        let mut fits = self.total();
        let mut too_low = self.samples.iter().map(|sample| sample.nanos).fold(0.0, f64::max);
        for _ in 0..20 {
            let limit = f64::midpoint(too_low, fits);
            if self.pack(limit).nth(workers.len()).is_none() {
                fits = limit;
            } else {
                too_low = limit;
            }
        }
        let starts = self.pack(fits * SLACK).skip(1).map(|first| self.samples[first].place);
        plan.pieces.clear();
        plan.pieces.extend([Place::INPUT].into_iter().chain(starts).zip(workers.iter().copied()));
    }
}
