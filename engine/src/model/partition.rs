//! A keyed partition at rest, and the rule by which marks leave it.

use std::{fmt, iter, mem};

use super::generator::{Generator, ItemOf};
use super::pipe::Pipe;
use super::step::{Mark, NO_WATERMARK};
use crate::error::{Error, ErrorKind};

pub(crate) type KeyFunction<'a, T> = Box<dyn Fn(&T) -> u64 + Send + 'a>;

/// Pipes side by side, each of which takes the items of some keys. It counts as one pipe of its
/// chain. [`layers::partition`](crate::layers::partition) makes one, and states its rules.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// // Four lanes keep totals in parallel. A name always goes to the same lane.
/// let totals = layers::partition(4, |(name, _): &(char, u32)| *name as u64, |_lane| {
///     layers::keyed(0, |name: &char, total, amount: u32| {
///         *total += amount;
///         Some((*name, *total))
///     })
/// });
/// let results: Vec<_> = Pipeline::new(totals).collect([('a', 1), ('b', 5), ('a', 2)])?;
/// assert_eq!(results, [('a', 1), ('b', 5), ('a', 3)]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[must_use]
pub struct Partition<'a, G: Generator> {
    pub(crate) key: KeyFunction<'a, ItemOf<G>>,
    pub(crate) lanes: Vec<Pipe<G>>,
}

impl<G: Generator> Partition<'_, G> {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.lanes.is_empty() {
            return Err(Error::new(ErrorKind::Setup, "a partition needs at least one lane"));
        }
        Ok(())
    }
}

impl<G: Generator> fmt::Debug for Partition<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Partition").field("lanes", &self.lanes).finish_non_exhaustive()
    }
}

#[inline]
pub(crate) fn lane_of(key: u64, lanes: usize) -> usize {
    (key % lanes as u64) as usize
}

/// Lets a mark out of a partition once it has come out of every lane.
///
/// Lanes may let it out at different points of the input: an actor stack, for one, holds a mark
/// back until its last actor has seen it. Lanes may also make watermarks of their own, so that of the
/// partition is the least of theirs.
#[derive(Default)]
pub(crate) struct MarkCounts {
    /// The marks that some lanes have let out and others have not, with each lane's surplus.
    waiting: Vec<(Mark, MarksAhead)>,
    unused: Vec<MarksAhead>,
    /// Empty until the first watermark.
    watermarks: Vec<i64>,
    /// The least of those, and how many lanes are at it.
    least: (i64, usize),
}

struct MarksAhead {
    by_lane: Vec<usize>,
    lanes_ahead: usize,
}

impl MarkCounts {
    /// The counts as a cut left them with these lanes.
    pub(crate) fn of<G: Generator>(lanes: &[Pipe<G>]) -> Self {
        let mut counts = Self::default();
        for (lane, pipe) in lanes.iter().enumerate() {
            pipe.marks_ahead.iter().for_each(|&mark| _ = counts.add(mark, lane, lanes.len()));
        }
        counts
    }

    /// The marks that `lane` has let out, and some other lane has not.
    pub(crate) fn ahead_in(&self, lane: usize) -> Vec<Mark> {
        let ahead =
            |(mark, surplus): &(Mark, MarksAhead)| iter::repeat_n(*mark, surplus.by_lane[lane]);
        let watermark = self.watermarks.get(lane).copied().map(Mark::Watermark);
        self.waiting.iter().flat_map(ahead).chain(watermark).collect()
    }

    /// Takes a mark from one of `lanes`, and gives the mark that this lets out.
    pub(crate) fn add(&mut self, mark: Mark, lane: usize, lanes: usize) -> Option<Mark> {
        match mark {
            Mark::Watermark(time) => self.raise(time, lane, lanes).map(Mark::Watermark),
            _ => self.count(mark, lane, lanes).then_some(mark),
        }
    }

    /// Gives the least watermark if it has risen.
    fn raise(&mut self, time: i64, lane: usize, lanes: usize) -> Option<i64> {
        if self.watermarks.is_empty() {
            (self.watermarks, self.least) = (vec![NO_WATERMARK; lanes], (NO_WATERMARK, lanes));
        }
        let old = self.watermarks[lane];
        self.watermarks[lane] = old.max(time);
        self.least.1 -= usize::from(old == self.least.0 && time > old);
        if self.least.1 > 0 {
            return None;
        }
        let least = self.watermarks.iter().copied().min()?;
        self.least = (least, self.watermarks.iter().filter(|&&time| time == least).count());
        Some(least)
    }

    /// Whether this was the last lane that the mark waited for.
    fn count(&mut self, mark: Mark, lane: usize, lanes: usize) -> bool {
        // Beacons differ only in their weight.
        let mark = if let Mark::Beacon(_) = mark { Mark::Beacon(0) } else { mark };
        let at = self.waiting.iter().position(|(known, _)| *known == mark).unwrap_or_else(|| {
            let fresh = || MarksAhead { by_lane: vec![0; lanes], lanes_ahead: 0 };
            self.waiting.push((mark, self.unused.pop().unwrap_or_else(fresh)));
            self.waiting.len() - 1
        });
        let MarksAhead { by_lane, lanes_ahead } = &mut self.waiting[at].1;
        let surplus = by_lane[lane] + 1;
        *lanes_ahead += usize::from(mem::replace(&mut by_lane[lane], surplus) == 0);
        if *lanes_ahead < lanes {
            return false;
        }
        by_lane.iter_mut().for_each(|surplus| *surplus -= 1);
        *lanes_ahead = by_lane.iter().filter(|&&surplus| surplus > 0).count();
        if *lanes_ahead == 0 {
            self.unused.push(self.waiting.swap_remove(at).1);
        }
        true
    }
}
