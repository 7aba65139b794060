//! The splitter of a parallel map, which gives each batch to the lane that has least to do.

use std::sync::Arc;

use super::splitter::{Lanes, Splitter};
use crate::model::batch::{Batch, Event};
use crate::model::generator::{Generator, ItemOf, PendingFilters, Sealed};
use crate::model::pipe::Pipe;
use crate::model::step::Mark;
use crate::segment::clock::TurnClock;
use crate::segment::filters::Lane;
use crate::segment::interface::BoxedSegment;

/// The most marks that wait in the merger's queue, beside the batches.
const MOST_MARKS: usize = 1024;

pub(super) struct ByLoad<G: Generator> {
    /// Never run: the lanes get their generators from it, and a cut gives it back.
    pub(super) pipe: Option<Pipe<G>>,
    pub(super) most_lanes: usize,
}

impl<G: Generator> ByLoad<G> {
    /// The first idle lane, so that a light load stays on a few warm cores. Otherwise one that is
    /// still to be started, which has the next index. Otherwise the one with the shortest queue.
    fn choose(&self, lanes: &Lanes<G>) -> Option<usize> {
        let (started, merger) = (lanes.outlets.len(), &lanes.merger);
        let most_unmerged = most_unmerged(lanes);
        let shortest_queue = || {
            let open = lanes.outlets.iter().enumerate().filter(|(lane, outlet)| {
                merger.unmerged(*lane) < most_unmerged && outlet.batch.is_empty()
            });
            // A link of several slots is left with one free. For costly items it has two, so only one
            // item waits behind a slow one, where it cannot go to a lane that has become free.
            open.map(|(lane, outlet)| (outlet.queued(), merger.unmerged(lane), lane))
                .min()
                .filter(|&(queued, _, lane)| queued == 0 || queued + 1 < lanes.outlets[lane].slots)
                .map(|(.., lane)| lane)
        };
        (0..started)
            .find(|&lane| merger.unmerged(lane) == 0)
            .or((started < self.most_lanes).then_some(started))
            .or_else(shortest_queue)
    }

    fn new_lane(&self) -> Pipe<G> {
        let pipe = self.pipe.as_ref().expect("only the last event takes the pipe");
        let generator = pipe.generator().and_then(|first| first.__for_another_lane(Sealed(())));
        Pipe::of_parts(Arc::clone(&pipe.name), generator, PendingFilters::default())
    }
}

impl<'a, G: Generator + 'a> Splitter<'a, G> for ByLoad<G> {
    fn has_room(&self, input: &Batch<ItemOf<G>>, lanes: &Lanes<G>) -> bool {
        let backlog = lanes.merger.backlog();
        match input.run_len() {
            // A cut must not give the pipe back while an earlier item may yet fail.
            0 if input.len() == 1 && input.is_last() => backlog == 0,
            0 => backlog < MOST_MARKS + most_unmerged(lanes) * self.most_lanes,
            _ => self.choose(lanes).is_some(),
        }
    }

    fn split(
        &mut self,
        input: &mut Batch<ItemOf<G>>,
        lanes: &mut Lanes<G>,
        _: &mut TurnClock,
    ) -> Option<BoxedSegment<'a>> {
        if input.run_len() > 0 {
            let lane = self.choose(lanes)?;
            let is_new = lane == lanes.outlets.len();
            let segment = is_new.then(|| lanes.add(self.new_lane(), Lane::OfMap));
            let outlet = &mut lanes.outlets[lane];
            outlet.update_size();
            if is_new {
                // The cost is not known yet, and one item may be all that a lane can take.
                outlet.limits.count = 1;
            }
            input.fill(&mut outlet.batch, outlet.limits, |item| lanes.weighers.weigh(item));
            lanes.end_piece(lane);
            lanes.outlets[lane].flush();
            return segment.map(|segment| Box::new(segment) as BoxedSegment<'a>);
        }
        let event = input.pop_event()?;
        if matches!(event, Event::Mark(Mark::End) | Event::Cut) {
            // The lanes drop their state before the end leaves.
            for (lane, outlet) in lanes.outlets.iter_mut().enumerate() {
                outlet.batch.push_event(Event::Mark(Mark::End));
                lanes.merger.expect(lane);
            }
            if let (Some(mut pipe), Event::Cut) = (self.pipe.take(), &event)
                && let Some(cut) = pipe.cut.take()
            {
                cut.put(pipe);
            }
        }
        lanes.merger.bypass(event);
        None
    }
}

/// The most batches that a lane may be ahead of the merger: what its two links hold. The other
/// lanes can work that far past a batch that is slow.
fn most_unmerged<G: Generator>(lanes: &Lanes<G>) -> usize {
    2 * lanes.links.slots
}
