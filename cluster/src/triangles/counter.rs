//! The filter that counts. A host's counters share its rows, and take the lists in turn.

use std::hint::black_box;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dynpipe::Fault;

use super::Task;
use super::lists::Lists;

pub(super) struct Counter {
    rows: Arc<OnceLock<Lists>>,
    /// How many tasks to let by before the next of its own.
    turn: usize,
    counters: usize,
    /// A bit for each rank, set for the members of the list in hand.
    marks: Vec<u64>,
    /// Where the row of each member of the task's lists is.
    spans: Vec<Range<usize>>,
    triangles: u64,
}

impl Counter {
    pub(super) fn new(rows: Arc<OnceLock<Lists>>, turn: usize, counters: usize) -> Self {
        Self { rows, turn, counters, marks: Vec::new(), spans: Vec::new(), triangles: 0 }
    }

    pub(super) fn work(&mut self, task: &mut Task) -> Result<(), Fault> {
        match task {
            Task::Count(_) if self.turn > 0 => self.turn -= 1,
            Task::Count(lists) => {
                self.turn = self.counters - 1;
                self.count(lists)?;
            }
            Task::Total(total) => *total += self.triangles,
            _ => {}
        }
        Ok(())
    }

    fn count(&mut self, lists: &Lists) -> Result<(), Fault> {
        let Self { rows, marks, spans, triangles, .. } = self;
        let rows = rows.get().ok_or("lists arrived before the rows were built")?;
        marks.resize(rows.len().div_ceil(64), 0);

        // Two passes of independent loads fetch the rows, with many cache misses under way at once.
        spans.clear();
        spans.extend(lists.members.iter().map(|&member| rows.span(member as usize)));
        black_box(
            spans.iter().filter_map(|span| rows.members.get(span.start)).fold(0, |a, b| a ^ b),
        );

        for list in (0..lists.len()).map(|index| lists.span(index)).filter(|list| list.len() > 1) {
            let members = &lists.members[list.clone()];
            members.iter().for_each(|&member| marks[member as usize / 64] |= 1 << (member % 64));
            for span in &spans[list] {
                let is_marked = |&end: &u32| marks[end as usize / 64] >> (end % 64) & 1;
                *triangles += rows.members[span.clone()].iter().map(is_marked).sum::<u64>();
            }
            members.iter().for_each(|&member| marks[member as usize / 64] = 0);
        }
        Ok(())
    }
}
