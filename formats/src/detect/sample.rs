//! The first rows of a table, split one way.

use crate::parse::{Cells, Cursor, MAX_COLUMNS, ends_columns, for_each_field};
use crate::syntax::{
    Dialect, is_comment, is_digits, is_empty_cell, is_missing_word, is_number, is_report, line_at,
    sign,
};

pub(crate) const MAX_ROWS: usize = 200;

#[derive(Debug)]
pub(super) struct SampleRow {
    /// The first line of the row, and the first after it.
    pub line: u64,
    pub next_line: u64,
    pub text: Vec<u8>,
    /// Up to the last that is not empty.
    pub fields: Vec<Vec<u8>>,
    /// Whether the delimiter occurs in it at all.
    pub is_split: bool,
    pub is_misquoted: bool,
    /// The `+` or `-` before it, which is not among its fields.
    pub sign: Option<u8>,
}

/// Splits the sample, which starts at `line`, leaving out blank rows and comments below the first.
pub(super) fn rows(sample: &[u8], mut line: u64, dialect: Dialect) -> Vec<SampleRow> {
    let (mut rows, mut cells) = (Vec::new(), Cells::default());
    let mut cursor = Cursor { text: sample, at: 0, lines: 1 };
    while cursor.at < sample.len() && rows.len() < MAX_ROWS {
        let (text, next) = line_at(sample, cursor.at);
        if (is_comment(text) && cursor.at > 0) || (dialect.has_signs && is_report(text)) {
            (cursor.at, line) = (next, line + 1);
            continue;
        }
        let is_delimiter = |byte| byte == dialect.delimiter;
        // In a row of two fields, as in `-,b`, a minus is a missing value.
        let is_cell = |len: usize| {
            is_delimiter(text[len - 1])
                && !is_delimiter(b' ')
                && !text[len..].contains(&dialect.delimiter)
        };
        let sign = sign(text, is_delimiter).filter(|&(_, len)| dialect.has_signs && !is_cell(len));
        cursor.at += sign.map_or(0, |(_, len)| len);
        cells.split(dialect, &mut cursor, MAX_COLUMNS);
        let mut fields = Vec::from_iter(cells.iter(sample).map(Vec::from));
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        let (next_line, sign) = (line + cursor.lines, sign.map(|(sign, _)| sign));
        if !fields.is_empty() {
            let is_split = if is_delimiter(b' ') { fields.len() > 1 } else { cells.len > 1 };
            let (text, is_misquoted) = (text[..text.len().min(256)].to_vec(), cells.is_misquoted());
            rows.push(SampleRow { line, next_line, text, fields, is_split, is_misquoted, sign });
        }
        line = next_line;
    }
    rows
}

/// All the fields of one line, however many. A fault in its quotes shows when it is parsed.
pub(super) fn fields(line: &[u8], dialect: Dialect) -> Vec<Vec<u8>> {
    let mut fields = Vec::new();
    _ = for_each_field(dialect, line, |field| {
        fields.push(field.to_vec());
        Ok(())
    });
    fields
}

impl SampleRow {
    pub(super) fn width(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn field(&self, column: usize) -> &[u8] {
        self.fields.get(column).map_or(&[], Vec::as_slice)
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().map(Vec::as_slice)
    }

    /// The columns after the first two.
    pub(super) fn further(&self) -> impl Iterator<Item = &[u8]> {
        self.cells().skip(2).take_while(|field| !ends_columns(field))
    }

    /// Whether it is a line such as `----+----`, which sets a printed table's header apart.
    pub(super) fn is_rule(&self) -> bool {
        self.text.iter().all(|byte| b"-=+:|,; \t".contains(byte))
            && self.text.iter().any(|byte| b"-=".contains(byte))
    }

    pub(super) fn is_text(&self) -> bool {
        !self.fields.iter().any(|field| is_number(field))
    }

    /// Whether one of its first two fields is this.
    pub(super) fn names(&self, name: &[u8]) -> bool {
        self.fields.iter().take(2).any(|field| field == name)
    }

    pub(super) fn starts_with_integers(&self) -> bool {
        is_digits(self.field(0)) && is_digits(self.field(1))
    }

    pub(super) fn starts_with_numbers(&self) -> bool {
        is_number(self.field(0)) && is_number(self.field(1))
    }
}

pub(super) fn is_missing(field: &[u8]) -> bool {
    is_empty_cell(field) || is_missing_word(field)
}

/// Whether every row is as wide as the first.
pub(super) fn are_even(rows: &[SampleRow]) -> bool {
    rows.iter().all(|row| row.width() == rows[0].width())
}
