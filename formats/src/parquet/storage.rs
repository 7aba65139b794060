//! The bytes of a Parquet file, which several threads read at once by offset.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};
use rapidgzip_core::ReadAt;

use super::{Result, damaged};
use crate::Input;
use crate::stream::{Stream, file_from};

/// Enough for the header of most pages.
const HEADER_BYTES: usize = 512;

/// The bytes and their number. The crate's own reader for files seeks, which threads cannot do side by side.
pub(super) struct Storage(Arc<dyn ReadAt>, u64);

impl Storage {
    pub(super) fn open(input: &Input<'_>) -> io::Result<Self> {
        let Some(file) = input.as_path().map(File::open).transpose()? else {
            // A copy, since blocks may outlive the input.
            return Ok(Self(Arc::new(input.as_bytes().to_vec()), input.as_bytes().len() as u64));
        };
        let len = file.metadata()?.len();
        Ok(Self(Arc::new(file), len))
    }
}

impl Length for Storage {
    fn len(&self) -> u64 {
        self.1
    }
}

impl ChunkReader for Storage {
    type T = BufReader<Stream<'static>>;

    fn get_read(&self, offset: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, file_from(Arc::clone(&self.0), self.1, offset)))
    }

    fn get_bytes(&self, offset: u64, len: usize) -> Result<Bytes> {
        if offset.saturating_add(len as u64) > self.1 {
            return Err(damaged("a part lies beyond the end of the file"));
        }
        let mut bytes = vec![0; len];
        file_from(Arc::clone(&self.0), self.1, offset).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
