//! The `+`, `-` or `?` that may start a line of updates.

use super::is_blank;

/// The sign that `text` starts with, if any, and where the row after it starts.
///
/// A sign stands alone, so `-1` is a name. Blanks or a delimiter may follow it.
#[inline]
pub(crate) fn sign(text: &[u8], is_delimiter: impl Fn(u8) -> bool) -> Option<(u8, usize)> {
    let past_blanks =
        |at: usize| at + text[at..].iter().take_while(|&&byte| is_blank(byte)).count();
    let at = past_blanks(0);
    let sign = *text.get(at).filter(|sign| matches!(sign, b'+' | b'-' | b'?'))?;
    let next = past_blanks(at + 1);
    match (text.get(at + 1), text.get(next)) {
        (_, Some(&byte)) if is_delimiter(byte) => Some((sign, next + 1)),
        (None | Some(b'\n' | b'\r'), _) => Some((sign, at + 1)),
        // Only one tab is dropped, since a second may close an empty field.
        _ => (next > at + 1).then_some((sign, at + 2)),
    }
}
