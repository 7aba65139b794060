//! Rows whose cells are values already, as in Parquet or a table in memory.

use std::ops::Range;

use super::{Parsed, skip};
use crate::Error;
use crate::layout::Layout;
use crate::select::{Cell, Selection};

/// Whether a row with two usual names is an edge, with nothing else to read or check.
pub(crate) fn rows_are_plain(selection: &Selection) -> bool {
    selection.is_plain() && selection.nulls.is_empty()
}

/// Parses rows one by one, with every check. `columns` has those that are read, and `cell` gives a
/// column's value in a row.
pub(crate) fn parse_rows<'a, C>(
    rows: Range<usize>,
    columns: &'a [Option<C>],
    cell: impl Fn(&'a C, usize) -> Cell<'a>,
    selection: &'a Selection,
    layout: &Layout,
    out: &mut Parsed,
) -> Result<(), Error> {
    let mut scratch = Default::default();
    for row in rows {
        let in_column =
            |column: usize| columns[column].as_ref().map_or(Cell::Null, |it| cell(it, row));
        if let Err(line_error) =
            selection.read(false, in_column, &mut scratch).and_then(|row| out.push_row(&row))
        {
            let shown =
                Vec::from_iter(columns.iter().flatten().map(|it| cell(it, row).to_string()));
            skip(layout, line_error, shown.join(",").as_bytes(), 1, out)?;
        }
        out.counts.lines += 1;
    }
    Ok(())
}
