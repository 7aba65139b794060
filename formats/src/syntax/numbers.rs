//! The ways in which text can be a number.

use std::ops::Range;

use super::swar;

pub(crate) fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Whether the text is the one plain spelling of an integer of any size: no sign, no leading zero.
pub(crate) fn is_plain(text: &[u8]) -> bool {
    is_digits(text) && (text[0] != b'0' || text.len() == 1)
}

/// Whether the text is any kind of number, such as `-1`, `2.5e3` or `0,5`.
pub(crate) fn is_number(text: &[u8]) -> bool {
    let reads = |mark: DecimalMark| mark.read(text).is_some();
    text.iter().any(u8::is_ascii_digit) && (reads(DecimalMark::Point) || reads(DecimalMark::Comma))
}

/// The value of a run of digits that fits 64 bits.
#[inline(always)]
pub(crate) fn integer(text: &[u8]) -> Option<u64> {
    const GROUP: u64 = 100_000_000;
    let Some(&first) = text.first_chunk() else {
        let mut digits =
            text.iter().map(|byte| Some(byte.wrapping_sub(b'0')).filter(|&it| it < 10));
        let value = digits.try_fold(0, |value, digit| Some(10 * value + u64::from(digit?)));
        return value.filter(|_| !text.is_empty());
    };
    // Groups of eight count from the end, so only the first may be short.
    let (short, groups) = text.as_rchunks();
    let first = u64::from_le_bytes(first);
    if swar::count_digits(first) < 8 {
        return None;
    }
    let mut value = if short.is_empty() { 0 } else { swar::value(first, short.len()).into() };
    for &group in groups {
        let word = Some(u64::from_le_bytes(group)).filter(|&word| swar::count_digits(word) == 8)?;
        value = u64::checked_mul(value, GROUP)?.checked_add(swar::value(word, 8).into())?;
    }
    Some(value)
}

/// The value of a plain integer that fits 64 bits.
#[inline(always)]
pub(crate) fn plain_integer(text: &[u8]) -> Option<u64> {
    match text {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] => integer(text),
        _ => None,
    }
}

/// The same as a float, unless floats of that size skip integers.
#[inline]
pub(crate) fn exact(integer: u64) -> Option<f64> {
    (integer < 1 << 53).then_some(integer as f64)
}

/// The value of a finite number, or of an integer that a float holds. `-0` has no sign, as in a table's cell.
#[inline]
pub(crate) fn weight(text: &[u8]) -> Option<f64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    match integer(digits) {
        Some(value) => exact(value).map(|it| if digits.len() < text.len() { 0.0 - it } else { it }),
        None if is_digits(digits) => None,
        None => float(text).filter(|value| value.is_finite()),
    }
}

#[inline]
pub(crate) fn float(text: &[u8]) -> Option<f64> {
    // Up to 15 digits and their power of ten are exact as floats, so one division rounds correctly.
    let short = || {
        let point = text.iter().position(|&byte| byte == b'.').filter(|_| text.len() <= 16)?;
        let (whole, fraction) = (integer(&text[..point])?, integer(&text[point + 1..])?);
        let scale = 10u64.pow((text.len() - point - 1) as u32);
        Some((whole * scale + fraction) as f64 / scale as f64)
    };
    short().or_else(|| str::from_utf8(text).ok()?.parse().ok())
}

/// What stands before the fraction in a column of numbers. The other mark may set off thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum DecimalMark {
    #[default]
    Point,
    Comma,
    /// The sample has not shown it. A point is one, and a comma is one if it cannot set off thousands.
    LikelyPoint,
    /// The same where a point may set off thousands too, as in a file with semicolons.
    Unknown,
}

impl DecimalMark {
    /// The mark of the only reading that a number has, if it has a mark and one reading.
    pub(crate) fn shown_by(number: &[u8]) -> Option<Self> {
        match [Self::Point, Self::Comma].map(|mark| mark.read(number)) {
            [Some(_), None] => Some(Self::Point),
            [None, Some(_)] => Some(Self::Comma),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn read(self, number: &[u8]) -> Option<f64> {
        let has_mark = || number.iter().any(|byte| b".,".contains(byte));
        let has_one_reading = || Self::Point.read(number).filter(|_| !has_mark());
        let (mark, separator) = match self {
            Self::Point | Self::LikelyPoint if let Some(value) = float(number) => {
                return Some(value);
            }
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
            _ => return Self::shown_by(number).map_or_else(has_one_reading, |it| it.read(number)),
        };
        // Blanks and apostrophes can only set off thousands.
        let is_spacer = |char| matches!(char, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’');
        let text =
            &str::from_utf8(number).ok()?.replace(is_spacer, separator.encode_utf8(&mut [0; 4]));
        let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
        let mut groups = whole.trim_start_matches(['-', '+']).split(separator);
        let is_grouped = groups.next().is_some_and(
            |first| matches!(first.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3),
        ) && groups.all(|group| group.len() == 3 && is_digits(group.as_bytes()));
        let point = if whole.len() < text.len() { "." } else { "" };
        (is_grouped || !whole.contains(separator))
            .then(|| format!("{}{point}{fraction}", whole.replace(separator, "")).parse().ok())?
    }
}

/// The value of `true` or `false`, as any tool spells it in words.
pub(crate) fn boolean(text: &[u8]) -> Option<bool> {
    let is_in =
        |words: [&str; 7]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text));
    let is_true = is_in(["true", "t", "yes", "y", "wahr", "vrai", "verdadero"]);
    (is_true || is_in(["false", "f", "no", "n", "falsch", "faux", "falso"])).then_some(is_true)
}

/// The [`weight`] in a span of at least one byte, with no loop for a small integer.
#[inline(always)]
pub(crate) fn weight_in(text: &[u8], span: Range<usize>) -> Option<f64> {
    match swar::load(text, span.start) {
        Some(word) if swar::count_digits(word) == span.len() => {
            Some(swar::value(word, span.len()).into())
        }
        _ => weight(&text[span]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_agree_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut text: Vec<_> =
                (0..random.usize(..23)).map(|_| random.u8(b'0'..=b'9')).collect();
            if let Some(byte) = text.get_mut(random.usize(..60)) {
                *byte = random.u8(b','..);
            }
            let expected = str::from_utf8(&text).ok().and_then(|text| text.parse().ok());
            assert_eq!(integer(&text), expected, "{text:?}");
        }
        assert_eq!(integer(b"18446744073709551615"), Some(u64::MAX));
        assert_eq!(integer(b"18446744073709551616"), None);
    }

    #[test]
    fn floats_agree_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut text = String::from_iter((0..random.usize(..19)).map(|_| random.digit(10)));
            text.insert(random.usize(..=text.len()), '.');
            assert_eq!(float(text.as_bytes()), text.parse().ok(), "{text}");
        }
    }
}
