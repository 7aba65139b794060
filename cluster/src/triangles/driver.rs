//! Host 0's part: reading the graph, ranking its vertices, and sending the tasks.

use std::sync::mpsc;

use dynpipe::Fault;
use dynpipe_formats::{Block, Numbering, Options, Reader, Report};

use super::edges::{MOST_BUCKETS, pack};
use super::lists::Lists;
use super::{Spread, Task, Triangles};
use crate::ends::Input;
use crate::error::Stopped;

/// About the most numbers in a task.
const TASK_SIZE: usize = 1 << 14;
/// The most tasks of lists being gathered, which bounds the replies that wait here.
const MOST_GATHERING: usize = 64;

pub(super) struct Driver<'a> {
    pub(super) pipe: &'a mut Input<Spread>,
    pub(super) replies: mpsc::Receiver<Task>,
}

/// What reading found. Vertices that are only `declared` occur in no line, and get no number.
struct Graph {
    vertices: u32,
    declared: u64,
    report: Report,
}

impl Driver<'_> {
    pub(super) fn count(
        mut self,
        inputs: impl IntoIterator<Item = dynpipe_formats::Input<'static>>,
        options: &Options,
    ) -> Result<Triangles, Fault> {
        self.pipe.send(Task::Begin)?;
        let Graph { vertices, declared, report } = self.read(inputs, options)?;
        self.pipe.send(Task::Vertices(vertices))?;
        self.for_each_bucket(Task::Settle)?;
        let degrees = self.degrees(vertices as usize)?;
        let census = census(&degrees);
        self.send_ranks(&degrees, &census)?;
        drop(degrees);
        self.for_each_bucket(Task::Relabel)?;
        self.for_each_bucket(Task::File)?;
        self.circulate_lists(&census)?;
        self.pipe.send(Task::Total(0))?;
        let Task::Total(triangles) = self.replies.recv()? else { return Err(out_of_turn()) };

        let sum = |each: fn(u128) -> u128| -> u128 {
            (0..).zip(&census).map(|(degree, &count)| each(degree) * u128::from(count)).sum()
        };
        let wedges = sum(|degree| degree * degree.saturating_sub(1) / 2);
        Ok(Triangles {
            vertices: u64::from(vertices) + declared,
            edges: (sum(|degree| degree) / 2) as u64,
            triangles,
            transitivity: if wedges == 0 { 0.0 } else { 3.0 * triangles as f64 / wedges as f64 },
            report,
        })
    }

    /// Numbers the vertices without gaps, since every host keeps state for each number.
    fn read(
        &mut self,
        inputs: impl IntoIterator<Item = dynpipe_formats::Input<'static>>,
        options: &Options,
    ) -> Result<Graph, Fault> {
        const UNSEEN: u32 = u32::MAX;
        let (mut reader, mut numbering) = (Reader::new(inputs, options)?, Numbering::new(options));
        let (mut block, mut numbers, mut vertices) = (Block::default(), Vec::new(), 0);
        while reader.read(&mut block)? {
            numbering.number(&mut block)?;
            numbers.resize(numbering.id_bound(), UNSEEN);
            let mut number = |id: u32| {
                let number = &mut numbers[id as usize];
                if *number == UNSEEN {
                    *number = vertices;
                    vertices += 1;
                }
                *number
            };
            for edges in block.edges().chunks(TASK_SIZE) {
                let mut packed = Vec::with_capacity(edges.len());
                let ends = edges.iter().map(|edge| edge.map(&mut number));
                packed.extend(ends.filter(|[a, b]| a != b).map(|[a, b]| pack(a, b)));
                self.pipe.send(Task::Edges(packed))?;
            }
        }
        let (names, report) = numbering.finish()?;
        let declared = names.unused_count(|id| numbers[id as usize] != UNSEEN);
        Ok(Graph { vertices, declared, report })
    }

    fn for_each_bucket(&mut self, task: fn(usize) -> Task) -> Result<(), Stopped> {
        (0..MOST_BUCKETS).try_for_each(|bucket| self.pipe.send(task(bucket)))
    }

    fn degrees(&mut self, vertices: usize) -> Result<Vec<u32>, Fault> {
        for first in (0..vertices).step_by(TASK_SIZE) {
            self.pipe.send(Task::Degrees(first, vec![0; TASK_SIZE.min(vertices - first)]))?;
        }
        let mut degrees = Vec::with_capacity(vertices);
        while degrees.len() < vertices {
            let Task::Degrees(_, some) = self.replies.recv()? else { return Err(out_of_turn()) };
            degrees.extend(some);
        }
        Ok(degrees)
    }

    /// A counting sort by falling degree.
    fn send_ranks(&mut self, degrees: &[u32], census: &[u32]) -> Result<(), Stopped> {
        let mut next_rank = vec![0; census.len()];
        for degree in (1..census.len()).rev() {
            next_rank[degree - 1] = next_rank[degree] + census[degree];
        }
        for (task, degrees) in degrees.chunks(TASK_SIZE).enumerate() {
            let ranks = degrees.iter().map(|&degree| {
                next_rank[degree as usize] += 1;
                next_rank[degree as usize] - 1
            });
            self.pipe.send(Task::Ranks(task * TASK_SIZE, ranks.collect()))?;
        }
        Ok(())
    }

    /// Each list goes round twice: once to be gathered, and once to be counted.
    fn circulate_lists(&mut self, census: &[u32]) -> Result<(), Fault> {
        // A vertex of degree 0 or 1 is in no triangle.
        let by_rank = census.iter().enumerate().skip(2).rev();
        let mut degrees = by_rank.flat_map(|(degree, &count)| (0..count).map(move |_| degree));
        let (mut rank, mut gathering) = (0, 0);
        loop {
            let (first, mut size) = (rank, 0);
            while gathering < MOST_GATHERING
                && size < TASK_SIZE
                && let Some(degree) = degrees.next()
            {
                size += degree.min(rank as usize) + 1;
                rank += 1;
            }
            if rank > first {
                self.pipe.send(Task::Gather(Lists::empty(first..rank)))?;
                gathering += 1;
            } else if gathering > 0 {
                let Task::Gather(lists) = self.replies.recv()? else { return Err(out_of_turn()) };
                self.pipe.send(Task::Count(lists))?;
                gathering -= 1;
            } else {
                return Ok(());
            }
        }
    }
}

/// How many vertices have each degree.
fn census(degrees: &[u32]) -> Vec<u32> {
    let mut census = vec![0; degrees.iter().max().map_or(0, |&most| most as usize + 1)];
    degrees.iter().for_each(|&degree| census[degree as usize] += 1);
    census
}

fn out_of_turn() -> Fault {
    "a reply came out of turn".into()
}
