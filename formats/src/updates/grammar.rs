//! Update lines: `a b`, `+ a b`, `- a b` and `?`.

use super::{Label, Update};
use crate::detect::first_row::FirstRow;
use crate::parse::{Flaw, quote_flaw, tidy};
use crate::syntax::{Dialect, Field, excerpt, is_blank, is_comment, trim};
use crate::{Error, Options};

const DELIMITERS: &[u8] = b",;|";

pub(super) struct Grammar {
    options: Options,
    dialect: Dialect,
    columns: [usize; 2],
    is_settled: bool,
    scratch: Vec<u8>,
}

impl Grammar {
    pub(super) fn new(options: &Options) -> Self {
        let dialect = Dialect { delimiter: b' ', escape: options.escape, multiline: false };
        let options = options.clone();
        Self { options, dialect, columns: [0, 1], is_settled: false, scratch: Vec::new() }
    }

    /// Lets the first row with two fields choose the dialect. False for a comment or a header.
    #[inline]
    pub(super) fn settle(&mut self, line: &[u8], warn: impl FnOnce(String)) -> Result<bool, Error> {
        if is_comment(line) {
            Ok(false)
        } else if self.is_settled {
            Ok(true)
        } else {
            self.detect(line, warn)
        }
    }

    #[cold]
    fn detect(&mut self, line: &[u8], warn: impl FnOnce(String)) -> Result<bool, Error> {
        let (sign, row) = self.split_sign(line);
        let first = FirstRow::detect(row, &self.options)?;
        (self.dialect, self.is_settled) = (first.dialect, first.is_split);
        let may_be_header = first.is_split && sign.is_none();
        let has_names = first.pair.is_some();
        let is_header = self.options.header.unwrap_or(has_names && !first.is_doubtful);
        if may_be_header && is_header {
            self.columns = first.pair.unwrap_or(self.columns);
        }
        if may_be_header && has_names && self.options.header.is_none() {
            let line = excerpt(line);
            if is_header {
                warn(format!("skipped `{line}` as a header; if it is an edge, pass --no-header"));
            } else if self.dialect.delimiter != b' ' {
                warn(format!("took `{line}` as an edge; if it is a header, pass --header"));
            }
        }
        Ok(!(may_be_header && is_header))
    }

    /// The update on a line, or none if the row is blank.
    #[inline]
    pub(super) fn update(&mut self, line: &[u8]) -> Result<Option<Update<Label>>, Flaw> {
        let (sign, row) = self.split_sign(line);
        let is_blank_row = row.iter().all(|&byte| is_blank(byte) || self.is_delimiter(byte));
        let update = match sign {
            None if is_blank_row => return Ok(None),
            Some(b'?') if is_blank_row => return Ok(Some(Update::Report)),
            Some(b'?') => return Err(Flaw::Malformed("has text after the `?`")),
            Some(b'-') => Update::Delete,
            _ => Update::Insert,
        };
        // A header that does not start with an end has a column for the sign.
        let shift = usize::from(sign.is_some() && !self.columns.contains(&0));
        let [a, b] = self.ends(row, self.columns.map(|column| column - shift))?;
        Ok(Some(update(a, b)))
    }

    #[inline]
    fn is_delimiter(&self, byte: u8) -> bool {
        match self.options.delimiter {
            _ if self.is_settled => byte == self.dialect.delimiter,
            Some(delimiter) => byte == delimiter,
            None => DELIMITERS.contains(&byte),
        }
    }

    /// A sign stands alone, so `-1` is a name. Blanks or the delimiter may follow it.
    #[inline]
    fn split_sign<'a>(&self, line: &'a [u8]) -> (Option<u8>, &'a [u8]) {
        let (sign, row) = match trim(line) {
            [sign @ (b'+' | b'-' | b'?'), row @ ..] => (*sign, row),
            _ => return (None, line),
        };
        match (row, trim(row)) {
            (_, [first, rest @ ..]) if self.is_delimiter(*first) => (Some(sign), rest),
            ([first, ..], _) if !is_blank(*first) => (None, line),
            // Only one tab is dropped, since a second may close an empty field.
            _ => (Some(sign), row.get(1..).unwrap_or(row)),
        }
    }

    #[inline]
    fn ends(&mut self, row: &[u8], columns: [usize; 2]) -> Result<[Label; 2], Flaw> {
        let (mut ends, mut column) = ([Field::default(), Field::default()], 0);
        let record = self.dialect.split(row, 0, |field| {
            if let Some(end) = columns.iter().position(|&wanted| wanted == column) {
                ends[end] = field;
            }
            column += 1;
        });
        // What follows the two ends is ignored, quotes and all.
        if let Some(fault) = record.fault
            && ends.iter().any(|end| end.span.is_empty() || end.span.end >= record.fault_at)
        {
            return Err(quote_flaw(fault, false));
        }
        let mut label = |end| match tidy(self.dialect.value(row, end, &mut self.scratch)) {
            [] | b"\\N" => Err(Flaw::Malformed(
                "does not name two vertices (if the line is split wrongly, see --delimiter)",
            )),
            [0, ..] | [.., 0] => Err(Flaw::Malformed("holds NUL bytes")),
            name => Ok(Label::from(name)),
        };
        Ok([label(&ends[0])?, label(&ends[1])?])
    }
}
