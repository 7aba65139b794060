//! Lines end in LF, CRLF or a bare CR, in any mixture.

use memchr::{memchr2, memrchr2};

#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub(crate) fn trim(text: &[u8]) -> &[u8] {
    text.trim_ascii()
}

pub(crate) fn is_comment(line: &[u8]) -> bool {
    matches!(line.iter().find(|&&byte| !is_blank(byte)), Some(b'#' | b'%'))
}

/// Whether a line is neither blank nor a comment.
pub(crate) fn is_row(line: &[u8]) -> bool {
    !is_comment(line) && !line.trim_ascii().is_empty()
}

pub(crate) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    line.split(|&byte| is_blank(byte)).filter(|word| !word.is_empty())
}

/// The cells of a line whose delimiter is not known yet.
pub(crate) fn loose_cells(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| b" \t,;|".contains(byte)).filter(|cell| !cell.is_empty())
}

/// Whether a field starts the attributes of an edge, as NetworkX writes them.
#[inline]
pub(crate) fn opens_attributes(field: &[u8]) -> bool {
    matches!(field, b"{}" | [b'{', b'\'', ..])
}

pub(crate) fn starts_with_numbers(line: &[u8]) -> bool {
    loose_cells(line).take(2).filter(|cell| super::is_number(cell)).count() == 2
}

/// Where the next line starts, given where this one's content ends.
#[inline]
pub(super) fn past_line_end(text: &[u8], end: usize) -> usize {
    if text[end..].starts_with(b"\r\n") { end + 2 } else { text.len().min(end + 1) }
}

/// The line that starts at `at`, without its ending, and where the next one starts.
#[inline]
pub(crate) fn line_at(text: &[u8], at: usize) -> (&[u8], usize) {
    let end = memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |len| at + len);
    (&text[at..end], past_line_end(text, end))
}

pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut at = 0;
    std::iter::from_fn(move || {
        (at < text.len()).then(|| {
            let line;
            (line, at) = line_at(text, at);
            line
        })
    })
}

/// The length of the lines that are sure to be whole, whatever follows the text.
pub(crate) fn last_line_end(text: &[u8]) -> Option<usize> {
    // A CR at the very end may be half of a CRLF.
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    memrchr2(b'\n', b'\r', text).map(|end| end + 1)
}

/// The count in a footer such as `(3 rows)` or `3 rows in set (0.01 sec)`.
pub(crate) fn stated_rows(text: &[u8]) -> Option<u64> {
    let mut words = words(text.strip_prefix(b"(").unwrap_or(text));
    let (count, noun) = (super::integer(words.next()?)?, words.next()?);
    let is_noun = matches!(noun.strip_suffix(b")").unwrap_or(noun), b"row" | b"rows" | b"row(s)");
    (is_noun && !text.contains(&b'|')).then_some(count)
}
