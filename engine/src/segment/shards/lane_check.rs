//! Shows a partition's first items to the [`Placement`] of its restored keys.

use super::placement::{LaneRule, Placement};
use crate::error::{Failure, PipeLabel};
use crate::model::batch::Event;
use crate::model::persist::cannot_restore;
use crate::model::step::Fault;
use crate::segment::spread::batches::Batches;
use crate::segment::spread::onward::Piece;

/// The restored keys of a partition, until its items have shown them to be in their lanes.
pub(crate) struct LaneCheck<M, S> {
    pub(crate) placement: Placement,
    /// Takes an item, and the value that chooses its lane.
    pub(crate) check: fn(&mut Placement, &M, u64) -> Result<Option<LaneRule>, Fault>,
    pub(crate) regroup: Regroup<S>,
}

pub(super) type Regroup<S> = fn(&mut [&mut S], LaneRule) -> Result<(), Fault>;

impl<M, S> LaneCheck<M, S> {
    /// Compares a piece's items with the restored keys. If they cannot be brought together, the stream
    /// ends before the piece.
    pub(super) fn compare(
        &mut self,
        piece: &mut Piece<M>,
        lane_value: impl Fn(&M) -> u64,
        label: &PipeLabel,
    ) -> Option<(Regroup<S>, LaneRule)> {
        let Self { placement, check, regroup } = self;
        let (mut items, mut found) =
            (piece.batches.each().iter().flat_map(|batch| &batch.items), None);
        // A panic is reported when that item is sorted.
        let checked = Failure::catch_panic(|| {
            while !placement.is_settled()
                && let Some(item) = items.next()
            {
                found = found.or(check(placement, item, lane_value(item))?);
            }
            Ok::<(), Fault>(())
        });
        if let Ok(Err(fault)) = checked {
            piece.batches = Batches::default();
            piece.ending = Some(Event::Failed(cannot_restore(label, fault)));
        }
        found.map(|rule| (*regroup, rule))
    }
}
