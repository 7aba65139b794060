//! Keeping the edges in memory that follows the distinct ones.
//!
//! Most inputs have few repeats, and the rows drop those at no cost. So edges are simply stored,
//! while a sketch estimates how many are distinct. When far more than that are stored, the reading
//! pauses, and lanes drop the repeats. It also pauses when the edges outgrow the budget, and those go to
//! disk.

use std::mem;
use std::sync::Arc;

use dynpipe_formats::Edge;
use hashbrown::HashSet;

use super::buckets::{bucket_count, sort_slab};
use super::sketch::Sketch;
use crate::graph::{EdgeBlock, EdgeSink, SLAB_EDGES, Slabs, VertexNames, append, key};
use crate::job::Job;
use crate::spill::{Budget, Disk, Stored};
use crate::{Error, Phase};

/// So many edges may be stored whatever they are.
const FREE_EDGES: usize = if cfg!(test) { 1 << 10 } else { 1 << 20 };
/// How many more may be, for each distinct one. A file that lists both directions stays within it.
const EDGES_PER_DISTINCT: f64 = 2.4;

/// What an edge takes at the peak, as its rows are built, and what an id takes if all are at hand.
pub(super) const EDGE_BYTES: usize = 13;
const ID_BYTES: usize = 20;
/// One in so many edges is kept apart when it goes to disk.
pub(super) const SAMPLE_STEP: usize = 16;

pub(super) struct Edges {
    /// Those that the last pause left, and those that have come since.
    distinct: Vec<Vec<Edge>>,
    recent: Slabs,
    /// How many these are together.
    held: usize,
    /// How many have been dropped, or have gone to disk.
    gone: usize,
    sketch: Arc<Sketch>,
    /// The most that may be held before repeats are dropped. It is worked out anew when it is reached.
    limit: usize,
    has_many_repeats: bool,
    pub(super) budget: Budget,
    pub(super) name_bytes: usize,
    spilled: Option<DiskEdges>,
}

struct DiskEdges {
    disk: Arc<Disk>,
    slabs: Vec<Stored<Edge>>,
    samples: Vec<Stored<Edge>>,
}

impl EdgeSink for Edges {
    type Shared = (<Slabs as EdgeSink>::Shared, Arc<Sketch>);
    type Output = ();

    const PAUSES_IN_MEMORY: bool = true;

    fn note_names(&mut self, bytes: usize) {
        self.name_bytes = bytes;
    }

    fn in_order(&mut self, edges: usize) -> Self::Shared {
        // The sketch has not seen the blocks under way.
        let seen = self.sketch.added() - self.gone;
        if seen > self.limit.max(FREE_EDGES) && !self.has_many_repeats {
            self.raise_limit(self.sketch.distinct());
            self.has_many_repeats = seen > self.limit;
        }
        self.held += edges;
        (self.recent.in_order(edges), Arc::clone(&self.sketch))
    }

    fn in_parallel((places, sketch): Self::Shared, block: EdgeBlock<'_>) {
        sketch.add(block.edges);
        Slabs::in_parallel(places, block);
    }

    fn is_full(&self) -> bool {
        self.has_many_repeats || self.held * EDGE_BYTES > self.room()
    }

    fn make_room(
        &mut self,
        _: impl FnOnce() -> VertexNames,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let most = EDGES_PER_DISTINCT * self.sketch.distinct() as f64;
        if mem::take(&mut self.has_many_repeats) || self.held as f64 > most {
            self.distinct = drop_repeats(self.take_slabs(), false, job)?;
            self.held = self.distinct.iter().map(Vec::len).sum();
            self.raise_limit(self.held);
        }
        if 2 * self.held * EDGE_BYTES > self.room() {
            self.spill(job)?;
        }
        self.gone = self.sketch.added() - self.held;
        Ok(())
    }
}

impl Edges {
    pub(super) fn new(budget: Budget) -> Self {
        Self {
            distinct: Vec::new(),
            recent: Slabs::default(),
            held: 0,
            gone: 0,
            sketch: Arc::default(),
            limit: 0,
            has_many_repeats: false,
            budget,
            name_bytes: 0,
            spilled: None,
        }
    }

    /// Whether the whole graph can be counted in memory.
    pub(super) fn fit(&self, id_bound: usize) -> bool {
        self.spilled.is_none() && self.held * EDGE_BYTES + id_bound * ID_BYTES <= self.room()
    }

    /// Those that are in memory.
    pub(super) fn take_slabs(&mut self) -> Vec<Vec<Edge>> {
        let mut slabs = mem::take(&mut self.distinct);
        slabs.extend(mem::take(&mut self.recent).finish());
        slabs
    }

    /// All the slabs, those in memory first, and samples of those on disk.
    pub(super) fn into_stored(mut self) -> [Vec<Stored<Edge>>; 2] {
        let held = self.take_slabs().into_iter().map(Stored::Memory);
        let (slabs, samples) = self.spilled.map(|it| (it.slabs, it.samples)).unwrap_or_default();
        [held.chain(slabs).collect(), samples]
    }

    fn room(&self) -> usize {
        self.budget.room_beside(self.name_bytes, (self.sketch.added() * EDGE_BYTES) as u64)
    }

    fn spill(&mut self, job: &mut Job<'_, '_>) -> Result<(), Error> {
        let mut spilled = match self.spilled.take() {
            Some(spilled) => spilled,
            None => DiskEdges { disk: self.budget.disk(), slabs: Vec::new(), samples: Vec::new() },
        };
        let disk = Arc::clone(&spilled.disk);
        let stored = job.try_map(Phase::Spilling, self.take_slabs(), move |slab: Vec<Edge>| {
            let sample = Vec::from_iter(slab.iter().copied().step_by(SAMPLE_STEP));
            Ok((disk.write(&slab)?, disk.write(&sample)?))
        })?;
        for (slab, sample) in stored {
            spilled.slabs.push(slab);
            spilled.samples.push(sample);
        }
        (self.spilled, self.held) = (Some(spilled), 0);
        Ok(())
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
            let sink = Edges::new(runner.budget(None).0);
            let (mut kept, _) = runner.job(None, |job| graph.stream(job, sink, drop)).unwrap();
            let kept = kept.take_slabs().concat();
            assert!(kept.len() < 20_000, "{} edges are kept", kept.len());
            assert_eq!(kept.into_iter().map(key).collect::<BTreeSet<_>>(), expected);
        }
    }
}
