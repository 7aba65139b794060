//! The link on which a pipe gets its items.

use super::counts::LinkCounts;
use super::input::InputConsumer;
use super::ring::{Inlet, LinkSize};
use super::signals::Owner;
use crate::model::batch::Batch;

pub(crate) enum Feed<T> {
    /// From the Input's segment or an earlier pipe.
    Link(Inlet<T>),
    Sender(InputConsumer<T>),
}

impl<T> Feed<T> {
    pub(crate) fn claim(&self, owner: Owner) {
        match self {
            Self::Link(inlet) => inlet.claim(owner),
            Self::Sender(consumer) => consumer.claim(owner),
        }
    }

    pub(crate) fn producer(&self) -> Owner {
        if let Self::Link(inlet) = self { inlet.producer() } else { Owner::SENDER }
    }

    pub(crate) fn counts(&self) -> &LinkCounts {
        match self {
            Self::Link(inlet) => &inlet.counts,
            Self::Sender(consumer) => &consumer.counts,
        }
    }

    /// A sender's link keeps its size: a program may count on how much it can send ahead.
    pub(crate) fn resize(&mut self, size: LinkSize) {
        if let Self::Link(inlet) = self {
            inlet.resize(size);
        }
    }

    #[inline]
    pub(crate) fn has_message(&self) -> bool {
        match self {
            Self::Link(inlet) => inlet.has_message(),
            Self::Sender(consumer) => consumer.has_message(),
        }
    }

    /// Must follow each turn in which something was received.
    #[inline]
    pub(crate) fn end_turn(&mut self) {
        if let Self::Sender(consumer) = self {
            consumer.wake_sender();
        }
    }

    /// Moves the next batch, if there is one, into `into`, which is empty.
    #[inline]
    pub(crate) fn receive<R>(&mut self, into: &mut Batch<T, R>) {
        into.reset();
        match self {
            Self::Link(inlet) => _ = inlet.receive(into, Batch::widen_into),
            Self::Sender(consumer) => consumer.receive(into),
        }
    }
}
