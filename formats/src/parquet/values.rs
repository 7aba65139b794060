//! The values of one page, as the cells that the same table would have in CSV.

use std::fmt::Write;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit::NANOS, Type};
use parquet::schema::types::ColumnDescriptor;

use super::encodings::{Encoded, Texts};
use crate::select::Cell;
use crate::syntax::{may_hide, tidy};

/// The most digits of a decimal that fits 128 bits.
const MOST_DIGITS: i32 = 38;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

pub(super) enum DecodedValues {
    Text(Texts),
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Single(Vec<f32>),
    Double(Vec<f64>),
}

/// What the numbers or bytes of a column stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Themselves,
    Unsigned,
    /// With so many digits after the point.
    Decimal(usize),
    Date,
    /// In units of so many nanoseconds.
    Timestamp(i128),
    /// Since midnight, likewise.
    Time(i128),
    Uuid,
    /// They may be text, or a hash.
    Bytes,
}

impl Meaning {
    /// Older writers give only the converted type.
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::*;
        let is_bytes = column.physical_type() == Type::BYTE_ARRAY;
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Timestamp(it)), _) if it.unit == NANOS => Self::Timestamp(1),
            (Some(LogicalType::Time(it)), _) if it.unit == NANOS => Self::Time(1),
            (_, TIME_MICROS) => Self::Time(1_000),
            (_, TIME_MILLIS) => Self::Time(1_000_000),
            (None, NONE) if is_bytes => Self::Bytes,
            (_, TIMESTAMP_MICROS) => Self::Timestamp(1_000),
            (_, TIMESTAMP_MILLIS) => Self::Timestamp(1_000_000),
            (_, DATE) => Self::Date,
            (_, DECIMAL) => Self::Decimal(column.type_scale().clamp(0, MOST_DIGITS) as usize),
            (_, UINT_32 | UINT_64) => Self::Unsigned,
            _ => Self::Themselves,
        }
    }
}

/// What a column holds, if it is nothing that a cell can be.
pub(super) fn unreadable(column: &ColumnDescriptor) -> Option<&'static str> {
    match (column.logical_type_ref(), column.converted_type()) {
        _ if column.max_rep_level() > 0 => Some("lists"),
        (Some(LogicalType::Float16), _) => Some("16-bit floats"),
        (_, ConvertedType::DECIMAL) if column.type_precision() > MOST_DIGITS => {
            Some("decimals of more than 38 digits")
        }
        _ => None,
    }
}

impl DecodedValues {
    /// Nothing if the page does not hold the values that it states, or one is out of its range.
    pub(super) fn new(page: Encoded, column: &ColumnDescriptor) -> Option<Self> {
        let meaning = Meaning::of(column);
        match (column.physical_type(), meaning) {
            (Type::BOOLEAN, _) => {
                join(page.booleans()?, |it, text| write!(text, "{}", it != 0).ok())
            }
            (Type::INT32, Meaning::Unsigned) => {
                integers(page.integers(|it| u32::from_le_bytes(it).into())?, meaning)
            }
            (Type::INT32, _) => {
                integers(page.integers(|it| i32::from_le_bytes(it).into())?, meaning)
            }
            (Type::INT64, _) => integers(page.integers(i64::from_le_bytes)?, meaning),
            (Type::INT96, _) => join(page.numbers(nanos_of_int96)?, time),
            (Type::FLOAT, _) => page.numbers(f32::from_le_bytes).map(Self::Single),
            (Type::DOUBLE, _) => page.numbers(f64::from_le_bytes).map(Self::Double),
            (physical @ Type::FIXED_LEN_BYTE_ARRAY, _) | (physical, Meaning::Decimal(_)) => {
                let texts = page
                    .texts((physical != Type::BYTE_ARRAY).then(|| column.type_length() as u32))?;
                join(texts.iter(0..texts.1.len()), |value, text| binary(value, meaning, text))
            }
            (Type::BYTE_ARRAY, Meaning::Bytes) => text_or_hex(page.texts(None)?),
            (Type::BYTE_ARRAY, _) => page.texts(None).map(Self::Text),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Text(Texts(_, spans)) => spans.len(),
            Self::Signed(values) => values.len(),
            Self::Unsigned(values) => values.len(),
            Self::Single(values) => values.len(),
            Self::Double(values) => values.len(),
        }
    }

    /// Whether they are texts in which no character hides.
    pub(super) fn is_tidy(&self) -> bool {
        matches!(self, Self::Text(Texts(bytes, _)) if !may_hide(bytes))
    }

    /// The values at these indices.
    pub(super) fn gather(&self, indices: &[u32]) -> Self {
        fn pick<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
            indices.iter().map(|&at| values[at as usize]).collect()
        }
        match self {
            Self::Text(texts) => Self::Text(Texts(texts.0.clone(), pick(&texts.1, indices))),
            Self::Signed(values) => Self::Signed(pick(values, indices)),
            Self::Unsigned(values) => Self::Unsigned(pick(values, indices)),
            Self::Single(values) => Self::Single(pick(values, indices)),
            Self::Double(values) => Self::Double(pick(values, indices)),
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, at: usize) -> Cell<'_> {
        match self {
            Self::Text(texts) => Cell::Text(texts.get(at)),
            Self::Signed(values) => Cell::Signed(values[at]),
            Self::Unsigned(values) => Cell::Unsigned(values[at]),
            Self::Single(values) => Cell::Single(values[at]),
            Self::Double(values) => Cell::Double(values[at]),
        }
    }
}

fn integers(values: Vec<i64>, meaning: Meaning) -> Option<DecodedValues> {
    if let Meaning::Unsigned = meaning {
        return Some(DecodedValues::Unsigned(bytemuck::cast_vec(values)));
    } else if let Meaning::Themselves | Meaning::Decimal(0) = meaning {
        return Some(DecodedValues::Signed(values));
    }
    join(values.into_iter().map(i128::from), |value, text| match meaning {
        Meaning::Decimal(scale) => decimal(value, scale, text),
        Meaning::Timestamp(unit) => time(value * unit, text),
        Meaning::Time(unit) => write!(text, "{}", civil(value * unit)?.time()).ok(),
        Meaning::Date => write!(text, "{}", civil(value * NANOS_PER_DAY)?.date()).ok(),
        _ => None,
    })
}

/// The nanoseconds of a day, and then its Julian number.
fn nanos_of_int96([nanos @ .., a, b, c, d]: [u8; 12]) -> i128 {
    let days = i128::from(i32::from_le_bytes([a, b, c, d])) - 2_440_588;
    days * NANOS_PER_DAY + i128::from(i64::from_le_bytes(nanos))
}

/// The values as text, to which `append` adds each unless it is out of its range.
fn join<T>(
    values: impl IntoIterator<Item = T>,
    append: impl Fn(T, &mut String) -> Option<()>,
) -> Option<DecodedValues> {
    let mut text = String::new();
    let spans = values.into_iter().map(|value| {
        let start = text.len() as u32;
        append(value, &mut text)?;
        Some([start, text.len().try_into().ok()?])
    });
    let spans = spans.collect::<Option<_>>()?;
    Some(DecodedValues::Text(Texts(text.into(), spans)))
}

/// Older writers do not say that their text is text. Values are judged one by one, so that pages and files agree.
fn text_or_hex(texts: Texts) -> Option<DecodedValues> {
    let is_text =
        |bytes: &[u8]| str::from_utf8(bytes).is_ok() && bytes.iter().all(|&it| it >= b' ');
    if texts.iter(0..texts.1.len()).all(is_text) {
        return Some(DecodedValues::Text(texts));
    }
    join(texts.iter(0..texts.1.len()), |value, text| {
        // Among binary values, one that would be trimmed is another of them.
        if is_text(value) && *tidy(value) == *value {
            return text.write_str(str::from_utf8(value).ok()?).ok();
        }
        // The digits of a few bytes could be the text of others.
        text.push_str(if value.len() < 8 { "0x" } else { "" });
        binary(value, Meaning::Bytes, text)
    })
}

/// Unlike a timestamp, it reaches to the end of the year 9999.
fn civil(nanos: i128) -> Option<DateTime> {
    date(1970, 1, 1).at(0, 0, 0, 0).checked_add(SignedDuration::try_from_nanos_i128(nanos)?).ok()
}

fn time(nanos: i128, text: &mut String) -> Option<()> {
    write!(text, "{}Z", civil(nanos)?).ok()
}

fn decimal(value: i128, scale: usize, text: &mut String) -> Option<()> {
    let sign = if value < 0 { "-" } else { "" };
    write!(text, "{sign}{:0digits$}", value.unsigned_abs(), digits = scale + 1).ok()?;
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    Some(())
}

/// Bytes of a fixed length are a decimal, a UUID, or else most likely a hash.
fn binary(bytes: &[u8], meaning: Meaning, text: &mut String) -> Option<()> {
    if let Meaning::Decimal(scale) = meaning {
        let (&first, rest) = bytes.split_first()?;
        let digit = |value: i128, &byte: &u8| value.checked_mul(256)?.checked_add(byte.into());
        return decimal(rest.iter().try_fold((first as i8).into(), digit)?, scale, text);
    }
    for (index, byte) in bytes.iter().enumerate() {
        let starts_group = matches!((meaning, index), (Meaning::Uuid, 4 | 6 | 8 | 10));
        write!(text, "{}{byte:02x}", if starts_group { "-" } else { "" }).ok()?;
    }
    Some(())
}
