//! Streams of edge updates, read as they arrive.

mod grammar;
mod label;

use std::{fmt, mem};

pub use label::Label;

use self::grammar::Grammar;
use crate::stream::arrivals::Arrivals;
use crate::syntax::{BOM, line_at};
use crate::{Error, Input, Options};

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

/// Reads update lines, and yields at once the whole ones that each read brings.
///
/// The first row settles the delimiter, and is skipped if it has the usual names of columns. Of the
/// [`Options`], `delimiter`, `escape`, `header` and `skip_bad_lines` apply. An error comes after the
/// updates above it, and is the last item.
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
    /// Gone once the input has ended or failed.
    arrivals: Option<Arrivals<'a>>,
    name: String,
    may_block: bool,
    grammar: Grammar,
    failure: Option<Error>,
    lines: u64,
    skip_bad_lines: bool,
    skipped_lines: u64,
    warnings: Vec<String>,
}

impl<'a> UpdateReader<'a> {
    /// Opens a file or a stream, and reads nothing yet.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or the options make no sense.
    pub fn new(input: Input<'a>, options: &Options) -> Result<Self, Error> {
        options.check()?;
        let arrivals = Arrivals::open(input)?;
        Ok(Self {
            name: arrivals.name.clone(),
            may_block: arrivals.may_block,
            arrivals: Some(arrivals),
            grammar: Grammar::new(options),
            failure: None,
            lines: 0,
            skip_bad_lines: options.skip_bad_lines,
            skipped_lines: 0,
            warnings: Vec::new(),
        })
    }

    /// Whether reading may wait for more: false for bytes and for a regular file.
    pub fn may_block(&self) -> bool {
        self.may_block
    }

    /// The malformed lines that [`Options::skip_bad_lines`] has let pass.
    pub fn skipped_lines(&self) -> u64 {
        self.skipped_lines
    }

    /// The guesses and oddities met since the last call, the first skipped line among them.
    pub fn take_warnings(&mut self) -> Vec<String> {
        mem::take(&mut self.warnings)
    }

    /// Parses the next lines to arrive.
    fn read(&mut self, updates: &mut Vec<Update<Label>>) -> Result<(), Error> {
        let Some(arrivals) = &mut self.arrivals else { return Ok(()) };
        let Some(text) = arrivals.lines().map_err(|error| error.at_line(self.lines + 1))? else {
            self.arrivals = None;
            return Ok(());
        };
        updates.reserve(memchr::memchr_iter(b'\n', text).count());
        let mut at = 0;
        while at < text.len() {
            let line;
            (line, at) = line_at(text, at);
            let line = line.strip_prefix(BOM).unwrap_or(line);
            self.lines += 1;
            let mut warn = |remark: String| {
                self.warnings.push(format!("{}: line {}: {remark}", self.name, self.lines));
            };
            let is_row = self.grammar.settle(line, &mut warn);
            if !is_row.map_err(|error| error.at_line(self.lines))? {
                continue;
            }
            match self.grammar.update(line) {
                Ok(update) => updates.extend(update),
                Err(bad) if self.skip_bad_lines => {
                    if self.skipped_lines == 0 {
                        warn(format!("skipped, since {}", bad.describe(line)));
                    }
                    self.skipped_lines += 1;
                }
                Err(bad) => return Err(bad.into_error(line).at_line(self.lines)),
            }
        }
        Ok(())
    }
}

impl Iterator for UpdateReader<'_> {
    type Item = Result<Vec<Update<Label>>, Error>;

    /// A batch is empty if its lines gave only a warning.
    fn next(&mut self) -> Option<Self::Item> {
        let (mut updates, warnings) = (Vec::new(), self.warnings.len());
        while self.arrivals.is_some() {
            if let Err(error) = self.read(&mut updates) {
                (self.arrivals, self.failure) = (None, Some(error.in_file(&self.name)));
            }
            if !updates.is_empty() || self.warnings.len() > warnings {
                return Some(Ok(updates));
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
