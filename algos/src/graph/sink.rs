//! What a job does with the edges as they are read.

use dynpipe::{Pipe, Pipeline, layers};
use dynpipe_formats::Edge;

use crate::lend::Lent;

/// Takes each block of edges in two steps: a first in the order of the input, and a second in any
/// order and on any worker.
pub(crate) trait EdgeSink: Send {
    /// What the first step hands to the second.
    type Shared: Send;

    /// Every id so far is below `id_bound`.
    fn in_order(&mut self, edges: &[Edge], id_bound: usize) -> Self::Shared;

    fn in_parallel(shared: Self::Shared, edges: &[Edge]);

    /// Both steps at once.
    fn take(&mut self, edges: &[Edge], id_bound: usize) {
        Self::in_parallel(self.in_order(edges, id_bound), edges);
    }
}

/// The stages that take blocks, each with its id bound, through a sink and then to `recycle`.
pub(super) fn stages<'a, S: EdgeSink + 'a, B: Send + 'a>(
    mut sink: Lent<S>,
    edges: fn(&B) -> &[Edge],
    recycle: impl FnMut(B) + Send + 'a,
) -> Pipeline<'a, (B, usize), ()> {
    let first =
        layers::map(move |(block, id_bound)| (sink.in_order(edges(&block), id_bound), block));
    let first = Pipeline::new(Pipe::new(first).named("prepare"));
    let second = layers::par_map(move |(shared, block)| {
        S::in_parallel(shared, edges(&block));
        block
    });
    first
        .then(Pipe::new(second).named("absorb"))
        .then(Pipe::new(layers::sink(recycle)).named("recycle"))
}
