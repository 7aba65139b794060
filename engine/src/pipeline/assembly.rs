//! Turning the pipes of a chain into segments, and linking them.

use crate::error::Error;
use crate::link::feed::Feed;
use crate::link::ring::{Inlet, LinkSettings};
use crate::model::batch::{Weigher, Weighers};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::partition::Partition;
use crate::model::pipe::Pipe;
use crate::segment::fan_out;
use crate::segment::filters::{FilterSegment, Wiring};
use crate::segment::interface::BoxedSegment;

/// Adds the segments of some pipes, given their input and how whatever follows weighs their results.
pub(super) type Assemble<'a, In, Out> = Box<
    dyn FnOnce(Input<In>, Weigher<Out>, &mut Assembly<'a>) -> Result<Output<Out>, Error>
        + Send
        + 'a,
>;

pub(super) type Input<T> = (Feed<T>, Weighers<T>);
/// The link on which the results arrive, and how the last pipe weighs them.
pub(super) type Output<T> = (Inlet<T>, Weigher<T>);

pub(super) struct Assembly<'a> {
    pub(super) links: LinkSettings,
    pub(super) segments: Vec<BoxedSegment<'a>>,
    /// The indices of the pipes that are still to be added.
    pub(super) pipes: std::ops::Range<usize>,
    /// The most lanes for a parallel map.
    pub(super) width: usize,
}

impl Assembly<'_> {
    fn next_pipe<I, O>(
        &mut self,
        (feed, input_weighers): Input<I>,
        weigher: Weigher<O>,
    ) -> Wiring<I, O> {
        let index = self.pipes.next().expect("the pipes were counted");
        Wiring { index, feed, input_weighers, weigher, is_output: self.pipes.is_empty() }
    }
}

pub(super) fn pipe<'a, G: Generator + 'a>(pipe: Pipe<G>) -> Assemble<'a, ItemOf<G>, OutOf<G>> {
    Box::new(move |input, weigher, assembly| {
        let wiring = assembly.next_pipe(input, weigher);
        let (segment, results) = if const { G::__HAS_LANES.is_some() } && assembly.width > 1 {
            fan_out::parallel_map(pipe, assembly.width, wiring, &assembly.links)
        } else {
            let (segment, results) = FilterSegment::new(pipe, wiring, &assembly.links);
            (Box::new(segment) as BoxedSegment<'a>, results)
        };
        assembly.segments.push(segment);
        Ok((results, G::Filter::out_bytes as Weigher<OutOf<G>>))
    })
}

pub(super) fn partition<'a, G: Generator + 'a>(
    partition: Partition<'a, G>,
) -> Assemble<'a, ItemOf<G>, OutOf<G>> {
    Box::new(move |input, weigher, assembly| {
        partition.check()?;
        let wiring = assembly.next_pipe(input, weigher);
        let (segments, results) = fan_out::partition(partition, wiring, &assembly.links);
        assembly.segments.extend(segments);
        Ok((results, G::Filter::out_bytes as Weigher<OutOf<G>>))
    })
}
