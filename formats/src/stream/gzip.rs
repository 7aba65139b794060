//! One gzip file, unpacked by several threads.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rapidgzip_core::{Decoder, ReadAt};

use super::decode::{Stream, blame};
use super::progress::Progress;
use super::span::read_at;
use crate::Error;

/// Each thread takes a part of about this size.
const BYTES_PER_THREAD: u64 = 1 << 20;
/// Unpacking from the middle of a file takes half as long again, so two threads gain nothing.
const FEWEST_THREADS: usize = 3;

/// The text of a file, if it is gzip and large enough for several threads.
pub(crate) fn unpack(
    file: &Arc<File>,
    size: u64,
    threads: usize,
    progress: Progress,
) -> Option<Stream<'static>> {
    let (threads, mut magic) = (threads.min((size / BYTES_PER_THREAD) as usize), [0; 2]);
    if threads < FEWEST_THREADS || read_at(file, &mut magic, 0).is_err() || magic != [0x1f, 0x8b] {
        return None;
    }
    let file = Watched { file: Arc::clone(file), size, reached: AtomicU64::new(0), progress };
    let text = Decoder::builder().decoder_threads(threads).build().ok()?.reader(file).ok()?;
    text.request_workers(threads).ok()?;
    Some(blame("gzip", text))
}

struct Watched {
    file: Arc<File>,
    size: u64,
    /// Some bytes are read twice, and count once.
    reached: AtomicU64,
    progress: Progress,
}

impl ReadAt for Watched {
    fn len(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let len =
            read_at(&self.file, buffer, offset).map_err(|it| io::Error::other(Error::io(it)))?;
        let end = self.size.min(offset + len as u64);
        self.progress.add(end.saturating_sub(self.reached.fetch_max(end, Relaxed)));
        Ok(len)
    }
}
