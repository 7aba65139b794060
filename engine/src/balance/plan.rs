//! Which worker should hold each part of the pipeline.
//!
//! A plan states the goal, not the steps. Workers may see it at different times, or skip one for a
//! newer one, and still end up in the same arrangement.

use super::place::{Extent, Place};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    /// Where each piece starts, ascending from the Input, and its worker.
    pub(super) pieces: Vec<(Place, usize)>,
}

/// What a segment must do next to match a plan.
#[derive(Debug, PartialEq)]
pub(crate) enum Change {
    Split(u64),
    Move(usize),
    Join,
}

impl Plan {
    /// Worker 0 begins at the Input, and the next worker at each of `starts`.
    pub(crate) fn contiguous(starts: impl IntoIterator<Item = Place>, workers: usize) -> Self {
        let mut starts: Vec<_> = starts.into_iter().chain([Place::INPUT]).collect();
        starts.sort_unstable();
        starts.dedup();
        Self { pieces: starts.into_iter().zip((0..workers).cycle()).collect() }
    }

    /// Gives each worker the same number of stages, since their costs are not known yet.
    pub(crate) fn even(extents: &[Extent], workers: usize) -> Self {
        let stages = |extent: &Extent| extent.filters.end + 1;
        let total: u64 = extents.iter().map(stages).sum();
        let pieces = total.min(workers as u64);
        let starts = (1..pieces).filter_map(|piece| {
            let mut before = piece * total / pieces;
            extents.iter().find_map(|extent| {
                let here = (before < stages(extent)).then(|| extent.place(before));
                before = before.saturating_sub(stages(extent));
                here
            })
        });
        Self::contiguous(starts, workers)
    }

    fn piece_at(&self, place: Place) -> usize {
        self.pieces.partition_point(|(start, _)| *start <= place) - 1
    }

    pub(crate) fn worker_at(&self, place: Place) -> usize {
        self.pieces[self.piece_at(place)].1
    }

    /// The next change for a segment that `worker` holds.
    pub(crate) fn change(&self, extent: &Extent, worker: usize) -> Option<Change> {
        let piece = self.piece_at(extent.start());
        let next = self.pieces.get(piece + 1).map(|(start, _)| *start);
        match next {
            Some(next) if next < extent.end() || (next == extent.end() && extent.ends_pipe) => {
                Some(Change::Split(next.number))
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
        let place =
            extent.place(extent.first_alive + below(extent.filters.end - extent.first_alive + 1));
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

    fn extent(filters: std::ops::Range<u64>, ends_pipe: bool) -> Extent {
        Extent { pipe: Some(0), first_alive: filters.start, filters, ends_pipe }
    }

    #[test]
    fn a_segment_splits_then_moves_then_joins() {
        let plan = Plan::contiguous([Place::new(0, 10)], 2);
        assert_eq!(plan.change(&extent(0..15, false), 0), Some(Change::Split(10)));
        assert_eq!(plan.change(&extent(10..15, false), 0), Some(Change::Move(1)));
        assert_eq!(plan.change(&extent(10..15, false), 1), Some(Change::Join));
        assert_eq!(plan.change(&extent(10..20, true), 1), None);
        assert_eq!(plan.change(&extent(0..10, false), 0), None);
    }

    #[test]
    fn a_generator_can_be_split_from_its_filters() {
        let plan = Plan::contiguous([Place::new(0, 10)], 2);
        assert_eq!(plan.change(&extent(0..10, true), 0), Some(Change::Split(10)));
        assert_eq!(plan.change(&extent(0..9, true), 0), None);
    }

    #[test]
    fn the_first_layout_counts_stages() {
        let input = Extent { pipe: None, ..extent(0..0, true) };
        let plan = Plan::even(&[input, extent(0..7, true)], 3);
        assert_eq!(plan, Plan::contiguous([Place::new(0, 2), Place::new(0, 5)], 3));
    }
}
