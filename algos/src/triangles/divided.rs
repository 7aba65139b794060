//! The tuned program's steps, for a graph whose edges are divided among hosts.
//!
//! One host [reads the graph and ranks it](read_and_rank). Each host packs its own edges into a
//! [`RowShare`]. A triangle is an edge with both ends in the complete row of a third vertex. So the
//! complete rows are put together as [`Lists`], a few at a time, and each host counts its own edges that
//! lie within one.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, mem};

use dynpipe_formats::{Edge, Report};
use prefetch_index::prefetch_index;

use super::answer::Sums;
use super::buckets::Buckets;
use super::degrees::Degrees;
use super::kernel::{self, Kernel};
pub use super::lists::Lists;
use super::rank::Ranking;
use super::rows::Rows;
use super::sketch::Sketch;
use super::walk::{Walker, Work};
use crate::ahead::look_ahead;
use crate::{EdgeBlock, Error, Graph, Runner};

/// The most numbers in one [`Lists`], apart from its last row.
const LISTS_SIZE: usize = 1 << 17;
/// How many vertices ahead an entry is fetched.
const LOOKAHEAD: usize = 32;

/// A graph whose edges have been sent away.
#[derive(Debug)]
pub struct RankedGraph {
    /// The edges had ids below this, without gaps.
    pub id_bound: usize,
    /// Those that only a header declares included.
    pub vertices: u64,
    /// An estimate of the distinct edges.
    pub edges: usize,
    /// How the input was read.
    pub report: Report,
    /// The rank of each id. It is empty if the ids serve as ranks.
    pub ranks: Vec<u32>,
    /// Every rank is below this.
    pub rank_bound: usize,
    /// All ranks, in ranges whose rows make one [`Lists`].
    pub ranges: Vec<Range<u32>>,
}

/// Hands `send` the edges without loops, block by block. If it answers false, the job is cancelled.
pub fn read_and_rank(
    graph: Graph<'_>,
    runner: &mut Runner,
    mut send: impl FnMut(Vec<Edge>) -> bool + Send,
) -> Result<RankedGraph, Error> {
    let (sketch, control, bytes) = (Sketch::default(), runner.control(), graph.bytes());
    let copy = |block: EdgeBlock<'_>| {
        sketch.add(block.edges);
        (block.edges.to_vec(), block.id_bound)
    };
    let (numbers, names) = graph.fold(runner, copy, DenseIds::default(), |numbers, block| {
        if !send(numbers.renumber(block)) {
            control.cancel();
        }
    })?;
    let DenseIds { numbers, degrees } = numbers;
    let declared = names.unused_count(|id| numbers.get(id as usize).is_some_and(|&it| it > 0));
    drop(numbers);
    let (id_bound, report, degrees) = (degrees.len(), names.into_report(), Degrees::new(degrees));
    let ranking =
        runner.job(bytes, |job| Ranking::new(&degrees, degrees.subtract(Vec::new(), job)?, job))?;
    let (rank_bound, ranges) = (ranking.len(), ranges(&ranking, &degrees.into_vec()));
    let ranks = if let Ranking::ByDegree { ranks, .. } = ranking { ranks } else { Vec::new() };
    let (vertices, edges) = (id_bound as u64 + declared, sketch.distinct().min(sketch.added()));
    Ok(RankedGraph { id_bound, vertices, edges, report, ranks, rank_bound, ranges })
}

/// A row is no longer than its vertex's degree, or than its rank.
fn ranges(ranking: &Ranking, degrees: &[u32]) -> Vec<Range<u32>> {
    let (mut ranges, mut first, mut size) = (Vec::new(), 0, 0);
    for rank in 0..ranking.len() as u32 {
        size += 1 + degrees[ranking.id(rank) as usize].min(rank) as usize;
        if size >= LISTS_SIZE || rank as usize + 1 == ranking.len() {
            ranges.push(first..rank + 1);
            (first, size) = (rank + 1, 0);
        }
    }
    ranges
}

/// Numbers the vertices without gaps, since every host keeps state for each number.
#[derive(Default)]
struct DenseIds {
    /// By the reader's id: one more than its number, or else 0.
    numbers: Vec<u32>,
    /// By number, with repeats.
    degrees: Vec<u32>,
}

impl DenseIds {
    fn renumber(&mut self, (mut edges, id_bound): (Vec<Edge>, usize)) -> Vec<Edge> {
        self.numbers.resize(id_bound.max(self.numbers.len()), 0);
        let ends = edges.as_flattened_mut();
        for at in 0..ends.len() {
            prefetch_index(&self.numbers, ends.get(at + LOOKAHEAD).map_or(0, |&id| id as usize));
            let number = &mut self.numbers[ends[at] as usize];
            if *number == 0 {
                self.degrees.push(0);
                *number = self.degrees.len() as u32;
            }
            ends[at] = *number - 1;
        }
        edges.retain(|[a, b]| a != b);
        add_to_degrees(&mut self.degrees, edges.as_flattened());
        edges
    }
}

fn add_to_degrees(degrees: &mut [u32], ends: &[u32]) {
    let degrees = Cell::from_mut(degrees).as_slice_of_cells();
    for &end in look_ahead(ends, LOOKAHEAD, |&later| prefetch_index(degrees, later as usize)) {
        degrees[end as usize].update(|degree| degree.saturating_add(1));
    }
}

/// One host's edges, as rows.
pub struct RowShare(Arc<Rows>);

impl RowShare {
    /// `slabs` has the edges in pieces of any size, and the others are those of [`RankedGraph`].
    pub fn new(
        slabs: Vec<Vec<Edge>>,
        ranks: Vec<u32>,
        rank_bound: usize,
        runner: &mut Runner,
    ) -> Result<Self, Error> {
        let bytes = slabs.iter().map(|slab| size_of_val(&slab[..]) as u64).sum();
        runner.job(Some(bytes), |job| {
            let buckets = Buckets::new(slabs, Arc::new(ranks), rank_bound, job)?;
            Ok(Self(Arc::new(Rows::new(buckets, job, drop)?.0)))
        })
    }

    /// Adds this share of each row to its list.
    pub fn add_to(&self, lists: &mut Lists) {
        let earlier = mem::take(&mut lists.members);
        lists.members.reserve(2 * earlier.len());
        let mut start = 0;
        for (end, rank) in lists.bounds[1..].iter_mut().zip(lists.first..) {
            let span = mem::replace(&mut start, *end as usize)..*end as usize;
            lists.members.extend_from_slice(&earlier[span]);
            self.0.get(rank).append_to(&mut lists.members);
            *end = lists.members.len() as u32;
        }
    }

    /// A counter for one thread. It takes a bit for each rank.
    pub fn counter(&self) -> ListCounter {
        ListCounter { walker: Walker::new(Arc::clone(&self.0)), kernel: kernel::best() }
    }
}

/// Counts the triangles that the edges of a [`RowShare`] close.
pub struct ListCounter {
    walker: Walker,
    kernel: Kernel,
}

impl ListCounter {
    /// How many of the share's edges lie within one of these complete lists.
    pub fn count(&mut self, lists: &Lists) -> u64 {
        (self.kernel.count)(&mut self.walker, Work::Given(lists))
    }
}

/// The degree of each rank without repeats, which only the complete lists can tell.
#[derive(Debug)]
pub struct ExactDegrees(Vec<u32>);

impl ExactDegrees {
    /// All zero.
    pub fn new(rank_bound: usize) -> Self {
        Self(vec![0; rank_bound])
    }

    /// Counts both ends of each edge.
    pub fn add(&mut self, lists: &Lists) {
        lists.spans().for_each(|(rank, span)| self.0[rank as usize] += span.len() as u32);
        add_to_degrees(&mut self.0, &lists.members);
    }

    /// The number of edges, and the transitivity of a graph with so many triangles.
    pub fn edges_and_transitivity(self, triangles: u64) -> (u64, f64) {
        let sums = Sums::of(self.0.into_iter());
        (sums.edges(), sums.transitivity(triangles))
    }
}

impl fmt::Debug for RowShare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowShare").finish_non_exhaustive()
    }
}

impl fmt::Debug for ListCounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListCounter").finish_non_exhaustive()
    }
}
