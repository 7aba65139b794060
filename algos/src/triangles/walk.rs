//! Visits each edge of a range of rows, with the rows of both its ends at hand.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use super::given::{ALL, Given, TASK_PAIRS};
use super::marks::Marks;
use super::row::Row;
use super::rows::Rows;

/// The size of a task that only counts.
const TASK_EDGES: usize = 1 << 13;
/// How many edges ahead a row's header is fetched, then its start, and then the rest.
const HEADER_LOOKAHEAD: usize = 16;
const START_LOOKAHEAD: usize = 8;
const REST_LOOKAHEAD: usize = 2;

pub(super) struct Task {
    pub(super) ranks: Range<usize>,
    /// Which neighbours of each row to visit: all, unless one row is too much for a task.
    neighbours: Range<usize>,
    /// Whether the ranks are of one bucket, and all their neighbours are visited.
    is_whole: bool,
}

/// The rows whose edges a walk visits.
pub(super) enum Work {
    Own(Task),
    Given(Given),
}

impl Rows {
    /// Tasks with about the same number of edges.
    pub(super) fn tasks_by_edges(&self) -> impl Iterator<Item = Task> {
        self.sizes.iter().enumerate().filter(|(_, edges)| **edges > 0).flat_map(
            |(bucket, edges)| {
                let (first, end) =
                    (bucket << self.shift, self.ranks.min((bucket + 1) << self.shift));
                let rows = (end - first).div_ceil(edges.div_ceil(TASK_EDGES));
                let task = move |first| Task {
                    ranks: first..end.min(first + rows),
                    neighbours: ALL,
                    is_whole: true,
                };
                (first..end).step_by(rows).map(task)
            },
        )
    }

    /// Tasks that can each find only so many triangles.
    pub(super) fn tasks_by_pairs(self: Arc<Self>) -> impl Iterator<Item = Task> {
        let (mut rank, mut visited) = (0, 0);
        iter::from_fn(move || {
            let (first, mut pairs) = (rank, 0);
            while rank < self.ranks && pairs < TASK_PAIRS {
                let length = self.get(rank as u32).len();
                if length * length <= TASK_PAIRS {
                    (rank, pairs) = (rank + 1, pairs + 1 + length * length / 2);
                } else if rank > first {
                    break;
                } else {
                    let neighbours = visited..visited + TASK_PAIRS.div_ceil(length);
                    let is_done = neighbours.end >= length;
                    (rank, visited) = if is_done { (rank + 1, 0) } else { (rank, neighbours.end) };
                    return Some(Task { ranks: first..first + 1, neighbours, is_whole: false });
                }
            }
            (rank > first).then_some(Task { ranks: first..rank, neighbours: ALL, is_whole: false })
        })
    }
}

pub(super) struct Walker {
    rows: Arc<Rows>,
    marks: Marks,
    /// The task's rows as one list, so that fetching ahead runs on from row to row.
    neighbours: Vec<u32>,
    /// Each row's rank, and its part of that list.
    parts: Vec<(u32, Range<usize>)>,
    /// For [`Given::list_pivots`].
    own: Vec<u64>,
}

impl Walker {
    pub(super) fn new(rows: Arc<Rows>) -> Self {
        Self {
            marks: Marks::new(rows.member_bound),
            rows,
            neighbours: Vec::new(),
            parts: Vec::new(),
            own: Vec::new(),
        }
    }

    /// Calls `visit` with each edge `[a, b]`, the marks of the row of `a`, and the row of `b`. A row's
    /// triangles may be counted beforehand, and it is then left out if that number `is_enough`.
    #[inline(always)]
    pub(super) fn walk(
        &mut self,
        work: Work,
        is_enough: impl FnMut(u32) -> bool,
        mut visit: impl FnMut([u32; 2], &Marks, Row<'_>),
    ) {
        self.neighbours.clear();
        match work {
            Work::Own(task) => {
                self.list_neighbours(task, is_enough);
                let Self { rows, marks, neighbours, parts, .. } = self;
                let parts = parts.drain(..).map(|(a, part)| (a, rows.get(a), part));
                visit_parts(rows, marks, neighbours, parts, visit);
            }
            Work::Given(given) => {
                let Self { rows, marks, neighbours, own, .. } = self;
                let parts = given.list_pivots(neighbours, own).into_iter();
                visit_parts(
                    rows,
                    marks,
                    neighbours,
                    parts,
                    #[inline(always)]
                    |[a, b], marks, row| visit([a, given.place.rank_of(b)], marks, row),
                );
            }
        }
    }

    /// A row of fewer than two neighbours has no triangle, and is left out.
    #[inline(always)]
    fn list_neighbours(&mut self, task: Task, mut is_enough: impl FnMut(u32) -> bool) {
        let Self { rows, neighbours, parts, .. } = self;
        if task.is_whole && rows.are_short(task.ranks.clone()) {
            return rows.count_short(
                task.ranks,
                #[inline(always)]
                |a, triangles| {
                    if !triangles.is_some_and(&mut is_enough) {
                        let start = neighbours.len();
                        rows.get(a).append_to(neighbours);
                        parts.push((a, start..neighbours.len()));
                    }
                },
            );
        }
        for a in task.ranks.map(|rank| rank as u32) {
            let (row, start) = (rows.get(a), neighbours.len());
            if row.list.len() >= 2 || !row.bits.is_empty() {
                row.append_to(neighbours);
                let end = start + task.neighbours.end.min(neighbours.len() - start);
                parts.push((a, start + task.neighbours.start..end));
            }
        }
    }

    /// The triangles of a task, by rank.
    pub(super) fn list(&mut self, work: Work) -> Vec<[u32; 3]> {
        let mut found = Vec::new();
        self.walk(
            work,
            |count| count == 0,
            |[a, b], marks, row| marks.for_each_in(row, |c| found.push([a, b, c])),
        );
        found
    }
}

/// Each part is a rank, its row, and which of the `neighbours` to visit with it.
#[inline(always)]
fn visit_parts<'a>(
    rows: &Rows,
    marks: &mut Marks,
    neighbours: &mut Vec<u32>,
    parts: impl Iterator<Item = (u32, Row<'a>, Range<usize>)>,
    mut visit: impl FnMut([u32; 2], &Marks, Row<'_>),
) {
    neighbours.extend([0; HEADER_LOOKAHEAD]);
    for (a, row, part) in parts {
        marks.set(row);
        for ahead in neighbours[part.start..].windows(HEADER_LOOKAHEAD + 1).take(part.len()) {
            rows.prefetch_header(ahead[HEADER_LOOKAHEAD]);
            rows.prefetch_start(ahead[START_LOOKAHEAD]);
            rows.prefetch_rest(ahead[REST_LOOKAHEAD]);
            visit([a, ahead[0]], marks, rows.get(ahead[0]));
        }
        marks.clear(row);
    }
}
