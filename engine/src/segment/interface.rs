//! What a worker can ask of any segment.

use std::sync::Arc;

use super::clock::TurnClock;
use crate::balance::meter::Meter;
use crate::balance::place::Extent;
use crate::balance::plan::Plan;
use crate::balance::sizing::Work;
use crate::link::feed::Feed;
use crate::link::ring::{LinkSize, Outlet};
use crate::link::signals::Owner;
use crate::stats::FilterCounts;
use crate::sync::Instant;

pub(crate) type BoxedSegment<'a> = Box<dyn Segment<'a> + 'a>;

/// How a pipe is connected to its chain.
pub(crate) struct Wiring<I, O> {
    pub(crate) feed: Feed<I>,
    pub(crate) outlet: Outlet<O>,
    /// Whether the receiver comes next.
    pub(crate) is_output: bool,
}

/// The Input, a hub, a lane or adjacent stages of one pipe, with the ends of its links.
pub(crate) trait Segment<'a>: Send {
    /// Has wake-ups for this segment go to `owner`.
    fn claim(&mut self, owner: Owner);

    /// Before its first turn: tells it the worker of each lane that it may start.
    fn place_lanes(&mut self, _: &dyn Fn(usize) -> usize) {}

    /// Whether a turn would get anything done. Whoever makes this true wakes the owner.
    fn is_ready(&self) -> bool;

    /// Like `is_ready`, for a worker that waits. It may take the next message at once, which then
    /// comes from the other core's cache while the turn is being set up.
    fn poll(&mut self) -> bool {
        self.is_ready()
    }

    /// The time from which it is ready without being woken.
    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// Whether a turn would save state for a checkpoint. That is done when nothing else is ready.
    fn can_save(&self) -> bool {
        false
    }

    /// What its whole stage is waiting for, if this segment is the end that can tell.
    fn wait(&self) -> Option<Wait>;

    /// Works on about `batch` items until the clock says stop, and sends on what came of them.
    fn turn(&mut self, batch: usize, clock: TurnClock, meter: &mut Meter) -> Turn<'a>;

    fn extent(&self) -> Extent;

    fn name(&self) -> Arc<str>;

    /// How many filters or keys it begins with.
    fn given_filters(&self) -> u64 {
        self.extent().filters.end
    }

    /// The number of its first living filter, or its end. Unlike the extent's, it is exact, and slow.
    fn first_alive(&mut self) -> u64 {
        0
    }

    /// A shard that has run elsewhere than this last said, with the lane unless that was in the hub.
    fn moved_shard(&mut self) -> Option<(usize, Option<usize>)> {
        None
    }

    /// By how much the bytes of its filters have grown since the last call.
    fn measure_growth(&mut self) -> i64 {
        0
    }

    /// Limits how much work may wait in its input link.
    fn resize_input(&mut self, _: LinkSize) {}

    /// Puts a new link before filter `number`, and gives the part after it, unless splits are over.
    fn split(&mut self, _number: u64) -> Option<BoxedSegment<'a>> {
        None
    }

    /// Sends all that it holds down its own link, to become part of the next segment. The worker's
    /// plan goes along, so that the next segment's worker cannot undo the join under an older one.
    fn join(self: Box<Self>, _: Arc<Plan>) {
        unreachable!("only a segment that does not end its pipe is joined");
    }
}

/// Why a stage cannot go on.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    /// It has no input.
    Starved,
    /// Its output is full.
    Blocked,
}

impl Wait {
    #[inline]
    pub(super) fn of(is_blocked: bool, is_starved: impl FnOnce() -> bool) -> Option<Self> {
        if is_blocked { Some(Self::Blocked) } else { is_starved().then_some(Self::Starved) }
    }
}

/// What one turn of a segment did.
#[derive(Default)]
pub(crate) struct Turn<'a> {
    pub(crate) work: Work,
    /// The items and events that it gave to the next segment of its pipe.
    pub(crate) sent: usize,
    /// Nothing is left half done, so the costs so far are a fair sample.
    pub(crate) completes_batch: bool,
    pub(crate) counts: FilterCounts,
    /// How many shards it has sent to another lane than before.
    pub(crate) migrations: u64,
    pub(crate) next: NextStep<'a>,
}

/// What the worker must do about a segment after its turn.
#[derive(Default)]
pub(crate) enum NextStep<'a> {
    #[default]
    Nothing,
    /// It took in the segment before it, which left under this plan.
    Joined(Arc<Plan>),
    /// It holds a cut, which must take the filters along.
    MustJoin,
    /// It needs these new lanes to run.
    StartLanes(Vec<BoxedSegment<'a>>),
    /// It has sent the last event of its stream.
    Ended,
}
