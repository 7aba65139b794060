//! The two ends of a pipe, both on host 0.

use std::fmt;
use std::marker::PhantomData;

use dynpipe::{ItemOf, OutOf};

use crate::error::{Error, SerializedError, Stopped};
use crate::local::{LocalPipe, Message, MessageReader, Portable};

/// The Input of a pipe that runs on several hosts. Sending blocks while the pipe is full.
pub struct Input<G: Portable>(pub(crate) LocalPipe<G>);

impl<G: Portable> Input<G> {
    /// Sends an item.
    pub fn send(&mut self, item: ItemOf<G>) -> Result<(), Stopped> {
        self.0.take(Message::Item(item))
    }

    /// Sends [`Mark::Channel`](dynpipe::Mark::Channel).
    pub fn end_channel(&mut self, channel: usize) -> Result<(), Stopped> {
        self.0.take(Message::Channel(channel))
    }

    /// Sends [`Mark::Round`](dynpipe::Mark::Round).
    pub fn end_round(&mut self) -> Result<(), Stopped> {
        self.0.take(Message::Round)
    }
}

/// The results in order. An error ends the iterator, and is then what the run returns.
pub(crate) struct Output<G> {
    messages: MessageReader,
    pub(crate) ending: Option<Ending>,
    pipe: PhantomData<G>,
}

pub(crate) enum Ending {
    Complete,
    Failed(Error),
    /// The run has ended for another reason, or is about to.
    Stopped,
}

impl<G> Output<G> {
    pub(crate) fn new(messages: MessageReader) -> Self {
        Self { messages, ending: None, pipe: PhantomData }
    }
}

impl<G: Portable> Iterator for Output<G> {
    type Item = OutOf<G>;

    fn next(&mut self) -> Option<OutOf<G>> {
        while self.ending.is_none() {
            match self.messages.next::<G>() {
                Ok(Message::Result(result)) => return Some(result),
                Ok(Message::End) => self.ending = Some(Ending::Complete),
                Ok(Message::Failed(SerializedError(error))) => {
                    self.ending = Some(Ending::Failed(error))
                }
                Ok(_) => {}
                Err(Stopped) => self.ending = Some(Ending::Stopped),
            }
        }
        None
    }
}

impl<G: Portable> fmt::Debug for Input<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}
