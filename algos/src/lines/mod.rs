//! Bytes as blocks of whole lines. Only a line feed ends a line, and nothing is decoded.

mod input;

use std::io::{self, Read};
use std::mem;

pub use input::LineInput;
pub(crate) use input::{OpenFile, Piece, in_file};

pub(crate) const READ_BYTES: usize = 128 << 10;
/// Some AMD processors make a longer copy several times as slowly when its target is at an odd address.
const COPY_BYTES: usize = 1 << 10;

/// Gives whatever whole lines each read completes, so none waits for a block to fill. An input's
/// last line gets a line feed if it has none.
#[derive(Debug)]
pub(crate) struct Blocks<I: Iterator> {
    inputs: I,
    input: Option<I::Item>,
    /// The start of a line whose end has not come yet.
    held: Vec<u8>,
    /// Each read goes to its start, for the same reason as [`COPY_BYTES`].
    buffer: Vec<u8>,
}

impl<I: Iterator<Item: Read>> Blocks<I> {
    /// Reads the inputs one after another.
    pub(crate) fn new(mut inputs: I) -> Self {
        Self { input: inputs.next(), inputs, held: Vec::new(), buffer: vec![0; READ_BYTES] }
    }

    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(input) = &mut self.input {
            let read = match input.read(&mut self.buffer) {
                Ok(0) => {
                    self.input = self.inputs.next();
                    &b"\n"[..usize::from(!self.held.is_empty())]
                }
                Ok(length) => &self.buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            let (whole, rest) =
                read.split_at(memchr::memrchr(b'\n', read).map_or(0, |last| last + 1));
            self.held.try_reserve(read.len())?;
            if !whole.is_empty() {
                whole.chunks(COPY_BYTES).for_each(|part| self.held.extend_from_slice(part));
                return Ok(Some(mem::replace(&mut self.held, rest.to_vec())));
            }
            self.held.extend_from_slice(rest);
        }
        Ok(None)
    }
}

impl<I: Iterator<Item: Read>> Iterator for Blocks<I> {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// The lines of a block, each with its line feed.
pub(crate) fn split(block: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', block).map(move |last| {
        let line = &block[start..=last];
        start = last + 1;
        line
    })
}
