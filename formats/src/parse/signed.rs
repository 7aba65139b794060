//! A table of updates: its rows may have a sign before them, and `?` asks for a report.

use std::ops::Range;

use super::table::Rows;
use super::{Ends, Grammar, LineError, Mark, Parsed, Record};
use crate::layout::Table;
use crate::syntax::{BOM, is_blank, line_at, sign};

pub(super) struct SignedRows<'a> {
    table: &'a Table,
    rows: Rows<'a>,
    /// Whether the first column is an end, and so cannot be a column of signs.
    starts_with_end: bool,
}

impl<'a> SignedRows<'a> {
    pub(super) fn new(table: &'a Table) -> Self {
        let starts_with_end = table.selection.ends.iter().any(|end| end.contains(&0));
        Self { table, rows: Rows::new(table), starts_with_end }
    }

    /// Whether the sign at the start of this row is one of its fields.
    fn is_field(&self, sign: u8, text: &[u8], at: usize) -> bool {
        let is_null = self.table.selection.nulls.iter().any(|null| *null == [sign]);
        let fits = |width: usize| {
            let mut fields = 0;
            self.table
                .dialect
                .split(text, at, |field| fields += usize::from(!field.span.is_empty()));
            fields <= width
        };
        (is_null || !self.starts_with_end)
            && self.table.header_width.or(is_null.then_some(2)).is_some_and(fits)
    }
}

impl Grammar for SignedRows<'_> {
    #[inline]
    fn record(&mut self, text: &[u8], mut at: usize, out: &mut Parsed) -> Record {
        let delimiter = self.table.dialect.delimiter;
        at +=
            if text[at..].starts_with(BOM) && at + BOM.len() < text.len() { BOM.len() } else { 0 };
        let Some((sign, len)) = sign(&text[at..], |byte| byte == delimiter) else {
            let mut record = self.rows.record(text, at, out);
            // Only then can no line of the same shape have a sign.
            record.outcome = record.outcome.map(|ends| ends.filter(|_| self.starts_with_end));
            return record;
        };
        let (row, next) = line_at(text, at + len);
        let is_alone = row.iter().all(|&byte| is_blank(byte) || byte == delimiter);
        let outcome = match sign {
            b'?' if is_alone => {
                out.mark(Mark::Report);
                Ok(None)
            }
            b'?' => Err(LineError::Malformed("has text after the `?`")),
            _ if is_alone => Err(LineError::Malformed("has no edge after its sign")),
            _ => {
                let start = if self.is_field(sign, text, at) { at } else { at + len };
                let edge = out.edges().len();
                let record = self.rows.fields(text, start, sign == b'-', out);
                if sign == b'-'
                    && out.edges().len() > edge
                    && out.marks.last().is_none_or(|it| it.0 < edge || it.1 == Mark::Report)
                {
                    out.marks.push((edge, Mark::Removal));
                }
                return Record { outcome: record.outcome.map(|_| None), ..record };
            }
        };
        Record { next, lines: 1, outcome }
    }

    fn mark(&self, line: &[u8]) -> u8 {
        self.rows.mark(line)
    }

    fn weight_span(&self, text: &[u8], ends: &Ends) -> Option<Range<usize>> {
        self.rows.weight_span(text, ends)
    }
}
