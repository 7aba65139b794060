//! Gathers rows into the columns of a Parquet file.
//!
//! The rows come as [`Row`](super::Row) has packed them: a number as eight bytes, and a text as its
//! length in eight bytes and then the text.

use std::io::{self, Write};
use std::mem::take;
use std::sync::Arc;

use bytemuck::cast_slice;
use bytes::{Buf, Bytes};
use parquet::basic::Type::{BYTE_ARRAY, DOUBLE, INT64};
use parquet::basic::{Compression, LogicalType, Repetition};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::ByteArray;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::row::{FieldKind, OutputColumn};

/// A row group ends once its rows have taken this many bytes.
const GROUP_BYTES: usize = 8 << 20;

pub(super) struct ParquetWriter {
    /// It writes to memory, which is emptied after each row group.
    writer: SerializedFileWriter<Vec<u8>>,
    /// Less than a group.
    rows: Vec<u8>,
}

/// For each column of a row group: its pages, and what the footer says of them.
pub(super) type Chunks = Vec<(Bytes, ColumnCloseResult)>;

impl ParquetWriter {
    pub(super) fn new(columns: &[OutputColumn]) -> io::Result<Self> {
        let mut fields = Vec::new();
        for OutputColumn { name, kind } in columns {
            let unsigned = LogicalType::integer(64, false);
            let (physical, logical) = match kind {
                FieldKind::Text => (BYTE_ARRAY, Some(LogicalType::String)),
                FieldKind::Signed => (INT64, None),
                FieldKind::Unsigned => (INT64, Some(unsigned)),
                FieldKind::Double => (DOUBLE, None),
            };
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            fields.push(Arc::new(field.with_repetition(Repetition::REQUIRED).build()?));
        }
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        // Most names occur once, so a dictionary would be built only to be given up.
        let properties = WriterProperties::builder().set_dictionary_enabled(false);
        let properties = properties.set_compression(Compression::SNAPPY).build();
        let writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { writer, rows: Vec::new() })
    }

    /// Gives what encodes a group, once it is full or is the last.
    pub(super) fn gather(
        &mut self,
        rows: &[u8],
        is_last: bool,
    ) -> Option<impl FnOnce() -> io::Result<Chunks> + use<>> {
        self.rows.extend_from_slice(rows);
        (self.rows.len() >= if is_last { 1 } else { GROUP_BYTES }).then(|| {
            let (columns, rows) =
                (self.writer.schema_descr().columns().to_vec(), take(&mut self.rows));
            let properties = Arc::clone(self.writer.properties());
            move || encode(columns, &properties, rows.into())
        })
    }

    pub(super) fn append(&mut self, chunks: Chunks, output: &mut dyn Write) -> io::Result<()> {
        let mut group = self.writer.next_row_group()?;
        chunks.into_iter().try_for_each(|(pages, about)| group.append_column(&pages, about))?;
        group.close()?;
        output.write_all(&take(self.writer.inner_mut()))
    }

    pub(super) fn finish(mut self, output: &mut dyn Write) -> io::Result<()> {
        if let Some(encode) = self.gather(&[], true) {
            self.append(encode()?, output)?;
        }
        output.write_all(&self.writer.into_inner()?)
    }
}

fn encode(
    columns: Vec<ColumnDescPtr>,
    properties: &WriterPropertiesPtr,
    mut rows: Bytes,
) -> io::Result<Chunks> {
    let mut values = vec![(Vec::new(), Vec::<ByteArray>::new()); columns.len()];
    while !rows.is_empty() && !columns.is_empty() {
        for (column, (words, texts)) in columns.iter().zip(&mut values) {
            match rows.try_get_u64_le()? {
                word if column.physical_type() != BYTE_ARRAY => words.push(word),
                len if len <= rows.len() as u64 => texts.push(rows.split_to(len as usize).into()),
                _ => return Err(io::ErrorKind::InvalidInput.into()),
            }
        }
    }
    let encode = |(column, (words, texts)): (_, (Vec<u64>, Vec<_>))| {
        let mut pages = TrackedWrite::new(Vec::new());
        let page_writer = Box::new(SerializedPageWriter::new(&mut pages));
        let mut writer = get_column_writer(column, Arc::clone(properties), page_writer);
        match &mut writer {
            ColumnWriter::Int64ColumnWriter(it) => it.write_batch(cast_slice(&words), None, None),
            ColumnWriter::DoubleColumnWriter(it) => it.write_batch(cast_slice(&words), None, None),
            ColumnWriter::ByteArrayColumnWriter(it) => it.write_batch(&texts, None, None),
            _ => Ok(0),
        }?;
        let about = writer.close()?;
        Ok((pages.into_inner()?.into(), about))
    };
    columns.into_iter().zip(values).map(encode).collect()
}
