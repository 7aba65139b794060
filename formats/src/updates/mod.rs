//! Streams of edge updates, read as they arrive.

mod batch;
mod file;
mod label;
mod table;
mod top;

use std::time::Duration;
use std::{fmt, iter, mem};

pub use label::Label;

use self::batch::Batch;
use self::file::File;
use self::table::Rows;
use self::top::{Detected, StreamSample};
use crate::stream::arrivals::Arrivals;
use crate::{Error, ErrorKind, Input, Options};

/// One step in the life of a graph whose vertices are named by `V`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Update<V> {
    /// Adds an edge: `a b` or `+ a b`.
    Insert(V, V),
    /// Removes an edge: `- a b`.
    Delete(V, V),
    /// Asks for a report: `?`.
    Report,
}

/// Reads updates, and yields at once the whole lines that each read brings.
///
/// The input is detected as a [`Reader`](crate::Reader) would detect it, and the same [`Options`]
/// apply. A row of a table may have a sign before it, or say in a column such as `op` that it removes
/// its edge. Any other format gives its edges a block at a time. An error comes after the updates
/// above it, and is the last item.
///
/// ```
/// use dynpipe_formats::{Input, Options, Update, UpdateReader};
///
/// let input = Input::bytes("log", b"Oslo,New York\n- Oslo,New York\n?\n");
/// let batches: Result<Vec<_>, _> = UpdateReader::new(input, &Options::default())?.collect();
///
/// let updates = batches?.concat();
/// assert_eq!(updates[1..], [Update::Delete("Oslo".into(), "New York".into()), Update::Report]);
/// # Ok::<(), dynpipe_formats::Error>(())
/// ```
pub struct UpdateReader<'a> {
    state: State<'a>,
    name: String,
    options: Options,
    may_block: bool,
    has_open_line: bool,
    batch: Batch,
    failure: Option<Error>,
}

enum State<'a> {
    Detecting(Arrivals<'a>, Box<StreamSample>),
    Table(Arrivals<'a>, Box<Rows>),
    File(Box<File<'a>>),
    Ended,
}

impl<'a> UpdateReader<'a> {
    /// Opens a file or a stream, and reads nothing yet but a [list of vertices](Options::vertices).
    ///
    /// # Errors
    ///
    /// If a file cannot be opened, the list cannot be read, or the options make no sense.
    pub fn new(input: Input<'a>, options: &Options) -> Result<Self, Error> {
        options.check()?;
        let (name, mut batch) = (input.name.clone(), Batch::default());
        let mut options = Options { is_live: true, ..options.clone() };
        if let Some(path) = options.vertices.take() {
            if options.bipartite {
                let cause =
                    "updates of a bipartite graph cannot have --vertices, which has one side";
                return Err(Error::new(ErrorKind::Options, cause));
            }
            batch.read_list(&path, &options)?;
        }
        let (state, may_block) = if input.as_columns().is_some() || input.is_parquet(options.format)
        {
            (State::File(Box::new(File::new(input, &options)?)), false)
        } else {
            let arrivals = Arrivals::open(input)?;
            let may_block = arrivals.may_block;
            (State::Detecting(arrivals, Box::new(StreamSample::new(&name, &options))), may_block)
        };
        Ok(Self { state, name, options, may_block, has_open_line: false, batch, failure: None })
    }

    /// The vertices that a header or a list declares, or 0. It is known before the first edge.
    pub fn declared_vertices(&self) -> u64 {
        self.batch.declared_vertices
    }

    /// With a [column of times](Options::time_column): the time of each insert and delete in the last
    /// batch, in nanoseconds since 1970.
    pub fn times(&self) -> &[i64] {
        &self.batch.times
    }

    /// With [weights](Options::weighted): that of each insert in the last batch, and a 0 for each delete.
    pub fn weights(&self) -> &[f64] {
        &self.batch.weights
    }

    /// How far the times [may be out of order](Options::lateness).
    pub fn lateness(&self) -> Duration {
        self.options.lateness
    }

    /// Before the first read: says that a row with this time came earlier, in an input that this goes on from.
    pub fn follow_time(&mut self, latest: i64) {
        self.options.earlier_time = Some(latest);
        if let State::Detecting(_, top) = &mut self.state {
            top.options.earlier_time = Some(latest);
        }
    }

    /// At the end: whether the last line had no line end. Its writer may then be about to make it longer.
    pub fn has_open_line(&self) -> bool {
        self.has_open_line
    }

    /// Whether reading may wait for more: false for bytes and for a regular file.
    pub fn may_block(&self) -> bool {
        self.may_block
    }

    /// The malformed lines that [`Options::skip_bad_lines`] has let pass.
    pub fn skipped_lines(&self) -> u64 {
        self.batch.skipped_lines
    }

    /// The guesses and oddities met since the last call, the first skipped line among them.
    pub fn take_warnings(&mut self) -> Vec<String> {
        mem::take(&mut self.batch.warnings)
    }

    /// Reads what arrives next, and gives the state after it.
    fn read(&mut self) -> Result<State<'a>, Error> {
        let batch = &mut self.batch;
        Ok(match mem::replace(&mut self.state, State::Ended) {
            State::Detecting(mut arrivals, mut top) => {
                let detected = top.read(&mut arrivals);
                self.has_open_line = arrivals.has_open_line;
                batch.updates.extend(iter::repeat_n(Update::Report, mem::take(&mut top.reports)));
                match detected? {
                    Detected::NotYet => State::Detecting(arrivals, top),
                    Detected::Table(layout) => {
                        State::Table(arrivals, Box::new(Rows::start(*layout, *top, batch)?))
                    }
                    Detected::OtherFormat => {
                        let input = Input::reader(&self.name, arrivals.take_text(top.take_text()));
                        State::File(Box::new(File::new(input, &self.options)?))
                    }
                }
            }
            State::Table(mut arrivals, mut rows) => {
                self.has_open_line = arrivals.has_open_line;
                let lines = arrivals.lines().map_err(|error| error.or_at_line(rows.next_line()))?;
                rows.take(lines, batch)?;
                if lines.is_some() { State::Table(arrivals, rows) } else { State::Ended }
            }
            State::File(mut file) => {
                if file.read(batch)? {
                    State::File(file)
                } else {
                    file.finish(batch).map(|()| State::Ended)?
                }
            }
            State::Ended => State::Ended,
        })
    }
}

impl Iterator for UpdateReader<'_> {
    type Item = Result<Vec<Update<Label>>, Error>;

    /// A batch is empty if its lines gave only a warning.
    fn next(&mut self) -> Option<Self::Item> {
        let warnings = self.batch.warnings.len();
        self.batch.times.clear();
        self.batch.weights.clear();
        while !matches!(self.state, State::Ended) {
            let next = self.read();
            match self.batch.check_listed().and(next) {
                Ok(state) => self.state = state,
                Err(error) => self.failure = Some(error.in_file(&self.name)),
            }
            if !self.batch.updates.is_empty() || self.batch.warnings.len() > warnings {
                return Some(Ok(mem::take(&mut self.batch.updates)));
            }
        }
        self.failure.take().map(Err)
    }
}

impl fmt::Debug for UpdateReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UpdateReader").field(&self.name).finish()
    }
}
