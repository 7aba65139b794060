//! Lending a value to a stage for the length of a run.
//!
//! A pool's stages cannot borrow what was made after the pool started. So a stage owns the value,
//! and the value comes back when the run drops that stage.

use std::ops::{Deref, DerefMut};

pub(crate) struct Lent<T> {
    value: Option<T>,
    home: rtrb::Producer<T>,
}

pub(crate) struct Lender<T>(rtrb::Consumer<T>);

pub(crate) fn lend<T>(value: T) -> (Lent<T>, Lender<T>) {
    let (home, returned) = rtrb::RingBuffer::new(1);
    (Lent { value: Some(value), home }, Lender(returned))
}

impl<T> Lender<T> {
    /// The run has returned, and so has dropped its stages.
    pub(crate) fn take_back(mut self) -> T {
        self.0.pop().expect("the run has dropped the stage that held the value")
    }
}

impl<T> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only a drop takes the value")
    }
}

impl<T> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("only a drop takes the value")
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        self.value.take().into_iter().for_each(|value| _ = self.home.push(value));
    }
}
