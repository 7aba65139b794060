//! A decoded page, whose cells can be read in any order.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use super::values::DecodedValues;
use crate::parse::{ColumnValues, EndColumn, EntryIds, PENDING};
use crate::select::{Cell, End, Sieve, Type};

/// The index of a row without a value.
const NULL: u32 = u32::MAX;

/// The values of a page, or of a dictionary that pages share.
pub(super) struct Pool {
    values: DecodedValues,
    is_tidy: bool,
    /// Whether it is a dictionary whose every entry is a name that has to be looked up. An integer is often its own id.
    has_only_names: bool,
    /// Only then, or if some entry is too long to be copied for each row.
    pub ids: Option<EntryIds>,
}

impl Pool {
    pub(super) fn new(values: DecodedValues) -> Self {
        Self { is_tidy: values.is_tidy(), values, has_only_names: false, ids: None }
    }

    pub(super) fn into_dictionary(self) -> Self {
        let DecodedValues::Text(texts) = &self.values else { return self };
        let (sieve, all) = (Sieve::default(), 0..self.values.len());
        let pass = |text| sieve.pass(text, &Type::default(), self.is_tidy);
        let has_only_names =
            texts.iter(all.clone()).all(|it| matches!(pass(it), Some(End::Text(_))));
        let has_ids = has_only_names || texts.iter(all.clone()).any(|text| text.len() > 256);
        let ids = has_ids.then(|| all.map(|_| AtomicU32::new(PENDING)).collect());
        Self { has_only_names, ids, ..self }
    }
}

pub(super) struct ColumnRows {
    /// Counted from the start of the row group.
    pub range: Range<usize>,
    pub pool: Arc<Pool>,
    /// The index of each row's value, unless that is the row's own.
    indices: Option<Vec<u32>>,
    has_nulls: bool,
}

impl ColumnRows {
    /// Nothing if an index lies beyond the pool.
    pub(super) fn new(
        range: Range<usize>,
        mut pool: Arc<Pool>,
        mut indices: Option<Vec<u32>>,
    ) -> Option<Self> {
        let most = indices.as_ref().and_then(|indices| indices.iter().copied().max());
        most.is_none_or(|most| (most as usize) < pool.values.len()).then_some(())?;
        if let Some(indices) = indices.take_if(|_| pool.ids.is_none()) {
            pool = Arc::new(Pool { values: pool.values.gather(&indices), ids: None, ..*pool });
        }
        Some(Self { range, pool, indices, has_nulls: false })
    }

    /// Spreads the values over the rows that have one.
    pub(super) fn with_nulls(self, has_value: impl Iterator<Item = bool>) -> Self {
        let mut indices = self.indices.into_iter().flatten().chain(0..);
        let spread = has_value.map(|has| has.then(|| indices.next()).flatten().unwrap_or(NULL));
        Self { indices: Some(spread.collect()), has_nulls: true, ..self }
    }

    /// Where these rows are in the page, unless it has nulls.
    fn within(&self, rows: Range<usize>) -> Option<Range<usize>> {
        (!self.has_nulls).then(|| rows.start - self.range.start..rows.end - self.range.start)
    }
}

impl ColumnValues for &ColumnRows {
    #[inline(always)]
    fn cell(&self, row: usize) -> Cell<'_> {
        let (at, Pool { values, ids, .. }) = (row - self.range.start, &*self.pool);
        match self.indices.as_ref().map_or(at as u32, |indices| indices[at]) {
            NULL => Cell::Null,
            index => match values.get(index as usize) {
                Cell::Text(text) if ids.is_some() => Cell::Entry(text, index),
                cell => cell,
            },
        }
    }

    fn integers(&self, rows: Range<usize>) -> Option<&[u64]> {
        match &self.pool.values {
            DecodedValues::Unsigned(values) => Some(&values[self.within(rows)?]),
            DecodedValues::Signed(values) => {
                let values = &values[self.within(rows)?];
                values.iter().all(|&value| value >= 0).then(|| bytemuck::cast_slice(values))
            }
            _ => None,
        }
    }

    fn names(&self, rows: Range<usize>, ends: EndColumn<'_>) -> Option<()> {
        let (DecodedValues::Text(texts), rows) = (&self.pool.values, self.within(rows)?) else {
            return None;
        };
        match &self.indices {
            None => ends.texts(texts.iter(rows), self.pool.is_tidy),
            Some(indices) if self.pool.has_only_names => {
                ends.entries(&indices[rows], |at| texts.get(at))
            }
            Some(_) => None,
        }
    }
}
