//! Kruskal's algorithm in lanes.
//!
//! Samples cut the edges into ranges. A lane drops those of a range whose ends lighter edges have
//! united already, as Filter-Kruskal does, and sorts only the rest. [`Range`] has the steps.

use std::sync::Arc;

use dynpipe::{Pipe, Pipeline, layers};

use super::edge::Weighted;
use super::range::Range;
use super::ranks::Ranks;
use super::sets::Sets;
use crate::bits::Bits;
use crate::group::scatter;
use crate::job::Job;
use crate::{Error, Method, Phase};

/// A slab and a range each fit the cache.
const SLAB_EDGES: usize = if cfg!(test) { 1 << 8 } else { 1 << 16 };
const RANGE_EDGES: usize = SLAB_EDGES / 4;
/// Every slab is cut for every range, so their product must stay small beside the edges.
const MOST_RANGES: usize = 1 << 10;
const SAMPLES_PER_RANGE: usize = 8;
/// How many edges descend the search at once, so that their comparisons overlap.
const SEARCHES: usize = 8;

/// The forest of some edges, in pieces and in order. Both have ids for their ends.
pub(super) fn forest(
    blocks: Vec<Vec<Weighted>>,
    vertices: usize,
    ranks: Ranks,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Vec<Weighted>>, Error> {
    let (cuts, ranks) = (cuts(&blocks, &ranks), Arc::new(ranks));
    let (ranges, slab_ranks) = (cuts.len(), Arc::clone(&ranks));
    let new_cutter = move || {
        let (cuts, ranks) = (cuts.clone(), Arc::clone(&slab_ranks));
        move |blocks| Slab::new(blocks, &cuts, &ranks)
    };
    let groups = groups(blocks).into_iter();
    let slabs = job.fold(Phase::Grouping, groups, new_cutter, Vec::new(), Vec::push)?;

    span(slabs, ranges, Sets::new(vertices), ranks, job)
}

/// Takes each range through its steps.
fn span(
    slabs: Vec<Slab>,
    ranges: usize,
    sets: Sets,
    ranks: Arc<Ranks>,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Vec<Weighted>>, Error> {
    let (slabs, sets, mut seen) = (Arc::new(slabs), Arc::new(sets), Bits::default());
    let [sift_sets, attach_sets] = [&sets; 2].map(Arc::clone);
    let sift = move |all: &mut Vec<Weighted>, range| {
        all.clear();
        // No cut can divide the repeats of one edge, which may be most of the input.
        let runs = slabs.iter().flat_map(|slab| slab.piece(range).chunk_by(Weighted::eq));
        runs.for_each(|repeats| all.push(repeats[0]));
        Range::sift(all, &sift_sets)
    };
    let mut find_first_edges = move |range: Range| range.find_first_edges(&mut seen);
    let attach = move |range: Range| range.attach(&attach_sets);
    let unite = move |range: Range| range.unite(&sets);
    let finish = move |range: Range| range.finish(&ranks);

    if job.method() == Method::Sequential {
        let (mut all, mut forest) = (Vec::new(), Vec::new());
        job.one_by_one(Phase::Spanning, 0..ranges, |range| {
            forest.push(finish(unite(attach(find_first_edges(sift(&mut all, range))))));
            Ok(())
        })?;
        return Ok(forest);
    }
    let pipeline = Pipeline::new(Pipe::new(layers::par_map_with(Vec::new, sift)).named("sift"))
        .then(Pipe::new(layers::map(find_first_edges)).named("first edges"))
        .then(Pipe::new(layers::par_map(attach)).named("attach"))
        .then(Pipe::new(layers::map(unite)).named("unite"))
        .then(Pipe::new(layers::par_map(finish)).named("finish"));
    job.run(Phase::Spanning, job.of_blocks(pipeline), 0..ranges, |pieces| pieces.collect())
}

/// The edges at which the ranges begin, as a full search tree: its root is at 1, and the children of
/// `n` are at `2n` and `2n + 1`. There are as many places as ranges.
fn cuts(blocks: &[Vec<Weighted>], ranks: &Ranks) -> Vec<Weighted> {
    let edges: usize = blocks.iter().map(Vec::len).sum();
    let ranges = (edges / RANGE_EDGES).next_power_of_two().min(MOST_RANGES);
    let stride = (edges / (ranges * SAMPLES_PER_RANGE)).max(1);
    let samples = blocks.iter().flatten().step_by(stride);
    let mut samples = Vec::from_iter(samples.map(|&edge| ranks.rank(edge)));
    samples.sort_unstable();
    let cut = |node: usize| {
        let width = 1 << node.ilog2();
        samples[(2 * (node - width) + 1) * samples.len() / (2 * width)]
    };
    [Weighted::default()].into_iter().chain((1..ranges).map(cut)).collect()
}

/// The blocks, about a slab's worth at a time.
fn groups(blocks: Vec<Vec<Weighted>>) -> Vec<Vec<Vec<Weighted>>> {
    let (mut groups, mut edges) = (Vec::<Vec<_>>::new(), SLAB_EDGES);
    for block in blocks {
        edges += block.len();
        match groups.last_mut() {
            Some(group) if edges <= SLAB_EDGES => group.push(block),
            _ => {
                edges = block.len();
                groups.push(vec![block]);
            }
        }
    }
    groups
}

/// Some edges with ranks for their ends, grouped by range.
struct Slab {
    edges: Vec<Weighted>,
    /// Where each range starts, and last where they end.
    starts: Vec<usize>,
}

impl Slab {
    fn new(mut blocks: Vec<Vec<Weighted>>, cuts: &[Weighted], ranks: &Ranks) -> Self {
        blocks.iter_mut().flatten().for_each(|edge| *edge = ranks.rank(*edge));
        let mut ranges = Vec::with_capacity(blocks.iter().map(Vec::len).sum());
        for block in &blocks {
            let (whole, rest) = block.as_chunks::<SEARCHES>();
            whole.iter().for_each(|edges| ranges.extend(search(edges, cuts)));
            rest.iter().for_each(|&edge| ranges.extend(search(&[edge], cuts)));
        }
        let mut sizes = vec![0; cuts.len() + 1];
        ranges.iter().for_each(|&range| sizes[usize::from(range)] += 1);
        let mut edges = vec![Weighted::default(); ranges.len()];
        let items = ranges.into_iter().map(usize::from).zip(blocks.iter().flatten().copied());
        let starts = scatter(sizes, items, &mut edges);
        Self { edges, starts }
    }

    fn piece(&self, range: usize) -> &[Weighted] {
        &self.edges[self.starts[range]..self.starts[range + 1]]
    }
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
