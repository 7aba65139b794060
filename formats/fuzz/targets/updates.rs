//! The lines of `dynpipe watch`, which must mean the same however they trickle in.

#![no_main]

use std::io::{self, Read};

use dynpipe_formats::{Input, Label, Update, UpdateReader};

struct Trickle<'a> {
    text: &'a [u8],
    at_once: usize,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(self.at_once);
        self.text.read(&mut buffer[..most])
    }
}

/// The updates, or none if the input is refused.
fn read(flags: u8, text: &[u8], at_once: usize) -> Option<Vec<Update<Label>>> {
    // These tell the encoding, unless a line is complete before they are.
    let (head, text) = text.split_at(text.len().min(16));
    let input = Input::reader("-", head.chain(Trickle { text, at_once }));
    let reader = UpdateReader::new(input, &dynpipe_formats_fuzz::options(flags)).ok()?;
    Some(reader.collect::<Result<Vec<_>, _>>().ok()?.concat())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[flags, size], text)) = data.split_first_chunk() else { return };
    assert_eq!(read(flags, text, usize::MAX), read(flags, text, 1 + usize::from(size)));
});
