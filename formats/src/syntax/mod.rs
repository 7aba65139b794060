//! Lines, words, numbers and quoted fields: the vocabulary that all three steps share.

mod dialect;
mod lines;
mod names;
mod numbers;
mod operations;
pub(crate) mod swar;
mod time;

use std::borrow::Cow;

pub(crate) use dialect::{Dialect, Field, QuoteFault};
pub(crate) use lines::*;
pub(crate) use names::*;
pub(crate) use numbers::*;
pub(crate) use operations::{is_report, may_delete, operation, sign};
pub use time::TimeFormat;
pub(crate) use time::is_unix_time;

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// Stands between the parts of a name that several columns make up.
pub(crate) const PART_SEPARATOR: u8 = 0x1f;

pub(crate) fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

/// Bytes as text: UTF-8 if they are that, or else Latin-1 as Windows extends it.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0,
    }
}

/// Input as a message may show it: short, on one line, and with nothing that a terminal obeys.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const CHARS: usize = 60;
    let mut end = bytes.len().min(4 * CHARS + 8);
    while end > 4 * CHARS + 4 && bytes.get(end).is_some_and(|byte| byte & 0xc0 == 0x80) {
        end -= 1;
    }
    let text = decode(&bytes[..end]);
    let show = |it: char| if it.is_control() { it.escape_default().collect() } else { it.into() };
    let shown: Vec<String> = text.chars().take(CHARS).map(show).collect();
    shown.concat() + if text.chars().count() > CHARS { "..." } else { "" }
}

/// Lower case, with nothing but letters and digits.
pub(crate) fn simplify(name: &[u8]) -> String {
    decode(name).chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
