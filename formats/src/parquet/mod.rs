//! Parquet: only the columns that are needed, in slices of rows that any thread can decode.
//!
//! The `parquet` crate reads the footer and the page headers, and decompresses the pages.

mod chunk;
mod encodings;
mod footer;
mod group;
mod rows;
mod storage;
mod values;

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::Length;
use parquet::schema::types::ColumnDescPtr;

use self::group::Group;
use self::storage::Storage;
use self::values::unreadable;
use crate::block::{Contents, RecordReader};
use crate::detect::Typed;
use crate::layout::{Layout, Records};
use crate::stream::Progress;
use crate::syntax::excerpt;
use crate::{Error, ErrorKind, Format, Input, unwind};

type Result<T, E = ParquetError> = std::result::Result<T, E>;

/// A slice has about as many rows as two blocks of text would, unless a page has more.
const BYTES_PER_ROW: usize = 8;

type Slice = (Arc<Group>, Range<usize>);

pub(crate) struct ParquetFile {
    storage: Arc<Storage>,
    metadata: ParquetMetaData,
    rows: usize,
    next_group: usize,
    /// What is left of the row group before that.
    slices: VecDeque<Slice>,
    progress: Progress,
    rows_read: usize,
}

impl ParquetFile {
    pub(crate) fn open(input: &Input<'_>, progress: Progress) -> Result<Self, Error> {
        let storage = Arc::new(Storage::open(input).map_err(Error::io)?);
        let (metadata, rows) = guarded(|| {
            let metadata = footer::read(&storage)?;
            let mut rows = metadata.row_groups().iter().map(|group| group.num_rows());
            // Old writers state 0 for the whole file.
            let is_stated = |&rows: &i64| [0, rows].contains(&metadata.file_metadata().num_rows());
            let rows = rows.try_fold(0, i64::checked_add).filter(is_stated);
            let rows = rows.ok_or_else(|| damaged("its row groups do not add up to its rows"))?;
            Ok((metadata, rows.try_into()?))
        })?;
        let slices = VecDeque::new();
        Ok(Self { storage, metadata, rows, next_group: 0, slices, progress, rows_read: 0 })
    }

    fn columns(&self) -> &[ColumnDescPtr] {
        self.metadata.file_metadata().schema_descr().columns()
    }

    fn next_slice(&mut self, layout: &Layout, rows: usize) -> Result<Option<Slice>> {
        while self.slices.is_empty()
            && let Some(metadata) = self.metadata.row_groups().get(self.next_group)
        {
            self.next_group += 1;
            let group = Arc::new(Group::new(&self.storage, metadata, &chosen(layout.records()))?);
            self.slices.extend(group.slices(rows).into_iter().map(|it| (Arc::clone(&group), it)));
        }
        Ok(self.slices.pop_front())
    }
}

impl Typed for ParquetFile {
    const FORMAT: Format = Format::Parquet;

    /// A field of a struct is named by its path, as `record.id`.
    fn names(&self) -> Vec<Vec<u8>> {
        self.columns().iter().map(|column| column.path().string().into_bytes()).collect()
    }

    fn rows(&self) -> usize {
        self.rows
    }

    /// A fault in these cells shows when they are read.
    fn sample(&self, column: usize, most: usize) -> Vec<Vec<u8>> {
        let is_readable = self.columns().get(column).is_some_and(|it| unreadable(it).is_none());
        let groups =
            self.metadata.row_groups().iter().filter(|it| is_readable && it.num_rows() > 0);
        let cells =
            |group| guarded(|| Group::new(&self.storage, group, &[column]))?.first_cells(most);
        groups.map_while(|group| cells(group).ok()).flatten().take(most).collect()
    }

    fn check(&self, records: &Records) -> Result<(), Error> {
        for column in chosen(records).into_iter().map(|at| &self.columns()[at]) {
            if let Some(what) = unreadable(column) {
                let name = excerpt(column.path().string().as_bytes());
                let cause = format!("the column `{name}` holds {what}, which cannot be read");
                return Err(Error::unsupported(cause));
            }
        }
        Ok(())
    }
}

impl RecordReader for ParquetFile {
    fn read(&mut self, layout: &Layout, block: &mut Contents, block_bytes: usize) {
        let slice = guarded(|| self.next_slice(layout, block_bytes.div_ceil(BYTES_PER_ROW)));
        let rows = slice.as_ref().ok().and_then(Option::as_ref).map(|(_, rows)| rows.len());
        // Each row counts for its share of the file's bytes.
        let bytes =
            |rows: usize| (rows as f64 / self.rows as f64 * self.storage.len() as f64) as u64;
        self.progress.add(bytes(self.rows_read + rows.unwrap_or(0)) - bytes(self.rows_read));
        self.rows_read += rows.unwrap_or(0);
        block.text.ends_file = rows.is_none();
        block.task = Some(AssertUnwindSafe(Box::new(move |records, out| {
            slice?.map_or(Ok(()), |(group, rows)| group.parse(rows, records, out))
        })));
    }
}

/// The columns that are read, each once and in order.
fn chosen(Records { selection, .. }: &Records) -> Vec<usize> {
    let own = selection.all_columns().filter(|&column| selection.is_own(column));
    Vec::from_iter(BTreeSet::from_iter(own))
}

fn damaged(why: &str) -> ParquetError {
    ParquetError::General(why.into())
}

/// Turns the crate's errors and panics into ours.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T, Error> {
    let corrupt = |why| (ErrorKind::Corrupt, "is corrupt or truncated", why);
    let (kind, state, why) = match unwind::catch(read) {
        Some(Ok(value)) => return Ok(value),
        Some(Err(ParquetError::NYI(why))) => (ErrorKind::Unsupported, "cannot be read", why),
        Some(Err(ParquetError::General(why) | ParquetError::EOF(why))) => corrupt(why),
        Some(Err(other)) => corrupt(other.to_string()),
        None => corrupt("a page cannot be decoded".into()),
    };
    let why: String = why.chars().filter(|char| !char.is_control()).take(200).collect();
    Err(Error::new(kind, format!("the Parquet data {state} ({why})")))
}
