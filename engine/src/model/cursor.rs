//! The ends of a queue, for the innermost loops.
//!
//! A loop that reaches a queue through a reference loads and stores its length for every item. These
//! move the queue into a local variable, which the compiler keeps in registers, and put it back when
//! they are dropped, even by a panic.

use std::collections::VecDeque;
use std::mem;

/// Takes values from the front.
pub(crate) struct FrontReader<'q, T> {
    pub(crate) values: VecDeque<T>,
    home: &'q mut VecDeque<T>,
}

impl<'q, T> FrontReader<'q, T> {
    #[inline(always)]
    pub(crate) fn of(home: &'q mut VecDeque<T>) -> Self {
        Self { values: mem::take(home), home }
    }
}

impl<T> Drop for FrontReader<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // What was left at home has no buffer, and forgetting it spares the call that would check.
        mem::forget(mem::replace(self.home, mem::take(&mut self.values)));
    }
}

/// Adds values at the back, up to a number that is known beforehand.
pub(crate) struct Appender<'q, T> {
    values: Vec<T>,
    home: &'q mut VecDeque<T>,
}

impl<'q, T> Appender<'q, T> {
    #[inline(always)]
    pub(crate) fn of(home: &'q mut VecDeque<T>, most: usize) -> Self {
        Self { values: unwrap(home, most), home }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, value: T) {
        // Without a path that grows the vector, its address is never taken.
        assert!(self.values.len() < self.values.capacity(), "room was reserved");
        self.values.push(value);
    }
}

#[inline(never)]
fn unwrap<T>(home: &mut VecDeque<T>, most: usize) -> Vec<T> {
    home.reserve(most);
    mem::take(home).into()
}

impl<T> Drop for Appender<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        mem::forget(mem::replace(self.home, mem::take(&mut self.values).into()));
    }
}

/// How many values a buffer begins with room for. From fewer, it would take long to reach its steady size.
pub(crate) const fn first_room<T>() -> usize {
    1 + 8192 / (1 + size_of::<T>())
}

/// Makes a value only once there is room for it. It is then written where it belongs, field by field.
/// Otherwise it would wait on the stack, and copying it from there at once stalls the processor.
#[inline(always)]
pub(crate) fn push_in_place<T>(queue: &mut VecDeque<T>, value: impl FnOnce() -> T) {
    if queue.len() == queue.capacity() {
        queue.reserve(first_room::<T>());
    }
    assert!(queue.len() != queue.capacity(), "room was reserved");
    queue.push_back(value());
}
