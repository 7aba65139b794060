//! Lays out a list of vertices: a name a line, or the first column of a table.

use super::columns::simplify;
use super::{SAMPLE_BYTES, Top, delimiter, sample};
use crate::Error;
use crate::layout::{Body, Table, Width};
use crate::syntax::{Dialect, excerpt, is_number};

const COLUMN_NAMES: [&str; 8] =
    ["id", "vertex", "node", "name", "nodeid", "vertexid", "uniqueid", "recordid"];

pub(super) fn detect(top: &mut Top<'_, '_>) -> Result<(), Error> {
    let options = top.options;
    let line = top.source.line_number();
    let sample = top.source.peek_lines(SAMPLE_BYTES)?;
    // Spaces and commas belong to the names, unless the file calls itself CSV.
    let is_csv = top.extension == "csv";
    let delimiter = match is_csv.then(|| delimiter::detect(sample, options.escape, Some(b','))) {
        Some(b' ') => b',',
        Some(delimiter) => delimiter,
        None => b'\t',
    };
    let dialect = Dialect { delimiter, escape: options.escape, multiline: is_csv };
    let rows = sample::rows(sample, line, dialect);
    let Some((first, below)) = rows.split_first() else { return Ok(()) };

    let is_column_name = |name: &[u8]| COLUMN_NAMES.contains(&simplify(name).as_str());
    let named = first.fields.iter().position(|name| is_column_name(name));
    let is_above_numbers = !is_number(first.field(0))
        && below.len() > 1
        && below.iter().all(|row| is_number(row.field(0)));
    let has_header = options.header != Some(false) && (named.is_some() || is_above_numbers);
    let column = named
        .filter(|_| has_header && !is_column_name(first.field(0)) && first.field(0).is_empty())
        .unwrap_or(0);
    if has_header {
        top.warn(
            first.line,
            &format!(
                "skipped `{}` as a header, and took the vertices from column {}",
                excerpt(&first.text),
                column + 1
            ),
        );
        top.skip_to(first.next_line);
    }
    if top.layout.report.bipartite {
        top.warn(
            first.line,
            "the graph is bipartite, and these vertices join the side of its first column",
        );
    }
    top.layout.body = Body::Table(Table {
        dialect,
        columns: [column; 2],
        attributes: [None; 2],
        width: Width::Any,
        comments: false,
        header: None,
        nulls: options.nulls.clone(),
        vertices_only: true,
    });
    Ok(())
}
