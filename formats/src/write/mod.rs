//! Tables of names and numbers as TSV, CSV, JSON lines or Parquet, compressed or not.
//!
//! Any thread turns rows into bytes with a [`RowFormat`], and one thread gives those to the [`Table`].
//!
//! ```
//! use dynpipe_formats::Names;
//! use dynpipe_formats::write::{Field, Table, TableFormat};
//!
//! let (names, mut file, mut rows) = (Names::identity(), Vec::new(), Vec::new());
//! let mut table = Table::new(&mut file, TableFormat::of_name("degrees.jsonl")?);
//! let format = table.begin(&[Field::Name("vertex"), Field::Count("degree")], names.naming())?;
//! format.row(&mut rows).name(names.name(7)).count(2).end();
//! table.write(&rows)?;
//! table.end()?;
//! drop(table);
//! assert_eq!(file, b"{\"vertex\":7,\"degree\":2}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compress;
mod format;
#[cfg(feature = "parquet")]
mod parquet;
mod row;

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub use self::compress::Compressor;
use self::format::Syntax;
pub use self::format::TableFormat;
pub use self::row::{Field, Row, RowFormat};
use crate::Naming;

/// One table on its way to an output, which needs no buffering.
pub struct Table<'a> {
    output: Compressor<Box<dyn Write + Send + 'a>>,
    format: TableFormat,
    #[cfg(feature = "parquet")]
    columns: Option<parquet::Columns>,
    escaped: Arc<AtomicU64>,
}

impl<'a> Table<'a> {
    /// Writes nothing yet.
    pub fn new(output: impl Write + Send + 'a, format: TableFormat) -> Self {
        Self {
            output: Compressor::new(Box::new(output), format.compression),
            format,
            #[cfg(feature = "parquet")]
            columns: None,
            escaped: Arc::default(),
        }
    }

    /// Writes the header, and gives the format of the rows.
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn begin(&mut self, fields: &[Field], naming: Naming) -> io::Result<RowFormat> {
        let rows = RowFormat::new(self.format, fields, naming, Arc::clone(&self.escaped));
        if let Syntax::Delimited(delimiter) = self.format.syntax {
            let names = Vec::from_iter(rows.columns().iter().map(|column| column.name.as_bytes()));
            self.output.write_all(&[&names.join(&delimiter), &b"\n"[..]].concat())?;
        }
        #[cfg(feature = "parquet")]
        if self.format.syntax == Syntax::Parquet {
            self.columns = Some(parquet::Columns::new(rows.columns())?);
        }
        Ok(rows)
    }

    /// Like [`begin`](Self::begin) for rows that are [lists of members](RowFormat::member).
    ///
    /// # Errors
    ///
    /// If the write fails, or the format does not [hold lists](TableFormat::holds_lists).
    pub fn begin_lists(&mut self, naming: Naming) -> io::Result<RowFormat> {
        if !self.format.holds_lists() {
            let cause = "lists cannot be written as Parquet";
            return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
        }
        let name = if naming.bipartite { "member" } else { "members" };
        self.begin(&[Field::Name(name), Field::Side("side")], naming)
    }

    /// Writes what the [`RowFormat`] has made of some whole rows or members.
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn write(&mut self, rows: &[u8]) -> io::Result<()> {
        #[cfg(feature = "parquet")]
        if let Some(columns) = &mut self.columns {
            return columns.add(rows, &mut self.output);
        }
        self.output.write_all(rows)
    }

    /// Completes the file, and flushes the output.
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn end(&mut self) -> io::Result<()> {
        #[cfg(feature = "parquet")]
        if let Some(columns) = self.columns.take() {
            columns.finish(&mut self.output)?;
        }
        self.output.finish()
    }

    /// How many names have been [escaped](TableFormat::raw_names).
    pub fn escaped_names(&self) -> u64 {
        self.escaped.load(Relaxed)
    }
}

impl fmt::Debug for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(&self.format).finish()
    }
}
