//! Rows that are walked against the rows of one part of the graph.
//!
//! Each is a record: its rank, its blocks of bits, its words, and then those words. Its *pivots* are
//! the members whose own rows the walker has.

use std::ops::Range;
use std::sync::Arc;
use std::{iter, mem};

use super::degrees::Degrees;
use super::place::Place;
use super::row::{BLOCK_WORDS, Row, wide_words};
use crate::bits::ones;

/// About the most triangles that a task which lists them can find.
pub(super) const TASK_PAIRS: usize = 1 << 14;
/// Every member of a row.
pub(super) const ALL: Range<usize> = 0..usize::MAX;

#[derive(Clone)]
pub(super) struct Given {
    words: Arc<Vec<u32>>,
    /// The words of the records to visit.
    records: Range<usize>,
    /// Which pivots of each: all, unless one row is too much for a task.
    pivots: Range<usize>,
    /// Which rows the walker has, and their degrees.
    pub(super) place: Place,
    degrees: Degrees,
}

pub(super) fn push_record(words: &mut Vec<u32>, rank: u32, row: Row<'_>) {
    let bits = row.bits.as_flattened();
    words.extend([rank, row.bits.len() as u32, (bits.len() + row.list.len()) as u32]);
    words.extend_from_slice(bits);
    words.extend_from_slice(row.list);
}

/// The rank, the row and all the words of each record.
#[inline(always)]
pub(super) fn records(mut words: &[u32]) -> impl Iterator<Item = (u32, Row<'_>, &[u32])> {
    iter::from_fn(move || {
        let &[rank, blocks, length] = words.first_chunk()?;
        let record;
        (record, words) = words.split_at(3 + length as usize);
        let (bits, list) = record[3..].split_at(blocks as usize * BLOCK_WORDS);
        Some((rank, Row { bits: bits.as_chunks().0, list }, record))
    })
}

impl Given {
    pub(super) fn new(words: Vec<u32>, place: Place, degrees: Degrees) -> Self {
        Self { records: 0..words.len(), words: Arc::new(words), pivots: ALL, place, degrees }
    }

    /// Puts the pivots in `all`, each as the number of its row, and counts them in their degrees. Gives
    /// each row that has any with its part of that list.
    ///
    /// `own` has a bit for each of the first ranks, which says whether it is a pivot. It grows as needed.
    #[inline(always)]
    pub(super) fn list_pivots(
        &self,
        all: &mut Vec<u32>,
        own: &mut Vec<u64>,
    ) -> Vec<(u32, Row<'_>, Range<usize>)> {
        let (words, place, mut parts) = (&self.words[self.records.clone()], self.place, Vec::new());
        let mut used = 0;
        for (rank, row, record) in records(words) {
            let start = used;
            if all.len() < used + record.len() + 32 * BLOCK_WORDS * row.bits.len() {
                all.resize(used + words.len() + 32 * BLOCK_WORDS * row.bits.len(), 0);
            }
            for (index, word) in wide_words(row.bits).enumerate() {
                if index == own.len() {
                    let is_own = |bit| u64::from(place.row_of(64 * index as u32 + bit).1) << bit;
                    own.push((0..64).map(is_own).sum());
                }
                for bit in ones(word & own[index]) {
                    all[used] = place.row_of(64 * index as u32 + bit).0;
                    used += 1;
                }
            }
            for &member in row.list {
                let is_own;
                (all[used], is_own) = place.row_of(member);
                used += usize::from(is_own);
            }
            if self.pivots != ALL {
                let [first, end] =
                    [self.pivots.start, self.pivots.end].map(|it| used.min(start + it));
                all.copy_within(first..end, start);
                used = start + end - first;
            }
            if used > start {
                parts.push((rank, row, start..used));
            }
        }
        all.truncate(used);
        self.degrees.add(all);
        parts
    }

    /// Tasks that can each find only so many triangles.
    pub(super) fn by_pairs(self) -> Vec<Self> {
        let (mut tasks, mut first, mut end, mut pairs) = (Vec::new(), 0, 0, 0);
        for (_, row, record) in records(&self.words) {
            let (start, length) = (end, row.len());
            (end, pairs) = (end + record.len(), pairs + length * length / 2);
            if pairs > TASK_PAIRS {
                tasks.push(Self { records: mem::replace(&mut first, end)..start, ..self.clone() });
                let step = TASK_PAIRS.div_ceil(length);
                let task = |at| Self { records: start..end, pivots: at..at + step, ..self.clone() };
                tasks.extend((0..length).step_by(step).map(task));
                pairs = 0;
            }
        }
        tasks.push(Self { records: first..end, ..self });
        tasks
    }
}
