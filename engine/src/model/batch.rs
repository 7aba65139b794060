//! A stretch of a stream: its items, and where results and marks stand among them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::mem;

use super::discard::discard;
use super::step::Mark;
use crate::error::Error;

/// How large a batch may grow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) count: usize,
    pub(crate) bytes: usize,
}

impl Limits {
    /// Lowers the count so that the items themselves, heap aside, fit in the bytes.
    pub(crate) fn of<T>(self) -> Self {
        let fitting = self.bytes / size_of::<T>().max(1);
        Self { count: self.count.min(fitting).max(1), ..self }
    }
}

/// Tells how many bytes a value holds on the heap.
pub(crate) type Scale<T> = fn(&T) -> usize;

/// A value with nothing to drop owns no heap, so plain data is never weighed.
#[inline]
pub(crate) fn weigh<T>(value: &T, scale: impl FnOnce(&T) -> usize) -> usize {
    if mem::needs_drop::<T>() { scale(value) } else { 0 }
}

/// Whatever travels in a stream but is no item.
pub(crate) enum Event<R> {
    Result(R),
    Mark(Mark),
    Cut,
    Failed(Error),
}

impl<R> Event<R> {
    /// Nothing follows such an event.
    pub(crate) fn is_last(&self) -> bool {
        matches!(self, Self::Mark(Mark::End) | Self::Cut | Self::Failed(_))
    }
}

impl Event<Infallible> {
    pub(crate) fn widen<R>(self) -> Event<R> {
        match self {
            Self::Mark(mark) => Event::Mark(mark),
            Self::Cut => Event::Cut,
            Self::Failed(error) => Event::Failed(error),
        }
    }
}

/// Written at the back and read at the front. Between two pipes there are no results: one pipe's
/// results are the next one's items.
pub(crate) struct Batch<T, R = Infallible> {
    /// Whoever removes items directly must know that there are no events, whose positions would shift.
    pub(crate) items: VecDeque<T>,
    /// Each event with the number of items before it, those already taken included.
    events: VecDeque<(usize, Event<R>)>,
    taken: usize,
    bytes: usize,
}

impl<T, R> Default for Batch<T, R> {
    fn default() -> Self {
        Self { items: VecDeque::new(), events: VecDeque::new(), taken: 0, bytes: 0 }
    }
}

impl<T, R> Drop for Batch<T, R> {
    fn drop(&mut self) {
        discard(self.items.drain(..));
        discard(self.events.drain(..));
    }
}

impl<T, R> Batch<T, R> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.events.is_empty()
    }

    #[inline]
    pub(crate) fn is_full(&self, limits: Limits) -> bool {
        self.items.len() + self.events.len() >= limits.count || self.bytes >= limits.bytes
    }

    #[inline]
    pub(crate) fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// Whether the stream ends with this batch.
    pub(crate) fn is_last(&self) -> bool {
        self.events.back().is_some_and(|(_, event)| event.is_last())
    }

    #[inline]
    pub(crate) fn push_item(&mut self, item: T, scale: impl FnOnce(&T) -> usize) {
        self.bytes = self.bytes.saturating_add(weigh(&item, scale));
        self.items.push_back(item);
    }

    #[inline]
    pub(crate) fn push_result(&mut self, result: R, scale: impl FnOnce(&R) -> usize) {
        self.bytes = self.bytes.saturating_add(weigh(&result, scale));
        self.push_event(Event::Result(result));
    }

    pub(crate) fn push_beacon(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
        self.push_event(Event::Mark(Mark::Beacon(bytes)));
    }

    #[inline]
    pub(crate) fn push_event(&mut self, event: Event<R>) {
        self.events.push_back((self.taken + self.items.len(), event));
    }

    /// The number of items before the first event.
    #[inline]
    pub(crate) fn run_len(&self) -> usize {
        self.events.front().map_or(self.items.len(), |(before, _)| before - self.taken)
    }

    /// The caller has checked that no event comes first.
    #[inline]
    pub(crate) fn pop_item(&mut self) -> Option<T> {
        let item = self.items.pop_front()?;
        self.taken += 1;
        Some(item)
    }

    /// The caller has checked that no item comes first.
    #[inline]
    pub(crate) fn pop_event(&mut self) -> Option<Event<R>> {
        self.events.pop_front().map(|(_, event)| event)
    }

    pub(crate) fn unpop_event(&mut self, event: Event<R>) {
        self.events.push_front((self.taken, event));
    }

    /// The caller has checked that no event comes among them.
    pub(crate) fn drain_items(&mut self, count: usize) -> impl Iterator<Item = T> {
        self.taken += count;
        self.items.drain(..count)
    }

    /// Moves the first `count` items without weighing them. Trades buffers where it can.
    pub(crate) fn move_items<S>(&mut self, count: usize, to: &mut Batch<T, S>) {
        if count == self.items.len() && to.items.is_empty() {
            mem::swap(&mut self.items, &mut to.items);
            self.taken += count;
        } else {
            to.items.extend(self.drain_items(count));
        }
    }

    /// Moves as much of the first run as `to` has room for.
    pub(crate) fn fill(&mut self, to: &mut Self, limits: Limits, scale: Scale<T>) {
        let room = limits.count.saturating_sub(to.items.len() + to.events.len());
        let mut count = self.run_len().min(room);
        if mem::needs_drop::<T>() {
            let fitting = self.items.iter().take(count).take_while(|item| {
                let fits = to.bytes < limits.bytes;
                to.bytes = to.bytes.saturating_add(scale(item));
                fits
            });
            count = fitting.count();
        }
        self.move_items(count, to);
    }

    /// Readies an emptied batch for reuse.
    #[inline]
    pub(crate) fn reset(&mut self) {
        debug_assert!(self.is_empty());
        // Clearing rewinds the deque, which keeps its next contents in one slice.
        self.items.clear();
        self.taken = 0;
        self.bytes = 0;
    }

    /// Gives back what a stage that ignored the limits made the buffers grow to.
    pub(crate) fn shrink(&mut self, limits: Limits) {
        let plenty = 4 * limits.count.max(8);
        self.items.shrink_to(plenty);
        self.events.shrink_to(plenty);
    }
}

impl<T> Batch<T> {
    /// Moves everything into an empty batch of a pipe that has results.
    pub(crate) fn widen_into<R>(&mut self, to: &mut Batch<T, R>) {
        mem::swap(&mut self.items, &mut to.items);
        to.taken = self.taken;
        to.events.extend(self.events.drain(..).map(|(before, event)| (before, event.widen())));
    }
}
