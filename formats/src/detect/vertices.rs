//! Lays out a list of vertices: a name a line, or one column of a table.

use super::candidates::Candidates;
use super::columns::{has_column, is_unnamed, known_pair};
use super::id_spaces::points_back;
use super::sample::{self, SampleRow};
use super::titles::MAX_TITLES;
use super::values::SampleValues;
use super::{Detection, delimiter, first_row, foreign, format};
use crate::layout::{Body, TableLayout};
use crate::select::Selection;
use crate::syntax::{Dialect, contains, excerpt, is_digits, is_number, simplify};
use crate::{Error, Side};

const COLUMN_NAMES: [&str; 8] =
    ["id", "vertex", "node", "name", "nodeid", "vertexid", "uniqueid", "recordid"];

fn is_column_name(name: &[u8]) -> bool {
    COLUMN_NAMES.contains(&simplify(name).as_str()) || name.ends_with(b":ID")
}

/// Whether two columns are more likely a vertex and something about it than an edge, as `id` and `label` are.
pub(super) fn is_list(names: &[String; 2]) -> bool {
    let names = names.clone().map(String::into_bytes);
    is_column_name(&names[0]) && known_pair(&names).is_none() && !points_back(&simplify(&names[1]))
}

impl Detection<'_, '_> {
    pub(super) fn vertex_list(&mut self) -> Result<(), Error> {
        if self.source.peek_line()?.is_some_and(format::is_json_row) {
            return self.objects();
        }
        foreign::refuse_markup(self.sample()?, "")?;
        let (options, announced) = (self.options, self.announced_delimiter()?);
        let base = Dialect { escape: options.escape, multiline: true, ..Dialect::default() };
        self.skip_list_titles(base)?;
        let dialect = match announced {
            Some(delimiter) => Dialect { delimiter, ..base },
            None => self.list_dialect(base)?,
        };
        let line = self.source.line_number();
        let rows = sample::rows(self.sample()?, line, dialect);
        let [first, below @ ..] = &rows[..] else { return Ok(()) };

        let is_above_numbers = |column: usize| {
            let is_number = |row: &SampleRow| is_number(row.field(column));
            !is_number(first) && below.len() > 1 && below.iter().all(is_number)
        };
        let is_shown =
            first.cells().any(is_column_name) || (0..first.width().min(64)).any(is_above_numbers);
        let is_end_name = |name: &String| first.cells().any(|cell| cell == name.as_bytes());
        let has_header =
            options.vertex_column.as_ref().is_some_and(|it| has_column(&first.fields, it))
                || self.known.end_names.iter().flatten().any(is_end_name)
                || Some(first.line) == self.origin.header_line
                || (is_shown && options.header != Some(false));
        let (header, data) = if has_header { (Some(first), below) } else { (None, &rows[..]) };
        let values = |column| SampleValues::of(data, column);
        let columns = Candidates::new(header.map_or(&[], |row| &row.fields), &values, options);
        let columns = Candidates { width: first.width(), header, data, ..columns };
        let selection = self.choose_vertex(&columns)?;
        let (parts, name) = (&selection.ends[0], first.field(selection.ends[0][0]));
        let is_in_graph =
            self.known.end_values.iter().flatten().any(|ids| ids.0.contains(&name.into()));
        let is_said = options.vertex_column.is_some() || options.header == Some(false);
        if has_header {
            self.skip_to(first.next_line);
        } else if !(is_said || is_in_graph || first_row::looks_like_data(first, below, parts, true))
        {
            let error = columns
                .ambiguous(format!("`{}` could be a header or a vertex", excerpt(&first.text)))
                .remedy(format!("vertex-column={}", excerpt(name)), "if it names the columns");
            self.ask(error.remedy(format!("vertex-column={}", parts[0] + 1), "if not"))?;
        }
        self.layout.body =
            Body::Table(TableLayout { dialect, selection, ..TableLayout::default() });
        Ok(())
    }

    /// Skips what stands above a header that is known by its names. In a plain list, any line is a name.
    fn skip_list_titles(&mut self, base: Dialect) -> Result<(), Error> {
        let (options, line, sample) = (self.options, self.source.line_number(), self.sample()?);
        let delimiter = delimiter::detect(sample, base, None);
        let rows = sample::rows(sample, line, Dialect { delimiter, ..base });
        let is_header = |row: &SampleRow| match &options.vertex_column {
            Some(column) if !column.is_positional() => has_column(&row.fields, column),
            _ => row.cells().any(is_column_name),
        };
        if let Some(at @ 1..) = rows.iter().take(MAX_TITLES + 1).position(is_header)
            && delimiter != b' '
            && options.header != Some(false)
            && rows[..at].iter().all(|title| title.width() < 2 && rows[at].width() >= 2)
        {
            self.warn(rows[0].line, &format!("skipped `{}` as a title", excerpt(&rows[0].text)));
            self.skip_to(rows[at].line);
        }
        Ok(())
    }

    /// Spaces and commas belong to the names, unless every row splits alike at them.
    fn list_dialect(&mut self, base: Dialect) -> Result<Dialect, Error> {
        let (is_csv, is_stated) = (self.extension == "csv", self.options.vertex_column.is_some());
        let delimiter = match delimiter::detect(self.sample()?, base, is_csv.then_some(b',')) {
            b' ' if is_csv => b',',
            delimiter => delimiter,
        };
        let dialect = Dialect { delimiter, multiline: !b" \t".contains(&delimiter), ..base };
        let rows = sample::rows(self.sample()?, 1, dialect);
        let has_header = rows.first().is_some_and(|row| row.cells().any(is_column_name));
        let has_id = |row: &SampleRow| is_digits(row.field(0));
        // As in `Lee, Al` and `sp|P01308|INS_HUMAN`.
        let is_name =
            |row: &SampleRow| !has_id(row) && (delimiter == b'|' || contains(&row.text, ", "));
        let is_table = match delimiter {
            b' ' => rows.iter().skip(usize::from(has_header)).all(has_id),
            b',' | b'|' => has_header || !rows.iter().all(is_name),
            _ => true,
        };
        let is_split = is_csv || (rows.iter().all(|row| row.is_split) && (is_stated || is_table));
        Ok(if is_split { dialect } else { Dialect { delimiter: b'\t', multiline: false, ..base } })
    }

    /// The columns that name a vertex: as many as name an end in the graph.
    pub(super) fn choose_vertex(&mut self, columns: &Candidates<'_>) -> Result<Selection, Error> {
        let parts = match &self.options.vertex_column {
            Some(column) => columns.find_parts("--vertex-column", column)?,
            None => vec![self.guess_column(columns)?],
        };
        let wanted = std::mem::replace(&mut self.layout.parts, parts.len());
        if wanted > 1 && parts.len() != wanted {
            return Err(columns.mismatch(format!(
                "the graph names a vertex by {wanted} columns, so pass as many with --vertex-column A+B"
            )));
        }
        let listed_side = Some(match self.options.vertex_side {
            _ if !self.layout.report.bipartite => Side::Left,
            Some(side) => side,
            None => self.guess_side(columns, parts[0])?,
        });
        let selection = Selection::new([parts.clone(), parts], self.options);
        self.with_types(Selection { listed_side, ..selection }, columns)
    }

    /// For each end of the graph, whether its sample has a value of this column.
    fn overlaps(&self, columns: &Candidates<'_>, column: usize) -> [bool; 2] {
        let Some(ends) = &self.known.end_values else { return [false; 2] };
        ends.each_ref().map(|ids| ids.shared_with(&(columns.values)(column)) > 0)
    }

    /// The one that holds vertices of the graph, or else the one that is called an id.
    fn guess_column(&self, columns: &Candidates<'_>) -> Result<usize, Error> {
        let is = |at: usize, test: fn(&[u8]) -> bool| columns.name(at).is_some_and(test);
        let mut candidates =
            Vec::from_iter((0..columns.width.min(64)).filter(|&at| !is(at, is_unnamed)));
        let is_known = |&at: &usize| self.overlaps(columns, at) != [false; 2];
        if candidates.iter().any(is_known) {
            candidates.retain(is_known);
        }
        let first = candidates.first().copied().unwrap_or(0);
        candidates.retain(|&at| is(at, |name| simplify(name).ends_with("id")));
        let Some(&id) = candidates.first().filter(|&&id| id != first) else { return Ok(first) };
        if let Some(&id) = candidates.iter().find(|&&at| is(at, is_column_name))
            && !is(first, is_column_name)
        {
            return Ok(id);
        }
        let error = columns.ambiguous("the header does not say which column holds the vertices");
        let remedy = |error: Error, at| error.remedy(format!("vertex-column={}", at + 1), "");
        self.ask([id, first].into_iter().fold(error, remedy)).map(|()| first)
    }

    /// The side whose column has the same name, or else whose vertices it alone has.
    fn guess_side(&self, columns: &Candidates<'_>, column: usize) -> Result<Side, Error> {
        let is_same = |name: &String| columns.name(column) == Some(name.as_bytes());
        let by_name = self.known.end_names.as_ref().map(|names| names.each_ref().map(is_same));
        match by_name.filter(|it| it[0] != it[1]).unwrap_or_else(|| self.overlaps(columns, column))
        {
            [true, false] => Ok(Side::Left),
            [false, true] => Ok(Side::Right),
            _ => Err(columns
                .ambiguous("the graph is bipartite, and these vertices could be of either side")
                .remedy("vertex-side=left", "for that of the sources")
                .remedy("vertex-side=right", "for that of the targets")),
        }
    }
}
