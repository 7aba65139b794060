//! The part of rtrb that the engine uses, on loom's atomics.
//!
//! Like rtrb, each end publishes its position with `Release`, and reads the other's with `Acquire`.
//! It remembers what it read, and some calls look again only if that does not settle the question.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::atomic::AtomicCell;
use loom::sync::atomic::AtomicUsize;

pub(crate) struct RingBuffer<T> {
    written: AtomicUsize,
    read: AtomicUsize,
    /// Hidden from loom: the two positions alone decide what each end may touch.
    #[expect(clippy::box_collection, reason = "the cell is lock-free only for one word")]
    values: AtomicCell<Option<Box<VecDeque<T>>>>,
}

impl<T> RingBuffer<T> {
    #[expect(clippy::new_ret_no_self, reason = "rtrb's signature")]
    pub(crate) fn new(capacity: usize) -> (Producer<T>, Consumer<T>) {
        let (written, read) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let ring = Arc::new(Self { written, read, values: AtomicCell::default() });
        let producer = Producer { ring: Arc::clone(&ring), capacity, written: 0, read: 0.into() };
        (producer, Consumer { ring, read: 0, written: 0.into(), front: None })
    }

    fn with_values<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut values = self.values.take().unwrap_or_default();
        let answer = change(&mut values);
        self.values.store(Some(values));
        answer
    }
}

pub(crate) struct Producer<T> {
    ring: Arc<RingBuffer<T>>,
    capacity: usize,
    written: usize,
    read: Cell<usize>,
}

impl<T> Producer<T> {
    pub(crate) fn cached_slots(&self) -> usize {
        self.capacity - (self.written - self.read.get())
    }

    pub(crate) fn slots(&self) -> usize {
        self.read.set(self.ring.read.load(Acquire));
        self.cached_slots()
    }

    fn has(&self, count: usize) -> bool {
        self.cached_slots() >= count || self.slots() >= count
    }

    pub(crate) fn is_full(&self) -> bool {
        !self.has(1)
    }

    pub(crate) fn push(&mut self, value: T) -> Result<(), ()> {
        self.write_chunk_uninit(1)?.fill_from_iter([value]);
        Ok(())
    }

    pub(crate) fn write_chunk_uninit(&mut self, count: usize) -> Result<WriteChunk<'_, T>, ()> {
        self.has(count).then_some(WriteChunk(self, count)).ok_or(())
    }
}

pub(crate) struct WriteChunk<'a, T>(&'a mut Producer<T>, usize);

impl<T> WriteChunk<'_, T> {
    pub(crate) fn fill_from_iter(self, values: impl IntoIterator<Item = T>) -> usize {
        let Self(producer, most) = self;
        let values: Vec<_> = values.into_iter().take(most).collect();
        let count = values.len();
        producer.ring.with_values(|queue| queue.extend(values));
        producer.written += count;
        producer.ring.written.store(producer.written, Release);
        count
    }
}

pub(crate) struct Consumer<T> {
    ring: Arc<RingBuffer<T>>,
    read: usize,
    written: Cell<usize>,
    /// The next value, once it has been peeked at.
    front: Option<T>,
}

impl<T> Consumer<T> {
    pub(crate) fn cached_slots(&self) -> usize {
        self.written.get() - self.read
    }

    pub(crate) fn slots(&self) -> usize {
        self.written.set(self.ring.written.load(Acquire));
        self.cached_slots()
    }

    fn has(&self, count: usize) -> bool {
        self.cached_slots() >= count || self.slots() >= count
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has(1)
    }

    fn take_front(&mut self) -> Option<T> {
        self.front.take().or_else(|| self.ring.with_values(VecDeque::pop_front))
    }

    pub(crate) fn peek(&mut self) -> Result<&T, ()> {
        if !self.is_empty() {
            self.front = self.take_front();
        }
        self.front.as_ref().ok_or(())
    }

    pub(crate) fn pop(&mut self) -> Result<T, ()> {
        self.read_chunk(1)?.next().ok_or(())
    }

    pub(crate) fn read_chunk(&mut self, count: usize) -> Result<ReadChunk<'_, T>, ()> {
        if self.has(count) { Ok(ReadChunk(self, count)) } else { Err(()) }
    }
}

/// Frees the slots that it has given when it is dropped.
pub(crate) struct ReadChunk<'a, T>(&'a mut Consumer<T>, usize);

impl<T> Iterator for ReadChunk<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.1 = self.1.checked_sub(1)?;
        self.0.read += 1;
        self.0.take_front()
    }
}

impl<T> Drop for ReadChunk<'_, T> {
    fn drop(&mut self) {
        self.0.ring.read.store(self.0.read, Release);
    }
}
