//! Small numbers that are lent and given back.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

/// Lends the least number that is free, so that the high ones, and their shares, fall out of use.
#[derive(Default)]
pub(super) struct Pool {
    free: BinaryHeap<Reverse<u32>>,
    bound: u32,
}

impl Pool {
    /// How many numbers are lent.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.bound as usize - self.free.len()
    }

    #[inline]
    pub(super) fn take(&mut self) -> io::Result<u32> {
        if let Some(Reverse(number)) = self.free.pop() {
            return Ok(number);
        }
        if self.bound == u32::MAX - 1 {
            let cause = "the graph has reached the limit of 4,294,967,294 vertices or edges";
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, cause));
        }
        self.bound += 1;
        Ok(self.bound - 1)
    }

    #[inline]
    pub(super) fn give_back(&mut self, number: u32) {
        self.free.push(Reverse(number));
    }
}

/// Stores the value of a number that was just taken from a pool.
#[inline]
pub(super) fn place<T>(values: &mut Vec<T>, number: u32, value: T) {
    match values.get_mut(number as usize) {
        Some(old) => *old = value,
        None => values.push(value),
    }
}
