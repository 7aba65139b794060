//! The link from a sender to the first worker.
//!
//! It carries single items, and the worker takes whatever has arrived. So batches form under load,
//! and a lone item is never held back. Marks travel beside the items, each with its position.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::counts::LinkCounts;
use super::ring::LinkSettings;
use super::signals::{Owner, Ownership, Signals};
use crate::model::batch::{Batch, Event, Limits, Weigher, weigh};
use crate::model::discard::discard;
use crate::model::saved::InFlight;
use crate::sync::{AtomicUsize, Consumer, Producer, RingBuffer, touch_ring};

/// For each slot of a link.
const MARKS_PER_SLOT: usize = 16;
/// Each may hold a copy of the whole state.
const MOST_CHECKPOINTS: usize = 2;

/// An event, and the number of items sent before it.
type PlacedEvent = (u64, Event<Infallible>);

/// The sender's end.
pub(crate) struct InputProducer<T> {
    items: Producer<T>,
    events: Producer<PlacedEvent>,
    capacity: usize,
    pub(crate) sent: u64,
    weigher: Weigher<T>,
    bytes_sent: usize,
    bytes_taken: Arc<AtomicUsize>,
    most_bytes: usize,
    /// How many of its checkpoints are in flight. Made for the first.
    checkpoints: Option<Arc<AtomicUsize>>,
    pub(crate) owner: Owner,
    ownership: Ownership,
    counts: LinkCounts,
}

/// One checkpoint in flight.
struct Counted {
    count: Arc<AtomicUsize>,
    signals: Arc<Signals>,
    sender: Owner,
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
        self.signals.wake(self.sender);
    }
}

/// The worker's end.
pub(crate) struct InputConsumer<T> {
    items: Consumer<T>,
    events: Consumer<PlacedEvent>,
    taken: u64,
    weigher: Weigher<T>,
    bytes_taken: Arc<AtomicUsize>,
    limits: Limits,
    /// The sender has yet to be told of the room that it has got.
    owes_wake_up: bool,
    sender_spins: bool,
    ownership: Ownership,
    pub(super) counts: LinkCounts,
}

pub(crate) fn input_link<T>(
    links: &LinkSettings,
    weigher: Weigher<T>,
    owner: Owner,
) -> (InputProducer<T>, InputConsumer<T>) {
    let limits = links.limits.of::<T>();
    let capacity = limits.count * links.slots;
    let (mut items_in, items_out) = RingBuffer::new(capacity);
    // One slot is kept for the last event, which therefore never waits.
    let (mut events_in, events_out) = RingBuffer::new(MARKS_PER_SLOT * links.slots + 1);
    if links.preallocates {
        touch_ring(&mut items_in);
        touch_ring(&mut events_in);
    }
    let [sender, worker] = Ownership::pair(&links.signals, [owner, Owner::worker(0)]);
    let bytes_taken = Arc::new(AtomicUsize::new(0));
    let counts = LinkCounts::new(links.has_metrics);
    let input = InputProducer {
        items: items_in,
        events: events_in,
        capacity,
        sent: 0,
        weigher,
        bytes_sent: 0,
        bytes_taken: Arc::clone(&bytes_taken),
        most_bytes: limits.bytes.saturating_mul(links.slots),
        checkpoints: None,
        owner,
        ownership: sender,
        counts: counts.clone(),
    };
    let consumer = InputConsumer {
        items: items_out,
        events: events_out,
        taken: 0,
        weigher,
        bytes_taken,
        limits,
        owes_wake_up: false,
        sender_spins: links.signals.spins(),
        ownership: worker,
        counts,
    };
    (input, consumer)
}

impl<T> InputProducer<T> {
    #[inline]
    pub(crate) fn has_room(&self) -> bool {
        !self.items.is_full() && !self.is_overweight()
    }

    #[inline]
    fn is_overweight(&self) -> bool {
        // An empty ring always has room, even if an item's weight changed on the way.
        mem::needs_drop::<T>()
            && self.is_ahead_of(self.bytes_taken.load(Relaxed))
            && self.items.slots() < self.capacity
    }

    /// Signed, so that room never vanishes when the worker finds an item heavier than we did.
    #[inline]
    fn is_ahead_of(&self, bytes_taken: usize) -> bool {
        let ahead = self.bytes_sent.wrapping_sub(bytes_taken).cast_signed();
        usize::try_from(ahead).is_ok_and(|ahead| ahead >= self.most_bytes)
    }

    pub(crate) fn has_room_for_mark(&self) -> bool {
        self.events.slots() > 1
    }

    pub(crate) fn has_room_for_checkpoint(&self) -> bool {
        self.has_room_for_mark()
            && self.checkpoints.iter().all(|count| count.load(Relaxed) < MOST_CHECKPOINTS)
    }

    pub(crate) fn has_checkpoints(&self) -> bool {
        self.checkpoints.is_some()
    }

    pub(crate) fn add_checkpoint(&mut self, signals: &Arc<Signals>) -> InFlight {
        let count =
            Arc::clone(self.checkpoints.get_or_insert_with(|| Arc::new(AtomicUsize::new(0))));
        count.fetch_add(1, Relaxed);
        Arc::new(Counted { count, signals: Arc::clone(signals), sender: self.owner })
    }

    /// The caller has checked that the ring has a slot.
    #[inline]
    pub(crate) fn push(&mut self, item: T) {
        self.bytes_sent = self.bytes_sent.wrapping_add(weigh(&item, self.weigher));
        assert!(self.items.push(item).is_ok(), "a slot was checked for");
        self.sent += 1;
        self.counts.add_sent(1);
        self.ownership.wake_other_end();
    }

    /// Sends as many items as there is room for, with one wake-up.
    pub(crate) fn push_from(&mut self, items: &mut std::vec::Drain<'_, T>) {
        let mut count = items.len().min(self.items.slots());
        if mem::needs_drop::<T>() {
            let taken = self.bytes_taken.load(Relaxed);
            let fills = items.as_slice()[..count].iter().position(|item| {
                self.bytes_sent = self.bytes_sent.wrapping_add((self.weigher)(item));
                self.is_ahead_of(taken)
            });
            count = fills.map_or(count, |last| last + 1);
        }
        if let Ok(chunk) = self.items.write_chunk_uninit(count) {
            self.sent += chunk.fill_from_iter(items) as u64;
            self.counts.add_sent(count);
        }
        self.ownership.wake_other_end();
    }

    /// The caller has checked for room, unless this is the last event.
    pub(crate) fn push_event(&mut self, event: Event<Infallible>) {
        assert!(
            self.events.push((self.sent, event)).is_ok(),
            "a slot was checked for, or reserved"
        );
        self.ownership.wake_other_end();
    }
}

impl<T> Drop for InputConsumer<T> {
    fn drop(&mut self) {
        // Only what is there now: the sender may still be at work.
        discard(self.items.read_chunk(self.items.slots()).into_iter().flatten());
    }
}

impl<T> InputConsumer<T> {
    pub(crate) fn claim(&self, owner: Owner) {
        self.ownership.claim(owner);
    }

    #[inline]
    pub(crate) fn has_message(&self) -> bool {
        !self.items.is_empty() || !self.events.is_empty()
    }

    /// Moves up to a batch of what has arrived into `into`, which is empty.
    #[inline]
    pub(crate) fn receive<R>(&mut self, into: &mut Batch<T, R>) {
        let mut bytes = 0;
        while self.receive_run(into, &mut bytes)
            && into.len() < self.limits.count
            && bytes < self.limits.bytes
        {}
        if bytes > 0 {
            into.bytes = bytes;
            self.bytes_taken.fetch_add(bytes, Relaxed);
        }
        self.counts.add_taken(into.items.len());
        self.owes_wake_up = true;
        // A sender that spins sees the room by itself, and only a task needs waking. That can wait
        // until the results have left, which takes a fence off their path.
        if !self.sender_spins {
            self.wake_sender();
        }
    }

    /// Moves items up to the next event, and that event if it is reached. Tells whether it was.
    #[inline]
    fn receive_run<R>(&mut self, into: &mut Batch<T, R>, bytes: &mut usize) -> bool {
        // Items are counted first: a mark that was sent before any of them is then visible too.
        let arrived = self.items.slots().min(self.limits.count - into.len());
        let before_event = self.events.peek().ok().map(|(sent, _)| sent - self.taken);
        let count = before_event.map_or(arrived, |before| before.min(arrived as u64) as usize);

        let earlier = into.items.len();
        if !mem::needs_drop::<T>()
            && count == 1
            && let Ok(item) = self.items.pop()
        {
            into.items.push_back(item);
        } else if let Ok(chunk) = self.items.read_chunk(count) {
            let mut items = chunk.into_iter();
            if !mem::needs_drop::<T>() {
                into.items.extend(&mut items);
            }
            while *bytes < self.limits.bytes
                && let Some(item) = items.next()
            {
                *bytes = bytes.saturating_add(weigh(&item, self.weigher));
                into.items.push_back(item);
            }
        }
        let moved = (into.items.len() - earlier) as u64;
        self.taken += moved;
        let event = (before_event == Some(moved)).then(|| self.events.pop().ok()).flatten();
        event.map(|(_, event)| into.push_event(event.widen())).is_some()
    }

    #[inline]
    pub(crate) fn wake_sender(&mut self) {
        if mem::take(&mut self.owes_wake_up) {
            self.ownership.wake_other_end();
        }
    }
}
