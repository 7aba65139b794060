//! Counts each triangle at its three corners.
//!
//! A count for every vertex in every lane would cost too much memory. A lane has a small cache
//! of counts, which suits hubs and neighbours alike, and hands on what falls out of it.

use std::mem;
use std::sync::Arc;

use bytemuck::cast;
use multiversion::multiversion;

use super::columns::{Columns, WideBlock, for_each_rank};
use super::row::{Block, Row};
use super::rows::Rows;
use super::walk::{Walker, Work};

const SLOTS: usize = 1 << 13;
/// With more common bits than this, a block is counted whole.
const FEW_BITS: u32 = 3;

/// A rank, and some of its triangles.
pub(super) type Credit = (u32, u64);

pub(super) struct PerVertexCounter {
    walker: Walker,
    columns: Columns,
    cache: Box<[Credit; SLOTS]>,
}

impl PerVertexCounter {
    pub(super) fn new(rows: Arc<Rows>) -> Self {
        Self {
            walker: Walker::new(rows),
            columns: Columns::default(),
            cache: Box::new([(0, 0); SLOTS]),
        }
    }

    /// The number of triangles in a task, and their corners.
    pub(super) fn credit(&mut self, work: Work) -> (u64, Vec<Credit>) {
        credit(self, work)
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn credit(counter: &mut PerVertexCounter, work: Work) -> (u64, Vec<Credit>) {
    let PerVertexCounter { walker, columns, cache } = counter;
    let (mut total, mut credits) = (0, Vec::new());
    let mut add = |rank: u32, triangles: u64| {
        let slot = &mut cache[rank as usize % SLOTS];
        if slot.0 != rank {
            credits.extend(Some(mem::replace(slot, (rank, 0))).filter(|old| old.1 > 0));
        }
        slot.1 += triangles;
    };
    walker.walk(
        work,
        |count| count == 0,
        |ends, marks, row| {
            let mut found = 0;
            for (index, (&a, &b)) in marks.blocks().iter().zip(row.bits).enumerate() {
                let [a, b] = [a, b].map(cast::<Block, WideBlock>);
                let common: WideBlock = std::array::from_fn(|word| a[word] & b[word]);
                let count = common.iter().map(|word| word.count_ones()).sum::<u32>();
                if count > FEW_BITS {
                    columns.add(index, common, &mut add);
                } else if count > 0 {
                    for_each_rank(index, common, |third| add(third, 1));
                }
                found += u64::from(count);
            }
            marks.for_each_in(Row { bits: &[], ..row }, |third| {
                add(third, 1);
                found += 1;
            });
            if found > 0 {
                ends.into_iter().for_each(|end| add(end, found));
                total += found;
            }
        },
    );
    if total > 0 {
        columns.drain(add);
        let held = cache.iter_mut().filter(|slot| slot.1 > 0);
        credits.extend(held.map(|slot| (slot.0, mem::take(&mut slot.1))));
    }
    (total, credits)
}
