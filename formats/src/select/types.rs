//! The type of a column, and the name that a cell gives in a column of vertices.

use std::borrow::Cow;

use super::LineError;
use crate::syntax::{
    DecimalMark, LONGEST_MISSING_WORD, excerpt, is_empty_cell, is_integer, is_missing_word,
    is_number, is_rounded, is_sentinel, may_hide, plain_integer, tidy, whole_float,
};
use crate::{Error, ErrorKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Kind {
    Integer,
    Number,
    Boolean,
    Time,
    #[default]
    Text,
}

/// What the sample has shown of a column. It holds for every row.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Type {
    pub kind: Kind,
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

/// A bit for each kind of odd cell that may have this byte first, third from the end, and last.
/// One test of all three is cheap, and is rarely mispredicted.
static ODD_SIGNS: [[u8; 3]; 256] = {
    let mut table = [[0; 3]; 256];
    let mut at = 0;
    while at < table.len() {
        let (byte, lower) = (at as u8, at as u8 | 0x20);
        let starts_word = matches!(lower, b'm' | b'n' | b'u' | b'<' | b'?' | b'|');
        let kinds = [
            // A word for a missing value. It has the lowest bit, which a long cell drops.
            [starts_word, true, !byte.is_ascii_digit()],
            // `Total`.
            [true, lower == b't', lower == b'l'],
            // `1.2E+18`.
            [true, byte == b'+', true],
            // Blanks, signs and punctuation at either end.
            [byte <= b'.', true, true],
            [true, true, byte <= b'.' || byte == b':'],
        ];
        let mut cell = 0;
        while cell < 3 * kinds.len() {
            table[at][cell % 3] |= (kinds[cell / 3][cell % 3] as u8) << (cell / 3);
            cell += 1;
        }
        at += 1;
    }
    table
};

impl Type {
    /// Whether a cell that is no plain integer is a name just as it stands. False where that takes a closer
    /// look. `is_tidy` says that [`may_hide`] is known not to hold for it.
    #[inline(always)]
    pub(crate) fn is_usual(self, cell: &[u8], is_tidy: bool) -> bool {
        let (Some(&first), Some(&last)) = (cell.first(), cell.last()) else { return false };
        if self.kind == Kind::Integer {
            return is_integer(cell) && (self.has_negatives || !is_sentinel(cell));
        }
        let third_last = cell[cell.len().saturating_sub(3)];
        let signs = |byte: u8| ODD_SIGNS[usize::from(byte)];
        let signs = signs(first)[0] & signs(third_last)[1] & signs(last)[2];
        let may_be_odd = signs >> u8::from(cell.len() > LONGEST_MISSING_WORD) != 0;
        (!may_be_odd || self.is_usual_after_all(cell)) && (is_tidy || !may_hide(cell))
    }

    /// Whether it is usual and no plain integer, so that it has to be looked up.
    #[inline(always)]
    pub(crate) fn is_text_name(self, cell: &[u8]) -> bool {
        self.is_usual(cell, false) && plain_integer(cell).is_none()
    }

    #[inline(never)]
    fn is_usual_after_all(self, cell: &[u8]) -> bool {
        cell.trim_ascii().len() == cell.len()
            && matches!(self.name(cell), Ok(Some(Cow::Borrowed(_))))
    }

    /// The name that a cell gives, or none for a missing value.
    pub(crate) fn name(self, cell: &[u8]) -> Result<Option<Cow<'_, [u8]>>, LineError> {
        let name = if self.is_exact { cell.into() } else { tidy(cell) };
        let fatal = |cause| Err(LineError::Fatal(ErrorKind::Mismatch, cause));
        match &*name {
            cell if is_empty_cell(cell) => Ok(None),
            // A crash or a failed download leaves zeros in place of data.
            [0, ..] | [.., 0] => Err(LineError::Malformed("holds NUL bytes")),
            cell if self.is_decoded
                && memchr::memmem::find(cell, "\u{fffd}".as_bytes()).is_some() =>
            {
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
            b"Total" | b"TOTAL" | b"Total:" | b"Subtotal" | b"Grand Total" | b"Grand total" => {
                Err(LineError::Misfit("looks like a footer"))
            }
            cell if self.kind == Kind::Integer && is_missing_word(cell) => Ok(None),
            cell if is_missing_word(cell) || (is_sentinel(cell) && !self.has_negatives) => {
                let (word, null) = (excerpt(cell), format!("null={}", excerpt(cell)));
                let error = Error::ambiguous(format!("`{word}` would join every row that has it"));
                Err(LineError::Refused(
                    error
                        .remedy(&[&null], "if it is a missing value")
                        .remedy(&["exact-names"], "if it is a name"),
                ))
            }
            cell if self.kind != Kind::Integer || is_integer(cell) => Ok(Some(name)),
            cell => match whole_float(cell) {
                Some(value) => Ok(self
                    .name(value.to_string().as_bytes())?
                    .map(|name| name.into_owned().into())),
                None if is_number(cell) && cell.len() > 16 => Err(LineError::ROUNDED_ID),
                None => Err(LineError::Misfit(
                    "has something else in a column of integer ids, as a footer or a second header would",
                )),
            },
        }
    }
}
