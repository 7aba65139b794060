//! Refuses a table whose top could be read in another way than the one that was found.

use super::candidates::Candidates;
use super::first_row::{self, RECURRENCE_BYTES};
use super::sample::{self, SampleRow};
use super::table::names_ends;
use super::{Detection, HeadComments, SAMPLE_BYTES, ends, lookalike};
use crate::layout::{StatedCount, TableLayout};
use crate::parse::{comment_or_row, reach};
use crate::select::ValueKind;
use crate::syntax::{Dialect, excerpt};
use crate::{Error, Format};

impl Detection<'_, '_> {
    /// Above rows whose cells hold blanks: refuses a title that is a header if it is split at blanks.
    pub(super) fn check_title(&self, title: &SampleRow, delimiter: u8) -> Result<(), Error> {
        let by_blanks =
            sample::rows(&title.text, 1, Dialect { delimiter: b' ', ..Dialect::default() });
        if !by_blanks.iter().any(|row| row.width() < 5 && names_ends(row, self.options)) {
            return Ok(());
        }
        let text = excerpt(&title.text);
        let cause =
            format!("`{text}` is a header with blanks, but the rows have another delimiter");
        let error = Error::ambiguous(cause)
            .remedy("delimiter=space", "if no name holds a blank outside quotes")
            .remedy(format!("delimiter={}", delimiter.escape_ascii()), "if the line is a title");
        self.ask(error.at_line(title.line))
    }

    /// Under a header: refuses names that have been split at their blanks.
    pub(super) fn check_words(
        &self,
        header: &SampleRow,
        columns: &Candidates<'_>,
        [source, target]: [usize; 2],
    ) -> Result<(), Error> {
        let is_word =
            |cell: &[u8]| cell.first().is_some_and(|&it| it >= b'A') && !sample::is_missing(cell);
        let is_split = |row: &SampleRow| {
            row.width() > header.width() + columns.shift
                && row.further().skip(columns.shift).any(is_word)
        };
        if !columns.data.first().is_some_and(is_split) {
            return Ok(());
        }
        let cause =
            "the rows have more words than the header (a name that holds a blank needs quotes)";
        let flag = format!("columns={},{}", source + 1, target + 1);
        self.ask(columns.ambiguous(cause).remedy(flag, "if those are the vertices"))
    }

    /// Under a header: refuses a row that is another.
    pub(super) fn check_second_row(
        &self,
        header: &SampleRow,
        columns: &Candidates<'_>,
        ends: [usize; 2],
    ) -> Result<(), Error> {
        if self.options.exact_names || !first_row::is_second_header(header, columns.data, ends) {
            return Ok(());
        }
        let SampleRow { text, line, .. } = &columns.data[0];
        let cause =
            format!("`{}` looks like a second header, which must be removed", excerpt(text));
        self.ask(columns.ambiguous(cause).remedy("exact-names", "if it is an edge").at_line(*line))
    }

    /// Without a header: refuses rows whose first two columns may be no edge.
    pub(super) fn check_unnamed(
        &mut self,
        columns: &Candidates<'_>,
        is_guess: bool,
    ) -> Result<(), Error> {
        let Candidates { options, data, .. } = *columns;
        let is_said = options.format == Some(Format::Edges) || options.columns.is_some();
        if is_said || options.is_vouched_for {
            return Ok(());
        } else if let Some((ends @ [source, target], width)) = self.known.end_columns
            && (ends != [0, 1] && ends != [1, 0] && width == columns.width)
        {
            let error = columns.ambiguous(
                "this has no header, but is as wide as the first file, whose ends are elsewhere",
            );
            return Err(error.remedy(
                format!("columns={},{}", source + 1, target + 1),
                "if it has the same columns",
            ));
        } else if is_guess {
            lookalike::refuse_rows(data, &self.extension).map_err(|error| columns.show(error))?;
        }
        let counted = lookalike::counted_edges(data);
        if let Some(entries) = counted.filter(|_| is_guess && options.header.is_none()) {
            let counts = self.layout.counts.insert(StatedCount { entries, line: data[0].line });
            if data[1..].iter().all(|row| row.width() != data[0].width()) {
                return Err(columns.show(counts.could_be_edge()));
            }
        }
        ends::check_first_two(columns, self.layout.report.bipartite)
    }

    /// Without a header: refuses a last comment that may be a row.
    pub(super) fn check_last_comment(
        &mut self,
        top: &HeadComments,
        columns: &Candidates<'_>,
        table: &TableLayout,
    ) -> Result<(), Error> {
        let (TableLayout { dialect, selection, .. }, data) = (table, columns.data);
        let Some((line, comment)) = top.latest.back() else { return Ok(()) };
        let text = [comment, &b"\n"[..], self.sample()?].concat();
        if let [sign, b'0'..=b'z' | 0x80.., ..] = comment[..]
            && (self.options.format.is_none() && selection.type_of(0).kind == ValueKind::Text)
            && let [row] = &sample::rows(comment, *line, *dialect)[..]
            && row.width() == data[0].width()
            && (first_row::recurs(row, &selection.columns(), &text, dialect.delimiter)
                || !row.is_text()
                || data.iter().any(|it| it.field(1).starts_with(&[sign])))
        {
            self.ask(columns.show(comment_or_row(comment).and("no-header").at_line(*line)))?;
        }
        Ok(())
    }

    /// Without a header: refuses a first row that may be one.
    pub(super) fn check_first_row(
        &mut self,
        columns: &Candidates<'_>,
        table: &TableLayout,
    ) -> Result<(), Error> {
        let [first, below @ ..] = columns.data else { return Ok(()) };
        if self.options.header.is_some() || first.sign.is_some() || columns.names.len() > 2 {
            return Ok(());
        }
        let (ends, delimiter) = (table.selection.columns(), table.dialect.delimiter);
        let (name, known) = (self.origin.name, &mut self.known.first_rows);
        let other = first.is_text().then(|| known.insert(first.fields.clone(), name.into()));
        // One line of prose may be a title, which only the lines below can show.
        let is_alone = below.is_empty() && !self.layout.is_settled;
        let is_plain_list = delimiter == b' ' && !(is_alone && reach(first.cells(), false) > 2);
        let cause = match other.flatten().filter(|other| other != name) {
            Some(other) => format!("{other} starts with the same row, so it may be a header"),
            None if first_row::looks_like_data(first, below, &ends, is_plain_list) => return Ok(()),
            None if self.recurs(first, ends, delimiter) => return Ok(()),
            None => format!("`{}` could be a header or an edge", excerpt(&first.text)),
        };
        let error = columns.ambiguous(cause).remedy("header", "if it names the columns");
        self.ask(error.remedy("no-header", "if it is an edge"))
    }

    /// Whether a row's name in one of these columns comes again further down.
    pub(super) fn recurs(&mut self, row: &SampleRow, ends: [usize; 2], delimiter: u8) -> bool {
        let recurs = |text: &[u8]| first_row::recurs(row, &ends, text, delimiter);
        [SAMPLE_BYTES, RECURRENCE_BYTES]
            .into_iter()
            .any(|len| self.source.peek_lines(len).is_ok_and(recurs))
    }
}
