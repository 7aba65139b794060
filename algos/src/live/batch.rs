//! The forms in which updates enter the ledger.

use std::vec;

use dynpipe_formats::Error;

use super::chunk::HeapSize;
use super::{Label, Update, UpdateReader};

/// Names may own any amount of heap, unseen, so no batch counts as lighter than this.
const LEAST_BYTES: usize = 8 << 10;

/// An [`Update`] whose insert has a weight, as a [forest](super::Watch::minimum_forest) needs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum WeightedUpdate<V> {
    /// Adds an edge, or changes its weight. The weight must be finite.
    Insert(V, V, f64),
    /// Removes an edge.
    Delete(V, V),
    /// Asks for a report.
    Report,
}

/// An update with all that may come with it.
pub(super) struct Entry<V> {
    pub update: Update<V>,
    pub time: Option<i64>,
    /// That of a delete means nothing.
    pub weight: Option<f64>,
}

impl<V> From<Update<V>> for Entry<V> {
    #[inline]
    fn from(update: Update<V>) -> Self {
        Self { update, time: None, weight: None }
    }
}

impl<V> From<WeightedUpdate<V>> for Entry<V> {
    fn from(update: WeightedUpdate<V>) -> Self {
        let (update, weight) = match update {
            WeightedUpdate::Insert(a, b, weight) => (Update::Insert(a, b), weight),
            WeightedUpdate::Delete(a, b) => (Update::Delete(a, b), 0.0),
            WeightedUpdate::Report => (Update::Report, 0.0),
        };
        Self { update, time: None, weight: Some(weight) }
    }
}

impl<V, U: Into<Entry<V>>> From<(i64, U)> for Entry<V> {
    #[inline]
    fn from((time, update): (i64, U)) -> Self {
        Self { time: Some(time), ..update.into() }
    }
}

/// How to find two spellings of one name, and how to refuse them.
pub(super) struct Spelling<V> {
    pub usual: fn(&V) -> Option<V>,
    pub clash: fn(&V, &V) -> Error,
}

/// Gives its entries in order.
pub(super) struct Batch<V> {
    updates: vec::IntoIter<Update<V>>,
    /// Each is empty, or has a value for every insert and delete.
    times: vec::IntoIter<i64>,
    weights: vec::IntoIter<f64>,
    /// The vertices that the input has declared so far.
    pub declared: u64,
    /// None if two spellings are allowed.
    pub spelling: Option<Spelling<V>>,
    /// A promise that another batch or the end comes soon, so that its reports may wait for that.
    pub is_followed: bool,
}

impl Batch<Label> {
    pub(super) fn read(reader: &mut UpdateReader<'_>) -> Option<Result<Self, Error>> {
        let updates = reader.next()?;
        let spelling = Spelling { usual: Label::usual_spelling, clash: Label::clash };
        Some(updates.map(|updates| Self {
            spelling: (!reader.allows_two_spellings()).then_some(spelling),
            declared: reader.declared_vertices(),
            ..Self::new(updates, reader.times().into(), reader.weights().into())
        }))
    }
}

impl<V> Batch<V> {
    fn new(updates: Vec<Update<V>>, times: Vec<i64>, weights: Vec<f64>) -> Self {
        let (updates, times, weights) =
            (updates.into_iter(), times.into_iter(), weights.into_iter());
        Self { updates, times, weights, declared: 0, spelling: None, is_followed: false }
    }

    /// An empty batch, which ends the wait of all reports.
    pub(super) fn flush() -> Self {
        Self::new(Vec::new(), Vec::new(), Vec::new())
    }

    pub(super) fn followed(self) -> Self {
        Self { is_followed: true, ..self }
    }

    fn of(entries: impl IntoIterator<Item: Into<Entry<V>>>) -> Self {
        let (mut times, mut weights) = (Vec::new(), Vec::new());
        let updates = entries.into_iter().map(Into::into).map(|Entry { update, time, weight }| {
            if !matches!(update, Update::Report) {
                times.extend(time);
                weights.extend(weight);
            }
            update
        });
        Self::new(updates.collect(), times, weights)
    }

    /// Those that are still to come.
    pub(super) fn updates(&self) -> &[Update<V>] {
        self.updates.as_slice()
    }

    pub(super) fn times(&self) -> &[i64] {
        self.times.as_slice()
    }

    pub(super) fn weights(&self) -> &[f64] {
        self.weights.as_slice()
    }
}

impl<V> Iterator for Batch<V> {
    type Item = Entry<V>;

    #[inline]
    fn next(&mut self) -> Option<Entry<V>> {
        Some(match self.updates.next()? {
            Update::Report => Update::Report.into(),
            update => Entry { update, time: self.times.next(), weight: self.weights.next() },
        })
    }
}

impl<V> From<Vec<Update<V>>> for Batch<V> {
    fn from(updates: Vec<Update<V>>) -> Self {
        Self::new(updates, Vec::new(), Vec::new())
    }
}

impl<V> From<Vec<WeightedUpdate<V>>> for Batch<V> {
    fn from(updates: Vec<WeightedUpdate<V>>) -> Self {
        Self::of(updates)
    }
}

impl<V, U: Into<Entry<V>>> From<Vec<(i64, U)>> for Batch<V> {
    fn from(timed: Vec<(i64, U)>) -> Self {
        Self::of(timed)
    }
}

impl<V: Send> HeapSize for Batch<V> {
    fn bytes(&self) -> usize {
        (size_of_val(self.updates()) + size_of_val(self.times()) + size_of_val(self.weights()))
            .max(LEAST_BYTES)
    }
}

impl<U: Send> HeapSize for Vec<U> {
    fn bytes(&self) -> usize {
        (self.capacity() * size_of::<U>()).max(LEAST_BYTES)
    }
}
