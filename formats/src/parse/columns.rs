//! Edges from whole columns of ends, which spares the tests that a row at a time would repeat.

use std::ops::Range;

use bytes::Bytes;

use super::{PENDING, Parsed};
use crate::Side;
use crate::select::End;

/// Bytes, and where in them each text is.
pub(crate) struct Texts(pub Bytes, pub Vec<[u32; 2]>);

impl Texts {
    #[inline(always)]
    pub(crate) fn get(&self, at: usize) -> &[u8] {
        let [start, end] = self.1[at];
        &self.0[start as usize..end as usize]
    }

    #[inline(always)]
    pub(crate) fn iter(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let bytes = &self.0[..];
        self.1[range].iter().map(move |&[start, end]| &bytes[start as usize..end as usize])
    }
}

/// One end of each of some edges.
pub(crate) enum EndColumn<'a> {
    Integers(&'a [u64]),
    Texts(&'a Texts, Range<usize>),
    /// Indices into a dictionary without integers.
    Entries(&'a Texts, &'a [u32]),
}

impl Parsed {
    /// Adds an edge for each of so many rows. Their keys are not in the order of their ends.
    pub(crate) fn push_columns(&mut self, columns: [EndColumn<'_>; 2], rows: usize) {
        self.room(rows)[..rows].fill([PENDING; 2]);
        for (column, side) in columns.into_iter().zip([Side::Left, Side::Right]) {
            let ends = (side as usize..).step_by(2);
            match column {
                EndColumn::Integers(values) => ends.zip(values).for_each(|(end, &value)| {
                    let id = self.number(value, end, side);
                    self.set_coming_end(end, id);
                }),
                EndColumn::Texts(texts, range) => {
                    for (end, text) in ends.zip(texts.iter(range)) {
                        let id = self.end(End::of(text), end, side);
                        self.set_coming_end(end, id);
                    }
                }
                EndColumn::Entries(texts, indices) => {
                    let first = 2 * self.edges().len();
                    let mut entries = std::mem::take(&mut self.entries[side as usize]);
                    for &[end, entry] in entries.add_all(first + side as usize, indices) {
                        self.end(End::Text(texts.get(entry as usize)), end as usize - first, side);
                    }
                    self.entries[side as usize] = entries;
                }
            }
        }
        self.claim(rows);
    }
}
