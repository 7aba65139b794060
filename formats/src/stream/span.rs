//! Reading a regular file or bytes by offset, so that each block can be read by whoever parses it.
//!
//! A span is a range of bytes, chosen without a look at them. It owns the lines that *start* in it:
//! it skips the rest of a line that began earlier, and reads on to the end of its own last line.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr2;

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
    pub(crate) fn new(file: Seekable, whole: Range<u64>, counted: u64) -> Self {
        Self { file, left: whole.clone(), whole, counted }
    }

    /// Leaves all but one of `count` equal shares to other readers.
    pub(crate) fn share(self, index: usize, count: usize) -> Self {
        let Range { start, end } = self.whole;
        let cut = |share| start + (u128::from(end - start) * share as u128 / count as u128) as u64;
        Self { left: cut(index)..cut(index + 1), counted: self.counted.max(cut(index)), ..self }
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
        (text.ends_file, text.failure) = (self.is_last, None);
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
        let mut wanted = last + OVERLAP;
        let mut len = self.read(text, lent, offset, 0..wanted)?;
        let own = text.buffer.get(first..len.min(last)).unwrap_or_default();
        let start = match memchr2(b'\n', b'\r', own) {
            _ if self.starts_a_line => first,
            Some(end) => line_at(&text.buffer[..len], first + end).1,
            None => return Ok(0..0),
        };
        loop {
            let from = last.min(len);
            let (rest, end) = line_at(&text.buffer[..len], from);
            // A CR at the very end of what has been read may be half of a CRLF.
            if from + rest.len() + 1 < len || len < wanted {
                return Ok(start.min(end)..end);
            }
            if wanted >= last + MAX_LINE_BYTES {
                text.failure = Some(too_long());
                let whole = memchr::memrchr2(b'\n', b'\r', &text.buffer[start..last.max(start)]);
                return Ok(start..whole.map_or(start, |end| start + end + 1));
            }
            wanted = (2 * wanted).min(last + MAX_LINE_BYTES);
            len = self.read(text, lent, offset, len..wanted)?;
        }
    }

    /// Reads a part of the buffer, which begins at `offset` in the file. Gives how far it is filled,
    /// which is less than was asked for only at the end of the file.
    fn read(
        &self,
        text: &mut WholeRecords,
        lent: &[&[u8]],
        offset: u64,
        part: Range<usize>,
    ) -> io::Result<usize> {
        if part.start == 0 {
            text.shrink(part.end);
        }
        if text.buffer.len() < part.end {
            text.buffer.reserve_exact(part.end - text.buffer.len());
            text.buffer.resize(part.end, 0);
        }
        let mut len = part.start;
        let file = match &self.file {
            Seekable::File(file) => file,
            &Seekable::Bytes(index) => {
                let bytes = lent
                    .get(index)
                    .ok_or_else(|| io::Error::other("the block needs its loader"))?;
                let mut rest = bytes.get(offset as usize + len..).unwrap_or_default();
                return Ok(len + rest.read(&mut text.buffer[part])?);
            }
        };
        while len < part.end {
            match read_at(file, &mut text.buffer[len..part.end], offset + len as u64) {
                Ok(0) => return shrunk(file, self.size, offset + len as u64).map(|()| len),
                Ok(more) => len += more,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(len)
    }
}

/// Fails if a file that had `size` has ended early, at `end`. Those of sysfs all claim a page.
pub(super) fn shrunk(file: &File, size: u64, end: u64) -> io::Result<()> {
    let is_cut = end < size && (file.metadata()?.len() != size || !matches!(size, 4096 | 65_536));
    if is_cut { Err(io::Error::other("the file was truncated while it was read")) } else { Ok(()) }
}

#[cfg(unix)]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(not(unix))]
pub(crate) fn read_at(_: &File, _: &mut [u8], _: u64) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
