//! The ways in which text can be a number.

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
#[inline]
pub(crate) fn integer(text: &[u8]) -> Option<u64> {
    let (chunks, rest) = text.as_chunks();
    let mut value = 0u64;
    for &chunk in chunks {
        let word = u64::from_le_bytes(chunk);
        if swar::count_digits(word) < 8 {
            return None;
        }
        value = value.checked_mul(100_000_000)?.checked_add(swar::value(word, 8).into())?;
    }
    if let (Some(&last), 1..) = (text.last_chunk(), rest.len()) {
        // The last word overlaps the one before it, which spares a loop of varying length.
        const POWERS: [u64; 8] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
        let word = u64::from_le_bytes(last);
        let low = swar::value(word >> (64 - 8 * rest.len()), rest.len());
        let value = value.checked_mul(POWERS[rest.len()])?.checked_add(low.into());
        return value.filter(|_| swar::count_digits(word) == 8);
    }
    for byte in rest {
        let digit = Some(byte.wrapping_sub(b'0')).filter(|&digit| digit < 10)?;
        value = value.checked_mul(10)?.checked_add(digit.into())?;
    }
    (!text.is_empty()).then_some(value)
}

/// The value of a plain integer that fits 64 bits.
#[inline]
pub(crate) fn plain_integer(text: &[u8]) -> Option<u64> {
    match text {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] => integer(text),
        _ => None,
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
