//! A record of text as cells, for rows of which more than two plain names are read.

use std::ops::Range;

use super::LineError;
use super::table::{quote_flaw, tidy};
use crate::select::Cell;
use crate::syntax::Dialect;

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

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    /// Checks that the record has these columns. In an edge list, what follows them may be anything.
    #[inline]
    pub(crate) fn require(&self, columns: impl Iterator<Item = usize>) -> Result<(), LineError> {
        match (columns.max().unwrap_or(0), self.fault) {
            (last, Some((line_error, sound))) if last >= sound => Err(line_error),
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
            Some((span, false)) => tidy(&text[span.clone()]),
            Some((span, true)) => tidy(&self.unescaped[span.clone()]),
            None => b"",
        })
    }
}
