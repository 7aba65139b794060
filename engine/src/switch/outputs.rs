//! The results of every running version, as one stream.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

use super::error::Error;
use super::event::{Event, Version};
use super::queue::{QueueReader, QueueWriter, queue};
use crate::Receiver;

/// How many records one version may deliver in a row while another has some waiting.
const TURN: usize = 256;

/// What the input side tells the outputs.
pub(super) enum Update<T> {
    Started(VersionOutput<T>),
    /// The newest version was cut for an heir that failed, and goes on in another run.
    Resumed(Version, Run<T>),
    Finished,
}

pub(super) type Started<T> = Result<Receiver<T>, crate::Error>;

/// One run of a version.
pub(super) enum Run<T> {
    Started(Box<Started<T>>),
    /// It can start only once the run before it is over, and may turn out to be needless.
    Later(Box<dyn FnOnce() -> Option<Started<T>> + Send>),
}

/// The results of one version.
pub(super) struct VersionOutput<T> {
    version: Version,
    runs: VecDeque<Run<T>>,
    /// The version whose filters it inherited, and whose results come first.
    pub(super) heir_of: Option<Version>,
    /// While this holds, the end of its last run may not be its own.
    pub(super) may_resume: bool,
}

impl<T> VersionOutput<T> {
    pub(super) fn new(version: Version, receiver: Receiver<T>) -> Self {
        Self {
            version,
            runs: [Run::Started(Box::new(Ok(receiver)))].into(),
            heir_of: None,
            may_resume: false,
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<T>>, crate::Error> {
        while let Some(run) = self.runs.front_mut() {
            let Run::Started(run) = run else {
                if let Some(Run::Later(start)) = self.runs.pop_front() {
                    start()
                        .into_iter()
                        .for_each(|run| self.runs.push_front(Run::Started(run.into())));
                }
                continue;
            };
            match (**run).as_mut().map_err(|error| error.clone())?.poll_recv(cx)? {
                Poll::Ready(None) => drop(self.runs.pop_front()),
                polled => return Ok(polled),
            }
        }
        Ok(if self.may_resume { Poll::Pending } else { Poll::Ready(None) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Input {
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
    updates: QueueReader<Update<T>>,
    input: Input,
    /// Oldest first.
    versions: Vec<VersionOutput<T>>,
    /// The version whose turn it is, and how many more records it may deliver.
    turn: (usize, usize),
    waker: Option<(ThreadId, Waker)>,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.unpark();
    }
}

impl<T> Outputs<T> {
    pub(super) fn new() -> (QueueWriter<Update<T>>, Self) {
        let (writer, updates) = queue();
        (
            writer,
            Self { updates, input: Input::Open, versions: Vec::new(), turn: (0, 0), waker: None },
        )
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
        let thread = thread::current();
        let id = thread.id();
        let known = self.waker.take().filter(|(known, _)| *known == id);
        let waker = known.map_or_else(|| Arc::new(Unpark(thread)).into(), |(_, waker)| waker);
        let (backoff, mut began) = (Backoff::new(), None);
        let received = loop {
            let polled = self.poll_recv(&mut Context::from_waker(&waker));
            if !matches!(polled, Ok(Poll::Pending)) {
                break polled;
            }
            match timeout.saturating_sub(began.get_or_insert_with(Instant::now).elapsed()) {
                Duration::ZERO => break polled,
                left if backoff.is_completed() => thread::park_timeout(left),
                _ => backoff.snooze(),
            }
        };
        self.waker = Some((id, waker));
        received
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
            Input::Finished if self.versions.is_empty() => Ok(Poll::Ready(None)),
            Input::Abandoned if self.versions.iter().all(|output| output.runs.is_empty()) => {
                Err(Error::Abandoned)
            }
            _ => Ok(Poll::Pending),
        }
    }

    fn poll_turn(&mut self, cx: &mut Context<'_>) -> Result<Option<Event<T>>, Error> {
        let index = self.turn.0;
        let (older, output) = (self.versions[..index].last(), &self.versions[index]);
        if older.is_some_and(|older| output.heir_of == Some(older.version)) {
            return Ok(None);
        }
        let version = output.version;
        let ending = match self.versions[index].poll(cx) {
            Ok(Poll::Pending) => return Ok(None),
            Ok(Poll::Ready(Some(record))) => {
                self.turn.1 -= 1;
                return Ok(Some(Event::Record(version, record)));
            }
            Ok(Poll::Ready(None)) => Ok(Some(Event::End(version))),
            Err(error) => Err(Error::Failed(version, error)),
        };
        self.versions.remove(index);
        // The next turn goes to the version that moved up.
        self.turn = (index.checked_sub(1).unwrap_or(self.versions.len().saturating_sub(1)), 0);
        ending
    }

    /// Reads on until a version has started, and gives it.
    fn read_updates(&mut self, cx: &mut Context<'_>) -> Option<Version> {
        while self.input == Input::Open
            && let Poll::Ready(update) = self.updates.poll(cx)
        {
            match update {
                Some(Update::Started(output)) => {
                    self.settle_newest();
                    let version = output.version;
                    self.versions.push(output);
                    return Some(version);
                }
                // A version that has failed meanwhile stays failed: its new run is dropped.
                Some(Update::Resumed(version, run)) => {
                    if let Some(output) = self.versions.last_mut().filter(|l| l.version == version)
                    {
                        output.runs.push_back(run);
                    }
                }
                Some(Update::Finished) => {
                    self.settle_newest();
                    self.input = Input::Finished;
                }
                None => self.input = Input::Abandoned,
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
