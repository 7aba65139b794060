//! Lays out an edge list, a CSV or a TSV file.

use super::columns::{has_column, known_pair};
use super::doubts::{self, FirstRow};
use super::first_column::{self, ShortHeader};
use super::sample::{self, Row};
use super::selection::Columns;
use super::{Comments, Detection, SAMPLE_BYTES, delimiter, header, lookalike};
use crate::layout::{Body, Removals, StatedCount, Table, Width};
use crate::select::Selection;
use crate::syntax::{Dialect, excerpt, is_digits};
use crate::{Error, ErrorKind, Format, Options};

/// How the sampled rows are read.
pub(super) struct Reading<'a> {
    pub dialect: Dialect,
    /// A row or a comment that names the columns.
    pub header: Option<&'a Row>,
    pub data: &'a [Row],
    pub columns: [usize; 2],
    pub short_header: Option<ShortHeader>,
}

/// Returns the first row if it was taken as data but could be a header.
pub(super) fn detect(
    detection: &mut Detection<'_, '_>,
    comments: &Comments,
) -> Result<Option<FirstRow>, Error> {
    let options = detection.options;
    detection.layout.report.bipartite |= comments.bipartite;
    detection.layout.stated_count = comments.stated_count;
    let Some(mut dialect) = detection.dialect()? else { return Ok(None) };
    let (line, stated) = (detection.source.line_number(), detection.stated_format());
    let is_whole =
        detection.source.peek(SAMPLE_BYTES)?.len() < SAMPLE_BYTES && !detection.is_arriving;
    let sample = detection.source.peek_lines(SAMPLE_BYTES)?;
    let is_guess = options.format.is_none() && options.columns.is_none();
    if is_guess && stated.is_none() && options.header.is_none() && !comments.describe_edge_list() {
        lookalike::refuse_metis(sample, is_whole, line)?;
    }
    let has_quotes = sample.contains(&b'"');
    let rows = sample::rows(sample, line, dialect);
    let is_whole = is_whole && rows.len() < sample::MAX_ROWS;
    if is_guess {
        lookalike::refuse_labelled_matrix(&rows)?;
    }

    let (header_row, data) = skip_to_data(detection, &rows);
    let commented = comments.header(dialect, data).filter(|_| options.header != Some(false));
    let header = header_row.or(commented.as_ref().filter(|row| names_ends(row, options)));
    let starts_with_operation =
        is_guess && header.is_none() && first_column::holds_operations(data);
    if is_guess && header.is_none() && !starts_with_operation {
        lookalike::refuse_rows(data, &detection.extension)?;
        let counted = lookalike::counted_edges(data).filter(|_| options.header.is_none());
        detection.layout.counts =
            counted.map(|entries| StatedCount { entries, line: data[0].line });
    }
    let delimiter = dialect.delimiter;
    dialect.multiline = match stated {
        Some(format) if options.format.is_some() => format != Format::Edges,
        _ if delimiter == b' ' || comments.describe_edge_list() => false,
        Some(_) => true,
        // Logs with their header in a comment also end in one.
        None if commented.is_some() && header_row.is_none() && delimiter == b'\t' => false,
        None if header_row.is_some() || has_quotes => true,
        None => delimiter != b'\t' && detection.extension.is_empty() && sample::has_names(data),
    };

    let first = header.or(data.first());
    let names = header.or(commented.as_ref()).map_or(&[][..], |row| &row.fields);
    let width = match header {
        // A row that deletes its edge may lack the weight, and may be the only one so far.
        None if options.has_weighted_updates() => data.iter().map(Row::width).fold(3, usize::max),
        _ => data.first().or(header).map_or(0, Row::width),
    };
    let mut columns = Columns {
        names,
        shift: 0,
        width,
        shown: format!("the first row is `{}`", excerpt(first.map_or(&[], |row| &row.text))),
        line: Some(first.map_or(1, |row| row.line)),
    };
    let ends_in = |columns: &Columns<'_>| match (header, &options.columns) {
        (None, None) => Ok([0, 1].map(|end| vec![end + usize::from(starts_with_operation)])),
        _ => columns.ends(options),
    };
    let along_header = ends_in(&columns)?.map(|end| end[0]);
    let short_header = header_row
        .filter(|_| !options.numbers_its_columns())
        .and_then(|header| first_column::short_header(header, data, along_header));
    columns.shift =
        usize::from(short_header.as_ref().is_some_and(|it| *it != ShortHeader::Doubtful));
    let mut selection = columns.select(ends_in(&columns)?, options)?;
    if let Some(column) = selection.time
        && !data.is_empty()
        && data.iter().all(|row| options.time_format.may_misread(row.field(column)))
    {
        let cause =
            "the times could be dates or seconds; pass --time-format %Y%m%d or --time-format s";
        return Err(Error::new(ErrorKind::Ambiguous, cause).at_line(data[0].line));
    }
    selection.has_decimal_comma = delimiter == b';';
    if starts_with_operation || (comments.is_dynamic && options.format.is_none()) {
        selection.operation = Some(if starts_with_operation { 0 } else { 2 });
    } else {
        detection.find_operation(&mut selection, &columns, data);
    }
    if header.is_some() && columns.shift == 0 {
        detection.check_id_spaces(&selection, &columns, data, is_whole);
    }

    let reading = Reading { dialect, header, data, columns: selection.columns(), short_header };
    let end_names = header.map(|header| {
        reading.columns.map(|column| header.field(column.wrapping_sub(columns.shift)).to_vec())
    });
    let is_shown = header_row.is_some() || (header.is_some() && reading.columns != [0, 1]);
    detection.report_columns(&selection, Some(&columns).filter(|_| is_shown));
    detection.layout.report.delimiter = Some(delimiter);
    detection.layout.report.format = match (dialect.multiline, delimiter) {
        (false, _) => Format::Edges,
        (true, b'\t') => Format::Tsv,
        (true, _) => Format::Csv,
    };
    let width = allowed_width(header_row.filter(|_| dialect.multiline), &reading, options);
    let (mut comments_below, header_width) = (!dialect.multiline, header_row.map(Row::width));
    if options.is_live && options.format.is_none() {
        // Updates may have comments anywhere, and one stray quote must not hold up all later lines.
        (comments_below, dialect.multiline) = (true, dialect.multiline && header_row.is_some());
    }
    let table = Table {
        dialect,
        selection,
        width,
        comments: comments_below,
        header: end_names,
        header_width,
    };
    detection.layout.body = Body::Table(table);
    Ok(doubts::raise(detection, comments, &reading, names))
}

impl Detection<'_, '_> {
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
        let announced = self.announced_delimiter()?;
        let sample = self.source.peek_lines(SAMPLE_BYTES)?;
        let delimiter = options.delimiter.or(announced).unwrap_or_else(|| match stated {
            Some(Format::Tsv) if options.format.is_some() => b'\t',
            Some(Format::Tsv) => delimiter::detect(sample, options.escape, Some(b'\t')),
            Some(Format::Csv) => delimiter::detect(sample, options.escape, Some(b',')),
            _ => delimiter::detect(sample, options.escape, None),
        });
        let multiline = delimiter != b' ' && stated != Some(Format::Edges);
        Ok((!sample.is_empty()).then_some(Dialect { delimiter, escape: options.escape, multiline }))
    }

    /// Takes the `sep=;` line that Excel reads.
    pub(super) fn announced_delimiter(&mut self) -> Result<Option<u8>, Error> {
        let Some(&[b's', b'e', b'p', b'=', delimiter @ (b',' | b';' | b'\t' | b'|')]) =
            self.source.peek_line()?
        else {
            return Ok(None);
        };
        self.source.skip_line();
        Ok(Some(delimiter))
    }

    /// Takes a column such as `op` into the selection, unless it is read as something else.
    pub(super) fn find_operation(
        &mut self,
        selection: &mut Selection,
        columns: &Columns<'_>,
        data: &[Row],
    ) {
        let is_free = |at: &usize| {
            let is_tested = selection.conditions.iter().any(|(column, _)| column == at);
            (self.options.is_live && is_tested)
                || selection.all_columns().all(|column| column != *at)
        };
        selection.operation =
            first_column::named_operation(columns.names, data, columns.shift).filter(is_free);
        if self.layout.removals == Removals::Refused {
            self.layout.removals = Removals::Doubted;
        }
    }
}

/// Whether the names in a comment say where the ends are.
fn names_ends(comment: &Row, options: &Options) -> bool {
    match &options.columns {
        Some(wanted) => wanted.iter().any(|column| has_column(&comment.fields, column)),
        // Prose such as `# from here to there` has the usual names too, but not side by side.
        None => known_pair(&comment.fields).is_some_and(|pair| {
            pair.columns[0].abs_diff(pair.columns[1]) == 1 || comment.text.contains(&b'\t')
        }),
    }
}

/// Consumes the titles, the header and a rule under it. Returns the header and the rows below.
fn skip_to_data<'a>(
    detection: &mut Detection<'_, '_>,
    rows: &'a [Row],
) -> (Option<&'a Row>, &'a [Row]) {
    let is_printed = rows.first().is_some_and(|first| Some(first.line) == detection.header_line);
    let (titles, has_header) = if is_printed && detection.options.header != Some(false) {
        (0, true)
    } else {
        header::locate(rows, detection.options)
    };
    for title in &rows[..titles] {
        detection.warn_of_title(title.line, &title.text);
    }
    match &rows[titles..] {
        [header, rule, data @ ..] if has_header && rule.is_rule() => {
            let warning = format!("skipped `{}` as a rule under the header", excerpt(&rule.text));
            detection.warn(rule.line, &warning);
            detection.skip_to(rule.next_line);
            (Some(header), data)
        }
        [header, data @ ..] if has_header => {
            detection.skip_to(header.next_line);
            (Some(header), data)
        }
        data => {
            if let Some(first) = data.first() {
                detection.skip_to(first.line);
            }
            (None, data)
        }
    }
}

fn allowed_width(table_header: Option<&Row>, reading: &Reading<'_>, options: &Options) -> Width {
    let mut rows = reading.data.iter().filter(|row| row.width() > 1);
    if let Some(header) = table_header {
        // Every row may have columns that the header leaves unnamed.
        let narrowest = rows.map(Row::width).min().unwrap_or(0);
        return match header.text.trim_ascii_end() {
            [.., b',' | b';' | b'|'] => Width::Any,
            _ => Width::AtMost(header.width().max(narrowest)),
        };
    }
    match rows.next() {
        _ if options.format.is_some() || options.columns.is_some() => Width::Any,
        _ if options.has_weighted_updates() => Width::Any,
        Some(row) if row.fields.iter().all(|field| is_digits(field)) => {
            Width::Integers(row.width())
        }
        Some(row) if row.width() == 2 && rows.all(|row| row.width() == 2) => Width::Pairs,
        _ => Width::Any,
    }
}
