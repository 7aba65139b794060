//! The words and signs that say whether a row adds its edge or removes it.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::is_blank;

/// True for a cell that adds an edge, and false for one that removes it, as `delete` and `edge_removed` do.
pub(crate) fn operation(cell: &[u8]) -> Option<bool> {
    // These are parts of too much else, such as `link_down`, `drop_off` and `Del.`.
    let is_vague = |word: &[u8]| {
        ["link", "del", "drop"].iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
    };
    let mut words =
        cell.split(|byte| b"_.:".contains(byte)).filter(|word| word.len() > 2 && !is_vague(word));
    operation_of_word(cell).or_else(|| words.find_map(operation_of_word))
}

/// The words that remove an edge, other than signs and short ones with other meanings.
const REMOVALS: [&str; 10] = [
    "delete",
    "deleted",
    "remove",
    "removed",
    "erase",
    "retract",
    "unfollow",
    "unfriend",
    "unlink",
    "disconnect",
];

/// Whether a text has one of those words, in lower case, in capitals or with a capital first.
pub(crate) fn may_delete(text: &[u8]) -> bool {
    static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let cases =
            |word: &str| [0, 1, word.len()].map(|up| word[..up].to_uppercase() + &word[up..]);
        let mut search = AhoCorasick::builder();
        // Only a leftmost search is vectorised.
        search.match_kind(MatchKind::LeftmostFirst);
        search.build(REMOVALS.into_iter().flat_map(cases)).expect("the words are few")
    });
    WORDS.is_match(text)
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
        b"-" | b"-1" | b"d" | b"del" | b"rm" | b"drop" => Some(false),
        word => REMOVALS.iter().any(|it| it.as_bytes() == word).then_some(false),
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
