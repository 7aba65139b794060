//! Side outputs: the caller's end, and the end that pipelines feed.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, future, mem};

use super::parker::Parker;
use super::side_run::SideRun;
use crate::error::{Error, ErrorKind};
use crate::model::step::{Mark, Token};
use crate::sync::lock;

/// What the two ends share. It is locked only before a run and after one.
pub(crate) struct SidePort<T> {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) capacity: Option<usize>,
    /// For the next run: how many results the destination holds.
    pub(crate) delivered: Option<u64>,
    pub(crate) is_wanted: bool,
    has_read: bool,
    /// Those that have started, and have yet to be read.
    runs: VecDeque<SideRun<T>>,
    /// No branch is left, so no more will start.
    is_closed: bool,
    waker: Option<Waker>,
}

impl<T> SidePort<T> {
    pub(crate) fn attach(&mut self, run: SideRun<T>) {
        run.presence.has_read.store(self.has_read, Relaxed);
        self.runs.extend(self.is_wanted.then_some(run));
        self.delivered = None;
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}

struct SideFeeder<T>(Arc<Mutex<SidePort<T>>>);

impl<T> Drop for SideFeeder<T> {
    fn drop(&mut self) {
        let mut port = lock(&self.0);
        port.is_closed = true;
        port.waker.take().into_iter().for_each(Waker::wake);
    }
}

/// The end of a [`SideOutput`] that pipelines feed, through [`tee_to`](crate::Pipeline::tee_to) or
/// [`divert_to`](crate::Pipeline::divert_to).
///
/// Give the same one to each version of a [flow](crate::switch), and the reader gets one unbroken stream. That ends
/// as soon as no version that feeds it is left, and can be read again if a later one starts.
pub struct Branch<T>(Arc<SideFeeder<T>>);

impl<T> Branch<T> {
    /// Both ends. Checkpoints and errors know the side output by its `name`.
    pub fn new(name: &str) -> (Self, SideOutput<T>) {
        let (branch, output) = Self::unnamed();
        (branch, output.named(name))
    }

    pub(crate) fn unnamed() -> (Self, SideOutput<T>) {
        let port = Arc::new(Mutex::new(SidePort {
            name: None,
            capacity: None,
            delivered: None,
            is_wanted: true,
            has_read: false,
            runs: VecDeque::new(),
            is_closed: false,
            waker: None,
        }));
        let branch = Self(Arc::new(SideFeeder(Arc::clone(&port))));
        (
            branch,
            SideOutput { port, run: None, ending: None, count: None, parker: Parker::default() },
        )
    }

    pub(crate) fn port(&self) -> &Mutex<SidePort<T>> {
        &self.0.0
    }
}

impl<T> Clone for Branch<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A second output of a pipeline, from [`tee`](crate::Pipeline::tee) or [`divert`](crate::Pipeline::divert).
///
/// It gives its results in order, with the marks that pass its stage, and then the end or the run's error. The
/// end says only that it has had everything: a later stage may still fail. Of
/// several watermarks in a row it may give only the last.
///
/// - **If it is slow**, it holds up the whole pipeline once its [capacity](Self::capacity) is used. So read
///   it on a thread or task of its own. Under `run`, `collect` and `drive` it has no limit until it is first
///   read, so it may also be read afterwards.
/// - **If it is dropped**, the run goes on, and its results are thrown away. If it had been read from, no later
///   checkpoint can be saved, since that would lose them for good.
/// - **At a checkpoint** it gives [`Mark::Checkpoint`](crate::Mark::Checkpoint). Flush the destination then:
///   the checkpoint is not [whole](crate::checkpoint::Checkpoint::wait) until you ask for more.
pub struct SideOutput<T> {
    port: Arc<Mutex<SidePort<T>>>,
    run: Option<SideRun<T>>,
    /// That of the last run, and the results up to it.
    ending: Option<Result<(), Error>>,
    count: Option<u64>,
    parker: Parker,
}

impl<T> SideOutput<T> {
    /// Sets the name by which checkpoints and errors know it. Otherwise the first is `side 1`, and so on.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        lock(&self.port).name = Some(name.into());
        self
    }

    /// How many results may wait before the pipeline does, in the runs that start after this. By default it is
    /// as many as a link holds. Up to four times as many may in fact wait, and some blocks.
    #[must_use]
    pub fn capacity(self, results: usize) -> Self {
        lock(&self.port).capacity = Some(results.max(1));
        self
    }

    /// Says how many results its destination holds over all runs, so that the next run skips those that come
    /// again. A pipeline that is [resumed](crate::Pipeline::resume) needs this for each side output.
    #[must_use]
    pub fn resume(self, delivered: u64) -> Self {
        lock(&self.port).delivered = Some(delivered);
        self
    }

    /// Waits for the next result. `None` is the end.
    #[inline]
    pub fn recv(&mut self) -> Result<Option<T>, Error> {
        match self.run.as_mut().and_then(SideRun::ready_result) {
            None => self.block_on(Self::poll_recv),
            result => Ok(result),
        }
    }

    /// Like [`recv`](Self::recv), but also gives the marks.
    #[inline]
    pub fn recv_token(&mut self) -> Result<Option<Token<T>>, Error> {
        match self.run.as_mut().and_then(SideRun::ready_result) {
            None => self.block_on(Self::poll_recv_token),
            result => Ok(result.map(Token::Item)),
        }
    }

    /// Like [`recv`](Self::recv), but `Pending` if nothing came within `timeout`, which may be zero.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Poll<Option<T>>, Error> {
        self.block_within(timeout, Self::poll_recv)
    }

    /// The same with the marks.
    pub fn recv_token_timeout(
        &mut self,
        timeout: Duration,
    ) -> Result<Poll<Option<Token<T>>>, Error> {
        self.block_within(timeout, Self::poll_recv_token)
    }

    /// Like [`recv_token`](Self::recv_token), for async code on any runtime.
    pub async fn next_token(&mut self) -> Result<Option<Token<T>>, Error> {
        future::poll_fn(|cx| super::transpose(self.poll_recv_token(cx))).await
    }

    /// The results, waiting for each, and last the error if there is one.
    pub fn iter(&mut self) -> impl Iterator<Item = Result<T, Error>> {
        super::until_error(|| self.recv())
    }

    /// `Pending` if no result is there now. The task is then woken when there is news.
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<T>>, Error> {
        loop {
            match self.poll_recv_token(cx)? {
                Poll::Ready(Some(Token::Mark(_))) => {}
                Poll::Ready(Some(Token::Item(result))) => return Ok(Poll::Ready(Some(result))),
                other => return Ok(other.map(|_| None)),
            }
        }
    }

    /// The same with the marks.
    pub fn poll_recv_token(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Result<Poll<Option<Token<T>>>, Error> {
        loop {
            if let Some(run) = &mut self.run {
                let had_ended = run.has_ended;
                let ending = match run.poll(cx) {
                    // The next version has no such output, and its checkpoints need this one flushed.
                    Ok(Poll::Ready(None))
                        if !had_ended
                            && run.has_successor()
                            && lock(&self.port).runs.is_empty() =>
                    {
                        return Ok(Poll::Ready(Some(Token::Mark(Mark::Checkpoint))));
                    }
                    Ok(Poll::Ready(None)) => Ok(()),
                    Err(error) => Err(error),
                    polled => return polled,
                };
                // After an error, checkpoints of its own run must still fail.
                (run.is_read_out, self.count) =
                    (ending.is_ok() || run.has_successor(), Some(run.count));
                (self.run, self.ending) = (None, Some(ending.clone()));
                ending?;
            }
            let mut port = lock(&self.port);
            port.has_read = true;
            port.runs.iter().for_each(|run| run.presence.has_read.store(true, Relaxed));
            self.run = port.runs.pop_front();
            self.run.iter_mut().zip(self.count).for_each(|(run, count)| run.follow(count));
            match &self.ending {
                _ if self.run.is_some() => self.ending = None,
                Some(ending) => return ending.clone().map(|()| Poll::Ready(None)),
                None if port.is_closed => {
                    let cause = "the pipeline of this side output never started";
                    self.ending = Some(Err(Error::new(ErrorKind::Cancelled, cause)));
                }
                None => {
                    port.waker = Some(cx.waker().clone());
                    return Ok(Poll::Pending);
                }
            }
        }
    }

    /// Whether it has given an error, and no later run has started.
    #[cfg(feature = "futures")]
    pub(super) fn has_failed(&self) -> bool {
        matches!(self.ending, Some(Err(_))) && lock(&self.port).runs.is_empty()
    }

    #[inline(never)]
    fn block_on<U>(
        &mut self,
        poll: fn(&mut Self, &mut Context<'_>) -> Result<Poll<U>, Error>,
    ) -> Result<U, Error> {
        let mut timeout = Duration::ZERO;
        loop {
            if let Poll::Ready(next) = self.block_within(timeout, poll)? {
                return Ok(next);
            }
            self.run.iter().for_each(SideRun::fail_if_stuck);
            timeout = Duration::MAX;
        }
    }

    fn block_within<U>(
        &mut self,
        timeout: Duration,
        poll: fn(&mut Self, &mut Context<'_>) -> Result<Poll<U>, Error>,
    ) -> Result<Poll<U>, Error> {
        let mut parker = mem::take(&mut self.parker);
        let polled = parker.wait(timeout, |cx| poll(self, cx));
        self.parker = parker;
        polled
    }
}

impl<T> Drop for SideOutput<T> {
    fn drop(&mut self) {
        let mut port = lock(&self.port);
        port.is_wanted = false;
        port.runs.clear();
    }
}

impl<T> fmt::Debug for Branch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Branch").field(&lock(self.port()).name).finish()
    }
}

impl<T> fmt::Debug for SideOutput<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SideOutput").field(&lock(&self.port).name).finish()
    }
}
