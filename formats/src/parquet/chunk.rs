//! One column of one row group: its pages, and the dictionary that they may share.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::rows::{ColumnRows, Dictionary};
use super::storage::Storage;
use super::values::Encoded;
use super::{Result, damaged, guarded, hybrid};
use crate::Error;

/// A page is decoded whole, and a few bytes can state any number of rows.
const MOST_PAGE_ROWS: usize = 1 << 24;

pub(super) struct ChunkReader {
    storage: Arc<Storage>,
    metadata: ColumnChunkMetaData,
    /// The row at which each page of data ends.
    pub page_ends: Vec<usize>,
    has_dictionary: bool,
    /// Decoded by the first slice that needs it.
    dictionary: OnceLock<Result<Dictionary, Error>>,
}

impl ChunkReader {
    /// Reads the headers of the pages, which must have so many rows in all.
    pub(super) fn new(
        storage: &Arc<Storage>,
        metadata: &ColumnChunkMetaData,
        rows: usize,
    ) -> Result<Self> {
        // Some writers give the offset 0 for no dictionary, or for one that is the first page.
        let dictionary = metadata.dictionary_page_offset().filter(|&offset| offset != 0);
        let metadata =
            metadata.clone().into_builder().set_dictionary_page_offset(dictionary).build()?;
        let start = metadata.dictionary_page_offset().unwrap_or(metadata.data_page_offset());
        if start < 0 || metadata.compressed_size() < 0 {
            return Err(damaged("a column has a negative offset or size"));
        }
        if metadata.file_path().is_some() {
            return Err(ParquetError::NYI("its columns are in other files".into()));
        }
        let (storage, page_ends, dictionary) = (Arc::clone(storage), Vec::new(), OnceLock::new());
        let mut chunk = Self { storage, metadata, page_ends, has_dictionary: false, dictionary };
        let (mut pages, mut end) = (chunk.pages()?, 0);
        while let Some(page) = pages.peek_next_page()? {
            match page.num_levels {
                _ if page.is_dict && (chunk.has_dictionary || !chunk.page_ends.is_empty()) => {
                    return Err(damaged("a dictionary is not the first page of its column"));
                }
                _ if page.is_dict => chunk.has_dictionary = true,
                Some(rows @ ..=MOST_PAGE_ROWS) => {
                    end += rows;
                    chunk.page_ends.push(end);
                }
                _ => return Err(ParquetError::NYI("a page has more than 2^24 rows".into())),
            }
            pages.skip_next_page()?;
        }
        (end == rows).then_some(chunk).ok_or_else(|| damaged("a column lacks rows of its group"))
    }

    fn pages(&self) -> Result<SerializedPageReader<Storage>> {
        SerializedPageReader::new(Arc::clone(&self.storage), &self.metadata, 0, None)
    }

    /// The pages that hold these rows.
    pub(super) fn decode(&self, rows: &Range<usize>) -> Result<Vec<ColumnRows<'_>>, Error> {
        let first = self.page_ends.partition_point(|&end| end <= rows.start);
        let last = self.page_ends.partition_point(|&end| end < rows.end);
        let mut pages = guarded(|| self.pages())?;
        let skipped = usize::from(self.has_dictionary) + first;
        guarded(|| (0..skipped).try_for_each(|_| pages.skip_next_page()))?;
        let decoded = (first..=last).map(|index| {
            let page =
                guarded(|| pages.get_next_page()?.ok_or_else(|| damaged("a page is missing")))?;
            let is_indices =
                matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
            let dictionary = is_indices.then(|| self.dictionary()).transpose()?;
            let start = index.checked_sub(1).map_or(0, |before| self.page_ends[before]);
            guarded(|| self.decode_page(page, start..self.page_ends[index], dictionary))
        });
        decoded.collect()
    }

    fn dictionary(&self) -> Result<&Dictionary, Error> {
        let decode = || {
            let page = self.pages()?.get_next_page()?;
            let Some(Page::DictionaryPage { buf: bytes, num_values, .. }) = page else {
                return Err(damaged("a column lacks its dictionary"));
            };
            let (column, count) = (self.metadata.column_descr(), num_values as usize);
            Ok(Dictionary::new(
                Encoded { column, bytes, encoding: Encoding::PLAIN, count }.decode()?,
            ))
        };
        self.dictionary.get_or_init(|| guarded(decode)).as_ref().map_err(Error::clone)
    }

    fn decode_page<'a>(
        &self,
        page: Page,
        rows: Range<usize>,
        dictionary: Option<&'a Dictionary>,
    ) -> Result<ColumnRows<'a>> {
        let (column, encoding) = (self.metadata.column_descr(), page.encoding());
        let (mut count, depth) = (rows.len(), column.max_def_level() as u32);
        let (levels, bytes) = split_levels(page, depth > 0)?;
        let levels =
            (depth > 0).then(|| hybrid::decode(&levels, depth.ilog2() + 1, count)).transpose()?;
        if let Some(levels) = &levels {
            count = levels.iter().filter(|&&level| level == depth).count();
        }
        let has_nulls = count < rows.len();
        let page = match dictionary {
            Some(dictionary) => {
                let (&width, indices) = bytes.split_first().unwrap_or((&0, &[]));
                ColumnRows::of_entries(
                    rows,
                    dictionary,
                    hybrid::decode(indices, width.into(), count)?,
                )?
            }
            None => {
                ColumnRows::of_values(rows, Encoded { column, bytes, encoding, count }.decode()?)
            }
        };
        Ok(match levels {
            Some(levels) if has_nulls => page.with_nulls(levels.iter().map(|&it| it == depth)),
            _ => page,
        })
    }
}

/// The levels of a page, which say where its nulls are, and its values.
fn split_levels(page: Page, has_levels: bool) -> Result<(Bytes, Bytes)> {
    let (bytes, levels) = match page {
        Page::DataPage { buf, .. } if !has_levels => (buf, 0..0),
        Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
            let len = buf.first_chunk().map_or(0, |&len| u32::from_le_bytes(len) as usize);
            (buf, 4..len.saturating_add(4))
        }
        Page::DataPageV2 { buf, rep_levels_byte_len: start, def_levels_byte_len: len, .. } => {
            (buf, start as usize..start as usize + len as usize)
        }
        _ => return Err(ParquetError::NYI("its nulls are in an obsolete encoding".into())),
    };
    if levels.end > bytes.len() {
        return Err(damaged("the levels of a page run past its end"));
    }
    Ok((bytes.slice(levels.clone()), bytes.slice(levels.end..)))
}
