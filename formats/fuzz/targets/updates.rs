//! The lines of `dynpipe watch`, which must mean the same however those below the top trickle in.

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
fn read(flags: u8, top: &[u8], text: &[u8], at_once: usize) -> Option<Vec<Update<Label>>> {
    let input = Input::reader("-", top.chain(Trickle { text, at_once }));
    let reader = UpdateReader::new(input, &dynpipe_formats_fuzz::options(flags)).ok()?;
    Some(reader.collect::<Result<Vec<_>, _>>().ok()?.concat())
}

/// Each ends in a row.
const TOPS: [&str; 5] =
    ["1 2 3\n", "+ a,b,c\n", "op,from,to\n+,1,2\n", "a\tb\tc\n1\t2\t3\n", "- a b c\n"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[flags, choice, size], text)) = data.split_first_chunk() else { return };
    let (top, size) = (TOPS[usize::from(choice) % TOPS.len()], 1 + usize::from(size));
    // Any other top may be detected differently as it trickles in, but must not panic.
    read(flags, b"", text, size);
    let flags = flags & 0b0100_1111;
    let both = |top: &str| [usize::MAX, size].map(|size| read(flags, top.as_bytes(), text, size));
    // Later lines can outvote a short top, which ends a stream that has been answered.
    if let [Some(whole), Some(trickled)] = both(top) {
        assert_eq!(whole, trickled);
    }
    // A top that fills the sample settles the layout. It is slow to read, so few inputs get one.
    if choice >= 250 {
        let row = top.split_inclusive('\n').next_back().unwrap();
        let [whole, trickled] = both(&(top.to_owned() + &row.repeat(6000)));
        assert_eq!(whole, trickled);
    }
});
