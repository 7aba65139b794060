//! A lock-free bag that any thread may add to, for things as rare as a migration.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sync::{AtomicBool, AtomicCell};

/// Keeps no order. Every access to the values is one swap, so their holder owns them outright.
pub(super) struct Inbox<T> {
    #[expect(clippy::box_collection, reason = "the cell is lock-free only for one word")]
    values: AtomicCell<Option<Box<Vec<T>>>>,
    /// The cell cannot be read without being written, so pollers read this.
    has_news: AtomicBool,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self { values: AtomicCell::default(), has_news: AtomicBool::default() }
    }
}

impl<T> Inbox<T> {
    pub(super) fn push(&self, value: T) {
        let mut values = Box::new(vec![value]);
        // What the swap brings out must go back in, along with whatever is there by then. Values
        // are out of sight meanwhile, but the flag is raised once they are back.
        while let Some(displaced) = self.values.swap(Some(values)) {
            values = displaced;
            values.extend(self.take_all());
        }
        // A swap continues the release sequence of an earlier pusher, where a store would end it.
        self.has_news.swap(true, Release);
    }

    #[inline]
    pub(super) fn has_news(&self) -> bool {
        self.has_news.load(Relaxed)
    }

    /// What has been pushed, if the flag is up.
    pub(super) fn take_news(&self) -> Vec<T> {
        if self.has_news() && self.has_news.swap(false, Acquire) { self.take_all() } else { vec![] }
    }

    pub(super) fn take_all(&self) -> Vec<T> {
        self.values.take().map_or_else(Vec::new, |values| *values)
    }
}
