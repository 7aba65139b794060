//! The spellings of a name: those that are certainly one, those that may be, and those that are no name.

use std::borrow::Cow;
use std::sync::LazyLock;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::{BOM, DecimalMark, decode, is_digits};

/// What exports write for a missing value.
pub(crate) const MISSING_WORDS: [&[&str]; 4] = [
    &["null", "none", "na", "n/a", "n.a.", "nan", "nat", "nil", "missing", "unknown", "undefined"],
    &["#n/a", "#ref!", "#value!", "#null!"],
    &["<na>", "<nil>", "<null>", "(null)", "(none)", "(empty)"],
    &["-", "--", "?", "."],
];

pub(crate) fn is_missing_word(cell: &[u8]) -> bool {
    // Spelled so, these are people.
    !matches!(cell, b"Na" | b"Nan" | b"Nat" | b"Nil" | b"nat")
        && MISSING_WORDS
            .into_iter()
            .flatten()
            .any(|word| word.as_bytes().eq_ignore_ascii_case(cell))
}

/// Whether the cell is nothing else than a missing value.
pub(crate) fn is_empty_cell(cell: &[u8]) -> bool {
    matches!(cell, [] | b"\\N")
}

/// Whether it is a negative number that programs write for "none", such as -1 or -999.
pub(crate) fn is_sentinel(cell: &[u8]) -> bool {
    matches!(cell, b"-1" | b"-9" | b"-99" | b"-999" | b"-9999")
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

/// Whether it is digits, with or without a minus.
#[inline]
pub(crate) fn is_integer(cell: &[u8]) -> bool {
    is_digits(cell.strip_prefix(b"-").unwrap_or(cell))
}

/// The integer that a number such as `7.0`, `+7`, `1e+05` or `1,003` spells, if that has kept all its digits.
pub(crate) fn whole_float(cell: &[u8]) -> Option<i64> {
    // A hexadecimal id can look like `12e3`, but has no point and no sign in it.
    cell.iter().any(|byte| b".+, \xa0\xaf".contains(byte)).then_some(())?;
    let value = DecimalMark::Point.read(cell)?;
    (value.fract() == 0.0 && value.abs() < 2f64.powi(53) && !is_rounded(cell))
        .then_some(value as i64)
}

/// Whether a text has a character that does not show, an unusual blank other than the [`WIDE_BLANKS`], or the
/// mark of a broken or shortened name.
#[inline]
pub(crate) fn may_hide(text: &[u8]) -> bool {
    let hides = |char: char| {
        shown(char) != Some(char) || char.is_whitespace() || "…\u{fffd}".contains(char)
    };
    let char_at =
        |at: usize| text[at..text.len().min(at + 3)].utf8_chunks().next()?.valid().chars().next();
    // All of those start with one of these bytes.
    !text.is_ascii() && memchr::memchr3_iter(0xc2, 0xe2, 0xef, text).filter_map(char_at).any(hides)
}

/// They may part the words of a name, so they are only trimmed from its ends.
pub(crate) const WIDE_BLANKS: [&str; 2] = ["\u{3000}", "\u{1680}"];

/// The NFC form of a name, if it differs.
#[inline]
pub(crate) fn composed(name: &[u8]) -> Option<Vec<u8>> {
    const CHANGES: u8 = u8::MAX;
    // Unicode's quick check, several times as fast as the crate's.
    static CLASSES: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let is_kept = |&char: &char| is_nfc_quick([char].into_iter()) == IsNormalized::Yes;
        let class = |code| char::from_u32(code).filter(is_kept).map(canonical_combining_class);
        (0..1 << 16).map(|code| class(code).unwrap_or(CHANGES)).collect()
    });
    // Any character before the combining marks stays.
    let text = name.iter().any(|&byte| byte >= 0xcc).then(|| str::from_utf8(name).ok())??;
    let (classes, mut before) = (&CLASSES[..], 0);
    let may_change = text.chars().any(|char| {
        let class = classes.get(char as usize).copied().unwrap_or(CHANGES);
        class == CHANGES || (1..std::mem::replace(&mut before, class)).contains(&class)
    });
    may_change.then(|| String::from_iter(text.nfc()).into_bytes()).filter(|nfc| nfc != name)
}

/// The two joiners stay, since they change how Persian and emoji look.
fn shown(char: char) -> Option<char> {
    match char {
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' => None,
        '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => None,
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' => Some(' '),
        other => Some(other),
    }
}

/// A name without the characters that do not show, with plain blanks, and [`composed`].
pub(crate) fn tidy(name: &[u8]) -> Cow<'_, [u8]> {
    let name: Cow<'_, [u8]> = match (!name.is_ascii()).then(|| str::from_utf8(name)) {
        Some(Ok(text)) if may_hide(name) => {
            Vec::from(String::from_iter(text.chars().filter_map(shown)).trim()).into()
        }
        Some(Ok(text)) => text.trim().as_bytes().into(),
        _ => return name.trim_ascii().into(),
    };
    composed(&name).map_or(name, Cow::from)
}

/// Drops what pads a field like a blank: no-break spaces, and the BOM of a concatenated file.
#[inline(always)]
pub(crate) fn unpad(mut field: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
    if let [0xc2 | 0xef, ..] | [.., 0xa0] = field {
        while let Some(rest) = (field.strip_prefix(BOM))
            .or(field.strip_prefix(NO_BREAK_SPACE))
            .or(field.strip_suffix(NO_BREAK_SPACE))
        {
            field = rest.trim_ascii();
        }
    }
    field
}

/// Whether it is a hash, a UUID or a hardware address.
pub(crate) fn is_hexadecimal(name: &[u8]) -> bool {
    let (digits, least) = match name {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 2),
        _ => (name, 8),
    };
    digits.len() >= least
        && digits.iter().all(|byte| byte.is_ascii_hexdigit() || b"-:{}".contains(byte))
}

/// The usual spelling of a name, if it has another: `7` for `007` or `7.0`, lower case for hexadecimal
/// digits, and UTF-8 for Latin-1. Two names with one usual spelling are likely one vertex.
pub(crate) fn usual_spelling(name: &[u8]) -> Option<Vec<u8>> {
    match name {
        [b'0', _, ..] if is_digits(name) => {
            let zeros = name.iter().take_while(|&&byte| byte == b'0').count();
            Some(name[zeros.min(name.len() - 1)..].into())
        }
        _ if is_digits(name) => None,
        _ if is_hexadecimal(name) => {
            name.iter().any(u8::is_ascii_uppercase).then(|| name.to_ascii_lowercase())
        }
        _ if !name.is_ascii() => {
            str::from_utf8(name).is_err().then(|| decode(name).as_bytes().into())
        }
        [b'0'..=b'9' | b'+' | b'-', ..] => whole_float(name).map(|value| value.to_string().into()),
        _ => None,
    }
}
