//! The items of one block, in batches that a link can take as they are.

use crate::model::batch::{Batch, Limits};

/// Written at the back, and then read at the front. Emptied batches stay, for their buffers.
pub(crate) struct Batches<T> {
    batches: Vec<Batch<T>>,
    /// Those in use.
    first: usize,
    end: usize,
}

impl<T> Default for Batches<T> {
    fn default() -> Self {
        Self { batches: Vec::new(), first: 0, end: 0 }
    }
}

impl<T> Batches<T> {
    /// With batches in memory for so many items.
    pub(crate) fn preallocated(items: usize, limits: Limits) -> Self {
        let batches = (0..=items.div_ceil(limits.count)).map(|_| Batch::preallocated(limits.count));
        Self { batches: batches.collect(), first: 0, end: 0 }
    }

    pub(crate) fn each(&mut self) -> &mut [Batch<T>] {
        &mut self.batches[self.first..self.end]
    }

    /// The number of items and marks, and their weight when they were written.
    pub(crate) fn size(&self) -> Limits {
        let add = |sum: Limits, batch: &Batch<T>| Limits {
            count: sum.count + batch.len(),
            bytes: sum.bytes.saturating_add(batch.bytes),
        };
        self.batches[self.first..self.end].iter().fold(Limits { count: 0, bytes: 0 }, add)
    }

    /// The first batch that is not empty.
    #[inline]
    pub(crate) fn front(&mut self) -> Option<&mut Batch<T>> {
        while self.first < self.end {
            if !self.batches[self.first].is_empty() {
                return Some(&mut self.batches[self.first]);
            }
            self.batches[self.first].reset();
            self.first += 1;
        }
        (self.first, self.end) = (0, 0);
        None
    }

    /// An empty batch at the back.
    fn add(&mut self) -> &mut Batch<T> {
        if self.end == self.batches.len() {
            self.batches.push(Batch::default());
        }
        self.end += 1;
        &mut self.batches[self.end - 1]
    }

    /// Where so many more should go. A few join the last batch, and many keep a batch of their own.
    pub(super) fn with_room(&mut self, count: usize, limits: Limits) -> &mut Batch<T> {
        let is_small = count <= limits.count / 4;
        if self.end > 0 && is_small && self.batches[self.end - 1].len() + count <= limits.count {
            return self.back(Limits { bytes: usize::MAX, ..limits });
        }
        let batch = self.add();
        batch.items.reserve_exact(if is_small { limits.count } else { 0 });
        batch
    }

    /// A batch at the back that is not full.
    #[inline]
    pub(crate) fn back(&mut self, limits: Limits) -> &mut Batch<T> {
        if self.end == 0 || self.batches[self.end - 1].is_full(limits) {
            let batch = self.add();
            // At its full size, so that the steady state allocates nothing.
            batch.items.reserve_exact(limits.count);
            return batch;
        }
        &mut self.batches[self.end - 1]
    }
}

/// Emptied buffers, kept apart for each lane so that they stay in its worker's cache.
pub(crate) struct Spares<T> {
    lanes: Vec<Vec<Batches<T>>>,
    /// A lane that has none takes another's, and does not allocate.
    pub(super) are_shared: bool,
}

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self { lanes: Vec::new(), are_shared: false }
    }
}

impl<T> Spares<T> {
    fn of(&mut self, lane: Option<usize>) -> &mut Vec<Batches<T>> {
        let at = lane.map_or(0, |lane| lane + 1);
        self.lanes.resize_with(self.lanes.len().max(at + 1), Vec::new);
        &mut self.lanes[at]
    }

    pub(super) fn take(&mut self, lane: Option<usize>) -> Batches<T> {
        let own = self.of(lane).pop();
        own.or_else(|| self.lanes.iter_mut().filter(|_| self.are_shared).find_map(Vec::pop))
            .unwrap_or_default()
    }

    /// Drops whatever a failure has left in them.
    pub(crate) fn put(&mut self, lane: Option<usize>, mut batches: Batches<T>) {
        if batches.front().is_none() {
            self.of(lane).push(batches);
        }
    }
}
