//! Parquet: only the columns that are needed, in slices of rows that any thread can decode.
//!
//! The `parquet` crate reads the footer and the page headers, decompresses the pages, and decodes
//! values of a fixed size. Text and dictionary indices are decoded here, since its readers would make
//! an object of each name and hide which entry of the dictionary it was.

mod chunk;
mod delta;
mod group;
mod hybrid;
mod rows;
mod storage;
mod texts;
mod values;

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy::SkipAll,
};
use parquet::file::reader::Length;

use self::group::Group;
use self::storage::Storage;
use crate::block::{Contents, RecordReader};
use crate::layout::{Body, Layout};
use crate::stream::Progress;
use crate::syntax::excerpt;
use crate::{Error, ErrorKind, Input, unwind};

type Result<T, E = ParquetError> = std::result::Result<T, E>;

/// A slice has about as many rows as two blocks of text would, unless a page has more.
const BYTES_PER_ROW: usize = 8;

pub(crate) struct File {
    storage: Arc<Storage>,
    metadata: ParquetMetaData,
    pub(crate) rows: usize,
    next_group: usize,
    /// What is left of the row group before that.
    slices: VecDeque<(Arc<Group>, Range<usize>)>,
    progress: Progress,
    rows_read: u64,
    bytes_counted: u64,
}

impl File {
    pub(crate) fn open(input: &Input<'_>, progress: Progress) -> Result<Self, Error> {
        let storage = Arc::new(Storage::open(input).map_err(|error| Error::io(&error))?);
        // Statistics are not needed, and some writers have put other things in their place.
        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(SkipAll)
            .with_encoding_stats_policy(SkipAll)
            .with_size_stats_policy(SkipAll);
        let (metadata, rows) = guarded(|| {
            let metadata = ParquetMetaDataReader::new()
                .with_metadata_options(Some(options))
                .parse_and_finish(&*storage)?;
            let mut rows = metadata.row_groups().iter().map(|group| group.num_rows());
            // Old writers state 0 for the whole file.
            let rows = rows
                .try_fold(0, i64::checked_add)
                .filter(|&rows| [0, rows].contains(&metadata.file_metadata().num_rows()));
            Ok((
                metadata,
                rows.ok_or_else(|| damaged("its row groups do not add up to its rows"))?
                    .try_into()?,
            ))
        })?;
        let slices = VecDeque::new();
        Ok(Self {
            storage,
            metadata,
            rows,
            next_group: 0,
            slices,
            progress,
            rows_read: 0,
            bytes_counted: 0,
        })
    }

    /// A field of a struct is named by its path, as `record.id`.
    pub(crate) fn names(&self) -> Vec<Vec<u8>> {
        let columns = self.metadata.file_metadata().schema_descr().columns();
        columns.iter().map(|column| column.path().string().into_bytes()).collect()
    }

    /// The first cells of a column, as text. A fault in them shows when they are read.
    pub(crate) fn sample(&self, column: usize, most: usize) -> Vec<Vec<u8>> {
        let schema = self.metadata.file_metadata().schema_descr();
        let is_readable =
            schema.columns().get(column).is_some_and(|it| values::unreadable(it).is_none());
        let groups =
            self.metadata.row_groups().iter().filter(|group| is_readable && group.num_rows() > 0);
        let cells = groups.map_while(|group| {
            guarded(|| Group::new(&self.storage, group, &[column]))
                .and_then(|it| it.first_cells(most))
                .ok()
        });
        cells.flatten().take(most).collect()
    }

    /// Refuses the columns whose values cannot be cells.
    pub(crate) fn check(&self, layout: &Layout) -> Result<(), Error> {
        let schema = self.metadata.file_metadata().schema_descr();
        for column in columns(layout).into_iter().map(|column| schema.column(column)) {
            if let Some(what) = values::unreadable(&column) {
                let name = excerpt(column.path().string().as_bytes());
                let cause = format!("the column `{name}` holds {what}, which cannot be read");
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
        }
        Ok(())
    }

    fn next_slice(
        &mut self,
        layout: &Layout,
        rows: usize,
    ) -> Result<Option<(Arc<Group>, Range<usize>)>> {
        while self.slices.is_empty() && self.next_group < self.metadata.num_row_groups() {
            let metadata = self.metadata.row_group(self.next_group);
            self.next_group += 1;
            let group = Arc::new(Group::new(&self.storage, metadata, &columns(layout))?);
            self.slices.extend(group.slices(rows).into_iter().map(|it| (Arc::clone(&group), it)));
        }
        Ok(self.slices.pop_front())
    }

    fn count_progress(&mut self, rows: usize) {
        self.rows_read += rows as u64;
        let share = self.rows_read as f64 / self.rows as f64;
        let bytes = (share.min(1.0) * self.storage.len() as f64) as u64;
        self.progress.add(bytes.saturating_sub(self.bytes_counted));
        self.bytes_counted = bytes;
    }
}

impl RecordReader for File {
    fn read(&mut self, layout: &Layout, block: &mut Contents, block_bytes: usize) {
        let slice = guarded(|| self.next_slice(layout, block_bytes.div_ceil(BYTES_PER_ROW)));
        let rows = slice.as_ref().ok().and_then(Option::as_ref).map(|(_, rows)| rows.len());
        self.count_progress(rows.unwrap_or(0));
        block.text.ends_file = rows.is_none();
        block.task = Some(AssertUnwindSafe(Box::new(move |layout, out| {
            slice?.map_or(Ok(()), |(group, rows)| group.parse(rows, layout, out))
        })));
    }
}

/// The columns that are read, each once and in order.
fn columns(layout: &Layout) -> Vec<usize> {
    let Body::Records(records) = &layout.body else { return Vec::new() };
    let mut columns: Vec<_> =
        records.selection.all_columns().filter(|&it| records.selection.is_own(it)).collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

fn damaged(why: &str) -> ParquetError {
    ParquetError::General(why.into())
}

/// Turns the crate's errors and panics into ours.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T, Error> {
    unwind::catch(read).unwrap_or_else(|| Err(damaged("a page cannot be decoded"))).map_err(
        |error| {
            let (kind, state, why) = match error {
                ParquetError::NYI(why) => (ErrorKind::Unsupported, "cannot be read", why),
                ParquetError::General(why) | ParquetError::EOF(why) => {
                    (ErrorKind::Corrupt, "is corrupt or truncated", why)
                }
                other => (ErrorKind::Corrupt, "is corrupt or truncated", other.to_string()),
            };
            let why: String = why.chars().filter(|char| !char.is_control()).take(200).collect();
            Error::new(kind, format!("the Parquet data {state} ({why})"))
        },
    )
}
