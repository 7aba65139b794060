//! A link: one ring that carries batches forward, and one that brings emptied ones back.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use super::switchboard::{Ownership, Party, Switchboard};
use crate::model::batch::{Batch, Limits};
use crate::sync::{Consumer, Producer, RingBuffer};

/// What every link of a run is made from.
#[derive(Clone)]
pub(crate) struct Wiring {
    pub(crate) board: Arc<Switchboard>,
    pub(crate) limits: Limits,
    pub(crate) slots: usize,
}

pub(crate) enum Message<T, R, H> {
    Batch(Batch<T, R>),
    /// The upstream segment itself, as its last message.
    Handover(H),
}

/// The producing end, with the batch that it is filling.
pub(crate) struct Outlet<T, R = Infallible, H = Infallible> {
    pub(crate) batch: Batch<T, R>,
    pub(crate) limits: Limits,
    forward: Producer<Message<T, R, H>>,
    spares: Consumer<Batch<T, R>>,
    ownership: Ownership,
    ended: bool,
}

/// The consuming end.
pub(crate) struct Inlet<T, R = Infallible, H = Infallible> {
    forward: Consumer<Message<T, R, H>>,
    spares: Producer<Batch<T, R>>,
    ownership: Ownership,
    /// A producer that found the ring full sleeps until only this many batches are left, since
    /// waking it for each would cost a system call each.
    low_water: usize,
}

/// Both ends belong to `owner` until they are claimed.
pub(crate) fn link<T, R, H>(wiring: &Wiring, owner: Party) -> (Outlet<T, R, H>, Inlet<T, R, H>) {
    // One slot is kept for a handover, which therefore never waits.
    let (producer, consumer) = RingBuffer::new(wiring.slots + 1);
    // Either end may have a batch in hand, and every batch must fit back.
    let (spares_in, spares_out) = RingBuffer::new(wiring.slots + 2);
    let [upstream, downstream] = Ownership::pair(&wiring.board, [owner; 2]);
    let outlet = Outlet {
        batch: Batch::default(),
        limits: wiring.limits.of::<T>(),
        forward: producer,
        spares: spares_out,
        ownership: upstream,
        ended: false,
    };
    let low_water = wiring.slots / 2;
    (outlet, Inlet { forward: consumer, spares: spares_in, ownership: downstream, low_water })
}

impl<T, R, H> Outlet<T, R, H> {
    pub(crate) fn claim(&self, party: Party) {
        self.ownership.claim(party);
    }

    /// Whether the batch in hand can take more.
    #[inline]
    pub(crate) fn accepts(&self) -> bool {
        !self.batch.is_full(self.limits) && !self.batch.is_last()
    }

    pub(crate) fn can_flush(&self) -> bool {
        !self.batch.is_empty() && (self.forward.cached_slots() > 1 || self.forward.slots() > 1)
    }

    /// Sends the batch in hand, however small, if there is room. Tells whether it did.
    pub(crate) fn flush(&mut self) -> bool {
        let can_flush = self.can_flush();
        if can_flush {
            self.ended = self.batch.is_last();
            let batch = mem::take(&mut self.batch);
            self.send(Message::Batch(batch));
            // Only now: a spare comes from another core's cache, which the batch need not wait for.
            self.batch = self.spares.pop().unwrap_or_default();
            self.batch.shrink(self.limits);
        }
        can_flush
    }

    /// Whether the last event of the stream has been sent.
    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Ends the link. The caller has taken the batch in hand.
    pub(crate) fn hand_over(mut self, handover: H) {
        self.send(Message::Handover(handover));
    }

    fn send(&mut self, message: Message<T, R, H>) {
        assert!(self.forward.push(message).is_ok(), "a slot was checked for, or reserved");
        self.ownership.wake_other_end();
    }
}

impl<T, R, H> Inlet<T, R, H> {
    pub(crate) fn claim(&self, party: Party) {
        self.ownership.claim(party);
    }

    #[inline]
    pub(crate) fn has_message(&self) -> bool {
        !self.forward.is_empty()
    }

    /// Has `unload` empty the next batch, if there is one, and sends its shell back.
    pub(crate) fn receive(&mut self, unload: impl FnOnce(&mut Batch<T, R>)) -> Option<H> {
        match self.forward.pop().ok()? {
            Message::Handover(handover) => Some(handover),
            Message::Batch(mut batch) => {
                unload(&mut batch);
                batch.reset();
                let _ = self.spares.push(batch);
                if self.forward.cached_slots() <= self.low_water
                    && self.forward.slots() <= self.low_water
                {
                    self.ownership.wake_other_end();
                }
                None
            }
        }
    }
}
