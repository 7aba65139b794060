//! What one row says about a stream that cannot be sampled.

use super::{columns, delimiter, foreign, sample};
use crate::syntax::{Dialect, trim};
use crate::{Error, Options};

pub(crate) struct FirstRow {
    pub dialect: Dialect,
    /// Whether it has two fields, without which it says nothing.
    pub is_split: bool,
    /// The columns that it names as source and target.
    pub pair: Option<[usize; 2]>,
    /// Whether those names could as well be vertices, like `node1` and `node2`.
    pub is_doubtful: bool,
}

impl FirstRow {
    pub(crate) fn detect(row: &[u8], options: &Options) -> Result<Self, Error> {
        let row = &row[..row.len().min(super::SAMPLE_BYTES)];
        foreign::refuse_binary(row)?;
        foreign::refuse_markup(row, "")?;
        let escape = options.escape;
        let delimiter =
            options.delimiter.unwrap_or_else(|| delimiter::detect(trim(row), escape, None));
        let dialect = Dialect { delimiter, escape, multiline: false };
        let fields = sample::rows(row, 1, dialect).pop().map_or_else(Vec::new, |row| row.fields);
        let pair = columns::known_pair(&fields);
        Ok(Self {
            dialect,
            is_split: fields.len() > 1 || row.len() == super::SAMPLE_BYTES,
            is_doubtful: pair.as_ref().is_some_and(|pair| pair.stem.is_some()),
            pair: pair.map(|pair| pair.columns),
        })
    }
}
