//! A segment of a pipe: adjacent filters between two links.

use std::mem;
use std::sync::Arc;

use super::body::{BatchOf, Body};
use super::clock::TurnClock;
use super::dispatch::Dispatcher;
use super::exit::{Seat, Tail};
use super::interface::{BoxedSegment, NextStep, Segment, Turn, Wait, Wiring};
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::balance::plan::Plan;
use crate::error::PipeLabel;
use crate::link::feed::Feed;
use crate::link::ring::{Inlet, LinkSettings, LinkSize, Outlet, link};
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event, Weigher};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::pipe::Pipe;

enum Upstream<F: Filter> {
    Feed(Feed<F::Item>),
    Segment(Inlet<F::Item, F::Out, Box<Handover<F>>>),
}

enum Downstream<G: Generator> {
    Segment(Outlet<ItemOf<G>, OutOf<G>, Box<Handover<G::Filter>>>),
    Tail(Tail<G>),
}

/// A segment's last message when it joins the next one.
struct Handover<F: Filter> {
    upstream: Upstream<F>,
    received: BatchOf<F>,
    body: Body<F>,
    plan: Arc<Plan>,
}

pub(crate) struct FilterSegment<G: Generator> {
    upstream: Upstream<G::Filter>,
    /// What has come off the link, and not yet entered the body.
    received: BatchOf<G::Filter>,
    body: Body<G::Filter>,
    downstream: Downstream<G>,
    links: LinkSettings,
    owner: Owner,
    /// Whether the receiver comes after the pipe.
    is_output: bool,
}

impl<G: Generator> FilterSegment<G> {
    /// The whole of a pipe. `weigher` is how whatever comes next weighs a result.
    pub(crate) fn new(
        pipe: Pipe<G>,
        wiring: Wiring<ItemOf<G>, OutOf<G>>,
        label: PipeLabel,
        weigher: Weigher<OutOf<G>>,
        links: &LinkSettings,
    ) -> Self {
        let watermark = pipe.watermark;
        let (seat, given) = Seat::of(pipe);
        let body = seat.body(label, given, watermark, links.limits).preallocate(links);
        Self {
            upstream: Upstream::Feed(wiring.feed),
            received: Box::new(links.batch()),
            body,
            downstream: Downstream::Tail(Tail::new(seat, wiring.outlet, weigher)),
            links: links.clone(),
            owner: Owner::worker(0),
            is_output: wiring.is_output,
        }
    }

    fn has_input(&self) -> bool {
        !self.body.stack.is_empty()
            || !self.received.is_empty()
            || match &self.upstream {
                Upstream::Feed(feed) => feed.has_message(),
                Upstream::Segment(inlet) => inlet.has_message(),
            }
    }

    /// Takes the next message. If that was the segment before this one, gives its plan.
    fn receive(&mut self, batch: usize) -> Option<Arc<Plan>> {
        let received = &mut self.received;
        let inlet = match &mut self.upstream {
            Upstream::Feed(feed) => {
                feed.receive(received);
                return None;
            }
            Upstream::Segment(inlet) => inlet,
        };
        received.reset();
        let Some(handover) = inlet.receive(received, Batch::append_to) else {
            // Filters drop items, so without this the batches would dwindle along a long pipe.
            while received.len() < batch / 2
                && !received.is_full(self.body.limits)
                && inlet.has_batch()
            {
                inlet.receive(received, Batch::append_to);
            }
            return None;
        };
        let Handover { upstream, received, body, plan } = *handover;
        (self.upstream, self.received) = (upstream, received);
        self.body.join(body);
        self.claim_ends();
        Some(plan)
    }

    /// Lets about `batch` of what was received into the body, and gives how much that was.
    fn admit(&mut self, batch: usize) -> usize {
        let (waiting, mut admitted) = (self.received.len(), self.body.spare());
        // A small remainder would make a batch of its own, so up to twice the size goes in whole.
        if waiting <= 2 * batch {
            mem::swap(&mut self.received, &mut admitted);
        } else {
            self.received.move_front(batch, &mut admitted);
        }
        let count = admitted.len();
        self.body.push_flow(0, admitted);
        count
    }

    fn claim_ends(&self) {
        match &self.upstream {
            Upstream::Feed(feed) => feed.claim(self.owner),
            Upstream::Segment(inlet) => inlet.claim(self.owner),
        }
        match &self.downstream {
            Downstream::Segment(outlet) => outlet.claim(self.owner),
            Downstream::Tail(tail) => tail.outlet.claim(self.owner),
        }
    }

    /// What waits in hand for the next segment of this pipe.
    fn unsent(&self) -> usize {
        match &self.downstream {
            Downstream::Segment(outlet) => outlet.batch.len(),
            Downstream::Tail(_) => 0,
        }
    }

    fn dispatch(&mut self, clock: TurnClock, meter: &mut Meter) -> (usize, bool) {
        let (body, signals) = (&mut self.body, &*self.links.signals);
        match &mut self.downstream {
            Downstream::Segment(exit) => {
                Dispatcher { body, exit, meter, signals, clock, calls: 0 }.turn()
            }
            Downstream::Tail(exit) => {
                Dispatcher { body, exit, meter, signals, clock, calls: 0 }.turn()
            }
        }
    }

    /// By now the cut has brought every filter of the pipe here.
    fn complete_cut(body: &mut Body<G::Filter>, tail: &mut Tail<G>) {
        body.stack.clear();
        let Body { label, filters, effects, .. } = body;
        tail.seat.leave(label, || filters.take_all(), effects.watermark, Vec::new());
        tail.outlet.batch.push_event(Event::Cut);
    }
}

/// Applies an expression to the outlet, whose type differs between the two kinds of downstream.
macro_rules! on_outlet {
    ($downstream:expr, $outlet:ident => $expression:expr) => {
        match $downstream {
            Downstream::Segment($outlet) => $expression,
            Downstream::Tail(Tail { outlet: $outlet, .. }) => $expression,
        }
    };
}

impl<'a, G: Generator + 'a> Segment<'a> for FilterSegment<G> {
    fn claim(&mut self, owner: Owner) {
        self.owner = owner;
        self.claim_ends();
    }

    fn is_ready(&self) -> bool {
        on_outlet!(&self.downstream, out => out.can_flush() || (out.accepts() && self.has_input()))
    }

    fn poll(&mut self) -> bool {
        let is_ready = self.is_ready();
        // Only plain data, since weighing an item may panic, which a turn must catch.
        if is_ready
            && !mem::needs_drop::<ItemOf<G>>()
            && self.received.is_empty()
            && let Upstream::Feed(feed) = &mut self.upstream
        {
            feed.receive(&mut self.received);
        }
        is_ready
    }

    fn wait(&self) -> Option<Wait> {
        let is_blocked =
            matches!(&self.downstream, Downstream::Tail(tail) if !tail.outlet.accepts());
        Wait::of(is_blocked, || matches!(self.upstream, Upstream::Feed(_)) && !self.has_input())
    }

    fn turn(&mut self, batch: usize, clock: TurnClock, meter: &mut Meter) -> Turn<'a> {
        let mut turn = Turn::default();
        on_outlet!(&mut self.downstream, outlet => outlet.update_size());
        if on_outlet!(&self.downstream, outlet => outlet.accepts()) {
            if self.body.stack.is_empty() {
                if self.received.is_empty()
                    && let Some(plan) = self.receive(batch)
                {
                    return Turn { next: NextStep::Joined(plan), ..turn };
                }
                turn.work.taken = self.admit(batch);
            }
            let unsent = self.unsent();
            let at_cut;
            (turn.work.calls, at_cut) = self.dispatch(clock, meter);
            turn.sent = self.unsent().saturating_sub(unsent);
            match &mut self.downstream {
                Downstream::Tail(tail) if at_cut => Self::complete_cut(&mut self.body, tail),
                Downstream::Segment(_) if at_cut => turn.next = NextStep::MustJoin,
                _ if self.body.filters.is_sparse() && !self.body.is_ending => self.body.compact(),
                _ => {}
            }
        }
        on_outlet!(&mut self.downstream, outlet => outlet.flush());
        if let Upstream::Feed(feed) = &mut self.upstream {
            feed.end_turn();
        }
        turn.counts = mem::take(&mut self.body.filters.counts);
        turn.completes_batch = self.body.stack.is_empty();
        if on_outlet!(&self.downstream, outlet => outlet.has_ended()) {
            turn.next = NextStep::Ended;
            if self.is_output && matches!(self.downstream, Downstream::Tail(_)) {
                self.links.signals.halt();
            }
        }
        turn
    }

    fn extent(&self) -> Extent {
        let Body { start, filters, .. } = &self.body;
        Extent {
            role: Role::Stages,
            origin: Place::new(self.body.label.pipe, 0),
            filters: *start..filters.end(),
            first_alive: filters.number(0),
            ends_pipe: matches!(self.downstream, Downstream::Tail(_)),
        }
    }

    fn name(&self) -> Arc<str> {
        Arc::clone(&self.body.label.name)
    }

    fn first_alive(&mut self) -> u64 {
        let slot = self.body.filters.next_alive(0);
        self.body.filters.number(slot)
    }

    fn measure_growth(&mut self) -> i64 {
        self.body.filters.measure_growth()
    }

    fn resize_input(&mut self, size: LinkSize) {
        match &mut self.upstream {
            Upstream::Feed(feed) => feed.resize(size),
            Upstream::Segment(inlet) => inlet.resize(size),
        }
    }

    fn split(&mut self, number: u64) -> Option<BoxedSegment<'a>> {
        if self.body.is_sealed {
            return None;
        }
        let (outlet, inlet) = link(&self.links, self.owner);
        Some(Box::new(Self {
            upstream: Upstream::Segment(inlet),
            received: Box::new(self.links.batch()),
            body: self.body.split_off(number).preallocate(&self.links),
            downstream: mem::replace(&mut self.downstream, Downstream::Segment(outlet)),
            links: self.links.clone(),
            ..*self
        }))
    }

    fn join(self: Box<Self>, plan: Arc<Plan>) {
        let Self { upstream, received, mut body, downstream, .. } = *self;
        let Downstream::Segment(mut outlet) = downstream else {
            unreachable!("the generator's segment has nothing to join")
        };
        body.push_flow(body.filters.len(), Box::new(mem::take(&mut outlet.batch)));
        outlet.hand_over(Box::new(Handover { upstream, received, body, plan }));
    }
}
