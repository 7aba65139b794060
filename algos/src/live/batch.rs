//! The forms in which updates enter the ledger.

use dynpipe_formats::Error;

use super::chunk::Weighed;
use super::{Label, Update, UpdateReader};

/// Names may own any amount of heap, unseen, so no batch counts as lighter than this.
const LEAST_BYTES: usize = 8 << 10;

pub(super) struct Batch<V> {
    pub updates: Vec<Update<V>>,
    /// Empty, or the time of each insert and delete.
    pub times: Vec<i64>,
    /// The vertices that the input has declared so far.
    pub declared: u64,
}

impl Batch<Label> {
    pub(super) fn read(reader: &mut UpdateReader<'_>) -> Option<Result<Self, Error>> {
        let updates = reader.next()?;
        Some(updates.map(|updates| Self {
            updates,
            times: reader.times().into(),
            declared: reader.declared_vertices(),
        }))
    }
}

impl<V> Batch<V> {
    pub(super) fn split_off_last(&mut self) -> Option<Self> {
        let last = self.updates.pop()?;
        let times = Vec::from_iter(self.times.pop_if(|_| !matches!(last, Update::Report)));
        Some(Self { updates: vec![last], times, declared: self.declared })
    }
}

impl<V> From<Vec<Update<V>>> for Batch<V> {
    fn from(updates: Vec<Update<V>>) -> Self {
        Self { updates, times: Vec::new(), declared: 0 }
    }
}

impl<V> From<Vec<(i64, Update<V>)>> for Batch<V> {
    fn from(timed: Vec<(i64, Update<V>)>) -> Self {
        let changes = timed.iter().filter(|(_, update)| !matches!(update, Update::Report));
        let times = changes.map(|(time, _)| *time).collect();
        Self { updates: timed.into_iter().map(|(_, update)| update).collect(), times, declared: 0 }
    }
}

impl<V: Send> Weighed for Batch<V> {
    fn bytes(&self) -> usize {
        self.updates.bytes() + self.times.capacity() * size_of::<i64>()
    }
}

impl<U: Send> Weighed for Vec<U> {
    fn bytes(&self) -> usize {
        (self.capacity() * size_of::<U>()).max(LEAST_BYTES)
    }
}
