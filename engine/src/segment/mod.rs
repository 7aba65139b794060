//! Segments: the parts of a pipeline that a worker owns, runs, and gives to other workers.

mod exit;
pub(crate) mod filters;
mod index;
mod pump;
mod roster;
pub(crate) mod source;
mod stretch;

use std::sync::Arc;

use crate::balance::meter::Meter;
use crate::balance::place::Extent;
use crate::link::switchboard::Party;
use crate::stats::Census;

pub(crate) type BoxedSegment<'a> = Box<dyn Segment<'a> + 'a>;

/// The Input, or adjacent stages of one pipe, with the ends of the links on both sides.
pub(crate) trait Segment<'a>: Send {
    /// Has wake-ups for this segment go to `owner`.
    fn claim(&mut self, owner: Party);

    /// Whether a turn would get anything done. Whoever makes this true wakes the owner.
    fn is_ready(&self) -> bool;

    /// Makes about `stride` visits, and sends on what came of them.
    fn turn(&mut self, stride: usize, meter: &mut Meter) -> Turn;

    fn extent(&self) -> Extent;

    fn name(&self) -> Arc<str>;

    /// Puts a new link before filter `number`, and gives the part after it, unless splits are over.
    fn split(&mut self, number: u64) -> Option<BoxedSegment<'a>>;

    /// Sends all that it holds down its own link, to become part of the next segment. Only for a
    /// segment that does not end its pipe.
    fn join(self: Box<Self>);
}

/// What one turn of a segment did.
#[derive(Default)]
pub(crate) struct Turn {
    pub(crate) visits: usize,
    /// A batch went all the way through, so the costs so far are a fair sample.
    pub(crate) is_whole: bool,
    pub(crate) census: Census,
    pub(crate) fate: Fate,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Fate {
    #[default]
    GoesOn,
    /// It took in the segment before it, and may now be in the wrong place.
    Grew,
    /// It holds a cut, which must take the filters along.
    MustJoin,
    /// It has sent the last event of its stream.
    Ended,
}
