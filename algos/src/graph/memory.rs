//! Edges from memory, whose numbers may be too large to serve as ids.

use std::borrow::Cow;
use std::iter;

use dynpipe::{Pipe, Pipeline, layers};
use dynpipe_formats::Edge;
use hashbrown::HashMap;

use super::names::VertexNames;
use super::sink::{EdgeBlock, EdgeSink};
use crate::job::Job;
use crate::lend::lend;
use crate::{Error, Method, Phase};

/// Long enough that two lanes seldom write to one cache line, where edges are in order.
const BLOCK_EDGES: usize = 1 << 15;
/// The edges between two chances to pause.
const LEAST_PART: usize = if cfg!(test) { 1 << 10 } else { 3 * BLOCK_EDGES };
const MOST_PART: usize = 1 << 23;
/// Arrays of this many ids, and as many more as the edges have ends, cost little beside the input.
const FREE_IDS: usize = 1 << 16;

pub(super) fn stream<'a, S: EdgeSink + 'a, T: FnMut(S::Output) + Send + 'a>(
    edges: &'a [Edge],
    weights: &'a [f64],
    job: &mut Job<'_, 'a>,
    sink: S,
    take: T,
) -> Result<(S, VertexNames), Error> {
    let ids = Ids { limit: FREE_IDS + 2 * edges.len(), ..Ids::default() };
    let (mut stages, mut done) = ((ids, sink, take), 0);
    loop {
        // Each part is as long as all before it, within limits, so that there are few.
        let length =
            if S::PAUSES_IN_MEMORY { done.clamp(LEAST_PART, MOST_PART) } else { edges.len() };
        let part = done..edges.len().min(done + length);
        done = part.end;
        let part_weights = weights.get(part.clone()).unwrap_or_default();
        stages = stream_part(&edges[part], part_weights, job, stages)?;
        if done == edges.len() {
            let (ids, sink, _) = stages;
            return Ok((sink, VertexNames::of_memory(ids.direct, ids.large, done)));
        }
        let (ids, sink, _) = &mut stages;
        if sink.is_full() {
            sink.make_room(|| VertexNames::of_memory(ids.direct, ids.large.clone(), done), job)?;
        }
    }
}

fn stream_part<'a, S: EdgeSink + 'a, T: FnMut(S::Output) + Send + 'a>(
    edges: &'a [Edge],
    weights: &'a [f64],
    job: &mut Job<'_, 'a>,
    (mut ids, mut sink, mut take): (Ids, S, T),
) -> Result<(Ids, S, T), Error> {
    let weights = weights.chunks(BLOCK_EDGES).chain(iter::repeat(&[][..]));
    let blocks = edges.chunks(BLOCK_EDGES).zip(weights);
    if job.method() == Method::Sequential {
        job.one_by_one(Phase::Reading, blocks, |(block, weights)| {
            let (block, id_bound) = ids.number(block, bound(block));
            take(sink.take(edges_of(&block, weights, id_bound)));
            Ok(())
        })?;
    } else {
        let (mut lent, lender) = lend((ids, sink));
        let (mut lent_take, take_lender) = lend(take);
        let scan = layers::par_map(|(block, weights)| (block, weights, bound(block)));
        let number = layers::map(move |(block, weights, bound)| {
            let (block, id_bound) = lent.0.number(block, bound);
            (lent.1.in_order(block.len()), block, weights, id_bound)
        });
        let absorb =
            layers::par_map(|(shared, block, weights, id_bound): (_, Cow<'_, [Edge]>, _, _)| {
                S::in_parallel(shared, edges_of(&block, weights, id_bound))
            });
        let pipeline = Pipeline::new(Pipe::new(scan).named("scan"))
            .then(Pipe::new(number).named("number"))
            .then(Pipe::new(absorb).named("absorb"))
            .then(Pipe::new(layers::sink(move |output| (*lent_take)(output))).named("fold"));
        job.run(Phase::Reading, job.of_blocks(pipeline), blocks, |end| end.for_each(drop))?;
        ((ids, sink), take) = (lender.take_back(), take_lender.take_back());
    }
    Ok((ids, sink, take))
}

fn edges_of<'a>(edges: &'a [Edge], weights: &'a [f64], id_bound: usize) -> EdgeBlock<'a> {
    EdgeBlock { edges, weights, times: &[], id_bound }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn bound(edges: &[Edge]) -> usize {
    edges.as_flattened().iter().fold(0, |most, &end| most.max(end)) as usize + 1
}

/// Numbers are their own ids until one exceeds the limit. From then on new ones get the next id.
#[derive(Default)]
struct Ids {
    limit: usize,
    direct: usize,
    large: Vec<u32>,
    by_number: HashMap<u32, u32>,
}

impl Ids {
    /// A block, whose numbers are below `bound`, as ids. Also gives the bound on all ids so far.
    fn number<'a>(&mut self, block: &'a [Edge], bound: usize) -> (Cow<'a, [Edge]>, usize) {
        if self.large.is_empty() && bound <= self.limit {
            self.direct = self.direct.max(bound);
            return (block.into(), self.direct);
        }
        let renamed = block.iter().map(|edge| edge.map(|number| self.of(number))).collect();
        (renamed, self.direct + self.large.len())
    }

    fn of(&mut self, number: u32) -> u32 {
        if (number as usize) < self.direct {
            return number;
        }
        *self.by_number.entry(number).or_insert_with(|| {
            self.large.push(number);
            (self.direct + self.large.len() - 1) as u32
        })
    }
}
