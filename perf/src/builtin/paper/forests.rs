//! The programs of the DP_Kruskal experiments: one forest of a graph, and a forest after each
//! operation of a stream.
//!
//! Each gives the weight of what it found, by which the programs are checked against each other.

use std::collections::VecDeque;
use std::num::NonZeroU64;

use dynpipe::Pipeline;
use dynpipe_algos::forest::paper::{Message, Owners, Spanning};
use dynpipe_algos::live::{Watch, WeightedUpdate};
use dynpipe_algos::{Graph, forest};
use dynpipe_formats::Edge;

use super::approach::{Approach, Capacity, PaperRun};
use super::kruskal::Weighted;
use crate::Result;

impl Capacity {
    fn owners(self, edges: &[Edge]) -> Owners<()> {
        let vertices = id_bound(edges).max(1);
        Owners::with_roots(match self {
            Self::Ten => 10,
            Self::Log => vertices.ilog2() as usize,
            Self::Root => vertices.isqrt(),
        })
    }
}

#[derive(Clone, Copy)]
enum Operation {
    Insert(Edge),
    /// Always of the oldest edge that is left.
    Delete(Edge),
}

/// Inserts each edge, and after every second one deletes the oldest.
fn stream(edges: &[Edge]) -> impl Iterator<Item = Operation> + Send {
    edges.iter().enumerate().flat_map(|(index, &edge)| {
        let delete = (index % 2 == 1).then(|| Operation::Delete(edges[index / 2]));
        [Operation::Insert(edge)].into_iter().chain(delete)
    })
}

fn id_bound(edges: &[Edge]) -> usize {
    edges.as_flattened().iter().max().map_or(0, |&last| last as usize + 1)
}

/// A whole number below a million that looks random, and needs no memory.
fn weight([a, b]: Edge) -> u32 {
    fastrand::Rng::with_seed(u64::from(a) << 32 | u64::from(b)).u32(..1_000_000)
}

fn weighted(ends: Edge) -> Weighted {
    Weighted { weight: weight(ends), ends }
}

fn insert(edge: Edge) -> Message<()> {
    Message::Insert(edge, weight(edge).into())
}

fn query() -> Message<()> {
    Message::Query((), Spanning::default())
}

/// The forest of the whole graph. Each of its edges is an answer.
pub(super) fn one(trial: PaperRun, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<u64> {
    let (count, weight) = match trial.approach {
        Approach::DpKruskal(capacity) => {
            let messages = edges.iter().copied().map(insert).chain([query()]);
            let pipeline = Pipeline::new(capacity.owners(edges)).config(trial.config());
            let forests: Vec<_> = pipeline.collect(messages)?;
            let ((), forest) = forests.first().ok_or("the query had no answer")?;
            (forest.edges().len() as u64, forest.weight() as u64)
        }
        Approach::Solver(solver) => {
            solver.span(&mut Vec::from_iter(edges.iter().copied().map(weighted)), id_bound(edges))
        }
        _ => {
            let weights = Vec::from_iter(edges.iter().map(|&edge| f64::from(weight(edge))));
            let forest = forest::minimum(Graph::weighted(edges, &weights)?, &mut trial.runner())?;
            (forest.edge_count(), forest.weight() as u64)
        }
    };
    found(count);
    Ok(weight)
}

/// A forest after each operation, which is one answer.
pub(super) fn each(trial: PaperRun, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<u64> {
    let (watch, mut total) = (Watch::minimum_forest().every(NonZeroU64::MIN), 0u64);
    let mut add = |weight: f64| {
        total = total.wrapping_add(weight as u64);
        found(1);
    };
    match trial.approach {
        Approach::DpKruskal(capacity) => {
            let messages = stream(edges).flat_map(|operation| match operation {
                Operation::Insert(edge) => [insert(edge), query()],
                Operation::Delete(edge) => [Message::Delete(edge), query()],
            });
            let pipeline = Pipeline::new(capacity.owners(edges)).config(trial.config());
            pipeline
                .run(messages, |forests| forests.for_each(|((), forest)| add(forest.weight())))?;
        }
        // It starts again after each operation.
        Approach::Solver(solver) => {
            let (bound, mut present) = (id_bound(edges), VecDeque::new());
            for operation in stream(edges) {
                match operation {
                    Operation::Insert(edge) => present.push_back(weighted(edge)),
                    Operation::Delete(_) => _ = present.pop_front(),
                }
                add(solver.span(&mut Vec::from(present.clone()), bound).1 as f64);
            }
        }
        Approach::Tuned => {
            watch.config(trial.config()).run_weighted(updates(edges), |reports| {
                // The pipe reports once more at the end.
                reports
                    .take(stream(edges).count())
                    .filter_map(|report| report.weight())
                    .for_each(add);
            })?
        }
        _ => {
            let mut graph = watch.sequential();
            for update in updates(edges) {
                graph.apply_weighted(update)?.and_then(|report| report.weight()).map(&mut add);
            }
        }
    }
    Ok(total)
}

fn updates(edges: &[Edge]) -> impl Iterator<Item = WeightedUpdate<u32>> + Send {
    stream(edges).map(|operation| match operation {
        Operation::Insert(edge @ [a, b]) => WeightedUpdate::Insert(a, b, weight(edge).into()),
        Operation::Delete([a, b]) => WeightedUpdate::Delete(a, b),
    })
}
