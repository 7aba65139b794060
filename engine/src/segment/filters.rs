//! A segment of a pipe: a stretch of filters between two links.

use std::mem;
use std::sync::Arc;

use super::exit::Tail;
use super::pump::Pump;
use super::stretch::{Label, Stretch};
use super::{BoxedSegment, Fate, Segment, Turn};
use crate::balance::meter::Meter;
use crate::balance::place::Extent;
use crate::link::intake::Intake;
use crate::link::ring::{Inlet, Outlet, Wiring, link};
use crate::link::switchboard::Party;
use crate::model::batch::{Event, Scale};
use crate::model::filter::Filter;
use crate::model::generator::{Brood, Generator, ItemOf, OutOf};
use crate::model::pipe::Pipe;

/// Where a whole pipe gets its items.
pub(crate) enum Feed<T> {
    Link(Inlet<T>),
    Sender(Intake<T>),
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
    stretch: Stretch<F>,
}

pub(crate) struct FilterSegment<G: Generator> {
    upstream: Upstream<G::Filter>,
    stretch: Stretch<G::Filter>,
    downstream: Downstream<G>,
    wiring: Wiring,
    owner: Party,
}

impl<G: Generator> FilterSegment<G> {
    /// The whole of a pipe, which is number `index` in its chain. `scale` weighs its results.
    pub(crate) fn new(
        pipe: Pipe<G>,
        index: usize,
        is_output: bool,
        feed: Feed<ItemOf<G>>,
        scale: Scale<OutOf<G>>,
        wiring: &Wiring,
    ) -> (Self, Inlet<OutOf<G>>) {
        let Pipe { name, generator, brood, cut } = pipe;
        let owner = Party::worker(0);
        let (outlet, inlet) = link(wiring, owner);
        let tail = Tail { generator, outlet, scale, cut, is_output, brood: Brood::default() };
        let segment = Self {
            upstream: Upstream::Feed(feed),
            stretch: Stretch::new(Label { pipe: index, name }, brood, wiring.limits),
            downstream: Downstream::Tail(tail),
            wiring: wiring.clone(),
            owner,
        };
        (segment, inlet)
    }

    fn has_input(&self) -> bool {
        !self.stretch.stack.is_empty()
            || match &self.upstream {
                Upstream::Feed(Feed::Link(inlet)) => inlet.has_message(),
                Upstream::Feed(Feed::Sender(intake)) => intake.has_message(),
                Upstream::Segment(inlet) => inlet.has_message(),
            }
    }

    /// Takes the next message. True if that was the segment before this one.
    fn receive(&mut self) -> bool {
        let mut batch = self.stretch.spare();
        let mut handover = None;
        match &mut self.upstream {
            Upstream::Feed(Feed::Link(inlet)) => {
                inlet.receive(|sent| sent.widen_into(&mut batch));
            }
            Upstream::Feed(Feed::Sender(intake)) => intake.receive(&mut batch),
            Upstream::Segment(inlet) => {
                handover = inlet.receive(|sent| mem::swap(sent, &mut batch))
            }
        }
        self.stretch.push_flow(0, batch);
        let Some(handover) = handover else { return false };
        self.upstream = handover.upstream;
        self.stretch.join(handover.stretch);
        self.claim_ends();
        true
    }

    fn claim_ends(&self) {
        match &self.upstream {
            Upstream::Feed(Feed::Link(inlet)) => inlet.claim(self.owner),
            Upstream::Feed(Feed::Sender(intake)) => intake.claim(self.owner),
            Upstream::Segment(inlet) => inlet.claim(self.owner),
        }
        match &self.downstream {
            Downstream::Segment(outlet) => outlet.claim(self.owner),
            Downstream::Tail(tail) => tail.outlet.claim(self.owner),
        }
    }

    fn pump(&mut self, stride: usize, meter: &mut Meter) -> (usize, bool) {
        let (stretch, board) = (&mut self.stretch, &*self.wiring.board);
        match &mut self.downstream {
            Downstream::Segment(exit) => {
                Pump { stretch, exit, meter, board, stride, visits: 0 }.turn()
            }
            Downstream::Tail(exit) => {
                Pump { stretch, exit, meter, board, stride, visits: 0 }.turn()
            }
        }
    }

    /// By now the cut has brought every filter of the pipe here.
    fn complete_cut(stretch: &mut Stretch<G::Filter>, tail: &mut Tail<G>) {
        stretch.stack.clear();
        if let Some(cut) = tail.cut.take() {
            let (name, brood) = (Arc::clone(&stretch.label.name), stretch.roster.take_all());
            cut.put(Pipe { name, generator: tail.generator.take(), brood, cut: None });
        }
        tail.outlet.batch.push_event(Event::Cut);
    }
}

impl<G: Generator> Downstream<G> {
    fn accepts(&self) -> bool {
        match self {
            Self::Segment(outlet) => outlet.accepts(),
            Self::Tail(tail) => tail.outlet.accepts(),
        }
    }

    fn can_flush(&self) -> bool {
        match self {
            Self::Segment(outlet) => outlet.can_flush(),
            Self::Tail(tail) => tail.outlet.can_flush(),
        }
    }

    fn flush(&mut self) -> bool {
        match self {
            Self::Segment(outlet) => outlet.flush(),
            Self::Tail(tail) => tail.outlet.flush(),
        }
    }

    fn has_ended(&self) -> bool {
        match self {
            Self::Segment(outlet) => outlet.has_ended(),
            Self::Tail(tail) => tail.outlet.has_ended(),
        }
    }
}

impl<'a, G: Generator + 'a> Segment<'a> for FilterSegment<G> {
    fn claim(&mut self, owner: Party) {
        self.owner = owner;
        self.claim_ends();
    }

    fn is_ready(&self) -> bool {
        self.downstream.can_flush() || (self.downstream.accepts() && self.has_input())
    }

    fn turn(&mut self, stride: usize, meter: &mut Meter) -> Turn {
        let mut turn = Turn::default();
        if self.downstream.accepts() {
            if self.stretch.stack.is_empty() && self.receive() {
                return Turn { fate: Fate::Grew, ..turn };
            }
            let at_cut;
            (turn.visits, at_cut) = self.pump(stride, meter);
            match &mut self.downstream {
                Downstream::Tail(tail) if at_cut => Self::complete_cut(&mut self.stretch, tail),
                Downstream::Segment(_) if at_cut => turn.fate = Fate::MustJoin,
                _ if self.stretch.roster.is_sparse() && !self.stretch.is_ending => {
                    self.stretch.compact()
                }
                _ => {}
            }
        }
        turn.census = mem::take(&mut self.stretch.roster.census);
        turn.is_whole = self.downstream.flush() || self.stretch.stack.is_empty();
        if self.downstream.has_ended() {
            turn.fate = Fate::Ended;
            if matches!(&self.downstream, Downstream::Tail(tail) if tail.is_output) {
                self.wiring.board.halt();
            }
        }
        turn
    }

    fn extent(&self) -> Extent {
        let Stretch { label, start, roster, .. } = &self.stretch;
        Extent {
            pipe: Some(label.pipe),
            filters: *start..roster.end(),
            first_alive: roster.number(0),
            ends_pipe: matches!(self.downstream, Downstream::Tail(_)),
        }
    }

    fn name(&self) -> Arc<str> {
        Arc::clone(&self.stretch.label.name)
    }

    fn split(&mut self, number: u64) -> Option<BoxedSegment<'a>> {
        if self.stretch.is_sealed {
            return None;
        }
        let (outlet, inlet) = link(&self.wiring, self.owner);
        Some(Box::new(Self {
            upstream: Upstream::Segment(inlet),
            stretch: self.stretch.split_off(number),
            downstream: mem::replace(&mut self.downstream, Downstream::Segment(outlet)),
            wiring: self.wiring.clone(),
            owner: self.owner,
        }))
    }

    fn join(self: Box<Self>) {
        let Self { upstream, mut stretch, downstream, .. } = *self;
        let Downstream::Segment(mut outlet) = downstream else {
            unreachable!("the generator's segment has nothing to join")
        };
        stretch.push_flow(stretch.roster.len(), mem::take(&mut outlet.batch));
        outlet.hand_over(Box::new(Handover { upstream, stretch }));
    }
}
