//! The filter that counts. A host's counters share its rows, and take the lists in turn.

use std::sync::{Arc, OnceLock};

use dynpipe::Fault;
use dynpipe_algos::__cluster::{ListCounter, RowShare};

use super::task::Task;

pub(super) struct Counter {
    rows: Arc<OnceLock<RowShare>>,
    counter: Option<ListCounter>,
    /// How many tasks to let by before the next of its own.
    turn: usize,
    counters: usize,
    triangles: u64,
}

impl Counter {
    pub(super) fn new(rows: Arc<OnceLock<RowShare>>, turn: usize, counters: usize) -> Self {
        Self { rows, counter: None, turn, counters, triangles: 0 }
    }

    pub(super) fn work(&mut self, task: &mut Task) -> Result<(), Fault> {
        match task {
            Task::Count(_) if self.turn > 0 => self.turn -= 1,
            Task::Count(lists) => {
                self.turn = self.counters - 1;
                let rows = self.rows.get().ok_or("lists arrived before the rows were built")?;
                self.triangles += self.counter.get_or_insert_with(|| rows.counter()).count(lists);
            }
            Task::Total(total) => *total += self.triangles,
            _ => {}
        }
        Ok(())
    }
}
