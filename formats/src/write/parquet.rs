//! Gathers rows into the columns of a Parquet file.
//!
//! The rows come as [`Row`](super::Row) has packed them: a number as eight bytes, and a text as its
//! length in eight bytes and then the text.

use std::io::{self, Write};
use std::mem::take;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::basic::Type::{BYTE_ARRAY, DOUBLE, INT64};
use parquet::basic::{Compression, LogicalType, Repetition};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::row::{Column, Kind};

/// A row group ends once its rows have taken this many bytes.
const GROUP_BYTES: usize = 8 << 20;

pub(super) struct Columns {
    /// It writes to memory, which is emptied after each row group.
    writer: SerializedFileWriter<Vec<u8>>,
    values: Vec<Values>,
    bytes: usize,
}

enum Values {
    Text(Vec<ByteArray>),
    Integer(Vec<i64>),
    Double(Vec<f64>),
}

impl Columns {
    pub(super) fn new(columns: &[Column]) -> io::Result<Self> {
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for Column { name, kind } in columns {
            let unsigned = LogicalType::integer(64, false);
            let (physical, logical, empty) = match kind {
                Kind::Text => (BYTE_ARRAY, Some(LogicalType::String), Values::Text(Vec::new())),
                Kind::Signed => (INT64, None, Values::Integer(Vec::new())),
                Kind::Unsigned => (INT64, Some(unsigned), Values::Integer(Vec::new())),
                Kind::Double => (DOUBLE, None, Values::Double(Vec::new())),
            };
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            fields.push(Arc::new(field.with_repetition(Repetition::REQUIRED).build()?));
            values.push(empty);
        }
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        // Most names occur once, so a dictionary would be built only to be given up.
        let properties = WriterProperties::builder().set_dictionary_enabled(false);
        let properties = properties.set_compression(Compression::SNAPPY).build();
        let writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { writer, values, bytes: 0 })
    }

    pub(super) fn add(&mut self, rows: &[u8], output: &mut dyn Write) -> io::Result<()> {
        self.bytes += rows.len();
        let mut rows = Bytes::copy_from_slice(rows);
        while !rows.is_empty() && !self.values.is_empty() {
            for column in &mut self.values {
                let word = rows.try_get_u64_le()?;
                match column {
                    Values::Integer(values) => values.push(word as i64),
                    Values::Double(values) => values.push(f64::from_bits(word)),
                    Values::Text(_) if word > rows.len() as u64 => {
                        return Err(io::ErrorKind::InvalidInput.into());
                    }
                    Values::Text(values) => values.push(rows.split_to(word as usize).into()),
                }
            }
        }
        if self.bytes >= GROUP_BYTES { self.write_group(output) } else { Ok(()) }
    }

    pub(super) fn finish(mut self, output: &mut dyn Write) -> io::Result<()> {
        if self.bytes > 0 {
            self.write_group(output)?;
        }
        output.write_all(&self.writer.into_inner()?)
    }

    fn write_group(&mut self, output: &mut dyn Write) -> io::Result<()> {
        let mut group = self.writer.next_row_group()?;
        for values in &mut self.values {
            let Some(mut column) = group.next_column()? else { break };
            match values {
                Values::Text(it) => {
                    column.typed::<ByteArrayType>().write_batch(&take(it), None, None)
                }
                Values::Integer(it) => {
                    column.typed::<Int64Type>().write_batch(&take(it), None, None)
                }
                Values::Double(it) => {
                    column.typed::<DoubleType>().write_batch(&take(it), None, None)
                }
            }?;
            column.close()?;
        }
        group.close()?;
        self.bytes = 0;
        output.write_all(&take(self.writer.inner_mut()))
    }
}
