//! Lays out an edge list, a CSV or a TSV file.

use super::candidates::Candidates;
use super::columns::{has_column, known_pair};
use super::sample::{self, SampleRow};
use super::values::SampleValues;
use super::{Detection, HeadComments, delimiter, ends, foreign, header, lookalike, operations};
use crate::layout::{self, Body, TableLayout, Width};
use crate::parse::{comment_or_row, reach, stray};
use crate::select::{Operations, ValueKind};
use crate::syntax::{Dialect, excerpt, is_digits, lines};
use crate::{Column, Error, Format, Options};

impl Detection<'_, '_> {
    pub(super) fn table(&mut self, comments: &HeadComments) -> Result<(), Error> {
        let options = self.options;
        self.layout.report.bipartite |= comments.bipartite && !options.is_one_set;
        self.layout.stated_count = comments.stated_count.filter(|_| !options.partial);
        let Some(mut dialect) = self.dialect()? else {
            let row = comments.last_if_all_are_rows().filter(|_| options.format.is_none());
            let refuse = |(line, text): &(u64, Vec<u8>)| {
                comment_or_row(text).and("no-header").at_line(*line)
            };
            return row.map_or(Ok(()), |row| self.ask(refuse(row)));
        };
        let (line, stated) = (self.source.line_number(), self.stated_format());
        let sample = self.sample()?.to_vec();
        let mut rows = sample::rows(&sample, line, dialect);
        let is_whole = self.note_sample(rows.len())?;
        let has_signs = rows.iter().any(|row| row.sign.is_some() && !row.is_rule());
        let is_guess = options.format.is_none() && options.columns.is_none() && !has_signs;
        if is_guess {
            if stated.is_none() && options.header.is_none() && !comments.describe_edge_list() {
                lookalike::refuse_metis(&sample, is_whole, line)?;
            }
            if let Some((_, comment)) = comments.latest.back() {
                foreign::refuse_tibble(comment)?;
                lookalike::refuse_lgl(comment, &sample, &self.extension)?;
            }
            lookalike::refuse_labelled_matrix(&rows)?;
        }

        let header_row = self.take_header(&mut rows, dialect.delimiter)?;
        let commented = comments.header(dialect, &rows).filter(|_| options.header != Some(false));
        let header =
            header_row.as_ref().or(commented.as_ref().filter(|it| names_ends(it, options)));
        // A row of counts that `--header` has skipped names nothing.
        let header = header.filter(|row| !row.fields.iter().all(|name| is_digits(name)));
        if let Some(header) = header {
            rows.retain(|row| row.fields != header.fields);
            restore_signs(header, &mut rows, options);
        }
        let has_names = rows.iter().any(|row| row.width() > 1 && !row.starts_with_numbers());
        dialect.multiline = match stated {
            Some(format) if options.format.is_some() => format != Format::Edges,
            _ if dialect.delimiter == b' ' || comments.describe_edge_list() => false,
            _ if stated.is_some() || header_row.is_some() => true,
            // Logs with their header in a comment also end in one.
            _ if dialect.delimiter == b'\t' => commented.is_none() && sample.contains(&b'"'),
            _ => sample.contains(&b'"') || (self.extension.is_empty() && has_names),
        };
        self.layout.report.delimiter = Some(dialect.delimiter);
        self.layout.report.format = match (dialect.multiline, dialect.delimiter) {
            (false, _) => Format::Edges,
            (true, b'\t') => Format::Tsv,
            (true, _) => Format::Csv,
        };

        let data = &rows[..];
        let attributes = if header.is_none() { attribute_keys(data, options) } else { Vec::new() };
        let of_attributes = [vec![Vec::new(); 2], attributes.clone()].concat();
        let names = header.or(commented.as_ref()).map_or(&[][..], |row| &row.fields);
        let (names, width) = match header {
            _ if !attributes.is_empty() => (&of_attributes[..], of_attributes.len()),
            // A row that deletes its edge may lack the weight, and may be the only one so far.
            None if options.is_live && options.weighted => {
                (names, data.iter().map(SampleRow::width).fold(3, usize::max))
            }
            _ => (names, data.first().map_or(0, SampleRow::width).max(names.len())),
        };
        let sampled = if attributes.is_empty() { usize::MAX } else { 2 };
        let values = |at| SampleValues::of(if at < sampled { data } else { &[] }, at);
        let (folders, columns) = (self.origin.folders, Candidates::new(names, &values, options));
        let mut columns = Candidates { width, folders, is_whole, header, data, ..columns };
        let starts_with_operation = is_guess && header.is_none() && operations::come_first(data);
        match header {
            Some(header) if header_row.is_some() && !options.numbers_its_columns() => {
                columns.shift = self.has_row_names(header, &columns)?.into();
            }
            None if !starts_with_operation => self.check_unnamed(&columns, is_guess)?,
            _ => {}
        }
        let first = usize::from(starts_with_operation);
        let mut selection =
            self.choose(&columns, header.is_none().then_some([first, first + 1]))?;
        if starts_with_operation {
            selection.operations = vec![(0, operations::strictest(options))];
        } else if comments.is_dynamic && options.format.is_none() {
            selection.operations = vec![(2, Operations::Removals)];
        }

        let ends = selection.columns();
        let names = header.map_or(Vec::new(), |row| row.fields.clone());
        let header = header.map(|_| ends.map(|at| columns.name(at).unwrap_or_default().to_vec()));
        let mut table =
            TableLayout { dialect, selection, header, names, attributes, ..TableLayout::default() };
        if options.header != Some(false) {
            stray::reserve_words(&mut table);
        }
        table.header_width = header_row.as_ref().map(SampleRow::width);
        table.width = self.allowed_width(header_row.as_ref(), data, &table);
        table.comments = self.later_comments(comments, width);
        let has_text = ends.iter().any(|&end| table.selection.type_of(end).kind == ValueKind::Text);
        if let (Some(row), true) = (&header_row, has_text) {
            if dialect.delimiter == b' ' && options.format.is_none() && options.columns.is_none() {
                self.check_words(row, &columns, ends)?;
            }
            self.check_second_row(row, &columns, ends)?;
        } else if header_row.is_none()
            && table.header.is_none()
            && !starts_with_operation
            && !data.is_empty()
        {
            self.check_last_comment(comments, &columns, &table)?;
            self.check_first_row(&columns, &table)?;
        }
        self.layout.report.header.take_if(|_| header_row.is_none() && ends == [0, 1]);
        self.layout.body = Body::Table(table);
        Ok(())
    }

    fn later_comments(&self, top: &HeadComments, width: usize) -> layout::Comments {
        use layout::Comments::{Always, Never, UnlessRow};
        match self.options.format {
            Some(Format::Edges) => Always,
            Some(_) if top.latest.is_empty() => Never,
            None if self.options.is_vouched_for || top.describe_edge_list() => Always,
            _ => UnlessRow { width, top: top.latest.iter().map(|it| it.1.clone()).collect() },
        }
    }

    fn has_row_names(&self, header: &SampleRow, columns: &Candidates<'_>) -> Result<bool, Error> {
        let [source, target] = self.ends_by_header(columns)?.map(|end| end[0]);
        if let Some(is_shown) = ends::has_row_names(header, columns.data, [source, target]) {
            return Ok(is_shown);
        }
        let shifted = |by| format!("columns={},{}", source + 1 + by, target + 1 + by);
        let error = columns.ambiguous("the rows have one field more than the header");
        let error = error.remedy(shifted(1), "if the first is a row number");
        self.ask(error.remedy(shifted(0), "if not")).map(|()| false)
    }

    /// The format of a table, as the options or the file's name give it.
    fn stated_format(&self) -> Option<Format> {
        self.options.format.or(match self.extension.as_str() {
            "csv" => Some(Format::Csv),
            "tsv" | "tab" => Some(Format::Tsv),
            _ => None,
        })
    }

    /// How the rows from here on are split, unless there are none.
    pub(super) fn dialect(&mut self) -> Result<Option<Dialect>, Error> {
        let (options, stated) = (self.options, self.stated_format());
        let (announced, sample) = (self.announced_delimiter()?, self.sample()?);
        let base =
            Dialect { escape: options.escape, has_signs: options.is_live, ..Dialect::default() };
        let has_doubled_colons = |line: &[u8]| {
            let parts = Vec::from_iter(line.split(|&byte| byte == b':'));
            parts.len() > 2
                && is_digits(parts[0])
                && parts[1..].iter().step_by(2).all(|it| it.is_empty())
        };
        let is_doubled = options.delimiter.is_none()
            && !sample.iter().any(|byte| b" \t,".contains(byte))
            && lines(sample).all(|line| line.is_empty() || has_doubled_colons(line));
        let delimiter = match stated {
            _ if let Some(delimiter) = options.delimiter.or(announced) => delimiter,
            _ if is_doubled => b':',
            Some(Format::Tsv) if options.format.is_some() => b'\t',
            Some(Format::Tsv) => delimiter::detect(sample, base, Some(b'\t')),
            Some(Format::Csv) => delimiter::detect(sample, base, Some(b',')),
            _ => delimiter::detect(sample, base, None),
        };
        let multiline = delimiter != b' ' && stated != Some(Format::Edges);
        Ok((!sample.is_empty()).then_some(Dialect { delimiter, multiline, is_doubled, ..base }))
    }

    /// Takes the `sep=;` line that Excel reads.
    pub(super) fn announced_delimiter(&mut self) -> Result<Option<u8>, Error> {
        let rest = self.source.peek_line()?.and_then(|line| line.strip_prefix(b"sep="));
        let Some(&[delimiter @ (b',' | b';' | b'\t' | b'|')]) = rest else { return Ok(None) };
        self.source.skip_line();
        Ok(Some(delimiter))
    }

    /// Consumes the titles, the header and a rule under it, and takes them out of `rows`.
    fn take_header(
        &mut self,
        rows: &mut Vec<SampleRow>,
        delimiter: u8,
    ) -> Result<Option<SampleRow>, Error> {
        let is_printed = rows.first().is_some_and(|row| Some(row.line) == self.origin.header_line);
        let (titles, has_header) = match is_printed && self.options.header != Some(false) {
            true => (0, true),
            false => {
                header::locate(rows, self.options, |row, ends| self.recurs(row, ends, delimiter))
            }
        };
        let has_blanks =
            rows.get(titles).is_some_and(|row| row.cells().any(|cell| cell.contains(&b' ')));
        for title in rows.drain(..titles) {
            if !has_header && has_blanks && self.options.delimiter.is_none() {
                self.check_title(&title, delimiter)?;
            }
            self.warn_of_title(title.line, &title.text);
        }
        let Some(first) = rows.first() else { return Ok(None) };
        self.skip_to(if has_header { first.next_line } else { first.line });
        let header = has_header.then(|| rows.remove(0));
        if has_header && rows.first().is_some_and(SampleRow::is_rule) {
            let SampleRow { line, next_line, text, .. } = rows.remove(0);
            self.warn(line, &format!("skipped `{}` as a rule under the header", excerpt(&text)));
            self.skip_to(next_line);
        }
        Ok(header)
    }

    fn allowed_width(
        &self,
        header: Option<&SampleRow>,
        data: &[SampleRow],
        table: &TableLayout,
    ) -> Width {
        let (TableLayout { dialect, selection, .. }, options) = (table, self.options);
        let mut rows = data.iter().filter(|row| row.width() > 1 && row.sign.is_none());
        let has_operations = selection.operations.iter().any(|it| it.1 != Operations::Deletions);
        let is_open =
            |row: &SampleRow| matches!(row.text.trim_ascii_end(), [.., b',' | b';' | b'|']);
        let are_integers = selection.type_of(selection.columns()[1]).kind == ValueKind::Integer;
        match header {
            _ if options.is_vouched_for || header.is_some_and(is_open) => Width::Any,
            // Every row may have columns that the header leaves unnamed.
            Some(header) if dialect.multiline => {
                Width::AtMost(header.width().max(rows.map(SampleRow::width).min().unwrap_or(0)))
            }
            _ if options.format.is_some() || options.columns.is_some() || has_operations => {
                Width::Any
            }
            _ if let Some(row) = rows.next() => {
                Width::Like { width: row.width(), reach: reach(row.cells(), are_integers) }
            }
            _ => Width::Any,
        }
    }
}

/// Whether the names in a comment say where the ends are.
pub(super) fn names_ends(comment: &SampleRow, options: &Options) -> bool {
    match &options.columns {
        Some(wanted) => wanted.iter().any(|column| has_column(&comment.fields, column)),
        // Prose such as `# from here to there` has the usual names too, but not side by side.
        None => known_pair(&comment.fields).is_some_and(|pair| {
            pair.columns[0].abs_diff(pair.columns[1]) == 1 || comment.text.contains(&b'\t')
        }),
    }
}

/// Gives rows their signs back as a field, if the header has a column for them.
fn restore_signs(header: &SampleRow, rows: &mut [SampleRow], options: &Options) {
    let is_first = |it: &Column| *it == Column::Number(1) || has_column(&header.fields[..1], it);
    let starts_with_end = match &options.columns {
        Some(ends) => ends.iter().any(is_first),
        None => known_pair(&header.fields).is_none_or(|pair| pair.columns.contains(&0)),
    };
    for row in rows.iter_mut().filter(|row| !starts_with_end && row.width() < header.width()) {
        row.fields.splice(..0, row.sign.map(|sign| vec![sign]));
    }
}

/// The keys that the options ask for, if rows end in a dictionary as in `a b {'weight': 2}`.
fn attribute_keys(data: &[SampleRow], options: &Options) -> Vec<Vec<u8>> {
    let name = |column| if let Column::Name(name) = column { Some(name.into()) } else { None };
    let has_dictionaries = data.first().is_some_and(|row| row.field(2).starts_with(b"{"));
    let names = options.attribute_keys().map(name).collect::<Option<_>>();
    names.filter(|_| has_dictionaries).unwrap_or_default()
}
