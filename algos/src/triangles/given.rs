//! Rows that are walked against the rows of another part of the graph.
//!
//! Each is cut down to a record: its rank, the number of its *pivots*, the number of its members, and
//! then those members, the pivots first. A pivot is a member whose own row the walker has.

use std::ops::Range;
use std::sync::Arc;
use std::{iter, mem};

use super::divided::Place;
use super::walk::{ALL, TASK_PAIRS};

#[derive(Clone)]
pub(super) struct Given {
    words: Arc<Vec<u32>>,
    /// The words of the records to visit.
    records: Range<usize>,
    /// Which pivots of each: all, unless one row is too much for a task.
    pivots: Range<usize>,
    /// Which rows the walker has.
    pub(super) place: Place,
}

pub(super) struct Record<'a> {
    pub(super) rank: u32,
    pub(super) pivots: &'a [u32],
    pub(super) members: &'a [u32],
}

pub(super) const HEAD_WORDS: usize = 3;

impl Given {
    pub(super) fn new(words: Vec<u32>, place: Place) -> Self {
        Self { records: 0..words.len(), words: Arc::new(words), pivots: ALL, place }
    }

    #[inline(always)]
    pub(super) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let mut words = &self.words[self.records.clone()];
        iter::from_fn(move || {
            let (&[rank, pivots, length], rest) = words.split_first_chunk::<HEAD_WORDS>()?;
            let members;
            (members, words) = rest.split_at(length as usize);
            let pivots = &members[self.pivots.start..self.pivots.end.min(pivots as usize)];
            Some(Record { rank, pivots, members })
        })
    }

    /// Tasks that can each find only so many triangles.
    pub(super) fn by_pairs(self) -> Vec<Self> {
        let (mut tasks, mut first, mut end, mut pairs) = (Vec::new(), 0, 0, 0);
        for Record { pivots, members, .. } in self.records() {
            let (start, own) = (end, pivots.len() * members.len());
            end += HEAD_WORDS + members.len();
            pairs += own;
            if pairs > TASK_PAIRS {
                tasks.push(Self { records: mem::replace(&mut first, end)..start, ..self.clone() });
                let step = TASK_PAIRS.div_ceil(members.len());
                let task = |at| Self { records: start..end, pivots: at..at + step, ..self.clone() };
                tasks.extend((0..pivots.len()).step_by(step).map(task));
                pairs = 0;
            }
        }
        tasks.push(Self { records: first..end, ..self });
        tasks
    }
}
