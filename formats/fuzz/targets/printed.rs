//! Tables as shells and Markdown print them. The first byte chooses a top for the rest.

#![no_main]

const TOPS: [&str; 6] = [
    "",
    "```\n",
    " a | b\n---+---\n",
    "a  b\n-  ---\n",
    "+---+---+\n| a | b |\n+---+---+\n",
    "┌───┬───┐\n│ a │ b │\n",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[top, flags, choice, size], text)) = data.split_first_chunk() else { return };
    let top = TOPS[usize::from(top) % TOPS.len()].as_bytes();
    dynpipe_formats_fuzz::check(&[&[flags, choice, size], top, text].concat(), &[]);
});
