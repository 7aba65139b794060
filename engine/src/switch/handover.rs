//! An unbounded queue from one thread to another, for the rare news of a switch.
//!
//! It is a chain of cells, each written once. Both sides only ever swap a cell's content, so either
//! the giver finds the taker's waker there, or the taker finds the value.

use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crossbeam_utils::atomic::AtomicCell;

type Cell<T> = Arc<AtomicCell<Option<Box<Content<T>>>>>;

enum Content<T> {
    Waiting(Waker),
    Given(T, Cell<T>),
    Closed,
}

pub(super) struct Giver<T>(Cell<T>);

pub(super) struct Taker<T>(Cell<T>);

pub(super) fn handover<T>() -> (Giver<T>, Taker<T>) {
    let cell = Cell::default();
    (Giver(Arc::clone(&cell)), Taker(cell))
}

fn fill<T>(cell: &Cell<T>, content: Content<T>) {
    if let Some(Content::Waiting(waker)) = cell.swap(Some(Box::new(content))).as_deref() {
        waker.wake_by_ref();
    }
}

impl<T> Giver<T> {
    /// If the taker is gone, the value is dropped.
    pub(super) fn give(&mut self, value: T) {
        let cell = mem::take(&mut self.0);
        fill(&cell, Content::Given(value, Arc::clone(&self.0)));
    }
}

impl<T> Drop for Giver<T> {
    fn drop(&mut self) {
        fill(&self.0, Content::Closed);
    }
}

impl<T> Taker<T> {
    /// `None`, once, when the giver is gone.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let mut found = self.0.take();
        match found.as_deref_mut() {
            None => found = self.0.swap(Some(Box::new(Content::Waiting(cx.waker().clone())))),
            Some(Content::Waiting(waker)) => {
                waker.clone_from(cx.waker());
                found = self.0.swap(found);
            }
            Some(_) => {}
        }
        match found.map(|content| *content) {
            Some(Content::Given(value, next)) => {
                self.0 = next;
                Poll::Ready(Some(value))
            }
            Some(Content::Closed) => Poll::Ready(None),
            _ => Poll::Pending,
        }
    }
}

impl<T> Drop for Taker<T> {
    /// Unlinks the chain in a loop, where the cells' own destructors would recurse.
    fn drop(&mut self) {
        while let Poll::Ready(Some(_)) = self.poll(&mut Context::from_waker(Waker::noop())) {}
    }
}
