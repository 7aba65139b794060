//! The results of a run as a plain iterator, which can push the input as it goes.

use std::fmt;
use std::iter::FusedIterator;
use std::task::Poll;

use super::control::Control;
use super::receiver::Receiver;
use super::sender::Sender;
use super::stepper::{Progress, Stepper};
use crate::error::{Error, Failure};
use crate::link::notifier::WaitLimit;
use crate::link::signals::Owner;
use crate::model::batch::Event;
use crate::model::step::{Fault, Mark, Token};

/// The results of [`Pipeline::run`](crate::Pipeline::run) and similar methods, in order.
///
/// An error ends the iterator, and is then what the run returns.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// // Returning early stops the run, so the input may be endless.
/// let squares = Pipeline::new(layers::map(|n: u64| n * n));
/// assert_eq!(squares.run(1.., |results| results.find(|&square| square > 50))?, Some(64));
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub struct Results<'a, T> {
    receiver: Receiver<T>,
    feeder: Option<&'a mut dyn Feeder>,
    /// For a run on the calling thread.
    step: Option<&'a mut dyn FnMut() -> Progress>,
}

/// Input that is pushed by the thread that pulls.
pub(crate) trait Feeder {
    fn can_feed(&self) -> bool;

    /// Sends one item, or ends the stream.
    fn feed(&mut self);
}

pub(crate) struct Feeding<T, I> {
    pub(crate) sender: Sender<T>,
    pub(crate) items: I,
}

impl<T, E: Into<Fault>, I: Iterator<Item = Result<T, E>>> Feeder for Feeding<T, I> {
    fn can_feed(&self) -> bool {
        !self.sender.is_closed() && self.sender.input.has_room()
    }

    fn feed(&mut self) {
        match Failure::catch(|| self.items.next().transpose().map_err(Into::into)) {
            // There is room, so this fails only if the run is over, which the receiver reports.
            Ok(Some(item)) => drop(self.sender.send(item)),
            Ok(None) => self.sender.end(Event::Mark(Mark::End)),
            Err(failure) => self.sender.end(Event::Failed(self.sender.blame(failure))),
        }
    }
}

impl<T> Results<'_, T> {
    /// Lets `consume` iterate, and gives its answer unless it came upon an error.
    pub(crate) fn consume<R>(
        receiver: Receiver<T>,
        feeder: Option<&mut dyn Feeder>,
        stepper: Option<&mut Stepper<'_>>,
        consume: impl FnOnce(&mut Results<'_, T>) -> R,
    ) -> Result<R, Error> {
        let mut step = stepper.map(|stepper| || stepper.step());
        let (feeder, step) =
            (feeder.map(|feeder| feeder as _), step.as_mut().map(|step| step as _));
        let mut results = Results { receiver, feeder, step };
        let answer = consume(&mut results);
        results.receiver.ending.take().unwrap_or(Ok(())).map(|()| answer)
    }

    /// A handle for cancelling and for statistics.
    pub fn control(&self) -> Control {
        self.receiver.control()
    }

    /// Like `next`, but also gives the marks, which that skips. The end of the stream is `None`.
    pub fn next_token(&mut self) -> Option<Token<T>> {
        self.next_with(Receiver::try_recv_token)
    }

    #[inline(never)]
    fn next_with<U>(
        &mut self,
        attempt: impl Fn(&mut Receiver<T>) -> Result<Poll<Option<U>>, Error>,
    ) -> Option<U> {
        loop {
            if let Poll::Ready(next) = attempt(&mut self.receiver).ok()? {
                return next;
            }
            self.work_or_wait();
        }
    }

    fn work_or_wait(&mut self) {
        let Self { receiver: Receiver { inlet, waiter, control, .. }, feeder, step } = self;
        // Results come before more input, since the source may block.
        if step.as_mut().is_some_and(|step| step() != Progress::Idle) {
            return;
        }
        if let Some(feeder) = feeder.as_mut().filter(|feeder| feeder.can_feed()) {
            return feeder.feed();
        }
        let signals = &control.0.signals;
        let notifiers = [signals.notifier(Owner::RECEIVER), signals.notifier(Owner::SENDER)];
        let notifiers = &notifiers[..1 + usize::from(feeder.is_some())];
        control.0.wait_or_fail(waiter, notifiers, WaitLimit::default(), || {
            feeder.as_ref().is_some_and(|feeder| feeder.can_feed()) || inlet.has_message()
        });
    }
}

impl<T> Iterator for Results<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.receiver.ready_result().or_else(|| self.next_with(Receiver::try_recv))
    }
}

impl<T> FusedIterator for Results<'_, T> {}

impl<T> fmt::Debug for Results<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Results").field(&self.receiver).finish()
    }
}
