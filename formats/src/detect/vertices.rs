//! Lays out a list of vertices: a name a line, or one column of a table.

use super::columns::{has_column, is_unnamed, simplify};
use super::sample::{self, Row};
use super::selection::Columns;
use super::titles::MAX_TITLES;
use super::values::Values;
use super::{Detection, SAMPLE_BYTES, delimiter, first_row};
use crate::layout::{Body, Comments, Table, Width};
use crate::select::Selection;
use crate::syntax::{Dialect, excerpt, is_digits, is_number};
use crate::{Error, ErrorKind, Options, Side};

const COLUMN_NAMES: [&str; 8] =
    ["id", "vertex", "node", "name", "nodeid", "vertexid", "uniqueid", "recordid"];

pub(super) fn detect(detection: &mut Detection<'_, '_>) -> Result<(), Error> {
    let (options, is_csv) = (detection.options, detection.extension == "csv");
    let announced = detection.announced_delimiter()?;
    skip_titles(detection)?;
    let line = detection.source.line_number();
    let sample = detection.source.peek_lines(SAMPLE_BYTES)?;
    let dialect = match announced {
        Some(delimiter) => Dialect { delimiter, multiline: true, ..base(options) },
        None => dialect(sample, is_csv, options),
    };
    let rows = sample::rows(sample, line, dialect);
    let Some((first, below)) = rows.split_first() else { return Ok(()) };

    let is_named = options.vertex_column.as_ref().is_some_and(|it| has_column(&first.fields, it));
    let is_above_numbers = |column: usize| {
        let is_number = |row: &Row| is_number(row.field(column));
        !is_number(first) && below.len() > 1 && below.iter().all(is_number)
    };
    let graph_names = detection.known.ends.iter().flat_map(|(names, _)| names.iter().flatten());
    let has_header = is_named
        || graph_names.into_iter().any(|name| first.fields.iter().any(|it| it == name.as_bytes()))
        || Some(first.line) == detection.header_line
        || (options.header != Some(false)
            && (first.fields.iter().any(|name| is_column_name(name))
                || (0..first.width().min(64)).any(is_above_numbers)));
    let values = |column| Values::of(&rows[usize::from(has_header)..], column);
    let columns = Columns {
        names: if has_header { &first.fields } else { &[] },
        shift: 0,
        width: first.width(),
        folders: &[],
        values: &values,
        is_at_hand: true,
        is_whole: false,
        shown: rows.iter().take(4).map(|row| &row.fields[..]).collect(),
        line: Some(first.line),
    };
    let selection = select(detection, &columns)?;
    let ends = &selection.ends[0];
    let is_in_graph = detection
        .known
        .ends
        .iter()
        .flat_map(|(_, ids)| ids)
        .any(|ids| ids.0.contains(&first.field(ends[0]).to_vec()));
    let is_said = options.vertex_column.is_some() || options.header == Some(false);
    if has_header {
        detection.skip_to(first.next_line);
    } else if !(is_said || is_in_graph || first_row::looks_like_data(first, below, ends, true)) {
        let error = columns.refuse(
            ErrorKind::Ambiguous,
            &format!("`{}` could be a header or a vertex", excerpt(&first.text)),
        );
        let error = error.remedy(
            &[&format!("vertex-column={}", excerpt(first.field(ends[0])))],
            "if it names the columns",
        );
        detection.ask(error.remedy(&[&format!("vertex-column={}", ends[0] + 1)], "if not"))?;
    }
    let (width, comments, attributes) = (Width::Any, Comments::Never, Vec::new());
    let table =
        Table { dialect, selection, width, comments, header: None, header_width: None, attributes };
    detection.layout.body = Body::Table(table);
    Ok(())
}

/// Skips what stands above a header that is known by its names. In a plain list, any line is a name.
fn skip_titles(detection: &mut Detection<'_, '_>) -> Result<(), Error> {
    let (options, line) = (detection.options, detection.source.line_number());
    let sample = detection.source.peek_lines(SAMPLE_BYTES)?;
    let delimiter = delimiter::detect(sample, base(options), None);
    let rows = sample::rows(sample, line, Dialect { delimiter, multiline: true, ..base(options) });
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
    let base = base(options);
    let delimiter = match delimiter::detect(sample, base, is_csv.then_some(b',')) {
        b' ' if is_csv => b',',
        delimiter => delimiter,
    };
    let dialect = Dialect { delimiter, multiline: !b" \t".contains(&delimiter), ..base };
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
    Dialect { delimiter: b'\t', ..base }
}

fn base(options: &Options) -> Dialect {
    Dialect { escape: options.escape, ..Dialect::default() }
}

fn is_column_name(name: &[u8]) -> bool {
    COLUMN_NAMES.contains(&simplify(name).as_str()) || name.ends_with(b":ID")
}

/// The columns that name a vertex: as many as name an end in the graph.
pub(super) fn select(
    detection: &mut Detection<'_, '_>,
    columns: &Columns<'_>,
) -> Result<Selection, Error> {
    let parts = match &detection.options.vertex_column {
        Some(column) => columns.find_parts("--vertex-column", column)?,
        None => vec![guess_column(detection, columns)?],
    };
    if detection.layout.parts > 1 && parts.len() != detection.layout.parts {
        let cause = format!(
            "the graph names a vertex by {} columns, so pass as many with --vertex-column A+B",
            detection.layout.parts
        );
        return Err(columns.refuse(ErrorKind::Mismatch, &cause));
    }
    detection.layout.parts = parts.len();
    let side = match detection.options.vertex_side {
        _ if !detection.layout.report.bipartite => Side::Left,
        Some(side) => side,
        None => guess_side(detection, columns, parts[0])?,
    };
    let (ends, nulls) = ([parts.clone(), parts], detection.options.nulls.clone());
    let mut selection = Selection { ends, nulls, listed_side: Some(side), ..Selection::default() };
    detection.find_types(&mut selection, columns)?;
    Ok(selection)
}

/// For each end of the graph, whether its sample has a value of this column.
fn overlaps(detection: &Detection<'_, '_>, columns: &Columns<'_>, column: usize) -> [bool; 2] {
    let values = (columns.values)(column);
    detection
        .known
        .ends
        .as_ref()
        .map_or([false; 2], |(_, ends)| ends.each_ref().map(|ids| ids.shared_with(&values) > 0))
}

/// The one that holds vertices of the graph, or else the one that is called an id.
fn guess_column(detection: &Detection<'_, '_>, columns: &Columns<'_>) -> Result<usize, Error> {
    let all = Vec::from_iter(
        (0..columns.width.min(64))
            .filter(|&at| columns.width == 1 || !columns.name(at).is_some_and(is_unnamed)),
    );
    let is_id = |at: usize| columns.name(at).is_some_and(|name| simplify(name).ends_with("id"));
    let is_called_so = |at: usize| columns.name(at).is_some_and(is_column_name);
    let known = Vec::from_iter(
        all.iter()
            .copied()
            .filter(|&at| all.len() > 1 && overlaps(detection, columns, at) != [false; 2]),
    );
    let candidates = if known.is_empty() { all } else { known };
    let ids = Vec::from_iter(candidates.iter().copied().filter(|&at| is_id(at)));
    let first = candidates.first().copied().unwrap_or(0);
    match ids[..] {
        _ if candidates.len() < 2 || is_id(first) => Ok(first),
        [] => Ok(first),
        _ if !is_called_so(first)
            && let Some(&id) = ids.iter().find(|&&at| is_called_so(at)) =>
        {
            Ok(id)
        }
        [id, ..] => {
            let error = columns.refuse(
                ErrorKind::Ambiguous,
                "the header does not say which column holds the vertices",
            );
            let remedy =
                |error: Error, at: usize| error.remedy(&[&format!("vertex-column={}", at + 1)], "");
            detection.ask([id, first].into_iter().fold(error, remedy)).map(|()| first)
        }
    }
}

/// The side whose column has the same name, or else whose vertices it alone has.
fn guess_side(
    detection: &Detection<'_, '_>,
    columns: &Columns<'_>,
    column: usize,
) -> Result<Side, Error> {
    let names = detection.known.ends.as_ref().and_then(|(names, _)| names.as_ref());
    let by_name =
        names.map(|names| names.each_ref().map(|it| columns.name(column) == Some(it.as_bytes())));
    match by_name
        .filter(|it| it[0] != it[1])
        .unwrap_or_else(|| overlaps(detection, columns, column))
    {
        [true, false] => Ok(Side::Left),
        [false, true] => Ok(Side::Right),
        _ => Err(columns
            .refuse(
                ErrorKind::Ambiguous,
                "the graph is bipartite, and these vertices could be of either side",
            )
            .remedy(&["vertex-side=left"], "for that of the sources")
            .remedy(&["vertex-side=right"], "for that of the targets")),
    }
}
