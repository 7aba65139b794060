//! The input in rounds. The first host reads or deals it, and says when answers are due.
//!
//! A thread of its own takes the pieces, so that a pause in the input is noticed.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use dynpipe_formats::Interrupt;
use serde::{Deserialize, Serialize};

use crate::hosts::{Hosts, out_of_step};
use crate::job::Job;
use crate::lines::{LineInput, OpenFile, Piece};
use crate::{Error, JobControl};

const PIECES_AHEAD: usize = 8;
/// Silence of this length is a pause, while the sets are in memory and once they are on disk.
const PAUSES: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(50)];
/// A stream that never pauses gets answers after so long, or after so many times as long as the
/// last ones took.
const LEAST_AGE: Duration = Duration::from_millis(200);
const AGE_FACTOR: u32 = 3;

/// With the number of its input.
type Numbered = (usize, Piece);

pub(super) struct Round {
    /// This host's. They follow those of the hosts before it.
    pub(super) pieces: Vec<Piece>,
    pub(super) is_due: bool,
    pub(super) is_last: bool,
}

/// A piece on its way to another host.
#[derive(Serialize, Deserialize)]
enum Dealt {
    Text(Vec<u8>),
    Span { input: usize, size: u64, range: Range<u64> },
}

/// What can end the reads of the inputs so far, and whether those are to end.
#[derive(Default)]
pub(in crate::dedup) struct Interrupts(Mutex<(Vec<Interrupt>, bool)>);

impl Interrupts {
    pub(in crate::dedup) fn pieces<'a>(
        &self,
        input: LineInput<'a>,
    ) -> impl Iterator<Item = io::Result<Piece>> + use<'a> {
        let (pieces, interrupt) = input.pieces();
        self.add(interrupt, false);
        pieces
    }

    fn add(&self, interrupt: Option<Interrupt>, is_end: bool) {
        let (all, has_ended) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.extend(interrupt);
        *has_ended |= is_end;
        all.iter().filter(|_| *has_ended).for_each(Interrupt::interrupt);
    }
}

pub(super) struct Feed {
    hosts: Hosts,
    pieces: mpsc::Receiver<io::Result<Numbered>>,
    /// The inputs, if all hosts see them.
    shared: Option<Vec<PathBuf>>,
    open: Option<(usize, Arc<OpenFile>)>,
    /// When the first piece of this epoch came.
    since: Option<Instant>,
    /// It ends the input, and is told after the answers for all that came before it.
    failure: Option<io::Error>,
}

impl Feed {
    /// It returns only once a read that is under way has returned, or has been interrupted.
    pub(super) fn scope<'r, 'a>(
        mut pieces: impl Iterator<Item = io::Result<Numbered>> + Send,
        interrupts: &Interrupts,
        shared: Option<Vec<PathBuf>>,
        job: &mut Job<'r, 'a>,
        body: impl FnOnce(&mut Self, &mut Job<'r, 'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (sender, receiver) = mpsc::sync_channel(PIECES_AHEAD);
        thread::scope(|scope| {
            let read = move || {
                pieces.try_for_each(|piece| {
                    let is_read = piece.is_ok();
                    sender.send(piece).ok().filter(|()| is_read)
                })
            };
            thread::Builder::new().spawn_scoped(scope, read)?;
            let (hosts, pieces) = (job.hosts(), receiver);
            body(&mut Self { hosts, pieces, shared, open: None, since: None, failure: None }, job)
                .inspect_err(|_| interrupts.add(None, true))
        })
    }

    pub(super) fn begin_epoch(&mut self) {
        self.since = None;
    }

    pub(super) fn outcome(&mut self) -> Result<(), Error> {
        self.failure.take().map_or(Ok(()), |error| Err(error.into()))
    }

    /// A round of about so many bytes for each host. `last_took` is how long the last answers did,
    /// once the sets are on disk. Until then every round is due.
    pub(super) fn next(
        &mut self,
        bytes: usize,
        last_took: Option<Duration>,
        control: &JobControl,
    ) -> Result<Round, Error> {
        let readers = if self.shared.is_some() { self.hosts.count() } else { 1 };
        let (mut own, mut orders) = (Vec::new(), Vec::new());
        if self.hosts.is_first() {
            let (pieces, is_due, is_last) = self.gather(bytes * readers, last_took, control)?;
            let (each, mut pieces) = (pieces.len().div_ceil(readers), pieces.into_iter());
            own.extend(pieces.by_ref().take(each).map(|(_, piece)| piece));
            orders.extend((0..self.hosts.count()).map(|host| {
                let share = pieces.by_ref().take(if host == 0 { 0 } else { each });
                (Vec::from_iter(share.map(deal)), is_due, is_last)
            }));
        }
        let (dealt, is_due, is_last): (Vec<Dealt>, _, _) =
            self.hosts.deal(orders)?.pop().ok_or_else(out_of_step)?;
        for piece in dealt {
            own.push(self.receive(piece)?);
        }
        Ok(Round { pieces: own, is_due, is_last })
    }

    /// Gives some pieces, whether answers are due, and whether the input has ended.
    fn gather(
        &mut self,
        bytes: usize,
        last_took: Option<Duration>,
        control: &JobControl,
    ) -> Result<(Vec<Numbered>, bool, bool), Error> {
        let pause = last_took.map_or(PAUSES[0], |took| PAUSES[1].max(took / 4));
        let age = LEAST_AGE.max(AGE_FACTOR * last_took.unwrap_or_default());
        let (mut pieces, mut held) = (Vec::new(), 0);
        while held < bytes {
            control.check()?;
            match self.pieces.recv_timeout(self.since.map_or(PAUSES[1], |_| pause)) {
                Ok(Ok((input, piece))) => {
                    let since = self.since.get_or_insert_with(Instant::now);
                    // A file has an end to wait for.
                    let is_old = matches!(piece, Piece::Text(_)) && since.elapsed() >= age;
                    held += piece.len();
                    pieces.push((input, piece));
                    if is_old {
                        return Ok((pieces, true, false));
                    }
                }
                Ok(Err(error)) => self.failure = Some(error),
                Err(RecvTimeoutError::Timeout) if self.since.is_none() => {}
                Err(RecvTimeoutError::Timeout) => return Ok((pieces, true, false)),
                Err(RecvTimeoutError::Disconnected) => return Ok((pieces, true, true)),
            }
        }
        Ok((pieces, last_took.is_none(), false))
    }

    fn receive(&mut self, piece: Dealt) -> io::Result<Piece> {
        let (input, size, range) = match piece {
            Dealt::Text(text) => return Ok(Piece::Text(text)),
            Dealt::Span { input, size, range } => (input, size, range),
        };
        let file = match self.open.take().filter(|(open, _)| *open == input) {
            Some((_, file)) => file,
            None => {
                let path =
                    self.shared.as_ref().and_then(|it| it.get(input)).ok_or_else(out_of_step)?;
                Arc::new(OpenFile::with_size(path, size)?)
            }
        };
        self.open = Some((input, Arc::clone(&file)));
        Ok(Piece::Span(file, range))
    }
}

fn deal((input, piece): Numbered) -> Dealt {
    let size = piece.input_bytes();
    match piece {
        Piece::Text(text) => Dealt::Text(text),
        Piece::Span(_, range) => Dealt::Span { input, size, range },
    }
}
