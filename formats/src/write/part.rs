//! The parts of a gzip or Parquet file, which any thread can encode.

use std::{fmt, io};

use super::compress::{Deflated, deflate};
#[cfg(feature = "parquet")]
use super::parquet::{EncodedChunk, GroupEncoder};

/// Some rows that a [`Table`](super::Table) has [gathered](super::Table::gather).
pub struct Part {
    pub(super) rows: Vec<u8>,
    pub(super) encoding: Encoding,
}

pub(super) enum Encoding {
    Gzip,
    #[cfg(feature = "parquet")]
    Parquet(GroupEncoder),
}

/// A [`Part`] that is ready to be [appended](super::Table::append).
pub struct EncodedPart(pub(super) PartContent);

pub(super) enum PartContent {
    Gzip(Deflated),
    #[cfg(feature = "parquet")]
    Parquet(Vec<EncodedChunk>),
}

impl Part {
    /// Compresses the rows, or makes a row group of them.
    ///
    /// # Errors
    ///
    /// If they are not what the table's [`RowFormat`](super::RowFormat) writes.
    pub fn encode(self) -> io::Result<EncodedPart> {
        Ok(EncodedPart(match self.encoding {
            Encoding::Gzip => PartContent::Gzip(deflate(&self.rows, false)?),
            #[cfg(feature = "parquet")]
            Encoding::Parquet(columns) => PartContent::Parquet(columns.encode(self.rows)?),
        }))
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Part").finish_non_exhaustive()
    }
}

impl fmt::Debug for EncodedPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EncodedPart").finish_non_exhaustive()
    }
}
