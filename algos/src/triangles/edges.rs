//! Keeping the edges in memory that follows the distinct ones.
//!
//! Most inputs have few repeats, and the rows drop those at no cost. So edges are simply stored,
//! while a sketch estimates how many are distinct. When far more than that are stored, the reading
//! pauses, and lanes drop the repeats.

use std::mem;
use std::sync::Arc;

use dynpipe_formats::Edge;
use hashbrown::HashSet;

use super::buckets::{bucket_count, sort_slab};
use super::sketch::Sketch;
use crate::graph::{EdgeBlock, EdgeSink, SLAB_EDGES, Slabs, VertexNames, append, key};
use crate::job::Job;
use crate::{Error, Phase};

/// So many edges may be stored whatever they are.
const FREE_EDGES: usize = if cfg!(test) { 1 << 10 } else { 1 << 20 };
/// How many more may be, for each distinct one. A file that lists both directions stays within it.
const EDGES_PER_DISTINCT: f64 = 2.4;

#[derive(Default)]
pub(super) struct Edges {
    /// Those that the last pause left, and those that have come since.
    distinct: Vec<Vec<Edge>>,
    recent: Slabs,
    sketch: Arc<Sketch>,
    dropped: usize,
    /// The most that may be stored. It is worked out anew when it is reached.
    limit: usize,
    is_full: bool,
}

impl EdgeSink for Edges {
    type Shared = (<Slabs as EdgeSink>::Shared, Arc<Sketch>);
    type Output = ();

    fn in_order(&mut self, edges: usize) -> Self::Shared {
        let stored = self.sketch.added() - self.dropped;
        if stored > self.limit.max(FREE_EDGES) && !self.is_full {
            self.raise_limit(self.sketch.distinct());
            self.is_full = stored > self.limit;
        }
        (self.recent.in_order(edges), Arc::clone(&self.sketch))
    }

    fn in_parallel((places, sketch): Self::Shared, block: EdgeBlock<'_>) {
        sketch.add(block.edges);
        Slabs::in_parallel(places, block);
    }

    fn is_full(&self) -> bool {
        self.is_full
    }

    fn make_room(
        &mut self,
        _: impl FnOnce() -> VertexNames,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        self.distinct = drop_repeats(self.take_slabs(), false, job)?;
        let distinct = self.distinct.iter().map(Vec::len).sum();
        (self.dropped, self.is_full) = (self.sketch.added() - distinct, false);
        self.raise_limit(distinct);
        Ok(())
    }
}

impl Edges {
    pub(super) fn take_slabs(&mut self) -> Vec<Vec<Edge>> {
        let mut slabs = mem::take(&mut self.distinct);
        slabs.extend(mem::take(&mut self.recent).finish());
        slabs
    }

    fn raise_limit(&mut self, distinct: usize) {
        self.limit = self.limit.max(FREE_EDGES + (EDGES_PER_DISTINCT * distinct as f64) as usize);
    }
}

/// One of each edge, in slabs. If they `are_ordered`, their order depends only on which they are.
pub(super) fn drop_repeats(
    slabs: Vec<Vec<Edge>>,
    are_ordered: bool,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Vec<Edge>>, Error> {
    let count = bucket_count(slabs.iter().map(Vec::len).sum());
    let hash = |edge| key(edge).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // Buckets are ranges of hashes, so the order of the hashes is the same for any number of them.
    let bucket = move |edge| (((hash(edge) >> 32) * count as u64) >> 32) as usize;
    let new_sorter = move || {
        let mut scratch = Vec::new();
        move |edges| sort_slab(edges, &mut scratch, count, bucket)
    };
    let slabs =
        job.fold(Phase::Deduplicating, slabs.into_iter(), new_sorter, Vec::new(), Vec::push)?;

    let slabs = Arc::new(slabs);
    let new_worker = move || {
        let (slabs, mut seen) = (Arc::clone(&slabs), HashSet::new());
        move |bucket| {
            seen.clear();
            let edges = slabs.iter().flat_map(|slab| slab.get(bucket)).copied();
            let mut distinct: Vec<_> = edges.filter(|&edge| seen.insert(key(edge))).collect();
            if are_ordered {
                distinct.sort_unstable_by_key(|&edge| hash(edge));
            }
            distinct
        }
    };
    job.fold(Phase::Deduplicating, 0..count, new_worker, Vec::new(), |slabs, edges| {
        append(slabs, &edges, SLAB_EDGES)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use dynpipe::Config;
    use dynpipe_formats::{Input, Options};

    use super::*;
    use crate::{Graph, Method, Runner, generate};

    #[test]
    fn repeats_are_dropped_while_reading_and_no_edge_is_lost() {
        let edges: Vec<_> = generate::uniform(40, 100_000, 1).chain([[77, 78]]).collect();
        let text: String = edges.iter().map(|[a, b]| format!("{a} {b}\n")).collect();
        let expected: BTreeSet<_> = edges.iter().copied().map(key).collect();
        for (method, workers) in [(Method::Sequential, 1), (Method::Pipe, 2), (Method::Pipe, 16)] {
            let (input, options) = (Input::bytes("g", text.as_bytes()), Options::default());
            let graph = Graph::read([input], &options.block_bytes(200)).unwrap();
            let mut runner = Runner::new(method).config(Config::new().workers(workers));
            let (mut kept, _) =
                runner.job(None, |job| graph.stream(job, Edges::default(), drop)).unwrap();
            let kept = kept.take_slabs().concat();
            assert!(kept.len() < 20_000, "{} edges are kept", kept.len());
            assert_eq!(kept.into_iter().map(key).collect::<BTreeSet<_>>(), expected);
        }
    }
}
