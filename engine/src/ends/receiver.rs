//! Pulling results out of a running pipeline.

use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, mem};

use super::control::Control;
use crate::config::Waiting;
use crate::error::Error;
use crate::link::bell::{Patience, Waiter};
use crate::link::ring::Inlet;
use crate::link::switchboard::Party;
use crate::model::batch::{Batch, Event};
use crate::model::step::Mark;
use crate::sync::{self, JoinHandle};

/// The Output of a running pipeline.
///
/// It gives the results in order, and then the end or the earliest error, which every later call
/// repeats. Dropping it stops the run and joins the workers.
pub struct Receiver<T> {
    pub(super) inlet: Inlet<T>,
    batch: Batch<T>,
    pub(super) ending: Option<Result<(), Error>>,
    pub(super) waiter: Waiter,
    pub(super) control: Control,
    /// Empty when a scope owns the threads.
    pub(crate) threads: Vec<JoinHandle<()>>,
}

impl<T> Receiver<T> {
    pub(crate) fn new(inlet: Inlet<T>, control: Control, waiting: Waiting) -> Self {
        inlet.claim(Party::RECEIVER);
        let waiter = Waiter::new(waiting);
        Self { inlet, batch: Batch::default(), ending: None, waiter, control, threads: Vec::new() }
    }

    /// Waits for the next result. `None` is the end.
    #[inline]
    pub fn recv(&mut self) -> Result<Option<T>, Error> {
        loop {
            if let Poll::Ready(result) = self.try_recv()? {
                return Ok(result);
            }
            self.wait(Patience::default());
        }
    }

    /// Like [`recv`](Self::recv), but `Pending` if nothing came within `timeout`.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Poll<Option<T>>, Error> {
        let patience = Patience::at_most(timeout);
        loop {
            let received = self.try_recv()?;
            if received.is_ready() || !self.wait(patience) {
                return Ok(received);
            }
        }
    }

    /// Like [`recv`](Self::recv), but `Pending` if nothing is there now.
    #[inline]
    pub fn try_recv(&mut self) -> Result<Poll<Option<T>>, Error> {
        if self.batch.run_len() > 0 || self.refill() {
            return Ok(Poll::Ready(self.batch.pop_item()));
        }
        match &self.ending {
            None => Ok(Poll::Pending),
            Some(ending) => ending.clone().map(|()| Poll::Ready(None)),
        }
    }

    /// Like [`try_recv`](Self::try_recv), and after `Pending` wakes the task when there is news.
    /// With it, one thread or task can wait on several pipelines.
    #[inline]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<T>>, Error> {
        let received = self.try_recv()?;
        if received.is_ready() {
            return Ok(received);
        }
        self.waiter.arm_for_task(self.control.0.board.bell(Party::RECEIVER), cx.waker());
        self.try_recv()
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
        let mut is_over = false;
        std::iter::from_fn(move || {
            let next = if is_over { None } else { self.recv().transpose() };
            is_over = !matches!(next, Some(Ok(_)));
            next
        })
    }

    /// A handle for cancelling and for statistics.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Reads on until a result is next, which gives true, or the link is empty or has ended.
    fn refill(&mut self) -> bool {
        let board = &self.control.0.board;
        while self.batch.run_len() == 0 && self.ending.is_none() {
            match self.batch.pop_event() {
                Some(Event::Mark(Mark::End) | Event::Cut) => self.ending = Some(Ok(())),
                Some(Event::Failed(error)) => self.ending = Some(Err(error)),
                Some(Event::Mark(_)) => {}
                None => {
                    // Read first: what was sent before a halt is then sure to be seen.
                    let was_halted = board.is_halted();
                    if self.inlet.has_message() {
                        self.inlet.receive(|sent| mem::swap(sent, &mut self.batch));
                    } else if was_halted {
                        self.ending = Some(Err(board.reason()));
                    } else {
                        break;
                    }
                }
            }
        }
        self.batch.run_len() > 0
    }

    fn wait(&mut self, patience: Patience) -> bool {
        let shared = &*self.control.0;
        let bells = [shared.board.bell(Party::RECEIVER)];
        shared.wait(&mut self.waiter, &bells, patience, || self.inlet.has_message())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.control.0.board.cancel("the receiver was dropped");
        let this = sync::current().id();
        // A stage may own its own pipeline's receiver, and a thread cannot join itself.
        for thread in self.threads.drain(..).filter(|thread| thread.thread().id() != this) {
            // A worker catches its own panics.
            let _ = thread.join();
        }
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").field("ending", &self.ending).finish_non_exhaustive()
    }
}
