//! The receiving end of a connection.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::ops::Range;

use super::estimator::Estimator;
use super::frame::{DEFAULT_RECORD_LIMIT, Frame, FrameReader, NoFrame, Signal};
use crate::Mark;
use crate::switch::{Error, Event, Router};

/// The least room that is offered to a read.
const READ_BYTES: usize = 32 << 10;

/// Reads what a [`Multiplexer`](crate::switch::Multiplexer) wrote, and gives each record its version.
///
/// It learns the policy from the handshake, and has a buffer of its own, which may read past the
/// end of the stream. The multiplexer has an example.
pub struct Demultiplexer<R> {
    reader: R,
    buffer: Vec<u8>,
    /// The part of the buffer that has been read and not yet decoded.
    unread: Range<usize>,
    record_limit: usize,
    /// With the format. None before the handshake.
    estimator: Option<(Estimator, u8)>,
    /// That of the last event.
    note: Range<usize>,
    ending: Option<Result<(), Error>>,
}

impl<R: Read> Demultiplexer<R> {
    /// A demultiplexer over a reader. Nothing is read yet.
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            buffer: Vec::new(),
            unread: 0..0,
            record_limit: DEFAULT_RECORD_LIMIT,
            estimator: None,
            note: 0..0,
            ending: None,
        }
    }

    /// The longest record that is accepted: 16 MiB by default.
    #[must_use]
    pub fn record_limit(mut self, bytes: usize) -> Self {
        self.record_limit = bytes;
        self
    }

    /// Waits for the next event. `None` means that the sender finished the stream.
    ///
    /// After [`Error::Io`], such as a read that timed out, nothing is lost and the call may be
    /// tried again. The end and any other error are repeated by every later call.
    pub fn recv(&mut self) -> Result<Option<Event<&[u8]>>, Error> {
        self.note = 0..0;
        loop {
            if let Some(ending) = &self.ending {
                return ending.clone().map(|()| None);
            }
            match self.decode() {
                Ok(Some(event)) => return Ok(Some(event.map(|bytes| &self.buffer[bytes]))),
                Ok(None) => self.ending = Some(Ok(())),
                Err(NoFrame::Flawed(error)) => self.ending = Some(Err(error)),
                Err(NoFrame::NeedsMore) => self.read_more()?,
            }
        }
    }

    /// If the last event was a [`Mark::Checkpoint`]: the bytes of the sending region's checkpoint.
    pub fn note(&self) -> &[u8] {
        &self.buffer[self.note.clone()]
    }

    /// Routes every event until the stream ends. Each checkpoint gets the [note](Self::note) of its mark.
    ///
    /// After an error of the router, another call goes on with the next event.
    pub fn forward<In: Send + 'static, Out: Send + 'static>(
        &mut self,
        router: &mut Router<In, Out>,
        mut decode: impl FnMut(&[u8]) -> In,
    ) -> Result<(), Error> {
        while let Some(event) = self.recv()? {
            match event.map(&mut decode) {
                Event::Mark(version, Mark::Checkpoint) => {
                    router.checkpoint(version, self.note())?
                }
                event => router.route(event)?,
            }
        }
        Ok(())
    }

    fn decode(&mut self) -> Result<Option<Event<Range<usize>>>, NoFrame> {
        let mut cursor =
            FrameReader { bytes: &self.buffer[..self.unread.end], at: self.unread.start };
        let (estimator, format) = match &mut self.estimator {
            Some(known) => known,
            none => {
                let (format, window) = cursor.handshake()?;
                none.insert((Estimator::new(window), format))
            }
        };
        self.unread.start = cursor.at;
        let frame = cursor.frame(*format, self.record_limit)?;
        if let Frame::Mark { note, .. } = &frame {
            self.note = note.clone();
        }
        self.unread.start = cursor.at;
        interpret(frame, estimator).map_err(NoFrame::Flawed)
    }

    /// The buffer grows with the bytes that arrive, never with the length that a frame claims.
    fn read_more(&mut self) -> Result<(), Error> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        self.buffer.resize(self.buffer.len().max(self.unread.end + READ_BYTES), 0);
        match self.reader.read(&mut self.buffer[self.unread.end..]) {
            Ok(0) => self.hang_up(),
            Ok(count) => self.unread.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => match Error::of_io(error) {
                Error::Disconnected => self.hang_up(),
                error => return Err(error),
            },
        }
        Ok(())
    }

    fn hang_up(&mut self) {
        let error = if self.unread.is_empty() { Error::Disconnected } else { Error::Truncated };
        self.ending = Some(Err(error));
    }
}

fn interpret(
    frame: Frame,
    estimator: &mut Estimator,
) -> Result<Option<Event<Range<usize>>>, Error> {
    let version =
        |slot| estimator.version(slot).ok_or(Error::Malformed("a tag names no open version"));
    match frame {
        Frame::Mark { slot, mark, .. } => Ok(Some(Event::Mark(version(slot)?, mark))),
        Frame::Upgrade { slot, heir } => {
            let old = version(slot)?;
            estimator.upgrade(slot, heir).map(|()| Some(Event::Upgrade(old, heir)))
        }
        Frame::Signal(signal) => estimator.apply(signal).map(|()| match signal {
            Signal::Start(version) => Some(Event::Start(version)),
            Signal::End(version) => Some(Event::End(version)),
            Signal::Abort(version) => Some(Event::Abort(version)),
            Signal::Finish => None,
        }),
        Frame::Record { slot, bytes } => {
            let slot = slot.or_else(|| estimator.guess());
            let slot = slot.ok_or(Error::Malformed("a record has no tag, and none is implied"))?;
            let version = version(slot)?;
            estimator.learn(slot);
            Ok(Some(Event::Record(version, bytes)))
        }
    }
}

impl<R> fmt::Debug for Demultiplexer<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Demultiplexer").field("ending", &self.ending).finish_non_exhaustive()
    }
}
