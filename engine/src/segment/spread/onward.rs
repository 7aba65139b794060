//! What a hub does with its blocks once they are mapped.

use std::collections::VecDeque;
use std::convert::Infallible;

use super::batches::{Batches, Spares};
use super::dealer::{Dealer, Spot};
use crate::error::Failure;
use crate::link::signals::Owner;
use crate::model::batch::Event;
use crate::model::saved::SavedPipe;
use crate::model::step::NO_WATERMARK;
use crate::preallocation::Room;
use crate::segment::clock::TurnClock;
use crate::segment::interface::Turn;

/// A part of the stream.
pub(crate) struct Piece<T> {
    /// Items, and marks other than the end.
    pub(crate) batches: Batches<T>,
    /// The barrier or the last event that follows them.
    pub(crate) ending: Option<Event<Infallible>>,
    /// The highest watermark among them.
    pub(crate) highest: i64,
    /// Where they were written.
    pub(crate) spot: Spot,
}

impl<T> Piece<T> {
    pub(crate) fn of(batches: Batches<T>, spot: Spot) -> Self {
        Self { batches, ending: None, highest: NO_WATERMARK, spot }
    }
}

/// Takes mapped pieces in order, and gives the stage's output in order.
pub(crate) trait Onward<'a, M, O>: Send {
    /// Whether the pieces are the output, and so cross from the core that has mapped them.
    fn is_direct(&self) -> bool {
        false
    }

    /// The most items that a piece should have, for what they cost here.
    fn most_items(&self) -> usize {
        usize::MAX
    }

    fn preallocate(&mut self, _: Room, _: &mut Dealer<'a>) {}

    /// How many pieces it holds.
    fn len(&self) -> usize;

    fn push(&mut self, piece: Piece<M>);

    /// Takes in the jobs that are back, and starts others. Tells whether it did anything.
    fn advance(&mut self, _: &mut Dealer<'a>, _: &mut Spares<M>, _: &mut TurnClock) -> bool {
        false
    }

    /// The next piece of output, if it is ready. It stays the same until it is released.
    fn output(&mut self) -> Option<&mut Piece<O>>;

    /// The output has been emptied.
    fn release(&mut self, spares: &mut Spares<M>);

    /// Before the last event leaves: drops its state, or leaves it at a cut. Tells whether the lanes
    /// have done so too.
    fn retire(&mut self, is_cut: bool) -> Result<bool, Failure>;

    /// Whether a checkpoint still waits for some of its state.
    fn is_saving(&self) -> bool {
        false
    }

    /// Whether [`save`](Self::save) would get anything done.
    fn can_save(&self) -> bool {
        false
    }

    /// Saves a little of that state.
    fn save(&mut self, _: &mut TurnClock) {}

    /// Whether a shard has returned from a lane, and waits to be collected.
    fn has_shard_back(&self) -> bool {
        false
    }

    /// Takes in the shards that are back, once the stream is over.
    fn collect(&mut self, _: &mut Dealer<'a>) {}

    fn claim(&self, _: Owner) {}

    fn has_reply(&self) -> bool {
        false
    }

    /// Adds what has happened since the last call.
    fn report(&mut self, _: &mut Turn) {}

    fn moved_shard(&mut self) -> Option<(usize, Spot)> {
        None
    }

    fn given_filters(&self) -> u64 {
        0
    }

    fn measure_growth(&mut self) -> i64 {
        0
    }
}

/// The mapped pieces are the output.
pub(crate) struct Direct<'a, T> {
    pieces: VecDeque<Piece<T>>,
    /// Called at the end of the stream, and told whether that is a cut.
    on_end: Option<Box<dyn FnOnce(bool) + Send + 'a>>,
}

impl<'a, T> Direct<'a, T> {
    pub(crate) fn new(on_end: Option<Box<dyn FnOnce(bool) + Send + 'a>>) -> Self {
        Self { pieces: VecDeque::new(), on_end }
    }
}

impl<'a, T: Send> Onward<'a, T, T> for Direct<'a, T> {
    fn is_direct(&self) -> bool {
        true
    }

    fn len(&self) -> usize {
        self.pieces.len()
    }

    fn push(&mut self, mut piece: Piece<T>) {
        if let Some(Event::Barrier(barrier)) = &mut piece.ending {
            barrier.add_pipe(vec![SavedPipe::stateless()]);
        }
        self.pieces.push_back(piece);
    }

    fn output(&mut self) -> Option<&mut Piece<T>> {
        self.pieces.front_mut()
    }

    fn release(&mut self, spares: &mut Spares<T>) {
        if let Some(piece) = self.pieces.pop_front() {
            spares.put(piece.spot, piece.batches);
        }
    }

    fn retire(&mut self, is_cut: bool) -> Result<bool, Failure> {
        Failure::catch_panic(|| self.on_end.take().map(|on_end| on_end(is_cut))).map(|_| true)
    }
}
