//! A segment of a pipe: adjacent filters between two links.

use std::mem;
use std::sync::Arc;

use super::body::{BatchOf, Body};
use super::clock::TurnClock;
use super::dispatch::Dispatcher;
use super::exit::Tail;
use super::interface::{BoxedSegment, NextStep, Segment, Turn, Wait};
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::balance::plan::Plan;
use crate::error::PipeLabel;
use crate::link::feed::Feed;
use crate::link::ring::{Inlet, LinkSettings, LinkSize, Outlet, link};
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event, Weigher, Weighers};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf, PendingFilters};
use crate::model::pipe::Pipe;

/// How a pipe is connected to its chain.
pub(crate) struct Wiring<I, O> {
    pub(crate) index: usize,
    pub(crate) feed: Feed<I>,
    /// How the items on that link are weighed.
    pub(crate) input_weighers: Weighers<I>,
    /// How whatever comes next weighs a result.
    pub(crate) weigher: Weigher<O>,
    /// Whether the receiver comes next.
    pub(crate) is_output: bool,
}

/// What kind of lane a pipe is, and which.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    OfMap(usize),
    OfPartition(usize),
}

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
    role: Role,
    origin: Place,
    links: LinkSettings,
    owner: Owner,
    is_cut_by_hand_over: bool,
}

impl<G: Generator> FilterSegment<G> {
    /// The whole of a pipe, and the link on which its results arrive.
    pub(crate) fn new(
        pipe: Pipe<G>,
        wiring: Wiring<ItemOf<G>, OutOf<G>>,
        links: &LinkSettings,
    ) -> (Self, Inlet<OutOf<G>>) {
        let is_cut_by_hand_over = pipe.is_cut_by_hand_over();
        let Pipe { name, generator, pending, cut, watermark, persistence, .. } = pipe;
        let Wiring { index, feed, weigher, is_output, .. } = wiring;
        let owner = Owner::worker(0);
        let (outlet, inlet) = link(links, owner);
        let tail = Tail {
            generator,
            outlet,
            weigher,
            cut,
            persistence,
            is_output,
            pending: PendingFilters::default(),
        };
        let mut body =
            Body::new(PipeLabel { pipe: index, lane: None, name }, pending, links.limits);
        (body.effects.watermark, body.save_filter) = (watermark, persistence.save_filter());
        let segment = Self {
            upstream: Upstream::Feed(feed),
            received: Box::default(),
            body,
            downstream: Downstream::Tail(tail),
            role: Role::Stages,
            origin: Place::new(index, 0),
            links: links.clone(),
            owner,
            is_cut_by_hand_over,
        };
        (segment, inlet)
    }

    pub(super) fn into_lane(mut self, lane: Lane) -> Self {
        let (Lane::OfMap(index) | Lane::OfPartition(index)) = lane;
        self.origin = Place::lane_start(self.body.label.pipe, index);
        match lane {
            // Which lane of a map took an item depends on the schedule, so errors do not tell.
            Lane::OfMap(_) => (self.role, self.is_cut_by_hand_over) = (Role::MapLane, false),
            Lane::OfPartition(_) => self.body.label.lane = Some(index),
        }
        self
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
        if self.received.is_last() && self.links.signals.is_handing_over() {
            self.received.set_ending(self.is_cut_by_hand_over);
        }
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
        if let Some(cut) = tail.cut.take() {
            let name = Arc::clone(&body.label.name);
            let pipe = Pipe::of_parts(name, tail.generator.take(), body.filters.take_all());
            cut.put(Pipe {
                watermark: body.effects.watermark,
                persistence: tail.persistence,
                ..pipe
            });
        }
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
        if self.origin.lane().is_some() {
            return None;
        }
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
            if matches!(&self.downstream, Downstream::Tail(tail) if tail.is_output) {
                self.links.signals.halt();
            }
        }
        turn
    }

    fn extent(&self) -> Extent {
        let Body { start, filters, .. } = &self.body;
        Extent {
            role: self.role,
            origin: self.origin,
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
            received: Box::default(),
            body: self.body.split_off(number),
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
