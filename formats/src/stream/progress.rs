//! How far reading has come.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::decode::Stream;
use crate::Error;

/// A live count of the bytes read, before decompression. Any thread may watch it.
#[derive(Debug, Clone)]
pub struct Progress {
    // Relaxed throughout: the count is only shown, and guards no other data.
    read: Arc<AtomicU64>,
    total: Option<u64>,
}

impl Progress {
    pub(crate) fn new(total: Option<u64>) -> Self {
        Self { read: Arc::default(), total }
    }

    /// The bytes taken from the inputs so far.
    pub fn bytes_read(&self) -> u64 {
        self.read.load(Relaxed)
    }

    /// The size of all inputs, unless one is a stream.
    pub fn bytes_total(&self) -> Option<u64> {
        self.total
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.read.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn watch<'a>(&self, stream: Stream<'a>) -> Stream<'a> {
        Box::new(CountingReader { stream, read: Arc::clone(&self.read) })
    }
}

struct CountingReader<'a> {
    stream: Stream<'a>,
    read: Arc<AtomicU64>,
}

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.stream.read(buffer) {
                Ok(len) => {
                    self.read.fetch_add(len as u64, Relaxed);
                    return Ok(len);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Wrapped, so that a decoder above does not pass it off as a corrupt archive.
                Err(error) => return Err(io::Error::other(Error::io(error))),
            }
        }
    }
}
