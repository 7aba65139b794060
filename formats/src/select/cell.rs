//! One value of a row, whatever the format stores it as.

use std::borrow::Cow;

use crate::syntax::{DecimalMark, excerpt, integer};

const LONGEST_SAMPLE: usize = 4096;

#[derive(Debug, Clone, Copy, derive_more::Display)]
pub(crate) enum Cell<'a> {
    #[display("")]
    Null,
    #[display("{}", excerpt(_0))]
    Text(&'a [u8]),
    /// Text that is the entry with this index in its column's dictionary.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code, reason = "only Parquet has them"))]
    #[display("{}", excerpt(_0))]
    Entry(&'a [u8], u32),
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Number {
    pub value: f64,
    /// It is kept too, since a 64-bit id does not fit in a float.
    pub integer: Option<i128>,
}

impl Number {
    /// NaN is no number, but the infinities are.
    pub(super) fn parse(text: &[u8], mark: DecimalMark) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        let Some(size) = integer(digits) else { return mark.read(text).and_then(Self::float) };
        Some(Self::whole(size, digits.len() < text.len()))
    }

    #[inline]
    fn whole(size: u64, is_negative: bool) -> Self {
        let (value, integer) = (size as f64, i128::from(size));
        let (value, integer) = if is_negative { (0.0 - value, -integer) } else { (value, integer) };
        Self { value, integer: Some(integer) }
    }

    fn float(value: f64) -> Option<Self> {
        (!value.is_nan()).then_some(Self { value, integer: None })
    }
}

impl<'a> Cell<'a> {
    /// The text, unless it is stored as a number. A null is empty, as in CSV.
    #[inline(always)]
    pub(crate) fn text(self) -> Option<&'a [u8]> {
        match self {
            Self::Null => Some(b""),
            Self::Text(text) | Self::Entry(text, _) => Some(text),
            _ => None,
        }
    }

    /// What CSV would hold.
    pub(crate) fn to_bytes(self) -> Cow<'a, [u8]> {
        self.text().map_or_else(|| self.to_string().into_bytes().into(), Cow::from)
    }

    /// Enough of that to tell a column's type. A dictionary can give one huge name to every row.
    pub(crate) fn to_sample(self) -> Vec<u8> {
        let bytes = self.to_bytes();
        bytes[..bytes.len().min(LONGEST_SAMPLE)].into()
    }

    #[inline]
    pub(super) fn number(self, mark: DecimalMark) -> Option<Number> {
        match self {
            Self::Signed(value) => Some(Number::whole(value.unsigned_abs(), value < 0)),
            Self::Unsigned(value) => Some(Number::whole(value, false)),
            Self::Single(value) => Number::float(value.into()),
            Self::Double(value) => Number::float(value),
            _ => Number::parse(self.text()?.trim_ascii(), mark),
        }
    }
}

#[test]
fn a_sample_keeps_the_start_of_a_huge_cell() {
    assert_eq!(Cell::Entry(&vec![b'x'; 1 << 20], 0).to_sample(), [b'x'; LONGEST_SAMPLE]);
    assert_eq!(Cell::Signed(-7).to_sample(), b"-7");
}
