//! The sample sort for lines: reading them into sorted runs, for as long as those fit.

use std::io::{self, Write};
use std::iter;

use dynpipe::{Pipe, Pipeline, layers};
use memchr::memchr_iter;

use super::Order;
use super::line::{Line, join, shared_start};
use super::runs::{CACHED_SIZE, LINE_SIZE, Run, SAMPLES_PER_RUN, merge};
use super::spilled::DiskRuns;
use crate::job::{Job, LONG_STREAM_BYTES, SMALL_BYTES};
use crate::lines::split;
use crate::{Error, Phase, Runner};

/// Every run is cut for every range, so runs grow with the input, to a part of all before them.
const RUNS_PER_STEP: usize = 256;
/// All the workers together sort at most this fraction of the room at a time.
const SORTING_FRACTION: usize = 32;

/// Blocks of whole lines, and the size of the runs that they are to make.
type Group = (Vec<Vec<u8>>, usize);

pub(super) fn sort(
    blocks: impl Iterator<Item = io::Result<Vec<u8>>>,
    order: Order,
    output: &mut dyn Write,
    runner: &mut Runner,
) -> Result<(), Error> {
    let mut blocks = blocks.fuse();
    // Enough is read to tell a short input from a long one.
    let (mut first, mut size, mut is_long) = (Vec::new(), 0, false);
    while !is_long && let Some(block) = blocks.next().transpose()? {
        size += size_of(&block) as u64;
        is_long = size >= 2 * SMALL_BYTES;
        first.push(Ok(block));
    }
    let mut blocks = first.into_iter().chain(blocks).peekable();
    let (budget, work) = runner.budget(Some(if is_long { LONG_STREAM_BYTES } else { size }));
    runner.job(work, |job| {
        let (mut spilled, mut bytes) = (None, size);
        loop {
            let room = budget.room(bytes);
            let runs = sort_runs(&mut blocks, order, room, job)?;
            bytes += runs.iter().map(|run| run.text.len() as u64).sum::<u64>();
            let is_last = blocks.peek().is_none();
            let mut long = match spilled.take() {
                Some(long) => long,
                None if is_last => {
                    return merge(runs, None, order, job, join, |it| output.write_all(&it))
                        .map(drop);
                }
                None => DiskRuns::new(order, &budget),
            };
            long.add(runs, room, job)?;
            if is_last {
                return long.write((&budget, room), output, job);
            }
            spilled = Some(long);
        }
    })
}

fn size_of(block: &[u8]) -> usize {
    block.len() + LINE_SIZE * memchr_iter(b'\n', block).count()
}

/// Sorts as many blocks as leave room to merge them.
fn sort_runs(
    blocks: impl Iterator<Item = io::Result<Vec<u8>>>,
    order: Order,
    room: usize,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Run>, Error> {
    let most_size = CACHED_SIZE.max(room / SORTING_FRACTION / job.workers);
    let (groups, mut runs) = (groups(blocks, room / 4 * 3, most_size), Vec::new());
    if !job.has_threads() {
        job.one_by_one(Phase::Sorting, groups, |group| {
            runs.extend(sort_group(group?, order));
            Ok(())
        })?;
    } else {
        let sort = Pipe::new(layers::par_map(move |group| sort_group(group, order)));
        let pipeline = job.of_blocks(Pipeline::new(sort.named("sorting")));
        job.copy(pipeline, groups, Some(2 * job.workers + 2), |sorted| {
            runs.extend(sorted);
            Ok(())
        })?;
    }
    Ok(runs)
}

/// Gathers blocks into groups, until they have so many bytes in all.
fn groups(
    mut blocks: impl Iterator<Item = io::Result<Vec<u8>>>,
    mut bytes: usize,
    most_size: usize,
) -> impl Iterator<Item = io::Result<Group>> {
    let mut total = 0;
    iter::from_fn(move || {
        let run_size = (total / RUNS_PER_STEP).clamp(CACHED_SIZE, most_size);
        let (mut group, mut size) = (Vec::new(), 0);
        while size < run_size && bytes > 0 {
            match blocks.next() {
                Some(Ok(block)) => {
                    (size, bytes) = (size + size_of(&block), bytes.saturating_sub(block.len()));
                    group.push(block);
                }
                Some(Err(error)) => return Some(Err(error)),
                None => bytes = 0,
            }
        }
        total += size;
        // The last block overshoots, and that should make no second run unless its lines are tiny.
        (size > 0).then_some(Ok((group, 2 * run_size)))
    })
}

fn sort_group((blocks, run_size): Group, order: Order) -> Vec<Run> {
    let mut lines = blocks.iter().flat_map(|block| split(block));
    let shared = if order == Order::Bytes {
        shared_start(blocks.iter().flat_map(|it| split(it)))
    } else {
        0
    };
    let (mut runs, mut sorted) = (Vec::new(), Vec::with_capacity(run_size / LINE_SIZE + 1));
    loop {
        let mut size = 0;
        while size < run_size
            && let Some(line) = lines.next()
        {
            size += line.len() + LINE_SIZE;
            sorted.push(Line::new(line, order, shared));
        }
        if size == 0 {
            return runs;
        }
        sorted.sort_by(|a, b| a.compare(b, order));
        runs.push(Run::new(&sorted, size.div_ceil(SAMPLES_PER_RUN)));
        sorted.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs are tiny here, so that ranges end among equal lines, and long lines are sampled often.
    #[test]
    fn many_runs_merge_in_a_stable_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for keys in [1, 3, 50, 10_000] {
            let line = |arrival| match random.u8(..100) {
                0..20 => "\n".into(),
                20 => format!("{} {}\n", random.u32(..keys), "long".repeat(300)),
                _ => format!("{} {}\n", random.u32(..keys), arrival * 7919 % 101),
            };
            let lines: Vec<String> = (0..5000).map(line).collect();
            let budgets = [1, 20_000, u64::MAX];
            for (order, budget) in
                budgets.map(|it| [(Order::Bytes, it), (Order::Numeric, it)]).concat()
            {
                let blocks = lines.chunks(40).map(|block| Ok(block.concat().into_bytes()));
                let (mut output, mut expected) = (Vec::new(), lines.clone());
                sort(blocks, order, &mut output, &mut Runner::default().memory(budget)).unwrap();
                match order {
                    Order::Bytes => expected.sort(),
                    Order::Numeric => expected
                        .sort_by_key(|line| line.split(' ').next().unwrap().parse().unwrap_or(0)),
                }
                assert!(
                    output == expected.concat().as_bytes(),
                    "{order:?}, {keys} keys, {budget} bytes"
                );
            }
        }
    }
}
