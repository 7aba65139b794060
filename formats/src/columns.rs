//! Tables that are already in memory, such as arrays or a data frame.

use std::borrow::Cow;
use std::ops::Range;

/// What a row counts for in [`Progress`](crate::Progress) and in the size of a block: about a line of text.
pub(crate) const BYTES_PER_ROW: usize = 12;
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
    /// Says why, if the column cannot be read. That ends the reading as [`Unsupported`](crate::ErrorKind::Unsupported).
    fn read(&self, column: usize, rows: Range<usize>) -> Result<Values<'_>, String>;

    /// Called before any row is read, with the columns that were chosen for the source and the target.
    ///
    /// # Errors
    ///
    /// Says why, if they cannot name vertices. That ends the reading as [`Unsupported`](crate::ErrorKind::Unsupported).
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
    /// Text that had to be made, such as that of decimals. None is a missing value.
    Owned(Vec<Option<String>>),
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
