//! Words that are seldom the name of a vertex.

use super::{excerpt, is_digits};

/// The words that exports write for a missing value.
pub(crate) const NULL_WORDS: [&str; 14] = [
    "NULL", "NaN", "NA", "None", "null", "nan", "N/A", "n/a", "#N/A", "<NA>", "-", "--", "(null)",
    "(empty)",
];

pub(crate) fn null_warning(word: &str) -> String {
    // With an equals sign, since `--` on its own would end the flags.
    let flag = if word == "--" { "--null=" } else { "--null " };
    format!(
        "`{word}` is taken as the name of a vertex; if it is a missing value, pass {flag}'{word}'"
    )
}

/// Whether a name such as `1.23457E+18` has fewer digits than the long integer that it stands for.
pub(crate) fn is_rounded(name: &[u8]) -> bool {
    let [b'1'..=b'9', fraction @ .., b'E' | b'e', b'+', tens @ b'1'..=b'9', ones @ b'0'..=b'9'] =
        name
    else {
        return false;
    };
    let exponent = usize::from(10 * (tens - b'0') + (ones - b'0'));
    match fraction {
        [b'.' | b',', digits @ ..] => is_digits(digits) && digits.len() < exponent,
        _ => fraction.is_empty(),
    }
}

pub(crate) fn rounding_warning(name: &[u8]) -> String {
    format!(
        "`{}` looks like an id that a spreadsheet has rounded, so different vertices may have \
         become one; export the ids again, as text",
        excerpt(name)
    )
}

/// True for a word that adds an edge, and false for one that removes it.
pub(crate) fn operation(word: &[u8]) -> Option<bool> {
    const ADD: [&str; 12] = [
        "+", "+1", "1", "i", "c", "ins", "insert", "inserted", "add", "added", "create", "created",
    ];
    const REMOVE: [&str; 8] = ["-", "-1", "d", "del", "delete", "deleted", "remove", "removed"];
    let is = |known: &&str| known.as_bytes().eq_ignore_ascii_case(word);
    ADD.iter().any(is).then_some(true).or_else(|| REMOVE.iter().any(is).then_some(false))
}
