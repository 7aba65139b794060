//! Putting the lanes' results back in the order of the input.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::mem;

use crate::link::ring::{Inlet, Outlet};
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event, Weigher};
use crate::model::generator::{Generator, OutOf, weigh_result};
use crate::model::partition::MarkCounts;
use crate::model::pipe::Cut;
use crate::model::saved::SavedPipe;
use crate::model::step::Mark;
use crate::segment::clock::TurnClock;

/// What comes next in the output.
enum Due {
    /// This lane's output, up to a boundary or its last event.
    Lane(usize),
    /// An event that goes past the lanes.
    Event(Event<Infallible>),
}

struct LaneOutput<T> {
    inlet: Inlet<T>,
    received: Batch<T>,
    /// The pieces of input that it has been given, and whose results have not all been merged.
    unmerged: usize,
}

pub(super) struct Merger<G: Generator> {
    lanes: Vec<LaneOutput<OutOf<G>>>,
    order: VecDeque<Due>,
    has_last_event: bool,
    pub(super) marks: MarkCounts,
    /// Where each lane of a partition is left at a cut.
    pub(super) cuts: Vec<Option<Cut<G>>>,
    /// The lanes that the next barrier has come out of. Those of a map get no barrier.
    saved_lanes: Vec<SavedPipe>,
    pub(super) outlet: Outlet<OutOf<G>>,
    /// How whatever comes next weighs a result.
    pub(super) weigher: Weigher<OutOf<G>>,
}

impl<G: Generator> Merger<G> {
    pub(super) fn new(outlet: Outlet<OutOf<G>>, weigher: Weigher<OutOf<G>>) -> Self {
        let (order, marks) = (VecDeque::new(), MarkCounts::default());
        Self {
            lanes: Vec::new(),
            order,
            has_last_event: false,
            marks,
            cuts: Vec::new(),
            saved_lanes: Vec::new(),
            outlet,
            weigher,
        }
    }

    pub(super) fn add_lane(&mut self, inlet: Inlet<OutOf<G>>) {
        self.lanes.push(LaneOutput { inlet, received: Batch::default(), unmerged: 0 });
    }

    pub(super) fn claim(&self, owner: Owner) {
        self.lanes.iter().for_each(|lane| lane.inlet.claim(owner));
        self.outlet.claim(owner);
    }

    /// Queues the results of one piece of input that went to `lane`.
    #[inline]
    pub(super) fn expect(&mut self, lane: usize) {
        self.lanes[lane].unmerged += 1;
        self.order.push_back(Due::Lane(lane));
    }

    /// Queues an event, which leaves after everything that is queued now.
    pub(super) fn bypass(&mut self, event: Event<Infallible>) {
        self.has_last_event |= event.is_last();
        self.order.push_back(Due::Event(event));
    }

    /// Whether the end of the stream is queued, so that no more input may reach the lanes.
    pub(super) fn has_last_event(&self) -> bool {
        self.has_last_event
    }

    /// The length of the queue, which the splitter must bound.
    #[inline]
    pub(super) fn backlog(&self) -> usize {
        self.order.len()
    }

    #[inline]
    pub(super) fn unmerged(&self, lane: usize) -> usize {
        self.lanes[lane].unmerged
    }

    pub(super) fn is_ready(&self) -> bool {
        let has_arrived = |due: &Due| match due {
            Due::Lane(lane) => {
                !self.lanes[*lane].received.is_empty() || self.lanes[*lane].inlet.has_message()
            }
            Due::Event(_) => true,
        };
        self.outlet.can_flush()
            || (self.outlet.accepts() && self.order.front().is_some_and(has_arrived))
    }

    /// Sends on whatever is due and has arrived, as far as there is room and time.
    pub(super) fn merge(&mut self, clock: &mut TurnClock) {
        self.outlet.update_size();
        while (self.outlet.accepts() || (self.outlet.flush() && !self.outlet.has_ended()))
            && clock.has_time()
            && self.merge_next()
        {
            clock.count(1);
        }
        self.outlet.flush();
    }

    /// Moves one run or event. False if what is due has not arrived.
    #[inline]
    fn merge_next(&mut self) -> bool {
        let Some(&Due::Lane(index)) = self.order.front() else {
            let Some(Due::Event(event)) = self.order.pop_front() else { return false };
            self.send(event);
            return true;
        };
        let LaneOutput { inlet, received, unmerged } = &mut self.lanes[index];
        if received.is_empty() {
            received.reset();
            inlet.receive(received, Batch::append_to);
        }
        if received.run_len() > 0 {
            let weigher = |result: &OutOf<G>| weigh_result::<G::Filter>(result, self.weigher);
            received.fill(&mut self.outlet.batch, self.outlet.limits, weigher);
            return true;
        }
        match received.pop_event() {
            None => return false,
            Some(event @ (Event::Boundary(_) | Event::Mark(Mark::End) | Event::Cut)) => {
                if let Event::Boundary(inputs @ 2..) = event {
                    received.unpop_event(Event::Boundary(inputs - 1));
                }
                *unmerged -= 1;
                self.order.pop_front();
            }
            Some(Event::Mark(mark)) => {
                if let Some(mark) = self.marks.add(mark, index, self.lanes.len()) {
                    self.send(Event::Mark(mark));
                }
            }
            Some(Event::Barrier(barrier)) => {
                self.saved_lanes.extend(barrier.checkpoint.pipes.into_iter().flatten())
            }
            Some(failure) => self.send(failure),
        }
        true
    }

    fn send(&mut self, event: Event<Infallible>) {
        match event {
            Event::Mark(Mark::Beacon(bytes)) => self.outlet.batch.push_beacon(bytes),
            Event::Barrier(mut barrier) => {
                let mut lanes = mem::take(&mut self.saved_lanes);
                lanes
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(saved, lane)| saved.marks_ahead = self.marks.ahead_in(lane));
                barrier.checkpoint.pipes.push(if lanes.is_empty() {
                    vec![SavedPipe::stateless()]
                } else {
                    lanes
                });
                self.outlet.batch.push_event(Event::Barrier(barrier));
            }
            Event::Cut => {
                self.leave_marks_with_the_lanes();
                self.outlet.batch.push_event(Event::Cut);
            }
            event => self.outlet.batch.push_event(event),
        }
    }

    /// A mark that waits for some lanes must still come out when the partition is run on.
    fn leave_marks_with_the_lanes(&self) {
        for (lane, cut) in self.cuts.iter().enumerate() {
            if let Some(cut) = cut
                && let Some(mut pipe) = cut.take()
            {
                pipe.marks_ahead = self.marks.ahead_in(lane);
                cut.put(pipe);
            }
        }
    }
}
