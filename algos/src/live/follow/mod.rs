//! A live count as a service: it follows a file or a stream, answers its pauses, and saves its state.
//!
//! ```text
//! reader thread ──► feeder thread ──► the pipes ──► the calling thread ──► sink, store
//! ```
//!
//! A read cannot time out, so it has a thread of its own. The feeder keeps the clocks.

mod arrivals;
mod reading;
mod state;

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use std::{fmt, io, thread};

use dynpipe::{Control, Pipe, Receiver, Sender, Token};

use self::arrivals::{Arrivals, Event, Timing};
use self::reading::Channel;
pub use self::reading::Stopper;
pub use self::state::State;
use self::state::{Progress, Saver, Start};
use super::batch::Batch;
use super::{Label, Report, UpdateReader, Watch};
use crate::Error;

type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// Where a [`Follower`] puts its reports.
pub trait ReportSink {
    /// Takes the next report.
    fn report(&mut self, report: Report) -> io::Result<()>;

    /// Is called before any wait for more.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Before a save: makes the reports so far durable, and gives what `rewind` needs to come back here.
    fn commit(&mut self) -> io::Result<Vec<u8>> {
        self.flush().map(|()| Vec::new())
    }

    /// Takes back the reports after a commit, because a resumed file is about to give them again.
    fn rewind(&mut self, commit: &[u8]) -> io::Result<()> {
        let _ = commit;
        Ok(())
    }
}

impl ReportSink for Vec<Report> {
    fn report(&mut self, report: Report) -> io::Result<()> {
        self.push(report);
        Ok(())
    }
}

/// Follows a file or a stream to its end, or until it is [stopped](Stopper).
///
/// ```
/// use dynpipe_algos::live::{Follower, State, UpdateReader, Watch};
/// use dynpipe_formats::{Input, Options};
///
/// # let folder = tempfile::tempdir()?;
/// let mut reports = Vec::new();
/// for day in ["a b\nb c\n", "c a\n"] {
///     let reader = UpdateReader::new(Input::reader("calls", day.as_bytes()), &Options::default())?;
///     Follower::new(&Watch::triangles(), reader).state(State::new(folder.path())).run(&mut reports)?;
/// }
/// assert_eq!(reports.last().map(|report| (report.updates, report.count)), Some((3, 1)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Follower {
    watch: Watch,
    reader: UpdateReader<'static>,
    pause: Option<Duration>,
    state: Option<State>,
    warn: Warn,
    channel: Channel,
}

impl Follower {
    /// Counts as `watch` says.
    pub fn new(watch: &Watch, reader: UpdateReader<'static>) -> Self {
        let (watch, warn) = (watch.for_reader(&reader), Arc::new(|_: &str| {}));
        Self { watch, channel: Channel::new(&reader), reader, pause: None, state: None, warn }
    }

    /// Also reports when the input has been silent for so long after an update. A trickle that is never
    /// silent for so long is reported after 25 times that. Bytes and regular files never pause.
    pub fn report_at_pauses(self, pause: Duration) -> Self {
        Self { pause: Some(pause).filter(|_| self.reader.may_block()), ..self }
    }

    /// Goes on from a saved state if there is one, and saves it from time to time and at the end.
    pub fn state(self, state: State) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Tells `warn` of each warning as it comes, since the stream may never end.
    pub fn on_warning(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { warn: Arc::new(warn), ..self }
    }

    /// A handle for stopping it from another thread.
    pub fn stopper(&self) -> Stopper {
        self.channel.stopper.clone()
    }

    /// Runs until the end or a stop, and gives the run's figures. The workers have been joined when it
    /// returns, but a thread may still be in a read of a stream that is no [`Pipe`](dynpipe_formats::Pipe).
    ///
    /// # Errors
    ///
    /// At a bad line, after the reports above it. Also if the sink fails, the state does not fit, or its
    /// last save fails. A sink that fails stops the run, which is still saved unless a file can give its
    /// reports again. An earlier save that fails is a warning.
    pub fn run(self, sink: &mut impl ReportSink) -> Result<Control, Error> {
        let Self { watch, mut reader, pause, state, warn, channel } = self;
        let mut pipeline = watch.pipeline(|ledger| Pipe::new(ledger).persistent());
        let save_every = state.as_ref().map(|state| state.every);
        let timing = Timing { may_pause: reader.may_block(), pause, save_every };
        let (mut saver, mut start) = (None, Start::default());
        if let Some(state) = state {
            let (opened, checkpoint);
            (opened, checkpoint, start) = Saver::open(state, &watch, &mut reader, sink, &warn)?;
            if let Some(checkpoint) = checkpoint {
                // The sink has been taken back to it.
                let delivered = checkpoint.results();
                pipeline = pipeline.resume(checkpoint, delivered);
            }
            saver = Some(opened);
        }
        let (sender, mut receiver) = pipeline.start()?;
        channel.start_reading(reader, start.rest, saver.is_some(), warn)?;
        let (stopper, is_stream) = (channel.stopper.clone(), timing.may_pause);
        let arrivals = Arrivals::new(channel, start.progress, timing);
        thread::Builder::new().name("feeder".into()).spawn(move || feed(arrivals, sender))?;
        let mut sink = Outlasted {
            sink,
            stopper: saver.is_some().then_some(stopper),
            failure: None,
            commit: start.commit,
        };
        while let Some(token) = next_token(&mut receiver, &mut sink)? {
            match (token, receiver.take_checkpoint(), &mut saver) {
                (Token::Item(report), ..) => sink.report(report)?,
                (_, Some(checkpoint), Some(saver)) => {
                    let commit = sink.commit()?;
                    if is_stream
                        || sink
                            .failure
                            .as_ref()
                            .is_none_or(|it| it.kind() == io::ErrorKind::BrokenPipe)
                    {
                        saver.save(checkpoint, &commit)?;
                    }
                }
                _ => {}
            }
        }
        sink.flush()?;
        saver.map_or(Ok(()), Saver::finish)?;
        sink.failure.map_or(Ok(()), Err)?;
        Ok(receiver.control())
    }

    /// Like [`run`](Self::run) with the [sequential](Watch::sequential) count, which has no state to save.
    ///
    /// # Errors
    ///
    /// Also if a state was asked for.
    pub fn run_sequential(self, sink: &mut impl ReportSink) -> Result<(), Error> {
        if self.state.is_some() {
            return Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "only the pipe can save its state",
            )
            .into());
        }
        let (mut graph, timing) = (
            self.watch.sequential(),
            Timing { may_pause: self.reader.may_block(), pause: self.pause, save_every: None },
        );
        self.channel.start_reading(self.reader, None, false, self.warn)?;
        let mut arrivals = Arrivals::new(self.channel, Progress::default(), timing);
        loop {
            let batch = match arrivals.next() {
                Event::Batch(batch) => batch,
                Event::End => break,
                Event::Failed(error) => return Err(error),
                Event::Save(_) | Event::Stop => return Ok(()),
            };
            graph.take_batch(batch, |report| sink.report(report))?;
            sink.flush()?;
        }
        graph.finish().try_for_each(|report| Ok::<_, Error>(sink.report(report?)?))?;
        Ok(sink.flush()?)
    }
}

/// A sink whose failure stops a run that has a state, and is kept until that has been saved.
struct Outlasted<'s, S> {
    sink: &'s mut S,
    stopper: Option<Stopper>,
    failure: Option<io::Error>,
    /// The last that succeeded.
    commit: Vec<u8>,
}

impl<S: ReportSink> Outlasted<'_, S> {
    fn attempt(&mut self, call: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        if self.failure.is_none()
            && let Err(error) = call(self)
        {
            let Some(stopper) = &self.stopper else { return Err(error) };
            stopper.stop();
            self.failure = Some(error);
        }
        Ok(())
    }
}

impl<S: ReportSink> ReportSink for Outlasted<'_, S> {
    fn report(&mut self, report: Report) -> io::Result<()> {
        self.attempt(|it| it.sink.report(report))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|it| it.sink.flush())
    }

    fn commit(&mut self) -> io::Result<Vec<u8>> {
        self.attempt(|it| it.sink.commit().map(|commit| it.commit = commit))?;
        Ok(self.commit.clone())
    }
}

/// Flushes the sink before any wait, and before an error.
fn next_token(
    receiver: &mut Receiver<Report>,
    sink: &mut impl ReportSink,
) -> Result<Option<Token<Report>>, Error> {
    if let Ok(Poll::Ready(token)) = receiver.try_recv_token() {
        return Ok(token);
    }
    sink.flush()?;
    Ok(receiver.recv_token()?)
}

fn feed(mut arrivals: Arrivals, mut sender: Sender<Batch<Label>>) {
    while !sender.is_closed() {
        match arrivals.next() {
            Event::Batch(batch) => _ = sender.send(batch),
            Event::Save(progress) => _ = sender.checkpoint(progress.to_bytes()),
            Event::End => return sender.finish(),
            Event::Stop => return sender.cut(),
            Event::Failed(Error::Input(error)) => return sender.fail(error),
            Event::Failed(error) => return sender.fail(error),
        }
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower")
            .field("watch", &self.watch)
            .field("reader", &self.reader)
            .finish_non_exhaustive()
    }
}
