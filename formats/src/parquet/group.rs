//! A row group: how it is cut into slices, and how a slice becomes edges.

use std::ops::Range;
use std::sync::Arc;

use parquet::file::metadata::RowGroupMetaData;

use super::chunk::ChunkReader;
use super::storage::Storage;
use super::{Result, damaged};
use crate::Error;
use crate::layout::Records;
use crate::parse::{ColumnValues, EntryEnds, Parsed, parse_rows};

/// Each slice reads the headers of the pages before it, so a huge group must not have many.
const MOST_SLICES: usize = 256;
/// Beyond this a page is cut, though each of its slices then decodes all of it.
const MOST_SLICE_ROWS: usize = 1 << 20;

pub(super) struct Group {
    /// The columns that are read, with their numbers in rising order.
    chunks: Vec<(usize, ChunkReader)>,
    rows: usize,
}

impl Group {
    pub(super) fn new(
        file: &Arc<Storage>,
        metadata: &RowGroupMetaData,
        read: &[usize],
    ) -> Result<Self> {
        let rows = metadata.num_rows().try_into()?;
        let chunks = read.iter().filter(|_| rows > 0).map(|&at| {
            let chunk = metadata.columns().get(at).ok_or_else(|| damaged("a column is missing"))?;
            Ok((at, ChunkReader::new(file, chunk, rows)?))
        });
        Ok(Self { chunks: chunks.collect::<Result<_>>()?, rows })
    }

    /// Cuts the rows at the ends of the longest pages, so that few pages are decoded twice.
    pub(super) fn slices(&self, least_rows: usize) -> Vec<Range<usize>> {
        let least_rows = least_rows.max(self.rows / MOST_SLICES);
        let ends =
            self.chunks.iter().map(|(_, chunk)| &chunk.page_ends).min_by_key(|ends| ends.len());
        let (mut slices, mut start) = (Vec::new(), 0);
        for &end in ends.into_iter().flatten() {
            if end - start >= least_rows || end == self.rows {
                let starts = (start..end).step_by(MOST_SLICE_ROWS);
                slices.extend(starts.map(|start| start..end.min(start + MOST_SLICE_ROWS)));
                start = end;
            }
        }
        slices
    }

    /// Those of its first column, as text.
    pub(super) fn first_cells(&self, most: usize) -> Result<Vec<Vec<u8>>, Error> {
        let mut pages = Vec::new();
        self.chunks[0].1.decode(&(0..most.min(self.rows)), &mut pages)?;
        let cells =
            pages.iter().flat_map(|it| it.range.clone().map(move |row| it.cell(row).to_sample()));
        Ok(cells.take(most).collect())
    }

    pub(super) fn parse(
        &self,
        rows: Range<usize>,
        Records { selection, names }: &Records,
        out: &mut Parsed,
    ) -> Result<(), Error> {
        let mut decoded = Vec::new();
        for (column, chunk) in &self.chunks {
            let mut pages = Vec::new();
            decoded.push((*column, chunk.decode(&rows, &mut pages), pages));
        }
        out.expected_edges = rows.len();
        for (column, _, pages) in &decoded {
            let Some(ids) = pages.iter().find_map(|page| page.pool.ids.as_ref()) else { continue };
            let ends =
                selection.ends.iter().zip(&mut out.entries).filter(|(end, _)| **end == [*column]);
            ends.for_each(|(_, entries)| *entries = EntryEnds::new(Arc::clone(ids)));
        }

        let (mut columns, mut start) = (vec![None; names.len()], rows.start);
        while start < rows.end {
            let mut end = rows.end;
            for (column, outcome, pages) in &decoded {
                // A page's fault comes after those of the rows above it.
                let page = pages.get(pages.partition_point(|page| page.range.end <= start));
                let Some(page) = page else { return outcome.clone() };
                (columns[*column], end) = (Some(page), end.min(page.range.end));
            }
            parse_rows(start..end, &columns, selection, out)?;
            start = end;
        }
        Ok(())
    }
}
