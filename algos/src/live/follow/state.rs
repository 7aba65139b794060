//! Saving a live count, and finding its place in the input again.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dynpipe::checkpoint::{self, Checkpoint, Program, Store, decode, encode};

use dynpipe_formats::Bookmark;

use super::{ReportSink, Warn};
use crate::Error;
use crate::live::batch::Batch;
use crate::live::{Label, Update, UpdateReader, Watch};

const PROGRAM: &str = "dynpipe watch";
/// Of the ledger's bytes, the [`Note`] and the digest.
const VERSION: u32 = 1;
const EXACT_NAMES: &str = " --exact-names";

/// The bytes of a [`Position`], the description of the job, and the sink's commit. It is the whole note in
/// format 1 of the state, and format 2 has a [`Bookmark`] after it.
type Note<'a> = (&'a [u8], &'a str, &'a [u8]);

/// Where and how often a [`Follower`](super::Follower) saves its state.
///
/// A regular file goes on from the saved position, if it is still the same one; it may have grown. A stream is
/// taken to bring only new updates, and keeps the layout that it had.
#[derive(Clone, Debug)]
#[must_use]
pub struct State {
    folder: PathBuf,
    pub(super) every: Duration,
    options: String,
}

impl State {
    /// In this folder, every 10 seconds.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), every: Duration::from_secs(10), options: String::new() }
    }

    /// Saves this long after the first update that is not saved yet.
    pub fn every(self, every: Duration) -> Self {
        Self { every, ..self }
    }

    /// Describes how the input is read and where the reports go. A state that was saved with another
    /// description is refused, as is one with other settings of the [`Watch`].
    pub fn options(self, options: impl Into<String>) -> Self {
        Self { options: options.into(), ..self }
    }
}

/// How far the input has been read.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Position {
    /// The inserts and deletes, and the requests for a report.
    changes: u64,
    requests: u64,
    digest: u64,
    latest_time: Option<i64>,
}

impl Position {
    /// Takes in the first `count` updates of a batch.
    pub(super) fn advance(&mut self, batch: &Batch<Label>, count: usize) {
        let (mut times, mut weights) = (batch.times().iter(), batch.weights().iter());
        for update in &batch.updates()[..count] {
            let (Update::Insert(a, b) | Update::Delete(a, b)) = update else {
                self.requests += 1;
                self.digest(b"?");
                continue;
            };
            self.changes += 1;
            self.digest(if let Update::Insert(..) = update { b"+" } else { b"-" });
            [a, b].into_iter().for_each(|name| self.digest(name.as_bytes()));
            if let Some(&time) = times.next() {
                self.digest(&time.to_le_bytes());
                self.latest_time = self.latest_time.max(Some(time));
            }
            weights.next().into_iter().for_each(|weight| self.digest(&weight.to_le_bytes()));
        }
    }

    /// FNV-1a, with a line feed after the bytes.
    fn digest(&mut self, bytes: &[u8]) {
        let mix =
            |digest: u64, &byte: &u8| (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.digest = bytes.iter().chain(b"\n").fold(self.digest, mix);
    }

    fn to_bytes(self) -> Vec<u8> {
        let words = [self.changes, self.requests, self.digest]
            .into_iter()
            .chain(self.latest_time.map(i64::cast_unsigned));
        words.flat_map(u64::to_le_bytes).collect()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        let [changes, requests, digest] = [words.next()?, words.next()?, words.next()?];
        Some(Self { changes, requests, digest, latest_time: words.next().map(u64::cast_signed) })
    }

    fn updates(self) -> u64 {
        self.changes.saturating_add(self.requests)
    }
}

/// What a state holds beside the graph.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub position: Position,
    pub bookmark: Bookmark,
}

impl Progress {
    /// As a checkpoint's note, until the saver completes that.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode(&(self.position.to_bytes(), &self.bookmark), &mut bytes)
            .expect("postcard takes these types");
        bytes
    }
}

/// Where the reading goes on.
#[derive(Default)]
pub(super) struct Start {
    pub progress: Progress,
    pub commit: Vec<u8>,
    /// What is left of the batch in which that position is.
    pub rest: Option<Batch<Label>>,
}

pub(super) struct Saver {
    store: Store,
    folder: PathBuf,
    job: String,
    warn: Warn,
    /// Whether the folder has a state of this job.
    has_saved: bool,
    /// That of the last save.
    failure: Option<checkpoint::Error>,
}

impl Saver {
    /// Opens the folder. If it has a state, brings the reader and the sink to where that was saved.
    pub(super) fn open(
        State { folder, options, .. }: State,
        watch: &Watch,
        reader: &mut UpdateReader<'_>,
        sink: &mut impl ReportSink,
        warn: &Warn,
    ) -> Result<(Self, Option<Checkpoint>, Start), Error> {
        let (store, checkpoint) = Store::open(&folder, Program::new(PROGRAM, VERSION))
            .map_err(|it| Error::State(folder.clone(), it))?;
        let input = if reader.may_block() { "a stream" } else { "a file" };
        let job = format!("{}, from {input} {options}", watch.describe()).trim_end().to_owned();
        let mut saver = Self {
            store,
            folder,
            job,
            warn: Arc::clone(warn),
            has_saved: checkpoint.is_some(),
            failure: None,
        };
        if let Some(damage) = saver.store.damage() {
            saver.warn(&format!("{damage}; going on from the one before it"));
        }
        let start = checkpoint
            .as_ref()
            .map(|saved| saver.resume(saved, reader, sink))
            .transpose()?
            .flatten();
        if start.is_none() {
            reader.resume(Bookmark::default())?;
        }
        let fresh = || Start {
            progress: Progress { bookmark: reader.bookmark(), ..Progress::default() },
            ..Start::default()
        };
        Ok((saver, checkpoint.filter(|_| start.is_some()), start.unwrap_or_else(fresh)))
    }

    /// Nothing if the state is that of another job which was refused before its first update.
    fn resume(
        &mut self,
        saved: &Checkpoint,
        reader: &mut UpdateReader<'_>,
        sink: &mut impl ReportSink,
    ) -> Result<Option<Start>, Error> {
        let note =
            decode::<(Note<'_>, Bookmark)>(saved.note()).map(|(note, more)| (note, Some(more)));
        let note = note.or_else(|_| decode::<Note<'_>>(saved.note()).map(|note| (note, None))).ok();
        let Some((position, job, commit, more)) =
            note.and_then(|((at, job, it), more)| Some((Position::from_bytes(at)?, job, it, more)))
        else {
            return Err(Error::State(
                self.folder.clone(),
                checkpoint::Error::Damaged("its note is malformed"),
            ));
        };
        let bookmark = more.unwrap_or_else(|| Bookmark::unrecorded(position.latest_time));
        let mut advised =
            Vec::from_iter(bookmark.advised().iter().map(
                |setting| match setting.split_once('=') {
                    Some(("null", text)) => format!(" --null '{text}'"),
                    _ => format!(" --{}", setting.replacen('=', " ", 1)),
                },
            ));
        let is_empty =
            !advised.is_empty() && position.updates() == 0 && bookmark.unread().is_empty();
        advised.extend(bookmark.has_exact_names().then(|| EXACT_NAMES.into()));
        // The ledger's refusal of two spellings leaves no advice in the state, whose names have been tidied.
        let is_added = self.job.contains(EXACT_NAMES) && !job.contains(EXACT_NAMES);
        if is_added && !is_empty && !advised.iter().any(|flag| flag == EXACT_NAMES) {
            self.job = self.job.replace(EXACT_NAMES, "");
            reader.keep_tidying_names();
        }
        let without_advice =
            |job: &str| advised.iter().fold(job.to_owned(), |job, flag| job.replace(flag, ""));
        if is_empty && job != self.job {
            return Ok(None);
        } else if without_advice(job) != without_advice(&self.job) {
            return Err(self.refuse(&format!(
                "the state is of another job ({job}), and not of this ({})",
                self.job
            )));
        }
        reader.resume(bookmark.clone())?;
        let (mut reached, mut rest) = (position, None);
        if reader.may_block() {
            let count = position.changes + bookmark.held_updates();
            self.warn(&match bookmark.unread() {
                [] => format!("the state holds {count} updates; the stream should bring those after them, from number {} on", count + 1),
                text => format!(
                    "the state holds {count} updates and the text after them, up to `{}`; the stream should bring what follows that",
                    text[text.len().saturating_sub(60)..].escape_ascii()
                ),
            });
        } else if !bookmark.is_seekable() {
            reached = Position::default();
        }
        while let missing @ 1.. = position.updates() - reached.updates()
            && let Some(mut batch) = Batch::read(reader).transpose()?
        {
            let count = batch.updates().len().min(missing.try_into().unwrap_or(usize::MAX));
            reached.advance(&batch, count);
            batch.by_ref().take(count).for_each(drop);
            rest = Some(batch);
        }
        if reached != position {
            let cause = format!(
                "the state is of another file: this one does not start with its {} updates",
                position.changes
            );
            return Err(self.refuse(&cause));
        } else if !reader.may_block() {
            sink.rewind(commit)?;
        }
        Ok(Some(Start { progress: Progress { position, bookmark }, commit: commit.into(), rest }))
    }

    /// The checkpoint's note is a [`Progress`].
    pub(super) fn save(&mut self, mut checkpoint: Checkpoint, commit: &[u8]) -> Result<(), Error> {
        let progress = std::mem::take(checkpoint.note_mut());
        decode::<(&[u8], Bookmark)>(&progress)
            .and_then(|(position, more)| {
                encode::<(Note<'_>, Bookmark)>(
                    &((position, &self.job, commit), more),
                    checkpoint.note_mut(),
                )
            })
            .map_err(io::Error::other)?;
        match self.store.save(&checkpoint) {
            Ok(()) => (self.has_saved, self.failure) = (true, None),
            // Reports without any state would be written twice after a crash.
            Err(error) if !self.has_saved => return Err(Error::State(self.folder.clone(), error)),
            Err(error) => {
                self.warn(&format!("the state could not be saved, and stays as it was: {error}"));
                self.failure = Some(error);
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        self.failure.map_or(Ok(()), |error| Err(Error::State(self.folder, error)))
    }

    fn warn(&self, warning: &str) {
        (self.warn)(&format!("{}: {warning}", self.folder.display()));
    }

    fn refuse(&self, cause: &str) -> Error {
        io::Error::new(io::ErrorKind::InvalidInput, format!("{}: {cause}", self.folder.display()))
            .into()
    }
}
