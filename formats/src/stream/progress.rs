//! How far reading has come.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::decode::{Stream, from_fn};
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

    pub(crate) fn watch<'a>(&self, mut stream: Stream<'a>) -> Stream<'a> {
        let progress = self.clone();
        from_fn(move |buffer| {
            loop {
                match stream.read(buffer).inspect(|&len| progress.add(len as u64)) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    // Wrapped, so that a decoder above does not pass it off as a corrupt archive.
                    read => return read.map_err(|error| io::Error::other(Error::io(error))),
                }
            }
        })
    }
}
