//! Streams of edge updates, read as they arrive by the same steps as a file's edges.

mod batch;
mod bookmark;
mod label;
mod names;
mod order;
mod top;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use foldhash::HashSet;

use self::batch::Batch;
pub use self::batch::Update;
pub use self::bookmark::Bookmark;
use self::bookmark::Place;
pub use self::label::Label;
use self::names::Names;
use self::order::Disorder;
use self::top::{Progress, Top};
use crate::layout::{Body, Layout};
use crate::stream::{Opened, Source, decode};
use crate::tally::Tally;
use crate::{Block, Error, ErrorKind, Format, Input, Interrupt, Options, Reader};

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
pub struct UpdateReader<'a> {
    state: State<'a>,
    name: String,
    options: Options,
    may_block: bool,
    interrupt: Option<Interrupt>,
    /// Until it has been read.
    list: Option<PathBuf>,
    /// With the lines that were skipped among those that it counts.
    tally: Option<(Tally, u64)>,
    block: Block,
    /// A regular file of plain rows, and the offset of the next.
    plain: Option<(Arc<File>, u64)>,
    bookmark: Bookmark,
    names: Names,
    /// The last that was given, and those that have been read ahead.
    batch: Batch,
    ahead: VecDeque<Batch>,
    /// The bookmark before the first batch that is provisional.
    last_sure: Option<Bookmark>,
    declared_vertices: u64,
    late_lines: u64,
    /// Each with whether it has been taken.
    notes: Vec<(String, bool)>,
    failure: Option<Error>,
}

enum State<'a> {
    File(Input<'a>),
    Stream(Opened<'a>),
    Top(Box<Top<'a>>),
    Rows(Box<Reader<'a>>),
    /// A row may still wait for the next.
    Ending,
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
        let failed = |error| Error::io(&error).in_file(&name);
        if options.vertices.is_some() && options.bipartite {
            let cause = "updates of a bipartite graph cannot have --vertices, which has one side";
            return Err(Error::new(ErrorKind::Options, cause));
        } else if let Some(data) =
            input.as_path().map(std::fs::metadata).transpose().map_err(failed)?
        {
            if data.is_dir() {
                return Err(Error::new(
                    ErrorKind::Io,
                    "is a folder, and updates come from one file or stream",
                )
                .in_file(&name));
            }
            input.size = data.is_file().then_some(data.len());
        }
        let may_block = input.size.is_none();
        let state = if may_block {
            State::Stream(input.open().map_err(failed)?)
        } else {
            State::File(input)
        };
        Ok(Self {
            interrupt: if let State::Stream(opened) = &state {
                opened.interrupt.clone()
            } else {
                None
            },
            list: options.vertices.take(),
            state,
            name,
            options,
            may_block,
            tally: None,
            block: Block::default(),
            plain: None,
            bookmark: Bookmark::default(),
            names: Names::default(),
            batch: Batch::default(),
            ahead: VecDeque::new(),
            last_sure: None,
            declared_vertices: 0,
            late_lines: 0,
            notes: Vec::new(),
            failure: None,
        })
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
        self.late_lines + self.tally.as_ref().map_or(0, |(_, skipped)| *skipped)
    }

    /// What has been passed over since the last call, such as the first skipped line, and why it waits if it does.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let new = self
            .notes
            .iter_mut()
            .filter_map(|(note, is_taken)| (!mem::replace(is_taken, true)).then(|| note.clone()));
        new.collect()
    }

    /// The place after the last batch that is not provisional.
    pub fn bookmark(&self) -> Bookmark {
        let place = self.plain.as_ref().zip(self.tally.as_ref()).and_then(
            |((file, offset), (tally, _))| {
                let checksum =
                    bookmark::checksum(file, Some(*offset).filter(|&it| it >= LEAST_SEEK)?)?;
                Some(Place {
                    offset: *offset,
                    checksum,
                    counts: [tally.lines, tally.edges, tally.other_rows],
                })
            },
        );
        self.last_sure.clone().unwrap_or_else(|| Bookmark { place, ..self.bookmark.clone() })
    }

    /// Before the first read: goes on from a bookmark. A stream brings what comes after it. A file starts again
    /// unless the bookmark [is seekable](Bookmark::is_seekable).
    ///
    /// # Errors
    ///
    /// If the file or the list of vertices is another one.
    pub fn resume(&mut self, saved: Bookmark) -> Result<(), Error> {
        let other =
            |what: &str| Error::new(ErrorKind::Mismatch, format!("the state is of another {what}"));
        self.options.is_vouched_for = saved.is_vouched_for;
        self.options.exact_names |= saved.is_vouched_for;
        self.options.partial |= self.may_block;
        self.read_list()?;
        let list_checksum = self.bookmark.list_checksum;
        if saved.list_checksum.is_some_and(|saved| Some(saved) != list_checksum) {
            return Err(other("list of --vertices"));
        }
        let (is_vouched_for, place) = (saved.is_vouched_for, saved.place);
        let kept = if self.may_block || place.is_some() { saved } else { Bookmark::default() };
        self.bookmark = Bookmark { is_vouched_for, list_checksum, advised: Vec::new(), ..kept };
        let Some(Place { offset, checksum, counts }) = place else { return Ok(()) };
        self.state = self.read().map_err(|error| error.in_file(&self.name))?;
        match (&mut self.state, &mut self.plain, &mut self.tally) {
            (State::Rows(reader), Some((file, next)), Some((tally, _)))
                if bookmark::checksum(file, offset) == Some(checksum) =>
            {
                *next = file
                    .seek(SeekFrom::Start(offset))
                    .map_err(|error| Error::io(&error).in_file(&self.name))?;
                [tally.lines, tally.edges, tally.other_rows] = counts;
                reader.forget_lookahead();
                self.batch = Batch::default();
                Ok(())
            }
            _ => Err(other("file: this one differs at its start, or before the saved place")
                .in_file(&self.name)),
        }
    }

    fn read_list(&mut self) -> Result<(), Error> {
        let Some(path) = self.list.take() else { return Ok(()) };
        self.names.read_list(&path, &self.options)?.into_iter().for_each(|note| self.note(note));
        self.declared_vertices = self.names.listed.as_ref().map_or(0, |all| all.len() as u64);
        self.bookmark.list_checksum = self.names.checksum();
        Ok(())
    }

    fn note(&mut self, note: String) {
        if self.notes.iter().all(|(known, _)| *known != note) {
            self.notes.push((note, false));
        }
    }

    /// Adds what arrives next to the batch, and gives the state after it.
    fn read(&mut self) -> Result<State<'a>, Error> {
        Ok(match mem::replace(&mut self.state, State::Ended) {
            State::File(input) => self.open(input)?,
            State::Stream(Opened { stream, .. }) => {
                let decoded =
                    decode(crate::Progress::new(None).watch(stream), self.options.encoding);
                let decoded = decoded.map_err(|error| Error::io(&error))?;
                State::Top(
                    Top::new(Source::new(decoded.text), decoded.was_encoded, &self.bookmark).into(),
                )
            }
            State::Top(mut top) => {
                let progress = top.read(
                    (&self.name, &self.options),
                    &mut self.bookmark,
                    &mut self.batch,
                    &mut self.tally,
                );
                match progress? {
                    Progress::Waiting(None) => State::Top(top),
                    Progress::Waiting(Some(doubt)) => {
                        self.bookmark.advise(&doubt);
                        let doubt = doubt.showing(String::new()).in_file(&self.name);
                        self.note(format!("waiting for more lines, since {doubt}"));
                        State::Top(top)
                    }
                    Progress::Settled => {
                        let layout = self
                            .tally
                            .as_ref()
                            .map(|(it, _)| Arc::clone(&it.layout))
                            .expect("it has parsed");
                        State::Rows(Reader::of_rest(top.source, layout, &self.options)?.into())
                    }
                    Progress::Ended => self.end()?,
                    Progress::NoRows => {
                        // Its text has been decoded.
                        self.options.encoding = None;
                        let state = self.open(top.into_input(&self.name))?;
                        let given = mem::take(&mut self.bookmark.given);
                        self.bookmark.top = Arc::default();
                        match (self.batch.skip(given.0), &self.tally) {
                            ((_, checksum), Some((tally, _))) if checksum != given.1 => {
                                return Err(top::misread(&tally.layout));
                            }
                            _ => state,
                        }
                    }
                }
            }
            State::Rows(mut reader) => match self.read_block(&mut reader)? {
                true => State::Rows(reader),
                false => self.end()?,
            },
            State::Ending | State::Ended => State::Ended,
        })
    }

    fn open(&mut self, input: Input<'a>) -> Result<State<'a>, Error> {
        let mut reader = Reader::new([input], &self.options)?;
        let (layout, plain) = reader.open()?;
        self.batch.add_reports(layout.reports_above);
        self.declared_vertices = self.declared_vertices.max(declared_vertices(&layout));
        let (is_markup, plain) = (
            matches!(layout.report.format, Format::Graphml | Format::Gml),
            plain.filter(|_| layout.has_rows()),
        );
        (self.tally, self.plain) = (Some((Tally::new(layout), 0)), plain);
        if !is_markup {
            return Ok(State::Rows(reader.into()));
        }
        // Nodes may be declared anywhere, and count from the start.
        let mut nodes = HashSet::default();
        while self.read_block(&mut reader)? {
            nodes.extend(batch::labels(&self.block.0.parsed));
            self.ahead.push_back(mem::take(&mut self.batch));
        }
        self.declared_vertices = self.declared_vertices.max(nodes.len() as u64);
        Ok(State::Ending)
    }

    /// False at the end.
    fn read_block(&mut self, reader: &mut Reader<'_>) -> Result<bool, Error> {
        let has_block = reader.read(&mut self.block)?;
        self.block.parse();
        let (text, parsed) = (&self.block.0.text, &self.block.0.parsed);
        let has_rows = self.tally.as_ref().is_some_and(|(it, _)| it.layout.has_rows());
        if has_block && has_rows && !self.may_block && text.ends_file && !text.records.is_empty() {
            self.last_sure = Some(self.bookmark());
        }
        let (Some((tally, skipped)), true) = (&mut self.tally, has_block) else { return Ok(false) };
        self.plain.iter_mut().for_each(|(_, offset)| *offset += text.records.len() as u64);
        self.bookmark.unread = mem::take(&mut reader.unread);
        self.batch.add(parsed, tally.lines);
        *skipped += parsed.counts.skipped_lines;
        tally.add(&mut self.block.0.parsed).map(|()| true)
    }

    fn end(&mut self) -> Result<State<'a>, Error> {
        let shortage = self
            .tally
            .as_ref()
            .map(|(tally, _)| tally.end())
            .transpose()?
            .and_then(|(_, error)| error);
        shortage.map_or(Ok(State::Ending), Err)
    }

    /// Takes from the batch what comes from bad lines, or after one that ends the reading.
    fn check(&mut self, is_end: bool) -> Result<(), Error> {
        let are_exact = self.tally.as_ref().is_some_and(|(it, _)| it.layout.has_exact_names);
        let (lateness, mut first_late) =
            (self.options.lateness.as_nanos().try_into().unwrap_or(u64::MAX), None);
        let refuse = |Disorder { line, cause, can_be_skipped }| {
            if !(self.options.skip_bad_lines && can_be_skipped) {
                let advice =
                    if can_be_skipped { "; --skip-bad-lines goes on past such lines" } else { "" };
                return Err(Error::new(ErrorKind::Malformed, cause + advice).at_line(line));
            }
            self.late_lines += 1;
            if self.late_lines == 1 {
                first_late =
                    Some(format!("{}: line {line}: first skipped line: {cause}", self.name));
            }
            Ok(())
        };
        let in_order = match self.options.time_column {
            None => Ok(()),
            Some(_) if is_end => self.bookmark.order.end(&mut self.batch).map_or(Ok(()), refuse),
            Some(_) => self.bookmark.order.check(&mut self.batch, lateness, refuse),
        };
        let notes =
            self.tally.as_mut().map(|(tally, _)| mem::take(&mut tally.notes)).unwrap_or_default();
        notes.into_iter().chain(first_late).for_each(|note| self.note(note));
        self.names.check(&mut self.batch, are_exact).and(in_order)
    }
}

fn declared_vertices(layout: &Layout) -> u64 {
    match (&layout.body, layout.declared) {
        (Body::Matrix(matrix), _) if !layout.report.bipartite => matrix.names.len() as u64,
        (_, [sources, targets]) if layout.report.bipartite => {
            sources + targets - layout.targets_after
        }
        (_, [vertices, _]) => vertices,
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
            self.batch = Batch::default();
            let next = match self.ahead.pop_front() {
                Some(batch) => {
                    self.batch = batch;
                    Ok(State::Ending)
                }
                None if matches!(self.state, State::Ending) => {
                    if self.bookmark.order.is_holding() {
                        self.last_sure = Some(self.bookmark());
                    }
                    Ok(State::Ended)
                }
                None => self.read(),
            };
            self.state =
                self.check(matches!(next, Ok(State::Ended))).and(next).unwrap_or_else(|error| {
                    let is_interrupt = error.kind() == ErrorKind::Io
                        && self.interrupt.as_ref().is_some_and(Interrupt::has_come);
                    if !is_interrupt {
                        // The rest of the block has not been given, so a later run must find its place by counting.
                        (self.plain, self.bookmark.unread) = (None, Vec::new());
                        self.last_sure
                            .iter_mut()
                            .chain([&mut self.bookmark])
                            .for_each(|it| it.advise(&error));
                        self.failure = Some(error.in_file(&self.name));
                    }
                    State::Ended
                });
            if !self.batch.updates.is_empty() || self.notes.len() > notes {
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
