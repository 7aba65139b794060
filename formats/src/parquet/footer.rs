//! The footer of a Parquet file, which says where its pages are.

use parquet::file::metadata::ParquetStatisticsPolicy::SkipAll;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use super::Result;
use super::encodings::{signed, varint};
use super::storage::Storage;

/// In the metadata of a column, Dremio has put a list in place of `bloom_filter_length`. No other struct has so many
/// fields, and none after this one is needed.
const MISUSED_FIELD: i64 = 15;
const MOST_NESTING: usize = 16;

pub(super) fn read(file: &Storage) -> Result<ParquetMetaData> {
    // Statistics are not needed, and some writers have put other things in their place.
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(SkipAll)
        .with_encoding_stats_policy(SkipAll)
        .with_size_stats_policy(SkipAll);
    let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options.clone()));
    reader.parse_and_finish(file).or_else(|error| {
        let Some(footer) = mended(file) else { return Err(error) };
        ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))
    })
}

/// Thrift asks a reader to pass over a field of an unexpected type, which the crate does not. So this gives each
/// [misused field](MISUSED_FIELD) a number that the crate does not know. Nothing if there is none.
fn mended(file: &Storage) -> Option<Vec<u8>> {
    let end = file.len().checked_sub(8)?;
    let len = u32::from_le_bytes(*file.get_bytes(end, 4).ok()?.first_chunk()?);
    let mut footer = Vec::from(file.get_bytes(end.checked_sub(len.into())?, len as usize).ok()?);
    let mut misused = Vec::new();
    skip(&mut &footer[..], STRUCT, 0, &mut misused)?;
    // The high bits of a field's first byte are the step from the number of the field before it.
    misused.iter().for_each(|left| footer[len as usize - left] |= 0xf0);
    (!misused.is_empty()).then_some(footer)
}

/// The types of Thrift's compact protocol that have parts.
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Passes over a value of this type, and notes for each misused field how many bytes are left at its start.
fn skip(bytes: &mut &[u8], kind: u8, nesting: usize, misused: &mut Vec<usize>) -> Option<()> {
    match kind {
        _ if nesting > MOST_NESTING => return None,
        // A field's type says whether it is true or false.
        1 | 2 => {}
        3 => _ = bytes.split_off_first()?,
        4..=6 => _ = varint(bytes)?,
        7 => _ = bytes.split_off(..8)?,
        8 => _ = varint(bytes).and_then(|len| bytes.split_off(..len as usize))?,
        LIST => {
            let header = *bytes.split_off_first()?;
            let len = if header >> 4 == 15 { varint(bytes)? } else { (header >> 4).into() };
            (0..len).try_for_each(|_| skip(bytes, (header & 15).max(3), nesting + 1, misused))?;
        }
        STRUCT => {
            let mut field = 0i64;
            while let (left, header @ 1..) = (bytes.len(), *bytes.split_off_first()?) {
                field = if header >> 4 == 0 {
                    signed(bytes)?
                } else {
                    field.checked_add((header >> 4).into())?
                };
                misused.extend(
                    (field == MISUSED_FIELD && header & 15 == LIST && header >> 4 > 0)
                        .then_some(left),
                );
                skip(bytes, header & 15, nesting + 1, misused)?;
            }
        }
        _ => return None,
    }
    Some(())
}
