//! Streams of edge updates, read as they arrive by the same steps as a file's edges.

mod batch;
mod bookmark;
mod label;
mod names;
mod order;
mod steps;
mod top;

use std::collections::VecDeque;
use std::fs::File;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use self::batch::Update;
use self::batch::UpdateBatch;
pub use self::bookmark::Bookmark;
use self::bookmark::Place;
pub use self::label::Label;
use self::names::UpdateNames;
use self::top::Top;
use crate::open::{Content, OpenFile};
use crate::parse::LineCounts;
use crate::stream::{Source, Stream, file_from};
use crate::tally::Tally;
use crate::{Block, Error, ErrorKind, Input, Interrupt, Options};

/// A shorter file is read again instead, since more rows may change what its sample shows.
const LEAST_SEEK: u64 = 256 << 10;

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
#[derive(Default, derive_more::Debug)]
#[debug("UpdateReader({name:?})")]
pub struct UpdateReader<'a> {
    state: State<'a>,
    name: String,
    options: Options,
    may_block: bool,
    interrupt: Option<Interrupt>,
    /// Until it has been read.
    list: Option<PathBuf>,
    tally: Option<Tally>,
    block: Block,
    /// A regular file of plain rows, and the offset of the next.
    plain: Option<(Arc<File>, u64)>,
    bookmark: Bookmark,
    names: UpdateNames,
    allows_two_spellings: bool,
    /// The last that was given, and those that have been read ahead.
    batch: UpdateBatch,
    ahead: VecDeque<UpdateBatch>,
    /// The bookmark before the first batch that is provisional.
    last_sure: Option<Bookmark>,
    declared_vertices: u64,
    late_lines: u64,
    notes: Vec<String>,
    notes_taken: usize,
    failure: Option<Error>,
}

#[derive(Default)]
enum State<'a> {
    File(Input<'a>),
    Stream(Stream<'a>),
    Top(Box<Top<'a>>),
    Rows(Box<OpenFile<'a>>),
    /// A row may still wait for the next.
    Ending,
    #[default]
    Ended,
}

impl<'a> UpdateReader<'a> {
    /// Opens a file or a stream, and reads nothing yet.
    ///
    /// # Errors
    ///
    /// If it cannot be opened, or the options make no sense.
    pub fn new(mut input: Input<'a>, options: &Options) -> Result<Self, Error> {
        options.check()?;
        let (name, mut options) =
            (input.name.clone(), Options { is_live: true, ..options.clone() });
        if options.vertices.is_some() && options.bipartite {
            let cause = "updates of a bipartite graph cannot have --vertices, which has one side";
            return Err(Error::options(cause));
        } else if input.measure()?.is_some() {
            let cause = "is a folder, and updates come from one file or stream";
            return Err(Error::new(ErrorKind::Io, cause).in_file(&name));
        }
        let may_block = input.size.is_none();
        let (state, interrupt) = if may_block {
            let (stream, interrupt) = input.open().map_err(|it| Error::io(it).in_file(&name))?;
            (State::Stream(stream), interrupt)
        } else {
            (State::File(input), None)
        };
        let list = options.vertices.take();
        Ok(Self { state, name, options, may_block, interrupt, list, ..Self::default() })
    }

    /// The vertices that the input or a list declares, or 0. It is known before the first edge.
    pub fn declared_vertices(&self) -> u64 {
        self.declared_vertices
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

    /// Whether names with one [usual spelling](Label::usual_spelling) are different vertices. If not, the reader
    /// refuses the pairs that it remembers, and whoever holds the graph must refuse any other.
    pub fn allows_two_spellings(&self) -> bool {
        self.allows_two_spellings || self.tally.as_ref().is_some_and(|it| it.layout.has_exact_names)
    }

    /// Before the first read: takes [exact names](Options::exact_names) to mean no more than that two spellings
    /// are allowed. It is for going on from a reading without them, whose names must be matched.
    pub fn keep_tidying_names(&mut self) {
        self.allows_two_spellings |= mem::take(&mut self.options.exact_names);
    }

    /// Whether the last batch could turn out otherwise if more input came. It is then from a file's last line,
    /// which has no line end, or from a last row whose time is far ahead.
    pub fn is_provisional(&self) -> bool {
        self.last_sure.is_some()
    }

    /// Whether reading may wait for more: false for bytes and for a regular file.
    pub fn may_block(&self) -> bool {
        self.may_block
    }

    /// What ends a wait, if the input is a [`Pipe`](crate::Pipe). The reader then gives what it has, and ends.
    pub fn interrupt(&self) -> Option<Interrupt> {
        self.interrupt.clone()
    }

    /// The malformed lines that [`Options::skip_bad_lines`] has let pass.
    pub fn skipped_lines(&self) -> u64 {
        self.late_lines + self.tally.as_ref().map_or(0, |tally| tally.counts.skipped_lines)
    }

    /// What has been passed over since the last call, such as the first skipped line, and why it waits if it does.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.notes[mem::replace(&mut self.notes_taken, self.notes.len())..].to_vec()
    }

    /// The place after the last batch that is not provisional.
    pub fn bookmark(&self) -> Bookmark {
        let latest = || Bookmark { place: self.place(), ..self.bookmark.clone() };
        self.last_sure.clone().unwrap_or_else(latest)
    }

    /// Before the first read: goes on from a bookmark. A stream brings what comes after it. A file starts again
    /// unless the bookmark [is seekable](Bookmark::is_seekable).
    ///
    /// # Errors
    ///
    /// If the file or the list of vertices is another one.
    pub fn resume(&mut self, saved: Bookmark) -> Result<(), Error> {
        let (is_vouched_for, place) = (saved.is_vouched_for, saved.place);
        if is_vouched_for {
            (self.options.is_vouched_for, self.options.exact_names) = (true, true);
            self.options.zeros_are_edges.get_or_insert(false);
        }
        self.options.partial |= self.may_block;
        self.read_list()?;
        let list_checksum = self.bookmark.list_checksum;
        if saved.list_checksum.is_some_and(|saved| Some(saved) != list_checksum) {
            return Err(Error::mismatch("the state is of another list of --vertices"));
        }
        let kept = if self.may_block || place.is_some() { saved } else { Bookmark::default() };
        self.bookmark = Bookmark { is_vouched_for, list_checksum, advised: Vec::new(), ..kept };
        place.map_or(Ok(()), |place| self.seek(place)).map_err(|error| error.in_file(&self.name))
    }

    fn read_list(&mut self) -> Result<(), Error> {
        let Some(path) = self.list.take() else { return Ok(()) };
        self.names.read_list(&path, &self.options)?.into_iter().for_each(|note| self.note(note));
        self.declared_vertices = self.names.listed.as_ref().map_or(0, |all| all.len() as u64);
        self.bookmark.list_checksum = self.names.checksum();
        Ok(())
    }

    fn note(&mut self, note: String) {
        self.notes.extend(Some(note).filter(|note| !self.notes.contains(note)));
    }

    fn place(&self) -> Option<Place> {
        let (&(ref file, offset), tally) = self.plain.as_ref().zip(self.tally.as_ref())?;
        let checksum = (offset >= LEAST_SEEK).then(|| bookmark::checksum(file, offset))??;
        let LineCounts { lines, edges, other_rows, .. } = tally.counts;
        Some(Place { offset, checksum, counts: [lines, edges, other_rows] })
    }

    /// Goes on from a place in a file.
    fn seek(&mut self, Place { offset, checksum, counts }: Place) -> Result<(), Error> {
        self.state = self.read()?;
        let plain =
            self.plain.as_mut().filter(|it| bookmark::checksum(&it.0, offset) == Some(checksum));
        let (State::Rows(rows), Some((file, next)), Some(Tally { counts: own, .. })) =
            (&mut self.state, plain, &mut self.tally)
        else {
            let cause = "the state is of another file: this one differs at its start, or before the saved place";
            return Err(Error::mismatch(cause));
        };
        let size = file.metadata().map_err(Error::io)?.len();
        rows.content = Content::Text(Source::new(file_from(file.clone(), size, offset)));
        ([own.lines, own.edges, own.other_rows], *next) = (counts, offset);
        self.batch = UpdateBatch::default();
        Ok(())
    }

    /// Keeps an error for the last item, unless it only tells of an interrupt.
    fn fail(&mut self, error: Error) -> State<'a> {
        if error.kind() != ErrorKind::Io
            || !self.interrupt.as_ref().is_some_and(Interrupt::has_come)
        {
            // The rest of the block has not been given, so a later run must find its place by counting.
            (self.plain, self.bookmark.unread) = (None, Vec::new());
            self.last_sure.iter_mut().chain([&mut self.bookmark]).for_each(|it| it.advise(&error));
            self.failure = Some(error.in_file(&self.name));
        }
        State::Ended
    }
}

impl Iterator for UpdateReader<'_> {
    type Item = Result<Vec<Update<Label>>, Error>;

    /// A batch is empty if its lines gave only a warning.
    fn next(&mut self) -> Option<Self::Item> {
        let notes = self.notes.len();
        if let Err(error) = self.read_list() {
            (self.state, self.failure) = (State::Ended, Some(error));
        }
        while !matches!(self.state, State::Ended) {
            self.batch = UpdateBatch::default();
            let next = self.read();
            let next = self.check(matches!(next, Ok(State::Ended))).and(next);
            self.state = next.unwrap_or_else(|error| self.fail(error));
            if !self.batch.updates.is_empty() || self.notes.len() > notes {
                return Some(Ok(mem::take(&mut self.batch.updates)));
            }
        }
        self.failure.take().map(Err)
    }
}
