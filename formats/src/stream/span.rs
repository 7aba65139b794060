//! Reading a regular file or bytes by offset, so that each block can be read by whoever parses it.
//!
//! A span is a range of bytes, chosen without a look at them. It owns the lines that *start* in it:
//! it skips the rest of a line that began earlier, and reads on to the end of its own last line.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr2;
use rapidgzip_core::ReadAt;

use super::decode::{Stream, from_fn};
use super::progress::Progress;
use super::source::{MAX_LINE_BYTES, WholeRecords, too_long};
use crate::Error;
use crate::syntax::line_at;

/// How far past its range a span reads at first, for the end of its last line.
const OVERLAP: usize = 256;
/// Reads begin at a multiple of this. Some AMD processors copy eight times as slowly if the source
/// and the destination are a few bytes out of step.
const ALIGNMENT: u64 = 64;

#[derive(Clone)]
pub(crate) enum Seekable {
    File(Arc<File>),
    /// A block cannot borrow bytes, so it has their index in a [`Loader`](crate::Loader).
    Bytes(usize),
}

/// The part of a file that has not been handed out yet.
pub(crate) struct Spans {
    file: Seekable,
    /// It starts at the start of a line.
    whole: Range<u64>,
    /// What is still to be read of it.
    left: Range<u64>,
    /// The bytes up to here have been counted as read.
    counted: u64,
}

pub(crate) struct Span {
    pub(crate) file: Seekable,
    range: Range<u64>,
    starts_a_line: bool,
    /// That of the file when the reading began.
    size: u64,
    pub(crate) is_last: bool,
}

impl Spans {
    /// Takes the share with this index among so many equal ones.
    pub(crate) fn new(
        file: Seekable,
        whole: Range<u64>,
        counted: u64,
        [index, count]: [usize; 2],
    ) -> Self {
        let Range { start, end } = whole;
        let cut = |share| start + (u128::from(end - start) * share as u128 / count as u128) as u64;
        Self { file, whole, left: cut(index)..cut(index + 1), counted: counted.max(cut(index)) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.left.is_empty()
    }

    pub(crate) fn take(&mut self, bytes: usize, progress: &Progress) -> Span {
        let range = self.left.start..self.left.end.min(self.left.start + bytes as u64);
        progress.add(range.end.saturating_sub(self.counted));
        (self.left.start, self.counted) = (range.end, self.counted.max(range.end));
        let (starts_a_line, is_last) =
            (range.start == self.whole.start, range.end == self.whole.end);
        Span { file: self.file.clone(), range, starts_a_line, size: self.whole.end, is_last }
    }
}

impl Span {
    /// Fills `text` with the lines that start in the span.
    pub(crate) fn load(&self, text: &mut WholeRecords, lent: &[&[u8]]) {
        *text = WholeRecords { ends_file: self.is_last, ..WholeRecords::default() };
        text.records = self.find_lines(text, lent).unwrap_or_else(|error| {
            text.failure = Some(Error::io(error));
            0..0
        });
    }

    fn find_lines(&self, text: &mut WholeRecords, lent: &[&[u8]]) -> io::Result<Range<usize>> {
        // A line starts at the first byte if the byte before that ends one.
        let before = self.range.start - u64::from(!self.starts_a_line);
        let offset = before / ALIGNMENT * ALIGNMENT;
        let [first, last] = [before, self.range.end - 1].map(|at| (at - offset) as usize);
        let (mut wanted, buffer) = (last + OVERLAP, &mut text.buffer);
        self.read(buffer, lent, offset, wanted)?;
        let own = buffer.get(first..buffer.len().min(last)).unwrap_or_default();
        let start = match memchr2(b'\n', b'\r', own) {
            _ if self.starts_a_line => first,
            Some(end) => line_at(buffer, first + end).1,
            None => return Ok(0..0),
        };
        loop {
            let from = last.min(buffer.len());
            let (rest, end) = line_at(buffer, from);
            // A CR at the very end of what has been read may be half of a CRLF.
            if from + rest.len() + 1 < buffer.len() || buffer.len() < wanted {
                return Ok(start.min(end)..end);
            } else if wanted >= last + MAX_LINE_BYTES {
                text.failure = Some(too_long());
                let whole = memchr::memrchr2(b'\n', b'\r', &buffer[start..last.max(start)]);
                return Ok(start..whole.map_or(start, |end| start + end + 1));
            }
            wanted = (2 * wanted).min(last + MAX_LINE_BYTES);
            self.read(buffer, lent, offset, wanted)?;
        }
    }

    /// Reads on until the buffer, which begins at `offset` in the file, has so many bytes or the file ends.
    fn read(
        &self,
        buffer: &mut Vec<u8>,
        lent: &[&[u8]],
        offset: u64,
        wanted: usize,
    ) -> io::Result<()> {
        buffer.reserve_exact(wanted - buffer.len());
        while let (len @ 1.., at) = (wanted - buffer.len(), offset + buffer.len() as u64) {
            let more = match self.file {
                Seekable::File(ref file) => {
                    checked(&**file, self.size, at, || append(file, at, len, buffer))?
                }
                Seekable::Bytes(index) if index < lent.len() => {
                    let rest = lent[index].get(at as usize..).unwrap_or_default();
                    buffer.write(&rest[..len.min(rest.len())])?
                }
                Seekable::Bytes(_) => return Err(io::Error::other("the block needs its loader")),
            };
            if more == 0 {
                break;
            }
        }
        Ok(())
    }
}

/// Adds up to so many bytes from an offset to a buffer that has room for them, and gives how many.
fn append(file: &File, offset: u64, most: usize, buffer: &mut Vec<u8>) -> io::Result<usize> {
    let start = buffer.len();
    // Zeroing the room first would cost a thirtieth of the time of plain lines.
    #[cfg(unix)]
    let read = rustix::io::pread(file, rustix::buffer::spare_capacity(buffer), offset)
        .map_err(io::Error::from);
    #[cfg(not(unix))]
    let read = {
        buffer.resize(start + most, 0);
        file.read_at(offset, &mut buffer[start..])
    };
    let read = read.map(|len| len.min(most));
    buffer.truncate(start + read.as_ref().unwrap_or(&0));
    read
}

/// The bytes of a file from an offset on, which fail if it ends before the size that it had.
pub(crate) fn file_from(file: Arc<dyn ReadAt>, size: u64, mut offset: u64) -> Stream<'static> {
    from_fn(move |buffer| {
        checked(&*file, size, offset, || file.read_at(offset, buffer))
            .inspect(|&len| offset += len as u64)
    })
}

/// Reads at an offset, and fails if a file that had `size` ends early. Those of sysfs all claim a page.
fn checked(
    file: &dyn ReadAt,
    size: u64,
    offset: u64,
    mut read: impl FnMut() -> io::Result<usize>,
) -> io::Result<usize> {
    let is_sysfs = || matches!(size, 4096 | 65_536) && file.len().is_ok_and(|len| len == size);
    match read() {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => {
            checked(file, size, offset, read)
        }
        Ok(0) if offset < size && !is_sysfs() => Err(truncated()),
        read => read,
    }
}

pub(super) fn truncated() -> io::Error {
    io::Error::other("the file was truncated while it was read")
}
