//! The parallel reader, for an algorithm of the caller's own.

use std::marker::PhantomData;

use super::sink::{EdgeBlock, EdgeSink};
use super::{Graph, VertexNames};
use crate::lend::lend;
use crate::{Error, Runner};

impl Graph<'_> {
    /// Reads the edges in parallel. The workers call `map` on each block, and `fold` adds what it
    /// gives to `total`, one at a time and in the order of the blocks.
    ///
    /// The edges are those of the input, with their direction, repeats and loops. The runner's
    /// [control](Runner::control) follows and cancels this like any other job.
    ///
    /// ```
    /// use dynpipe_algos::{EdgeBlock, Graph, Runner};
    /// use dynpipe_formats::{Input, Options};
    ///
    /// let csv = Input::bytes("trips.csv", b"from,to,km\nOslo,Bergen,463\nOslo,Narvik,1400\n");
    /// let graph = Graph::read([csv], &Options::default().weight_column("km".parse()?))?;
    /// let longest = |block: EdgeBlock<'_>| {
    ///     let trips = block.weights.iter().copied().zip(block.edges.iter().copied());
    ///     trips.max_by(|a, b| a.0.total_cmp(&b.0))
    /// };
    /// let (found, names) = graph.fold(&mut Runner::default(), longest, None, |best, other| {
    ///     *best = if other > *best { other } else { *best };
    /// })?;
    /// assert_eq!(found.map(|(_, [_, to])| names.name(to).to_string()).unwrap(), "Narvik");
    /// # Ok::<(), dynpipe_algos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The earliest fault in the input, a cancel, or a panic of `map` or `fold` in a pipe.
    pub fn fold<T: Send, A: Send>(
        self,
        runner: &mut Runner,
        map: impl Fn(EdgeBlock<'_>) -> T + Sync,
        total: A,
        mut fold: impl FnMut(&mut A, T) + Send,
    ) -> Result<(A, VertexNames), Error> {
        let ((mut total, lender), sink) = (lend(total), Mapper(&map, PhantomData));
        let take = move |mapped| fold(&mut total, mapped);
        let (_, names) = runner.job(self.bytes(), |job| self.stream(job, sink, take))?;
        Ok((lender.take_back(), names))
    }
}

struct Mapper<'a, F, T>(&'a F, PhantomData<fn() -> T>);

impl<'a, F: Fn(EdgeBlock<'_>) -> T + Sync, T: Send> EdgeSink for Mapper<'a, F, T> {
    type Shared = &'a F;
    type Output = T;

    fn in_order(&mut self, _: usize) -> &'a F {
        self.0
    }

    fn in_parallel(map: &'a F, block: EdgeBlock<'_>) -> T {
        map(block)
    }
}
