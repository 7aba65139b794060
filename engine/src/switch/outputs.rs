//! The results of every running version, as one stream.

use std::collections::VecDeque;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, future, mem};

use super::error::Error;
use super::event::{Event, Version};
use super::queue::{QueueReader, QueueWriter, queue};
use crate::checkpoint::Checkpoint;
use crate::ends::parker::Parker;
use crate::ends::transpose;
use crate::{Mark, Receiver, Token};

/// How many records one version may deliver in a row while another has some waiting.
const TURN: usize = 256;

/// What the input side tells the outputs.
pub(super) enum Notice<T> {
    Started(VersionOutput<T>),
    /// The newest version was cut for an heir that failed, and goes on in another run.
    Resumed(Version, VersionRun<T>),
    Finished,
}

pub(super) type Started<T> = Result<Receiver<T>, crate::Error>;

/// One run of a version.
pub(super) enum VersionRun<T> {
    Started(Box<Started<T>>),
    /// It can start only once the run before it is over, and may turn out to be needless.
    Later(Box<dyn FnOnce() -> Option<Started<T>> + Send>),
}

/// How a version has begun. The results of any version that it names come first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum VersionStart {
    Alone,
    /// It has inherited a pipe.
    After(Version),
    Upgrade(Version),
}

/// The results of one version.
pub(super) struct VersionOutput<T> {
    version: Version,
    runs: VecDeque<VersionRun<T>>,
    start: VersionStart,
    /// One that it has read past, whose mark has yet to be given.
    checkpoint: Option<Checkpoint>,
    /// While this holds, the end of its last run may not be its own.
    pub(super) may_resume: bool,
}

impl<T> VersionOutput<T> {
    pub(super) fn new(version: Version, receiver: Receiver<T>, start: VersionStart) -> Self {
        Self {
            version,
            runs: [VersionRun::Started(Box::new(Ok(receiver)))].into(),
            start,
            checkpoint: None,
            may_resume: false,
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<Token<T>>>, crate::Error> {
        while let Some(run) = self.runs.front_mut() {
            let VersionRun::Started(run) = run else {
                if let Some(VersionRun::Later(start)) = self.runs.pop_front() {
                    start()
                        .into_iter()
                        .for_each(|run| self.runs.push_front(VersionRun::Started(run.into())));
                }
                continue;
            };
            let receiver = (**run).as_mut().map_err(|error| error.clone())?;
            match receiver.poll_recv_token(cx)? {
                Poll::Ready(None) => drop(self.runs.pop_front()),
                polled @ Poll::Ready(Some(Token::Mark(Mark::Checkpoint))) => {
                    self.checkpoint = receiver.take_checkpoint();
                    return Ok(polled);
                }
                polled => return Ok(polled),
            }
        }
        Ok(if self.may_resume { Poll::Pending } else { Poll::Ready(None) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum InputStatus {
    Open,
    Finished,
    Abandoned,
}

/// The Output of a [`Switch`](super::Switch) or a [`Router`](super::Router).
///
/// Each version's records keep their order. Versions that overlap take turns, so a slow one holds
/// up no other. A version that fails gives [`Error::Failed`] once, in place of its
/// [end](Event::End), and the others can still be read. Dropping this stops them all.
pub struct Outputs<T> {
    updates: QueueReader<Notice<T>>,
    input: InputStatus,
    /// Oldest first.
    versions: Vec<VersionOutput<T>>,
    /// The version whose turn it is, and how many more records it may deliver.
    turn: (usize, usize),
    checkpoint: Option<Checkpoint>,
    parker: Parker,
    /// Last, since dropping it waits for a relay that may be waiting for one of the versions.
    pub(super) merge: Option<Receiver<()>>,
}

impl<T> Outputs<T> {
    pub(super) fn new() -> (QueueWriter<Notice<T>>, Self) {
        let (writer, updates) = queue();
        let outputs = Self {
            updates,
            input: InputStatus::Open,
            versions: Vec::new(),
            turn: (0, 0),
            checkpoint: None,
            parker: Parker::default(),
            merge: None,
        };
        (writer, outputs)
    }

    /// Waits for the next event. `None` comes when the input has finished and every version is over.
    pub fn recv(&mut self) -> Result<Option<Event<T>>, Error> {
        loop {
            if let Poll::Ready(event) = self.recv_timeout(Duration::MAX)? {
                return Ok(event);
            }
        }
    }

    /// Like [`recv`](Self::recv), but `Pending` if nothing came within `timeout`, which may be zero.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Poll<Option<Event<T>>>, Error> {
        let mut parker = mem::take(&mut self.parker);
        let received = parker.wait(timeout, |cx| self.poll_recv(cx));
        self.parker = parker;
        received
    }

    /// Like [`recv`](Self::recv), for async code on any runtime.
    pub async fn next_event(&mut self) -> Result<Option<Event<T>>, Error> {
        future::poll_fn(|cx| transpose(self.poll_recv(cx))).await
    }

    /// The checkpoint of the last [`Mark::Checkpoint`], unless it has been taken.
    ///
    /// Its results count on through an upgrade. After any other switch they are those of its own version, and it
    /// comes only once the earlier versions have ended.
    pub fn take_checkpoint(&mut self) -> Option<Checkpoint> {
        self.checkpoint.take()
    }

    /// Like [`recv`](Self::recv) for a task: `Pending` if nothing is there now, with a wake-up later.
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<Event<T>>>, Error> {
        if self.turn.1 > 0
            && let Some(event) = self.poll_turn(cx)?
        {
            return Ok(Poll::Ready(Some(event)));
        }
        self.turn.1 = 0;
        if let Some(version) = self.read_updates(cx) {
            return Ok(Poll::Ready(Some(Event::Start(version))));
        }
        for _ in 0..self.versions.len() {
            self.turn = ((self.turn.0 + 1) % self.versions.len(), TURN);
            if let Some(event) = self.poll_turn(cx)? {
                return Ok(Poll::Ready(Some(event)));
            }
        }
        match self.input {
            InputStatus::Finished if self.versions.is_empty() => Ok(Poll::Ready(None)),
            InputStatus::Abandoned if self.versions.iter().all(|output| output.runs.is_empty()) => {
                Err(Error::Abandoned)
            }
            _ => Ok(Poll::Pending),
        }
    }

    fn poll_turn(&mut self, cx: &mut Context<'_>) -> Result<Option<Event<T>>, Error> {
        let index = self.turn.0;
        if let VersionStart::After(first) | VersionStart::Upgrade(first) =
            self.versions[index].start
            && self.versions[..index].iter().any(|older| older.version == first)
        {
            return Ok(None);
        }
        let output = &mut self.versions[index];
        let (version, at_checkpoint) = (output.version, Token::Mark(Mark::Checkpoint));
        let polled = match output.checkpoint {
            Some(_) => Ok(Poll::Ready(Some(at_checkpoint))),
            None => output.poll(cx),
        };
        let event = match polled {
            Ok(Poll::Pending) => return Ok(None),
            Ok(Poll::Ready(Some(Token::Item(record)))) => Event::Record(version, record),
            // A crash after it was saved would lose what the older versions have yet to deliver.
            Ok(Poll::Ready(Some(Token::Mark(Mark::Checkpoint)))) if index > 0 => return Ok(None),
            Ok(Poll::Ready(Some(Token::Mark(mark)))) => {
                self.checkpoint = output.checkpoint.take().or(self.checkpoint.take());
                Event::Mark(version, mark)
            }
            Ok(Poll::Ready(None)) => return self.end_version(index, Ok(()), cx),
            Err(error) => return self.end_version(index, Err(error), cx),
        };
        self.turn.1 -= 1;
        Ok(Some(event))
    }

    fn end_version(
        &mut self,
        index: usize,
        ending: Result<(), crate::Error>,
        cx: &mut Context<'_>,
    ) -> Result<Option<Event<T>>, Error> {
        // The next version was announced before this one was ended. The ending comes again afterwards.
        if let Some(next) = self.read_updates(cx) {
            return Ok(Some(Event::Start(next)));
        }
        let version = self.versions[index].version;
        let heir = self.versions.iter().find(|it| it.start == VersionStart::Upgrade(version));
        let ending = match (heir, ending) {
            // It had delivered everything when its heir started, whatever has become of it since.
            (Some(heir), _) => Ok(Some(Event::Upgrade(version, heir.version))),
            (_, Ok(())) => Ok(Some(Event::End(version))),
            (_, Err(error)) => Err(Error::Failed(version, error)),
        };
        self.versions.remove(index);
        // The next turn goes to the version that moved up.
        self.turn = (index.checked_sub(1).unwrap_or(self.versions.len().saturating_sub(1)), 0);
        ending
    }

    /// Reads on until a version has started other than by an upgrade, and gives it.
    fn read_updates(&mut self, cx: &mut Context<'_>) -> Option<Version> {
        while self.input == InputStatus::Open
            && let Poll::Ready(update) = self.updates.poll(cx)
        {
            match update {
                Some(Notice::Started(output)) => {
                    self.settle_newest();
                    let VersionOutput { version, start, .. } = output;
                    self.versions.push(output);
                    if !matches!(start, VersionStart::Upgrade(_)) {
                        return Some(version);
                    }
                }
                // A version that has failed meanwhile stays failed: its new run is dropped.
                Some(Notice::Resumed(version, run)) => {
                    if let Some(output) = self.versions.last_mut().filter(|l| l.version == version)
                    {
                        output.runs.push_back(run);
                    }
                }
                Some(Notice::Finished) => {
                    self.settle_newest();
                    self.input = InputStatus::Finished;
                }
                None => self.input = InputStatus::Abandoned,
            }
        }
        None
    }

    fn settle_newest(&mut self) {
        if let Some(output) = self.versions.last_mut() {
            output.may_resume = false;
        }
    }
}

impl<T> fmt::Debug for Outputs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let open: Vec<_> = self.versions.iter().map(|output| output.version).collect();
        f.debug_struct("Outputs").field("open", &open).field("input", &self.input).finish()
    }
}
