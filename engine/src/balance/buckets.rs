//! The groups of adjacent filters whose costs a meter tells apart.

use std::ops::Range;

pub(super) const BUCKETS: usize = 24;

/// The part of the buckets that is spread by length, so that cold filters are still told apart.
const BY_LENGTH: f64 = 0.25;

/// Ranges of filter numbers. The last is open-ended, and takes in the filters that are born.
#[derive(Clone, Copy)]
pub(super) struct Buckets {
    starts: [u64; BUCKETS],
    len: usize,
}

impl Buckets {
    pub(super) fn even(span: Range<u64>) -> Self {
        Self { starts: [span.start; BUCKETS], len: 1 }.refined(&[0.0], span)
    }

    pub(super) fn starts(&self) -> &[u64] {
        &self.starts[..self.len]
    }

    pub(super) fn find(&self, number: u64) -> usize {
        self.starts().partition_point(|&start| start <= number).saturating_sub(1)
    }

    pub(super) fn range(&self, bucket: usize) -> Range<u64> {
        self.starts[bucket]..self.starts().get(bucket + 1).copied().unwrap_or(u64::MAX)
    }

    /// Redraws the buckets over `span`, narrow where `costs` were high. A few rounds of this close
    /// in on a hot spot of any width.
    pub(super) fn refined(&self, costs: &[f64], span: Range<u64>) -> Self {
        let length = span.end.saturating_sub(span.start);
        let mut refined = Self { starts: [span.start; BUCKETS], len: 1 };
        if length <= BUCKETS as u64 {
            span.for_each(|number| refined.push(number));
            return refined;
        }
        let total = costs[..self.len].iter().sum::<f64>();
        let by_length = if total > 0.0 { BY_LENGTH } else { 1.0 };
        let mut before = 0.0;
        let mut next = 1;
        for (bucket, cost) in costs[..self.len].iter().enumerate() {
            let Range { start, end } = self.range(bucket);
            let [start, end] = [start, end].map(|edge| edge.clamp(span.start, span.end));
            let width = (end - start) as f64;
            let share =
                by_length * width / length as f64 + (1.0 - by_length) * cost / total.max(1e-9);
            let weight = share * BUCKETS as f64;
            while next < BUCKETS && (next as f64) < before + weight {
                let offset = ((next as f64 - before) / weight * width).round() as u64;
                refined.push((start + offset).min(span.end - 1));
                next += 1;
            }
            before += weight;
        }
        refined
    }

    fn push(&mut self, start: u64) {
        if start > self.starts[self.len - 1] {
            self.starts[self.len] = start;
            self.len += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_hot_filter_in_a_million_gets_its_own_bucket() {
        let (span, hot) = (0..1_000_000, 777_777);
        let mut buckets = Buckets::even(span.clone());
        for _ in 0..6 {
            let mut costs = [0.0; BUCKETS];
            costs[buckets.find(hot)] = 1.0;
            buckets = buckets.refined(&costs, span.clone());
        }
        assert_eq!(buckets.range(buckets.find(hot)), hot..hot + 1);
    }

    #[test]
    fn few_filters_get_a_bucket_each() {
        assert_eq!(Buckets::even(5..9).starts(), [5, 6, 7, 8]);
    }
}
