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
