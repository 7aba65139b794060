//! Edge lists, CSV and TSV: a row names an edge in two of its columns.

use super::{Cells, Cursor, Ends, Grammar, MAX_COLUMNS, Outcome, Parsed, RowMark, stray};
use crate::layout::{Comments, TableLayout, Width};
use crate::select::{Cell, LineError, Type, ValueKind};
use crate::syntax::{
    BOM, DecimalMark, excerpt, is_blank, is_comment, is_digits, is_missing_word, is_number,
    line_at, may_hide, plain_integer, sign,
};
use crate::{Condition, Error};

pub(super) struct TableGrammar<'a> {
    table: &'a TableLayout,
    columns: [usize; 2],
    types: [Type; 2],
    /// The last column that a row must have for its ends, and for its conditions.
    last_end: usize,
    last_tested: usize,
    /// How many of its first cells hold all that are read, and the third, which may open attributes.
    kept: usize,
    /// Whether two cells are all that is read.
    is_plain: bool,
    /// The column that is weighed or tested, if that is all that is read beside those, and a kernel can read it.
    only_number: Option<usize>,
    /// Whether no name in this block can have a character that hides. Among integers it is not worth finding out.
    is_tidy: bool,
    /// Whether the shape of a line is enough to tell that it is an edge.
    shape_decides: bool,
    cells: Cells,
    scratch: [Vec<u8>; 2],
}

/// Whether a cell after the ends starts a dictionary or a comment, and so ends the columns.
pub(crate) fn ends_columns(cell: &[u8]) -> bool {
    matches!(cell, [b'{' | b'#' | b'%', ..])
}

/// How many cells of a row reach to the last that could be a vertex, among integers or among names.
pub(crate) fn reach<'c>(cells: impl Iterator<Item = &'c [u8]>, are_integers: bool) -> usize {
    let is_name = |cell: &[u8]| !cell.is_empty() && !is_number(cell) && !is_missing_word(cell);
    let is_vertex = if are_integers { is_digits } else { is_name };
    let further = cells.skip(2).take_while(|cell| !ends_columns(cell));
    further.zip(3..).filter(|(cell, _)| is_vertex(cell)).last().map_or(2, |(_, count)| count)
}

/// The refusal of a row that has more or fewer vertices than the first.
pub(crate) fn uneven(row: &[u8], are_integers: bool) -> Error {
    let advice = match row {
        [b'+' | b'-', b' ' | b'\t' | b',', ..] => " (`dynpipe watch` reads rows with a sign)",
        _ if are_integers => "",
        _ => " (a name that holds the delimiter needs quotes, and a title a # before it)",
    };
    let cause = format!("`{}` is not as wide as the first row{advice}", excerpt(row));
    let mut error = Error::ambiguous(cause)
        .remedy("format=adjlist", "if each row lists a vertex and its neighbours");
    if are_integers {
        error = error.remedy("format=metis", "if the file is METIS");
    }
    error.remedy("format=edges", "if only the first two columns hold vertices")
}

/// The refusal of a line that could be a comment or a row.
pub(crate) fn comment_or_row(line: &[u8]) -> Error {
    Error::ambiguous(format!("`{}` could be a comment or a row", excerpt(line)))
        .remedy("format=edges", "if it is a comment")
        .remedy("format=csv", "if it is a row")
}

impl<'a> TableGrammar<'a> {
    pub(super) fn new(table: &'a TableLayout, text: &[u8], may_defer_failed: bool) -> Self {
        let TableLayout { selection, dialect, attributes, .. } = table;
        let idle = selection.idle_operations(text);
        let conditions = &selection.conditions;
        let is_only_test = |&column: &usize| {
            let is_numeric =
                |(at, condition): &(usize, Condition)| *at == column && condition.has_number();
            may_defer_failed && conditions.iter().all(is_numeric) && !selection.is_end(column)
        };
        let tested = selection.tested().next().filter(is_only_test);
        let suits_kernel = |&column: &usize| {
            let mark = selection.type_of(column).mark;
            let reads_points = matches!(mark, DecimalMark::Point | DecimalMark::LikelyPoint);
            selection.reads_only(2 + idle + if tested.is_some() { conditions.len() } else { 1 })
                && attributes.is_empty()
                && (reads_points || memchr::memchr(b'.', text).is_none())
        };
        let types = selection.columns().map(|column| selection.type_of(column));
        let is_own = |&column: &usize| selection.is_own(column);
        Self {
            table,
            columns: selection.columns(),
            types,
            last_end: selection.ends.iter().flatten().copied().filter(is_own).max().unwrap_or(0),
            last_tested: selection.tested().filter(is_own).max().unwrap_or(0),
            kept: selection.all_columns().fold(2, usize::max).saturating_add(1),
            is_plain: selection.reads_only(2 + idle),
            only_number: selection.weight.or(tested).filter(suits_kernel),
            is_tidy: types.iter().any(|it| it.kind != ValueKind::Integer) && !may_hide(text),
            // Unless a line starts with an end, one of the same shape could have a sign.
            shape_decides: dialect.escape.is_none()
                && (selection.is_end(0) || !dialect.has_signs)
                && !selection.nulls.iter().any(|text| plain_integer(text).is_some()),
            cells: Cells::default(),
            scratch: Default::default(),
        }
    }

    /// Parses a record that is no comment, and may have had a sign before it.
    #[inline(always)]
    fn row<'t>(
        &mut self,
        from: &mut Cursor<'t>,
        sign: Option<u8>,
        out: &mut Parsed,
    ) -> Outcome<'t> {
        let (TableLayout { dialect, selection, attributes, .. }, start) = (self.table, *from);
        self.cells.split(*dialect, from, self.kept);
        let (text, width) = (from.text, self.cells.width);
        if width == 0 {
            return Ok(None);
        }
        self.cells.require(self.last_end)?;
        let has_usual_width = match self.table.width {
            Width::AtMost(most) if width > most => {
                let cause = "has more fields than the header (a name that holds the delimiter needs quotes)";
                return Err(LineError::Malformed(cause));
            }
            Width::Like { width: usual, reach } if width != usual && sign.is_none() => {
                // Attributes vary in width from row to row, and need no second split.
                if reach != 2 || !ends_columns(self.cells.get(text, 2)) {
                    self.check_reach(start, usual, reach)?;
                }
                false
            }
            _ => true,
        };
        let [source, target] = self.columns.map(|column| self.cells.as_written(text, column));
        let names = source.zip(target).map(Ends::from);
        let is_typical =
            self.shape_decides && has_usual_width && sign.is_none() && !self.cells.is_misquoted();
        if let (true, None | Some(b'+')) = (self.is_plain, sign)
            && let cells = names.unwrap_or_else(|| self.columns.map(|it| self.cells.get(text, it)))
            && !cells.iter().any(|name| selection.is_null(Cell::Text(name)))
            && self.push_usual(cells, out).is_some()
        {
            return Ok(names.filter(|_| is_typical));
        }
        if !attributes.is_empty() {
            self.cells.take_attributes(text, attributes);
        }
        if self.repeats_header(start)? {
            out.remark("skipped a repeat of the header row", String::new);
            return Ok(None);
        }
        self.cells.require(self.last_tested)?;
        let cell = |column| Cell::Text(self.cells.get(text, column));
        let row = selection.read(sign == Some(b'-'), cell, &mut self.scratch)?;
        out.push_row(&row)?;
        Ok(names.filter(|_| is_typical && !row.has_missing_end && self.only_number.is_some()))
    }

    #[inline(always)]
    fn repeats_header(&self, row: Cursor<'_>) -> Result<bool, LineError> {
        let ends = self.columns.map(|column| self.cells.get(row.text, column));
        Ok(stray::is_suspect(self.table, ends) && stray::repeats_header(self.table, row, ends)?)
    }

    /// Holds a row that is not as wide as the first to that row's [`reach`].
    #[cold]
    fn check_reach(
        &mut self,
        mut row: Cursor<'_>,
        width: usize,
        usual: usize,
    ) -> Result<(), LineError> {
        let (cells, line) = (&mut self.cells, line_at(row.text, row.at).0);
        cells.split(self.table.dialect, &mut row, MAX_COLUMNS);
        let are_integers = self.types[1].kind == ValueKind::Integer;
        let is_padded = cells.len == width
            && self.table.dialect.delimiter != b' '
            && (usual <= 3 || !are_integers);
        if is_padded || reach(cells.iter(row.text), are_integers) == usual {
            return Ok(());
        }
        Err(LineError::Refused(uneven(line, are_integers)))
    }

    /// Parses a record that starts with `#` or `%`.
    #[cold]
    fn comment<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        let (TableLayout { dialect, selection, .. }, mut row) = (self.table, *from);
        let (width, top) = match &self.table.comments {
            Comments::Always => return from.skip_line(),
            Comments::Never => return self.row(from, None, out),
            Comments::UnlessRow { width, top } => (*width, top),
        };
        self.cells.split(*dialect, &mut row, MAX_COLUMNS);
        let cell = |column| self.cells.get(row.text, column);
        let fits = self.cells.len > self.last_end
            && (self.cells.len == width || dialect.multiline || cell(2).starts_with(b"{"));
        let is_prose =
            cell(0).iter().find(|byte| !b"#%".contains(byte)).is_none_or(|&byte| is_blank(byte));
        let line = line_at(from.text, from.at).0;
        let is_comment = !fits
            || matches!(
                selection.type_of(0).kind,
                ValueKind::Integer | ValueKind::Number | ValueKind::Time
            )
            || top.iter().any(|known| known == line.trim_ascii())
            || (is_prose && (!dialect.multiline || !top.is_empty()));
        if (fits && is_missing_word(cell(0))) || (!is_comment && dialect.multiline && !is_prose) {
            self.row(from, None, out)
        } else if is_comment {
            from.skip_line()
        } else {
            Err(LineError::Refused(comment_or_row(from.line())))
        }
    }

    /// Parses a record of updates that starts with a sign, which `len` bytes take up.
    #[inline(never)]
    fn signed<'t>(
        &mut self,
        from: &mut Cursor<'t>,
        sign: u8,
        len: usize,
        out: &mut Parsed,
    ) -> Outcome<'t> {
        let (TableLayout { dialect, selection, header_width, .. }, Cursor { text, at, .. }) =
            (self.table, *from);
        let rest = line_at(text, at + len).0;
        let is_alone = rest.iter().all(|&byte| is_blank(byte) || byte == dialect.delimiter);
        let has_at_most = |width: usize| {
            let mut fields = 0;
            dialect.split(text, at, |field| fields += usize::from(!field.span.is_empty()));
            fields <= width
        };
        let is_null = selection.is_null(Cell::Text(&[sign]));
        let is_cell = dialect.delimiter != b' ' && text[at + len - 1] == dialect.delimiter;
        let most = header_width.filter(|_| is_null).unwrap_or(2);
        if !is_alone && (is_null || is_cell) && has_at_most(most) {
            return self.row(from, None, out);
        } else if !is_alone && sign != b'?' {
            let has_column = !selection.is_end(0) && header_width.is_some_and(has_at_most);
            from.at += if has_column { 0 } else { len };
            return self.row(from, Some(sign), out);
        }
        from.line();
        match (sign, is_alone) {
            (b'?', true) => out.mark(RowMark::Report),
            (b'?', false) => return Err(LineError::Malformed("has text after the `?`")),
            _ => return Err(LineError::Malformed("has no edge after its sign")),
        }
        Ok(None)
    }
}

impl Grammar for TableGrammar<'_> {
    const HAS_NAMES: bool = true;

    #[inline(always)]
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        if !self.is_tidy && from.rest().starts_with(BOM) && from.rest().len() > BOM.len() {
            from.at += BOM.len();
        }
        let (dialect, rest) = (self.table.dialect, from.rest());
        if rest[0] <= b'%' && is_comment(rest) {
            self.comment(from, out)
        } else if dialect.has_signs
            && let Some((sign, len)) = sign(rest, |byte| byte == dialect.delimiter)
        {
            self.signed(from, sign, len, out)
        } else {
            self.row(from, None, out)
        }
    }

    fn mark(&self, _line: &[u8]) -> u8 {
        self.table.dialect.delimiter
    }

    fn tests_number(&self) -> bool {
        self.only_number.is_some() && self.table.selection.weight.is_none()
    }

    #[inline(always)]
    fn take_numbers(&self, numbers: &[f64], out: &mut Parsed) {
        match &self.table.selection.conditions[..] {
            [] => out.set_weights(numbers),
            all => out.fail_unless(
                numbers.iter().map(|&number| all.iter().all(|it| it.1.holds_for(number))),
            ),
        }
    }

    fn weight<'t>(&self, text: &'t [u8], _: Ends<'t>) -> Option<&'t [u8]> {
        self.cells.as_written(text, self.only_number?)
    }

    #[inline(always)]
    fn push_usual(&self, [source, target]: Ends<'_>, out: &mut Parsed) -> Option<()> {
        let (Self { types, is_tidy, .. }, sieve) = (self, &self.table.selection.sieve);
        let source = sieve.pass(source, &types[0], *is_tidy)?;
        out.try_push_ends(
            source,
            #[inline(always)]
            || sieve.pass(target, &types[1], *is_tidy),
        )
    }
}
