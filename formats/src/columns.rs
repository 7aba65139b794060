//! Tables that are already in memory, such as arrays or a data frame.

use std::borrow::Cow;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::block::{Contents, RecordReader};
use crate::layout::{Body, Layout};
use crate::parse::{Parsed, parse_rows, rows_are_plain};
use crate::select::{Cell, Selection, is_ordinary_name};
use crate::stream::Progress;
use crate::{Error, ErrorKind};

/// What a row counts for in [`Progress`] and in the size of a block: about a line of text.
pub(crate) const BYTES_PER_ROW: usize = 12;
/// Rows are converted this many at a time, so that their values stay in the cache.
const ROWS_AT_ONCE: usize = 1024;

/// A table in memory, for [`Input::columns`](crate::Input::columns).
///
/// The [options](crate::Options) choose among its columns as they do in a file, and an error's line
/// is the number of the row, from 1.
///
/// ```
/// use std::{ops::Range, sync::Arc};
/// use dynpipe_formats::{Block, Columns, Input, Numbering, Options, Reader, Values};
///
/// struct Arrays([Vec<u64>; 2]);
///
/// impl Columns for Arrays {
///     fn names(&self) -> Vec<String> {
///         vec!["source".into(), "target".into()]
///     }
///     fn rows(&self) -> usize {
///         self.0[0].len()
///     }
///     fn read(&self, column: usize, rows: Range<usize>) -> Result<Values<'_>, String> {
///         Ok(Values::Unsigned(self.0[column][rows].into()))
///     }
/// }
///
/// let input = Input::columns("arrays", Arc::new(Arrays([vec![1, 2], vec![2, 3]])));
/// let (options, mut block) = (Options::default(), Block::default());
/// Reader::new([input], &options)?.read(&mut block)?;
/// block.parse();
/// Numbering::new(&options).number(&mut block)?;
/// assert_eq!(block.edges(), [[1, 2], [2, 3]]);
/// # Ok::<(), dynpipe_formats::Error>(())
/// ```
pub trait Columns: Send + Sync {
    /// The name of each column.
    fn names(&self) -> Vec<String>;

    /// The length of every column.
    fn rows(&self) -> usize;

    /// A value for each of these rows. Several threads call it at once, only for the columns that
    /// are needed. Both count from 0.
    ///
    /// # Errors
    ///
    /// Says why, if the column cannot be read. That ends the reading as [`ErrorKind::Unsupported`].
    fn read(&self, column: usize, rows: Range<usize>) -> Result<Values<'_>, String>;

    /// Called before any row is read, with the columns that were chosen for the source and the target.
    ///
    /// # Errors
    ///
    /// Says why, if they cannot name vertices. That ends the reading as [`ErrorKind::Unsupported`].
    fn check_ends(&self, source: usize, target: usize) -> Result<(), String> {
        let _ = (source, target);
        Ok(())
    }
}

/// Adjacent values of one column.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Values<'a> {
    /// Integers with no null among them, which is the fastest to read.
    Unsigned(Cow<'a, [u64]>),
    /// Text with no null among it, in Arrow's view layout, which is the fastest text to read.
    Views {
        /// A little-endian 32-bit length. Then up to 12 bytes of text, or else its first four, the
        /// index of its buffer and its offset there. A view that points nowhere counts as empty.
        views: &'a [[u8; 16]],
        /// What the views of longer texts point into.
        buffers: Vec<&'a [u8]>,
    },
    /// Values of any kind.
    Any(Vec<Value<'a>>),
}

/// One value of a column. As a vertex, the text `7` and the number 7 are the same.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A missing value.
    Null,
    /// Text, in any encoding.
    Text(&'a [u8]),
    /// An integer.
    Signed(i64),
    /// An integer that is not negative.
    Unsigned(u64),
    /// A 32-bit float. A condition's number is rounded to 32 bits to be compared with it.
    Single(f32),
    /// A 64-bit float.
    Double(f64),
}

/// Empty, unless the value is text.
#[inline(always)]
fn text_of_value<'a>(value: &Value<'a>) -> &'a [u8] {
    if let Value::Text(text) = value { text } else { &[] }
}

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
        }
    }

    #[inline(always)]
    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Unsigned(values) => Cell::Unsigned(values[row]),
            Self::Views { views, buffers } => Cell::Text(text_of_view(&views[row], buffers)),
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
    pub(crate) fn new(
        table: Arc<dyn Columns>,
        layout: &Layout,
        progress: Progress,
    ) -> Result<Self, Error> {
        if let Body::Records(records) = &layout.body {
            let [sources, targets] = &records.selection.ends;
            let mut pairs = sources.iter().zip(targets);
            pairs
                .try_for_each(|(&source, &target)| table.check_ends(source, target))
                .map_err(unsupported)?;
        }
        Ok(Self { rows_left: 0..table.rows(), table, progress })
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
        block.task = Some(AssertUnwindSafe(Box::new(move |layout, out| {
            parse_block(&*table, rows, layout, out)
        })));
    }
}

fn unsupported(cause: String) -> Error {
    Error::new(ErrorKind::Unsupported, cause)
}

fn parse_block(
    table: &dyn Columns,
    rows: Range<usize>,
    layout: &Layout,
    out: &mut Parsed,
) -> Result<(), Error> {
    let Body::Records(records) = &layout.body else { return Ok(()) };
    let selection = &records.selection;
    out.expect(rows.len());
    let mut columns = vec![None; records.names.len()];
    for start in rows.clone().step_by(ROWS_AT_ONCE) {
        let rows = start..rows.end.min(start + ROWS_AT_ONCE);
        for column in selection.all_columns() {
            let values = table.read(column, rows.clone()).map_err(unsupported)?;
            if values.len() != rows.len() {
                return Err(unsupported(format!("column {} has the wrong length", column + 1)));
            }
            columns[column] = Some(values);
        }
        let done = push_plain_edges(&columns, selection, out);
        parse_rows(done..rows.len(), &columns, Values::cell, selection, layout, out)?;
    }
    Ok(())
}

/// The fast path, for rows that are two ordinary names and nothing else. Returns how many it took.
fn push_plain_edges(
    columns: &[Option<Values<'_>>],
    selection: &Selection,
    out: &mut Parsed,
) -> usize {
    if !rows_are_plain(selection, out) {
        return 0;
    }
    let before = out.edges().len();
    match selection.columns().map(|column| columns[column].as_ref()) {
        [Some(Values::Unsigned(sources)), Some(Values::Unsigned(targets))] => {
            out.push_integers(sources, targets);
        }
        [
            Some(Values::Views { views: sources, buffers: left }),
            Some(Values::Views { views: targets, buffers: right }),
        ] => {
            let columns = [(sources, &left[..]), (targets, &right[..])];
            push_text_rows(
                columns.map(|(views, buffers)| views.iter().map(|it| text_of_view(it, buffers))),
                out,
            );
        }
        [Some(Values::Any(sources)), Some(Values::Any(targets))] => {
            push_text_rows([sources, targets].map(|values| values.iter().map(text_of_value)), out);
        }
        _ => {}
    }
    out.edges().len() - before
}

/// Takes rows for as long as both names are ordinary.
fn push_text_rows<'a>(
    columns: [impl ExactSizeIterator<Item = &'a [u8]> + Clone; 2],
    out: &mut Parsed,
) {
    out.expect_names();
    if out.try_push_texts(columns.clone()) {
        return;
    }
    let [sources, targets] = columns;
    for (source, target) in sources.zip(targets) {
        if !(is_ordinary_name(source) && is_ordinary_name(target)) {
            break;
        }
        out.push_names([source, target]);
        out.counts.lines += 1;
    }
}
