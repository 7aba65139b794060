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

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub use self::compress::Compressor;
use self::compress::{Deflated, deflate};
use self::format::Syntax;
pub use self::format::TableFormat;
pub use self::row::{Field, Row, RowFormat};
use crate::Naming;

/// More would outrun the rows, and each holds several megabytes.
const MOST_ZSTD_THREADS: usize = 8;

/// One table on its way to an output, which needs no buffering.
#[derive(derive_more::Debug)]
#[debug("Table({format:?})")]
pub struct Table<'a> {
    output: Compressor<Box<dyn Write + Send + 'a>>,
    format: TableFormat,
    #[cfg(feature = "parquet")]
    parquet: Option<parquet::ParquetWriter>,
    escaped: Arc<AtomicU64>,
}

impl<'a> Table<'a> {
    /// Writes nothing yet.
    pub fn new(output: impl Write + Send + 'a, format: TableFormat) -> Self {
        Self {
            output: Compressor::new(Box::new(output), format.compression),
            format,
            #[cfg(feature = "parquet")]
            parquet: None,
            escaped: Arc::default(),
        }
    }

    /// Lets zstd compress on so many threads of its own, if it is called before the first rows. The
    /// bytes are the same as on one.
    pub fn set_zstd_threads(&mut self, threads: usize) {
        self.output.zstd_threads = threads.clamp(1, MOST_ZSTD_THREADS) as u32;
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
            self.parquet = Some(parquet::ParquetWriter::new(rows.columns())?);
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
        self.gather(rows)?.into_iter().try_for_each(|part| self.append(part.encode()?))
    }

    /// Like [`write`](Self::write), but leaves the costly step to the caller's threads. Each part that it
    /// gives must be [encoded](Part::encode), and [appended](Self::append) in order before the end.
    ///
    /// # Errors
    ///
    /// If the write fails. Only gzip and Parquet have parts, and the rest is written at once.
    pub fn gather(&mut self, rows: &[u8]) -> io::Result<Vec<Part>> {
        #[cfg(feature = "parquet")]
        if let Some(file) = &mut self.parquet {
            let encode =
                file.gather(rows, false).map(|encode| move || encode().map(Encoded::Parquet));
            return Ok(Vec::from_iter(encode.map(|encode| Part(Box::new(encode)))));
        }
        let part = |text: Vec<_>| Part(Box::new(move || deflate(&text, false).map(Encoded::Gzip)));
        Ok(self.output.gather(rows)?.into_iter().map(part).collect())
    }

    /// Writes the next of the parts that were [gathered](Self::gather).
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn append(&mut self, part: EncodedPart) -> io::Result<()> {
        match part.0 {
            Encoded::Gzip(text) => self.output.append(&text),
            #[cfg(feature = "parquet")]
            Encoded::Parquet(chunks) => {
                let file = self.parquet.as_mut().ok_or(io::ErrorKind::InvalidInput)?;
                file.append(chunks, &mut self.output)
            }
        }
    }

    /// Completes the file, and flushes the output.
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn end(&mut self) -> io::Result<()> {
        #[cfg(feature = "parquet")]
        if let Some(file) = self.parquet.take() {
            file.finish(&mut self.output)?;
        }
        self.output.finish()
    }

    /// How many names have been [escaped](TableFormat::raw_names).
    pub fn escaped_names(&self) -> u64 {
        self.escaped.load(Relaxed)
    }
}

/// Some rows that a [`Table`] has [gathered](Table::gather), which any thread can encode.
#[derive(derive_more::Debug)]
pub struct Part(#[debug(skip)] Box<dyn FnOnce() -> io::Result<Encoded> + Send + Sync>);

/// A [`Part`] that is ready to be [appended](Table::append).
#[derive(derive_more::Debug)]
pub struct EncodedPart(#[debug(skip)] Encoded);

enum Encoded {
    Gzip(Deflated),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Chunks),
}

impl Part {
    /// Compresses the rows, or makes a row group of them.
    ///
    /// # Errors
    ///
    /// If they are not what the table's [`RowFormat`] writes.
    pub fn encode(self) -> io::Result<EncodedPart> {
        self.0().map(EncodedPart)
    }
}
