//! Reads a table that is in memory.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::block::{Contents, RecordReader};
use crate::columns::{BYTES_PER_ROW, Columns, Value, Values};
use crate::detect::Typed;
use crate::layout::{Layout, Records};
use crate::parse::{ColumnValues, EndColumn, Parsed, parse_rows};
use crate::select::Cell;
use crate::stream::Progress;
use crate::{Error, Format};

/// Rows are converted this many at a time, so that their values stay in the cache.
const ROWS_AT_ONCE: usize = 1024;

#[inline(always)]
fn text_of_view<'a>(view: &'a [u8; 16], buffers: &[&'a [u8]]) -> &'a [u8] {
    let field = |index: usize| u32::from_le_bytes(view.as_chunks().0[index]) as usize;
    let in_buffer = || buffers.get(field(2))?.get(field(3)..)?.get(..field(0));
    view[4..].get(..field(0)).or_else(in_buffer).unwrap_or_default()
}

impl Values<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Unsigned(values) => values.len(),
            Self::Views { views, .. } => views.len(),
            Self::Any(values) => values.len(),
            Self::Owned(texts) => texts.len(),
        }
    }
}

impl ColumnValues for Values<'_> {
    fn integers(&self, rows: Range<usize>) -> Option<&[u64]> {
        if let Self::Unsigned(values) = self { Some(&values[rows]) } else { None }
    }

    fn names(&self, rows: Range<usize>, ends: EndColumn<'_>) -> Option<()> {
        match self {
            Self::Views { views, buffers } => {
                ends.texts(views[rows].iter().map(|view| text_of_view(view, buffers)), false)
            }
            // An empty text is not usual.
            _ => ends.texts(rows.map(|row| self.cell(row).text().unwrap_or_default()), false),
        }
    }

    #[inline(always)]
    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Unsigned(values) => Cell::Unsigned(values[row]),
            Self::Views { views, buffers } => Cell::Text(text_of_view(&views[row], buffers)),
            Self::Owned(texts) => {
                texts[row].as_ref().map_or(Cell::Null, |text| Cell::Text(text.as_bytes()))
            }
            Self::Any(values) => match values[row] {
                Value::Null => Cell::Null,
                Value::Text(text) => Cell::Text(text),
                Value::Signed(value) => Cell::Signed(value),
                Value::Unsigned(value) => Cell::Unsigned(value),
                Value::Single(value) => Cell::Single(value),
                Value::Double(value) => Cell::Double(value),
            },
        }
    }
}

/// Cuts a table into blocks of rows.
pub(crate) struct TableReader {
    table: Arc<dyn Columns>,
    rows_left: Range<usize>,
    progress: Progress,
}

impl TableReader {
    pub(crate) fn new(table: &Arc<dyn Columns>, progress: Progress) -> Self {
        Self { table: Arc::clone(table), rows_left: 0..table.rows(), progress }
    }
}

impl Typed for TableReader {
    const FORMAT: Format = Format::Columns;

    fn names(&self) -> Vec<Vec<u8>> {
        self.table.names().into_iter().map(Vec::from).collect()
    }

    fn rows(&self) -> usize {
        self.table.rows()
    }

    fn sample(&self, column: usize, most: usize) -> Vec<Vec<u8>> {
        let read = || self.table.read(column, 0..most.min(self.rows()));
        let Some(Ok(values)) = (column < self.names().len()).then(read) else { return Vec::new() };
        (0..values.len()).map(|row| values.cell(row).to_sample()).collect()
    }

    fn check(&self, records: &Records) -> Result<(), Error> {
        let [sources, targets] = &records.selection.ends;
        let mut pairs = sources.iter().zip(targets);
        pairs.try_for_each(|(&a, &b)| self.table.check_ends(a, b)).map_err(Error::unsupported)
    }
}

impl RecordReader for TableReader {
    fn read(&mut self, _: &Layout, block: &mut Contents, block_bytes: usize) {
        let Range { start, end } = self.rows_left;
        let rows = start..end.min(start + block_bytes.div_ceil(BYTES_PER_ROW));
        self.rows_left.start = rows.end;
        self.progress.add((rows.len() * BYTES_PER_ROW) as u64);
        block.text.ends_file = self.rows_left.is_empty();
        let table = Arc::clone(&self.table);
        let task = move |records: &_, out: &mut _| parse_block(&*table, rows, records, out);
        block.task = Some(AssertUnwindSafe(Box::new(task)));
    }
}

fn parse_block(
    table: &dyn Columns,
    rows: Range<usize>,
    Records { selection, names }: &Records,
    out: &mut Parsed,
) -> Result<(), Error> {
    out.expected_edges = rows.len();
    let mut columns = vec![None; names.len()];
    for start in rows.clone().step_by(ROWS_AT_ONCE) {
        let rows = start..rows.end.min(start + ROWS_AT_ONCE);
        for column in selection.all_columns() {
            let values = table.read(column, rows.clone()).map_err(Error::unsupported)?;
            if values.len() != rows.len() {
                let cause = format!("column {} has the wrong length", column + 1);
                return Err(Error::unsupported(cause));
            }
            columns[column] = Some(values);
        }
        parse_rows(0..rows.len(), &columns, selection, out)?;
    }
    Ok(())
}
