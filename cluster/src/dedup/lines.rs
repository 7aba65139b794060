//! A block of lines, and cutting the input into blocks.

use std::hash::BuildHasher;
use std::io::{self, Read};
use std::mem;

use hashbrown::DefaultHashBuilder;
use serde::{Deserialize, Serialize};

const READ_BYTES: usize = 64 << 10;
/// Places in a block are 32 bits.
const MOST_LINE_BYTES: usize = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u8", from = "u8")]
pub(super) enum Status {
    Undecided,
    New,
    Repeat,
}

impl From<Status> for u8 {
    fn from(status: Status) -> Self {
        status as Self
    }
}

impl From<u8> for Status {
    fn from(byte: u8) -> Self {
        [Self::Undecided, Self::New, Self::Repeat][usize::from(byte.min(2))]
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    end: u32,
    /// Computed once, with a random seed that only host 0 knows.
    hash: u32,
    status: Status,
}

/// Whole lines, each with its newline.
#[derive(Serialize, Deserialize)]
pub(super) struct Lines {
    #[serde(with = "serde_bytes")]
    text: Vec<u8>,
    lines: Vec<Line>,
}

impl Lines {
    /// The text, hash and status of each line.
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&[u8], u32, &mut Status)> {
        let (text, mut start) = (&self.text, 0);
        self.lines.iter_mut().map(move |Line { end, hash, status }| {
            let end = *end as usize;
            (&text[mem::replace(&mut start, end)..end], *hash, status)
        })
    }

    pub(super) fn has_undecided(&self) -> bool {
        self.lines.iter().any(|line| line.status == Status::Undecided)
    }

    pub(super) fn are_all_repeats(&self) -> bool {
        self.lines.iter().all(|line| line.status == Status::Repeat)
    }

    pub(super) fn into_new_text(mut self) -> Vec<u8> {
        let mut new = Vec::with_capacity(self.text.len());
        for (text, ..) in self.iter_mut().filter(|(.., status)| **status == Status::New) {
            new.extend_from_slice(text);
        }
        new
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.capacity() + self.lines.capacity() * size_of::<Line>()
    }
}

#[derive(Default)]
pub(super) struct Cutter {
    hasher: DefaultHashBuilder,
    /// The start of a line whose end has not been read.
    rest: Vec<u8>,
    is_at_end: bool,
}

impl Cutter {
    /// The lines that have arrived, waiting only for the first. After `None`, give the next input.
    pub(super) fn next(&mut self, input: &mut impl Read) -> io::Result<Option<Lines>> {
        if mem::take(&mut self.is_at_end) {
            return Ok(None);
        }
        let mut text = mem::take(&mut self.rest);
        loop {
            let known = text.len();
            if known >= MOST_LINE_BYTES {
                return Err(io::Error::other("a line is longer than 2 GiB"));
            }
            text.resize(known + READ_BYTES, 0);
            let count = match input.read(&mut text[known..]) {
                Ok(0) if known == 0 => return Ok(None),
                Ok(0) => {
                    (text[known], self.is_at_end) = (b'\n', true);
                    1
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
                count => count?,
            };
            text.truncate(known + count);
            if let Some(last) = memchr::memrchr(b'\n', &text[known..]) {
                self.rest = text.split_off(known + last + 1);
                return Ok(Some(self.index(text)));
            }
        }
    }

    fn index(&self, text: Vec<u8>) -> Lines {
        let mut start = 0;
        let lines = memchr::memchr_iter(b'\n', &text).map(|newline| {
            let hash = self.hasher.hash_one(&text[mem::replace(&mut start, newline + 1)..newline]);
            Line { end: start as u32, hash: hash as u32, status: Status::Undecided }
        });
        Lines { lines: lines.collect(), text }
    }
}
