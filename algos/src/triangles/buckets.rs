//! The edges as `[worse rank, better rank]`, grouped by ranges of the first.
//!
//! Each slab is sorted by bucket on its own, so a bucket is one piece of every slab.

use std::mem;

use dynpipe_formats::Edge;

use crate::group::Groups;
use crate::job::Job;
use crate::{Error, Phase};

/// More buckets than this would make the pieces too small, and the scatter miss the cache.
const MOST_BUCKETS: usize = 1 << 10;
const EDGES_PER_BUCKET: usize = 1 << 13;

pub(super) struct Buckets {
    slabs: Vec<Groups<Edge>>,
    /// A rank shifted by this is its bucket.
    pub(super) shift: u32,
    pub(super) ranks: usize,
    /// Every second end is below this.
    pub(super) member_bound: usize,
    /// The number of edges in each bucket.
    pub(super) sizes: Vec<usize>,
}

impl Buckets {
    /// Lanes first `prepare` each slab, after which the two ends are below the two bounds.
    pub(super) fn new<'a>(
        unsorted: Vec<Vec<Edge>>,
        prepare: impl Fn(&mut [Edge]) + Clone + Send + Sync + 'a,
        [ranks, member_bound]: [usize; 2],
        job: &mut Job<'_, 'a>,
    ) -> Result<Self, Error> {
        let wanted = bucket_count(unsorted.iter().map(Vec::len).sum());
        let shift = ranks.div_ceil(wanted).next_power_of_two().ilog2();
        let count = ranks.div_ceil(1 << shift);
        let new_worker = move || {
            let (prepare, mut scratch) = (prepare.clone(), Vec::new());
            move |mut edges: Vec<Edge>| {
                prepare(&mut edges);
                sort_slab(edges, &mut scratch, count, |[a, _]| a as usize >> shift)
            }
        };
        let empty = Self { slabs: Vec::new(), shift, ranks, member_bound, sizes: vec![0; count] };
        job.fold(
            Phase::Grouping,
            unsorted.into_iter(),
            new_worker,
            empty,
            |buckets, slab: Groups<_>| {
                buckets.sizes.iter_mut().zip(slab.sizes()).for_each(|(size, piece)| *size += piece);
                buckets.slabs.push(slab);
            },
        )
    }

    pub(super) fn pieces(&self, bucket: usize) -> impl Iterator<Item = &[Edge]> {
        self.slabs.iter().map(move |slab| slab.get(bucket))
    }
}

pub(super) fn bucket_count(edges: usize) -> usize {
    (edges / EDGES_PER_BUCKET).clamp(1, MOST_BUCKETS)
}

/// `ranks` has the rank of each id, unless it is empty and the ids serve.
pub(super) fn orient(edges: &mut [Edge], ranks: &[u32]) {
    if !ranks.is_empty() {
        edges.as_flattened_mut().iter_mut().for_each(|end| *end = ranks[*end as usize]);
    }
    for [a, b] in edges {
        (*a, *b) = ((*a).max(*b), (*a).min(*b));
    }
}

/// The edges' memory becomes the scratch of the next call.
pub(super) fn sort_slab(
    edges: Vec<Edge>,
    scratch: &mut Vec<Edge>,
    buckets: usize,
    bucket: impl Fn(Edge) -> usize,
) -> Groups<Edge> {
    let mut slab = Groups { items: mem::take(scratch), starts: Vec::new() };
    slab.refill(buckets, || edges.iter().map(|&edge| (bucket(edge), edge)));
    *scratch = edges;
    slab
}
