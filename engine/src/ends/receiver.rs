//! Pulling results out of a running pipeline.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, future};

use super::control::Control;
use super::recovery::Recovery;
use super::sender::Sender;
use crate::config::Waiting;
use crate::error::Error;
use crate::link::input::InputProducer;
use crate::link::notifier::{WaitLimit, Waiter};
use crate::link::ring::Inlet;
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event};
use crate::model::saved::{Checkpoint, Position};
use crate::model::step::{Mark, Token};
use crate::workers::threads::Threads;

/// The Output of a running pipeline.
///
/// It gives the results in order, and then the end or the earliest error, which every later call
/// repeats. Dropping it stops the run, and waits until the workers have dropped its stages.
///
/// ```
/// use std::task::Poll;
/// use dynpipe::{Pipeline, layers};
///
/// let (mut sender, mut receiver) = Pipeline::new(layers::map(|n: u32| n * 2)).start()?;
/// assert_eq!(receiver.try_recv()?, Poll::Pending);
/// sender.send(21)?;
/// assert_eq!(receiver.recv()?, Some(42));
/// sender.finish();
/// assert_eq!(receiver.recv()?, None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Receiver<T> {
    pub(super) inlet: Inlet<T>,
    batch: Batch<T>,
    pub(super) ending: Option<Result<(), Error>>,
    pub(super) waiter: Waiter,
    pub(super) control: Control,
    pub(crate) teardown: Teardown,
    recovery: Recovery,
}

/// What a receiver that is dropped does after it has stopped the run.
pub(crate) enum Teardown {
    /// A scope or a stepper sees to the rest.
    Nothing,
    JoinThreads(#[expect(dead_code, reason = "dropping them joins them")] Threads),
    WaitForPool,
}

impl<T> Receiver<T> {
    pub(crate) fn new(
        inlet: Inlet<T>,
        control: Control,
        waiting: Waiting,
        recovery: Recovery,
    ) -> Self {
        let (waiter, teardown) = (Waiter::new(waiting), Teardown::Nothing);
        Self { batch: inlet.batch(), inlet, ending: None, waiter, control, teardown, recovery }
    }

    /// The other end of the same run.
    pub(crate) fn sender<In>(&self, (input, start): (InputProducer<In>, Position)) -> Sender<In> {
        Sender::new(
            input,
            (start, Arc::clone(&self.recovery.tally)),
            self.control(),
            self.waiter.waiting,
        )
    }

    /// Waits for the next result. `None` is the end.
    #[inline]
    pub fn recv(&mut self) -> Result<Option<T>, Error> {
        self.ready_result().map_or_else(|| self.wait_for_result(), |result| Ok(Some(result)))
    }

    /// A result that has already come off the link. This much is inlined into the caller's loop.
    #[inline(always)]
    pub(super) fn ready_result(&mut self) -> Option<T> {
        if self.batch.run_len() > 0 { self.batch.pop_item() } else { None }
    }

    #[inline(never)]
    fn wait_for_result(&mut self) -> Result<Option<T>, Error> {
        self.block_on(Self::try_recv)
    }

    /// Like [`recv`](Self::recv), but `Pending` if nothing came within `timeout`.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Poll<Option<T>>, Error> {
        self.block_within(timeout, Self::try_recv)
    }

    /// Like [`recv`](Self::recv), but `Pending` if nothing is there now.
    #[inline]
    pub fn try_recv(&mut self) -> Result<Poll<Option<T>>, Error> {
        while self.batch.run_len() == 0 && self.read_on().is_some() {}
        self.result_or_ending()
    }

    /// Like [`try_recv`](Self::try_recv), and after `Pending` wakes the task when there is news.
    /// With it, one thread or task can wait on several pipelines.
    #[inline]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<T>>, Error> {
        self.poll_with(cx, Self::try_recv)
    }

    /// Like [`recv`](Self::recv), but also gives the marks, which that skips. The end of the stream
    /// is `None`, and not a mark.
    ///
    /// A pipeline that is kept for many requests can end each with a round:
    ///
    /// ```
    /// use dynpipe::{Mark, Pipeline, Token, layers};
    ///
    /// let digits = layers::filter_map(|letter: char| letter.to_digit(10));
    /// let (mut sender, mut receiver) = Pipeline::new(digits).start()?;
    /// for (request, expected) in [("a1b2", 3), ("none", 0)] {
    ///     request.chars().try_for_each(|letter| sender.send(letter))?;
    ///     sender.end_round()?;
    ///     let mut sum = 0;
    ///     while let Some(Token::Item(digit)) = receiver.recv_token()? {
    ///         sum += digit;
    ///     }
    ///     assert_eq!(sum, expected);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn recv_token(&mut self) -> Result<Option<Token<T>>, Error> {
        self.block_on(Self::try_recv_token)
    }

    /// Like [`recv_timeout`](Self::recv_timeout), with the marks.
    pub fn recv_token_timeout(
        &mut self,
        timeout: Duration,
    ) -> Result<Poll<Option<Token<T>>>, Error> {
        self.block_within(timeout, Self::try_recv_token)
    }

    /// Like [`try_recv`](Self::try_recv), with the marks.
    pub fn try_recv_token(&mut self) -> Result<Poll<Option<Token<T>>>, Error> {
        match self.read_on() {
            Some(mark) => Ok(Poll::Ready(Some(Token::Mark(mark)))),
            None => Ok(self.result_or_ending()?.map(|result| result.map(Token::Item))),
        }
    }

    /// Like [`poll_recv`](Self::poll_recv), with the marks.
    pub fn poll_recv_token(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Result<Poll<Option<Token<T>>>, Error> {
        self.poll_with(cx, Self::try_recv_token)
    }

    /// Like [`recv_token`](Self::recv_token), for async code on any runtime.
    pub async fn next_token(&mut self) -> Result<Option<Token<T>>, Error> {
        future::poll_fn(|cx| super::transpose(self.poll_recv_token(cx))).await
    }

    /// Waits for a result, and appends it and the rest of its batch. Gives their number; 0 is the end.
    pub fn recv_batch(&mut self, results: &mut Vec<T>) -> Result<usize, Error> {
        let Some(first) = self.recv()? else { return Ok(0) };
        let more = self.batch.run_len();
        results.push(first);
        results.extend(self.batch.drain_items(more));
        Ok(1 + more)
    }

    /// The results, waiting for each, and last the error if there is one.
    pub fn iter(&mut self) -> impl Iterator<Item = Result<T, Error>> {
        super::until_error(|| self.recv())
    }

    /// The latest [checkpoint](crate::checkpoint) that the results taken so far have gone past, unless
    /// it has been taken. [`recv_token`](Self::recv_token) tells of each with [`Mark::Checkpoint`].
    pub fn take_checkpoint(&mut self) -> Option<Checkpoint> {
        self.recovery.checkpoint.take().map(|checkpoint| *checkpoint)
    }

    /// A handle for cancelling and for statistics.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Reads on until a result is next, or the link is empty or has ended. Stops early to give a mark.
    fn read_on(&mut self) -> Option<Mark> {
        let signals = &self.control.0.signals;
        self.recovery.read_on();
        while self.batch.run_len() == 0 && self.ending.is_none() {
            match self.batch.pop_event() {
                Some(Event::Mark(Mark::End) | Event::Cut) => self.ending = Some(Ok(())),
                Some(Event::Failed(error)) => self.ending = Some(Err(error)),
                Some(Event::Mark(mark)) => return Some(mark),
                Some(Event::Barrier(barrier)) => {
                    self.recovery.keep(barrier.checkpoint);
                    return Some(Mark::Checkpoint);
                }
                None | Some(Event::Idle) => {
                    // Read first: what was sent before a halt is then sure to be seen.
                    let was_halted = signals.is_halted();
                    if self.inlet.has_message() {
                        self.inlet.receive(&mut self.batch, Batch::append_to);
                        self.recovery.skip_repeated(&mut self.batch);
                    } else if was_halted {
                        self.ending = Some(Err(signals.reason()));
                    } else {
                        break;
                    }
                }
            }
        }
        None
    }

    /// The caller has read on as far as it can.
    #[inline]
    fn result_or_ending(&mut self) -> Result<Poll<Option<T>>, Error> {
        match &self.ending {
            _ if self.batch.run_len() > 0 => Ok(Poll::Ready(self.batch.pop_item())),
            None => Ok(Poll::Pending),
            Some(ending) => ending.clone().map(|()| Poll::Ready(None)),
        }
    }

    #[inline]
    fn block_on<U>(
        &mut self,
        attempt: impl Fn(&mut Self) -> Result<Poll<U>, Error>,
    ) -> Result<U, Error> {
        loop {
            if let Poll::Ready(next) = attempt(self)? {
                return Ok(next);
            }
            self.wait(WaitLimit::default());
        }
    }

    fn block_within<U>(
        &mut self,
        timeout: Duration,
        attempt: impl Fn(&mut Self) -> Result<Poll<U>, Error>,
    ) -> Result<Poll<U>, Error> {
        let limit = WaitLimit::at_most(timeout);
        loop {
            let next = attempt(self)?;
            if next.is_ready() || !self.wait(limit) {
                return Ok(next);
            }
        }
    }

    #[inline]
    fn poll_with<U>(
        &mut self,
        cx: &mut Context<'_>,
        attempt: impl Fn(&mut Self) -> Result<Poll<U>, Error>,
    ) -> Result<Poll<U>, Error> {
        let next = attempt(self)?;
        if next.is_ready() {
            return Ok(next);
        }
        self.waiter.arm_for_task(self.control.0.signals.notifier(Owner::RECEIVER), cx.waker());
        attempt(self)
    }

    fn wait(&mut self, limit: WaitLimit) -> bool {
        let shared = &*self.control.0;
        let notifiers = [shared.signals.notifier(Owner::RECEIVER)];
        // The batch is empty. Taking the message here overlaps its cache miss with the way back.
        shared.wait_or_fail(&mut self.waiter, &notifiers, limit, || {
            if self.batch.is_empty() {
                self.inlet.receive(&mut self.batch, Batch::append_to);
                self.recovery.skip_repeated(&mut self.batch);
            }
            // A batch that was skipped whole may have had others behind it.
            !self.batch.is_empty() || self.inlet.has_message()
        })
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.control.0.signals.cancel("the receiver was dropped");
        if let Teardown::WaitForPool = self.teardown {
            self.control.0.join();
        }
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").field("ending", &self.ending).finish_non_exhaustive()
    }
}
