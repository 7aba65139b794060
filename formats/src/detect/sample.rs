//! The first rows of a table, split one way.

use crate::syntax::{
    Dialect, is_comment, is_digits, is_empty_cell, is_missing_word, is_number, is_report, line_at,
    lines, sign, unpad,
};

pub(crate) const MAX_ROWS: usize = 200;
const MAX_COLUMNS: usize = 16_384;

#[derive(Debug)]
pub(super) struct Row {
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
pub(super) fn rows(sample: &[u8], mut line: u64, dialect: Dialect) -> Vec<Row> {
    let (mut rows, mut at, mut scratch) = (Vec::new(), 0, Vec::new());
    while at < sample.len() && rows.len() < MAX_ROWS {
        let (text, next) = line_at(sample, at);
        if (is_comment(text) && at > 0) || (dialect.has_signs && is_report(text)) {
            (at, line) = (next, line + 1);
            continue;
        }
        let mut fields = Vec::new();
        // In a row of two fields, as in `-,b`, a minus is a missing value.
        let is_cell = |&(_, len): &(u8, usize)| {
            text[len - 1] == dialect.delimiter
                && dialect.delimiter != b' '
                && !text[len..].contains(&dialect.delimiter)
        };
        let sign = sign(text, |byte| byte == dialect.delimiter)
            .filter(|it| dialect.has_signs && !is_cell(it));
        let record = dialect.split(sample, at + sign.map_or(0, |(_, len)| len), |field| {
            if fields.len() < MAX_COLUMNS {
                fields.push(unpad(dialect.value(sample, &field, &mut scratch)).to_vec());
            }
        });
        let split = fields.len();
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        let next_line = line + lines(&sample[at..record.next]).count() as u64;
        if !fields.is_empty() {
            let is_split = if dialect.delimiter == b' ' { fields.len() > 1 } else { split > 1 };
            let text = text[..text.len().min(256)].to_vec();
            rows.push(Row {
                line,
                next_line,
                text,
                fields,
                is_split,
                is_misquoted: record.fault.is_some(),
                sign: sign.map(|(sign, _)| sign),
            });
        }
        (at, line) = (record.next, next_line);
    }
    rows
}

/// All the fields of one line, however many.
pub(super) fn fields(line: &[u8], dialect: Dialect) -> Vec<Vec<u8>> {
    let line = if dialect.delimiter == b' ' { line.trim_ascii() } else { line };
    let (mut fields, mut scratch) = (Vec::new(), Vec::new());
    dialect.split(line, 0, |field| fields.push(dialect.value(line, &field, &mut scratch).to_vec()));
    fields
}

impl Row {
    pub(super) fn width(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn field(&self, column: usize) -> &[u8] {
        self.fields.get(column).map_or(&[], Vec::as_slice)
    }

    /// Whether it is a line such as `----+----`, which sets a printed table's header apart.
    pub(super) fn is_rule(&self) -> bool {
        self.text.iter().all(|byte| b"-=+:|,; \t".contains(byte))
            && self.text.iter().any(|byte| b"-=".contains(byte))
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

pub(super) fn has_names(rows: &[Row]) -> bool {
    rows.iter().any(|row| row.width() > 1 && !row.starts_with_numbers())
}
