//! A part of a stream: its items, and where results and marks stand among them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use super::cursor::FrontReader;
use super::discard::discard;
use super::saved::Barrier;
use super::step::Mark;
use crate::error::Error;
use crate::preallocation::touched;

/// How large a batch may grow.
#[derive(Clone, Copy, Debug, PartialEq)]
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
pub(crate) type Weigher<T> = fn(&T) -> usize;

/// The weighers of the two sides of a link between pipes. Either may be the only one that knows.
pub(crate) struct Weighers<T>(pub(crate) [Weigher<T>; 2]);

impl<T> Clone for Weighers<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Weighers<T> {}

impl<T> Weighers<T> {
    pub(crate) fn weigh(self, value: &T) -> usize {
        self.0[0](value).max(self.0[1](value))
    }
}

/// A value with nothing to drop owns no heap, so plain data is never weighed.
#[inline]
pub(crate) fn weigh<T>(value: &T, weigher: impl FnOnce(&T) -> usize) -> usize {
    if mem::needs_drop::<T>() { weigher(value) } else { 0 }
}

/// Whatever travels in a stream but is no item.
pub(crate) enum Event<R> {
    Result(R),
    Mark(Mark),
    Barrier(Box<Barrier>),
    /// One of several producers has nothing to say for now. It goes no further than their merge.
    Idle,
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
            Self::Barrier(barrier) => Event::Barrier(barrier),
            Self::Idle => Event::Idle,
            Self::Cut => Event::Cut,
            Self::Failed(error) => Event::Failed(error),
        }
    }
}

/// Written at the back and read at the front. Between two pipes there are no results: one pipe's
/// results are the next one's items.
pub(crate) struct Batch<T, R = Infallible> {
    /// Whoever removes items directly must count them as taken, unless there are no events.
    pub(crate) items: VecDeque<T>,
    /// Each event with the number of items before it, those already taken included.
    pub(crate) events: VecDeque<(usize, Event<R>)>,
    pub(crate) taken: usize,
    /// The weight of all that has been pushed since it was last empty.
    pub(crate) bytes: usize,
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
    /// With room in memory for so many items or events. One that is not full may be joined by another.
    pub(crate) fn preallocated(count: usize) -> Self {
        Self { items: touched(2 * count), events: touched(count), taken: 0, bytes: 0 }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.events.is_empty()
    }

    /// The number of items and events.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.items.len() + self.events.len()
    }

    /// Whether it holds one item and nothing else, and that item has no weight and no destructor.
    #[inline]
    pub(crate) fn is_one_plain_item(&self) -> bool {
        !mem::needs_drop::<T>() && self.items.len() == 1 && self.events.is_empty()
    }

    #[inline]
    pub(crate) fn is_full(&self, limits: Limits) -> bool {
        self.len() >= limits.count || self.bytes >= limits.bytes
    }

    /// Whether more may be pushed.
    #[inline]
    pub(crate) fn accepts(&self, limits: Limits) -> bool {
        !self.is_full(limits) && !self.is_last()
    }

    #[inline]
    pub(crate) fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// Whether the stream ends with this batch.
    pub(crate) fn is_last(&self) -> bool {
        self.events.back().is_some_and(|(_, event)| event.is_last())
    }

    /// The watermark after this batch, given the one before it.
    pub(crate) fn advance(&self, watermark: i64) -> i64 {
        self.events.iter().fold(watermark, |watermark, (_, event)| match event {
            Event::Mark(mark) => mark.advance(watermark),
            _ => watermark,
        })
    }

    #[inline]
    pub(crate) fn push_item(&mut self, item: T, weigher: impl FnOnce(&T) -> usize) {
        self.bytes = self.bytes.saturating_add(weigh(&item, weigher));
        self.items.push_back(item);
    }

    #[inline]
    pub(crate) fn push_result(&mut self, result: R, weigher: impl FnOnce(&R) -> usize) {
        self.bytes = self.bytes.saturating_add(weigh(&result, weigher));
        self.push_event(Event::Result(result));
    }

    /// A beacon adds its weight.
    #[inline]
    pub(crate) fn push_mark(&mut self, mark: Mark) {
        if let Mark::Beacon(bytes) = mark {
            self.bytes = self.bytes.saturating_add(bytes);
        }
        self.push_event(Event::Mark(mark));
    }

    #[inline]
    pub(crate) fn push_event(&mut self, event: Event<R>) {
        self.events.push_back((self.taken + self.items.len(), event));
    }

    /// How many of the first `most` items and events come before any barrier or last event.
    pub(crate) fn len_before_ending(&self, most: usize) -> usize {
        let is_ending = |event: &Event<R>| event.is_last() || matches!(event, Event::Barrier(_));
        let mut events = self.events.iter().take(most).enumerate();
        let ending = events.find(|(_, (_, event))| is_ending(event));
        ending.map_or(self.len(), |(events, (items, _))| items - self.taken + events).min(most)
    }

    /// Removes the watermarks up to `time` that the events begin with. True if no event is left.
    pub(crate) fn drop_watermarks_to(&mut self, time: i64) -> bool {
        let is_old = |(_, event): &mut (usize, Event<R>)| matches!(event, Event::Mark(Mark::Watermark(own)) if *own <= time);
        while self.events.pop_front_if(is_old).is_some() {}
        self.events.is_empty()
    }

    /// Drops up to `most` of the first items, and keeps the events among them. Gives how many it dropped.
    #[cold]
    pub(crate) fn skip_items(&mut self, most: u64) -> u64 {
        let count = most.min(self.items.len() as u64);
        discard(self.drain_items(count as usize));
        self.events.iter_mut().for_each(|(before, _)| *before = self.taken.max(*before));
        count
    }

    /// Puts a failure in place of the item at `index` and of all that follows it.
    pub(crate) fn fail_at(&mut self, index: usize, error: Error) {
        let earlier = self.events.partition_point(|(before, _)| *before <= self.taken + index);
        discard(self.events.drain(earlier..));
        discard(self.items.drain(index..));
        self.push_event(Event::Failed(error));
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

    /// Hands `take` up to `most` items of the first run, until it says stop. Gives how many it took.
    #[inline(always)]
    pub(crate) fn take_run(&mut self, most: usize, mut take: impl FnMut(T) -> bool) -> usize {
        let (before, rest) = (self.items.len(), self.items.len() - self.run_len().min(most));
        let mut items = FrontReader::of(&mut self.items);
        while items.values.len() > rest
            && let Some(item) = items.values.pop_front()
            && take(item)
        {}
        let count = before - items.values.len();
        self.taken += count;
        count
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
    #[inline]
    pub(crate) fn move_items<S>(&mut self, count: usize, to: &mut Batch<T, S>) {
        if count == self.items.len() && to.items.is_empty() {
            mem::swap(&mut self.items, &mut to.items);
            self.taken += count;
        } else if count == 1
            && let Some(item) = self.pop_item()
        {
            to.items.push_back(item);
        } else {
            to.items.extend(self.drain_items(count));
        }
    }

    /// Moves as much of the first run as `to` has room for.
    pub(crate) fn fill(&mut self, to: &mut Self, limits: Limits, weigher: impl Fn(&T) -> usize) {
        let most = self.run_len().min(limits.count.saturating_sub(to.len()));
        if !mem::needs_drop::<T>() {
            return self.move_items(most, to);
        }
        let mut count = 0;
        let weighed = panic::catch_unwind(AssertUnwindSafe(|| {
            while count < most && to.bytes < limits.bytes {
                to.bytes = to.bytes.saturating_add(weigher(&self.items[count]));
                count += 1;
            }
        }));
        // The items before one that cannot be weighed go on ahead of the failure.
        self.move_items(count, to);
        if let Err(payload) = weighed {
            panic::resume_unwind(payload);
        }
    }

    /// Moves the first `count` items and events, without weighing them.
    pub(crate) fn move_front(&mut self, mut count: usize, to: &mut Self) {
        while count > 0 {
            let run = self.run_len().min(count);
            if run > 0 {
                self.move_items(run, to);
            } else if let Some(event) = self.pop_event() {
                to.push_event(event);
            }
            count -= run.max(1);
        }
    }

    /// Moves everything to the back of `to`. Trades buffers where it can.
    #[inline]
    pub(crate) fn append_to(&mut self, to: &mut Self) {
        if to.is_empty() {
            mem::swap(self, to);
        } else {
            self.convert_into(to, |event| event);
        }
    }

    fn convert_into<S>(&mut self, to: &mut Batch<T, S>, convert: impl Fn(Event<R>) -> Event<S>) {
        let (here, taken) = (to.taken + to.items.len(), self.taken);
        let events = self.events.drain(..);
        to.events.extend(events.map(|(before, event)| (here + before - taken, convert(event))));
        to.bytes = to.bytes.saturating_add(self.bytes);
        self.move_items(self.items.len(), to);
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
    #[inline]
    pub(crate) fn shrink(&mut self, limits: Limits) {
        let plenty = 4 * limits.count.max(8);
        if self.items.capacity().max(self.events.capacity()) > plenty {
            self.items.shrink_to(plenty);
            self.events.shrink_to(plenty);
        }
    }
}

impl<T> Batch<T> {
    /// Moves everything to the back of a batch of a pipe that has results.
    pub(crate) fn widen_into<R>(&mut self, to: &mut Batch<T, R>) {
        self.convert_into(to, Event::widen);
    }
}
