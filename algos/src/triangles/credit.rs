//! Counts each triangle at its three corners.
//!
//! A count for every vertex in every lane would cost too much memory. A lane has a small cache
//! of counts, which suits hubs and neighbours alike, and hands on what falls out of it.

use std::mem;
use std::sync::Arc;

use super::rows::Rows;
use super::walk::{Task, Walker};

const SLOTS: usize = 1 << 13;

/// A rank, and some of its triangles.
pub(super) type Credit = (u32, u64);

pub(super) struct PerVertexCounter {
    walker: Walker,
    cache: Box<[Credit; SLOTS]>,
}

impl PerVertexCounter {
    pub(super) fn new(rows: Arc<Rows>) -> Self {
        Self { walker: Walker::new(rows), cache: Box::new([(0, 0); SLOTS]) }
    }

    /// The number of triangles in a task, and their corners.
    pub(super) fn credit(&mut self, task: Task) -> (u64, Vec<Credit>) {
        let (mut total, mut credits) = (0, Vec::new());
        let mut add = |rank: u32, triangles: u64| {
            let slot = &mut self.cache[rank as usize % SLOTS];
            if slot.0 != rank {
                credits.extend(Some(mem::replace(slot, (rank, 0))).filter(|old| old.1 > 0));
            }
            slot.1 += triangles;
        };
        self.walker.walk(task, |ends, marks, row| {
            let mut found = 0;
            marks.for_each_in(row, |third| {
                add(third, 1);
                found += 1;
            });
            if found > 0 {
                ends.into_iter().for_each(|end| add(end, found));
                total += found;
            }
        });
        if total > 0 {
            let held = self.cache.iter_mut().filter(|slot| slot.1 > 0);
            credits.extend(held.map(|slot| (slot.0, mem::take(&mut slot.1))));
        }
        (total, credits)
    }
}
