//! Decoded bytes, with lookahead for detection and a cut at a record boundary for blocks.

use std::io::{self, BufRead, Read};
use std::mem::{replace, take};
use std::ops::Range;

use super::decode::Stream;
use crate::syntax::{is_report, last_line_end, line_at};
use crate::{Error, ErrorKind};

pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;
const LONG_RECORD_BYTES: usize = 1 << 20;
const LEAST_READ_BYTES: usize = 32 << 10;

/// Gives the length of the records that are sure to be whole, whatever follows a text.
pub(crate) trait RecordCutter: Fn(&[u8]) -> Option<usize> {}

impl<F: Fn(&[u8]) -> Option<usize>> RecordCutter for F {}

/// A run of whole records.
#[derive(Default)]
pub(crate) struct WholeRecords {
    pub buffer: Vec<u8>,
    /// Where in the buffer the records are.
    pub records: Range<usize>,
    pub ends_file: bool,
    /// What stopped the reader after these records. It waits here since only step 3 knows the line.
    pub failure: Option<Error>,
}

impl WholeRecords {
    pub(crate) fn records(&self) -> &[u8] {
        &self.buffer[self.records.clone()]
    }
}

#[derive(Default)]
pub(crate) struct Source<'a> {
    /// Gone once it has ended or failed.
    stream: Option<Stream<'a>>,
    failure: Option<Error>,
    /// Bytes taken from the stream, of which those from `start` on are not yet consumed.
    held: Vec<u8>,
    start: usize,
    /// The lines that detection has consumed.
    lines: u64,
    /// How many bytes have been taken from the stream.
    pulled: u64,
    /// How many of the consumed lines were a `?`.
    pub(crate) reports: usize,
    /// The last line that arrived ended in a CR, so an LF that comes next belongs to it.
    pub(crate) is_after_cr: bool,
}

impl<'a> Source<'a> {
    pub(crate) fn new(stream: Stream<'a>) -> Self {
        Self { stream: Some(stream), ..Self::default() }
    }

    /// Which bytes of the stream have been taken and not consumed, unless it has failed.
    pub(crate) fn lookahead(&self) -> Option<Range<u64>> {
        self.failure.is_none().then(|| self.pulled - self.unread().len() as u64..self.pulled)
    }

    /// The number of the next line, from 1.
    pub(crate) fn line_number(&self) -> u64 {
        self.lines + 1
    }

    /// The next `len` bytes, or all that are left. They do not depend on how reads were split.
    pub(crate) fn peek(&mut self, len: usize) -> Result<&[u8], Error> {
        self.pull(len);
        let rest = self.unread();
        match &self.failure {
            Some(failure) if rest.len() < len => Err(failure.clone()),
            _ => Ok(&rest[..len.min(rest.len())]),
        }
    }

    /// The whole lines among the next `len` bytes, and at least one unless the file has ended.
    pub(crate) fn peek_lines(&mut self, mut len: usize) -> Result<&[u8], Error> {
        let end = loop {
            let text = self.peek(len)?;
            match last_line_end(text) {
                _ if text.len() < len => break text.len(),
                Some(end) => break end,
                None if len >= MAX_LINE_BYTES => return Err(too_long().at_line(self.line_number())),
                None => len = MAX_LINE_BYTES.min(2 * len),
            }
        };
        self.peek(end)
    }

    pub(crate) fn peek_line(&mut self) -> Result<Option<&[u8]>, Error> {
        let text = self.peek_lines(128)?;
        Ok((!text.is_empty()).then(|| line_at(text, 0).0))
    }

    /// Consumes a line that has been peeked at.
    pub(crate) fn skip_line(&mut self) {
        let (line, next) = line_at(&self.held, self.start);
        (self.start, self.lines) = (next, self.lines + 1);
        self.reports += usize::from(is_report(line));
    }

    /// The bytes that have been taken from the stream, and not consumed.
    pub(crate) fn unread(&self) -> &[u8] {
        &self.held[self.start..]
    }

    /// Puts text before those.
    pub(crate) fn prepend(&mut self, text: &[u8]) {
        self.held.splice(..take(&mut self.start), text.iter().copied());
    }

    /// Fills `text` with the records that have arrived, and waits only if there is none. The file ends with what
    /// is left after its last line end. At a failure, that stays [unread](Self::unread).
    pub(crate) fn fill_eagerly(
        &mut self,
        text: &mut WholeRecords,
        may_pause: bool,
        cut: impl RecordCutter,
    ) {
        // A long record is scanned again only if it may have ended.
        let (mut scanned, mut may_close) = (0, true);
        loop {
            let new = &self.unread()[scanned..];
            let has_line_end = memchr::memchr2(b'\n', b'\r', new).is_some();
            may_close |= new.contains(&b'"') || scanned < LONG_RECORD_BYTES;
            scanned += new.len();
            // A line that has arrived is whole, even if its CR may yet get an LF.
            let is_whole = || cut(&[self.unread(), b"\n"].concat()) == Some(scanned + 1);
            if may_pause && new.ends_with(b"\r") && is_whole() {
                self.is_after_cr = true;
                return self.give(text, scanned, Ok(false));
            } else if has_line_end
                && take(&mut may_close)
                && let Some(end) = cut(self.unread())
            {
                return self.give(text, end, Ok(false));
            } else if self.failure.is_some() || scanned >= MAX_LINE_BYTES {
                return self.give(text, 0, Err(self.failure.clone().unwrap_or_else(too_long)));
            } else if self.stream.is_none() {
                return self.give(text, scanned, Ok(true));
            }
            self.pull(scanned + 1);
            if take(&mut self.is_after_cr) && self.unread().get(scanned) == Some(&b'\n') {
                self.held.remove(self.start + scanned);
            }
        }
    }

    /// Fills `text` with about `target` bytes, up to where `cut` says that the last record ends.
    pub(crate) fn fill(
        &mut self,
        text: &mut WholeRecords,
        mut target: usize,
        cut: impl RecordCutter,
    ) {
        let (len, is_last) = loop {
            match self.peek(target) {
                Err(failure) => break (cut(self.unread()).unwrap_or(0), Err(failure)),
                Ok(rest) if rest.len() < target => break (rest.len(), Ok(true)),
                Ok(next) if let Some(end) = cut(next) => break (end, Ok(false)),
                Ok(_) if target >= MAX_LINE_BYTES => break (0, Err(too_long())),
                Ok(_) => target = MAX_LINE_BYTES.min(2 * target),
            }
        };
        self.give(text, len, is_last);
    }

    fn give(&mut self, text: &mut WholeRecords, len: usize, is_last: Result<bool, Error>) {
        let (start, end) = (self.start, self.start + len);
        // The shorter of the two parts is copied.
        (text.buffer, text.records, self.start) = if 2 * len > self.held.len() {
            let rest = self.held.split_off(end);
            (replace(&mut self.held, rest), start..end, 0)
        } else {
            (self.held[start..end].into(), 0..len, end)
        };
        (text.ends_file, text.failure) = (is_last != Ok(false), is_last.err());
    }

    /// Reads until so many bytes are unread, or the stream has ended.
    fn pull(&mut self, wanted: usize) {
        let mut len = self.unread().len();
        if len >= wanted || self.stream.is_none() {
            return;
        }
        self.held.drain(..take(&mut self.start));
        self.held.resize(wanted.max(len + LEAST_READ_BYTES), 0);
        // One long line should not make the buffer large for good.
        self.held.shrink_to(4 * self.held.len());
        while let Some(stream) = self.stream.as_mut().filter(|_| len < wanted) {
            match stream.read(&mut self.held[len..]) {
                Ok(more @ 1..) => (len, self.pulled) = (len + more, self.pulled + more as u64),
                end => (self.stream, self.failure) = (None, end.err().map(Error::io)),
            }
        }
        self.held.truncate(len);
    }
}

/// For the readers that do not take whole lines.
impl BufRead for Source<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1).map_err(io::Error::other)?;
        Ok(self.unread())
    }

    fn consume(&mut self, len: usize) {
        self.lines += memchr::memchr_iter(b'\n', &self.unread()[..len]).count() as u64;
        self.start += len;
    }
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}

pub(crate) fn too_long() -> Error {
    let cause = "the line, or a quoted field that starts on it, reaches the limit of 64 MiB";
    Error::new(ErrorKind::Limit, cause)
}
