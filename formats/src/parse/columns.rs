//! Rows whose cells are values already, as in Parquet or a table in memory.

use std::ops::Range;

use super::Parsed;
use crate::select::{Cell, End, Selection, Sieve, Type};
use crate::{Error, Side};

/// The values of one column in some rows.
pub(crate) trait ColumnValues {
    fn cell(&self, row: usize) -> Cell<'_>;

    /// Those of these rows, if all are integers and none is negative.
    fn integers(&self, rows: Range<usize>) -> Option<&[u64]>;

    /// Gives the names in these rows to `ends`, and fails unless each is usual.
    fn names(&self, rows: Range<usize>, ends: EndColumn<'_>) -> Option<()>;
}

/// One end of each of the edges that are about to be claimed.
pub(crate) struct EndColumn<'a> {
    out: &'a mut Parsed,
    side: Side,
    sieve: &'a Sieve,
    column: Type,
}

impl EndColumn<'_> {
    /// `is_tidy` is as for [`Sieve::pass`].
    #[inline(always)]
    pub(crate) fn texts<'t>(
        self,
        texts: impl Iterator<Item = &'t [u8]>,
        is_tidy: bool,
    ) -> Option<()> {
        for (end, text) in (self.side as usize..).step_by(2).zip(texts) {
            self.out.set_coming_end(end, self.sieve.pass(text, &self.column, is_tidy)?, self.side);
        }
        Some(())
    }

    /// Takes indices into a dictionary whose entries are all usual names, and no integers.
    #[cfg(feature = "parquet")]
    pub(crate) fn entries<'t>(
        self,
        indices: &[u32],
        text: impl Fn(usize) -> &'t [u8],
    ) -> Option<()> {
        let Self { out, side, column, .. } = self;
        (column.kind != crate::select::ValueKind::Integer).then_some(())?;
        let first = 2 * out.edges().len();
        let mut entries = std::mem::take(&mut out.entries[side as usize]);
        for &[end, entry] in entries.add_all(first + side as usize, indices) {
            out.set_coming_end(end as usize - first, End::Text(text(entry as usize)), side);
        }
        out.entries[side as usize] = entries;
        Some(())
    }
}

/// `columns` has those that are read.
pub(crate) fn parse_rows(
    rows: Range<usize>,
    columns: &[Option<impl ColumnValues>],
    selection: &Selection,
    out: &mut Parsed,
) -> Result<(), Error> {
    let tested = if out.may_defer_failed { selection.conditions.len() } else { 0 };
    let is_plain = selection.reads_only(2 + tested + usize::from(selection.weight.is_some()));
    if (is_plain && selection.nulls.is_empty())
        && let Some(weights) = weights(rows.clone(), columns, selection)
        && let Some(passes) = passes(rows.clone(), columns, selection)
        && push_columns(rows.clone(), columns, selection, out).is_some()
    {
        out.set_weights(&weights);
        out.fail_unless(passes.into_iter());
        return Ok(());
    }
    let mut scratch = Default::default();
    for row in rows {
        let read = selection.read(
            false,
            #[inline(always)]
            |column| {
                if let Some(values) = &columns[column] { values.cell(row) } else { Cell::Null }
            },
            &mut scratch,
        );
        if let Err(line_error) = read.and_then(|row| out.push_row(&row)) {
            let shown = Vec::from_iter(columns.iter().flatten().map(|it| it.cell(row).to_string()));
            out.skip(line_error, shown.join(",").as_bytes(), 1)?;
        }
        out.counts.lines += 1;
    }
    Ok(())
}

/// Those of the rows if they are read, unless one has none.
fn weights(
    rows: Range<usize>,
    columns: &[Option<impl ColumnValues>],
    selection: &Selection,
) -> Option<Vec<f64>> {
    let Some(column) = selection.weight else { return Some(Vec::new()) };
    let (values, mark) = (columns[column].as_ref()?, selection.type_of(column).mark);
    rows.map(|row| selection.weight(values.cell(row), mark).ok()?).collect()
}

/// Whether each of the rows meets the conditions if there are any, unless one lacks a number for that.
fn passes(
    rows: Range<usize>,
    columns: &[Option<impl ColumnValues>],
    selection: &Selection,
) -> Option<Vec<bool>> {
    let mut passes = vec![true; if selection.conditions.is_empty() { 0 } else { rows.len() }];
    for (column, condition) in &selection.conditions {
        let (values, kind) = (columns[*column].as_ref()?, selection.type_of(*column));
        for (row, passes) in rows.clone().zip(&mut passes) {
            *passes &= condition.holds(values.cell(row), kind)?;
        }
    }
    Some(passes)
}

/// Adds an edge for each row a column at a time, which spares the tests that each row would repeat, or else adds
/// none. Their keys are not in the order of their ends.
fn push_columns(
    rows: Range<usize>,
    columns: &[Option<impl ColumnValues>],
    selection: &Selection,
    out: &mut Parsed,
) -> Option<()> {
    let [source, target] = selection.columns().map(|column| columns[column].as_ref());
    let ends = [source?, target?];
    let integers = ends.map(|values| values.integers(rows.clone()));
    if let [Some(sources), Some(targets)] = integers
        && out.push_small_integers(sources, targets)
    {
        return Some(());
    }
    out.expect_names();
    out.room(rows.len())[..rows.len()].fill([super::PENDING; 2]);
    let fill = |out: &mut Parsed, side: Side| {
        let Some(integers) = integers[side as usize] else {
            let column = selection.type_of(selection.columns()[side as usize]);
            let column = EndColumn { out, side, sieve: &selection.sieve, column };
            return ends[side as usize].names(rows.clone(), column).ok_or(());
        };
        for (end, &value) in (side as usize..).step_by(2).zip(integers) {
            out.set_coming_end(end, End::Integer(value), side);
        }
        Ok(())
    };
    out.all_or_nothing(|out| fill(out, Side::Left).and_then(|()| fill(out, Side::Right))).ok()?;
    out.claim(rows.len());
    Some(())
}
