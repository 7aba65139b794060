//! The segment that holds a fan-out's splitter and merger.

use std::convert::Infallible;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use super::by_key::ByKey;
use super::by_load::ByLoad;
use super::merger::Merger;
use super::splitter::{Lanes, Splitter};
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::balance::sizing::Work;
use crate::error::{Failure, PipeLabel, Stage};
use crate::link::feed::Feed;
use crate::link::ring::{Inlet, LinkSettings, Outlet, link};
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event};
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::partition::{MarkCounts, Partition};
use crate::model::pipe::{Cut, Pipe};
use crate::segment::clock::TurnClock;
use crate::segment::filters::{Lane, Wiring};
use crate::segment::interface::{BoxedSegment, NextStep, Segment, Turn, Wait};

/// However large the batches, no more inputs than this wait for a partition's merger.
const MOST_WINDOW: usize = 1 << 20;

struct FanOut<G: Generator, S> {
    feed: Feed<ItemOf<G>>,
    /// What has come off the link, and has not been dealt out yet.
    received: Batch<ItemOf<G>>,
    splitter: S,
    lanes: Lanes<G>,
    is_output: bool,
    is_cut_by_hand_over: bool,
}

/// The fan-out of a parallel map, which starts up to `most_lanes` as it needs them.
pub(crate) fn parallel_map<'a, G: Generator + 'a>(
    pipe: Pipe<G>,
    most_lanes: usize,
    wiring: Wiring<ItemOf<G>, OutOf<G>>,
    links: &LinkSettings,
) -> (BoxedSegment<'a>, Inlet<OutOf<G>>) {
    let name = Arc::clone(&pipe.name);
    let (fan_out, results) =
        FanOut::<G, _>::new(ByLoad { pipe: Some(pipe), most_lanes }, name, wiring, links);
    (Box::new(fan_out), results)
}

/// The fan-out of a partition that has lanes, and then the segment of each lane.
pub(crate) fn partition<'a, G: Generator + 'a>(
    partition: Partition<'a, G>,
    wiring: Wiring<ItemOf<G>, OutOf<G>>,
    links: &LinkSettings,
) -> (Vec<BoxedSegment<'a>>, Inlet<OutOf<G>>) {
    let Partition { key, lanes } = partition;
    // As much as a link holds, and enough to give every lane some batches.
    let window = MOST_WINDOW.min(links.limits.count * links.slots.max(4 * lanes.len()));
    let (splitter, name) = (ByKey { key, window, full_lane: None }, Arc::clone(&lanes[0].name));
    let (mut fan_out, results) = FanOut::<G, _>::new(splitter, name, wiring, links);
    fan_out.is_cut_by_hand_over = lanes.iter().any(Pipe::is_cut_by_hand_over);
    fan_out.lanes.merger.marks = MarkCounts::of(&lanes);
    fan_out.lanes.merger.cuts =
        lanes.iter().map(|pipe| pipe.cut.as_ref().map(Cut::another_handle)).collect();
    let mut segments: Vec<BoxedSegment<'a>> = Vec::new();
    for pipe in lanes {
        segments.push(Box::new(fan_out.lanes.add(pipe, Lane::OfPartition)));
    }
    segments.insert(0, Box::new(fan_out));
    (segments, results)
}

impl<'a, G: Generator, S: Splitter<'a, G>> FanOut<G, S> {
    fn new(
        splitter: S,
        name: Arc<str>,
        wiring: Wiring<ItemOf<G>, OutOf<G>>,
        links: &LinkSettings,
    ) -> (Self, Inlet<OutOf<G>>) {
        let Wiring { index, feed, input_weighers, weigher, is_output } = wiring;
        let owner = Owner::worker(0);
        let (outlet, results) = link(links, owner);
        let lanes = Lanes {
            outlets: Vec::new(),
            merger: Merger::new(outlet, weigher),
            weighers: input_weighers,
            label: PipeLabel { pipe: index, lane: None, name },
            links: links.clone(),
            owner,
        };
        let received = Batch::default();
        (Self { feed, received, splitter, lanes, is_output, is_cut_by_hand_over: true }, results)
    }

    fn can_split(&self) -> bool {
        (!self.received.is_empty() || self.feed.has_message())
            && !self.lanes.merger.has_last_event()
            && self.splitter.has_room(&self.received, &self.lanes)
    }

    fn split(&mut self, clock: &mut TurnClock) -> Option<BoxedSegment<'a>> {
        self.lanes.outlets.iter_mut().for_each(Outlet::update_size);
        while self.can_split() && clock.has_time() {
            if self.received.is_empty() {
                self.feed.receive(&mut self.received);
                if self.received.is_last() && self.lanes.links.signals.is_handing_over() {
                    self.received.set_ending(self.is_cut_by_hand_over);
                }
                continue;
            }
            let new_lane = self.splitter.split(&mut self.received, &mut self.lanes, clock);
            if new_lane.is_some() {
                return new_lane;
            }
            clock.count(1);
        }
        None
    }

    /// Runs `work`, and gives a panic as the stream's last event. What panics here is a weighing
    /// function, or the destructor of a parallel map's function.
    fn catch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T, Event<Infallible>> {
        panic::catch_unwind(AssertUnwindSafe(|| work(self))).map_err(|payload| {
            let label = &self.lanes.label;
            Event::Failed(
                Failure::panicked(payload).at(Stage::Generator { pipe: label.pipe }, label),
            )
        })
    }
}

impl<'a, G: Generator, S: Splitter<'a, G>> Segment<'a> for FanOut<G, S> {
    fn claim(&mut self, owner: Owner) {
        self.feed.claim(owner);
        self.lanes.owner = owner;
        self.lanes.outlets.iter().for_each(|outlet| outlet.claim(owner));
        self.lanes.merger.claim(owner);
    }

    fn is_ready(&self) -> bool {
        self.lanes.merger.is_ready()
            || self.can_split()
            || self.lanes.outlets.iter().any(is_worth_sending)
    }

    fn wait(&self) -> Option<Wait> {
        Wait::of(!self.lanes.merger.outlet.accepts(), || {
            self.received.is_empty() && !self.feed.has_message()
        })
    }

    fn turn(&mut self, _: usize, mut clock: TurnClock, _: &mut Meter) -> Turn<'a> {
        // Merging comes first, since it makes room in the lanes. Splitting has a clock of its own,
        // which allows a first step however long the merging took.
        let mut split_clock = clock.clone();
        if let Err(failure) = self.catch(|this| this.lanes.merger.merge(&mut clock)) {
            self.lanes.merger.outlet.batch.push_event(failure);
        }
        let mut next = NextStep::Nothing;
        if self.lanes.merger.outlet.has_ended() {
            next = NextStep::Ended;
            if self.is_output {
                self.lanes.links.signals.halt();
            }
        } else {
            match self.catch(|this| this.split(&mut split_clock)) {
                Ok(new_lane) => next = new_lane.map_or(next, NextStep::StartLane),
                Err(failure) => self.lanes.merger.bypass(failure),
            }
            for outlet in self.lanes.outlets.iter_mut().filter(|outlet| is_worth_sending(outlet)) {
                outlet.flush();
            }
        }
        self.feed.end_turn();
        Turn { work: Work { taken: 1, calls: 0 }, completes_batch: true, next, ..Turn::default() }
    }

    fn extent(&self) -> Extent {
        Extent::single(Role::FanOut, Place::new(self.lanes.label.pipe, 0))
    }

    fn name(&self) -> Arc<str> {
        Arc::clone(&self.lanes.label.name)
    }
}

/// While a lane has a batch waiting, its next one may as well grow: a partition's input is spread
/// over all its lanes, and small batches would cost the splitter more than the items in them.
fn is_worth_sending<T>(outlet: &Outlet<T>) -> bool {
    outlet.can_flush() && (!outlet.accepts() || outlet.queued() == 0)
}
