//! Decoded bytes, with lookahead for detection and a cut at a record boundary for blocks.

use std::io::{self, BufRead, Read};
use std::mem::take;
use std::ops::Range;

use super::decode::Stream;
use crate::syntax::{is_report, last_line_end, line_at};
use crate::{Error, ErrorKind};

pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;
const LOOKAHEAD_BYTES: usize = 64 << 10;

/// Gives the length of the records that are sure to be whole, whatever follows a text.
pub(crate) trait RecordCutter: Fn(&[u8]) -> Option<usize> {}

impl<F: Fn(&[u8]) -> Option<usize>> RecordCutter for F {}

/// A run of whole records.
#[derive(Default)]
pub(crate) struct WholeRecords {
    /// Initialised throughout, so that a read can go straight into it.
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

    /// One long line should not make a block large for good.
    pub(super) fn shrink(&mut self, usual_bytes: usize) {
        if self.buffer.len() > 4 * usual_bytes.max(LOOKAHEAD_BYTES) {
            self.buffer = Vec::new();
        }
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
        let held = (self.held.len() - self.start) as u64;
        self.failure.is_none().then_some(self.pulled - held..self.pulled)
    }

    /// The number of the next line, from 1.
    pub(crate) fn line_number(&self) -> u64 {
        self.lines + 1
    }

    /// The next `len` bytes, or all that are left. They do not depend on how reads were split.
    pub(crate) fn peek(&mut self, len: usize) -> Result<&[u8], Error> {
        if self.held.len() - self.start < len && self.stream.is_some() {
            let mut held = take(&mut self.held);
            held.drain(..take(&mut self.start));
            let old = held.len();
            held.resize(len.max(LOOKAHEAD_BYTES), 0);
            let new = self.pull(&mut held[old..]);
            held.truncate(old + new);
            self.held = held;
        }
        let rest = &self.held[self.start..];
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

    /// Drops them, as the stream has been moved.
    pub(crate) fn forget(&mut self) {
        self.start = self.held.len();
    }

    /// Fills `text` with the records that have arrived, and waits only if there is none. The file ends with what
    /// is left after its last line end. At a failure, that stays [unread](Self::unread).
    pub(crate) fn fill_eagerly(
        &mut self,
        text: &mut WholeRecords,
        may_pause: bool,
        cut: impl RecordCutter,
    ) {
        (text.ends_file, text.failure) = (false, None);
        // A long record is scanned again only if it may have ended.
        let (mut scanned, mut may_close) = (0, true);
        let end = loop {
            let new = &self.unread()[scanned..];
            let has_line_end = memchr::memchr2(b'\n', b'\r', new).is_some();
            may_close |= new.contains(&b'"') || scanned < 16 * LOOKAHEAD_BYTES;
            scanned += new.len();
            // A line that has arrived is whole, even if its CR may yet get an LF.
            let is_whole = || cut(&[self.unread(), b"\n"].concat()) == Some(scanned + 1);
            if may_pause && new.ends_with(b"\r") && is_whole() {
                self.is_after_cr = true;
                break scanned;
            } else if has_line_end
                && take(&mut may_close)
                && let Some(end) = cut(self.unread())
            {
                break end;
            } else if self.stream.is_none() || scanned >= MAX_LINE_BYTES {
                text.failure = self.failure.clone().or((scanned >= MAX_LINE_BYTES).then(too_long));
                text.ends_file = true;
                break if text.failure.is_some() { 0 } else { scanned };
            }
            self.pull_once();
        };
        text.shrink(LOOKAHEAD_BYTES);
        text.buffer.clear();
        text.buffer.extend_from_slice(&self.unread()[..end]);
        (text.records, self.start) = (0..end, self.start + end);
    }

    fn pull_once(&mut self) {
        self.held.drain(..take(&mut self.start));
        let old = self.held.len();
        // One long line should not make the buffer large for good.
        self.held.shrink_to(4 * old.max(LOOKAHEAD_BYTES));
        let mut arrived = [0; LOOKAHEAD_BYTES / 2];
        let len = self.read_once(&mut arrived);
        let is_rest_of_crlf = take(&mut self.is_after_cr) && arrived[..len].starts_with(b"\n");
        self.held.extend_from_slice(&arrived[usize::from(is_rest_of_crlf)..len]);
    }

    fn read_once(&mut self, buffer: &mut [u8]) -> usize {
        let read = self.stream.as_mut().map_or(Ok(0), |stream| stream.read(buffer));
        let len = read.unwrap_or_else(|error| {
            self.failure = Some(Error::io(error));
            0
        });
        self.stream.take_if(|_| len == 0);
        self.pulled += len as u64;
        len
    }

    /// Fills `text` with about `target` bytes, up to where `cut` says that the last record ends.
    pub(crate) fn fill(&mut self, text: &mut WholeRecords, target: usize, cut: impl RecordCutter) {
        text.shrink(target);
        let (mut len, mut wanted) = (0, target);
        (text.ends_file, text.failure) = (false, None);
        text.records = 0..loop {
            if text.buffer.len() < wanted {
                text.buffer.resize(wanted, 0);
            }
            len += self.take_into(&mut text.buffer[len..wanted]);
            let filled = &text.buffer[..len];
            if len < wanted {
                text.ends_file = true;
                text.failure = self.failure.take();
                break if text.failure.is_some() { cut(filled).unwrap_or(0) } else { len };
            } else if let Some(end) = cut(filled) {
                self.put_back(&filled[end..]);
                break end;
            } else if wanted >= MAX_LINE_BYTES {
                (text.ends_file, text.failure) = (true, Some(too_long()));
                break 0;
            }
            wanted = MAX_LINE_BYTES.min(2 * wanted);
        };
    }

    /// Fills the buffer with held bytes and then new ones. It stays short only at the end.
    fn take_into(&mut self, buffer: &mut [u8]) -> usize {
        let len = buffer.len().min(self.held.len() - self.start);
        buffer[..len].copy_from_slice(&self.held[self.start..][..len]);
        self.start += len;
        len + self.pull(&mut buffer[len..])
    }

    /// Undoes the taking of the last bytes.
    fn put_back(&mut self, tail: &[u8]) {
        if self.start < self.held.len() {
            self.start -= tail.len();
        } else {
            self.held.clear();
            self.held.extend_from_slice(tail);
            self.start = 0;
        }
    }

    fn pull(&mut self, buffer: &mut [u8]) -> usize {
        let mut len = 0;
        while len < buffer.len() && self.stream.is_some() {
            len += self.read_once(&mut buffer[len..]);
        }
        len
    }
}

/// For the readers that do not take whole lines.
impl BufRead for Source<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1).map_err(io::Error::other)?;
        Ok(&self.held[self.start..])
    }

    fn consume(&mut self, len: usize) {
        self.lines += memchr::memchr_iter(b'\n', &self.held[self.start..][..len]).count() as u64;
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
