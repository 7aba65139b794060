//! Edges from memory, whose numbers may be too large to serve as ids.

use std::borrow::Cow;
use std::convert::Infallible;

use dynpipe::{Pipe, Pipeline, layers};
use dynpipe_formats::Edge;
use hashbrown::HashMap;

use super::sink::{self, EdgeSink};
use super::vertices::Naming;
use crate::job::Job;
use crate::lend::lend;
use crate::{Error, Method, Phase};

/// Long enough that two lanes seldom write to one cache line, where edges are in order.
const BLOCK_EDGES: usize = 1 << 15;
/// Arrays of this many ids, and as many more as the edges have ends, cost little beside the input.
const FREE_IDS: usize = 1 << 16;

pub(super) fn stream<'a, S: EdgeSink + 'a>(
    edges: &'a [Edge],
    job: &mut Job<'_, 'a>,
    mut sink: S,
) -> Result<(S, Naming), Error> {
    let mut ids = Ids { limit: FREE_IDS + 2 * edges.len(), ..Ids::default() };
    let blocks = edges.chunks(BLOCK_EDGES);
    if job.method() == Method::Sequential {
        job.one_by_one(Phase::Reading, blocks, |block| {
            let (block, id_bound) = ids.number(block, bound(block));
            sink.take(&block, id_bound);
            Ok(())
        })?;
    } else {
        let ((mut lent_ids, ids_lender), (lent_sink, sink_lender)) = (lend(ids), lend(sink));
        let scan = layers::par_map(|block| (block, bound(block)));
        let number = layers::map(move |(block, bound)| lent_ids.number(block, bound));
        let pipeline = Pipeline::new(Pipe::new(scan).named("scan"))
            .then(Pipe::new(number).named("number"))
            .then(sink::stages(lent_sink, |block: &Cow<'_, [Edge]>| block, drop));
        let (pipeline, blocks) = (job.of_blocks(pipeline), blocks.map(Ok::<_, Infallible>));
        job.run(Phase::Reading, pipeline, (blocks, false), |end| end.for_each(drop))?;
        (ids, sink) = (ids_lender.take_back(), sink_lender.take_back());
    }
    Ok((sink, Naming::of_memory(ids.direct, ids.large, edges.len())))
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
