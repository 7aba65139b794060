//! Edge lists, CSV and TSV: a row names an edge in two of its columns.

use std::ops::Range;

use super::cells::quote_flaw;
use super::{Cells, Ends, Grammar, Mark, Parsed, Record, RemarkKind};
use crate::Error;
use crate::layout::{Comments, Table, Width};
use crate::select::{End, Kind, LineError, Type};
use crate::syntax::{
    BOM, DecimalMark, Field, excerpt, is_blank, is_comment, is_digits, is_missing_word, is_number,
    line_at, lines, may_hide, plain_integer, sign, unpad,
};

pub(super) struct Rows<'a> {
    table: &'a Table,
    columns: [usize; 2],
    types: [Type; 2],
    /// The last column of an end that is in the file.
    last_column: usize,
    /// Whether two cells are all that is read.
    is_plain: bool,
    /// The column of the weights, if that is all that is read beside those, and a kernel can read it.
    only_weight: Option<usize>,
    /// Whether no name in this block can have a character that hides.
    is_tidy: bool,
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
    sign: Option<u8>,
}

/// How many cells of a row reach to the last that could be a vertex, among integers or among names.
pub(crate) fn reach<'c>(cells: impl Iterator<Item = &'c [u8]>, are_integers: bool) -> usize {
    let cells = cells
        .enumerate()
        .take_while(|&(at, cell)| at < 2 || !matches!(cell, [b'{' | b'#' | b'%', ..]));
    let is_vertex = |cell| {
        if are_integers { is_digits(cell) } else { !is_number(cell) && !is_missing_word(cell) }
    };
    cells
        .filter(|&(_, cell)| !cell.is_empty() && is_vertex(cell))
        .map(|(at, _)| at + 1)
        .fold(2, usize::max)
}

/// The refusal of a row that has more or fewer vertices than the first.
pub(crate) fn uneven(row: &[u8], are_integers: bool) -> Error {
    let advice = if matches!(row, [b'+' | b'-', b' ' | b'\t' | b',', ..]) {
        " (`dynpipe watch` reads rows with a sign)"
    } else if are_integers {
        ""
    } else {
        " (a name that holds the delimiter needs quotes, and a title a # before it)"
    };
    let error =
        Error::ambiguous(format!("`{}` is not as wide as the first row{advice}", excerpt(row)))
            .remedy(&["format=adjlist"], "if each row lists a vertex and its neighbours");
    let error =
        if are_integers { error.remedy(&["format=metis"], "if the file is METIS") } else { error };
    error.remedy(&["format=edges"], "if only the first two columns hold vertices")
}

/// The refusal of a line that could be a comment or a row.
pub(crate) fn comment_or_row(line: &[u8], settings_for_row: &[&str]) -> Error {
    Error::ambiguous(format!("`{}` could be a comment or a row", excerpt(line)))
        .remedy(&["format=edges"], "if it is a comment")
        .remedy(settings_for_row, "if it is a row")
}

impl<'a> Rows<'a> {
    pub(super) fn new(table: &'a Table, text: &[u8]) -> Self {
        let (selection, dialect) = (table.selection.for_text(text), table.dialect);
        let starts_with_end = selection.ends.iter().any(|end| end.contains(&0));
        // Unless a line starts with an end, one of the same shape could have a sign.
        let shape_decides = dialect.escape.is_none()
            && (starts_with_end || !dialect.has_signs)
            && !selection.nulls.iter().any(|text| plain_integer(text).is_some());
        let reads_points = |&column: &usize| {
            matches!(selection.type_of(column).mark, DecimalMark::Point | DecimalMark::LikelyPoint)
                || memchr::memchr(b'.', text).is_none()
        };
        let ends = selection.ends.iter().flatten().copied();
        Self {
            table,
            columns: selection.columns(),
            types: selection.columns().map(|column| selection.type_of(column)),
            last_column: ends.filter(|&column| selection.is_own(column)).max().unwrap_or(0),
            is_plain: selection.is_plain(),
            only_weight: selection
                .only_weight()
                .filter(reads_points)
                .filter(|_| table.attributes.is_empty()),
            is_tidy: !may_hide(text),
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
        let (table, selection) = (self.table, &self.table.selection);
        if row.width == 0 {
            return Ok(None);
        }
        // Blanks at the end of a line do not open a field.
        if self.last_column >= if table.dialect.delimiter == b' ' { row.width } else { row.fields }
        {
            return Err(LineError::MissingColumn(self.last_column + 1));
        }
        let has_usual_width = match table.width {
            Width::AtMost(width) if row.width > width => {
                let cause = "has more fields than the header (a name that holds the delimiter needs quotes)";
                return Err(LineError::Malformed(cause));
            }
            Width::Like { width, reach } if row.width != width && row.sign.is_none() => {
                self.check_reach(text, at, reach, row.fields == width).map(|()| false)?
            }
            _ => true,
        };
        let names = row.ends.each_ref().map(|end| &text[end.span.clone()]);
        let is_typical = self.shape_decides && has_usual_width && row.sign.is_none();
        let spans = || is_typical.then(|| row.ends.each_ref().map(|end| end.span.clone()));
        if self.is_plain
            && row.sign != Some(b'-')
            && !row.ends.iter().any(|end| end.escaped)
            && let Some(ends) = self.usual_ends(names)
        {
            out.push_ends(ends);
            return Ok(spans());
        }
        self.cells.split(table.dialect, text, at);
        if !table.attributes.is_empty() {
            self.cells.take_attributes(text, &table.attributes);
        }
        let names =
            self.columns.map(|column| self.cells.get(text, column).text().unwrap_or_default());
        if repeats_header(table, names) {
            out.remark(RemarkKind::RepeatedHeader, || "skipped a repeat of the header row".into());
            return Ok(None);
        } else if repeats_header(table, [names[1], names[0]]) {
            let cause =
                "is a header with the columns in another order; give its part a file of its own";
            return Err(LineError::Fatal(crate::ErrorKind::Mismatch, cause));
        }
        let tested = selection.conditions.iter().map(|it| it.0).filter(|&it| selection.is_own(it));
        self.cells.require(tested.chain([self.last_column]))?;
        let read = selection.read(
            row.sign == Some(b'-'),
            |column| self.cells.get(text, column),
            &mut self.scratch,
        )?;
        out.push_row(&read)?;
        Ok(spans().filter(|_| read.is_edge && self.only_weight.is_some()))
    }

    /// `is_padded` says that the row has as many fields as the first, of which the last are empty.
    #[cold]
    fn check_reach(
        &mut self,
        text: &[u8],
        at: usize,
        usual: usize,
        is_padded: bool,
    ) -> Result<(), LineError> {
        let are_integers = self.types[1].kind == Kind::Integer;
        self.cells.split(self.table.dialect, text, at);
        let cells = (0..self.cells.len()).filter_map(|column| self.cells.get(text, column).text());
        let is_padded =
            is_padded && self.table.dialect.delimiter != b' ' && (usual <= 3 || !are_integers);
        let is_usual = is_padded || reach(cells, are_integers) == usual;
        is_usual
            .then_some(())
            .ok_or_else(|| LineError::Refused(uneven(line_at(text, at).0, are_integers)))
    }

    /// What a line that starts with `#` or `%` gives, unless it is a row.
    #[cold]
    fn comment(&mut self, text: &[u8], at: usize) -> Option<Record> {
        let (Table { dialect, selection, .. }, (line, next)) = (self.table, line_at(text, at));
        let comment = Some(Record { next, lines: 1, outcome: Ok(None) });
        let (width, top) = match &self.table.comments {
            Comments::Always => return comment,
            Comments::Never => return None,
            Comments::UnlessRow { width, top } => (*width, top),
        };
        self.cells.split(*dialect, text, at);
        let cell = |column| self.cells.get(text, column).text().unwrap_or_default();
        let is_wide_enough = self.cells.len() > self.last_column;
        let fits = is_wide_enough
            && (self.cells.len() == width || dialect.multiline || cell(2).starts_with(b"{"));
        let is_prose =
            cell(0).iter().find(|byte| !b"#%".contains(byte)).is_none_or(|&byte| is_blank(byte));
        let is_text = |column| {
            !matches!(selection.type_of(column).kind, Kind::Integer | Kind::Number | Kind::Time)
        };
        if fits && is_missing_word(cell(0)) {
            None
        } else if !fits
            || !is_text(0)
            || top.iter().any(|known| known == line.trim_ascii())
            || (is_prose && (!dialect.multiline || !top.is_empty()))
        {
            comment
        } else if dialect.multiline && !is_prose {
            None
        } else {
            let outcome = Err(LineError::Refused(comment_or_row(line, &["format=csv"])));
            Some(Record { next, lines: 1, outcome })
        }
    }

    /// Parses a record of updates that starts with a sign, which `len` bytes take up.
    #[inline(never)]
    fn signed(
        &mut self,
        text: &[u8],
        at: usize,
        (sign, len): (u8, usize),
        out: &mut Parsed,
    ) -> Record {
        let (Table { dialect, selection, header_width, .. }, (row, next)) =
            (self.table, line_at(text, at + len));
        let is_alone = row.iter().all(|&byte| is_blank(byte) || byte == dialect.delimiter);
        let has_at_most = |width: usize| {
            let mut fields = 0;
            dialect.split(text, at, |field| fields += usize::from(!field.span.is_empty()));
            fields <= width
        };
        let is_null = selection.nulls.iter().any(|null| *null == [sign]);
        let is_vertex = (is_null
            || (dialect.delimiter != b' ' && text[at + len - 1] == dialect.delimiter))
            && has_at_most(header_width.filter(|_| is_null).unwrap_or(2));
        let outcome = match sign {
            b'?' if is_alone => {
                out.mark(Mark::Report);
                Ok(None)
            }
            _ if is_vertex && !is_alone => return self.fields(text, at, None, out),
            b'?' => Err(LineError::Malformed("has text after the `?`")),
            _ if is_alone => Err(LineError::Malformed("has no edge after its sign")),
            // The header has a column for the signs.
            _ if selection.ends.iter().all(|end| !end.contains(&0))
                && header_width.is_some_and(has_at_most) =>
            {
                return self.fields(text, at, Some(sign), out);
            }
            _ => return self.fields(text, at + len, Some(sign), out),
        };
        Record { next, lines: 1, outcome }
    }

    /// Parses a record that is no comment, and may have had a sign before it.
    #[inline(always)]
    fn fields(&mut self, text: &[u8], at: usize, sign: Option<u8>, out: &mut Parsed) -> Record {
        let table = self.table;
        let mut row = Row { sign, ..Row::default() };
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
    fn record(&mut self, text: &[u8], mut at: usize, out: &mut Parsed) -> Record {
        if !self.is_tidy && text[at..].starts_with(BOM) && at + BOM.len() < text.len() {
            at += BOM.len();
        }
        let dialect = self.table.dialect;
        if text[at] <= b'%'
            && is_comment(&text[at..])
            && let Some(comment) = self.comment(text, at)
        {
            comment
        } else if dialect.has_signs
            && let Some(sign) = sign(&text[at..], |byte| byte == dialect.delimiter)
        {
            self.signed(text, at, sign, out)
        } else {
            self.fields(text, at, None, out)
        }
    }

    fn mark(&self, _line: &[u8]) -> u8 {
        self.table.dialect.delimiter
    }

    fn weight_span(&self, _: &[u8], _: &Ends) -> Option<Range<usize>> {
        self.cells.span(self.only_weight?)
    }

    #[inline(always)]
    fn usual_ends<'n>(&self, names: [&'n [u8]; 2]) -> Option<[End<'n>; 2]> {
        let Self { table, types, is_tidy, .. } = *self;
        let ends = [
            End::of_usual(names[0], types[0], is_tidy)?,
            End::of_usual(names[1], types[1], is_tidy)?,
        ];
        let is_special = |name: &Vec<u8>| *name == names[0] || *name == names[1];
        // To a stream of updates, `+` may be a sign.
        let is_other = table.header.as_ref().is_some_and(|header| is_special(&header[0]))
            || table.selection.nulls.iter().any(is_special)
            || (table.dialect.has_signs
                && matches!(names[0], [b'+' | b'-' | b'?'] | [b'+' | b'-' | b'?', b' ', ..]));
        (!is_other).then_some(ends)
    }
}

fn repeats_header(table: &Table, names: [&[u8]; 2]) -> bool {
    table
        .header
        .as_ref()
        .is_some_and(|header| unpad(&header[0]) == names[0] && unpad(&header[1]) == names[1])
        && !is_digits(names[0])
}
