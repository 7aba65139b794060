//! Host 0's part: reading the graph, and sending the tasks.

use std::mem;
use std::ops::Range;
use std::sync::mpsc;

use dynpipe::Fault;
use dynpipe_algos::__cluster::{ExactDegrees, Lists, RankedGraph, read_and_rank};
use dynpipe_algos::{Graph, Runner};

use super::task::Task;
use super::{SpawnOnEveryHost, Triangles};
use crate::ends::Input;

/// Each task wakes several threads on every host, so it should be large.
const NUMBERS_PER_TASK: usize = 1 << 16;
/// The most tasks of lists being gathered, which bounds the replies that wait here.
const MOST_GATHERING: usize = 16;
const UNEXPECTED_REPLY: &str = "a reply came out of order";

pub(super) struct Driver<'a> {
    pub(super) pipe: &'a mut Input<SpawnOnEveryHost>,
    pub(super) replies: mpsc::Receiver<Task>,
}

impl Driver<'_> {
    pub(super) fn count(mut self, graph: Graph, runner: &mut Runner) -> Result<Triangles, Fault> {
        let pipe = &mut *self.pipe;
        pipe.send(Task::Begin)?;
        let mut ends = Vec::new();
        let RankedGraph { id_bound, vertices, edges, report, ranks, rank_bound, ranges } =
            read_and_rank(graph, runner, |edges| {
                ends.extend_from_slice(edges.as_flattened());
                ends.len() < NUMBERS_PER_TASK
                    || pipe.send(Task::Edges(mem::take(&mut ends))).is_ok()
            })?;
        pipe.send(Task::Edges(ends))?;
        pipe.send(Task::Size { vertices: id_bound, edges })?;
        ranks.chunks(NUMBERS_PER_TASK).try_for_each(|some| pipe.send(Task::Ranks(some.into())))?;
        drop(ranks);
        pipe.send(Task::BuildRows { rank_bound })?;

        let mut degrees = ExactDegrees::new(rank_bound);
        self.circulate(ranges, &mut degrees)?;
        self.pipe.send(Task::Total(0))?;
        let Task::Total(triangles) = self.replies.recv()? else { Err(UNEXPECTED_REPLY)? };
        let (edges, transitivity) = degrees.edges_and_transitivity(triangles);
        Ok(Triangles { vertices, edges, triangles, transitivity, report })
    }

    /// Each list goes round the hosts twice: once to be gathered, and once to be counted.
    fn circulate(
        &mut self,
        ranges: Vec<Range<u32>>,
        degrees: &mut ExactDegrees,
    ) -> Result<(), Fault> {
        let count = ranges.len();
        let mut to_gather = ranges.into_iter().map(|ranks| Task::Gather(Lists::empty(ranks)));
        to_gather.by_ref().take(MOST_GATHERING).try_for_each(|task| self.pipe.send(task))?;
        for _ in 0..count {
            let Task::Gather(lists) = self.replies.recv()? else { Err(UNEXPECTED_REPLY)? };
            degrees.add(&lists);
            self.pipe.send(Task::Count(lists))?;
            to_gather.next().map_or(Ok(()), |task| self.pipe.send(task))?;
        }
        Ok(())
    }
}
