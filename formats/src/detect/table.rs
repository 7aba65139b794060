//! Lays out an edge list, a CSV or a TSV file.

use super::{
    Comments, SAMPLE_BYTES, Top, columns, delimiter, header,
    sample::{self, Row},
};
use crate::{
    Column, Error, ErrorKind, Format, Options,
    layout::{Body, Table, Width},
    syntax::{Dialect, excerpt, integer, is_digits, is_number, trim},
};

/// A row with its line.
type FirstRow = (u64, Vec<Vec<u8>>);

/// Returns the first row if it was taken as data but could be a header.
pub(super) fn detect(
    top: &mut Top<'_, '_>,
    comments: &Comments,
) -> Result<Option<FirstRow>, Error> {
    let options = top.options;
    top.layout.report.bipartite |= comments.bipartite;
    top.layout.claim = comments.claim;
    let stated = options.format.or(match top.extension.as_str() {
        "csv" => Some(Format::Csv),
        "tsv" | "tab" => Some(Format::Tsv),
        _ => None,
    });
    let announced = announced_delimiter(top)?;
    let line = top.source.line_number();
    let sample = top.source.peek_lines(SAMPLE_BYTES)?;
    if sample.is_empty() {
        return Ok(None);
    }
    let delimiter = options.delimiter.or(announced).unwrap_or_else(|| match stated {
        Some(Format::Tsv) if options.format.is_some() => b'\t',
        Some(Format::Tsv) => delimiter::detect(sample, options.escape, Some(b'\t')),
        Some(Format::Csv) => delimiter::detect(sample, options.escape, Some(b',')),
        _ => delimiter::detect(sample, options.escape, None),
    });
    let multiline = delimiter != b' ' && stated != Some(Format::Edges);
    let mut dialect = Dialect { delimiter, escape: options.escape, multiline };
    let has_quotes = sample.contains(&b'"');
    let rows = sample::rows(sample, line, dialect);

    let (titles, has_header) = header::locate(&rows, options);
    for title in &rows[..titles] {
        let what = if is_digits(trim(&title.text)) { "count" } else { "title" };
        top.warn(
            title.line,
            &format!("skipped `{}` as a {what} above the data", excerpt(&title.text)),
        );
    }
    let (header, data) = rows[titles..].split_at(usize::from(has_header));
    let commented = commented_header(comments, dialect, data, options).filter(|_| !has_header);
    let header = header.first().or(commented.as_ref());
    top.skip_to(match rows.get(titles) {
        Some(row) if has_header => row.next_line,
        Some(row) => row.line,
        None => line,
    });

    let has_names = data.iter().any(|row| row.width() > 1 && !row.starts_with_numbers());
    let is_table = match stated {
        Some(format) => format != Format::Edges && (delimiter != b' ' || options.format.is_some()),
        None if delimiter == b' ' => false,
        None if delimiter == b'\t' || !top.extension.is_empty() => has_header || has_quotes,
        None => has_header || has_quotes || has_names,
    } && (options.format.is_some()
        || !(comments.bipartite || comments.claim.is_some()));
    dialect.multiline = is_table;

    // R's `write.table` gives its row names no column name.
    let shift = usize::from(has_header && header.is_some_and(|header| has_row_names(header, data)));
    let named = choose_columns(header, data, options)?;
    let is_by_number = |end: usize| matches!(&options.columns, Some(columns) if matches!(columns[end], Column::Number(_)));
    let columns = [0, 1].map(|end| named[end] + if is_by_number(end) { 0 } else { shift });
    let names = header
        .map(|header| columns.map(|column| header.field(column.wrapping_sub(shift)).to_vec()));

    let report = &mut top.layout.report;
    report.format = match (is_table, delimiter) {
        (false, _) => Format::Edges,
        (true, b'\t') => Format::Tsv,
        (true, _) => Format::Csv,
    };
    report.delimiter = Some(delimiter);
    report.columns = Some(columns.map(|column| column + 1));
    report.header = names
        .as_ref()
        .filter(|_| has_header || columns != [0, 1])
        .map(|names| [excerpt(&names[0]), excerpt(&names[1])]);
    top.layout.body = Body::Table(Table {
        dialect,
        columns,
        width: allowed_width(header.filter(|_| has_header), data, is_table, options),
        comments: !is_table,
        header: names,
        nulls: options.nulls.clone(),
        vertices_only: false,
    });

    if let (None, Some((line, comment))) = (header, &comments.last)
        && dialect.resembles_row(comment)
        && has_names
    {
        top.warn(
            *line,
            &format!(
                "skipped `{}` as a comment; if it is a row, quote its first name",
                excerpt(comment)
            ),
        );
    }
    if let (true, [first, below @ ..]) = (has_header, data) {
        let has_numbers = |row: &Row| columns.map(|column| is_number(row.field(column)));
        if has_numbers(first) == [false; 2]
            && below.len() > 1
            && below.iter().all(|row| has_numbers(row) == [true; 2])
        {
            let warning = format!(
                "took `{}` as a row, though it is text above numbers; remove it if it belongs to the header",
                excerpt(&first.text)
            );
            top.warn(first.line, &warning);
        }
    }
    let is_guess = header.is_none() && options.header.is_none();
    // A spaced list has no header by custom, unless a blank line sets its first row apart.
    let is_set_apart = matches!(data, [first, second, ..] if first.next_line < second.line);
    Ok(data
        .first()
        .filter(|_| is_guess && (is_table || delimiter == b',' || is_set_apart))
        .and_then(|row| doubt_first_row(top, row, columns)))
}

/// Takes the `sep=;` line that Excel reads.
fn announced_delimiter(top: &mut Top<'_, '_>) -> Result<Option<u8>, Error> {
    let Some(&[b's', b'e', b'p', b'=', delimiter @ (b',' | b';' | b'\t' | b'|')]) =
        top.source.peek_line()?
    else {
        return Ok(None);
    };
    top.source.skip_line();
    Ok(Some(delimiter))
}

/// The last comment, if it names the columns, as `# FromNodeId ToNodeId` does.
fn commented_header(
    comments: &Comments,
    dialect: Dialect,
    data: &[Row],
    options: &Options,
) -> Option<Row> {
    let (line, comment) = comments.last.as_ref().filter(|_| options.header != Some(false))?;
    let row = sample::rows(trim(&comment[1..]), *line, dialect).pop()?;
    let is_wanted = |column: &Column| matches!(column, Column::Name(name) if columns::by_name(&row.fields, name).is_some());
    let is_known = match &options.columns {
        Some(wanted) => wanted.iter().any(is_wanted),
        // Prose such as `# from here to there` has the usual names too, but not side by side.
        None => columns::known_pair(&row.fields)
            .is_some_and(|pair| pair.columns[0].abs_diff(pair.columns[1]) == 1),
    };
    (is_known && data.first()?.width() == row.width()).then_some(row)
}

fn has_row_names(header: &Row, data: &[Row]) -> bool {
    let is_numbered = |(row, number): (&Row, u64)| {
        row.width() == header.width() + 1 && integer(row.field(0)) == Some(number)
    };
    let is_quoted =
        header.text.starts_with(b"\"") && data.iter().all(|row| row.text.starts_with(b"\""));
    is_quoted && !data.is_empty() && data.iter().zip(1..).all(is_numbered)
}

fn choose_columns(
    header: Option<&Row>,
    data: &[Row],
    options: &Options,
) -> Result<[usize; 2], Error> {
    let first = header.or(data.first());
    let refuse =
        |kind, cause: String| Error::new(kind, cause).at_line(first.map_or(1, |row| row.line));
    let shown = excerpt(first.map_or(&[], |row| &row.text));
    if let Some([source, target]) = &options.columns {
        let find = |column: &Column| {
            match column {
            Column::Number(number) => Ok(number - 1),
            Column::Name(name) => header.or(first.filter(|_| options.header != Some(false))).and_then(|header| columns::by_name(&header.fields, name)).ok_or_else(|| {
                refuse(ErrorKind::Mismatch, format!("--columns names `{name}`, but no header has it; the first row is `{shown}`"))
            }),
        }
        };
        let columns = [find(source)?, find(target)?];
        if columns[0] == columns[1] {
            return Err(Error::new(ErrorKind::Options, "--columns names the same column twice"));
        }
        return Ok(columns);
    }
    let Some(header) = header else {
        let is_tagged = |row: &Row| {
            matches!(row.field(0), b"e" | b"a")
                && is_digits(row.field(1))
                && is_digits(row.field(2))
        };
        let mut untagged =
            data.iter().filter(|row| !matches!(row.field(0), b"c" | b"p")).peekable();
        if options.format.is_none() && untagged.peek().is_some() && untagged.all(is_tagged) {
            let cause = "the rows look like DIMACS without a good `p` line; pass --columns 2,3, or --format edges";
            return Err(refuse(ErrorKind::Ambiguous, cause.into()));
        }
        return Ok([0, 1]);
    };
    if let Some(pair) = columns::known_pair(&header.fields) {
        return Ok(pair.columns);
    }
    let named: Vec<_> =
        (0..header.width()).filter(|&column| !columns::is_unnamed(header.field(column))).collect();
    match named[..] {
        [source, target] => Ok([source, target]),
        [] | [_] => Ok([0, 1]),
        _ => Err(refuse(
            ErrorKind::Ambiguous,
            format!(
                "the header `{shown}` does not say which two columns hold the vertices; pass --columns A,B"
            ),
        )),
    }
}

fn allowed_width(header: Option<&Row>, data: &[Row], is_table: bool, options: &Options) -> Width {
    let first = data.iter().find(|row| row.width() > 1);
    match (header, first) {
        (Some(header), _) if is_table => {
            // Every row may have columns that the header leaves unnamed.
            let narrowest = data.iter().map(Row::width).filter(|&width| width > 1).min();
            let has_unnamed =
                header.text.trim_ascii_end().last().is_some_and(|byte| b",;|".contains(byte));
            if has_unnamed {
                Width::Any
            } else {
                Width::AtMost(header.width().max(narrowest.unwrap_or(0)))
            }
        }
        _ if options.format.is_some() || options.columns.is_some() => Width::Any,
        (_, Some(row)) if row.fields.iter().all(|field| is_digits(field)) => {
            Width::Integers(row.width())
        }
        _ => Width::Any,
    }
}

fn doubt_first_row(top: &mut Top<'_, '_>, row: &Row, columns: [usize; 2]) -> Option<FirstRow> {
    if columns.iter().any(|&column| row.field(column).is_empty() || is_number(row.field(column))) {
        return None;
    }
    let warning = format!(
        "took `{}` as an edge; pass --header if it names the columns, or --no-header if not",
        excerpt(&row.text)
    );
    top.warn(row.line, &warning);
    Some((row.line, row.fields.clone()))
}
