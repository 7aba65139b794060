//! The sending end of a connection.

use std::fmt;
use std::io::Write;
use std::task::Poll;
use std::time::Duration;

use super::frame::{self, DEFAULT_RECORD_LIMIT, HANDSHAKE_BYTES, LONGEST_RECORD, Signal};
use super::tagging::{Tagger, Tagging};
use crate::Mark;
use crate::switch::{Error, Event, Outputs, Version};

/// How much is gathered for one write.
const BUFFER_BYTES: usize = 64 << 10;

/// What a [`Multiplexer`] has sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WireStats {
    /// The records.
    pub records: u64,
    /// Their bytes with their length prefixes, which is what a single version would need.
    pub record_bytes: u64,
    /// The records that were tagged.
    pub tags: u64,
    /// The bytes of those tags.
    pub tag_bytes: u64,
    /// The bytes of the handshake, of marks, and of the frames that start and end versions and the stream.
    pub control_bytes: u64,
    /// With [`Tagging::Learning`], the records that would have reached the wrong version if tags
    /// had stopped where the settings say, whatever the receiver's guess.
    pub misroutes_avoided: u64,
}

/// Writes the [`Event`]s of several versions to one byte stream, for a
/// [`Demultiplexer`](crate::switch::Demultiplexer).
///
/// It has a buffer of its own. An event that is refused leaves the stream as it was, but after a
/// failed write every call fails. Dropping it unfinished is a lost connection to the other end.
///
/// ```
/// use dynpipe::switch::{Demultiplexer, Event, Multiplexer, Tagging};
///
/// let mut wire = Vec::new();
/// let mut mux = Multiplexer::new(&mut wire, Tagging::OnChange);
/// for event in [Event::Start(1), Event::Record(1, b"21.5"), Event::End(1)] {
///     mux.send(event)?;
/// }
/// assert_eq!(mux.finish()?.tag_bytes, 0);
///
/// let mut demux = Demultiplexer::new(&wire[..]);
/// assert_eq!(demux.recv()?, Some(Event::Start(1)));
/// assert_eq!(demux.recv()?, Some(Event::Record(1, &b"21.5"[..])));
/// assert_eq!(demux.recv()?, Some(Event::End(1)));
/// assert_eq!(demux.recv()?, None);
/// # Ok::<(), dynpipe::switch::Error>(())
/// ```
pub struct Multiplexer<W> {
    writer: W,
    buffer: Vec<u8>,
    tagger: Tagger,
    record_limit: usize,
    stats: WireStats,
    failure: Option<Error>,
}

impl<W: Write> Multiplexer<W> {
    /// A multiplexer over a blocking writer. Nothing is written yet.
    pub fn new(writer: W, tagging: Tagging) -> Self {
        let (tagger, mut buffer) = (Tagger::new(tagging), Vec::new());
        frame::put_handshake(&mut buffer, tagger.window());
        let stats = WireStats { control_bytes: HANDSHAKE_BYTES as u64, ..WireStats::default() };
        Self { writer, buffer, tagger, record_limit: DEFAULT_RECORD_LIMIT, stats, failure: None }
    }

    /// The longest record that is accepted: 16 MiB by default, and under 4 GiB.
    #[must_use]
    pub fn record_limit(mut self, bytes: usize) -> Self {
        self.record_limit = bytes.min(LONGEST_RECORD);
        self
    }

    /// Adds an event to the stream. It may wait in the buffer until a [`flush`](Self::flush).
    pub fn send(&mut self, event: Event<impl AsRef<[u8]>>) -> Result<(), Error> {
        self.check()?;
        match event {
            Event::Start(version) => self.signal(Signal::Start(version))?,
            Event::Record(version, record) => self.record(version, record.as_ref())?,
            Event::Mark(version, Mark::End) | Event::End(version) => {
                self.signal(Signal::End(version))?
            }
            Event::Mark(version, mark) => self.mark(version, mark, &[])?,
            Event::Upgrade(old, heir) => {
                let slot = self.tagger.upgrade(old, heir)?;
                self.stats.control_bytes += self.put(|out| frame::put_upgrade(out, slot, heir));
            }
            Event::Abort(version) => self.signal(Signal::Abort(version))?,
        }
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    /// Sends everything that `outputs` gives, and flushes whenever it would have to wait.
    ///
    /// A version that fails is [aborted](Event::Abort) on the wire, and its error is returned.
    /// Another call then goes on with the other versions.
    ///
    /// With the feature `checkpoint`, each checkpoint crosses as the [note](crate::switch::Demultiplexer::note)
    /// of its mark, as a program called `edge` would save it. It counts as a record for the limit.
    pub fn forward<T, B: AsRef<[u8]>>(
        &mut self,
        outputs: &mut Outputs<T>,
        mut encode: impl FnMut(T) -> B,
    ) -> Result<(), Error> {
        loop {
            let next = match outputs.recv_timeout(Duration::ZERO) {
                Ok(Poll::Ready(event)) => Ok(event),
                Ok(Poll::Pending) => self.flush().and_then(|()| outputs.recv()),
                Err(error) => Err(error),
            };
            match next {
                #[cfg(feature = "checkpoint")]
                Ok(Some(Event::Mark(version, Mark::Checkpoint))) => {
                    let Some(checkpoint) = outputs.take_checkpoint() else { continue };
                    // The records before it must not wait for its keys.
                    self.flush()?;
                    checkpoint.wait().map_err(|error| Error::Unsaved(version, error))?;
                    let note =
                        checkpoint.to_bytes(&crate::checkpoint::Program::new("edge", version));
                    self.mark(version, Mark::Checkpoint, &note)?;
                }
                Ok(Some(event)) => self.send(event.map(&mut encode))?,
                Ok(None) => return self.flush(),
                Err(error) => {
                    if let Error::Failed(version, _) = error {
                        self.signal(Signal::Abort(version))?;
                    }
                    return self.flush().and(Err(error));
                }
            }
        }
    }

    /// Writes out the buffer, and flushes the writer.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.check()?;
        let written = self.writer.write_all(&self.buffer).and_then(|()| self.writer.flush());
        self.buffer.clear();
        self.failure = written.err().map(Error::of_io);
        self.check()
    }

    /// Ends the stream, in which every version must have ended, and flushes it.
    pub fn finish(mut self) -> Result<WireStats, Error> {
        let finished = self.signal(Signal::Finish);
        self.flush().and(finished).map(|()| self.stats)
    }

    /// What has been sent so far.
    pub fn stats(&self) -> WireStats {
        self.stats
    }

    fn check(&self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn signal(&mut self, signal: Signal) -> Result<(), Error> {
        self.tagger.signal(signal)?;
        self.stats.control_bytes += self.put(|out| frame::put_signal(out, signal));
        Ok(())
    }

    fn check_length(&self, length: usize) -> Result<(), Error> {
        let limit = self.record_limit;
        if length > limit { Err(Error::Oversized { length, limit }) } else { Ok(()) }
    }

    fn mark(&mut self, version: Version, mark: Mark, note: &[u8]) -> Result<(), Error> {
        let slot = self.check_length(note.len()).and_then(|()| self.tagger.slot(version))?;
        self.stats.control_bytes += self.put(|out| frame::put_mark(out, slot, mark, note));
        Ok(())
    }

    fn record(&mut self, version: Version, record: &[u8]) -> Result<(), Error> {
        self.check_length(record.len())?;
        let decision = self.tagger.record(version)?;
        if let Some(slot) = decision.tag {
            self.stats.tags += 1;
            self.stats.tag_bytes += self.put(|out| frame::put_tag(out, slot));
        }
        self.stats.misroutes_avoided += u64::from(decision.would_misroute);
        self.stats.records += 1;
        self.stats.record_bytes += self.put(|out| frame::put_record(out, record));
        Ok(())
    }

    /// Gives the number of bytes that `put` added.
    fn put(&mut self, put: impl FnOnce(&mut Vec<u8>)) -> u64 {
        let before = self.buffer.len();
        put(&mut self.buffer);
        (self.buffer.len() - before) as u64
    }
}

impl<W> fmt::Debug for Multiplexer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Multiplexer").field("stats", &self.stats).finish_non_exhaustive()
    }
}
