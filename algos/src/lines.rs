//! Bytes as blocks of whole lines. Only a line feed ends a line, and nothing is decoded.

use std::io::{self, Read};

const READ_BYTES: usize = 128 << 10;

/// Gives whatever whole lines each read completes, so none waits for a block to fill. An input's
/// last line gets a line feed if it has none.
pub(crate) struct Blocks<I: Iterator> {
    inputs: I,
    input: Option<I::Item>,
    buffer: Vec<u8>,
    /// The length of the unfinished line at the start of the buffer.
    held: usize,
}

impl<I: Iterator<Item: Read>> Blocks<I> {
    pub(crate) fn new(mut inputs: I) -> Self {
        Self { input: inputs.next(), inputs, buffer: Vec::new(), held: 0 }
    }

    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(input) = &mut self.input {
            let (start, end) = (self.held, self.held + READ_BYTES);
            if self.buffer.len() < end {
                self.buffer.try_reserve(end - self.buffer.len())?;
                self.buffer.resize(end, 0);
            }
            match input.read(&mut self.buffer[start..end]) {
                Ok(0) => {
                    self.input = self.inputs.next();
                    self.buffer[start] = b'\n';
                    self.held += usize::from(start > 0);
                }
                Ok(length) => self.held += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            if let Some(last) = memchr::memrchr(b'\n', &self.buffer[start..self.held]) {
                let block = self.buffer[..=start + last].to_vec();
                self.buffer.copy_within(block.len()..self.held, 0);
                self.held -= block.len();
                return Ok(Some(block));
            }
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
