//! A record of text as cells, for rows of which more than two plain names are read.

use std::ops::Range;

use memchr::memmem;

use crate::ErrorKind;
use crate::select::{Cell, LineError};
use crate::syntax::{Dialect, QuoteFault, line_at, unpad};

/// All the fields of one record.
#[derive(Default)]
pub(crate) struct Cells {
    /// Where each is: in the text, or in `unescaped` if it had escapes.
    spans: Vec<(Range<usize>, bool)>,
    unescaped: Vec<u8>,
    scratch: Vec<u8>,
    /// The fault in the quoting, if any, and how many fields come before it.
    fault: Option<(LineError, usize)>,
}

impl Cells {
    /// Splits the record at `at`, and gives where the next one starts.
    #[inline]
    pub(crate) fn split(&mut self, dialect: Dialect, text: &[u8], at: usize) -> usize {
        let Self { spans, unescaped, scratch, fault } = self;
        spans.clear();
        unescaped.clear();
        let mut starts = Vec::new();
        let record = dialect.split(text, at, |field| {
            let value = dialect.value(text, &field, scratch);
            if value.len() == field.span.len() {
                return spans.push((field.span, false));
            }
            starts.push((spans.len(), field.span.end));
            unescaped.extend_from_slice(value);
            spans.push((unescaped.len() - value.len()..unescaped.len(), true));
        });
        // Blanks at the end of a line do not open a field.
        if dialect.delimiter == b' ' {
            spans.pop_if(|(span, _)| Range::is_empty(span) && text.get(span.end) != Some(&b'"'));
        }
        *fault = record.fault.map(|fault| {
            let end_of =
                |at: usize| starts.iter().find(|it| it.0 == at).map_or(spans[at].0.end, |it| it.1);
            let sound = (0..spans.len()).take_while(|&at| end_of(at) < record.fault_at).count();
            (quote_flaw(fault, record.spans_lines), if dialect.multiline { 0 } else { sound })
        });
        record.next
    }

    /// Puts the values of these keys in place of the dictionary that follows the two ends.
    pub(super) fn take_attributes(&mut self, text: &[u8], keys: &[Vec<u8>]) {
        let start = self.span(2).map_or(text.len(), |span| span.start);
        let dictionary = line_at(text, start).0;
        self.spans.truncate(2);
        self.fault.take_if(|(_, sound)| *sound >= 2);
        for key in keys {
            let found = [b'\'', b'"'].into_iter().find_map(|quote| {
                memmem::find(dictionary, &[&[quote], &key[..], &[quote, b':']].concat())
            });
            let rest = found
                .map_or(&dictionary[..0], |at| dictionary[at + key.len() + 3..].trim_ascii_start());
            // NumPy's scalars are written as `np.float64(0.5)`.
            let rest = if rest.starts_with(b"np.") {
                rest.splitn(2, |&byte| byte == b'(').last().unwrap_or(rest)
            } else {
                rest
            };
            let value = match rest {
                [quote @ (b'\'' | b'"'), quoted @ ..] => quoted.split(|byte| byte == quote).next(),
                _ => rest.split(|byte| b",})".contains(byte)).next(),
            };
            self.spans.push((super::span_in(text, value.unwrap_or(rest)), false));
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    /// Checks that the record has these columns. In an edge list, what follows them may be anything.
    #[inline]
    pub(crate) fn require(&self, columns: impl Iterator<Item = usize>) -> Result<(), LineError> {
        match (columns.max().unwrap_or(0), &self.fault) {
            (last, Some((line_error, sound))) if last >= *sound => Err(line_error.clone()),
            (last, _) if last >= self.len() => Err(LineError::MissingColumn(last + 1)),
            _ => Ok(()),
        }
    }

    /// Where a cell stands in the text, unless it had escapes.
    pub(super) fn span(&self, column: usize) -> Option<Range<usize>> {
        self.spans
            .get(column)
            .filter(|(_, is_unescaped)| !is_unescaped)
            .map(|(span, _)| span.clone())
    }

    /// A column that the record lacks is empty.
    #[inline(always)]
    pub(crate) fn get<'a>(&'a self, text: &'a [u8], column: usize) -> Cell<'a> {
        Cell::Text(match self.spans.get(column) {
            Some((span, false)) => unpad(&text[span.clone()]),
            Some((span, true)) => unpad(&self.unescaped[span.clone()]),
            None => b"",
        })
    }
}

pub(super) fn quote_flaw(fault: QuoteFault, spans_lines: bool) -> LineError {
    let cause = match fault {
        QuoteFault::Unclosed => "opens a quote that is not closed (see --escape and --format)",
        QuoteFault::TextAfter => {
            "has text after a closing quote (if `\\\"` is a quote in a name, pass --escape '\\')"
        }
    };
    // A stray quote swallows good lines, which must not vanish as one bad one.
    if spans_lines {
        LineError::Fatal(ErrorKind::Malformed, cause)
    } else {
        LineError::Malformed(cause)
    }
}
