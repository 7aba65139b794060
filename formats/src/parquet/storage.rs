//! The bytes of a Parquet file, which several threads read at once by offset.

use std::fs::File;
use std::io::{self, BufReader};
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};
use positioned_io::{Cursor, ReadAt, Size};

use super::{Result, damaged};
use crate::Input;

/// Enough for the header of most pages.
const HEADER_BYTES: usize = 512;

/// The bytes and their number. The crate's own reader for files seeks, which threads cannot do side by side.
#[derive(Clone)]
pub(super) struct Storage(Arc<dyn ReadAt + Send + Sync>, u64);

impl Storage {
    pub(super) fn open(input: &Input<'_>) -> io::Result<Self> {
        let Some(file) = input.as_path().map(File::open).transpose()? else {
            // A copy, since blocks may outlive the input.
            return Ok(Self(Arc::new(input.as_bytes().to_vec()), input.as_bytes().len() as u64));
        };
        let len = file.size()?.unwrap_or(0);
        Ok(Self(Arc::new(file), len))
    }
}

impl ReadAt for Storage {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if offset < self.1 { self.0.read_at(offset, buffer) } else { Ok(0) }
    }
}

impl Length for Storage {
    fn len(&self) -> u64 {
        self.1
    }
}

impl ChunkReader for Storage {
    type T = BufReader<Cursor<Self>>;

    fn get_read(&self, offset: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, Cursor::new_pos(self.clone(), offset)))
    }

    fn get_bytes(&self, offset: u64, len: usize) -> Result<Bytes> {
        if offset.saturating_add(len as u64) > self.1 {
            return Err(damaged("a part lies beyond the end of the file"));
        }
        let mut bytes = vec![0; len];
        self.read_exact_at(offset, &mut bytes)?;
        Ok(bytes.into())
    }
}
