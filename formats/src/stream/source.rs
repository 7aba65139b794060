//! Decoded bytes, with lookahead for detection and a cut at a record boundary for blocks.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use super::decode::Stream;
use crate::syntax::{last_line_end, line_at};
use crate::{Error, ErrorKind};

pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;
const LOOKAHEAD_BYTES: usize = 64 << 10;

/// A run of whole records.
#[derive(Default)]
pub(crate) struct Text {
    /// Initialised throughout, so that a read can go straight into it.
    pub buffer: Vec<u8>,
    /// Where in the buffer the records are.
    pub records: Range<usize>,
    pub ends_file: bool,
    /// What stopped the reader after these records. It waits here since only step 3 knows the line.
    pub failure: Option<Error>,
}

impl Text {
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
}

impl<'a> Source<'a> {
    pub(crate) fn new(stream: Stream<'a>) -> Self {
        Self {
            stream: Some(stream),
            failure: None,
            held: Vec::new(),
            start: 0,
            lines: 0,
            pulled: 0,
        }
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
            let mut held = std::mem::take(&mut self.held);
            held.drain(..std::mem::take(&mut self.start));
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
        self.start = line_at(&self.held, self.start).1;
        self.lines += 1;
    }

    /// Fills `text` with about `target` bytes, up to where `cut` says that the last record ends.
    pub(crate) fn fill(
        &mut self,
        text: &mut Text,
        target: usize,
        cut: impl Fn(&[u8]) -> Option<usize>,
    ) {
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
        while let Some(stream) = self.stream.as_mut().filter(|_| len < buffer.len()) {
            match stream.read(&mut buffer[len..]) {
                Ok(0) => self.stream = None,
                Ok(more) => len += more,
                Err(error) => (self.stream, self.failure) = (None, Some(Error::io(&error))),
            }
        }
        self.pulled += len as u64;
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
    Error::new(
        ErrorKind::Limit,
        "the line, or a quoted field that starts on it, reaches the limit of 64 MiB",
    )
}
