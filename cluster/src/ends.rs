//! The two ends of a pipe, both on host 0.

use std::fmt;
use std::marker::PhantomData;

use dynpipe::{ItemOf, OutOf};

use crate::error::{Error, Notice, Stopped};
use crate::stretch::{Portable, Stretch, Token, Unpacker};

/// The Input of a pipe that runs on several hosts. Sending blocks while the pipe is full.
pub struct Input<G: Portable>(pub(crate) Stretch<G>);

impl<G: Portable> Input<G> {
    /// Sends an item.
    pub fn send(&mut self, item: ItemOf<G>) -> Result<(), Stopped> {
        self.0.take(Token::Item(item))
    }

    /// Sends [`Mark::Channel`](dynpipe::Mark::Channel).
    pub fn end_channel(&mut self, channel: usize) -> Result<(), Stopped> {
        self.0.take(Token::Channel(channel))
    }

    /// Sends [`Mark::Round`](dynpipe::Mark::Round).
    pub fn end_round(&mut self) -> Result<(), Stopped> {
        self.0.take(Token::Round)
    }
}

/// The results in order. An error ends the iterator, and is then what the run returns.
pub(crate) struct Output<G> {
    tokens: Unpacker,
    pub(crate) ending: Option<Ending>,
    pipe: PhantomData<G>,
}

pub(crate) enum Ending {
    Complete,
    Failed(Error),
    /// There is a verdict, or one is about to be reached.
    Stopped,
}

impl<G> Output<G> {
    pub(crate) fn new(tokens: Unpacker) -> Self {
        Self { tokens, ending: None, pipe: PhantomData }
    }
}

impl<G: Portable> Iterator for Output<G> {
    type Item = OutOf<G>;

    fn next(&mut self) -> Option<OutOf<G>> {
        while self.ending.is_none() {
            match self.tokens.next::<G>() {
                Ok(Token::Result(result)) => return Some(result),
                Ok(Token::End) => self.ending = Some(Ending::Complete),
                Ok(Token::Failed(Notice(error))) => self.ending = Some(Ending::Failed(error)),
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
