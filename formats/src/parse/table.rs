//! Edge lists, CSV and TSV: a row names an edge in two of its columns.

use super::{Ends, Flaw, Grammar, Parsed, Record, RemarkKind, edge_weight};
use crate::layout::{Table, Width};
use crate::syntax::{
    BOM, Field, QuoteFault, excerpt, is_comment, is_digits, line_at, lines, plain_integer, time,
};
use crate::{ErrorKind, Side};

pub(super) struct Rows<'a> {
    table: &'a Table,
    scratch: [Vec<u8>; 2],
    /// Whether the shape of a line is enough to tell that it is an edge.
    shape_decides: bool,
}

/// What one pass over a record's fields finds.
#[derive(Default)]
struct Row {
    ends: [Field; 2],
    fields: usize,
    /// The fields up to the last that is not empty.
    width: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(table: &'a Table) -> Self {
        let shape_decides = table.dialect.escape.is_none()
            && !table.nulls.iter().any(|text| plain_integer(text).is_some());
        Self { table, scratch: Default::default(), shape_decides }
    }

    #[inline(always)]
    fn row(
        &mut self,
        text: &[u8],
        at: usize,
        row: Row,
        out: &mut Parsed,
    ) -> Result<Option<Ends>, Flaw> {
        let table = self.table;
        if row.width == 0 {
            return Ok(None);
        }
        let last_column = table.columns[0].max(table.columns[1]);
        // Blanks at the end of a line do not open a field.
        if last_column >= if table.dialect.delimiter == b' ' { row.width } else { row.fields } {
            return Err(Flaw::MissingColumn(last_column + 1));
        }
        let usual_width = match table.width {
            Width::AtMost(width) if row.width > width => {
                let cause = "has more fields than the header (a name that holds the delimiter \
                             needs quotes)";
                return Err(Flaw::Malformed(cause));
            }
            Width::Integers(width) if row.width != width => {
                self.check_not_adjacency(text, at, row.fields, row.width).map(|()| false)?
            }
            _ => true,
        };
        let [first, second] = &mut self.scratch;
        let names = [
            tidy(table.dialect.value(text, &row.ends[0], first)),
            tidy(table.dialect.value(text, &row.ends[1], second)),
        ];
        if repeats_header(table, names) {
            out.remark(RemarkKind::RepeatedHeader, || "skipped a repeat of the header row".into());
            return Ok(None);
        }
        match [is_present(table, names[0])?, is_present(table, names[1])?] {
            [true, true] if !table.vertices_only => {
                if table.attributes == [None; 2] {
                    out.push_names(names);
                } else {
                    push_with_attributes(table, text, at, names, out)?;
                }
                return Ok((self.shape_decides && usual_width)
                    .then(|| [row.ends[0].span.clone(), row.ends[1].span.clone()]));
            }
            [true, _] => out.push_vertex(names[0], Side::Left),
            [false, true] => out.push_vertex(names[1], Side::Right),
            [false, false] => {}
        }
        Ok(None)
    }

    #[cold]
    fn check_not_adjacency(
        &self,
        text: &[u8],
        at: usize,
        fields: usize,
        width: usize,
    ) -> Result<(), Flaw> {
        // An empty field inside the row is a missing value, which an adjacency list does not have.
        let mut integers = 0;
        self.table
            .dialect
            .split(text, at, |field| integers += usize::from(is_digits(&text[field.span])));
        let padded = self.table.dialect.delimiter != b' '
            && matches!(self.table.width, Width::Integers(usual) if usual == fields && usual <= 3);
        if integers < width || width < 2 || padded {
            return Ok(());
        }
        let cause = "is not as wide as the first row, and integer rows of varying width may be an \
                     adjacency list; pass --format metis if the file is METIS, or --format edges to \
                     take the first two columns";
        Err(Flaw::Fatal(ErrorKind::Ambiguous, cause))
    }

    #[cold]
    fn comment(&self, text: &[u8], at: usize, out: &mut Parsed) -> Record {
        let (line, next) = line_at(text, at);
        if self.table.dialect.resembles_row(line) {
            out.remark(RemarkKind::CommentLikeRow, || {
                format!(
                    "skipped `{}` as a comment; if it is a row, pass --format csv",
                    excerpt(line)
                )
            });
        }
        Record { next, lines: 1, outcome: Ok(None) }
    }
}

impl Grammar for Rows<'_> {
    const HAS_NAMES: bool = true;

    #[inline(always)]
    fn record(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> Record {
        let table = self.table;
        if table.comments && text[at] <= b'%' && is_comment(&text[at..]) {
            return self.comment(text, at, out);
        }
        let mut row = Row::default();
        let record = table.dialect.split(text, at, |field| {
            row.fields += 1;
            if !field.span.is_empty() {
                row.width = row.fields;
            }
            if row.fields - 1 == table.columns[0] {
                row.ends[0] = field.clone();
            }
            if row.fields - 1 == table.columns[1] {
                row.ends[1] = field;
            }
        });
        // In an edge list, what follows the two ends is ignored, quotes and all.
        let precedes_fault = |end: &Field| !end.span.is_empty() && end.span.end < record.fault_at;
        let ignorable = !table.dialect.multiline
            && record.fault.is_some()
            && precedes_fault(&row.ends[0])
            && precedes_fault(&row.ends[1]);
        let outcome = match record.fault {
            Some(fault) if !ignorable => Err(quote_flaw(fault, record.spans_lines)),
            _ => self.row(text, at, row, out).map(|ends| ends.filter(|_| !ignorable)),
        };
        let lines =
            if record.spans_lines { lines(&text[at..record.next]).count() as u64 } else { 1 };
        Record { next: record.next, lines, outcome }
    }

    fn mark(&self, _line: &[u8]) -> u8 {
        self.table.dialect.delimiter
    }

    #[inline(always)]
    fn is_plain_edge(&self, names: [&[u8]; 2]) -> bool {
        let table = self.table;
        is_plain(table, names[0]) && is_plain(table, names[1]) && !repeats_header(table, names)
    }
}

#[inline(always)]
fn is_plain(table: &Table, name: &[u8]) -> bool {
    // Nearly every name has a letter or a digit at both ends, and then nothing else needs a look.
    let is_usual =
        matches!((name.first(), name.last()), (Some(b'0'..=b'Z' | b'a'..0x80), Some(b'!'..0x80)));
    (is_usual && table.nulls.is_empty()) || is_plain_after_all(table, name)
}

#[inline(never)]
fn is_plain_after_all(table: &Table, name: &[u8]) -> bool {
    !name.ends_with(b" ")
        && tidy(name).len() == name.len()
        && matches!(is_present(table, name), Ok(true))
}

#[inline(always)]
fn repeats_header(table: &Table, names: [&[u8]; 2]) -> bool {
    table.header.as_ref().is_some_and(|header| header[0] == names[0] && header[1] == names[1])
        && !is_digits(names[0])
}

/// Adds the edge of the record at `at`, with its weight and its time.
fn push_with_attributes(
    table: &Table,
    text: &[u8],
    at: usize,
    names: [&[u8]; 2],
    out: &mut Parsed,
) -> Result<(), Flaw> {
    let (mut values, mut column) = ([None; 2], 0);
    table.dialect.split(text, at, |field| {
        for (value, wanted) in values.iter_mut().zip(table.attributes) {
            if wanted == Some(column) {
                *value = Some(text[field.span.clone()].trim_ascii());
            }
        }
        column += 1;
    });
    let weight = table.attributes[0].map(|_| edge_weight(values[0])).transpose()?;
    let no_time = Flaw::Malformed("has no time in Unix seconds or ISO 8601, from 1678 to 2262");
    let time = table.attributes[1].map(|_| values[1].and_then(time).ok_or(no_time)).transpose()?;
    out.push_names(names);
    weight.into_iter().for_each(|weight| out.set_weight(weight));
    time.into_iter().for_each(|time| out.set_time(time));
    Ok(())
}

pub(crate) fn quote_flaw(fault: QuoteFault, spans_lines: bool) -> Flaw {
    let cause = match fault {
        QuoteFault::Unclosed => "opens a quote that is not closed (see --escape and --format)",
        QuoteFault::TextAfter => {
            "has text after a closing quote (if `\\\"` is a quote in a name, pass --escape '\\')"
        }
    };
    // A stray quote swallows good lines, which must not vanish as one bad one.
    if spans_lines { Flaw::Fatal(ErrorKind::Malformed, cause) } else { Flaw::Malformed(cause) }
}

/// Drops what no one sees around a name: no-break spaces, and the BOM of a concatenated file.
#[inline(always)]
pub(crate) fn tidy(mut name: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
    if let [0xc2 | 0xef, ..] | [.., 0xa0] = name {
        while let Some(rest) = (name.strip_prefix(BOM))
            .or(name.strip_prefix(NO_BREAK_SPACE))
            .or(name.strip_suffix(NO_BREAK_SPACE))
        {
            name = rest.trim_ascii();
        }
    }
    name
}

#[inline(always)]
fn is_present(table: &Table, name: &[u8]) -> Result<bool, Flaw> {
    match name {
        _ if table.nulls.iter().any(|null| null == name) => Ok(false),
        [] => Err(Flaw::Malformed("has an empty endpoint (--null '' keeps the other vertex)")),
        b"\\N" => {
            Err(Flaw::Malformed("has a missing endpoint (--null '\\N' keeps the other vertex)"))
        }
        // A crash or a failed download leaves a run of zeros in place of data.
        [0, ..] | [.., 0] => Err(Flaw::Malformed("holds NUL bytes")),
        _ => Ok(true),
    }
}
