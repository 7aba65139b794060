//! A decoded page, whose cells can be read in any order.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use super::values::DecodedValues;
use super::{Result, damaged};
use crate::parse::{ColumnValues, EndColumn, EntryIds, PENDING};
use crate::select::{Cell, End, Sieve, Type};

/// The index of a row without a value.
const NULL: u32 = u32::MAX;

pub(super) struct Dictionary {
    values: DecodedValues,
    /// Whether every entry is a name that has to be looked up. An integer is often its own id.
    has_only_names: bool,
    /// Only then, or if some entry is too long to be copied for each row.
    ids: Option<EntryIds>,
}

impl Dictionary {
    pub(super) fn new(values: DecodedValues) -> Self {
        let DecodedValues::Text(texts) = &values else {
            return Self { values, has_only_names: false, ids: None };
        };
        let (sieve, is_tidy, all) = (Sieve::default(), values.is_tidy(), 0..values.len());
        let is_name =
            |text| matches!(sieve.pass(text, &Type::default(), is_tidy), Some(End::Text(_)));
        let has_only_names = texts.iter(all.clone()).all(is_name);
        let has_ids = has_only_names || texts.iter(all.clone()).any(|text| text.len() > 256);
        let ids = has_ids.then(|| all.map(|_| AtomicU32::new(PENDING)).collect());
        Self { values, has_only_names, ids }
    }
}

pub(super) struct ColumnRows<'a> {
    /// Counted from the start of the row group.
    pub range: Range<usize>,
    content: RowContent<'a>,
    has_nulls: bool,
    is_tidy: bool,
}

enum RowContent<'a> {
    /// A value for each row.
    Dense(DecodedValues),
    /// For each row, the index of its value.
    Sparse(DecodedValues, Vec<u32>),
    Entries(&'a Dictionary, Vec<u32>),
}

impl<'a> ColumnRows<'a> {
    pub(super) fn of_values(range: Range<usize>, values: DecodedValues) -> Self {
        Self {
            range,
            is_tidy: values.is_tidy(),
            content: RowContent::Dense(values),
            has_nulls: false,
        }
    }

    pub(super) fn of_entries(
        range: Range<usize>,
        dictionary: &'a Dictionary,
        indices: Vec<u32>,
    ) -> Result<Self> {
        let most = indices.iter().copied().max();
        if most.is_some_and(|most| most as usize >= dictionary.values.len()) {
            return Err(damaged("an index lies beyond its dictionary"));
        }
        let content = match dictionary.ids {
            Some(_) => RowContent::Entries(dictionary, indices),
            None => RowContent::Dense(dictionary.values.gather(&indices)),
        };
        Ok(Self { range, content, has_nulls: false, is_tidy: false })
    }

    /// Spreads the values over the rows that have one.
    pub(super) fn with_nulls(self, has_value: impl Iterator<Item = bool>) -> Self {
        let spread = |indices: &mut dyn Iterator<Item = u32>| {
            has_value.map(|has| has.then(|| indices.next()).flatten().unwrap_or(NULL)).collect()
        };
        let content = match self.content {
            RowContent::Dense(values) | RowContent::Sparse(values, _) => {
                RowContent::Sparse(values, spread(&mut (0..)))
            }
            RowContent::Entries(dictionary, indices) => {
                RowContent::Entries(dictionary, spread(&mut indices.into_iter()))
            }
        };
        Self { content, has_nulls: true, ..self }
    }

    pub(super) fn entry_ids(&self) -> Option<&EntryIds> {
        let RowContent::Entries(dictionary, _) = self.content else { return None };
        dictionary.ids.as_ref()
    }

    fn within(&self, rows: Range<usize>) -> Range<usize> {
        rows.start - self.range.start..rows.end - self.range.start
    }
}

impl ColumnValues for &ColumnRows<'_> {
    #[inline(always)]
    fn cell(&self, row: usize) -> Cell<'_> {
        let at = row - self.range.start;
        match &self.content {
            RowContent::Dense(values) => values.get(at),
            RowContent::Sparse(_, indices) | RowContent::Entries(_, indices)
                if indices[at] == NULL =>
            {
                Cell::Null
            }
            RowContent::Sparse(values, indices) => values.get(indices[at] as usize),
            RowContent::Entries(dictionary, indices) => {
                let entry = dictionary.values.get(indices[at] as usize);
                entry.text().map_or(entry, |text| Cell::Entry(text, indices[at]))
            }
        }
    }

    fn integers(&self, rows: Range<usize>) -> Option<&[u64]> {
        match &self.content {
            RowContent::Dense(DecodedValues::Unsigned(values)) => Some(&values[self.within(rows)]),
            RowContent::Dense(DecodedValues::Signed(values)) => {
                let values = &values[self.within(rows)];
                values.iter().all(|&value| value >= 0).then(|| bytemuck::cast_slice(values))
            }
            _ => None,
        }
    }

    fn names(&self, rows: Range<usize>, ends: EndColumn<'_>) -> Option<()> {
        let rows = self.within(rows);
        match &self.content {
            RowContent::Dense(DecodedValues::Text(texts)) => {
                ends.texts(texts.iter(rows), self.is_tidy)
            }
            RowContent::Entries(
                Dictionary { values: DecodedValues::Text(texts), has_only_names, .. },
                at,
            ) => {
                (*has_only_names && !self.has_nulls).then_some(())?;
                ends.entries(&at[rows], |entry| texts.get(entry))
            }
            _ => None,
        }
    }
}
