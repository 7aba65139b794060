//! Bytes as blocks of whole lines. Only a line feed ends a line, and nothing is decoded.

use std::io::{self, Read};
use std::mem;

const READ_BYTES: usize = 128 << 10;

/// Gives whatever whole lines each read completes, so none waits for a block to fill. An input's
/// last line gets a line feed if it has none.
pub(crate) struct Blocks<I: Iterator> {
    inputs: I,
    input: Option<I::Item>,
    /// The start of a line whose end has not come yet.
    held: Vec<u8>,
}

impl<I: Iterator<Item: Read>> Blocks<I> {
    pub(crate) fn new(mut inputs: I) -> Self {
        Self { input: inputs.next(), inputs, held: Vec::new() }
    }

    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut block = mem::take(&mut self.held);
        while let Some(input) = &mut self.input {
            let start = block.len();
            block.try_reserve(READ_BYTES)?;
            block.resize(start + READ_BYTES, 0);
            let read = input.read(&mut block[start..]);
            block.truncate(start + read.as_ref().map_or(0, |&length| length));
            match read {
                Ok(0) => {
                    self.input = self.inputs.next();
                    block.extend((start > 0).then_some(b'\n'));
                }
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            if let Some(last) = memchr::memrchr(b'\n', &block[start..]) {
                self.held = block.split_off(start + last + 1);
                // A slow stream gives a line at a time, and that must not keep a whole buffer.
                if block.len() < READ_BYTES / 2 {
                    block.shrink_to_fit();
                }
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
