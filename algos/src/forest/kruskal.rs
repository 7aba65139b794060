//! Kruskal's algorithm in lanes.
//!
//! Samples cut the edges into ranges. A lane drops those of a range whose ends lighter edges have
//! united already, as Filter-Kruskal does, and sorts only the rest. [`Range`] has the steps.

use std::sync::Arc;

use dynpipe::{Pipe, Pipeline, layers};
use prefetch_index::prefetch_index;

use super::edge::Weighted;
use super::range::{FirstRanges, Range};
use super::ranks::Ranks;
use super::sets::Sets;
use crate::ahead::look_ahead;
use crate::graph::append;
use crate::group::Groups;
use crate::job::Job;
use crate::{Error, Method, Phase};

/// A slab and a range each fit the cache.
pub(super) const SLAB_EDGES: usize = if cfg!(test) { 1 << 8 } else { 7 << 13 };
/// Ranges under way cannot sift one another, so with more workers they are up to this many times smaller.
const MOST_SPLITS: usize = 4;
/// Every slab is cut for every range, so their product must stay small beside the edges.
const MOST_RANGES: usize = 1 << 10;
const SAMPLES_PER_RANGE: usize = 8;
/// How many edges descend the search at once, so that their comparisons overlap.
const SEARCHES: usize = 8;

/// The forest of some slabs of edges, in slabs and in order. Both have ids for their ends.
pub(super) fn forest(
    slabs: Vec<Vec<Weighted>>,
    vertices: usize,
    ranks: Ranks,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Vec<Weighted>>, Error> {
    let (cuts, ranks) = (cuts(&slabs, &ranks, job.workers), Arc::new(ranks));
    let (ranges, slab_ranks) = (cuts.len(), Arc::clone(&ranks));
    let new_cutter = move || {
        let (cuts, ranks) = (cuts.clone(), Arc::clone(&slab_ranks));
        move |slab| group(slab, &cuts, &ranks)
    };
    let slabs = job.fold(Phase::Grouping, slabs.into_iter(), new_cutter, Vec::new(), Vec::push)?;

    span(slabs, ranges, vertices, ranks, job)
}

/// Takes each range through its steps.
fn span(
    slabs: Vec<Groups<Weighted>>,
    ranges: usize,
    vertices: usize,
    ranks: Arc<Ranks>,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Vec<Weighted>>, Error> {
    let (sets, firsts) = (Arc::new(Sets::new(vertices)), Arc::new(FirstRanges::new(vertices)));
    let [for_sift, for_attach] = [(); 2].map(|()| (Arc::clone(&sets), Arc::clone(&firsts)));
    let sift = move |all: &mut Vec<Weighted>, number| {
        all.clear();
        let pieces = Vec::from_iter(slabs.iter().map(|slab| slab.get(number)));
        let fetch = |piece: &&[_]| {
            (0..piece.len().min(64)).step_by(4).for_each(|at| prefetch_index(*piece, at))
        };
        // No cut can divide the repeats of one edge, which may be most of the input.
        let runs = look_ahead(&pieces, 2, fetch).flat_map(|piece| piece.chunk_by(Weighted::eq));
        runs.for_each(|repeats| all.push(repeats[0]));
        Range::sift(number, all, &for_sift.0, &for_sift.1)
    };
    let attach = move |range: Range| range.attach(&for_attach.0, &for_attach.1);
    let unite = move |range: Range| range.unite(&sets);
    let finish = move |range: Range| range.finish(&ranks);

    if job.method() == Method::Sequential {
        let (mut all, mut forest) = (Vec::new(), Vec::new());
        job.one_by_one(Phase::Spanning, 0..ranges, |range| {
            append(&mut forest, &finish(unite(attach(sift(&mut all, range)))), SLAB_EDGES);
            Ok(())
        })?;
        return Ok(forest);
    }
    let pipeline = Pipeline::new(Pipe::new(layers::par_map_with(Vec::new, sift)).named("sift"))
        // A range passes this stage only after all earlier ones have been sifted.
        .then(Pipe::new(layers::map(|range| range)).named("order"))
        .then(Pipe::new(layers::par_map(attach)).named("attach"))
        .then(Pipe::new(layers::map(unite)).named("unite"))
        .then(Pipe::new(layers::par_map(finish)).named("finish"));
    job.run(Phase::Spanning, job.of_blocks(pipeline), 0..ranges, |pieces| {
        pieces.fold(Vec::new(), |mut forest, piece| {
            append(&mut forest, &piece, SLAB_EDGES);
            forest
        })
    })
}

/// The edges at which the ranges begin, as a full search tree: its root is at 1, and the children of
/// `n` are at `2n` and `2n + 1`. There are as many places as ranges.
fn cuts(slabs: &[Vec<Weighted>], ranks: &Ranks, workers: usize) -> Vec<Weighted> {
    let edges: usize = slabs.iter().map(Vec::len).sum();
    let ranges = (edges * workers.div_ceil(2).min(MOST_SPLITS) / SLAB_EDGES)
        .next_power_of_two()
        .min(MOST_RANGES);
    let stride = (edges / (ranges * SAMPLES_PER_RANGE)).max(1);
    let samples = slabs.iter().flatten().step_by(stride);
    let mut samples = Vec::from_iter(samples.map(|&edge| ranks.rank(edge)));
    samples.sort_unstable();
    let cut = |node: usize| {
        let width = 1 << node.ilog2();
        samples[(2 * (node - width) + 1) * samples.len() / (2 * width)]
    };
    [Weighted::default()].into_iter().chain((1..ranges).map(cut)).collect()
}

/// The edges with ranks for their ends, grouped by range.
fn group(mut slab: Vec<Weighted>, cuts: &[Weighted], ranks: &Ranks) -> Groups<Weighted> {
    slab.iter_mut().for_each(|edge| *edge = ranks.rank(*edge));
    let ((whole, rest), mut ranges) =
        (slab.as_chunks::<SEARCHES>(), Vec::with_capacity(slab.len()));
    whole.iter().for_each(|edges| ranges.extend(search(edges, cuts)));
    rest.iter().for_each(|&edge| ranges.extend(search(&[edge], cuts)));
    Groups::new(cuts.len(), || ranges.iter().map(|&range| range.into()).zip(slab.iter().copied()))
}

/// The range of each edge.
#[inline(always)]
fn search<const N: usize>(edges: &[Weighted; N], cuts: &[Weighted]) -> [u16; N] {
    let mut nodes = [1; N];
    for _ in 0..cuts.len().ilog2() {
        for (node, edge) in nodes.iter_mut().zip(edges) {
            *node = 2 * *node + usize::from(cuts[*node] <= *edge);
        }
    }
    nodes.map(|node| (node - cuts.len()) as u16)
}
