//! Correcting a round's costs for the links that filled or drained during it.
//!
//! Say the first of two equal segments takes 1,000 items in a round, and the second only 500, because
//! the link between them is filling. The first then looks twice as costly. Comparing what each segment
//! took with what the one before it sent tells how much of the stream each has handled, so all can
//! be scaled to the same amount.

use super::place::Place;
use super::profile::Profile;

/// A segment that handled this many times less than another says too little to be scaled up fully.
const MOST_CORRECTION: f64 = 8.0;

/// What went into and out of one segment, in items and events.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traffic {
    pub(crate) start: Place,
    pub(crate) end: Place,
    pub(crate) taken: u64,
    pub(crate) sent: u64,
}

/// Scales the costs of each run of adjacent segments to one amount of the stream, keeping their sum.
pub(super) fn correct(costs: &mut Profile, traffic: &mut Vec<Traffic>) {
    traffic.sort_unstable_by_key(|segment| (segment.start, segment.end));
    traffic.dedup_by(|later, kept| {
        let is_same = (later.start, later.end) == (kept.start, kept.end);
        if is_same {
            (kept.taken, kept.sent) = (kept.taken + later.taken, kept.sent + later.sent);
        }
        is_same
    });
    costs.tidy(usize::MAX);
    let feeds = |a: &Traffic, b: &Traffic| a.end == b.start && a.sent > 0 && b.taken > 0;
    for chain in traffic.chunk_by(feeds).filter(|chain| chain.len() > 1) {
        let measured = || chain.iter().map(|segment| costs.cost(segment.start..segment.end));
        let total = measured().sum::<f64>();
        let mean =
            measured().zip(handled(chain)).map(|(cost, share)| cost * share).sum::<f64>() / total;
        let factor = |share: f64| (mean / share).clamp(1.0 / MOST_CORRECTION, MOST_CORRECTION);
        let scaled = measured().zip(handled(chain)).map(|(cost, share)| cost * factor(share));
        let keeps_sum = total / scaled.sum::<f64>();
        if keeps_sum.is_finite() {
            for (segment, share) in chain.iter().zip(handled(chain)) {
                costs.scale(segment.start..segment.end, factor(share) * keeps_sum);
            }
        }
    }
}

/// How much of the stream each segment has handled, over what the first has.
fn handled(chain: &[Traffic]) -> impl Iterator<Item = f64> {
    let steps = chain.array_windows().map(|[a, b]| b.taken as f64 / a.sent as f64);
    [1.0].into_iter().chain(steps).scan(1.0, |share, step| {
        *share *= step;
        Some(*share)
    })
}

#[cfg(test)]
mod tests {
    use super::super::profile::Sample;
    use super::*;

    /// Each segment has ten filters, and gives its time, what it took and what it sent.
    fn corrected<const N: usize>(segments: [(f64, u64, u64); N]) -> [f64; N] {
        let places = |index: usize| [0, 10].map(|more| Place::new(0, 10 * index as u64 + more));
        let (mut costs, mut traffic) = (Profile::default(), Vec::new());
        for (index, (nanos, taken, sent)) in segments.into_iter().enumerate() {
            let [start, end] = places(index);
            costs.add(Sample { place: start, nanos });
            traffic.push(Traffic { start, end, taken, sent });
        }
        correct(&mut costs, &mut traffic);
        costs.tidy(usize::MAX);
        std::array::from_fn(|index| costs.cost(places(index)[0]..places(index)[1]).round())
    }

    #[test]
    fn equal_segments_look_equal_while_their_link_fills() {
        assert_eq!(corrected([(200.0, 1000, 1000), (100.0, 500, 500)]), [150.0, 150.0]);
    }

    #[test]
    fn a_segment_that_drops_items_makes_the_next_cheap() {
        assert_eq!(corrected([(200.0, 1000, 500), (100.0, 500, 500)]), [200.0, 100.0]);
    }

    #[test]
    fn nothing_is_inferred_across_a_silent_link() {
        assert_eq!(corrected([(200.0, 1000, 0), (100.0, 500, 500)]), [200.0, 100.0]);
    }
}
