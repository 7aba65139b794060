//! What every fuzz target asserts: no panic, and the same outcome at any block size.

#[path = "../../tests/reading/graph.rs"]
mod graph;

use dynpipe_formats::{Column, Format, Input, Options};

const NAMES: [&str; 8] = ["-", "a.txt", "a.csv", "a.tsv", "a.graph", "a.mtx", "a.net", "a.sif"];

/// Reads the data in one of the formats, or in the detected one if there are none. Its first three
/// bytes choose the options, the name and format, and a block size.
pub fn check(data: &[u8], formats: &[Format]) {
    let Some((&[flags, choice, size], text)) = data.split_first_chunk() else { return };
    let choice = usize::from(choice);
    let mut options = options(flags);
    if !formats.is_empty() {
        options = options.format(formats[choice / NAMES.len() % formats.len()]);
    }
    if choice >= 192 {
        options = options.condition("weight>=1".parse().unwrap());
    }
    check_with(NAMES[choice % NAMES.len()], text, &options, size);
}

/// Reads one file in three sizes of block, one of which `size` chooses.
pub fn check_with(name: &str, text: &[u8], options: &Options, size: u8) {
    let read = |options: &Options| graph::read_all([Input::bytes(name, text)], options);
    let whole = read(options);
    // Blocks of a byte are too short for a kernel, so this also holds the kernels to the grammars.
    for bytes in [1, 2 + usize::from(size)] {
        assert_eq!(whole, read(&options.clone().block_bytes(bytes)), "in blocks of {bytes}");
    }
}

/// The options that the bits of a byte choose.
pub fn options(flags: u8) -> Options {
    let changes: [fn(Options) -> Options; 8] = [
        |options| options.skip_bad_lines(true),
        |options| options.bipartite(true),
        |options| options.escape(b'\\'),
        |options| options.null("").null("0"),
        |options| options.header(true),
        |options| options.header(false),
        |options| options.columns(Column::Number(3), Column::Number(1)),
        |options| options.delimiter(b':'),
    ];
    let chosen = changes.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 == 1);
    chosen.fold(Options::default(), |options, (_, change)| change(options))
}
