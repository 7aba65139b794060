//! Lays out a list of vertices: a name a line, or one column of a table.

use super::columns::{has_column, is_unnamed, simplify};
use super::sample::{self, Row};
use super::selection::Columns;
use super::titles::MAX_TITLES;
use super::{Detection, SAMPLE_BYTES, delimiter};
use crate::layout::{Body, Table, Width};
use crate::select::Selection;
use crate::syntax::{Dialect, excerpt, is_digits, is_number};
use crate::{Error, ErrorKind, Options};

const COLUMN_NAMES: [&str; 8] =
    ["id", "vertex", "node", "name", "nodeid", "vertexid", "uniqueid", "recordid"];

pub(super) fn detect(detection: &mut Detection<'_, '_>) -> Result<(), Error> {
    let (options, is_csv) = (detection.options, detection.extension == "csv");
    let announced = detection.announced_delimiter()?;
    skip_titles(detection)?;
    let line = detection.source.line_number();
    let sample = detection.source.peek_lines(SAMPLE_BYTES)?;
    let dialect = match announced {
        Some(delimiter) => Dialect { delimiter, escape: options.escape, multiline: true },
        None => dialect(sample, is_csv, options),
    };
    let rows = sample::rows(sample, line, dialect);
    let Some((first, below)) = rows.split_first() else { return Ok(()) };

    let is_named = options.vertex_column.as_ref().is_some_and(|it| has_column(&first.fields, it));
    let is_above_numbers = |column: usize| {
        let is_number = |row: &Row| is_number(row.field(column));
        !is_number(first) && below.len() > 1 && below.iter().all(is_number)
    };
    let has_header = is_named
        || Some(first.line) == detection.header_line
        || (options.header != Some(false)
            && (first.fields.iter().any(|name| is_column_name(name))
                || (0..first.width().min(64)).any(is_above_numbers)));
    let columns = Columns {
        names: if has_header { &first.fields } else { &[] },
        shift: 0,
        width: first.width(),
        shown: format!("the first row is `{}`", excerpt(&first.text)),
        line: Some(first.line),
    };
    let selection = select(detection, &columns)?;
    let (shown, column) = (excerpt(&first.text), selection.ends[0][0] + 1);
    if has_header && !is_named {
        let warning =
            format!("skipped `{shown}` as a header, and took the vertices from column {column}");
        detection.warn(first.line, &format!("{warning}; see --vertex-column"));
    } else if options.vertex_column.is_none()
        && !is_csv
        && announced.is_none()
        && dialect.delimiter != b'\t'
    {
        let warning = format!("took the vertices from the first column of `{shown}`");
        detection.warn(
            first.line,
            &format!("{warning}; see --vertex-column, or put whole names in quotes"),
        );
    }
    if has_header {
        detection.skip_to(first.next_line);
    }
    let (width, comments) = (Width::Any, false);
    let table = Table { dialect, selection, width, comments, header: None, header_width: None };
    detection.layout.body = Body::Table(table);
    Ok(())
}

/// Skips what stands above a header that is known by its names. In a plain list, any line is a name.
fn skip_titles(detection: &mut Detection<'_, '_>) -> Result<(), Error> {
    let (options, line) = (detection.options, detection.source.line_number());
    let sample = detection.source.peek_lines(SAMPLE_BYTES)?;
    let delimiter = delimiter::detect(sample, options.escape, None);
    let rows =
        sample::rows(sample, line, Dialect { delimiter, escape: options.escape, multiline: true });
    let is_header = |row: &Row| match &options.vertex_column {
        Some(column) if !column.is_positional() => has_column(&row.fields, column),
        _ => row.fields.iter().any(|name| is_column_name(name)),
    };
    if let Some(at @ 1..) = rows.iter().take(MAX_TITLES + 1).position(is_header)
        && delimiter != b' '
        && options.header != Some(false)
        && rows[..at].iter().all(|title| title.width() < 2 && rows[at].width() >= 2)
    {
        detection.warn(rows[0].line, &format!("skipped `{}` as a title", excerpt(&rows[0].text)));
        detection.skip_to(rows[at].line);
    }
    Ok(())
}

/// Spaces and commas belong to the names, unless every row splits alike at them.
fn dialect(sample: &[u8], is_csv: bool, options: &Options) -> Dialect {
    let (escape, expected) = (options.escape, is_csv.then_some(b','));
    let delimiter = match delimiter::detect(sample, escape, expected) {
        b' ' if is_csv => b',',
        delimiter => delimiter,
    };
    let dialect = Dialect { delimiter, escape, multiline: !b" \t".contains(&delimiter) };
    let rows = sample::rows(sample, 1, dialect);
    let is_stated = options.vertex_column.is_some() && rows.iter().all(|row| row.is_split);
    let has_header = rows.first().is_some_and(|row| row.fields.iter().any(|it| is_column_name(it)));
    let is_table = match delimiter {
        _ if !rows.iter().all(|row| row.is_split) => false,
        b' ' => rows.iter().skip(usize::from(has_header)).all(|row| is_digits(row.field(0))),
        // As in `Lee, Al` and `sp|P01308|INS_HUMAN`.
        b',' | b'|' if !has_header => {
            let is_name =
                |row: &Row| delimiter == b'|' || row.text.windows(2).any(|it| it == b", ");
            rows.iter().any(|row| is_digits(row.field(0))) || !rows.iter().all(is_name)
        }
        _ => true,
    };
    if is_csv || is_stated || is_table {
        return dialect;
    }
    Dialect { delimiter: b'\t', escape, multiline: false }
}

fn is_column_name(name: &[u8]) -> bool {
    COLUMN_NAMES.contains(&simplify(name).as_str()) || name.ends_with(b":ID")
}

/// The columns that name a vertex: as many as name an end in the graph.
pub(super) fn select(
    detection: &mut Detection<'_, '_>,
    columns: &Columns<'_>,
) -> Result<Selection, Error> {
    let is_id = |name: &Vec<u8>| simplify(name).ends_with("id");
    let named = |test: &dyn Fn(&Vec<u8>) -> bool| columns.names.iter().position(test);
    let parts = match (&detection.options.vertex_column, columns.names.first()) {
        (Some(column), _) => columns.find_parts("--vertex-column", column)?,
        (None, Some(first)) if !is_id(first) && !is_column_name(first) => {
            let id = named(&|name| is_column_name(name) && is_id(name));
            vec![id.or_else(|| named(&|name| !is_unnamed(name))).unwrap_or(0)]
        }
        _ => vec![0],
    };
    if detection.layout.parts > 1 && parts.len() != detection.layout.parts {
        let cause = format!(
            "the graph names a vertex by {} columns, so pass as many with --vertex-column A+B",
            detection.layout.parts
        );
        return Err(columns.refuse(ErrorKind::Mismatch, &cause));
    }
    detection.layout.parts = parts.len();
    if detection.layout.report.bipartite {
        let warning =
            "the graph is bipartite, and these vertices join the side of its first column";
        detection.warn(columns.line.unwrap_or(1), warning);
    }
    let (ends, nulls) = ([parts.clone(), parts], detection.options.nulls.clone());
    Ok(Selection { ends, nulls, lists_vertices: true, ..Selection::default() })
}
