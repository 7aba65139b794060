//! The segment of a generator that never spawns. It is compiled once for each pair of item types.

use std::mem;
use std::sync::Arc;

use super::clock::TurnClock;
use super::interface::{NextStep, Segment, Turn, Wait, Wiring};
use super::whole::WholePipe;
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::error::PipeLabel;
use crate::link::ring::LinkSettings;
use crate::link::ring::LinkSize;
use crate::link::signals::{Owner, Signals};
use crate::model::batch::Batch;

pub(crate) struct SingleSegment<'a, I, O> {
    pipe: Box<dyn WholePipe<I, O> + 'a>,
    wiring: Wiring<I, O>,
    /// What has come off the link, and has not been taken yet.
    received: Batch<I>,
    label: PipeLabel,
    signals: Arc<Signals>,
}

impl<'a, I, O> SingleSegment<'a, I, O> {
    pub(crate) fn new(
        pipe: Box<dyn WholePipe<I, O> + 'a>,
        wiring: Wiring<I, O>,
        label: PipeLabel,
        links: &LinkSettings,
    ) -> Self {
        Self { pipe, wiring, received: links.batch(), label, signals: Arc::clone(&links.signals) }
    }

    fn has_input(&self) -> bool {
        !self.received.is_empty() || self.wiring.feed.has_message() || self.pipe.is_unfinished()
    }
}

impl<'a, I: Send, O: Send> Segment<'a> for SingleSegment<'a, I, O> {
    fn claim(&mut self, owner: Owner) {
        self.wiring.feed.claim(owner);
        self.wiring.outlet.claim(owner);
    }

    fn is_ready(&self) -> bool {
        self.wiring.outlet.can_flush() || (self.wiring.outlet.accepts() && self.has_input())
    }

    fn poll(&mut self) -> bool {
        let is_ready = self.is_ready();
        // Only plain data, since weighing an item may panic, which a turn must catch.
        if is_ready && !mem::needs_drop::<I>() && self.received.is_empty() {
            self.wiring.feed.receive(&mut self.received);
        }
        is_ready
    }

    fn wait(&self) -> Option<Wait> {
        Wait::of(!self.wiring.outlet.accepts(), || !self.has_input())
    }

    fn turn(&mut self, _: usize, mut clock: TurnClock, _: &mut Meter) -> Turn<'a> {
        let Self { pipe, wiring: Wiring { feed, outlet, is_output, .. }, received, .. } = self;
        let mut turn = Turn::default();
        outlet.update_size();
        if outlet.accepts() {
            if received.is_empty() {
                feed.receive(received);
            }
            let waiting = received.len();
            pipe.work(received, &mut outlet.batch, outlet.limits, &mut clock);
            turn.work.taken = waiting - received.len();
        }
        outlet.flush();
        feed.end_turn();
        turn.completes_batch = !pipe.is_unfinished();
        if outlet.has_ended() {
            turn.next = NextStep::Ended;
            if *is_output {
                self.signals.halt();
            }
        }
        turn
    }

    fn extent(&self) -> Extent {
        Extent::single(Role::Stages, Place::new(self.label.pipe, 0))
    }

    fn name(&self) -> Arc<str> {
        Arc::clone(&self.label.name)
    }

    fn resize_input(&mut self, size: LinkSize) {
        self.wiring.feed.resize(size);
    }
}
