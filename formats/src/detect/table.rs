//! Lays out an edge list, a CSV or a TSV file.

use super::doubts::{self, FirstRow};
use super::sample::{self, Row};
use super::{Comments, SAMPLE_BYTES, Top, attributes, columns, delimiter, header, lookalike};
use crate::layout::{Body, Claim, Table, Width};
use crate::syntax::{Dialect, excerpt, is_digits, trim};
use crate::{Column, Error, Format, Options};

/// How the sampled rows are read.
pub(super) struct Reading<'a> {
    pub dialect: Dialect,
    /// A row or a comment that names the columns.
    pub header: Option<&'a Row>,
    pub data: &'a [Row],
    pub columns: [usize; 2],
}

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
    let is_whole = top.source.peek(SAMPLE_BYTES)?.len() < SAMPLE_BYTES;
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
    let is_guess = options.format.is_none() && options.columns.is_none();
    if is_guess && stated.is_none() && options.header.is_none() && !comments.describe_edge_list() {
        lookalike::refuse_metis(sample, is_whole, line)?;
    }
    let multiline = delimiter != b' ' && stated != Some(Format::Edges);
    let mut dialect = Dialect { delimiter, escape: options.escape, multiline };
    let has_quotes = sample.contains(&b'"');
    let rows = sample::rows(sample, line, dialect);

    let (header_row, data) = skip_to_data(top, &rows);
    let commented = commented_header(comments, dialect, data, options);
    let header = header_row.or(commented.as_ref());
    if is_guess && header.is_none() {
        lookalike::refuse_rows(data, &top.extension)?;
        top.layout.counts =
            lookalike::counted_edges(data).map(|entries| Claim { entries, line: data[0].line });
    }
    dialect.multiline = match stated {
        Some(format) if options.format.is_some() => format != Format::Edges,
        _ if delimiter == b' ' || comments.describe_edge_list() => false,
        Some(_) => true,
        None if header_row.is_some() || has_quotes => true,
        None => delimiter != b'\t' && top.extension.is_empty() && sample::has_names(data),
    };

    // R's `write.table` gives its row names no column name.
    let shift = usize::from(header_row.is_some_and(|header| has_row_names(header, data)));
    let named = columns::choose(header, data, options)?;
    let columns = [0, 1].map(|end| match options.columns.as_ref().map(|columns| &columns[end]) {
        Some(Column::Number(_)) => named[end],
        _ => named[end] + shift,
    });
    let names = header
        .map(|header| columns.map(|column| header.field(column.wrapping_sub(shift)).to_vec()));

    let report = &mut top.layout.report;
    report.format = match (dialect.multiline, delimiter) {
        (false, _) => Format::Edges,
        (true, b'\t') => Format::Tsv,
        (true, _) => Format::Csv,
    };
    report.delimiter = Some(delimiter);
    report.columns = Some(columns.map(|column| column + 1));
    report.header = names
        .as_ref()
        .filter(|_| header_row.is_some() || columns != [0, 1])
        .map(|names| [excerpt(&names[0]), excerpt(&names[1])]);
    let reading = Reading { dialect, header, data, columns };
    top.layout.body = Body::Table(Table {
        dialect,
        columns,
        attributes: attributes::choose(&reading, shift, options)?,
        width: allowed_width(header_row.filter(|_| dialect.multiline), data, options),
        comments: !dialect.multiline,
        header: names,
        nulls: options.nulls.clone(),
        vertices_only: false,
    });
    Ok(doubts::raise(top, comments, &reading))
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

/// Consumes the titles, the header and a rule under it. Returns the header and the rows below.
fn skip_to_data<'a>(top: &mut Top<'_, '_>, rows: &'a [Row]) -> (Option<&'a Row>, &'a [Row]) {
    let (titles, has_header) = header::locate(rows, top.options);
    for title in &rows[..titles] {
        top.warn_of_title(title.line, &title.text);
    }
    match &rows[titles..] {
        [header, rule, data @ ..] if has_header && rule.is_rule() => {
            let warning = format!("skipped `{}` as a rule under the header", excerpt(&rule.text));
            top.warn(rule.line, &warning);
            top.skip_to(rule.next_line);
            (Some(header), data)
        }
        [header, data @ ..] if has_header => {
            top.skip_to(header.next_line);
            (Some(header), data)
        }
        data => {
            if let Some(first) = data.first() {
                top.skip_to(first.line);
            }
            (None, data)
        }
    }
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
    let is_wanted = |column: &Column| match column {
        Column::Name(name) => columns::by_name(&row.fields, name).is_some(),
        Column::Number(_) => false,
    };
    let is_known = match &options.columns {
        Some(wanted) => wanted.iter().any(is_wanted),
        // Prose such as `# from here to there` has the usual names too, but not side by side.
        None => columns::known_pair(&row.fields)
            .is_some_and(|pair| pair.columns[0].abs_diff(pair.columns[1]) == 1),
    };
    (is_known && data.first()?.width() == row.width()).then_some(row)
}

fn has_row_names(header: &Row, data: &[Row]) -> bool {
    let is_quoted = |row: &Row| row.text.starts_with(b"\"");
    is_quoted(header)
        && !data.is_empty()
        && data.iter().all(|row| is_quoted(row) && row.width() == header.width() + 1)
        && lookalike::is_numbered(data, 1)
}

fn allowed_width(table_header: Option<&Row>, data: &[Row], options: &Options) -> Width {
    let mut rows = data.iter().filter(|row| row.width() > 1);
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
        Some(row) if row.fields.iter().all(|field| is_digits(field)) => {
            Width::Integers(row.width())
        }
        _ => Width::Any,
    }
}
