//! One gzip file, unpacked by several threads.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rapidgzip_core::{DecodeError, Decoder, ReadAt};

use super::decode::{Stream, blame, from_fn};
use super::progress::Progress;
use crate::Error;

/// The decoder leaves a smaller file to one thread.
const FEWEST_BYTES: u64 = 16 << 20;
/// Unpacking from the middle of a file takes half as long again, so two threads gain nothing.
const FEWEST_THREADS: usize = 3;
/// Each takes about 14 MB, and more would outrun the stage that takes their text.
const MOST_THREADS: usize = 12;

/// The text of a file, if it is gzip and large enough for several threads.
pub(crate) fn unpack(
    file: &Arc<File>,
    size: u64,
    threads: usize,
    progress: Progress,
) -> Option<Stream<'static>> {
    let (threads, mut magic) = (threads.min(MOST_THREADS), [0; 2]);
    let is_worth_it = threads >= FEWEST_THREADS && size >= FEWEST_BYTES;
    if !is_worth_it || file.read_at(0, &mut magic).is_err() || magic != [0x1f, 0x8b] {
        return None;
    }
    let file = Watched { file: Arc::clone(file), size, reached: AtomicU64::new(0), progress };
    let mut text = Decoder::builder().decoder_threads(threads).build().ok()?.reader(file).ok()?;
    text.request_workers(threads).ok()?;
    Some(blame("gzip", from_fn(move |buffer| text.read(buffer).map_err(excuse_data))))
}

/// A failure of the disk or of a thread is no fault of the data.
fn excuse_data(error: io::Error) -> io::Error {
    io::Error::other(match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(DecodeError::Io { source, .. }) if source.raw_os_error().is_some() => {
            Error::io(&**source)
        }
        Some(DecodeError::WorkerPanicked) => Error::io(error),
        _ => return error,
    })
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
        let len = self.file.read_at(offset, buffer)?;
        let end = self.size.min(offset + len as u64);
        self.progress.add(end.saturating_sub(self.reached.fetch_max(end, Relaxed)));
        Ok(len)
    }
}
