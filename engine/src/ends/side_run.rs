//! Reading one run's part of a side output.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use super::control::Control;
use crate::config::Waiting;
use crate::error::{Error, ErrorKind};
use crate::link::notifier::Waiter;
use crate::link::ring::Inlet;
use crate::link::signals::{Owner, Signals};
use crate::model::batch::{Batch, Event};
use crate::model::readers::Readers;
use crate::model::step::{Mark, Token};
use crate::segment::side::Presence;

pub(crate) struct SideRun<T> {
    inlet: Inlet<T>,
    batch: Batch<T>,
    signals: Arc<Signals>,
    owner: Owner,
    waiter: Waiter,
    /// With its own index among them.
    readers: (Arc<Readers>, usize),
    pub(crate) presence: Arc<Presence>,
    /// None in the reference interpreter, whose run is over.
    pub(crate) control: Option<Control>,
    /// The results that its reader has had, and whether that count overrules the one of any earlier run.
    pub(crate) count: u64,
    pub(crate) is_resumed: bool,
    /// Its end or its error has been read.
    pub(super) has_ended: bool,
    /// Nothing of it can be lost any more.
    pub(super) is_read_out: bool,
    /// It has just given a checkpoint's mark, and it may have to wait after that.
    is_at_mark: bool,
    may_be_held: bool,
}

impl<T> SideRun<T> {
    pub(crate) fn new(
        (inlet, owner): (Inlet<T>, Owner),
        signals: Arc<Signals>,
        readers: (Arc<Readers>, usize),
    ) -> Self {
        inlet.claim(owner);
        Self {
            batch: inlet.batch(),
            inlet,
            signals,
            owner,
            waiter: Waiter::new(Waiting::Park),
            readers,
            presence: Arc::default(),
            control: None,
            count: 0,
            is_resumed: false,
            has_ended: false,
            is_read_out: false,
            is_at_mark: false,
            may_be_held: false,
        }
    }

    /// Counts on from an earlier run of the same side output.
    pub(super) fn follow(&mut self, count: u64) {
        if !self.is_resumed {
            self.readers.0.set_offset(self.readers.1, count.wrapping_sub(self.count));
            self.count = count;
        }
    }

    /// Whether the checkpoints of a later version wait for its end.
    pub(super) fn has_successor(&self) -> bool {
        self.readers.0.has_successor()
    }

    /// A result that has already come off the link.
    #[inline]
    pub(super) fn ready_result(&mut self) -> Option<T> {
        if self.batch.run_len() > 0 && !self.may_be_held { self.batch.pop_item() } else { None }
    }

    /// After the end it gives only the end again. It is not polled after an error.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<Token<T>>>, Error> {
        if self.has_ended {
            return Ok(Poll::Ready(None));
        }
        let polled = self.poll_open(cx);
        self.has_ended = matches!(polled, Ok(Poll::Ready(None)) | Err(_));
        polled
    }

    fn poll_open(&mut self, cx: &mut Context<'_>) -> Result<Poll<Option<Token<T>>>, Error> {
        let (readers, index) = &self.readers;
        if mem::take(&mut self.is_at_mark) {
            readers.pass_checkpoint(*index);
        }
        if self.may_be_held {
            match readers.poll_hold(cx) {
                Poll::Pending => return Ok(Poll::Pending),
                Poll::Ready(true) => self.may_be_held = false,
                Poll::Ready(false) => {
                    let cause = "the run has stopped before its upgrade was saved";
                    return Err(Error::new(ErrorKind::Cancelled, cause));
                }
            }
        }
        let polled = self.try_recv()?;
        if polled.is_ready() {
            return Ok(polled);
        }
        self.waiter.arm_for_task(self.signals.notifier(self.owner), cx.waker());
        self.try_recv()
    }

    fn try_recv(&mut self) -> Result<Poll<Option<Token<T>>>, Error> {
        if self.batch.is_empty() {
            // Read first: what was sent before a halt is then sure to be seen.
            let was_halted = self.signals.is_halted();
            self.batch.reset();
            self.inlet.receive(&mut self.batch, Batch::append_to);
            self.count += self.batch.items.len() as u64;
            if self.batch.is_empty() {
                return if was_halted { Err(self.signals.reason()) } else { Ok(Poll::Pending) };
            }
        }
        if let Some(result) = self.ready_result() {
            return Ok(Poll::Ready(Some(Token::Item(result))));
        }
        match self.batch.pop_event() {
            Some(Event::Failed(error)) => Err(error),
            Some(Event::Mark(mark)) if mark != Mark::End => {
                (self.is_at_mark, self.may_be_held) = [mark == Mark::Checkpoint; 2].into();
                Ok(Poll::Ready(Some(Token::Mark(mark))))
            }
            _ => Ok(Poll::Ready(None)),
        }
    }

    /// Ends the run if the calling thread is the one that would have to move it.
    pub(super) fn fail_if_stuck(&self) {
        self.control.iter().for_each(|control| control.0.fail_if_stuck(Default::default()));
    }
}

impl<T> Drop for SideRun<T> {
    fn drop(&mut self) {
        let is_needed = self.presence.has_read.load(Relaxed) && !self.is_read_out;
        self.readers.0.leave(self.readers.1, is_needed);
        self.presence.is_gone.store(true, Relaxed);
        self.signals.wake_workers();
    }
}
