//! Which worker should hold each part of the pipeline.
//!
//! A plan states the goal, not the steps. Workers may see it at different times, or skip one for a
//! newer one, and still end up in the same arrangement.
//!
//! Two workers with different plans could undo each other's work for ever: one joins two segments,
//! the other splits them and sends the first back. So each plan has an epoch, a segment carries the
//! plan that moved it, and whoever receives it adopts that plan unless it has a newer one. Every
//! undoing then needs a newer plan than the change that it undoes.

use std::ops::Range;

use super::place::{Extent, Place, Role};

#[derive(Debug, PartialEq)]
pub(crate) struct Plan {
    pub(crate) epoch: usize,
    /// Where each piece starts, ascending from the Input, and its worker.
    pub(super) pieces: Vec<(Place, usize)>,
}

impl Clone for Plan {
    fn clone(&self) -> Self {
        Self { epoch: self.epoch, pieces: self.pieces.clone() }
    }

    /// Reuses the buffer, which a derived `clone_from` would not.
    fn clone_from(&mut self, source: &Self) {
        self.epoch = source.epoch;
        self.pieces.clone_from(&source.pieces);
    }
}

/// What a segment must do next to match a plan.
#[derive(Debug, PartialEq)]
pub(crate) enum Change {
    Split(u64),
    Move(usize),
    Join,
}

impl Plan {
    /// The first of `workers` begins at the Input, and the next one at each of `starts`.
    pub(crate) fn contiguous(
        starts: impl IntoIterator<Item = Place>,
        workers: impl Iterator<Item = usize> + Clone,
    ) -> Self {
        let mut starts: Vec<_> = starts.into_iter().chain([Place::INPUT]).collect();
        starts.sort_unstable();
        starts.dedup();
        Self { epoch: 0, pieces: starts.into_iter().zip(workers.cycle()).collect() }
    }

    /// The starts that give each worker the same number of stages, since their costs are not known
    /// yet. A hub stays with the stage before it.
    pub(crate) fn even_starts(extents: &[Extent], workers: usize) -> impl Iterator<Item = Place> {
        let stages = |extent: &Extent| match extent.role {
            Role::Stages => extent.filters.end + 1,
            _ => 0,
        };
        let total: u64 = extents.iter().map(stages).sum();
        let pieces = total.min(workers as u64);
        (1..pieces).filter_map(move |piece| {
            let mut before = piece * total / pieces;
            extents.iter().find_map(|extent| {
                let here = (before < stages(extent)).then(|| extent.origin.at(before));
                before = before.saturating_sub(stages(extent));
                here
            })
        })
    }

    /// Gives `worker` the stages from `start` to the end of that pipe or lane.
    pub(crate) fn assign_rest(&mut self, start: Place, worker: usize) {
        let next = start.next_pipe_or_lane();
        let next = (next, self.worker_at(next));
        let [from, to] = [
            self.pieces.partition_point(|(place, _)| *place < start),
            self.pieces.partition_point(|(place, _)| *place <= next.0),
        ];
        self.pieces.splice(from..to, [(start, worker), next]);
    }

    /// The parts of the pieces that lie in `places`, each with its worker.
    pub(super) fn pieces_within(
        &self,
        places: Range<Place>,
    ) -> impl Iterator<Item = (Range<Place>, usize)> {
        let ends = self.pieces.iter().skip(1).map(|(start, _)| *start).chain([places.end]);
        let parts = self.pieces.iter().zip(ends);
        parts
            .map(move |(&(start, worker), end)| {
                (start.max(places.start)..end.min(places.end), worker)
            })
            .filter(|(part, _)| !part.is_empty())
    }

    fn piece_at(&self, place: Place) -> usize {
        self.pieces.partition_point(|(start, _)| *start <= place) - 1
    }

    pub(crate) fn worker_at(&self, place: Place) -> usize {
        self.pieces[self.piece_at(place)].1
    }

    /// The next change for a segment that `worker` holds.
    pub(crate) fn change(&self, extent: &Extent, worker: usize) -> Option<Change> {
        if extent.role == Role::Lane {
            return None;
        }
        let piece = self.piece_at(extent.start());
        let next = self.pieces.get(piece + 1).map(|(start, _)| *start);
        match next {
            Some(next) if next < extent.end() || (next == extent.end() && extent.ends_pipe) => {
                Some(Change::Split(next.number()))
            }
            _ if self.pieces[piece].1 != worker => Some(Change::Move(self.pieces[piece].1)),
            _ if !extent.ends_pipe && next != Some(extent.end()) => Some(Change::Join),
            _ => None,
        }
    }

    /// Makes one random change in or near `extent`. `below(n)` draws a number below `n`.
    pub(super) fn scramble(
        &mut self,
        extent: &Extent,
        workers: usize,
        mut below: impl FnMut(u64) -> u64,
    ) {
        let worker = below(workers as u64) as usize;
        let piece = below(self.pieces.len() as u64) as usize;
        let place = extent
            .origin
            .at(extent.first_alive + below(extent.filters.end - extent.first_alive + 1));
        match self.pieces.binary_search_by_key(&place, |(start, _)| *start) {
            _ if piece > 0 && below(2 * workers as u64 + 4) < self.pieces.len() as u64 => {
                self.pieces.remove(piece);
            }
            Ok(piece) => self.pieces[piece].1 = worker,
            Err(piece) => self.pieces.insert(piece, (place, worker)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extent(filters: Range<u64>, ends_pipe: bool) -> Extent {
        let (role, origin) = (Role::Stages, Place::new(0, 0));
        Extent { role, origin, first_alive: filters.start, filters, ends_pipe }
    }

    #[test]
    fn a_segment_splits_then_moves_then_joins() {
        let plan = Plan::contiguous([Place::new(0, 10)], 0..2);
        assert_eq!(plan.change(&extent(0..15, false), 0), Some(Change::Split(10)));
        assert_eq!(plan.change(&extent(10..15, false), 0), Some(Change::Move(1)));
        assert_eq!(plan.change(&extent(10..15, false), 1), Some(Change::Join));
        assert_eq!(plan.change(&extent(10..20, true), 1), None);
        assert_eq!(plan.change(&extent(0..10, false), 0), None);
    }

    #[test]
    fn a_generator_can_be_split_from_its_filters() {
        let plan = Plan::contiguous([Place::new(0, 10)], 0..2);
        assert_eq!(plan.change(&extent(0..10, true), 0), Some(Change::Split(10)));
        assert_eq!(plan.change(&extent(0..9, true), 0), None);
    }

    #[test]
    fn the_first_layout_counts_stages() {
        let extents = [Extent::single(Role::Stages, Place::INPUT), extent(0..7, true)];
        assert!(Plan::even_starts(&extents, 3).eq([Place::new(0, 2), Place::new(0, 5)]));
    }

    #[test]
    fn reassigning_the_rest_of_a_pipe_leaves_the_next_pipe_alone() {
        let mut plan = Plan::contiguous([Place::new(0, 10), Place::new(0, 20)], 0..3);
        plan.assign_rest(Place::new(0, 15), 7);
        let places = [(0, 14), (0, 15), (0, 99), (1, 0)].map(|(pipe, at)| Place::new(pipe, at));
        assert_eq!(places.map(|place| plan.worker_at(place)), [1, 7, 7, 2]);
    }
}
