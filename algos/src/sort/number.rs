//! The number at the start of a line, as `sort -n` reads it in the C locale.

use std::cmp::Ordering;

/// A key holds this many digits in 54 bits, above them their exponent, and below a bit that says
/// whether any were left out.
const KEY_DIGITS: usize = 16;
const DIGIT_BITS: u32 = 54;
const MOST_EXPONENT: usize = 127;
const ZERO: u64 = 1 << 63;

pub(super) struct Number<'a> {
    is_negative: bool,
    /// Without leading zeros.
    whole: &'a [u8],
    /// Without trailing zeros.
    fraction: &'a [u8],
}

impl<'a> Number<'a> {
    pub(super) fn leading(line: &'a [u8]) -> Self {
        let (_, text) = span(line, |byte| matches!(byte, b' ' | b'\t'));
        let unsigned = text.strip_prefix(b"-");
        let (_, text) = span(unsigned.unwrap_or(text), |byte| byte == b'0');
        let (whole, rest) = span(text, |byte| byte.is_ascii_digit());
        let (mut fraction, _) =
            span(rest.strip_prefix(b".").unwrap_or(b""), |byte| byte.is_ascii_digit());
        while let [before @ .., b'0'] = fraction {
            fraction = before;
        }
        let is_negative = unsigned.is_some() && whole.len() + fraction.len() > 0;
        Self { is_negative, whole, fraction }
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let [a, b] =
            [self, other].map(|number| (number.whole.len(), number.whole, number.fraction));
        let by_size = if self.is_negative { b.cmp(&a) } else { a.cmp(&b) };
        other.is_negative.cmp(&self.is_negative).then(by_size)
    }

    /// A summary that never contradicts [`compare`](Self::compare).
    pub(super) fn key(&self) -> u64 {
        let size = if self.whole.len() < MOST_EXPONENT {
            let length = self.whole.len() + self.fraction.len();
            let digits = self.whole.iter().chain(self.fraction).take(KEY_DIGITS);
            let digits = digits.fold(0, |value, digit| 10 * value + u64::from(digit - b'0'));
            let digits = digits * 10u64.pow(KEY_DIGITS.saturating_sub(length) as u32);
            ((self.whole.len() as u64) << DIGIT_BITS | digits) << 1 | u64::from(length > KEY_DIGITS)
        } else {
            (MOST_EXPONENT as u64) << DIGIT_BITS << 1 | 1
        };
        if self.is_negative { ZERO - size } else { ZERO + size }
    }

    /// Whether all numbers with this key are equal.
    pub(super) fn is_exact(key: u64) -> bool {
        key.is_multiple_of(2)
    }
}

/// The start of `text` that `belongs`, and the rest.
fn span(text: &[u8], belongs: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| !belongs(byte)).unwrap_or(text.len()))
}
