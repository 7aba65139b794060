//! An Arrow table as the reader's [`Columns`].

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowDictionaryKeyType, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    Float32Type, Float64Type, Int32Type, Int64Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayAccessor, DictionaryArray, RecordBatch, downcast_dictionary_array,
    downcast_integer_array,
};
use arrow_schema::{DataType, SchemaRef};
use dynpipe_formats::{Columns, Value, Values};

pub(crate) struct ArrowColumns {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    /// The first row of each batch, and then the number of rows.
    starts: Vec<usize>,
    is_bipartite: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum IdKind {
    Integer,
    Text,
    /// A column that is empty, or all null, may have no type.
    Unknown,
}

impl ArrowColumns {
    pub(crate) fn new(schema: SchemaRef, batches: Vec<RecordBatch>, is_bipartite: bool) -> Self {
        let mut starts = vec![0];
        for batch in &batches {
            starts.push(starts[starts.len() - 1] + batch.num_rows());
        }
        Self { schema, batches, starts, is_bipartite }
    }

    /// The arrays that hold these rows of a column, and the rows within each.
    fn pieces(
        &self,
        column: usize,
        rows: &Range<usize>,
    ) -> impl Iterator<Item = (&dyn Array, Range<usize>)> {
        let first = self.starts.partition_point(|&start| start <= rows.start) - 1;
        let batches = self.batches.iter().zip(&self.starts).skip(first);
        batches.take_while(|(_, start)| **start < rows.end).map(move |(batch, &start)| {
            let within = rows.start.saturating_sub(start)..batch.num_rows().min(rows.end - start);
            (&**batch.column(column), within)
        })
    }

    fn id_kind(&self, column: usize) -> Result<IdKind, String> {
        let field = self.schema.field(column);
        let data_type = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        };
        // pandas turns integers with a null into floats, and so does an array that also holds weights.
        let is_whole = |value: &Value<'_>| match *value {
            Value::Single(value) => !value.is_finite() || value.fract() == 0.0,
            Value::Double(value) => !value.is_finite() || value.fract() == 0.0,
            _ => true,
        };
        let starts_whole = || matches!(self.read(column, 0..self.rows().min(200)), Ok(Values::Any(values)) if values.iter().all(is_whole));
        match data_type {
            DataType::Null => Ok(IdKind::Unknown),
            DataType::Utf8
            | DataType::LargeUtf8
            | DataType::Utf8View
            | DataType::FixedSizeBinary(16) => Ok(IdKind::Text),
            _ if data_type.is_integer() || is_spelled(data_type) => Ok(IdKind::Integer),
            _ if self.rows() == 0 => Ok(IdKind::Unknown),
            _ if data_type.is_floating() && starts_whole() => Ok(IdKind::Integer),
            _ => Err(format!(
                "the vertices in the column `{}` must be all whole numbers or all text",
                field.name()
            )),
        }
    }
}

impl Columns for ArrowColumns {
    fn names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    fn rows(&self) -> usize {
        self.starts[self.batches.len()]
    }

    fn read(&self, column: usize, rows: Range<usize>) -> Result<Values<'_>, String> {
        if let Some((array, within)) = self.pieces(column, &rows).next()
            && within.len() == rows.len()
            && array.null_count() == 0
            && let Some(values) = views(array, within.clone())
                .or_else(|| unsigned(array, within).map(Values::Unsigned))
        {
            return Ok(values);
        }
        if is_spelled(self.schema.field(column).data_type()) {
            let texts = self
                .pieces(column, &rows)
                .flat_map(|(array, within)| within.map(move |row| spelled(array, row)));
            return Ok(Values::Owned(texts.collect()));
        }
        let mut values = Vec::with_capacity(rows.len());
        for (array, within) in self.pieces(column, &rows) {
            let is_read = downcast_dictionary_array!(
                array => append_entries(array, within, &mut values),
                _ => append(array, within.map(Some), &mut values)
            );
            if !is_read {
                let name = self.schema.field(column).name();
                return Err(format!("the column `{name}` holds neither numbers nor text"));
            }
        }
        Ok(Values::Any(values))
    }

    fn check_ends(&self, source: usize, target: usize) -> Result<(), String> {
        let kinds = [self.id_kind(source)?, self.id_kind(target)?];
        if kinds[0] == kinds[1] || kinds.contains(&IdKind::Unknown) || self.is_bipartite {
            return Ok(());
        }
        let [source, target] = [source, target].map(|column| self.schema.field(column).name());
        Err(format!(
            "one of the columns `{source}` and `{target}` holds integers, and the other text; cast \
             one, or pass --bipartite if they name different things"
        ))
    }
}

/// Whether its values are read as the text that CSV would hold. As floats, decimals would be rounded twice.
fn is_spelled(data_type: &DataType) -> bool {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256, FixedSizeBinary};
    matches!(
        data_type,
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) | FixedSizeBinary(16)
    )
}

fn spelled(array: &dyn Array, row: usize) -> Option<String> {
    array.is_valid(row).then(|| match array.data_type() {
        DataType::Decimal32(..) => array.as_primitive::<Decimal32Type>().value_as_string(row),
        DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().value_as_string(row),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().value_as_string(row),
        DataType::Decimal256(..) => array.as_primitive::<Decimal256Type>().value_as_string(row),
        _ => {
            let digits = array.as_fixed_size_binary().value(row).iter().enumerate();
            digits
                .map(|(at, byte)| {
                    format!("{}{byte:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" })
                })
                .collect()
        }
    })
}

/// The rows as they are stored, if they are views of text, as in Polars. Listing more buffers than
/// rows would cost more than it saves.
fn views(array: &dyn Array, rows: Range<usize>) -> Option<Values<'_>> {
    let array = array.as_string_view_opt().filter(|it| it.data_buffers().len() <= rows.len())?;
    let buffers = array.data_buffers().iter().map(|buffer| buffer.as_slice()).collect();
    Some(Values::Views { views: bytemuck::cast_slice(&array.views()[rows]), buffers })
}

/// The rows as they are stored, or widened, if they are integers with no negative among them.
fn unsigned(array: &dyn Array, rows: Range<usize>) -> Option<Cow<'_, [u64]>> {
    let values: Cow<'_, [u64]> = match array.data_type() {
        DataType::UInt64 => return Some(array.as_primitive::<UInt64Type>().values()[rows].into()),
        DataType::Int64 => {
            bytemuck::cast_slice(&array.as_primitive::<Int64Type>().values()[rows]).into()
        }
        DataType::UInt32 => {
            array.as_primitive::<UInt32Type>().values()[rows].iter().map(|&id| id.into()).collect()
        }
        DataType::Int32 => {
            array.as_primitive::<Int32Type>().values()[rows].iter().map(|&id| id as u64).collect()
        }
        _ => return None,
    };
    let has_no_sign = values.iter().fold(0, |bits, value| bits | value) >> 63 == 0;
    has_no_sign.then_some(values)
}

fn append_entries<'a, K: ArrowDictionaryKeyType>(
    array: &'a DictionaryArray<K>,
    rows: Range<usize>,
    out: &mut Vec<Value<'a>>,
) -> bool {
    // A list, so that `append` is not compiled for each type of key.
    let entries = Vec::from_iter(rows.map(|row| array.key(row)));
    append(&**array.values(), entries.into_iter(), out)
}

/// Appends the value in each row, or a null for none. False if the array's type cannot be read.
fn append<'a>(
    array: &'a dyn Array,
    rows: impl Iterator<Item = Option<usize>>,
    out: &mut Vec<Value<'a>>,
) -> bool {
    let text = |text: &'a str| Value::Text(text.as_bytes());
    downcast_integer_array!(
        array => append_as(array, rows, out, |value| integer(value.into())),
        DataType::Utf8 => append_as(array.as_string::<i32>(), rows, out, text),
        DataType::LargeUtf8 => append_as(array.as_string::<i64>(), rows, out, text),
        DataType::Utf8View => append_as(array.as_string_view(), rows, out, text),
        DataType::Float32 => append_as(array.as_primitive::<Float32Type>(), rows, out, Value::Single),
        DataType::Float64 => append_as(array.as_primitive::<Float64Type>(), rows, out, Value::Double),
        DataType::Boolean => {
            append_as(array.as_boolean(), rows, out, |is| text(if is { "true" } else { "false" }));
        }
        DataType::Null => out.extend(rows.map(|_| Value::Null)),
        _ => return false
    );
    true
}

fn append_as<'a, A: ArrayAccessor>(
    array: A,
    rows: impl Iterator<Item = Option<usize>>,
    out: &mut Vec<Value<'a>>,
    convert: impl Fn(A::Item) -> Value<'a>,
) {
    let value = |row| array.is_valid(row).then(|| convert(array.value(row)));
    out.extend(rows.map(|row| row.and_then(value).unwrap_or(Value::Null)));
}

fn integer(value: i128) -> Value<'static> {
    u64::try_from(value).map_or(Value::Signed(value as i64), Value::Unsigned)
}
