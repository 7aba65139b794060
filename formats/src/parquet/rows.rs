//! A decoded page, whose cells can be read in any order.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use super::values::Values;
use super::{Result, damaged};
use crate::parse::{EndColumn, EntryIds, PENDING};
use crate::select::{Cell, End, Kind, Type};

/// The index of a row without a value.
const NULL: u32 = u32::MAX;

pub(super) struct Dictionary {
    values: Values,
    /// Whether every entry is a name that has to be looked up. An integer is often its own id.
    has_only_names: bool,
    /// Only then, or if some entry is too long to be copied for each row.
    ids: Option<EntryIds>,
}

impl Dictionary {
    pub(super) fn new(values: Values) -> Self {
        let is_name = |text: &[u8]| Type::default().is_text_name(text);
        let has_only_names = (0..values.len()).all(|at| values.get(at).text().is_some_and(is_name));
        let pending = || (0..values.len()).map(|_| AtomicU32::new(PENDING)).collect();
        let has_long_name = || {
            (0..values.len()).any(|at| values.get(at).text().is_some_and(|text| text.len() > 256))
        };
        Self { ids: (has_only_names || has_long_name()).then(pending), has_only_names, values }
    }
}

pub(super) struct Rows<'a> {
    /// Counted from the start of the row group.
    pub range: Range<usize>,
    content: Content<'a>,
    has_nulls: bool,
}

enum Content<'a> {
    /// A value for each row.
    Dense(Values),
    /// For each row, the index of its value.
    Sparse(Values, Vec<u32>),
    Entries(&'a Dictionary, Vec<u32>),
}

impl<'a> Rows<'a> {
    pub(super) fn of_values(range: Range<usize>, values: Values) -> Self {
        Self { range, content: Content::Dense(values), has_nulls: false }
    }

    pub(super) fn of_entries(
        range: Range<usize>,
        dictionary: &'a Dictionary,
        indices: Vec<u32>,
    ) -> Result<Self> {
        if indices
            .iter()
            .copied()
            .max()
            .is_some_and(|most| most as usize >= dictionary.values.len())
        {
            return Err(damaged("an index lies beyond its dictionary"));
        }
        let content = match dictionary.ids {
            Some(_) => Content::Entries(dictionary, indices),
            None => Content::Dense(dictionary.values.gather(&indices)),
        };
        Ok(Self { range, content, has_nulls: false })
    }

    /// Spreads the values over the rows that have one.
    pub(super) fn with_nulls(self, has_value: impl Iterator<Item = bool>) -> Self {
        let spread = |indices: &mut dyn Iterator<Item = u32>| {
            has_value.map(|has| has.then(|| indices.next()).flatten().unwrap_or(NULL)).collect()
        };
        let content = match self.content {
            Content::Dense(values) | Content::Sparse(values, _) => {
                Content::Sparse(values, spread(&mut (0..)))
            }
            Content::Entries(dictionary, indices) => {
                Content::Entries(dictionary, spread(&mut indices.into_iter()))
            }
        };
        Self { content, has_nulls: true, ..self }
    }

    pub(super) fn entry_ids(&self) -> Option<&EntryIds> {
        if let Content::Entries(dictionary, _) = self.content {
            dictionary.ids.as_ref()
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
        let at = row - self.range.start;
        match &self.content {
            Content::Dense(values) => values.get(at),
            Content::Sparse(_, indices) | Content::Entries(_, indices) if indices[at] == NULL => {
                Cell::Null
            }
            Content::Sparse(values, indices) => values.get(indices[at] as usize),
            Content::Entries(dictionary, indices) => {
                match dictionary.values.get(indices[at] as usize) {
                    Cell::Text(text) => Cell::Entry(text, indices[at]),
                    number => number,
                }
            }
        }
    }

    /// The cells of these rows, if each is the name of a vertex as it stands.
    pub(super) fn ends(&self, rows: &Range<usize>, column: Type) -> Option<EndColumn<'_>> {
        let rows = rows.start - self.range.start..rows.end - self.range.start;
        match &self.content {
            _ if self.has_nulls => None,
            Content::Dense(Values::Unsigned(values)) => Some(EndColumn::Integers(&values[rows])),
            Content::Dense(Values::Signed(values)) => {
                let values = &values[rows];
                values
                    .iter()
                    .all(|&value| value >= 0)
                    .then(|| EndColumn::Integers(bytemuck::cast_slice(values)))
            }
            Content::Dense(Values::Text(texts)) => {
                let are_names = texts
                    .iter(rows.clone())
                    .all(|text| End::of_usual(text, column, false).is_some());
                are_names.then_some(EndColumn::Texts(texts, rows))
            }
            Content::Entries(
                Dictionary { values: Values::Text(texts), has_only_names: true, .. },
                indices,
            ) if column.kind != Kind::Integer => Some(EndColumn::Entries(texts, &indices[rows])),
            _ => None,
        }
    }
}
