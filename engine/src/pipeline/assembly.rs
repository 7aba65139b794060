//! Turning the pipes of a chain into segments, and linking them.

use std::sync::Arc;
use std::{slice, vec};

use crossbeam_utils::CachePadded;

use crate::error::{Error, ErrorKind, Failure};
use crate::link::counts::LinkCounts;
use crate::link::feed::Feed;
use crate::link::ring::{Inlet, LinkSettings};
use crate::metrics::PipeCounters;
use crate::model::batch::{Weigher, Weighers};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::partition::Partition;
use crate::model::pipe::Pipe;
use crate::model::saved::SavedPipe;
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
    /// In a restored run, the lanes of each pipe that is still to be added.
    pub(super) saved: Option<vec::IntoIter<Vec<SavedPipe>>>,
    /// For each pipe that has been added, if the run has metrics.
    pub(super) counters: Vec<CachePadded<PipeCounters>>,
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

    /// Gives the lanes of pipe `index` their saved state, if the run is restored.
    fn restore<G: Generator>(&mut self, index: usize, lanes: &mut [Pipe<G>]) -> Result<(), Error> {
        let Some(saved) = self.saved.as_mut().map(Iterator::next) else { return Ok(()) };
        let restored = Failure::catch(|| {
            let Some(saved) = saved else {
                let is_stateless = lanes.iter().all(Pipe::is_stateless);
                let cause = "the checkpoint ends before it, and it is not `stateless`";
                return if is_stateless { Ok(()) } else { Err(cause.into()) };
            };
            if saved.len() != lanes.len() {
                return Err(format!("it had {} lanes, and has {}", saved.len(), lanes.len()).into());
            }
            lanes.iter_mut().zip(saved).try_for_each(|(lane, saved)| lane.restore(saved))
        });
        restored.map_err(|failure| {
            let (name, cause) = (&lanes[0].name, failure.outside_stages());
            let cause = format!("pipe {index} ({name}) cannot be restored: {}", cause.fault());
            Error::new(ErrorKind::Checkpoint, cause)
        })
    }

    fn add_counters(
        &mut self,
        (name, filters): (Arc<str>, usize),
        input: LinkCounts,
        output: &LinkCounts,
    ) {
        if self.links.has_metrics {
            self.counters.push(PipeCounters::new(name, [input, output.clone()], filters).into());
        }
    }
}

/// The name of a pipe, and how many filters its lanes begin with.
fn describe<G: Generator>(lanes: &[Pipe<G>]) -> (Arc<str>, usize) {
    (Arc::clone(&lanes[0].name), lanes.iter().map(|lane| lane.filters().len()).sum())
}

pub(super) fn pipe<'a, G: Generator + 'a>(mut pipe: Pipe<G>) -> Assemble<'a, ItemOf<G>, OutOf<G>> {
    Box::new(move |input, weigher, assembly| {
        let wiring = assembly.next_pipe(input, weigher);
        assembly.restore(wiring.index, slice::from_mut(&mut pipe))?;
        let (description, input) = (describe(slice::from_ref(&pipe)), wiring.feed.counts().clone());
        let (segment, results) = if const { G::__HAS_LANES.is_some() } && assembly.width > 1 {
            fan_out::parallel_map(pipe, assembly.width, wiring, &assembly.links)
        } else {
            let (segment, results) = FilterSegment::new(pipe, wiring, &assembly.links);
            (Box::new(segment) as BoxedSegment<'a>, results)
        };
        assembly.segments.push(segment);
        assembly.add_counters(description, input, &results.counts);
        Ok((results, G::Filter::out_bytes as Weigher<OutOf<G>>))
    })
}

pub(super) fn partition<'a, G: Generator + 'a>(
    mut partition: Partition<'a, G>,
) -> Assemble<'a, ItemOf<G>, OutOf<G>> {
    Box::new(move |input, weigher, assembly| {
        partition.check()?;
        let wiring = assembly.next_pipe(input, weigher);
        assembly.restore(wiring.index, &mut partition.lanes)?;
        let (description, input) = (describe(&partition.lanes), wiring.feed.counts().clone());
        let (segments, results) = fan_out::partition(partition, wiring, &assembly.links);
        assembly.segments.extend(segments);
        assembly.add_counters(description, input, &results.counts);
        Ok((results, G::Filter::out_bytes as Weigher<OutOf<G>>))
    })
}
