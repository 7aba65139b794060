//! One column of one row group: its pages, and the dictionary that they may share.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::encodings::{Encoded, hybrid};
use super::rows::{ColumnRows, Pool};
use super::storage::Storage;
use super::values::DecodedValues;
use super::{Result, damaged, guarded};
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
    dictionary: OnceLock<Result<Arc<Pool>, Error>>,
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

    /// Adds the pages that hold these rows, up to the first that fails.
    pub(super) fn decode(
        &self,
        rows: &Range<usize>,
        out: &mut Vec<ColumnRows>,
    ) -> Result<(), Error> {
        let first = self.page_ends.partition_point(|&end| end <= rows.start);
        let last = self.page_ends.partition_point(|&end| end < rows.end);
        let mut pages = guarded(|| self.pages())?;
        let skipped = usize::from(self.has_dictionary) + first;
        guarded(|| (0..skipped).try_for_each(|_| pages.skip_next_page()))?;
        for index in first..=last {
            let page = guarded(|| pages.get_next_page()?.ok_or_else(lacks_values))?;
            if let Page::DataPage { def_level_encoding, .. } = page
                && (def_level_encoding != Encoding::RLE
                    && self.metadata.column_descr().max_def_level() > 0)
            {
                return Err(Error::unsupported(
                    "the Parquet data has nulls in an obsolete encoding",
                ));
            }
            let is_indices =
                matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
            let dictionary = is_indices.then(|| self.dictionary()).transpose()?;
            let start = index.checked_sub(1).map_or(0, |before| self.page_ends[before]);
            let rows = start..self.page_ends[index];
            out.push(guarded(|| {
                self.decode_page(page, rows, dictionary).ok_or_else(lacks_values)
            })?);
        }
        Ok(())
    }

    fn dictionary(&self) -> Result<Arc<Pool>, Error> {
        let decode = || {
            let Some(Page::DictionaryPage { buf: bytes, num_values, .. }) =
                self.pages()?.get_next_page()?
            else {
                return Err(damaged("a column lacks its dictionary"));
            };
            let page = Encoded { bytes, encoding: Encoding::PLAIN, count: num_values as usize };
            Ok(self.pool(page).ok_or_else(lacks_values)?.into_dictionary().into())
        };
        self.dictionary.get_or_init(|| guarded(decode)).clone()
    }

    fn pool(&self, page: Encoded) -> Option<Pool> {
        DecodedValues::new(page, self.metadata.column_descr()).map(Pool::new)
    }

    fn decode_page(
        &self,
        page: Page,
        rows: Range<usize>,
        dictionary: Option<Arc<Pool>>,
    ) -> Option<ColumnRows> {
        let (encoding, depth) =
            (page.encoding(), self.metadata.column_descr().max_def_level() as u32);
        // The levels, which say where the nulls are, come before the values.
        let (page, levels) = match page {
            Page::DataPage { buf, .. } if depth == 0 => (buf, 0..0),
            Page::DataPage { buf, .. } => {
                let len = u32::from_le_bytes(*buf.first_chunk()?) as usize;
                (buf, 4..len.saturating_add(4))
            }
            Page::DataPageV2 {
                buf, rep_levels_byte_len: start, def_levels_byte_len: len, ..
            } => (buf, start as usize..start as usize + len as usize),
            Page::DictionaryPage { .. } => return None,
        };
        let bytes = page.slice_ref(page.get(levels.end..)?);
        let levels =
            if depth == 0 { vec![] } else { hybrid(&page[levels], depth.ilog2() + 1, rows.len())? };
        let nulls = levels.iter().filter(|&&level| level != depth).count();
        let (count, (&width, indices)) =
            (rows.len() - nulls, bytes.split_first().unwrap_or((&0, &[])));
        let page = match dictionary {
            Some(pool) => ColumnRows::new(rows, pool, Some(hybrid(indices, width.into(), count)?)),
            None => {
                ColumnRows::new(rows, self.pool(Encoded { bytes, encoding, count })?.into(), None)
            }
        }?;
        Some(if nulls > 0 { page.with_nulls(levels.iter().map(|&it| it == depth)) } else { page })
    }
}

fn lacks_values() -> ParquetError {
    damaged("a page does not hold the values that it states, or one is out of range")
}
