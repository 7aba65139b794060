//! Lays out an edge list, a CSV or a TSV file.

use super::columns::{has_column, known_pair};
use super::first_row::{self, RECURRENCE_BYTES};
use super::sample::{self, Row};
use super::selection::Columns;
use super::values::Values;
use super::{Comments, Detection, SAMPLE_BYTES, delimiter, ends, header, lookalike, operations};
use crate::layout::{self, Body, StatedCount, Table, Width};
use crate::parse::{comment_or_row, reach};
use crate::select::{Kind, Operations, Selection};
use crate::syntax::{Dialect, excerpt, is_digits, is_number, lines};
use crate::{Column, Error, ErrorKind, Format, Options};

pub(super) fn detect(detection: &mut Detection<'_, '_>, comments: &Comments) -> Result<(), Error> {
    let options = detection.options;
    detection.layout.report.bipartite |= comments.bipartite && !options.is_one_set;
    detection.layout.stated_count = comments.stated_count.filter(|_| !options.partial);
    let Some(mut dialect) = detection.dialect()? else { return Ok(()) };
    let (line, stated) = (detection.source.line_number(), detection.stated_format());
    let sample = detection.source.peek_lines(SAMPLE_BYTES)?.to_vec();
    let mut rows = sample::rows(&sample, line, dialect);
    let is_whole = detection.note_sample(rows.len())?;
    let is_guess = options.format.is_none()
        && options.columns.is_none()
        && rows.iter().all(|row| row.sign.is_none() || row.is_rule());
    if is_guess {
        if stated.is_none() && options.header.is_none() && !comments.describe_edge_list() {
            lookalike::refuse_metis(&sample, is_whole, line)?;
        }
        lookalike::refuse_lgl(
            comments.latest.back().map(|it| &it.1[..]),
            &sample,
            &detection.extension,
        )?;
        lookalike::refuse_labelled_matrix(&rows)?;
    }
    let header_row = take_header(detection, &mut rows);
    let commented = comments.header(dialect, &rows).filter(|_| options.header != Some(false));
    let header = header_row.as_ref().or(commented.as_ref().filter(|row| names_ends(row, options)));
    // A row of counts that `--header` has skipped names nothing.
    let header = header.filter(|row| !row.fields.iter().all(|name| is_digits(name)));
    rows.retain(|row| header.is_none_or(|header| row.fields != header.fields));
    header.into_iter().for_each(|header| restore_signs(header, &mut rows, options));

    dialect.multiline = match stated {
        Some(format) if options.format.is_some() => format != Format::Edges,
        _ if dialect.delimiter == b' ' || comments.describe_edge_list() => false,
        Some(_) => true,
        // Logs with their header in a comment also end in one.
        None if commented.is_some() && header_row.is_none() && dialect.delimiter == b'\t' => false,
        None if header_row.is_some() || sample.contains(&b'"') => true,
        None => {
            dialect.delimiter != b'\t' && detection.extension.is_empty() && sample::has_names(&rows)
        }
    };
    detection.layout.report.delimiter = Some(dialect.delimiter);
    detection.layout.report.format = match (dialect.multiline, dialect.delimiter) {
        (false, _) => Format::Edges,
        (true, b'\t') => Format::Tsv,
        (true, _) => Format::Csv,
    };

    let data = &rows[..];
    let attributes = if header.is_none() { attribute_keys(data, options) } else { Vec::new() };
    let of_attributes = [vec![Vec::new(); 2], attributes.clone()].concat();
    let names = header.or(commented.as_ref()).map_or(&[][..], |row| &row.fields);
    let names = if attributes.is_empty() { names } else { &of_attributes };
    let width = match header {
        _ if !attributes.is_empty() => names.len(),
        // A row that deletes its edge may lack the weight, and may be the only one so far.
        None if options.has_weighted_updates() => data.iter().map(Row::width).fold(3, usize::max),
        _ => data.first().map_or(0, Row::width).max(names.len()),
    };
    let values =
        |at| if at < 2 || attributes.is_empty() { Values::of(data, at) } else { Values::default() };
    let mut columns = Columns {
        names,
        shift: 0,
        width,
        folders: detection.folders,
        values: &values,
        is_at_hand: true,
        is_whole,
        shown: header.into_iter().chain(data).take(4).map(|row| &row.fields[..]).collect(),
        line: header.or(data.first()).map(|row| row.line),
    };
    let starts_with_operation = is_guess && header.is_none() && operations::come_first(data);
    if let Some(header) = header.filter(|_| header_row.is_some() && !options.numbers_its_columns())
    {
        let [source, target] = detection.ends_by_header(&columns)?.map(|end| end[0]);
        let has_row_names = ends::has_row_names(header, data, [source, target]);
        if has_row_names.is_none() {
            let error = columns
                .refuse(ErrorKind::Ambiguous, "the rows have one field more than the header");
            let error = error.remedy(
                &[&format!("columns={},{}", source + 2, target + 2)],
                "if the first is a row number",
            );
            detection.ask(
                error.remedy(&[&format!("columns={},{}", source + 1, target + 1)], "if not"),
            )?;
        }
        columns.shift = usize::from(has_row_names == Some(true));
    } else if header.is_none() && !starts_with_operation {
        if is_guess {
            lookalike::refuse_rows(data, &detection.extension)
                .or_else(|error| detection.ask(columns.show(error)))?;
            let counted = lookalike::counted_edges(data)
                .filter(|_| options.header.is_none() && !options.is_vouched_for);
            detection.layout.counts =
                counted.map(|entries| StatedCount { entries, line: data[0].line });
            if let Some(counts) = detection
                .layout
                .counts
                .filter(|_| data[1..].iter().all(|row| row.width() != data[0].width()))
            {
                return Err(columns.show(counts.could_be_edge()));
            }
        }
        if options.format != Some(Format::Edges) && options.columns.is_none() {
            ends::check_first_two(&columns, data, detection.layout.report.bipartite)
                .or_else(|error| detection.ask(error))?;
        }
    }
    let first = usize::from(starts_with_operation);
    let mut selection =
        detection.choose(&columns, header.is_none().then_some([first, first + 1]))?;
    if starts_with_operation || (comments.is_dynamic && options.format.is_none()) {
        selection.operation =
            Some((if starts_with_operation { 0 } else { 2 }, Operations::Removals));
    }
    if header_row.is_none() && selection.columns() == [0, 1] {
        detection.layout.report.header = None;
    }
    if header_row.is_none() && header.is_none() && !starts_with_operation {
        check_top(detection, comments, (&columns, &selection), data, dialect)?;
    }
    let is_text =
        selection.type_of(selection.columns()[0]).kind == Kind::Text && !options.exact_names;
    if header_row
        .as_ref()
        .is_some_and(|it| is_text && first_row::is_second_header(it, data, selection.columns()))
    {
        let error = Error::ambiguous(format!(
            "`{}` looks like a second header, which must be removed",
            excerpt(&data[0].text)
        ));
        detection.ask(
            columns.show(error.remedy(&["exact-names"], "if it is an edge").at_line(data[0].line)),
        )?;
    }
    let repeated = selection.columns().map(|at| columns.name(at).unwrap_or_default().to_vec());
    header.iter().for_each(|_| selection.sieve.reserve(&repeated[0]));
    let table = Table {
        dialect,
        width: allowed_width(header_row.as_ref(), data, &selection, dialect, options),
        comments: match options.format {
            Some(Format::Edges) => layout::Comments::Always,
            Some(_) if comments.latest.is_empty() => layout::Comments::Never,
            None if options.is_vouched_for || comments.describe_edge_list() => {
                layout::Comments::Always
            }
            _ => layout::Comments::UnlessRow {
                width,
                top: comments.latest.iter().map(|it| it.1.clone()).collect(),
            },
        },
        header: header.map(|_| repeated),
        header_width: header_row.as_ref().map(Row::width),
        attributes: attributes.clone(),
        selection,
    };
    detection.layout.body = Body::Table(table);
    Ok(())
}

/// Without a header: refuses a last comment that may be a row, and a first row that may be a header.
fn check_top(
    detection: &mut Detection<'_, '_>,
    comments: &Comments,
    (columns, selection): (&Columns<'_>, &Selection),
    data: &[Row],
    dialect: Dialect,
) -> Result<(), Error> {
    let (Some((first, below)), ends) = (data.split_first(), selection.columns()) else {
        return Ok(());
    };
    let text = detection.source.peek_lines(SAMPLE_BYTES)?;
    if let Some((line, comment @ [_, b'0'..=b'z' | 0x80.., ..])) =
        comments.latest.back().map(|it| (it.0, &it.1[..]))
        && let [row] = &sample::rows(comment, line, dialect)[..]
        && row.width() == first.width()
        && detection.options.format.is_none()
        && selection.type_of(0).kind == Kind::Text
        && (first_row::recurs(row, &ends, &[comment, b"\n", text].concat(), dialect.delimiter)
            || row.fields.iter().any(|it| is_number(it))
            || data.iter().any(|it| it.field(1).starts_with(&comment[..1])))
    {
        detection.ask(
            columns.show(comment_or_row(comment, &["format=csv", "no-header"]).at_line(line)),
        )?;
    }
    if detection.options.header.is_some() || first.sign.is_some() || columns.names.len() > 2 {
        return Ok(());
    }
    let name = &detection.layout.report.name;
    let is_text = !first.fields.iter().any(|field| is_number(field));
    let other = is_text
        .then(|| detection.known.first_rows.insert(first.fields.clone(), name.clone()))
        .flatten();
    // One line of prose may be a title, which only the lines below can show.
    let is_plain_list = dialect.delimiter == b' '
        && (detection.layout.is_settled
            || !below.is_empty()
            || reach(first.fields.iter().map(Vec::as_slice), false) == 2);
    let cause = match other.filter(|other| other != name) {
        Some(other) => format!("{other} starts with the same row, so it may be a header"),
        None if first_row::looks_like_data(first, below, &ends, is_plain_list) => return Ok(()),
        None if first_row::recurs(
            first,
            &ends,
            detection.source.peek_lines(SAMPLE_BYTES)?,
            dialect.delimiter,
        ) =>
        {
            return Ok(());
        }
        None if detection
            .source
            .peek_lines(RECURRENCE_BYTES)
            .is_ok_and(|text| first_row::recurs(first, &ends, text, dialect.delimiter)) =>
        {
            return Ok(());
        }
        None => format!("`{}` could be a header or an edge", excerpt(&first.text)),
    };
    let error = columns.refuse(ErrorKind::Ambiguous, &cause);
    detection.ask(
        error
            .remedy(&["header"], "if it names the columns")
            .remedy(&["no-header"], "if it is an edge"),
    )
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
        let base =
            Dialect { escape: options.escape, has_signs: options.is_live, ..Dialect::default() };
        let has_doubled_colons = |line: &[u8]| {
            let mut parts = line.split(|&byte| byte == b':');
            line.is_empty()
                || (parts.clone().count() > 2
                    && parts.clone().next().is_some_and(is_digits)
                    && parts.by_ref().skip(1).step_by(2).all(<[u8]>::is_empty))
        };
        let is_doubled = options.delimiter.is_none()
            && !sample.iter().any(|byte| b" \t,".contains(byte))
            && lines(sample).all(has_doubled_colons);
        let delimiter =
            options.delimiter.or(announced).or(is_doubled.then_some(b':')).unwrap_or_else(|| {
                match stated {
                    Some(Format::Tsv) if options.format.is_some() => b'\t',
                    Some(Format::Tsv) => delimiter::detect(sample, base, Some(b'\t')),
                    Some(Format::Csv) => delimiter::detect(sample, base, Some(b',')),
                    _ => delimiter::detect(sample, base, None),
                }
            });
        let multiline = delimiter != b' ' && stated != Some(Format::Edges);
        Ok((!sample.is_empty()).then_some(Dialect { delimiter, multiline, is_doubled, ..base }))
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

/// Consumes the titles, the header and a rule under it, and takes them out of `rows`.
fn take_header(detection: &mut Detection<'_, '_>, rows: &mut Vec<Row>) -> Option<Row> {
    let is_printed = rows.first().is_some_and(|first| Some(first.line) == detection.header_line);
    let (titles, has_header) = match is_printed && detection.options.header != Some(false) {
        true => (0, true),
        false => header::locate(rows, detection.options),
    };
    rows.drain(..titles).for_each(|title| detection.warn_of_title(title.line, &title.text));
    let header = has_header.then(|| rows.remove(0));
    let rule = (has_header && rows.first().is_some_and(Row::is_rule)).then(|| rows.remove(0));
    if let Some(rule) = &rule {
        detection.warn(
            rule.line,
            &format!("skipped `{}` as a rule under the header", excerpt(&rule.text)),
        );
    }
    let start = rule
        .as_ref()
        .or(header.as_ref())
        .map(|row| row.next_line)
        .or(rows.first().map(|row| row.line));
    start.into_iter().for_each(|line| detection.skip_to(line));
    header
}

/// Gives rows their signs back as a field, if the header has a column for them.
fn restore_signs(header: &Row, rows: &mut [Row], options: &Options) {
    let is_first =
        |column: &Column| *column == Column::Number(1) || has_column(&header.fields[..1], column);
    let starts_with_end = match &options.columns {
        Some(ends) => ends.iter().any(is_first),
        None => known_pair(&header.fields).is_none_or(|pair| pair.columns.contains(&0)),
    };
    for row in rows.iter_mut().filter(|row| !starts_with_end && row.width() < header.width()) {
        row.fields.splice(..0, row.sign.map(|sign| vec![sign]));
    }
}

/// The keys that the options ask for, if rows end in a dictionary as in `a b {'weight': 2}`.
fn attribute_keys(data: &[Row], options: &Options) -> Vec<Vec<u8>> {
    let names = options
        .attribute_keys()
        .map(|column| if let Column::Name(name) = column { Some(name.into_bytes()) } else { None });
    let has_dictionaries = data.first().is_some_and(|row| row.field(2).starts_with(b"{"));
    names.collect::<Option<_>>().filter(|_| has_dictionaries).unwrap_or_default()
}

fn allowed_width(
    header: Option<&Row>,
    data: &[Row],
    selection: &Selection,
    dialect: Dialect,
    options: &Options,
) -> Width {
    let mut rows = data.iter().filter(|row| row.width() > 1 && row.sign.is_none());
    match header {
        _ if options.is_vouched_for => Width::Any,
        Some(header) if matches!(header.text.trim_ascii_end(), [.., b',' | b';' | b'|']) => {
            Width::Any
        }
        // Every row may have columns that the header leaves unnamed.
        Some(header) if dialect.multiline => {
            Width::AtMost(header.width().max(rows.map(Row::width).min().unwrap_or(0)))
        }
        _ if options.format.is_some()
            || options.columns.is_some()
            || selection.operation.is_some_and(|it| it.1 != Operations::Deletions) =>
        {
            Width::Any
        }
        _ => rows.next().filter(|row| !row.field(2).starts_with(b"{")).map_or(Width::Any, |row| {
            let are_integers = selection.type_of(selection.columns()[1]).kind == Kind::Integer;
            Width::Like {
                width: row.width(),
                reach: reach(row.fields.iter().map(Vec::as_slice), are_integers),
            }
        }),
    }
}
