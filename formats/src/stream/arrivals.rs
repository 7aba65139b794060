//! Whole lines as soon as they arrive, for a stream that cannot wait for a block to fill.

use std::io::{self, Cursor, Read};
use std::mem;

use memchr::{memchr2, memrchr2};

use super::Input;
use super::decode::{MAGIC_BYTES, Stream, decode};
use super::source::{MAX_LINE_BYTES, too_long};
use crate::{Error, ErrorKind};

const READ_BYTES: usize = 32 << 10;

pub(crate) struct Arrivals<'a> {
    pub may_block: bool,
    /// Whether the last line has been given, and had no line end.
    pub has_open_line: bool,
    stream: Stream<'a>,
    is_decoded: bool,
    has_ended: bool,
    /// Holds `len` bytes, of which the first `given` have been handed out.
    buffer: Vec<u8>,
    len: usize,
    given: usize,
    /// The last line ended in a CR, so an LF that comes next belongs to it.
    after_cr: bool,
}

impl<'a> Arrivals<'a> {
    pub(crate) fn open(input: Input<'a>) -> Result<Self, Error> {
        let name = input.name.clone();
        if input.as_path().is_some_and(|path| path.is_dir()) {
            let cause = "is a folder, and updates come from one file or stream";
            return Err(Error::new(ErrorKind::Io, cause).in_file(&name));
        }
        let may_block = input.size.is_none() && !input.as_path().is_some_and(|path| path.is_file());
        let stream = input
            .open()
            .map(|(stream, _)| stream)
            .map_err(|error| Error::io(&error).in_file(&name))?;
        Ok(Self { is_decoded: false, ..Self::of_text(may_block, stream) })
    }

    fn of_text(may_block: bool, stream: Stream<'a>) -> Self {
        let buffer = Vec::new();
        Self {
            may_block,
            has_open_line: false,
            stream,
            is_decoded: true,
            has_ended: false,
            buffer,
            len: 0,
            given: 0,
            after_cr: false,
        }
    }

    /// Takes out the text that has not been given yet, and puts `given` lines back before it.
    pub(crate) fn take_text(&mut self, mut given: Vec<u8>) -> Stream<'a> {
        let old = mem::replace(self, Self::of_text(self.may_block, Box::new(io::empty())));
        if let (true, Some(last)) = (old.after_cr, given.last_mut()) {
            *last = b'\r';
        }
        given.extend_from_slice(&old.buffer[old.given..old.len]);
        Box::new(Cursor::new(given).chain(if old.has_ended {
            Box::new(io::empty())
        } else {
            old.stream
        }))
    }

    /// Goes on with this text, once the old one has been [taken](Self::take_text).
    pub(crate) fn replace_text(&mut self, text: Stream<'a>) {
        self.stream = text;
    }

    /// Waits for at least one more line, and gives all that are whole. `None` is the end.
    pub(crate) fn lines(&mut self) -> Result<Option<&[u8]>, Error> {
        if !mem::replace(&mut self.is_decoded, true) {
            self.decode().map_err(|error| Error::io(&error))?;
        }
        self.buffer.copy_within(self.given..self.len, 0);
        self.len -= mem::take(&mut self.given);
        // One long line should not make the buffer large for good.
        self.buffer.truncate(self.len + READ_BYTES);
        self.buffer.shrink_to(4 * READ_BYTES);
        while self.given == 0 && !self.has_ended {
            let old = self.len;
            if old >= MAX_LINE_BYTES {
                return Err(too_long());
            }
            self.buffer.resize(MAX_LINE_BYTES.min(old + READ_BYTES), 0);
            self.len += read(&mut self.stream, &mut self.buffer[old..])
                .map_err(|error| Error::io(&error))?;
            self.has_ended = self.len == old;
            self.has_open_line |= self.has_ended && old > 0;
            self.given = match memrchr2(b'\n', b'\r', &self.buffer[old..self.len]) {
                Some(end) => old + end + 1,
                None if self.has_ended => old,
                None => 0,
            };
        }
        let text = &self.buffer[..self.given];
        let after_cr = mem::replace(&mut self.after_cr, text.ends_with(b"\r"));
        Ok((!text.is_empty()).then(|| &text[usize::from(after_cr && text[0] == b'\n')..]))
    }

    /// Peels off compression and UTF-16. Telling them takes more bytes than a first line may have,
    /// so a short line that starts like text is not kept waiting.
    fn decode(&mut self) -> io::Result<()> {
        let (mut head, mut len) = (vec![0; MAGIC_BYTES as usize], 0);
        let mut rest = mem::replace(&mut self.stream, Box::new(io::empty()));
        let mut is_text = false;
        while len < head.len() && !is_text {
            match read(&mut rest, &mut head[len..])? {
                // A terminal would wait for more if asked again after its end.
                0 => {
                    rest = Box::new(io::empty());
                    break;
                }
                more => len += more,
            }
            is_text = len < head.len() && is_line_of_text(&head[..len]);
        }
        head.truncate(len);
        let whole = Box::new(Cursor::new(head).chain(rest));
        self.stream = if is_text { whole } else { decode(whole)?.0 };
        Ok(())
    }
}

fn is_line_of_text(head: &[u8]) -> bool {
    let may_be_encoded = matches!(
        head,
        [0x1f | 0xfe | 0xff | 0, ..]
            | [_, 0, ..]
            | [0x28, 0xb5, ..]
            | [_, 0x2a, 0x4d, 0x18, ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', ..]
    );
    !may_be_encoded && memchr2(b'\n', b'\r', head).is_some()
}

fn read(stream: &mut Stream<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
