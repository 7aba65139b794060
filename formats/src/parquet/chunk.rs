//! One column of one row group: its pages, and the dictionary that they may share.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::storage::Storage;
use super::values::{Encoded, Values};
use super::{Result, damaged, guarded, hybrid};
use crate::Error;
use crate::parse::{EntryIds, PENDING};
use crate::select::Cell;

/// A page is decoded whole, and a few bytes can state any number of rows.
const MOST_PAGE_ROWS: usize = 1 << 24;

pub(super) struct Chunk {
    storage: Arc<Storage>,
    metadata: ColumnChunkMetaData,
    /// The row at which each page of data ends.
    pub page_ends: Vec<usize>,
    has_dictionary: bool,
    /// Decoded by the first slice that needs it.
    dictionary: OnceLock<Result<Dictionary, Error>>,
}

pub(super) struct Dictionary {
    values: Values,
    pub ids: EntryIds,
}

/// A decoded page, and how far its rows have been taken.
pub(super) struct Rows<'a> {
    /// For each row, unless none is null: whether it has a value.
    has_value: Vec<bool>,
    content: Content<'a>,
    len: usize,
    next_row: usize,
    next_value: usize,
}

enum Content<'a> {
    Values(Values),
    Entries(&'a Dictionary, Vec<u32>),
}

impl Chunk {
    /// Reads the headers of the pages, which must have so many rows in all.
    pub(super) fn new(
        storage: &Arc<Storage>,
        metadata: &ColumnChunkMetaData,
        rows: usize,
    ) -> Result<Self> {
        let start = metadata.dictionary_page_offset().unwrap_or(metadata.data_page_offset());
        if start < 0 || metadata.compressed_size() < 0 {
            return Err(damaged("a column has a negative offset or size"));
        }
        if metadata.file_path().is_some() {
            return Err(ParquetError::NYI("its columns are in other files".into()));
        }
        let (storage, metadata) = (Arc::clone(storage), metadata.clone());
        let mut chunk = Self {
            storage,
            metadata,
            page_ends: Vec::new(),
            has_dictionary: false,
            dictionary: OnceLock::new(),
        };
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

    /// The pages that hold these rows, with the rows before them taken.
    pub(super) fn decode(&self, rows: &Range<usize>) -> Result<Vec<Rows<'_>>, Error> {
        let first = self.page_ends.partition_point(|&end| end <= rows.start);
        let last = self.page_ends.partition_point(|&end| end < rows.end);
        let mut pages = guarded(|| {
            let mut pages = self.pages()?;
            (0..usize::from(self.has_dictionary) + first)
                .try_for_each(|_| pages.skip_next_page())?;
            Ok(pages)
        })?;
        let decoded = (first..=last).map(|index| {
            let page =
                guarded(|| pages.get_next_page()?.ok_or_else(|| damaged("a page is missing")))?;
            let is_indices =
                matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
            let dictionary = is_indices.then(|| self.dictionary()).transpose()?;
            let start = index.checked_sub(1).map_or(0, |before| self.page_ends[before]);
            let mut decoded =
                guarded(|| self.decode_page(page, self.page_ends[index] - start, dictionary))?;
            decoded.skip(rows.start.saturating_sub(start));
            Ok(decoded)
        });
        decoded.collect()
    }

    fn dictionary(&self) -> Result<&Dictionary, Error> {
        let decode = || {
            let Some(Page::DictionaryPage { buf, num_values, .. }) =
                self.pages()?.get_next_page()?
            else {
                return Err(damaged("a column lacks its dictionary"));
            };
            let (column, count) = (self.metadata.column_descr(), num_values as usize);
            let values =
                Encoded { column, bytes: buf, encoding: Encoding::PLAIN, count }.decode()?;
            Ok(Dictionary { values, ids: (0..count).map(|_| AtomicU32::new(PENDING)).collect() })
        };
        self.dictionary.get_or_init(|| guarded(decode)).as_ref().map_err(Error::clone)
    }

    fn decode_page<'a>(
        &self,
        page: Page,
        len: usize,
        dictionary: Option<&'a Dictionary>,
    ) -> Result<Rows<'a>> {
        let (column, encoding) = (self.metadata.column_descr(), page.encoding());
        let (mut has_value, mut count, depth) = (Vec::new(), len, column.max_def_level() as u32);
        let (levels, bytes) = split_levels(page, depth > 0)?;
        if depth > 0 {
            let levels = hybrid::decode(&levels, depth.ilog2() + 1, len)?;
            count = levels.iter().filter(|&&level| level == depth).count();
            has_value.extend(levels.iter().map(|&level| level == depth).filter(|_| count < len));
        }
        let content = match dictionary {
            Some(dictionary) => {
                let (&width, indices) = bytes.split_first().unwrap_or((&0, &[]));
                let indices = hybrid::decode(indices, width.into(), count)?;
                if indices
                    .iter()
                    .max()
                    .is_some_and(|&most| most as usize >= dictionary.values.len())
                {
                    return Err(damaged("an index lies beyond its dictionary"));
                }
                Content::Entries(dictionary, indices)
            }
            None => Content::Values(Encoded { column, bytes, encoding, count }.decode()?),
        };
        Ok(Rows { has_value, content, len, next_row: 0, next_value: 0 })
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

impl Rows<'_> {
    pub(super) fn dictionary(&self) -> Option<&Dictionary> {
        if let Content::Entries(dictionary, _) = self.content { Some(dictionary) } else { None }
    }

    fn skip(&mut self, rows: usize) {
        let nulls = self.has_value.iter().take(rows).filter(|&&has_value| !has_value).count();
        (self.next_row, self.next_value) = (rows, rows - nulls);
    }

    /// The cells of the rows that have not been skipped.
    #[inline]
    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let mut at = self.next_value;
        (self.next_row..self.len).map(
            #[inline(always)]
            move |row| {
                if self.has_value.get(row) == Some(&false) {
                    return Cell::Null;
                }
                at += 1;
                match &self.content {
                    Content::Values(values) => values.get(at - 1),
                    Content::Entries(dictionary, indices) => {
                        match dictionary.values.get(indices[at - 1] as usize) {
                            Cell::Text(text) => Cell::Entry(text, indices[at - 1]),
                            number => number,
                        }
                    }
                }
            },
        )
    }
}
