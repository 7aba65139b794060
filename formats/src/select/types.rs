//! The type of a column, and the name that a cell gives in a column of vertices.

use std::borrow::Cow;

use super::LineError;
use crate::syntax::{
    DecimalMark, contains, excerpt, is_empty_cell, is_integer, is_missing_word, is_number,
    is_rounded, is_sentinel, plain_integer, tidy, whole_float,
};
use crate::{Error, ErrorKind};

pub(super) const FOOTERS: [&str; 6] =
    ["Total", "TOTAL", "Total:", "Subtotal", "Grand Total", "Grand total"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum ValueKind {
    Integer,
    Number,
    Boolean,
    Time,
    #[default]
    Text,
}

impl ValueKind {
    pub(crate) fn may_be_id(self) -> bool {
        matches!(self, Self::Integer | Self::Text)
    }
}

/// What the sample has shown of a column. It holds for every row.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Type {
    pub kind: ValueKind,
    pub mark: DecimalMark,
    /// Then -1 is an id like any other.
    pub has_negatives: bool,
    /// Each cell is a name as it is spelled.
    pub is_exact: bool,
    /// The table was printed, so a long cell may have been cut.
    pub is_printed: bool,
    /// The text was decoded, so U+FFFD stands for broken bytes.
    pub is_decoded: bool,
}

/// The name of one end. A text is no plain integer.
#[derive(Clone, Copy)]
pub(crate) enum End<'a> {
    Integer(u64),
    Text(&'a [u8]),
    /// See [`Cell::Entry`](super::Cell::Entry).
    Entry(&'a [u8], u32),
}

impl<'a> End<'a> {
    #[inline(always)]
    pub(crate) fn of(name: &'a [u8]) -> Self {
        plain_integer(name).map_or(Self::Text(name), Self::Integer)
    }
}

impl Type {
    /// The name that a number gives, once it has been written out.
    pub(super) fn owned_name(self, number: &str) -> Result<Option<Cow<'static, [u8]>>, LineError> {
        Ok(self.name(number.as_bytes())?.map(|name| name.into_owned().into()))
    }

    /// The name that a cell gives, or none for a missing value.
    pub(crate) fn name(self, cell: &[u8]) -> Result<Option<Cow<'_, [u8]>>, LineError> {
        let name = if self.is_exact { cell.into() } else { tidy(cell) };
        let fatal = |cause| Err(LineError::Fatal(ErrorKind::Mismatch, cause));
        match &*name {
            cell if is_empty_cell(cell) => Ok(None),
            // A crash or a failed download leaves zeros in place of data.
            [0, ..] | [.., 0] => Err(LineError::Malformed("holds NUL bytes")),
            cell if self.is_decoded && contains(cell, "\u{fffd}") => {
                Err(LineError::Malformed("has a name that is not valid in the file's encoding"))
            }
            _ if self.is_exact => Ok(Some(name)),
            cell if is_rounded(cell) => {
                fatal("has an id that a spreadsheet has rounded; export the ids again, as text")
            }
            cell if self.is_printed
                && (cell.ends_with(b"...") || cell.ends_with("…".as_bytes())) =>
            {
                fatal("has a name that was cut short for printing; export the table as CSV")
            }
            cell if FOOTERS.iter().any(|word| word.as_bytes() == cell) => {
                Err(LineError::Misfit("looks like a footer"))
            }
            cell if self.kind == ValueKind::Integer && is_missing_word(cell) => Ok(None),
            cell if is_missing_word(cell) || (is_sentinel(cell) && !self.has_negatives) => {
                let word = excerpt(cell);
                let error = Error::ambiguous(format!("`{word}` would join every row that has it"))
                    .remedy(format!("null={word}"), "if it is a missing value");
                Err(LineError::Refused(error.remedy("exact-names", "if it is a name")))
            }
            cell if self.kind != ValueKind::Integer || is_integer(cell) => Ok(Some(name)),
            // A telephone number must keep its plus.
            [b'+', b'0'..=b'9', rest @ ..]
                if rest.iter().all(|it| b"0123456789 -()".contains(it)) =>
            {
                Ok(Some(name))
            }
            cell => match whole_float(cell) {
                Some(value) => self.owned_name(&value.to_string()),
                None if is_number(cell) && cell.len() > 16 => Err(LineError::ROUNDED_ID),
                None => Err(LineError::Misfit(
                    "has something else in a column of integer ids, as a footer or a second header would",
                )),
            },
        }
    }
}
