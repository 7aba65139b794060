//! What the two kinds of splitter have in common.

use super::merger::Merger;
use crate::error::PipeLabel;
use crate::link::feed::Feed;
use crate::link::ring::{LinkSettings, Outlet, link};
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Weighers};
use crate::model::generator::{Generator, ItemOf};
use crate::model::pipe::Pipe;
use crate::segment::clock::TurnClock;
use crate::segment::filters::{FilterSegment, Lane, Wiring};
use crate::segment::interface::BoxedSegment;

pub(super) trait Splitter<'a, G: Generator>: Send {
    /// Whether it can take what comes first in `input`. If that is empty, whether it might.
    fn has_room(&self, input: &Batch<ItemOf<G>>, lanes: &Lanes<G>) -> bool;

    /// Deals out as much of `input` as there is room and time for. May give a new lane to start.
    fn split(
        &mut self,
        input: &mut Batch<ItemOf<G>>,
        lanes: &mut Lanes<G>,
        clock: &mut TurnClock,
    ) -> Option<BoxedSegment<'a>>;
}

/// The fan-out's ends of the links to and from its lanes.
pub(super) struct Lanes<G: Generator> {
    pub(super) outlets: Vec<Outlet<ItemOf<G>>>,
    pub(super) merger: Merger<G>,
    pub(super) weighers: Weighers<ItemOf<G>>,
    pub(super) label: PipeLabel,
    pub(super) links: LinkSettings,
    pub(super) owner: Owner,
}

impl<G: Generator> Lanes<G> {
    /// Links up a new lane, and gives the segment that runs it.
    pub(super) fn add(&mut self, pipe: Pipe<G>, lane: fn(usize) -> Lane) -> FilterSegment<G> {
        let (outlet, inlet) = link(&self.links, self.owner);
        let (index, weigher) = (self.label.pipe, self.merger.weigher);
        let wiring = Wiring {
            index,
            feed: Feed::Link(inlet),
            input_weighers: self.weighers,
            weigher,
            is_output: false,
        };
        let (segment, results) = FilterSegment::new(pipe, wiring, &self.links);
        results.claim(self.owner);
        self.merger.add_lane(results);
        self.outlets.push(outlet);
        segment.into_lane(lane(self.outlets.len() - 1))
    }

    /// Ends the piece of input that `lane` has just been given.
    #[inline]
    pub(super) fn end_piece(&mut self, lane: usize) {
        self.outlets[lane].batch.push_boundary(1);
        self.merger.expect(lane);
    }
}
