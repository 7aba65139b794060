//! An Arrow table as the reader's [`Columns`].

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowDictionaryKeyType, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayAccessor, DictionaryArray, RecordBatch, downcast_dictionary_array,
    downcast_integer_array,
};
use arrow_schema::{DataType, SchemaRef};
use dynpipe_formats::{Columns, Value, Values};

pub(crate) struct Table {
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

impl Table {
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
        let (name, advice) = match data_type {
            DataType::Null => return Ok(IdKind::Unknown),
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => return Ok(IdKind::Text),
            _ if data_type.is_integer() => return Ok(IdKind::Integer),
            _ if self.rows() == 0 => return Ok(IdKind::Unknown),
            _ if data_type.is_floating() => {
                (field.name(), ", and not floats (pandas turns integers with a null into floats)")
            }
            _ => (field.name(), ""),
        };
        Err(format!("the vertices in the column `{name}` must be all integers or all text{advice}"))
    }
}

impl Columns for Table {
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
        DataType::Decimal128(_, scale) => {
            let unit = 10f64.powi((*scale).into());
            let decimals = array.as_primitive::<Decimal128Type>();
            append_as(decimals, rows, out, |value| Value::Double(value as f64 / unit));
        }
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
