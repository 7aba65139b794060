//! A link: one ring that carries batches forward, and one that brings emptied ones back.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::counts::LinkCounts;
use super::signals::{Owner, Ownership, Signals};
use crate::model::batch::{Batch, Event, Limits};
use crate::model::tally::Tally;
use crate::sync::{Consumer, Producer, RingBuffer, touch_ring};

/// What every link of a run is made from.
#[derive(Clone)]
pub(crate) struct LinkSettings {
    pub(crate) signals: Arc<Signals>,
    pub(crate) limits: Limits,
    pub(crate) slots: usize,
    pub(crate) has_metrics: bool,
    pub(crate) preallocates: bool,
}

impl LinkSettings {
    /// For how many items a batch is to have room from the start.
    fn room<T>(&self) -> usize {
        if self.preallocates { self.limits.of::<T>().count } else { 0 }
    }

    /// A batch that may trade its buffers with those of a link.
    pub(crate) fn batch<T, R>(&self) -> Batch<T, R> {
        Batch::preallocated(self.room::<T>())
    }
}

/// How much of a link may be used. Its consumer chooses, since it knows what the items cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LinkSize {
    /// The most items in a batch.
    pub(crate) items: usize,
    /// The most batches in the ring.
    pub(crate) slots: usize,
}

/// The consumer's latest [`LinkSize`]. Any value is safe, so the producer may see it late.
struct SharedSize {
    items: AtomicUsize,
    slots: AtomicUsize,
}

enum Message<T, R, H> {
    Batch(Batch<T, R>),
    /// A batch of one travels in the ring itself, which saves each side a cache miss.
    Item(T),
    /// The upstream segment itself, as its last message.
    Handover(H),
}

/// The producing end, with the batch that it is filling.
pub(crate) struct Outlet<T, R = Infallible, H = Infallible> {
    pub(crate) batch: Batch<T, R>,
    pub(crate) limits: Limits,
    pub(crate) slots: usize,
    capacity: usize,
    size: Arc<SharedSize>,
    forward: Producer<Message<T, R, H>>,
    spares: Consumer<Batch<T, R>>,
    /// Spares keep the buffers of a batch of the configured size, whatever the size is for now.
    configured: Limits,
    ownership: Ownership,
    ended: bool,
    /// In the link to the receiver.
    pub(crate) tally: Option<Arc<Tally>>,
    counts: LinkCounts,
}

/// The consuming end.
pub(crate) struct Inlet<T, R = Infallible, H = Infallible> {
    forward: Consumer<Message<T, R, H>>,
    spares: Producer<Batch<T, R>>,
    ownership: Ownership,
    size: Arc<SharedSize>,
    configured: LinkSize,
    /// A producer that found the ring full sleeps until only this many batches are left, since
    /// waking it for each would cost a system call each.
    low_water: usize,
    room: usize,
    pub(crate) counts: LinkCounts,
}

/// A link of the configured size. Both ends belong to `owner` until they are claimed.
pub(crate) fn link<T, R, H>(
    links: &LinkSettings,
    owner: Owner,
) -> (Outlet<T, R, H>, Inlet<T, R, H>) {
    let (limits, slots) = (links.limits.of::<T>(), links.slots);
    // One slot is kept for a handover, which therefore never waits.
    let capacity = slots + 1;
    let (mut producer, consumer) = RingBuffer::new(capacity);
    // Either end may have a batch in hand, and every batch must fit back.
    let (mut spares_in, spares_out) = RingBuffer::new(slots + 2);
    if links.preallocates {
        touch_ring(&mut producer);
        (0..slots + 2).for_each(|_| _ = spares_in.push(links.batch()));
    }
    let [upstream, downstream] = Ownership::pair(&links.signals, [owner; 2]);
    let size = Arc::new(SharedSize { items: limits.count.into(), slots: slots.into() });
    let counts = LinkCounts::new(links.has_metrics);
    let outlet = Outlet {
        batch: links.batch(),
        limits,
        slots,
        capacity,
        size: Arc::clone(&size),
        forward: producer,
        spares: spares_out,
        configured: limits,
        ownership: upstream,
        ended: false,
        tally: None,
        counts: counts.clone(),
    };
    let inlet = Inlet {
        forward: consumer,
        spares: spares_in,
        ownership: downstream,
        size,
        configured: LinkSize { items: limits.count, slots },
        low_water: slots / 2,
        room: links.room::<T>(),
        counts,
    };
    (outlet, inlet)
}

impl<T, R, H> Outlet<T, R, H> {
    pub(crate) fn claim(&self, owner: Owner) {
        self.ownership.claim(owner);
    }

    pub(crate) fn consumer(&self) -> Owner {
        self.ownership.other_end()
    }

    /// Adopts the size that the consumer has last asked for.
    #[inline]
    pub(crate) fn update_size(&mut self) {
        self.limits.count = self.size.items.load(Relaxed);
        self.slots = self.size.slots.load(Relaxed);
    }

    /// Whether the batch in hand can take more.
    #[inline]
    pub(crate) fn accepts(&self) -> bool {
        self.batch.accepts(self.limits)
    }

    /// The number of batches that the consumer has not taken yet.
    #[inline]
    pub(crate) fn queued(&self) -> usize {
        self.capacity - self.forward.slots()
    }

    #[inline]
    pub(crate) fn has_free_slot(&self) -> bool {
        self.capacity - self.forward.cached_slots() < self.slots || self.queued() < self.slots
    }

    #[inline]
    pub(crate) fn can_flush(&self) -> bool {
        !self.batch.is_empty() && self.has_free_slot()
    }

    /// Sends the batch in hand, however small, if there is room. Tells whether it did.
    pub(crate) fn flush(&mut self) -> bool {
        if !self.can_flush() {
            return false;
        }
        self.counts.add_sent(self.batch.items.len());
        self.counts.set_watermark(|last| self.batch.advance(last));
        if let Some(tally) = &self.tally {
            tally.take_in(&mut self.batch);
            if let Some((_, Event::Failed(error))) = self.batch.events.back() {
                self.ownership.signals.give_reason(error.clone());
            }
        }
        if self.batch.is_one_plain_item()
            && let Some(item) = self.batch.pop_item()
        {
            self.send(Message::Item(item));
            self.batch.reset();
            return true;
        }
        self.ended = self.batch.is_last();
        let batch = mem::take(&mut self.batch);
        self.send(Message::Batch(batch));
        // Only now: a spare comes from another core's cache, which the batch need not wait for.
        self.batch = self.spares.pop().unwrap_or_default();
        self.batch.shrink(self.configured);
        true
    }

    /// Sends the last batch, into the slot that is kept for a handover if need be.
    pub(crate) fn flush_last(&mut self) {
        self.slots = self.capacity;
        self.flush();
    }

    /// Whether the last event of the stream has been sent.
    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Ends the link. The caller has taken the batch in hand.
    pub(crate) fn hand_over(mut self, handover: H) {
        self.send(Message::Handover(handover));
    }

    #[inline]
    fn send(&mut self, message: Message<T, R, H>) {
        assert!(self.forward.push(message).is_ok(), "a slot was checked for, or reserved");
        self.ownership.wake_other_end();
    }
}

impl<T, R, H> Inlet<T, R, H> {
    pub(crate) fn claim(&self, owner: Owner) {
        self.ownership.claim(owner);
    }

    /// A batch to receive into.
    pub(crate) fn batch(&self) -> Batch<T, R> {
        Batch::preallocated(self.room)
    }

    pub(crate) fn producer(&self) -> Owner {
        self.ownership.other_end()
    }

    /// Asks the producer to use this much of the link, or all of it if that is less.
    ///
    /// The two ends may disagree on the size for a while. No wake-up is lost by that: the producer
    /// waits only while the ring has a batch, and taking the last one always wakes it.
    pub(crate) fn resize(&mut self, size: LinkSize) {
        let slots = size.slots.clamp(1, self.configured.slots);
        self.size.items.store(size.items.clamp(1, self.configured.items), Relaxed);
        self.size.slots.store(slots, Relaxed);
        self.low_water = slots / 2;
    }

    #[inline]
    pub(crate) fn has_message(&self) -> bool {
        !self.forward.is_empty()
    }

    /// Whether there is a message, and it is no handover.
    #[inline]
    pub(crate) fn has_batch(&mut self) -> bool {
        self.forward.peek().is_ok_and(|message| !matches!(message, Message::Handover(_)))
    }

    /// Takes the next message, if there is one. A batch is moved to the back of `into` by `append`,
    /// and a handover is returned.
    #[inline]
    pub(crate) fn receive<S>(
        &mut self,
        into: &mut Batch<T, S>,
        append: impl FnOnce(&mut Batch<T, R>, &mut Batch<T, S>),
    ) -> Option<H> {
        match self.forward.pop().ok()? {
            Message::Handover(handover) => return Some(handover),
            Message::Item(item) => {
                self.counts.add_taken(1);
                into.items.push_back(item);
            }
            Message::Batch(mut batch) => {
                self.counts.add_taken(batch.items.len());
                append(&mut batch, into);
                batch.reset();
                let _ = self.spares.push(batch);
            }
        }
        if self.forward.cached_slots() <= self.low_water && self.forward.slots() <= self.low_water {
            self.ownership.wake_other_end();
        }
        None
    }
}
