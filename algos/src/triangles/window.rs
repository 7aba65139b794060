//! Counting the ends of edges whose ids lie close together, as in roads, meshes and sorted groups.

use std::ops::Range;

use dynpipe_formats::Edge;

use crate::graph::SLAB_EDGES;

const SAMPLES: usize = 32;
// An id is in an edge only once, so its count fits.
const _: () = assert!(SLAB_EDGES <= u16::MAX as usize);

/// How often each id of a range occurs in some edges.
pub(super) struct RangeCounts {
    first: usize,
    counts: Vec<u16>,
}

impl RangeCounts {
    /// The most ids in a window. It has no more than its edges have ends.
    const MOST_IDS: usize = 2 * SLAB_EDGES;

    /// Counts up to a slab of edges without loops, if most of their ends fit one window. Also gives
    /// the other ends.
    pub(super) fn count(edges: &[Edge]) -> Option<(Self, Vec<u32>)> {
        let ends = edges.as_flattened();
        // The step is odd, so as to meet both ends.
        let mut samples = Vec::from_iter(ends.iter().step_by((ends.len() / SAMPLES) | 1).copied());
        samples.sort_unstable();
        let first = (*samples.get(samples.len() / 2)? as usize).saturating_sub(edges.len());
        let ids = first..first + ends.len();
        if samples.iter().filter(|&&id| !ids.contains(&(id as usize))).count() > samples.len() / 4 {
            return None;
        }
        let (mut counts, mut strays) = (vec![0; ids.len()], Vec::new());
        for &id in ends {
            match counts.get_mut((id as usize).wrapping_sub(first)) {
                Some(count) => *count += 1,
                None => strays.push(id),
            }
        }
        let is_used = |counts: &[u16]| counts.iter().fold(0, |any, count| any | count) != 0;
        let start = 64 * counts.chunks(64).position(is_used)?;
        let end = counts.len().min(64 + 64 * counts.chunks(64).rposition(is_used)?);
        Some((Self { first: first + start, counts: counts[start..end].into() }, strays))
    }
}

/// Windows, in the order of their first ids.
pub(super) struct Windows(Vec<RangeCounts>);

impl Windows {
    pub(super) fn new(mut windows: Vec<RangeCounts>) -> Self {
        windows.sort_unstable_by_key(|window| window.first);
        Self(windows)
    }

    /// The counts that each has of these ids, with the place among them of the first.
    pub(super) fn within(&self, ids: Range<usize>) -> impl Iterator<Item = (usize, &[u16])> {
        let early =
            self.0.partition_point(|window| window.first + RangeCounts::MOST_IDS <= ids.start);
        let near = self.0[early..].iter().take_while(move |window| window.first < ids.end);
        near.filter_map(move |RangeCounts { first, counts }| {
            let (start, end) = (ids.start.max(*first), ids.end.min(first + counts.len()));
            Some((start - ids.start, counts.get(start - first..end - first)?))
        })
    }
}

#[test]
fn a_window_and_its_strays_have_every_end_once() {
    let far = [[5, 900_000], [700_000, 6]];
    let edges = Vec::from_iter((1000..3000).map(|id| [id, id + 1 + id % 50]).chain(far));
    let (window, strays) = RangeCounts::count(&edges).unwrap();
    let (windows, mut found) = (Windows::new(vec![window]), strays);
    for ids in [0..1500, 1500..1501, 1501..9000] {
        for (at, counts) in windows.within(ids.clone()) {
            let counts = ((ids.start + at) as u32..).zip(counts);
            found.extend(counts.flat_map(|(id, &count)| std::iter::repeat_n(id, count.into())));
        }
    }
    let mut expected = edges.into_flattened();
    [&mut found, &mut expected].into_iter().for_each(|ends| ends.sort_unstable());
    assert_eq!(found, expected);
    assert!(
        RangeCounts::count(&Vec::from_iter(crate::generate::uniform(1 << 20, 2000, 1))).is_none()
    );
}
