//! A record of text as cells.

use memchr::memmem;

use super::Cursor;
use crate::ErrorKind::Malformed;
use crate::select::LineError;
use crate::syntax::{Dialect, Field, QuoteFault, line_at, lines, unpad};

/// No more are kept unless they are read, so that a line of nothing but delimiters takes little memory.
pub(crate) const MAX_COLUMNS: usize = 16_384;

/// The fields of one record. The span of one that had escapes is in `unescaped`, and not in the text.
#[derive(Default)]
pub(crate) struct Cells {
    /// The first few.
    fields: Vec<Field>,
    /// How many there are, and how many up to the last that is not empty.
    pub len: usize,
    pub width: usize,
    unescaped: Vec<u8>,
    /// The fault in the quoting, if any, and how many fields come before it.
    fault: Option<(LineError, usize)>,
}

impl Cells {
    /// Splits the next record, and keeps so many of its fields.
    #[inline(always)]
    pub(crate) fn split(&mut self, dialect: Dialect, cursor: &mut Cursor<'_>, kept: usize) {
        let (Self { fields, unescaped, fault, .. }, text) = (&mut *self, cursor.text);
        let (mut len, mut width) = (0, 0);
        fields.clear();
        unescaped.clear();
        let record = dialect.split(text, cursor.at, |mut field| {
            len += 1;
            width = if field.span.is_empty() { width } else { len };
            if len <= kept {
                if field.escaped {
                    let start = unescaped.len();
                    dialect.unescape(text, &field, unescaped);
                    field.span = start..unescaped.len();
                }
                fields.push(field);
            }
        });
        // Blanks at the end of a line do not open a field.
        if dialect.delimiter == b' ' {
            fields.pop_if(|field| field.span.is_empty() && !field.quoted);
            len = width.max(fields.len());
        }
        *fault = record.fault.map(|(fault, sound)| {
            (quote_flaw(fault, record.spans_lines), if dialect.multiline { 0 } else { sound })
        });
        let record_text = &text[cursor.at..record.next];
        cursor.lines = if record.spans_lines { lines(record_text).count() as u64 } else { 1 };
        (cursor.at, self.len, self.width) = (record.next, len, width);
    }

    /// Puts the values of these keys in place of the dictionary that follows the two ends.
    pub(super) fn take_attributes(&mut self, text: &[u8], keys: &[Vec<u8>]) {
        let start =
            self.as_written(text, 2).map_or(text.len(), |it| super::span_in(text, it).start);
        let dictionary = line_at(text, start).0;
        self.fields.truncate(2);
        self.fault.take_if(|(_, sound)| *sound >= 2);
        for key in keys {
            let found = [b'\'', b'"'].into_iter().find_map(|quote| {
                memmem::find(dictionary, &[&[quote], &key[..], &[quote, b':']].concat())
            });
            let start = found.map_or(dictionary.len(), |at| at + key.len() + 3);
            let mut rest = dictionary[start..].trim_ascii_start();
            // NumPy's scalars are written as `np.float64(0.5)`.
            if rest.starts_with(b"np.") {
                rest = rest.splitn(2, |&byte| byte == b'(').last().unwrap_or(rest);
            }
            let value = match rest {
                [quote @ (b'\'' | b'"'), quoted @ ..] => quoted.split(|byte| byte == quote).next(),
                _ => rest.split(|byte| b",})".contains(byte)).next(),
            };
            let span = super::span_in(text, value.unwrap_or(rest));
            self.fields.push(Field { span, ..Field::default() });
        }
        self.len = self.fields.len();
    }

    pub(crate) fn is_misquoted(&self) -> bool {
        self.fault.is_some()
    }

    /// Checks that the record reaches this column. In an edge list, what follows it may be anything.
    #[inline]
    pub(super) fn require(&self, column: usize) -> Result<(), LineError> {
        match &self.fault {
            Some((line_error, sound)) if column >= *sound => Err(line_error.clone()),
            _ if column >= self.len => Err(LineError::MissingColumn(column + 1)),
            _ => Ok(()),
        }
    }

    /// A cell as a part of the text, unless it had escapes.
    #[inline(always)]
    pub(super) fn as_written<'t>(&self, text: &'t [u8], column: usize) -> Option<&'t [u8]> {
        self.fields.get(column).filter(|field| !field.escaped).map(|it| &text[it.span.clone()])
    }

    /// A column that the record lacks is empty.
    #[inline(always)]
    pub(super) fn get<'a>(&'a self, text: &'a [u8], column: usize) -> &'a [u8] {
        let Some(Field { span, escaped, .. }) = self.fields.get(column) else { return b"" };
        unpad(if *escaped { &self.unescaped[span.clone()] } else { &text[span.clone()] })
    }

    pub(crate) fn iter<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        (0..self.fields.len()).map(|column| self.get(text, column))
    }
}

/// Hands each field of a line to `visit`, however many there are, until that finds an error.
pub(crate) fn for_each_field(
    dialect: Dialect,
    line: &[u8],
    mut visit: impl FnMut(&[u8]) -> Result<(), LineError>,
) -> Result<(), LineError> {
    let (mut outcome, mut unescaped) = (Ok(()), Vec::new());
    let line = if dialect.delimiter == b' ' { line.trim_ascii() } else { line };
    let record = dialect.split(line, 0, |field| {
        if field.escaped {
            unescaped.clear();
            dialect.unescape(line, &field, &mut unescaped);
        }
        if outcome.is_ok() {
            outcome = visit(unpad(if field.escaped { &unescaped } else { &line[field.span] }));
        }
    });
    record.fault.map_or(outcome, |(fault, _)| Err(quote_flaw(fault, false)))
}

fn quote_flaw(fault: QuoteFault, spans_lines: bool) -> LineError {
    let cause = match fault {
        QuoteFault::Unclosed => "opens a quote that is not closed (see --escape and --format)",
        QuoteFault::TextAfter => {
            "has text after a closing quote (if `\\\"` is a quote in a name, pass --escape '\\')"
        }
    };
    // A stray quote swallows good lines, which must not vanish as one bad one.
    if spans_lines { LineError::Fatal(Malformed, cause) } else { LineError::Malformed(cause) }
}
