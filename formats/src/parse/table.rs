//! Edge lists, CSV and TSV: a row names an edge in two of its columns.

use std::ops::Range;

use super::{Cells, Ends, Grammar, LineError, Parsed, Record, RemarkKind};
use crate::ErrorKind;
use crate::layout::{Table, Width};
use crate::syntax::{
    BOM, Field, QuoteFault, excerpt, is_comment, is_digits, is_number, line_at, lines,
    plain_integer,
};

pub(super) struct Rows<'a> {
    table: &'a Table,
    columns: [usize; 2],
    /// Whether two cells are all that is read.
    is_plain: bool,
    /// The column of the weights, if that is all that is read beside those.
    only_weight: Option<usize>,
    cells: Cells,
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
    has_minus: bool,
}

impl<'a> Rows<'a> {
    pub(super) fn new(table: &'a Table) -> Self {
        let shape_decides = table.dialect.escape.is_none()
            && !table.selection.nulls.iter().any(|text| plain_integer(text).is_some());
        let (columns, is_plain) = (table.selection.columns(), table.selection.is_plain());
        Self {
            table,
            columns,
            is_plain,
            only_weight: table.selection.only_weight(),
            cells: Cells::default(),
            scratch: Default::default(),
            shape_decides,
        }
    }

    #[inline(always)]
    fn row(
        &mut self,
        text: &[u8],
        at: usize,
        row: Row,
        out: &mut Parsed,
    ) -> Result<Option<Ends>, LineError> {
        let table = self.table;
        if row.width == 0 {
            return Ok(None);
        }
        let last_column = self.columns[0].max(self.columns[1]);
        // Blanks at the end of a line do not open a field.
        if last_column >= if table.dialect.delimiter == b' ' { row.width } else { row.fields } {
            return Err(LineError::MissingColumn(last_column + 1));
        }
        let usual_width = match table.width {
            Width::AtMost(width) if row.width > width => {
                let cause = "has more fields than the header (a name that holds the delimiter \
                             needs quotes)";
                unless_live(LineError::Malformed(cause), text, at, out).map(|()| false)?
            }
            Width::Integers(width) if row.width != width => {
                let checked = self.check_not_adjacency(text, at, row.fields, row.width);
                checked
                    .or_else(|line_error| unless_live(line_error, text, at, out))
                    .map(|()| false)?
            }
            Width::Pairs if row.width > 2 => self.check_third_field(text, at, out),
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
        let (selection, is_typical) = (&table.selection, self.shape_decides && usual_width);
        let spans = || is_typical.then(|| row.ends.each_ref().map(|end| end.span.clone()));
        if self.is_plain && selection.is_present(names[0])? && selection.is_present(names[1])? {
            out.push_names(names);
            return Ok(spans());
        }
        self.cells.split(table.dialect, text, at);
        self.cells.require(
            selection
                .ends
                .iter()
                .flatten()
                .chain(selection.conditions.iter().map(|it| &it.0))
                .copied(),
        )?;
        let read = selection.read_signed(
            row.has_minus,
            |column| self.cells.get(text, column),
            &mut self.scratch,
        )?;
        out.push_row(&read)?;
        Ok(spans().filter(|_| read.is_edge && self.only_weight.is_some()))
    }

    /// Warns of a name after the two ends. Like rows need the same look, so no kernel may take them.
    #[cold]
    fn check_third_field(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> bool {
        self.cells.split(self.table.dialect, text, at);
        let third = self.cells.get(text, 2).text().unwrap_or_default();
        if !matches!(third, [] | [b'{' | b'#' | b'%', ..]) && !is_number(third) {
            out.remark(RemarkKind::WiderRow, || {
                format!(
                    "took the first two columns of `{}`, though the rows above have no more; lists \
                     of neighbours need --format adjlist",
                    excerpt(line_at(text, at).0)
                )
            });
        }
        false
    }

    #[cold]
    fn check_not_adjacency(
        &self,
        text: &[u8],
        at: usize,
        fields: usize,
        width: usize,
    ) -> Result<(), LineError> {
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
        let cause = "is not as wide as the first row; pass --format adjlist if each row lists a \
                     vertex and its neighbours, --format metis if the file is METIS, or --format \
                     edges if only the first two columns hold vertices";
        Err(LineError::Fatal(ErrorKind::Ambiguous, cause))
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

    /// Parses a record that is no comment, and may have had a minus before it.
    #[inline(always)]
    pub(super) fn fields(
        &mut self,
        text: &[u8],
        at: usize,
        has_minus: bool,
        out: &mut Parsed,
    ) -> Record {
        let table = self.table;
        let mut row = Row { has_minus, ..Row::default() };
        let record = table.dialect.split(text, at, |field| {
            row.fields += 1;
            if !field.span.is_empty() {
                row.width = row.fields;
            }
            if row.fields - 1 == self.columns[0] {
                row.ends[0] = field.clone();
            }
            if row.fields - 1 == self.columns[1] {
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
}

impl Grammar for Rows<'_> {
    const HAS_NAMES: bool = true;

    #[inline(always)]
    fn record(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> Record {
        if self.table.comments && text[at] <= b'%' && is_comment(&text[at..]) {
            return self.comment(text, at, out);
        }
        self.fields(text, at, false, out)
    }

    fn mark(&self, _line: &[u8]) -> u8 {
        self.table.dialect.delimiter
    }

    fn weight_span(&self, _: &[u8], _: &Ends) -> Option<Range<usize>> {
        self.cells.span(self.only_weight?)
    }

    #[inline(always)]
    fn is_plain_edge(&self, names: [&[u8]; 2]) -> bool {
        let table = self.table;
        is_plain(table, names[0]) && is_plain(table, names[1]) && !repeats_header(table, names)
    }
}

/// An update may have any fields after its ends, so there an odd width gets only a warning.
#[cold]
fn unless_live(
    line_error: LineError,
    text: &[u8],
    at: usize,
    out: &mut Parsed,
) -> Result<(), LineError> {
    out.is_live()
        .then(|| out.remark(RemarkKind::WiderRow, || line_error.describe(line_at(text, at).0)))
        .ok_or(line_error)
}

#[inline(always)]
fn is_plain(table: &Table, name: &[u8]) -> bool {
    // Nearly every name has a letter or a digit at both ends, and then nothing else needs a look.
    let is_usual =
        matches!((name.first(), name.last()), (Some(b'0'..=b'Z' | b'a'..0x80), Some(b'!'..0x80)));
    (is_usual && table.selection.nulls.is_empty()) || is_plain_after_all(table, name)
}

#[inline(never)]
fn is_plain_after_all(table: &Table, name: &[u8]) -> bool {
    !name.ends_with(b" ")
        && tidy(name).len() == name.len()
        && matches!(table.selection.is_present(name), Ok(true))
}

#[inline(always)]
fn repeats_header(table: &Table, names: [&[u8]; 2]) -> bool {
    table.header.as_ref().is_some_and(|header| header[0] == names[0] && header[1] == names[1])
        && !is_digits(names[0])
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

/// Drops what no one sees around a name: no-break spaces, and the BOM of a concatenated file.
#[inline(always)]
pub(super) fn tidy(mut name: &[u8]) -> &[u8] {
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
