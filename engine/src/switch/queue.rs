//! An unbounded queue from one thread to another, for the rare updates of a switch.
//!
//! It is a chain of cells, each written once. Both sides only ever swap a cell's content, so either
//! the writer finds the reader's waker there, or the reader finds the value.

use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crossbeam_utils::atomic::AtomicCell;

type Cell<T> = Arc<AtomicCell<Option<Box<Content<T>>>>>;

enum Content<T> {
    Waiting(Waker),
    Value(T, Cell<T>),
    Closed,
}

pub(super) struct QueueWriter<T>(Cell<T>);

pub(super) struct QueueReader<T>(Cell<T>);

pub(super) fn queue<T>() -> (QueueWriter<T>, QueueReader<T>) {
    let cell = Cell::default();
    (QueueWriter(Arc::clone(&cell)), QueueReader(cell))
}

fn fill<T>(cell: &Cell<T>, content: Content<T>) {
    if let Some(Content::Waiting(waker)) = cell.swap(Some(Box::new(content))).as_deref() {
        waker.wake_by_ref();
    }
}

impl<T> QueueWriter<T> {
    /// If the reader is gone, the value is dropped.
    pub(super) fn push(&mut self, value: T) {
        let cell = mem::take(&mut self.0);
        fill(&cell, Content::Value(value, Arc::clone(&self.0)));
    }
}

impl<T> Drop for QueueWriter<T> {
    fn drop(&mut self) {
        fill(&self.0, Content::Closed);
    }
}

impl<T> QueueReader<T> {
    /// `None`, once, when the writer is gone.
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
            Some(Content::Value(value, next)) => {
                self.0 = next;
                Poll::Ready(Some(value))
            }
            Some(Content::Closed) => Poll::Ready(None),
            _ => Poll::Pending,
        }
    }
}

impl<T> Drop for QueueReader<T> {
    /// Unlinks the chain in a loop, where the cells' own destructors would recurse.
    fn drop(&mut self) {
        while let Poll::Ready(Some(_)) = self.poll(&mut Context::from_waker(Waker::noop())) {}
    }
}
