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
    let text = String::from_utf8_lossy(text).replace(',', ".");
    text.bytes().any(|byte| byte.is_ascii_digit()) && text.parse::<f64>().is_ok()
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

/// The value of a finite number. `-0` is an integer and so has no sign, as in a table's cell.
#[inline]
pub(crate) fn weight(text: &[u8]) -> Option<f64> {
    let other = || str::from_utf8(text).ok()?.parse().ok().filter(|value: &f64| value.is_finite());
    let negative = || Some(0.0 - integer(text.strip_prefix(b"-")?)? as f64);
    integer(text).map(|value| value as f64).or_else(negative).or_else(other)
}

/// The same for a span of at least one byte, with no loop for a small integer.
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
}
