//! The bytes of a Parquet file, which several threads read at once by offset.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};

use super::{Result, damaged};
use crate::Input;
use crate::stream::read_at;

/// Enough for the header of most pages.
const HEADER_BYTES: usize = 512;

/// The crate's own reader for files seeks, which threads cannot do side by side.
#[derive(Clone)]
pub(super) enum Storage {
    File(Arc<File>, u64),
    Memory(Bytes),
}

impl Storage {
    pub(super) fn open(input: &Input<'_>) -> io::Result<Self> {
        match input.as_path() {
            Some(path) if cfg!(unix) => {
                let file = File::open(path)?;
                let len = file.metadata()?.len();
                Ok(Self::File(Arc::new(file), len))
            }
            Some(path) => Ok(Self::Memory(std::fs::read(path)?.into())),
            // A copy, since blocks may outlive the input.
            None => Ok(Self::Memory(Bytes::copy_from_slice(input.as_bytes().unwrap_or_default()))),
        }
    }
}

impl Length for Storage {
    fn len(&self) -> u64 {
        match self {
            Self::File(_, len) => *len,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }
}

impl ChunkReader for Storage {
    type T = BufReader<StorageCursor>;

    fn get_read(&self, offset: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, StorageCursor { storage: self.clone(), offset }))
    }

    fn get_bytes(&self, offset: u64, len: usize) -> Result<Bytes> {
        if offset.saturating_add(len as u64) > self.len() {
            return Err(damaged("a part lies beyond the end of the file"));
        }
        if let Self::Memory(bytes) = self {
            return Ok(bytes.slice(offset as usize..offset as usize + len));
        }
        let mut bytes = vec![0; len];
        StorageCursor { storage: self.clone(), offset }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

pub(super) struct StorageCursor {
    storage: Storage,
    offset: u64,
}

impl Read for StorageCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = match &self.storage {
            _ if self.offset >= self.storage.len() => 0,
            Storage::File(file, _) => read_at(file, buffer, self.offset)?,
            Storage::Memory(bytes) => (&bytes[self.offset as usize..]).read(buffer)?,
        };
        self.offset += len as u64;
        Ok(len)
    }
}
