//! The values of one page, as the cells that the same table would have in CSV.

use std::fmt::Write;
use std::sync::Arc;

use bytes::Bytes;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use parquet::basic::{ConvertedType, Encoding, LogicalType, TimeUnit::NANOS, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{self, DataType};
use parquet::schema::types::ColumnDescriptor;

use super::texts::Texts;
use super::{Result, damaged, delta};
use crate::select::Cell;
use crate::syntax::may_hide;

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
enum ValueMeaning {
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

impl ValueMeaning {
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

/// Some values of a column, none of them null.
pub(super) struct Encoded<'a> {
    pub column: &'a ColumnDescriptor,
    pub bytes: Bytes,
    pub encoding: Encoding,
    pub count: usize,
}

impl Encoded<'_> {
    pub(super) fn decode(self) -> Result<DecodedValues> {
        let meaning = ValueMeaning::of(self.column);
        let is_delta = self.encoding == Encoding::DELTA_BINARY_PACKED;
        let deltas = || delta::integers(&mut &self.bytes[..], self.count);
        let widen = |value: i32| match meaning {
            ValueMeaning::Unsigned => i64::from(value as u32),
            _ => value.into(),
        };
        match (self.column.physical_type(), meaning) {
            (Type::BOOLEAN, _) => {
                join(self.read::<data_type::BoolType>()?, |it, text| write!(text, "{it}").ok())
            }
            (Type::INT32, _) if is_delta => {
                integers(deltas()?.into_iter().map(|it| widen(it as i32)).collect(), meaning)
            }
            (Type::INT32, _) => integers(
                self.read::<data_type::Int32Type>()?.into_iter().map(widen).collect(),
                meaning,
            ),
            (Type::INT64, _) if is_delta => integers(deltas()?, meaning),
            (Type::INT64, _) => integers(self.read::<data_type::Int64Type>()?, meaning),
            (Type::INT96, _) => join(self.read::<data_type::Int96Type>()?, |value, text| {
                let [low, high, julian_day] = value.data().try_into().ok()?;
                let days = i128::from(julian_day as i32) - 2_440_588;
                let nanos = (u64::from(high) << 32 | u64::from(low)) as i64;
                time(days * NANOS_PER_DAY + i128::from(nanos), text)
            }),
            (Type::FLOAT, _) => Ok(DecodedValues::Single(self.read::<data_type::FloatType>()?)),
            (Type::DOUBLE, _) => Ok(DecodedValues::Double(self.read::<data_type::DoubleType>()?)),
            (Type::FIXED_LEN_BYTE_ARRAY, _) if self.encoding != Encoding::DELTA_BYTE_ARRAY => {
                let values = self.read::<data_type::FixedLenByteArrayType>()?;
                join(values, |value, text| binary(value.data(), meaning, text))
            }
            (Type::FIXED_LEN_BYTE_ARRAY, _) | (Type::BYTE_ARRAY, ValueMeaning::Decimal(_)) => {
                let texts = self.texts()?;
                join(texts.iter(0..texts.1.len()), |value, text| binary(value, meaning, text))
            }
            (Type::BYTE_ARRAY, ValueMeaning::Bytes) => self.texts().and_then(text_or_hex),
            (Type::BYTE_ARRAY, _) => self.texts().map(DecodedValues::Text),
        }
    }

    fn texts(self) -> Result<Texts> {
        match self.encoding {
            Encoding::PLAIN => self.plain_texts(),
            Encoding::DELTA_LENGTH_BYTE_ARRAY => delta::texts(self.bytes, self.count),
            Encoding::DELTA_BYTE_ARRAY => delta::prefixed_texts(self.bytes, self.count),
            other => Err(damaged(&format!("text cannot have the encoding {other}"))),
        }
    }

    /// Each value has its length in four bytes before it.
    fn plain_texts(self) -> Result<Texts> {
        let (mut spans, mut at) = (Vec::with_capacity(self.count.min(self.bytes.len() / 4)), 0);
        for _ in 0..self.count {
            let len = self.bytes[at..].first_chunk().map(|&len| u32::from_le_bytes(len) as usize);
            let end = len.map(|len| at + 4 + len).filter(|&end| end <= self.bytes.len());
            let end = end.ok_or_else(|| damaged("a text runs past the end of its page"))?;
            spans.push([at as u32 + 4, end as u32]);
            at = end;
        }
        Ok(Texts(self.bytes, spans))
    }

    /// Has the crate decode the values, as the only page of a column without nulls.
    fn read<T: DataType>(self) -> Result<Vec<T::T>> {
        let Self { column, bytes, encoding, count } = self;
        // The crate allocates for the count before it looks at the bytes.
        let fits = matches!(encoding, Encoding::PLAIN | Encoding::BYTE_STREAM_SPLIT)
            && count <= 8 * bytes.len();
        if !fits && encoding != Encoding::RLE {
            return Err(damaged("a page does not hold the values that it states"));
        }
        let column = ColumnDescriptor::new(column.self_type_ptr(), 0, 0, column.path().clone());
        let page = Page::DataPage {
            buf: bytes,
            num_values: count as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let mut reader =
            ColumnReaderImpl::<T>::new(Arc::new(column), Box::new(OnePage(Some(page))));
        let mut values = Vec::new();
        if reader.read_records(count, None, None, &mut values)?.1 < count {
            return Err(damaged("a page has fewer values than its header states"));
        }
        Ok(values)
    }
}

impl DecodedValues {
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

fn integers(values: Vec<i64>, meaning: ValueMeaning) -> Result<DecodedValues> {
    match meaning {
        ValueMeaning::Unsigned => {
            Ok(DecodedValues::Unsigned(values.into_iter().map(|it| it as u64).collect()))
        }
        ValueMeaning::Decimal(scale @ 1..) => {
            join(values, |it, text| decimal(it.into(), scale, text))
        }
        ValueMeaning::Timestamp(unit) => join(values, |it, text| time(i128::from(it) * unit, text)),
        ValueMeaning::Time(unit) => join(values, |value, text| {
            write!(text, "{}", civil(i128::from(value) * unit)?.time()).ok()
        }),
        ValueMeaning::Date => join(values, |value, text| {
            write!(text, "{}", civil(i128::from(value) * NANOS_PER_DAY)?.date()).ok()
        }),
        _ => Ok(DecodedValues::Signed(values)),
    }
}

/// The values as text, to which `append` adds each unless it is out of its range.
fn join<T>(
    values: impl IntoIterator<Item = T>,
    append: impl Fn(T, &mut String) -> Option<()>,
) -> Result<DecodedValues> {
    let mut text = String::new();
    let spans = values.into_iter().map(|value| {
        let start = text.len() as u32;
        append(value, &mut text)?;
        Some([start, text.len().try_into().ok()?])
    });
    let spans = spans.collect::<Option<_>>().ok_or_else(|| damaged("a value is out of range"))?;
    Ok(DecodedValues::Text(Texts(text.into(), spans)))
}

/// Older writers do not say that their text is text. A value with a control character is none.
fn text_or_hex(texts: Texts) -> Result<DecodedValues> {
    let is_shown = |&byte: &u8| byte >= b' ' || byte.is_ascii_whitespace();
    let is_text = |bytes: &[u8]| str::from_utf8(bytes).is_ok() && bytes.iter().all(is_shown);
    if texts.iter(0..texts.1.len()).all(is_text) {
        return Ok(DecodedValues::Text(texts));
    }
    join(texts.iter(0..texts.1.len()), |value, text| match is_text(value) {
        true => text.write_str(str::from_utf8(value).ok()?).ok(),
        false => binary(value, ValueMeaning::Bytes, text),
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
fn binary(bytes: &[u8], meaning: ValueMeaning, text: &mut String) -> Option<()> {
    if let ValueMeaning::Decimal(scale) = meaning {
        let (&first, rest) = bytes.split_first()?;
        let digit = |value: i128, &byte: &u8| value.checked_mul(256)?.checked_add(byte.into());
        return decimal(rest.iter().try_fold((first as i8).into(), digit)?, scale, text);
    }
    for (index, byte) in bytes.iter().enumerate() {
        let starts_group = matches!((meaning, index), (ValueMeaning::Uuid, 4 | 6 | 8 | 10));
        write!(text, "{}{byte:02x}", if starts_group { "-" } else { "" }).ok()?;
    }
    Some(())
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        let num_levels = self.0.as_ref().map(|page| page.num_values() as usize);
        Ok(num_levels.map(|_| PageMetadata { num_rows: None, num_levels, is_dict: false }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0 = None;
        Ok(())
    }
}
