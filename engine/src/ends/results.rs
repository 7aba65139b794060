//! The results of a run as a plain iterator, which can push the input as it goes.

use std::fmt;
use std::iter::FusedIterator;
use std::task::Poll;

use super::control::Control;
use super::receiver::Receiver;
use super::sender::Sender;
use crate::error::{Error, Failure};
use crate::link::bell::Patience;
use crate::link::switchboard::Party;
use crate::model::batch::Event;
use crate::model::step::{Fault, Mark};

/// The results of [`Pipeline::run`](crate::Pipeline::run) and its kin, in order.
///
/// An error ends the iterator, and is then what the run returns.
pub struct Results<'a, T> {
    receiver: Receiver<T>,
    feeder: Option<&'a mut dyn Feeder>,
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
        !self.sender.is_closed() && self.sender.spout.has_room()
    }

    fn feed(&mut self) {
        match Failure::catch(|| self.items.next().transpose().map_err(Into::into)) {
            // There is room, so this fails only if the run is over, which the receiver reports.
            Ok(Some(item)) => drop(self.sender.send(item)),
            Ok(None) => self.sender.end(Event::Mark(Mark::End)),
            Err(failure) => self.sender.end(Event::Failed(failure.at_input())),
        }
    }
}

impl<'a, T> Results<'a, T> {
    /// Lets `consume` iterate, and gives its answer unless it came upon an error.
    pub(crate) fn consume<R>(
        receiver: Receiver<T>,
        feeder: Option<&'a mut dyn Feeder>,
        consume: impl FnOnce(&mut Results<'_, T>) -> R,
    ) -> Result<R, Error> {
        let mut results = Self { receiver, feeder };
        let answer = consume(&mut results);
        results.receiver.ending.take().unwrap_or(Ok(())).map(|()| answer)
    }

    /// A handle for cancelling and for statistics.
    pub fn control(&self) -> Control {
        self.receiver.control()
    }

    fn feed_or_wait(&mut self) {
        let Self { receiver: Receiver { inlet, waiter, control, .. }, feeder } = self;
        if let Some(feeder) = feeder.as_mut().filter(|feeder| feeder.can_feed()) {
            return feeder.feed();
        }
        let board = &control.0.board;
        let bells = [board.bell(Party::RECEIVER), board.bell(Party::SENDER)];
        let bells = &bells[..1 + usize::from(feeder.is_some())];
        control.0.wait(waiter, bells, Patience::default(), || {
            feeder.as_ref().is_some_and(|feeder| feeder.can_feed()) || inlet.has_message()
        });
    }
}

impl<T> Iterator for Results<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        loop {
            if let Poll::Ready(result) = self.receiver.try_recv().ok()? {
                return result;
            }
            self.feed_or_wait();
        }
    }
}

impl<T> FusedIterator for Results<'_, T> {}

impl<T> fmt::Debug for Results<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Results").field(&self.receiver).finish()
    }
}
