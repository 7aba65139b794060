//! Writing a table whose parts the workers compress, or encode as Parquet.
//!
//! They do so in rounds, with a part each. On a lane that also renders rows, a part would stall the
//! ordered output behind it.

use std::{io, mem};

use dynpipe::{Config, Pipe, Pipeline, Pool, layers};
use dynpipe_formats::write::{Part, Table};

/// This bounds the memory of a round: a part of a Parquet file takes about 14 MB while it is encoded.
const MOST_PARTS: usize = 12;

pub(crate) struct Encoder<'r, 'a> {
    /// None on the calling thread.
    pool: Option<&'r Pool<'a>>,
    config: Config,
    parts: Vec<Part>,
}

impl<'r, 'a> Encoder<'r, 'a> {
    pub(crate) fn new(pool: Option<&'r Pool<'a>>, config: Config) -> Self {
        Self { pool, config: config.batch_items(1), parts: Vec::new() }
    }

    pub(crate) fn write(&mut self, table: &mut Table<'_>, rows: &[u8]) -> io::Result<()> {
        let workers = self.pool.and(self.config.chosen_workers()).unwrap_or(1);
        table.set_zstd_threads(workers);
        self.parts.extend(table.gather(rows)?);
        if self.parts.len() >= workers.min(MOST_PARTS) { self.flush(table) } else { Ok(()) }
    }

    /// Gives the table all the parts that are waiting.
    pub(crate) fn flush(&mut self, table: &mut Table<'_>) -> io::Result<()> {
        let mut parts = mem::take(&mut self.parts).into_iter();
        let Some(pool) = self.pool.filter(|_| parts.len() > 1) else {
            return parts.try_for_each(|part| table.append(part.encode()?));
        };
        Pipeline::new(Pipe::new(layers::par_map(Part::encode)))
            .config(self.config.clone())
            .on(pool)
            .run(parts, |encoded| encoded.try_for_each(|part| table.append(part?)))
            .map_err(io::Error::other)?
    }

    pub(crate) fn end(&mut self, table: &mut Table<'_>) -> io::Result<()> {
        self.flush(table).and_then(|()| table.end())
    }
}
