//! The words and signs that say whether a row adds its edge or removes it.

use super::{contains, is_blank};

/// True for a cell that adds an edge, and false for one that removes it, as `delete` and `edge_removed` do.
pub(crate) fn operation(cell: &[u8]) -> Option<bool> {
    let mut words =
        cell.split(|byte| b"_.:".contains(byte)).filter(|word| word.len() > 2 && *word != b"link");
    operation_of_word(cell).or_else(|| words.find_map(operation_of_word))
}

/// Whether a text may have a form of `delete` or `remove` in it.
pub(crate) fn may_delete(text: &[u8]) -> bool {
    ["elete", "emove", "ELETE", "EMOVE"].iter().any(|part| contains(text, part))
}

fn operation_of_word(word: &[u8]) -> Option<bool> {
    let lower = &mut [0; 10];
    let lower = lower.get_mut(..word.len())?;
    lower.copy_from_slice(word);
    lower.make_ascii_lowercase();
    match &*lower {
        b"+" | b"+1" | b"1" | b"i" | b"ins" | b"insert" | b"inserted" | b"add" | b"added" => {
            Some(true)
        }
        b"c" | b"create" | b"created" | b"u" | b"update" | b"updated" | b"upsert" => Some(true),
        b"follow" | b"friend" | b"link" | b"connect" => Some(true),
        b"-" | b"-1" | b"d" | b"del" | b"delete" | b"deleted" | b"remove" | b"removed" => {
            Some(false)
        }
        b"rm" | b"drop" | b"erase" | b"retract" | b"unfollow" | b"unfriend" | b"unlink"
        | b"disconnect" => Some(false),
        _ => None,
    }
}

/// Whether a line of updates is a `?` alone.
pub(crate) fn is_report(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [b'?', rest @ ..] if rest.iter().all(|byte| b" \t,;|".contains(byte)))
}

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
